"""What the commands that run until they are stopped have in common."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_GRACE_SECONDS = 3


@contextmanager
def until_stopped() -> Iterator[None]:
    """Log to standard error, and see to it that the process ends soon after the block does."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("retally").setLevel(logging.INFO)
    status = 1
    try:
        yield
        status = 0
    finally:
        # Python would wait for the thread of a job's step, which may take hours. A step is safe
        # to cut off: whoever takes the job over runs it again.
        deadline = threading.Timer(_GRACE_SECONDS, os._exit, [status])
        deadline.daemon = True
        deadline.start()
