"""Every setting, each read from an environment variable with the prefix EVENHAND_."""

import re
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 2**20
GIB = 2**30


class Settings(BaseSettings):
    """Documented in docs/operations.md, which a test holds to this list."""

    model_config = SettingsConfigDict(env_prefix="EVENHAND_", hide_input_in_errors=True)

    is_durable: ClassVar[bool] = True

    database_url: SecretStr = SecretStr("sqlite:///evenhand.db")
    api_keys: SecretStr = SecretStr("")
    operators: str = ""
    session_hours: Annotated[float, Field(gt=0, le=24 * 365)] = 12
    allow_anonymous: bool = False
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    retention_days: PositiveFloat | None = None

    max_file_bytes: PositiveInt = GIB
    max_decompressed_bytes: PositiveInt = 4 * GIB
    max_json_bytes: PositiveInt = 64 * MIB
    max_rows: PositiveInt = 10_000_000
    max_columns: PositiveInt = 2_000
    max_candidates: PositiveInt = 1_000_000
    max_groups: PositiveInt = 10_000
    max_events: PositiveInt = 250_000
    max_queued_jobs: PositiveInt = 200
    max_wait_seconds: PositiveFloat = 300
    max_job_seconds: PositiveFloat = 3_600
    max_job_memory_bytes: PositiveInt = 4 * GIB
    max_outage_seconds: PositiveFloat = 3_600
    max_stall_seconds: Annotated[float, Field(gt=0, le=86_400)] = 60
    report_cache_bytes: NonNegativeInt = 64 * MIB
    spare_workers: NonNegativeInt = 4
    poll_seconds: Annotated[float, Field(gt=0, le=60)] = 0.05

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        """The (name, key) pairs. A name may have several keys, so that one can be rotated out."""
        text = self.api_keys.get_secret_value().strip()
        entries = [entry.partition(":") for entry in text.split(",")] if text else []
        return [(name.strip(), key.strip()) for name, _, key in entries]

    @cached_property
    def names(self) -> set[str]:
        return {name for name, _ in self.keys}

    @cached_property
    def operator_names(self) -> set[str]:
        return {name.strip() for name in self.operators.split(",")} - {""}

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        for position, (name, key) in enumerate(self.keys, start=1):
            if not re.fullmatch(r"[\w.@-]{1,100}", name) or not re.fullmatch(r"[!-~]+", key):
                raise ValueError(
                    f"entry {position} of EVENHAND_API_KEYS is not name:key, with a name of "
                    "letters, digits and ._@- and a key of ASCII characters without spaces"
                )
        if len({key for _, key in self.keys}) < len(self.keys):
            raise ValueError("EVENHAND_API_KEYS lists one key twice")
        # A mistyped name would hide every alarm from Prometheus. Workers are given no keys.
        if self.keys and not self.operator_names <= self.names:
            raise ValueError("EVENHAND_OPERATORS may list only names from EVENHAND_API_KEYS")
        return self


class PrivateSettings(Settings):
    """A private service's database ends with it, so no write need wait for the disk."""

    is_durable = False
