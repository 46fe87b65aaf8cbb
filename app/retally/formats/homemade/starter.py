"""A group's mapping written out as a spec's source, for a person to confirm or correct."""

import re
from collections.abc import Sequence

from msgspec import structs

from retally.formats.homemade.groups import Group
from retally.formats.homemade.mapping import ROLES
from retally.formats.homemade.vocabulary import candidates
from retally.formats.patterns import Locator, shared_start
from retally.formats.spec import Fields, SourceSpec


def glob_of(paths: Sequence[str], locator: Locator) -> str | list[str]:
    """The simplest patterns that match these files and no others."""
    wanted = set(paths)
    if len(wanted) == 1:
        return paths[0]
    by_depth: dict[int, list[list[str]]] = {}
    for path in sorted(wanted):
        by_depth.setdefault(path.count("/"), []).append(path.split("/"))
    for narrow in (False, True):
        patterns = [
            "/".join(_step(names, narrow=narrow) for names in zip(*steps, strict=True))
            for steps in by_depth.values()
        ]
        if {path for pattern in patterns for path in locator.glob(pattern)} == wanted:
            return patterns[0] if len(patterns) == 1 else patterns
    return sorted(wanted)


def _step(names: Sequence[str], *, narrow: bool) -> str:
    if len(set(names)) == 1:
        return names[0]
    start = shared_start(names) if narrow else ""
    end = shared_start(name[len(start) :][::-1] for name in names)[::-1]
    return f"{start}*{end if narrow else ''.join(re.findall(r'[.][^.]*$', end))}"


def source_of(group: Group, locator: Locator) -> SourceSpec:
    source, mapping = group.source, group.mapping
    sheets = list(dict.fromkeys(table.sheet or "" for table in group.tables))
    # Once `output` is stated, the rest would be guessed afresh: turn off what was left unmapped.
    unmapped = {
        role: "" for role in ROLES if set(candidates(role, group.columns)) & {*mapping.slices}
    }
    return structs.replace(
        source,
        files=source.files or glob_of([table.member.path for table in group.tables], locator),
        sheet=source.sheet or (sheets if all(sheets) else None),
        columns=mapping.wide,
        fields=Fields(**unmapped | source.fields.given() | mapping.fields),
    )


def sources_of(groups: Sequence[Group], locator: Locator) -> list[SourceSpec]:
    """A given source whose files come in several shapes stays as it was given."""
    by_source: dict[int, list[Group]] = {}
    for group in groups:
        by_source.setdefault(id(group.source if group.source.files else group), []).append(group)
    return [
        source_of(some[0], locator) if len(some) == 1 else some[0].source
        for some in by_source.values()
    ]
