"""Checks that uploads, outputs and images still have their hashes."""

import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import file_digest, sha256
from typing import Any

from msgspec import Struct

from retally import codec
from retally.audits.figures import plural
from retally.audits.verifying.holdings import Holdings
from retally.audits.verifying.results import Check
from retally.contracts import Contract
from retally.outputs import Output, Run
from retally.store.outputs import BATCH_OUTPUTS, RunHash, images, item_key, outputs
from retally.store.positions import split, within
from retally.store.runs import StoredRun
from retally.store.snapshots import stored_rows

SHA256 = re.compile(r"[0-9a-f]{64}")


class HeldRun(StoredRun, frozen=True):
    @property
    def name(self) -> str:
        names = (self.run.model, self.run.task, self.run.variant, self.run.name)
        return f"run “{' · '.join(filter(None, names))}”"

    def output(self, position: int, item: str | None = None) -> str:
        """By the number in its address, which counts from 0."""
        named = "" if item is None else f" (item {item[:80]})"
        return f"Output {position}{named} of {self.name}"


class _Item(Struct):
    item: str


def check_uploads(held: Holdings, check: Check) -> set[tuple[str, str]]:
    """Returns the name and hash of each."""
    found = set()
    with check.reading("The list of uploads"):
        for row in held.uploads():
            name = row.name.decode(errors="replace")
            found.add((name, row.sha256))
            path = held.folder / row.sha256
            if not SHA256.fullmatch(row.sha256) or not path.is_file():
                check.fault(f"The upload “{name}” is missing from the data folder.")
                continue
            with check.reading(f"The upload “{name}”"), path.open("rb") as file:
                if (file_digest(file, "sha256").hexdigest(), file.tell()) != (row.sha256, row.size):
                    check.fault(f"The upload “{name}” does not match its hash and size.")
    check.summary = plural(len(found), "file")
    return found


def check_images(held: Holdings, check: Check) -> set[str]:
    """Returns their hashes."""
    found = set()
    with check.reading("The table of images"):
        for row in stored_rows(held.connection, images, images.c.audit_id == held.audit_id):
            found.add(row.sha256)
            if sha256(row.data).hexdigest() != row.sha256:
                check.fault(f"The image {row.sha256} does not match its hash.")
    return found


def runs_of(held: Holdings, check: Check) -> dict[int, HeldRun]:
    found = {}
    with check.reading("The list of runs"):
        for row in held.runs():
            with check.reading(f"The description of run {row.id}"):
                found[row.id] = HeldRun(
                    **row._asdict()
                    | {
                        "run": codec.decode(row.run, Run),
                        "contract": codec.decode(row.contract, Contract),
                        "n": int(row.n),
                    }
                )
    return found


def check_outputs(
    held: Holdings, run: HeldRun, pictures: set[str], check: Check, advance: Callable[[int], None]
) -> None:
    run_hash, expected, faults = RunHash(), 0, check.total_faults
    with check.reading(f"The {run.name}"):
        for row in stored_rows(held.connection, outputs, within(outputs.c.id, run.id)):
            position = split(row.id)[1]
            _check_gap(run, expected, min(position, run.n), check)
            expected = position + 1
            if fault := _fault_of(row, held.audit_id, run_hash, pictures):
                check.fault(f"{run.output(position, item_of(row.record))}: {fault}.")
            elif position >= run.n:
                check.fault(
                    f"{run.output(position, item_of(row.record))} was not imported with it."
                )
            if not run_hash.n % BATCH_OUTPUTS:
                advance(BATCH_OUTPUTS)
        advance(run_hash.n % BATCH_OUTPUTS)
        _check_gap(run, expected, run.n, check)
        if check.total_faults == faults and run_hash.of(run.run) != run.sha256:
            check.fault(
                f"The {run.name} does not match its hash: its names or the order of its outputs "
                "were changed, or an output was replaced together with its own hashes."
            )


def _check_gap(run: HeldRun, start: int, stop: int, check: Check) -> None:
    if stop - start == 1:
        check.fault(f"{run.output(start)} is missing.")
    elif stop > start:
        check.fault(f"Outputs {start} to {stop - 1} of {run.name} are missing.")


def _fault_of(row: Any, audit_id: int, run_hash: RunHash, pictures: set[str]) -> str | None:
    seal = run_hash.seal(row.sha256, row.record, row.origin)
    if sha256(row.text).digest() != row.sha256:
        return "its text does not match its hash"
    if seal != row.seal:
        return "it does not match its seal, which covers text, prompt, reference and verdicts"
    try:
        output = codec.decode(row.record, Output)
        row.text.decode(errors="surrogatepass")
        row.origin.decode(errors="surrogatepass")
    except (ValueError, RecursionError):
        return "it cannot be read"
    if row.item != item_key(audit_id, output.item):
        return "it is filed under another item"
    for image in output.images:
        if image.sha256 is not None and image.sha256 not in pictures:
            return f"its image {image.sha256} is missing"
    return None


def item_of(record: bytes) -> str | None:
    with suppress(ValueError, RecursionError):
        return codec.decode(record, _Item).item
    return None
