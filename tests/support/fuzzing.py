"""One switch for all fuzzing: RETALLY_FUZZ=20 makes it twenty times as long."""

import os

SCALE = int(os.environ.get("RETALLY_FUZZ") or 1)
