"""The names that people give each field, likeliest first, and the values that bear a name out."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from retally.formats.homemade import cells
from retally.formats.homemade.columns import Columns, plain
from retally.formats.records import KEY, SHARED

_BY = r"(?:(?:raw|full|original|model|llm|lm|ai|assistant|generated|gen|actual|final|predicted)_)*"
OUTPUT_WORD = r"(?:output|response|completion|generation|reply|resp)s?"
_TRUE = r"(?:ref|reference|gold|golden|correct|true|right|expected|gt|ground_?truth|target|ideal)"
_FOUND = r"(?:extracted|parsed|predicted|pred|filtered|model|llm|final|generated|selected|chosen)"
_ANSWER = r"(?:answers?|ans|label|letter|choice|option|index|indexs|idx|value|result)"
_ID = r"_?(?:id|idx|index|no|num|number|uid)"

_NAMES = {
    "output": rf"{_BY}{OUTPUT_WORD}(?:_(?:text|raw|content|str|full|list))* "
    r"raw_(?:text|prediction) "
    r"(?:generated|model|llm)_(?:text|solution) assistant(?:_message)? sampled "
    rf"(?:\w*_)?choices_0_(?:message_content|text|turns_0_content) "
    r"(?:\w*_)?(?:content|parts)_0_text "
    rf"{_BY}{OUTPUT_WORD}(?:_\w+)?_message_content "
    rf"{_BY}{OUTPUT_WORD}_0_(?:text|content) outputs_(?:answer|output|response|result) "
    r"(?:samples|rollouts|attempts|trials)_(?:text|content)",
    "maybe_output": r"(?:raw|full)_(?:model_)?answer "
    r"(?:model|llm|ai|generated|(?:chat_?)?gpt|agent)_answers? (?:model_)?predict(?:ion|ions|ed)? "
    r"(?:y_)?preds? predicted_(?:answer|text) hypothesis answers? answer_text",
    "model": r"model model_?name model_?id model_version model_name_or_path (?:llm|lm)(?:_name)? "
    r"generator engine checkpoint model_(?:path|label|key|used|slug)",
    "task": r"task task_name dataset(?:_name)? benchmark(?:_name)? eval(?:_name)?",
    "variant": r"variant prompt(?:ing)?_(?:strategy|variant|style|type|name|version|method|mode) "
    r"strategy condition setting method template_name",
    "item": rf"item item{_ID} (?:question|problem|q|query){_ID} custom_id id "
    rf"(?:task|doc|example|instance|case|test|test_case|prompt|sample|unique|p|data|row){_ID} "
    r"uu?id idx index key no "
    r"(?!\w*(?:model|run|request|response|session|trace|user|org|batch|job|experiment|category"
    r"|subject|answer|label|completion|message|config|worker|dataset))\w+_id",
    "repeat": rf"repeat (?:repeat|repetition|rep|replicate|trial|trail|epoch|attempt)(?:{_ID})? "
    r"run_(?:index|idx|no|num|number) run iteration",
    "prompt": r"prompt (?:full|user|input|formatted|final)_prompt prompt_text messages "
    r"(?:request|input)_messages model_input question query problem instruction inputs? "
    r"(?:question|input|problem)_(?:text|content) user_input inputs_question prompt_[a-z]{2}",
    "images": r"images image (?:image|img)_?(?:path|file|url|name|filename)s? img image_\d",
    "choices": r"choices options index2ans (?:answer|all)_(?:choices|options) candidates",
    "reference": rf"reference {_TRUE}_{_ANSWER} (?!correct|right){_TRUE}s? "
    rf"{_TRUE}_(?:output|response|text|solution) answer_?key (?:answer|y)_(?:gt|gold|true) "
    r"answers? answer_(?:letter|label|index|idx) labels? solution correct",
    "reasoning": r"reasoning (?:model|llm)_(?:reasoning|thinking) thinking_response "
    r"(?:\w+_)?(?:reasoning|thinking)_(?:content|text|trace) "
    r"thinking thoughts?",
    "finish_reason": r"finish_reason (?:\w+_)?(?:finish|stop|done)_reasons?",
    "output_tokens": r"output_tokens (?:\w+_)?(?:completion|output|generated|response|answer|gen)"
    r"_tokens?(?:_count)? tokens_out eval_count",
    "reasoning_tokens": r"reasoning_tokens "
    r"(?:\w+_)?(?:reasoning|thinking|thoughts)_tokens?(?:_count)?",
    "max_tokens": r"max_tokens (?:\w+_)?max_(?:new_|output_|completion_|gen_)?(?:tokens|toks) "
    r"num_predict",
    "error": r"error (?:api|request|response|generation)_error error_(?:message|msg) exception",
    "harness_answer": rf"harness_answer {_FOUND}_{_ANSWER} preds? (?:model_)?predict(?:ion|ed)? "
    r"extract(?:ion|ed) (?:parsed|extracted)(?!\w*(?:error|ok|success|status|at$))(?:_\w+)? "
    r"answer_(?:extracted|parsed|pred) y_pred",
    "harness_score": r"harness_score (?:(?:is|if|was)_?)?(?:correct|right) score correctness "
    r"acc(?:uracy)? exact_match em (?:is_)?(?:pass|passed|match) hit true_false "
    r"(?:judge|final)_score grade reward judge graded(?:_list)? "
    r"(?!(?:num|n|total|format)_)\w+_correct(?:ness)? correctness_\w+ scores_\w+ "
    r"scores rewards judge?ment f1(?:_score)? rouge_?[l12]? bleu",
    "harness_error": r"harness_error (?:pars\w+|extract\w*|format|validation)_(?:error|failure)s?",
}
_PATTERNS = {role: [re.compile(name) for name in names.split()] for role, names in _NAMES.items()}

# Objects whose fields describe the row as if they were its own.
_HOLDER = re.compile(
    rf"(?:{SHARED}\.)?(?:(?:meta|metadata|info|doc|data|item|sample|example|instance|input|question"
    r"|request|body|result|results|response|output|prediction|eval|evaluation|metrics|scores"
    r"|configs?|args|params|parameters|settings|usage|rewards?|reward_model|\w+\.\*"
    r"|(?:gen|generation|sampling|model|run)_\w+)\.)*",
    re.IGNORECASE,
)
_KEY_RANK = 6.5
"""After the names of ids, and before those of mere positions."""
_OF_THE_FILE = ("model", "task", "variant", "repeat", "max_tokens")


@lru_cache(maxsize=65536)
def rank(role: str, column: str) -> float | None:
    """How well a name fits a field: lower is better, and None is not at all."""
    if column == KEY:
        return _KEY_RANK if role == "item" else None
    if column.startswith(SHARED) and role not in _OF_THE_FILE:
        return None
    names = [(plain(column), 0)]
    holder, _, leaf = column.rpartition(".")
    if holder and _HOLDER.fullmatch(f"{holder}."):
        names.append((plain(leaf), 20))
    about_others = re.search(r"(?:^|_)(?:max|judge|grader)_", names[0][0])
    if about_others and role not in ("max_tokens", "harness_score"):
        return None
    ranks = (
        place + (20 if holder else 0) + extra
        for name, extra in names
        for place, pattern in enumerate(_PATTERNS[role])
        if pattern.fullmatch(name)
    )
    return min(ranks, default=None)


def _converts(convert: Callable[[Any], Any]) -> Callable[[Any], bool]:
    def test(value: Any) -> bool:
        try:
            convert(value)
        except ValueError:
            return False
        return True

    return test


def is_text(value: Any) -> bool:
    """Whether a value can be a reply: text, several texts, or messages."""
    if isinstance(value, list):
        texts = (
            isinstance(v, str) or (isinstance(v, dict) and "role" in v)
            for v in value
            if v is not None
        )
        return all(texts)
    return isinstance(value, str | int | float) or (isinstance(value, dict) and "role" in value)


def _is_name(value: Any) -> bool:
    return isinstance(value, str | int | float) and len(str(value)) <= 200


def _is_options(value: Any) -> bool:
    replies = isinstance(value, list) and any(
        isinstance(entry, dict) and "label" not in entry for entry in value
    )
    return not replies and _converts(cells.choices)(value)


def _is_scores(value: Any) -> bool:
    value = cells.structure(value)
    return all(map(_converts(cells.score), value if isinstance(value, list) else [value]))


def _holds_answers(name: str, values: list[Any]) -> bool:
    """Under the name `correct`, numbers past 1 are the right answers, and not marks."""
    return plain(name) in ("correct", "right") and any(
        re.fullmatch(r"[2-9]|[1-9]\d+", cells.label(value)) for value in values
    )


_FITS: dict[str, Callable[[Any], bool]] = {
    "output": is_text,
    "maybe_output": is_text,
    "model": _is_name,
    "task": lambda value: _is_name(value) and str(value).count(" ") < 6,
    "variant": _is_name,
    "item": _is_name,
    "repeat": _converts(cells.repeat),
    "prompt": is_text,
    "choices": _is_options,
    "reasoning": lambda value: isinstance(value, str),
    "finish_reason": lambda value: not isinstance(value, dict),
    "output_tokens": _converts(cells.count),
    "reasoning_tokens": _converts(cells.count),
    "max_tokens": _converts(cells.count),
    "error": lambda value: not re.fullmatch(r"-?\d*\.\d+", str(value)),
    "harness_score": _is_scores,
}


def candidates(role: str, columns: Columns) -> list[str]:
    """The columns whose name and values fit a field, best first."""
    fits = _FITS.get(role, lambda _: True)
    ranked = []
    for order, name in enumerate(columns):
        if (place := rank(role, name)) is not None:
            values = columns.values[name]
            if role == "reference" and name in candidates("harness_score", columns):
                continue
            if role == "harness_score" and _holds_answers(name, values):
                continue
            # A few faulty cells are for the import to point at, not a reason to drop the column.
            if sum(map(fits, values)) * 2 > len(values) or not values:
                ranked.append((not values, place, order, name))
    return [entry[-1] for entry in sorted(ranked)]
