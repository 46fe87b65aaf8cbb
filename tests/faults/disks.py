"""Disks that fill up: a small file system where one may be mounted, or else a limit on files."""

import errno
import resource
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.needs import missing


class SmallFileSystem:
    def __init__(self, folder):
        self._ballast = folder / "ballast"

    def fill(self, *_):
        with self._ballast.open("wb", buffering=0) as ballast, pytest.raises(OSError) as full:
            while True:
                ballast.write(bytes(2**20))
        assert full.value.errno == errno.ENOSPC

    def free(self, *_):
        self._ballast.unlink()


class FileSizeLimit:
    """The processes can write nothing past a file's first pages, which leaves room for a log."""

    def fill(self, pids, user=None):
        self._limit(pids, user, 16_000)

    def free(self, pids, user=None):
        self._limit(pids, user, "unlimited")

    def _limit(self, pids, user, size):
        if not hasattr(resource, "prlimit"):
            missing("Neither a small file system nor a limit on another process is to be had")
        for pid in pids:
            command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
            subprocess.run(command, user=user, capture_output=True)


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if subprocess.run(command, capture_output=True).returncode:
        yield FileSizeLimit()
        return
    try:
        yield SmallFileSystem(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
