"""What one output shows beyond its status: signs of a cut, and the causes of its failure."""

import re

from retally.contracts import Comparison
from retally.outputs import Output, Verdict
from retally.reading import Reading, Status, finish_of

# These bits and codes are stored. Add to them; never renumber them.
CUT = 1
CUT_RECORDED = 2
DEGENERATE = 4
HIDDEN_REASONING = 8
STOP_STRING = 16
TINY_CAP = 32
FINISH_KNOWN = 64
CORRECTED = 128

CHANGE_BITS = 7
SAME, RECOVERED, LOST, CHANGED = 1, 2, 3, 4
PARSE_KNOWN = 8
UNREAD = 16
GUESSED = 32

_CHANGES = {None: 0, "same": SAME, "recovered": RECOVERED, "lost": LOST, "changed": CHANGED}

LITTLE_TEXT = 40
"""Characters: less than one sentence."""
TINY_CAP_TOKENS = 8
"""Too few for a lead-in such as "The correct answer is" and the answer after it."""

NO_CAUSE = "finished without an answer"
_PLAIN_CAUSES = {
    Status.INVALID: "the answer breaks the contract",
    Status.AMBIGUOUS: "two answers that the text does not settle",
    Status.NO_ANSWER: NO_CAUSE,
    Status.REFUSED: "declined to answer",
    Status.TRUNCATED: "cut off before an answer",
    Status.EMPTY: "no text, and no sign why",
    Status.ERROR: "the request failed",
}
_OPEN_ENDED = frozenset({Status.TRUNCATED, Status.NO_ANSWER, Status.EMPTY})
_END_TOKEN = re.compile(r"<\|.*\|>|</s>|<eos>|<end_of_turn>|<｜.*｜>|\[/?INST\]")
_OPENING_QUOTE = re.compile(r"""(?:[\s(]["']|[“‘「«])\Z""")
_IDENTIFIER = re.compile(
    r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\d[T ][\d:.]+|[\d.]+(?= ?m?s\b)"
    r"|(?=[A-Za-z]*\d)[A-Za-z\d]{12,}|\d{5,}"
)
_LABEL_LENGTH = 160


def reasoning_length(reading: Reading) -> int:
    """How many characters of the text were set aside as reasoning."""
    return sum(end - start for start, end in reading.reasoning) if reading.reasoning else 0


def signs_of(output: Output, reading: Reading) -> int:
    signs = FINISH_KNOWN if finish_of(output.finish_reason) else 0
    if reading.degenerate:
        signs |= DEGENERATE
    if cut := reading.cut:
        signs |= CUT | CUT_RECORDED if cut.evidence == "recorded" else CUT
    if not signs & (CUT_RECORDED | DEGENERATE) and _met_stop_string(output, reading):
        return signs | STOP_STRING
    if reading.status not in _OPEN_ENDED or reading.degenerate:
        return signs
    if output.max_tokens and output.max_tokens <= TINY_CAP_TOKENS and _may_be_at_cap(output, signs):
        signs |= TINY_CAP
    reasoned = output.reasoning_tokens or output.reasoning is not None or reading.reasoning
    visible = len(output.text.strip()) - reasoning_length(reading)
    if reading.status == Status.TRUNCATED and reasoned and visible < LITTLE_TEXT:
        signs |= HIDDEN_REASONING
    return signs


def _may_be_at_cap(output: Output, signs: int) -> bool:
    unrecorded = not signs & FINISH_KNOWN and output.output_tokens is None
    return bool(signs & CUT_RECORDED or (unrecorded and output.text.strip()))


def stop_strings(output: Output) -> list[str]:
    """Those that can turn up in the middle of a reply, unlike a model's own end token."""
    return [stop for stop in output.stop if not _END_TOKEN.fullmatch(stop)]


def _met_stop_string(output: Output, reading: Reading) -> bool:
    # A model that quotes its prompt runs into the stop string, also after giving an answer.
    if output.stop and _OPENING_QUOTE.search(output.text[-2:]) and stop_strings(output):
        return True
    if reading.status not in _OPEN_ENDED:
        return False
    if output.finish_reason == "stop_sequence":
        return reading.status != Status.NO_ANSWER or output.text.rstrip().endswith(":")
    if not (stops := stop_strings(output)):
        return False
    if any(stop.isspace() for stop in stops) and output.text.rstrip()[-1:] in ("", ":"):
        return True
    # A token is at least a byte, so a shorter text cannot have reached the cap.
    used = output.output_tokens or len(output.text.encode("utf-8", "replace"))
    return reading.cut is not None and used < (output.max_tokens or 0)


def causes_of(output: Output, reading: Reading, signs: int) -> tuple[str, ...]:
    """Why an output has no answer, each cause as `status:label`."""
    status = reading.status
    if status == Status.ANSWERED:
        return ()
    if reading.degenerate:
        labels = ["the text loops or is junk"]
    elif signs & STOP_STRING:
        labels = ["a stop string appears to have cut the reply"]
    elif signs & HIDDEN_REASONING:
        labels = ["cut off while still reasoning"]
    elif status == Status.TRUNCATED:
        labels = ["cut off at the token cap" if signs & CUT_RECORDED else "appears to be cut off"]
    elif status == Status.ERROR:
        # Request ids and times would give every failure a group of its own.
        first_line = (output.error or output.text).strip().partition("\n")[0]
        labels = [_IDENTIFIER.sub("…", first_line[:_LABEL_LENGTH]) or _PLAIN_CAUSES[status]]
    elif status == Status.INVALID and reading.problems:
        labels = sorted({problem.message[:_LABEL_LENGTH] for problem in reading.problems})
    else:
        labels = [_PLAIN_CAUSES[status]]
    return tuple(f"{status}:{label}" for label in labels)


def rare_cause(cause: str) -> str:
    return f"{cause.partition(':')[0]}:other, rarer causes"


def verdict_bits(verdict: Verdict | None, comparison: Comparison | None) -> int:
    bits = _CHANGES[comparison.change] if comparison else 0
    if verdict is None:
        return bits
    if verdict.parsed is not None:
        bits |= PARSE_KNOWN if verdict.parsed else PARSE_KNOWN | UNREAD
    return bits | GUESSED if verdict.guessed else bits
