"""One attempt at a job, inside a computing process: read its request, compute, store the result."""

from app.jobs.child import Workspace
from app.storage import datasets, documents, jobs, rounds


def compute(
    workspace: Workspace,
    job_id: str,
    attempt: int,
    owner: str,
    kind_name: str,
    drawn_seed: int | None = None,
) -> bool:
    """Returns whether the result was stored. It is not where this attempt no longer has the job.

    `drawn_seed` repeats a job that drew its own seed.
    """
    # The worker imports this module only to name the task, and needs none of the mathematics.
    from app.catalog import job_kind
    from app.jobs.inputs import read_data, request_sha256
    from app.schemas.inputs import Inputs
    from app.schemas.parsing import parse
    from app.schemas.records import to_json, to_json_pieces
    from app.services.context import Context

    database = workspace.database
    with database.transaction() as connection:
        body = jobs.request(connection, job_id)
    kind = job_kind(kind_name)
    request = parse(kind.request, body)
    context = Context(
        database,
        workspace.settings,
        owner,
        seed=request.seed,
        drawn_seed=drawn_seed,
        name=request.name,
        progress=workspace.progress,
    )
    data = read_data(request, context)
    context.request_sha256 = request_sha256(request, data, context)
    main = (used.sha256 for used in data if used.field == "/data")
    context.data_sha256 = next(main, context.request_sha256)
    context.warn_of_unused_fields(request)
    result = list(to_json_pieces(kind.run(request, context)))
    inputs = to_json(Inputs(data=data, made=[dataset.id for dataset in context.new_datasets]))

    def store() -> bool:
        with database.transaction() as connection:
            if context.link:
                jobs.lock_owner(connection, owner)
            if not jobs.end(connection, job_id, "succeeded", attempt=attempt, result=result):
                return False
            jobs.set_inputs(connection, job_id, inputs)
            if context.link:
                rounds.add(connection, owner, job_id, context.link)
            for document in context.new_documents:
                documents.add(connection, owner, document)
            for dataset in context.new_datasets:
                datasets.add(connection, owner, *dataset)
            return True

    return database.retry(store)
