"""The `evenhand` command with one more job kind, whose jobs misbehave on request."""

import os
import sys

from prop_kind import KIND

from app.cli import cli
from app.services.catalog import JOB_KINDS
from app.storage import database, workers

# Computing processes import this module too, so they also know the kind.
JOB_KINDS.append(KIND)

if "PROP_QUICK_FAILOVER" in os.environ:
    database.IDLE_TRANSACTION_SECONDS = 4

if __name__ == "__main__":
    if "PROP_QUICK_FAILOVER" in os.environ:
        from app.jobs import maintenance

        workers.EXPIRY, maintenance.INTERVAL = 2.0, 0.5
    sys.exit(cli())
