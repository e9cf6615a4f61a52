"""The `evenhand` command with one more job kind, whose jobs misbehave on request."""

import os
import sys
from pathlib import Path

from app.cli import cli
from app.services import classifier

classifier.__path__.append(str(Path(__file__).with_name("kinds")))

if __name__ == "__main__":
    if "PROP_QUICK_FAILOVER" in os.environ:
        from app.jobs import upkeep
        from app.storage import workers

        workers.EXPIRY, upkeep.INTERVAL = 2.0, 0.5
    sys.exit(cli())
