"""Model, task and variant from the names of files, folders and sheets."""

import re
from collections.abc import Sequence

_FILLER = re.compile(
    r"(?i)(?:(?:model|llm|raw|all|final|full|my|latest|eval|evaluation|test|benchmark|result|output"
    r"|response|prediction|pred|generation|completion|answer|sample|log|run|data|dataset|sheet|table"
    r"|tabelle|feuil|hoja|upload|export|record|row|item|example|detail|inference|experiment|archive"
    r"|scored|graded|judged|out|file|by|of|copy|main|master)s?[ -]?)+\d*|\d+"
)
_SHARD = re.compile(
    r"(?i)[-_. ]?(?:(?<![a-z])(?:shard|part|chunk|rank|batch)[-_ ]?\d+(?:[-_]?of[-_]?\d+)?"
    r"|\d+[-_]of[-_]\d+)"
)
_NOISE = re.compile(
    r"(?i) \(\d+\)$|(?:^|[_ ])(?:(?:run|seed|trial|rep|repeat)[-_ ]?\d+"
    r"|20\d\d-?\d\d-?\d\d(?:[T_ -]\d\d[-:]?\d\d(?:[-:]?\d\d)?(?:\.\d+)?)?)(?=$|[_ ])"
)
_SETTING = re.compile(
    r"(?i)(?:^|[_ ])((?:\d+|zero|one|few)[-_ ]?shots?|(?:no[-_]?)?(?:cot|think|thinking)|direct"
    r"|greedy|(?:t|temp|temperature)[-_=]?\d(?:\.\d+)?)(?=$|[_ ])"
)
_EXTENSION = re.compile(
    r"(?i)(?:\.(?:zip|tar|tgz|gz|bz2|xz|zst|jsonl?|csv|tsv|xlsx|parquet|txt))+$"
)
# A version or a size after a word: the mark of a model's name, and seldom of a task's.
_VERSIONED = re.compile(r"(?i)[a-z][-:]?\d+\.\d|[a-z\d][-:]\d|\d[a-z]*-[a-z]|(?<![a-z])\d+b\b")
_WORD = re.compile(r"(?:[^_ ]|(?<=\d)_(?=\d+(?:-|$))|_(?=\d+[bB](?:\b|_)))+")


def is_versioned(name: str) -> bool:
    return _VERSIONED.search(name) is not None


def without_shard(path: str) -> str:
    return _SHARD.sub("", path)


def words_of(step: str) -> tuple[list[str], list[str]]:
    """The telling words of one name, and the settings in it."""
    name = _NOISE.sub("", without_shard(_EXTENSION.sub("", step)))[:200]
    words = _WORD.findall(_SETTING.sub("", name))
    while words and _FILLER.fullmatch(words[0]):
        words.pop(0)
    while words and _FILLER.fullmatch(words[-1]) and not words[-1].isdecimal():
        words.pop()
    if words:
        words[0] = re.sub(r"(?i)^(?:result|output|response|prediction|eval)s?-", "", words[0])
        words[-1] = re.sub(
            r"(?i)[-.](?:result|output|response|prediction|detail|sample)s?$", "", words[-1]
        )
    return words, _SETTING.findall(name)


def names_in(steps: Sequence[str], *, recurring: bool) -> dict[str, str]:
    """What a path says, outermost step first.

    `recurring` tells that the last step also occurs in other folders, as a task's name does.
    """
    parsed = [words_of(step) for step in steps]
    settings = [setting for _, found in parsed[-2:] for setting in found]
    telling = [words for words, _ in parsed if words]
    names: dict[str, str] = {}
    for depth in reversed(range(len(telling))):
        words = telling[depth]
        if marked := [at for at, word in enumerate(words) if is_versioned(word)]:
            first, last = marked[0], marked[-1] + 1
            below = [word for inner in telling[depth + 1 :] for word in inner]
            names = {"model": "_".join(words[first:last]), "task": "_".join(words[:first] + below)}
            settings = words[last:] + settings
            break
    else:
        if recurring and len(telling) > 1:
            names = {"model": "_".join(telling[-2]), "task": "_".join(telling[-1])}
        elif telling:
            names = {"model": "_".join(telling[-1])}
    names["variant"] = "_".join(dict.fromkeys(settings))
    return {field: name for field, name in names.items() if name}


def names_beside(step: str, models: Sequence[str]) -> dict[str, str]:
    """What a name says besides the models that its rows name."""
    words, settings = words_of(step)
    said = re.sub(r"[\W_]", "", " ".join(models).lower())
    rest = [
        word
        for word in words
        if re.sub(r"[\W_]", "", word.lower()) not in said and not is_versioned(word)
    ]
    names = {"task": "_".join(rest), "variant": "_".join(settings)}
    return {field: name for field, name in names.items() if name}
