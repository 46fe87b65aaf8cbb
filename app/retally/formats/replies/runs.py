"""Replies sorted into runs. A reply names its model, and a failure does not."""

from retally.formats.parts import Draft
from retally.formats.replies.bodies import Body, model_of
from retally.outputs import UNNAMED, Run


class RunsByModel:
    def __init__(self, name: str, planned: int | None = None) -> None:
        self._name, self._planned = name, planned
        self._drafts: dict[str | None, dict[str | None, Draft]] = {}

    def of(self, format_name: str, reply: Body, request: Body | None) -> Draft:
        """A failure joins the first run whose requests named the same model as its own."""
        served = model_of(reply)
        alike = self._drafts.setdefault(model_of(request), {})
        if served is None and alike:
            return next(iter(alike.values()))
        if served not in alike:
            if None in alike:
                alike[served] = alike.pop(None)
            else:
                alike[served] = Draft(Run(name=self._name, format=format_name))
            alike[served].run.model = served or model_of(request) or UNNAMED
            drafts = [draft for group in self._drafts.values() for draft in group.values()]
            for draft in drafts[:2]:
                draft.run.planned = self._planned if len(drafts) == 1 else None
        return alike[served]
