"""The real harnesses (see tests/harness-requirements.txt), and logs read as Retally reads them."""

import json
from dataclasses import dataclass
from statistics import fmean

from retally.contracts import Contract
from retally.formats import Source, survey
from retally.limits import Limits
from retally.outputs import Output, Run
from tests.support.needs import ROOT, missing


def harness_python():
    python = ROOT / ".tools" / "harnesses" / "bin" / "python"
    if not python.exists():
        missing("the harnesses are not installed: see tests/harness-requirements.txt")
    return python


@dataclass
class Imported:
    run: Run
    contract: Contract
    outputs: list[Output]

    def reported(self, scorer):
        verdicts = [output.verdicts.get(scorer) for output in self.outputs]
        scores = [verdict.score for verdict in verdicts if verdict and verdict.score is not None]
        return fmean(scores) if scores else None


def runs_in(path):
    outputs = {}
    with survey([Source(path.name, path)], None, Limits()) as found:
        for part in found.parts:
            for draft, output in part.read():
                outputs.setdefault(draft, []).append(output)
    return [Imported(draft.run, draft.contract, own) for draft, own in outputs.items()]


def write_logs(folder, files):
    """`files` maps a path to its content: text, rows for a table or JSON Lines, or a JSON value."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content, "utf-8")
        elif path.suffix == ".jsonl":
            path.write_text("".join(json.dumps(row) + "\n" for row in content), "utf-8")
        elif path.suffix == ".parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), path)
        elif path.suffix == ".xlsx":
            import openpyxl

            book = openpyxl.Workbook()
            for cells in (content[0], *(row.values() for row in content)):
                book.active.append(list(cells))
            book.save(path)
        else:
            path.write_text(json.dumps(content, indent=1), "utf-8")
    return folder


def runs_of(folder, files):
    return runs_in(write_logs(folder, files))
