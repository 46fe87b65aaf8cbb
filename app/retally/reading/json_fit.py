"""Hold a decoded value against the schema, with the repairs that change format only."""

from collections.abc import Mapping
from typing import Any

from retally.reading.json_scan import Piece, Places
from retally.reading.plan import Plan
from retally.reading.result import Problem, Span
from retally.reading.schema import Fault, Path, Schema


class Fit:
    """One attempt at an answer: a single value, or a series of objects that make one list."""

    def __init__(
        self, pieces: list[Piece], schema: Schema, plan: Plan, metadata: Mapping[str, Any]
    ) -> None:
        self.pieces = pieces
        self.span: Span = pieces[0].start, pieces[-1].end
        self.repairs: dict[str, None] = {}
        self.broken = [piece.problem for piece in pieces if piece.problem]
        self.faults: list[Fault] = []
        self.value: Any = pieces[0].value
        self._schema, self._plan = schema, plan
        self._wrapped = False
        self._written_as: dict[Path, str] = {}
        self._recased: set[Path] = set()
        if not self.broken:
            self._wrap()
            self._complete_top(metadata)
            self.faults = schema.faults(self.value)
            # A renamed key brings the values below it under the schema for the first time.
            while [fault for fault in self.faults if self._mend(fault)]:
                self.faults = schema.faults(self.value)

    @property
    def valid(self) -> bool:
        return not self.broken and not self.faults

    def problems(self, places: Places) -> tuple[Problem, ...]:
        found = [
            Problem(fault.code, fault.message, self._place(fault, places), fault.path, fault.key)
            for fault in self.faults
        ]
        return tuple(self.broken or sorted(found, key=lambda problem: problem.span or (0, 0)))

    def _wrap(self) -> None:
        key = self._schema.list_key
        if len(self.pieces) > 1:
            self.value = [piece.value for piece in self.pieces]
            self.repairs["object-series"] = None
        elif key is not None and "bare-array" not in self._plan.off and self._is_the_list():
            self.repairs["bare-array"] = None
        if self.repairs and key is not None:
            self.value, self._wrapped = {key: self.value}, True

    def _is_the_list(self) -> bool:
        if not isinstance(self.value, list) or self._schema.is_list:
            return False
        keys = self._schema.entry_keys
        return not keys or all(isinstance(v, dict) and not keys.isdisjoint(v) for v in self.value)

    def _complete_top(self, metadata: Mapping[str, Any]) -> None:
        if not isinstance(self.value, dict):
            return
        declared = self._schema.keys
        for rule in self._plan.synonyms:
            if rule.key in declared or not declared:
                self._rename((), rule.key, rule.synonym, declared)
        for fill in self._plan.fills:
            known = metadata.get(fill.source, metadata.get(fill.source.lower()))
            if fill.key not in self.value and known is not None:
                self.value = {fill.key: known, **self.value}
                self.repairs[fill.type] = None

    def _mend(self, fault: Fault) -> bool:
        if fault.code == "enum":
            return "letter-case" not in self._plan.off and self._match_case(fault)
        return any(
            self._rename(fault.path, rule.key, rule.synonym, fault.declared)
            for rule in self._plan.synonyms
            if (fault.code, fault.key) == ("required", rule.key)
            or (
                (fault.code, fault.key) == ("additional", rule.synonym)
                and rule.key in fault.declared
            )
        )

    def _rename(self, path: Path, key: str, synonym: str, declared: frozenset[str]) -> bool:
        """A key that the schema itself names has its own meaning, and is nobody's synonym."""
        node = self._at(path)
        if not isinstance(node, dict) or key in node or synonym not in node or synonym in declared:
            return False
        if (*path, synonym) in self._written_as:
            return False
        members = [(key if name == synonym else name, member) for name, member in node.items()]
        node.clear()
        node.update(members)
        self._written_as[(*path, key)] = synonym
        self.repairs["key-synonym"] = None
        return True

    def _match_case(self, fault: Fault) -> bool:
        written = self._at(fault.path)
        if not isinstance(written, str) or fault.path in self._recased:
            return False
        same = [v for v in fault.allowed if isinstance(v, str) and v.lower() == written.lower()]
        if len(same) != 1:
            return False
        if fault.path:
            self._at(fault.path[:-1])[fault.path[-1]] = same[0]
        else:
            self.value = same[0]
        self._recased.add(fault.path)
        self.repairs["letter-case"] = None
        return True

    def _at(self, path: Path) -> Any:
        node = self.value
        try:
            for step in path:
                node = node[str(step) if isinstance(node, dict) else step]
        except (LookupError, TypeError):
            return None
        return node

    def _place(self, fault: Fault, places: Places) -> Span:
        """The offending value or key; for a missing key, the bracket that opens its object."""
        path = fault.path
        if fault.code == "additional" and fault.key is not None:
            path = (*path, fault.key)
        path = tuple(self._written_as.get(path[: n + 1], step) for n, step in enumerate(path))
        if self._wrapped:
            path = path[1:] if path[:1] == (self._schema.list_key,) else ()
        whole = self.span
        if len(self.pieces) > 1 and path:
            piece, path = self.pieces[int(path[0])], path[1:]
            whole = piece.start, piece.end
        key, value = places.find(whole, path)
        if fault.code == "required":
            return value[0], value[0] + 1
        return key if fault.code == "additional" else value
