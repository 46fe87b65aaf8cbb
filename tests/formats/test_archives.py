import bz2
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
from importlib import import_module

import pytest

from retally.errors import InputError
from retally.formats.archives import Source, unpack
from retally.formats.unpacking import zstd
from retally.limits import Limits
from tests.formats.uploads import stored, tarred, zipped

CONTENT = {"a/one.txt": b"first" * 30_000, "two.txt": b""}


def contents(sources):
    with unpack(sources, Limits()) as unpacked:
        return {member.path: member.read() for member in unpacked.files}


def zstd_zip(files):
    library = zipfile if sys.version_info >= (3, 14) else import_module("backports.zstd.zipfile")
    return zipped(files, 93, library)


@pytest.mark.parametrize(
    "pack",
    [
        zipped,
        zstd_zip,
        lambda files: zipped(files, zipfile.ZIP_STORED),
        lambda files: zipped(files, zipfile.ZIP_BZIP2),
        lambda files: tarred(files, "w"),
        tarred,
        lambda files: tarred(files, "w:bz2"),
        lambda files: tarred(files, "w:xz"),
        lambda files: zstd.compress(tarred(files, "w")),
    ],
)
def test_every_kind_of_archive_is_known_by_content_and_gives_the_same_files(tmp_path, pack):
    assert contents(stored(tmp_path, {"upload": pack(CONTENT)})) == CONTENT


@pytest.mark.parametrize(
    ("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_compressed_file_appears_without_its_suffix(tmp_path, suffix, codec):
    sources = stored(tmp_path, {f"rows.jsonl.{suffix}": codec.compress(b"{}\n")})
    assert contents(sources) == {"rows.jsonl": b"{}\n"}


def test_nested_archives_appear_as_folders(tmp_path):
    outer = zipped({"x/inner.tgz": tarred({"deep.zip": zipped({"f.txt": "hi"})})})
    assert contents(stored(tmp_path, {"all.zip": outer})) == {"x/inner.tgz/deep.zip/f.txt": b"hi"}


def test_uploads_with_the_same_names_lose_nothing(tmp_path):
    blobs = stored(tmp_path, {text: zipped({"r.txt": text}) for text in "ab"})
    one, two = (Source("runs.zip", blob.path) for blob in blobs)
    assert sorted(contents([one, two]).values()) == [b"a", b"b"]


def test_document_zip_stays_one_member_and_its_last_entry_of_a_name_counts(tmp_path):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as log, pytest.warns(UserWarning, match="Duplicate"):
        log.writestr("header.json", "old")
        log.writestr("header.json", "new")
    with unpack(
        stored(tmp_path, {"u.zip": zipped({"l.eval": data.getvalue()})}), Limits()
    ) as found:
        (member,) = found.files
        assert member.unzip()["header.json"].read() == b"new"


def test_packed_member_can_be_opened_to_seek(tmp_path):
    with (
        unpack(stored(tmp_path, {"u.zip": zipped({"f": "0123456789"})}), Limits()) as found,
        found.files["f"].open(seekable=True) as stream,
    ):
        stream.seek(-3, io.SEEK_END)
        assert stream.read() == b"789"


def test_litter_and_links_are_passed_over(tmp_path):
    (tmp_path / "secret.txt").write_text("outside")
    folder = tmp_path / "study"
    (folder / ".git").mkdir(parents=True)
    for name in (".git/config", ".DS_Store", "._a.txt", "a.txt"):
        (folder / name).write_text("x")
    (folder / "link.txt").symlink_to(tmp_path / "secret.txt")
    with unpack([Source("study", folder)], Limits()) as found:
        assert [member.path for member in found.files] == ["a.txt"]
        passed = {entry.path for entry in found.passed_over}
    assert passed == {".git", ".DS_Store", "._a.txt", "link.txt"}


def test_link_in_a_tar_is_not_followed(tmp_path):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        link = tarfile.TarInfo("rows.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "other")
        archive.addfile(link)
    assert contents(stored(tmp_path, {"u.tar": data.getvalue()})) == {}


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("path", ["../x.csv", "a/../../x.csv", "..\\x.csv"])
def test_path_that_leaves_the_archive_is_refused(tmp_path, pack, path):
    with pytest.raises(InputError, match="leaves the archive"):
        contents(stored(tmp_path, {"u": pack({path: "x"})}))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


@pytest.mark.parametrize(
    "data",
    [
        zipped(CONTENT)[:-40],
        flipped(zipped(CONTENT), 60),
        flipped(zipped(CONTENT, zipfile.ZIP_STORED), 100_000),
        tarred(CONTENT)[:-30],
        flipped(tarred(CONTENT), len(tarred(CONTENT)) - 6),
        tarred(CONTENT, "w")[:2000],
        tarred({"a": b"x", "b": b"y"}, "w")[:1024],
        flipped(tarred({"a": b"x", "b": b"y"}, "w"), 1030),
        gzip.compress(b"x" * 1000)[:-4],
    ],
    ids=range(9),
)
def test_damaged_archive_is_refused_by_name(tmp_path, data):
    with pytest.raises(InputError, match=r"broken\.bin.* is damaged"):
        contents(stored(tmp_path, {"broken.bin": data}))


def test_more_files_than_memory_is_kept_for_read_the_same(tmp_path):
    files = {f"{number:03}.txt": b"%03d" % number * 20_000 for number in range(320)}
    assert contents(stored(tmp_path, {"u.zip": zipped(files, zipfile.ZIP_STORED)})) == files
