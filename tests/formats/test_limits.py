import gzip
import io
import json
import random
import struct
import subprocess
import sys
import tarfile
import zipfile
from contextlib import suppress

import pytest

from retally.errors import InputError, LimitError
from retally.formats.unpacking import zstd
from tests.formats.uploads import (
    delimited,
    grid,
    jsonl,
    parquet,
    read,
    stored,
    tarred,
    workbook,
    zipped,
)
from tests.support.fuzzing import SCALE

ROWS = [{"id": number, "output": "é" * 50} for number in range(20)]
FILES = {f"{number}.jsonl": jsonl(ROWS) for number in range(4)}
NESTED = zipped({"b.tgz": tarred({"c.zip": zipped(FILES)})})
DEEP = '{"output": "a", "x": ' + "[" * 9 + "]" * 9 + "}"


@pytest.mark.parametrize(
    ("name", "content", "limit", "enough"),
    [
        ("r.jsonl", jsonl(ROWS), "max_upload_bytes", len(jsonl(ROWS))),
        ("u.zip", zipped(FILES), "max_unpacked_bytes", len(jsonl(ROWS)) * 4),
        ("r.jsonl.gz", gzip.compress(jsonl(ROWS).encode()), "max_unpacked_bytes", len(jsonl(ROWS))),
        ("u.zip", zipped(FILES), "max_archive_members", 4),
        ("u.tgz", tarred(FILES), "max_archive_members", 4),
        ("u.zip", NESTED, "max_archive_depth", 3),
        ("r.jsonl", DEEP, "max_json_depth", 10),
        ("r.json", f"[{DEEP}]", "max_json_depth", 10),
        ("r.jsonl", jsonl(ROWS), "max_output_bytes", 100),
        ("r.csv", delimited(ROWS), "max_output_bytes", 100),
        ("r.parquet", parquet(ROWS), "max_output_bytes", 100),
        ("r.xlsx", workbook({"S": [["output"], ["a" * 9000]]}), "max_output_bytes", 9000),
    ],
    ids=range(12),
)
def test_limit_admits_its_value_and_refuses_more_by_name(tmp_path, name, content, limit, enough):
    assert read(tmp_path, {name: content}, **{limit: enough})
    with pytest.raises(LimitError, match=limit):
        read(tmp_path, {name: content}, **{limit: enough - 1})


def endless(start, filler=b"a"):
    """A gigabyte that never closes what `start` opens."""
    return zstd.compress(start) + zstd.compress(filler * (2**23 // len(filler))) * 128


def zip_stating(size, packed, method):
    data = bytearray(zipped({"r.jsonl": packed}, zipfile.ZIP_STORED))
    entry = data.rindex(b"PK\x01\x02")
    struct.pack_into("<H", data, entry + 10, method)
    struct.pack_into("<I", data, entry + 24, size)
    return bytes(data)


def tar_stating(size, kind):
    info = tarfile.TarInfo("r.jsonl")
    info.size, info.type = size, kind
    return endless(info.tobuf(tarfile.GNU_FORMAT))


def workbook_of_one_long_text():
    with zipfile.ZipFile(io.BytesIO(workbook({"S": [["output"]]}))) as book:
        entries = {name: book.read(name) for name in book.namelist()}
    cells = (f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 9999))
    entries["xl/worksheets/sheet1.xml"] = (
        f"<worksheet><sheetData>{''.join(cells)}</sheetData></worksheet>"
    )
    entries["xl/sharedStrings.xml"] = f"<sst><si><t>{'a' * 2**20}</t></si></sst>"
    return zipped(entries)


def bombs():
    """Each file, with what its refusal must say."""
    deflated = gzip.compress(b"a" * 2**25, 1)[10:-8]
    far_corner = {"S": [["output"], *[[]] * 20_000, {16_000: "x"}]}
    return {
        "line.jsonl.zst": (endless(b'{"output": "'), "max_output_bytes"),
        "array.json.zst": (endless(b'[{"output": "'), "max_output_bytes"),
        "line.csv.zst": (endless(b"id,output\n1,"), "max_output_bytes"),
        "quote.csv.zst": (endless(b'id,output\n1,"', b"a" * 255 + b"\n"), "max_output_bytes"),
        "deep.json": ("[" * 10**6, "max_json_depth"),
        "deep.jsonl": ('{"output": ' + "[" * 10**6, "max_json_depth"),
        "small-deflate.zip": (zip_stating(100, deflated, 8), "size is not the one"),
        "small-zstd.zip": (zip_stating(100, endless(b"{"), 93), "size is not the one"),
        "large.zip": (zip_stating(2**32 - 2, b"{}", 0), "size is not the one"),
        "large.tar.zst": (tar_stating(10**11, tarfile.REGTYPE), "max_unpacked_bytes"),
        "header.tar.zst": (tar_stating(2**30, tarfile.XHDTYPE), "impossible size"),
        "corner.xlsx": (workbook(far_corner), "max_output_bytes"),
        "shared.xlsx": (workbook_of_one_long_text(), "max_output_bytes"),
    }


CAPPED = """
import json, resource, sys
from pathlib import Path
from retally.errors import InputError
from retally.formats import Source, survey
from retally.limits import Limits

resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for name, path in json.loads(sys.argv[1]):
    try:
        with survey([Source(name, Path(path))], None, Limits()) as found:
            print(sum(1 for part in found.parts for _ in part.read()))
    except InputError as error:
        print(error)
"""


def test_bombs_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    cases = bombs()
    sources = stored(tmp_path, {name: content for name, (content, _) in cases.items()})
    named = json.dumps([(source.name, str(source.path)) for source in sources])
    done = subprocess.run([sys.executable, "-c", CAPPED, named], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for (name, (_, expected)), line in zip(cases.items(), done.stdout.splitlines(), strict=True):
        assert expected in line, name


SAMPLES = {
    "u.zip": zipped(FILES),
    "u.tgz": tarred(FILES),
    "u.tar": tarred({"r.jsonl": '{"output": "a"}'}, "w")[:2048],
    "r.csv": delimited(ROWS[:3]).encode(),
    "r.json": json.dumps({"model": "m", "rows": [{"output": ["a"], "options": "['x']"}]}).encode(),
    "r.xlsx": workbook({"S": grid(ROWS)}),
    "r.parquet": parquet(ROWS),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_randomly_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, name):
    chance, refused = random.Random(name), 150 * SCALE
    for _ in range(150 * SCALE):
        data = bytearray(SAMPLES[name])
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice(
                b'\0\xff"[{,\n1' + chance.randbytes(4)
            )
        with suppress(InputError):
            read(tmp_path, {name: bytes(data)})
            refused -= 1
    assert refused
