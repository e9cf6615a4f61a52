"""The `evenhand` command with one more job kind, whose jobs misbehave on request.

Computing processes import this module too, under the name `__mp_main__`.

A lean service starts in half the time, which suits tests of the queue. Its computing processes know
no other kind, and its API starts a process for heavy requests only when one comes.
"""

import os
import sys

from app import startup
from app.cli import cli
from app.storage import database, workers

QUICK_FAILOVER = "PROP_QUICK_FAILOVER" in os.environ
LEAN = os.environ["EVENHAND_LEAN"] == "True"
IS_CHILD = __name__ != "__main__"

# A worker's own process knows no job kinds, and starts faster for it.
if IS_CHILD or sys.argv[1] != "worker":
    with startup.importing():
        from prop_kind import KIND

        from app import catalog

        if IS_CHILD and LEAN:
            catalog.FOLDERS.clear()
        catalog.job_kinds()[KIND.name] = KIND
    if LEAN and not IS_CHILD:
        from app.jobs import pool, request_pool

        request_pool.Pool = lambda settings, *_, **__: pool.Pool(settings, 0, preload=())

if QUICK_FAILOVER:
    database.IDLE_TRANSACTION_SECONDS = 4

if __name__ == "__main__":
    if QUICK_FAILOVER:
        from app.jobs import maintenance

        workers.EXPIRY, maintenance.INTERVAL = 2.0, 0.5
    sys.exit(cli())
