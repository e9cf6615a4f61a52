"""Uploading, listing, reading and deleting datasets."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import anyio
import orjson
from fastapi import APIRouter, Query, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.caller import Caller, Calling
from app.api.openapi import problems
from app.api.resources import Paged, StoredId, add_renaming, json_response, list_page, remove
from app.core.errors import InvalidInput
from app.schemas.common import MAX_NAME
from app.schemas.datasets import Dataset, DatasetDetail, UploadParameters
from app.schemas.jobs import Page
from app.schemas.records import to_json
from app.services.datasets import describe_dataset, store_dataset
from app.storage.owned import DATASETS

router = APIRouter(tags=["Data"])

_FILE = {"type": "string", "format": "binary", "description": "The file."}
_UPLOAD = {
    "requestBody": {
        "required": True,
        "content": {
            "text/csv": {
                "schema": {"type": "string"},
                "example": "id,gender,score\n1,F,0.8\n2,M,0.4\n",
            },
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            },
            "application/octet-stream": {"schema": _FILE},
        },
    }
}


@router.post(
    "/v1/datasets",
    summary="Upload a file",
    status_code=201,
    response_model=DatasetDetail,
    responses=problems(413),
    openapi_extra=_UPLOAD,
)
async def upload_dataset(
    caller: Calling,
    parameters: Annotated[UploadParameters, Query()],
) -> Response:
    """Send the file as the body, or as the multipart field `file`.

    CSV, TSV, XLSX, Parquet and JSON Lines are told apart by their content. Check the answer's
    `preview` and `warnings`: they show how the file was read.
    """
    with TemporaryDirectory(prefix="evenhand-") as folder:
        path = Path(folder, "upload")
        file_name, fields = await receive_upload(caller, path)
        parameters = _with_fields(parameters, fields)
        name = (parameters.name or file_name or "upload")[:MAX_NAME]
        dataset = await caller.in_process(store_dataset, path, name, parameters, parameters.columns)
    return json_response(to_json(dataset), 201, f"/v1/datasets/{dataset.id}")


async def receive_upload(
    caller: Caller, path: Path, limit: str = "max_file_bytes"
) -> tuple[str | None, dict[str, Any]]:
    """Write the upload to `path`, and return the name and the form fields that it came with."""
    headers, body = caller.request.headers, caller.stream(limit)
    if not headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in body:
                await file.write(chunk)
        return None, {}
    try:
        form = await MultiPartParser(headers, body, max_files=1, max_fields=100).parse()
    except (MultiPartException, ValueError) as error:
        raise InvalidInput(f"The multipart body must hold one file, `file`. {error}") from None
    try:
        if not isinstance(upload := form.get("file"), UploadFile):
            raise InvalidInput("The multipart body has no file in a field named `file`.")
        with path.open("wb") as copy:
            await anyio.to_thread.run_sync(shutil.copyfileobj, upload.file, copy)
        fields: dict[str, Any] = {name: form[name] for name in form if name != "file"}
        for name in fields.keys() & {"missing_values", "columns"}:
            fields[name] = form.getlist(name)
        return upload.filename, fields
    finally:
        await form.close()


def _with_fields(parameters: UploadParameters, fields: dict[str, Any]) -> UploadParameters:
    try:
        return UploadParameters.model_validate(parameters.model_dump() | fields)
    except ValidationError as error:
        faults = [{**fault, "loc": ("form", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None


@router.get("/v1/datasets", summary="List datasets", response_model=Page[Dataset])
async def list_datasets(caller: Calling, paging: Paged) -> Response:
    return await list_page(caller, DATASETS, paging, lambda row: orjson.Fragment(row.summary))


@router.get(
    "/v1/datasets/{id}",
    summary="Read a dataset",
    response_model=DatasetDetail,
    responses=problems(404),
)
async def read_dataset(caller: Calling, id: StoredId) -> Response:
    """Gives the dataset's columns, and shows how its file was read."""
    return json_response(to_json(await caller.in_thread(describe_dataset, id)))


@router.delete(
    "/v1/datasets/{id}", summary="Delete a dataset", status_code=204, responses=problems(404)
)
async def delete_dataset(caller: Calling, id: StoredId) -> None:
    """Results, rules and models that were computed from it stay until they are deleted too.

    Unfinished jobs that need it fail at once, with an error that says so.
    """
    await remove(caller, DATASETS, id)


add_renaming(router, "/v1/datasets", DATASETS)
