"""One attempt at a job, inside a computing process: read its request, compute, store the result."""

from app.jobs.child import Workspace
from app.storage import datasets, documents, jobs, rounds


def compute(workspace: Workspace, job_id: str, attempt: int, owner: str, kind_name: str) -> bool:
    """Returns whether the result was stored. It is not where this attempt no longer has the job."""
    # The worker imports this module only to name the task, and needs none of the mathematics.
    from app.catalog import job_kinds
    from app.schemas.parsing import parse
    from app.schemas.records import to_json_pieces
    from app.services.context import Context

    database = workspace.database
    with database.transaction() as connection:
        body = jobs.request(connection, job_id)
    kind = job_kinds()[kind_name]
    request = parse(kind.request, body)
    context = Context(
        database,
        workspace.settings,
        owner,
        body=body,
        seed=request.seed,
        name=request.name,
        progress=workspace.progress,
    )
    context.warn_of_unused_fields(request)
    result = list(to_json_pieces(kind.run(request, context)))

    def store() -> bool:
        with database.transaction() as connection:
            if context.link:
                jobs.lock_owner(connection, owner)
            if not jobs.end(connection, job_id, "succeeded", attempt=attempt, result=result):
                return False
            if context.link:
                rounds.add(connection, owner, job_id, context.link)
            for document in context.new_documents:
                documents.add(connection, owner, document)
            for dataset in context.new_datasets:
                datasets.add(connection, owner, *dataset)
            return True

    return database.retry(store)
