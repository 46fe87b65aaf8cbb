"""Text that tries to be markup, a formula or a terminal's command, and the signs that it was."""

import csv
import io
import json
import re

MARK = "evil"


def hostile(field):
    """Short enough to be a slice. Its first tag comes early, since labels get shortened."""
    markup = "evil <a href=/evil>\"' evil></script></textarea>"
    return f"={field} {markup}\x1b[2J\0\ud800[/b]&%s#|\\$"


def assert_inert_page(document, where):
    for tag, attributes in document.tags:
        assert MARK not in attributes and attributes.get("href") != f"/{MARK}", (where, tag)
    # Plotly reads tags in any text of a figure.
    assert "<a href" not in json.dumps(document.figures), where


def assert_inert_terminal(text):
    assert not re.search("\0|\x1b\\[2J|[\ud800-\udfff]", text)


def assert_inert_table(content, where):
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert len({len(row) for row in rows}) == 1, where
    for cell in (cell for row in rows for cell in row):
        assert "\0" not in cell and not cell.lstrip().startswith("="), (where, cell)


def assert_inert_download(reply, where):
    kind = reply.headers["content-type"].partition(";")[0]
    if kind == "text/csv":
        assert_inert_table(reply.content, where)
    elif kind == "text/markdown":
        assert not re.search(r"(?<!\\)<", reply.text), where
        assert_inert_terminal(reply.text)
    elif kind == "application/x-tex":
        assert not re.search(r"(?<!\\)(%s|#)", reply.text), where
        assert_inert_terminal(reply.text)
    elif "json" in kind:
        for line in [reply.content] if kind == "application/json" else reply.content.splitlines():
            json.loads(line.decode())
    elif "python" in kind:
        compile(reply.content, where, "exec")
