import os
import subprocess
import sys
from pathlib import Path


def test_schemathesis_finds_no_500_and_no_response_outside_its_schema(start, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    options = {
        "--checks": f"{checks},response_headers_conformance,response_schema_conformance",
        "--phases": "examples,coverage,fuzzing",
        "--seed": "1",
        "--max-examples": "15",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "60",
        "--header": "Authorization: Bearer key",
    }
    programs = Path(sys.executable).parent
    url = f"sqlite:///{tmp_path}/fuzz.db"
    service = start(url, workers=2, api_keys="fuzz:key", program=[programs / "evenhand"]).ready()
    command = [programs / "st", "run", f"{service.url}/openapi.json"]
    command += [word for option in options.items() for word in option]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzzing_hooks.py"))}
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | hooks, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-20_000:]
    assert "Warning" not in service.log.read_text()
    assert service.events("task_crashed") == service.events("request_crashed") == []
