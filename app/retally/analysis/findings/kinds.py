"""Each kind of finding: its title, what it says of many cells, and what to do about it."""

from typing import NamedTuple


class FindingKind(NamedTuple):
    title: str
    summary: str
    """Of several cells. `{outputs}` stands for the outputs that their findings pick."""
    next_step: str


KINDS = {
    "missed-answers": FindingKind(
        "Missed answers",
        "The harness missed the answer in {outputs} of {cells}",
        "Read a few of these outputs. If the answers are there, quote the recount and mend the "
        "harness's parser.",
    ),
    "misread-answers": FindingKind(
        "Misread answers",
        "The harness misread {outputs} of {cells}",
        "Compare the two readings on a few of these outputs, and tighten the harness's parser.",
    ),
    "unearned-credit": FindingKind(
        "Unearned credit",
        "The harness credited a refusal, a cut-off or a guess in {outputs} of {cells}",
        "Have the harness score an output without an answer as 0. The recount does.",
    ),
    "hidden-reasoning": FindingKind(
        "Reasoning used up the cap",
        "Reasoning used up the token cap in {outputs} of {cells}",
        "Reasoning counts against the cap. Re-run with a higher cap or less reasoning.",
    ),
    "truncation": FindingKind(
        "Cut off",
        "Replies were cut off in {outputs} of {cells}",
        "Re-run with a higher cap. Until then, quote the bounds.",
    ),
    "stop-sequence": FindingKind(
        "Stop string",
        "A stop string appears to have cut {outputs} of {cells}",
        "Read how these outputs end. If there was more to come, re-run without the stop string.",
    ),
    "degenerate-output": FindingKind(
        "Loops or junk",
        "Text loops or is junk in {outputs} of {cells}",
        "Check the server, chat template and sampling settings before blaming the model, and "
        "re-run these items.",
    ),
    "provider-errors": FindingKind(
        "Failed requests",
        "Requests failed or came back empty for {outputs} of {cells}",
        "Mend the cause and re-run these items. A failed request says nothing about the model.",
    ),
    "uneven-loss": FindingKind(
        "Uneven loss",
        "Unanswered outputs cluster in some slices of {cells}",
        "Quote the recount or the bounds, and compare slices only where most outputs are answered.",
    ),
    "missing-items": FindingKind(
        "Missing items",
        "Outputs are missing, doubled or left out of the mean in {cells}",
        "Complete the run, or compare cells on the items that they share.",
    ),
    "scorer-disagreement": FindingKind(
        "Scorers disagree",
        "Two scorers differ widely on the same outputs in {cells}",
        "Read the disputed outputs to see which scorer measures what you mean, and name it beside "
        "the score.",
    ),
    "suspect-reference": FindingKind(
        "Suspect references",
        "Models agree on an answer other than the reference in {cells}",
        "Check these items' references. They may only be hard; if one is wrong, correct it by a "
        "contract change.",
    ),
    "rank-flip": FindingKind(
        "Ranking in doubt",
        "A significant gap to another model is in doubt for {cells}",
        "Do not rank these models on the reported scores. Compare the two cells item by item.",
    ),
    "floor": FindingKind(
        "At the floor",
        "Scores are at 0 or at chance in {cells}",
        "Read a few outputs beside their references before you quote this score.",
    ),
    "ceiling": FindingKind(
        "At the ceiling",
        "Every output has full marks in {cells}",
        "Check that the scorer can fail an output, and that the prompt does not give the answer.",
    ),
}

FINDING_KINDS = {kind: about.title for kind, about in KINDS.items()}
