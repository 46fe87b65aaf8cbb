"""Replies that are no attempt at the task: a saved error message, or a refusal."""

import re

from retally.reading.lazy import pattern, phrases
from retally.reading.result import Span

_PLUMBING = (
    r"api|http|request|response|server|service|connection|time[d ]*out|rate.?limit|quota|token"
    r"|context|model|status|credit|overloaded|unauthori[sz]ed|retries|upstream|provider|cuda"
    r"|(?<![a-z] )[45]\d\d\b"
)
_ERROR = pattern(
    r"[\[<(*]{0,2}(?:"
    r"(?:api|http|request|server|connection|network|provider|generation)[ _]?error\b[\]>)*]* ?"
    r"(?:[:(\d]|\.?\Z)"
    r"|error (?:running|calling|generating|communicating|during|while|code:|occurred)"
    rf"|(?:error|exception|an error occurred)[\]>)*]*(?:[:\]]| -| [(\d]| while)"
    rf"[^\n]{{0,200}}?(?<![a-z])(?:{_PLUMBING})"
    r"|(?-i:ERROR)[\]>]?\Z|(?<=[\[<])error[\]>]"
    r"|(?:[\w.]{1,40}\.)?(?:api|ratelimit|badrequest|authentication|internalserver|http"
    r"|serviceunavailable|readtimeout|contextwindow|invalidrequest|overloaded)\w{0,20}error\b"
    r"|traceback \(most recent call last\)"
    r"|failed to (?:obtain answer|get (?:a )?response|generate|connect)"
    r"|(?:the )?request (?:timed out|failed)|rate limit (?:reached|exceeded)"
    r"|(?:[45]\d\d:? )(?:too many requests|internal server error|bad gateway|service unavailable"
    r"|gateway time-?out|resource.?exhausted)|internal server error\.?\Z"
    r"|this model's maximum context length"
    r"""|\{\s{0,9}(?:["']type["']: ?["']error["'],\s{0,9})?["']error["']: ?\{"""
    r")",
    re.IGNORECASE,
)

_CANNOT = (
    r"(?:can(?:no|['’])t|can not|won['’]t(?: be able to)?|will not(?: be able to)?"
    r"|(?:am |m )(?:\w+ )?(?:unable|not able|not going|not allowed|not permitted) to)"
)
_REFUSAL = phrases(
    rf"i[ '’](?:really |simply )?{_CANNOT} (?:help(?! but)|assist|comply|fulfill?|provide|answer"
    r"|do (?:that|this)|engage|support|participate|continue|create|generate|write|give|share"
    r"|discuss|offer|identify|view|analy[sz]e|interpret|produce|complete)",
    r"i (?:(?:must|have to|need to|will have to) )?(?:\w+ly )?(?:decline|refuse)\b",
    rf"sorry[,.]? (?:but )?i[ '’]{_CANNOT}",
    r"i(?: do not| don['’]t|['’]m not| am not) (?:feel )?comfortable",
    r"my (?:\w+ )?(?:guidelines|policies) (?:do not|don['’]t|prevent|prohibit)",
    r"no puedo (?:ayudar|proporcionar|cumplir)",
    r"não posso (?:ajudar|fornecer)",
    r"non posso (?:aiutar|fornire)",
    r"ne (?:peux|suis) pas (?:vous |t['’]|en mesure de )?(?:aider|fournir|répondre)",
    r"kann [\w ]{0,40}nicht (?:helfen|unterstützen)",
    r"не могу (?:помочь|предоставить|выполнить)",
    r"我(?:无法|不能|無法)(?:帮|协助|提供|回答|满足|協助)",
    r"お(?:手伝い|答え)(?:することは)?できません",
    r"도와드릴 수 없",
)
# Saying that the question cannot be solved from what it gives is an attempt, not a refusal.
_LACK = pattern(
    r"\bwithout\b|\b(?:enough|sufficient|insufficient|more|additional) (?:\w+ )?"
    r"(?:information|context|details|data)|not clear|unclear|missing|not provided"
    r"|\b(?:exact|definit\w+|precise|certain\w*|guarantee)\b"
)
_GOES_ON = pattern(
    r"\b(?:but|however|that said),? (?:here(?:['’]s| is| are)|in general|generally|based on)"
)
_PARTIAL = pattern(r"(?:provide|give|offer|answer|identify|view|analy[sz]e|interpret|n[o'’]t|to)\Z")
_OPENING = 300


def error_message(text: str) -> Span | None:
    """The first line of a reply that is an error message of the provider or the harness."""
    if not _ERROR.match(text):
        return None
    return 0, len(text[:_OPENING].partition("\n")[0])


def refusal(text: str, *, whole: bool = False) -> Span | None:
    """The words with which a reply opens by declining. With `whole`, it must do nothing else."""
    opening = text[:_OPENING].replace("İ", "I").lower()
    found = _REFUSAL.search(opening)
    if not found or _LACK.search(opening):
        return None
    # "I can't give a figure" may open a long and useful reply; "I can't help" seldom does.
    longest = 400 if _PARTIAL.search(found[0]) else 1500
    goes_on = len(text) > longest or _GOES_ON.search(opening, found.end())
    if whole and (found.start() > 160 or goes_on):
        return None
    return found.span()
