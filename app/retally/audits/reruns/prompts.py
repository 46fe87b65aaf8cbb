"""Prompts from a file, for a run whose log saved none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from retally.audits.access import Access
from retally.audits.uploads import Delivery, folder_of
from retally.audits.workspace import Workspace
from retally.errors import InputError, NotFoundError
from retally.formats import Source
from retally.formats.archives import unpack
from retally.formats.homemade import cells
from retally.formats.homemade.columns import Columns, dig, is_missing, leaves, plain
from retally.formats.homemade.groups import tables_in
from retally.formats.homemade.vocabulary import candidates, rank
from retally.formats.patterns import Locator, bases_of
from retally.formats.pictures import Album, images_in
from retally.formats.records import first_rows
from retally.formats.replies.messages import prompt_of
from retally.formats.tables import Row, Table
from retally.outputs import Image, Message
from retally.store import audits
from retally.store.audits import Upload

_SAMPLED_ROWS = 200
_SYSTEM = re.compile(r"sys(?:tem)?(?:_?(?:prompt|message|instruction)s?)?")


class Given(NamedTuple):
    messages: tuple[Message, ...]
    images: tuple[Image, ...]
    lists_images: bool
    """The file has a column for them, so an item without any is meant to have none."""


class PromptFile(NamedTuple):
    upload: Upload
    by_item: dict[str, Given]


def keep_prompts(access: Access, files: Delivery) -> Upload:
    """Keep the file as an upload of the audit, if it can be read."""
    received = files.finish()
    if len(received) > 1:
        raise InputError("Give one file of prompts. With its images, pack it as one archive.")
    _read(access.workspace, Source(*received[0]))
    return files.keep(access)[0]


def load_prompts(workspace: Workspace, audit_id: int, upload_id: int) -> PromptFile:
    def load() -> tuple[PromptFile, int]:
        with workspace.db.read() as connection:
            audit, kept = audits.get(connection, audit_id), audits.uploads_of(connection, audit_id)
        upload = next((upload for upload in kept if upload.id == upload_id), None)
        if audit is None or upload is None:
            raise NotFoundError(f"This audit has no upload {upload_id}.")
        by_item = _read(workspace, Source(upload.name, folder_of(workspace, audit) / upload.sha256))
        size = sum(
            sum(len(m.text) for m in messages) + sum(len(i.data or b"") for i in images)
            for messages, images, _ in by_item.values()
        )
        return PromptFile(upload, by_item), size

    return workspace.remember(("prompts", audit_id, upload_id), load)


def _read(workspace: Workspace, source: Source) -> dict[str, Given]:
    found: dict[str, Given] = {}
    seen: list[str] = []
    with unpack([source], workspace.limits) as unpacked:
        files = unpacked.files
        album = Album(Locator(files, bases_of(files, unpacked.roots)))
        for table in (t for m in files for t in tables_in(m, _holds_prompt, None, named=True)):
            columns = Columns(first_rows(table, _SAMPLED_ROWS), table.columns)
            seen += columns.top
            for where, item, prompt in _rows(table, columns, album):
                if found.setdefault(item, prompt) != prompt:
                    raise InputError(
                        f"{where}: the item {item!r} comes again with another prompt. "
                        "Keep one row for each item."
                    )
    if not found:
        named = f" Its columns are: {', '.join(seen[:12])}." if seen else ""
        raise InputError(
            f"{source.name} holds no prompts. Give a table or JSON Lines with the columns `item` "
            f"and `prompt`.{named}"
        )
    return found


def _holds_prompt(row: Row) -> bool:
    return any(rank("prompt", name) is not None for name, _ in leaves(row))


def _rows(table: Table, columns: Columns, album: Album) -> Iterator[tuple[str, str, Given]]:
    item_column, prompt_column, image_column = (
        next(iter(candidates(role, columns)), None) for role in ("item", "prompt", "images")
    )
    if item_column is None or prompt_column is None:
        return
    system_column = next((name for name in columns.top if _SYSTEM.fullmatch(plain(name))), None)
    lists_images = any(rank("images", name) is not None for name in columns.top)
    for number, row in table.rows():
        item, text, pictures, system = (
            _cell(row, name) for name in (item_column, prompt_column, image_column, system_column)
        )
        if item is None or text is None:
            continue
        messages, images = prompt_of(_turns(text), cells.text(system))
        images += images_in(cells.structure(pictures)) if pictures else ()
        filled = (i if i.data else album.fill(i.name, table.member.folder) or i for i in images)
        where = f"{table.path}, {table.unit} {number}"
        yield where, cells.item(item), Given(messages, tuple(filled), lists_images)


def _cell(row: Row, column: str | None) -> object:
    value = dig(row, column) if column else None
    return (
        value
        if isinstance(value, str | int | float | list | dict) and not is_missing(value)
        else None
    )


def _turns(cell: object) -> object:
    """A table holds a list of messages as JSON text. Any other text is the prompt itself."""
    turns = cells.structure(cell)
    if (
        isinstance(turns, list)
        and turns
        and all(isinstance(t, dict) and "role" in t for t in turns)
    ):
        return turns
    return cell if isinstance(cell, list) else cells.text(cell)
