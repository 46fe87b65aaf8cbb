"""Small uploads built in a test, and what a survey makes of them."""

import csv
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass

from retally.contracts import Contract
from retally.formats import Source, Spec, survey
from retally.limits import Limits
from retally.outputs import Output, Run

PNG = b"\x89PNG\r\n\x1a\n" + b"\0" * 20


@dataclass
class ReadRun:
    run: Run
    contract: Contract
    outputs: list[Output]

    @property
    def names(self):
        return self.run.model, self.run.task, self.run.variant

    @property
    def texts(self):
        return [output.text for output in self.outputs]


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def delimited(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def grid(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def workbook(sheets, merged=()):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def parquet(rows):
    import pyarrow
    import pyarrow.parquet

    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), data)
    return data.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED, library=zipfile):
    data = io.BytesIO()
    with library.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return data.getvalue()


def tarred(files, mode="w:gz"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(as_bytes(content))
            archive.addfile(info, io.BytesIO(as_bytes(content)))
    return data.getvalue()


def stored(folder, files):
    """As the server keeps uploads: under names that say nothing."""
    sources = []
    for number, (name, content) in enumerate(files.items()):
        path = folder / f"blob{number}"
        path.write_bytes(as_bytes(content))
        sources.append(Source(name, path))
    return sources


def read_sources(sources, spec=None, **limits):
    spec = Spec.from_toml(spec) if isinstance(spec, str) else spec
    drafts = {}
    with survey(sources, spec, Limits(**limits)) as found:
        for part in found.parts:
            for draft, output in part.read():
                drafts.setdefault(draft, []).append(output)
        (found.spec or Spec()).check_tasks(draft.run.task for draft in drafts)
    return [ReadRun(draft.run, draft.contract, outputs) for draft, outputs in drafts.items()]


def read(folder, files, spec=None, **limits):
    return read_sources(stored(folder, files), spec, **limits)


def passed_over(folder, files, spec=None):
    with survey(stored(folder, files), spec, Limits()) as found:
        return {entry.path: entry.reason for entry in found.passed_over}
