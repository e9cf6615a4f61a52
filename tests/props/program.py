"""The `evenhand` command with one more job kind, whose jobs misbehave on request.

Computing processes import this module too, under the name `__mp_main__`.
"""

import os
import sys

from app.cli import cli
from app.storage import database, workers

QUICK_FAILOVER = "PROP_QUICK_FAILOVER" in os.environ

# A worker's own process knows no job kinds, and starts faster for it.
if __name__ != "__main__" or sys.argv[1] != "worker":
    from prop_kind import KIND

    from app.services.catalog import JOB_KINDS

    JOB_KINDS.append(KIND)

if QUICK_FAILOVER:
    database.IDLE_TRANSACTION_SECONDS = 4

if __name__ == "__main__":
    if QUICK_FAILOVER:
        from app.jobs import maintenance

        workers.EXPIRY, maintenance.INTERVAL = 2.0, 0.5
    sys.exit(cli())
