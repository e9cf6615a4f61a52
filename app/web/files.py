"""Uploading a file, showing how it was read, and reading it again with a correction.

The service keeps a file's columns and not the file. The page therefore stays in place after an
upload, with the file still chosen, and a correction sends it again.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import orjson
import sqlalchemy as sa
from fastapi import APIRouter, Depends, Response

from app.api.caller import Caller, Calling
from app.api.datasets import receive_upload
from app.api.resources import remove
from app.core.errors import EvenhandError, InvalidInput, NotFound
from app.kinds import address
from app.reports.wording import in_form_words, wording
from app.schemas.common import MAX_NAME
from app.schemas.datasets import DatasetDetail, UploadParameters
from app.schemas.parsing import parse
from app.services.datasets import describe_dataset, store_dataset
from app.storage.owned import DATASETS, JOBS, summary_of
from app.tabular.files.encodings import USUAL
from app.web.choices import Choices
from app.web.controls import Posted
from app.web.fields import Field
from app.web.forms import build_form
from app.web.pages import redirect, show
from app.web.sections import forms, topics
from app.web.starts import Starting
from app.web.stored import FILES

router = APIRouter(include_in_schema=False)

NEW = "new"
_SCHEMA = UploadParameters.model_json_schema()
del _SCHEMA["properties"]["columns"]  # The workbench keeps them all, for questions yet to come.
_SCOPES = [UploadParameters.__name__]


class Upload:
    """The address of a file's page: its id or `NEW`, the question that it is for, and the options
    that the person gave, as JSON."""

    def __init__(self, id: str, start: Starting, ask: str = "", options: str = "{}") -> None:
        self.id = id
        self.ids = {subject: id_ for subject, id_ in start.items() if subject != "file"}
        self.asking = forms().get(ask)
        self.options = parse(UploadParameters, options.encode()).model_dump(exclude_defaults=True)

    def form(self, caller: Caller, posted: Posted) -> Field:
        return build_form(_SCHEMA, _SCOPES, Choices(caller.context()), self.options, posted)


Uploading = Annotated[Upload, Depends()]


@router.get("/files/{id}")
async def show_file(caller: Calling, upload: Uploading) -> Response:
    return await _show(caller, upload, upload.form(caller, {}))


@router.post("/files/{id}")
async def send_file(caller: Calling, upload: Uploading) -> Response:
    form = upload.form(caller, {})
    with TemporaryDirectory(prefix="evenhand-") as folder:
        path = Path(folder, "upload")
        try:
            file_name, fields = await receive_upload(caller, path)
            form = upload.form(caller, {name: [str(value)] for name, value in fields.items()})
            if not file_name:
                raise InvalidInput("Choose a file first.")
            if form.errors:
                return await _show(caller, upload, form, 422)
            parameters = parse(UploadParameters, options := orjson.dumps(form.value))
            name = (parameters.name or file_name)[:MAX_NAME]
            dataset = await caller.in_process(store_dataset, path, name, parameters)
        except EvenhandError as error:
            if previews := error.members.get("encodings"):
                _offer_encodings(form, previews)
            else:
                form.place_problem(error.record(), _SCOPES)
            return await _show(caller, upload, form, 422)
    if upload.id != NEW and await caller.query(_is_replaced, upload.id, dataset):
        await remove(caller, DATASETS, upload.id)
    ask = upload.asking.name if upload.asking else None
    given = options.decode() if form.value else None
    return redirect(caller, address(f"files/{dataset.id}", ask=ask, options=given, **upload.ids))


def _offer_encodings(form: Field, previews: dict[str, str]) -> None:
    field = next(each for each in form.children if each.pointer == "/encoding")
    field.widget, field.words = "radios", replace(field.words, help="")
    field.options = {name: f"{text} ({USUAL[name]})" for name, text in previews.items()}
    field.error = (
        "The file does not say how its letters were saved. Choose the one that reads right."
    )


def _is_replaced(connection: sa.Connection, owner: str, id_: str, dataset: DatasetDetail) -> bool:
    """Whether an earlier reading is of the same file, and no job has been started since."""
    try:
        earlier = DATASETS.get(connection, owner, id_)
    except NotFound:
        return False
    newest, _ = JOBS.page(connection, owner, cursor=None, limit=1)
    return summary_of(earlier)["sha256"] == dataset.sha256 and all(job.id < id_ for job in newest)


async def _show(caller: Caller, upload: Upload, form: Field, status: int = 200) -> Response:
    values = {"form": form, "asking": upload.asking, "ids": upload.ids, "collection": FILES}
    if upload.id == NEW:
        return show(caller, "file.html", status, dataset=None, **values)
    dataset = await caller.in_thread(describe_dataset, upload.id)
    return show(
        caller,
        "file.html",
        status,
        dataset=dataset,
        item=FILES.item(await caller.query(DATASETS.get, upload.id)),
        warnings=[in_form_words(each.message) for each in dataset.warnings],
        reading=_reading(dataset),
        topics=topics(),
        **values,
    )


def _reading(dataset: DatasetDetail) -> dict[str, str]:
    """The options that were used, whether given or told from the file."""
    used = {}
    for name, value in dataset.options.model_dump(exclude_defaults=True).items():
        if words := wording(name):
            text = ", ".join(value) if isinstance(value, list) else str(value)
            used[words.label] = "Yes" if value is True else words.choices.get(text, text)
    return used
