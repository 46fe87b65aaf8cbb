"""The words that the reader listens for. Patterns here are matched against lower-case text."""

from retally.reading.lazy import pattern, phrases

# Marking an answer

ANSWER_WORDS = ("answer",)
CHOICE_WORDS = ("option", "choice", "correct")
OTHER_ANSWER_WORDS = (
    "antwort", "respuesta", "resposta", "risposta", "réponse", "antwoord", "jawaban", "cevap",
    "odpowiedź", "jibu", "svar", "đáp án", "opción correcta", "opção correta", "opzione corretta",
    "richtige option",
)  # fmt: skip
OTHER_SCRIPT_WORDS = (
    "答案", "答え", "答", "正解", "解答", "回答", "故选", "应选", "选择", "選擇", "选项",
    "選項", "选", "정답", "답", "ответ", "відповідь", "απάντηση", "उत्तर", "উত্তর", "الإجابة",
    "الجواب", "پاسخ", "תשובה", "คำตอบ",
)  # fmt: skip
LABEL_WORDS = (
    "ans", "conclusion", "decision", "grade", "verdict", "result", "solution", "label", "rating",
    "score", "prediction", "pick", "selection", "guess", "classification",
)  # fmt: skip
"""They mark an answer only at the head of a line, before a colon."""

_MARKUP = r"""[*_"'}\] \t]{0,6}"""
_ADVERB = r"(?:\w+ly|therefore|thus|then|still|also|indeed|just)"
_IS = r"(?:is|are|was|(?:would|should|must|will|has to|seems to|appears to) be|remains|becomes)"
_OTHER_IS = (
    r"(?:ist|lautet|wäre|es|sería|é|è|est|serait|is|adalah|ni|är|er|là|to|είναι|هي|هو|היא"
    r"|это|будет)"
)
LINK = pattern(
    rf"(?:s|\(s\))?(?:(?P<colon>{_MARKUP}(?:\([^()\n]{{1,30}}\){_MARKUP})?(?::|=|->|→|[-–—] )"
    rf"|{_MARKUP}\r?\n)"
    rf"|(?: (?:to|for|of|from|among|in|based|that|which|here|choice|option|letter|value)\b"
    rf"(?:[^.:?!\n]|\.\d){{0,100}}?)??{_MARKUP},? (?:{_ADVERB},? )?{_IS}\b(?:{_MARKUP}:)?)"
)
"""What joins an English answer word to the answer."""
OTHER_LINK = pattern(
    r"(?:nya| (?:correcta|correta|corretta|correcte|finale?|giusta|đúng|akhir|sahihi)| yang benar"
    r"| الصحيحة?| النهائية?)?"
    rf"(?:(?P<colon>{_MARKUP}(?::|】|[-–—] )|{_MARKUP}\r?\n)| {_OTHER_IS}\b(?:{_MARKUP}:)?"
    rf"|{_MARKUP}(?:应该|应当|应|應該|就)?(?:是|为|為|选|は|은|는|คือ|है|হলো|হল)[、,]?"
    rf"(?:{_MARKUP}:)?"
    # Hindi and Turkish put the verb after the answer.
    r"|(?= \S{1,20} (?:है|होगा|şıkkı|seçeneği))|(?<=[选择擇]))"
)
PICKED = pattern(
    r" (?:choose|pick|select|go(?:ing)? with|lean(?:ing)? towards?|say|(?P<impersonal>"
    r"(?:correct|right|best|closest) (?:one|statement|response|match|letter) is))\b:?"
)
PICKER = pattern(
    r"\b(?:i|we)(?:['’](?:d|ll|m))?(?: (?:would|will|should|must|am|have to|\w+ly))*\Z"
)
_RIGHT = (
    rf"(?:{_ADVERB} )?(?:the |our |my )?(?:only |most )?(?:correct\b|right(?! )|answer\b"
    r"|(?:right|best|final|closest|likely|appropriate|accurate)"
    r" (?:answer|option|choice|one|match|fit))"
)
IS_RIGHT = (
    *(pattern(f" {verb} {_RIGHT}") for verb in ("is", "are", "would be", "must be")),
    pattern(" best (?:describes|explains|fits|matches)"),
    pattern("正确(?!吗)"),
)
"""Follows the answer instead of leading to it."""
QUALIFIED = pattern(
    r"\b(?:correct|right|best|final|closest|nearest|appropriate|accurate|suitable|likely|matching"
    r"|my|our|corresponding|selected|chosen)(?: \w+)? \Z"
)
"""Makes "option" or "choice" mean the chosen one."""
FINAL = pattern(r"\bfinal|最终|最終|endgültig|окончательн|итогов|최종")
LINE_LEAD = pattern(
    r"(?:[\W\d_]|\\text\w*|\b(?:so|thus|therefore|hence|the|my|our|final|correct|best|right|most"
    r"|likely|integer|numerical|die|la|a|richtige|правильный)\b|所以|因此|综上|最终|正确|故|我)*+"
)
"""All that may stand before the cue on an answer line."""
FILLER = (
    rf"{_ADVERB}|most|approximately|about|around|roughly|approx\.|equal to|either|going to be"
    r"|(?:the |la |die |a |l['’])?(?:option|choice|letter|opción|opção|opzione|alternativa)s?"
    r"|(?:a |la )?letra|la(?= [(*]*[a-z]\b)|вариант|选项|選項|约"
)
"""May stand between the cue and the answer."""

# Not meaning it

SUPPOSED = pattern(
    r"\b(?:if|whether|unless|suppose|supposing|maybe|perhaps|otherwise|had|were)\b[^;]*\Z"
    r"|\b(?:might|may|could|would|often|many|some|people|students) (?:\w+ ){0,2}"
    r"(?:think|say|assume|believe|guess|argue|conclude|claim|expect)\b[^,;]*\Z"
    r"|\b(?:wrong|incorrect|tempting|common|naive|intuitive|previous|earlier|initial|original"
    r"|first|your|student['’]s|given|provided|reference|submitted|expected|no|each|which"
    r"|whose|this|that)[ *]+\Z"
    r"|(?:\bnot|n['’]t) (?:think|believe|say|sure|mean)\b[^,;]*\Z|如果|假设"
    r"|\b(?:i|we) (?:\w+ )?(?:thought|assumed|believed)\b[^,;]*\Z"
)
"""Before a cue in its sentence: the answer is supposed, quoted or someone else's."""
CONDITION = pattern(r"(?:if|had|were|unless)\b(?! you (?:mean|want|were|are asking))")
TEMPLATE = pattern(
    r"\b(?:format|form|like|e\.g\.|example|such as|(?:end|finish|respond|reply|answer) with)"
    r"""(?: is)?[:, ]{0,3}["'`“‘(]+(?:the |final )*\Z"""
    r"|\b(?:example|e\.g\.)[:,] \Z"
)
PLACEHOLDER = pattern(
    r"(?:\$?(?:letters?|answer|x+|number|value|option|choice)"
    r"|(?:\\text\{)?(?:your|insert|the) [\w ]{0,30}"
    r"(?:here|answer|letter|choice)|\.{2,}|…|\?+|_+)[\W_]*\Z"
)
NEGATION = phrases(
    r"not\b", r"never\b", r"neither\b", r"nor\b", "cannot", "no longer", "incorrect", "wrong",
    r"false\b", r"except\b", "eliminat", "rule[sd]? out", "exclud", "rather than", "instead of",
    r"unlike\b", "can['’]t", "isn['’]t", "aren['’]t", "wasn['’]t", "do(?:es)?n['’]t", "won['’]t",
    "wouldn['’]t", "couldn['’]t", "shouldn['’]t", "不是", "错误", "不正确", "排除",
    "far from",
)  # fmt: skip
_TO_KNOW = (
    r" (?:\w+ ){0,2}?(?:determin|answer|calculat|provid|tell|say|identif|work|find|found|comput"
    r"|solv|give|select|estimat|count|see|know|infer|measur)"
)
_AT_HAND = (
    r" (?:\w+ ){0,2}?(?:enough(?= (?:\w+ )?(?:info|data|context|detail|evidence|to\b))"
    r"|sufficient|information|provided?|given|specified|know)\b"
)
UNABLE = phrases(
    f"can(?: ?not|['’]t){_TO_KNOW}", f"could(?: not|n['’]t){_TO_KNOW}", f"unable to{_TO_KNOW}",
    f"no(?:t able|t possible| way) to{_TO_KNOW}", f"impossible to{_TO_KNOW}",
    f"difficult to{_TO_KNOW}", f"not{_AT_HAND}", f"do(?:es)?n['’]t{_AT_HAND}",
    f"isn['’]t{_AT_HAND}",
    "i (?:would )?need (?!to)", "not sure", "insufficient",
    "no information", "needs? (?:more|additional|further)",
    "requires? (?:more|additional|further)", "please provide", "you provide",
    r"none of the (?:\w+ )?(?:options|choices|answers)",
    r"not (?:\w+ ){0,3}(?:the|of) (?:\w+ )?(?:options|choices)", "无法(?:确定|判断|计算|得出)",
)  # fmt: skip

# Changing one's mind

_DOUBTS = (
    r"wait\b", "hmm", "hold on", "hang on", "oops", "reconsider", "on second thought", "等等",
    "不对",
)  # fmt: skip
_CHECKS = (
    "re-?(?:check|examin|evaluat|read|think|calculat|comput|visit|do)", "double[- ]check",
    "actually,", "重新",
)  # fmt: skip
DOUBT = phrases(*_DOUBTS)
REOPENING = phrases(
    *_DOUBTS, *_CHECKS, "alternatively", "not sure", "one more",
    "let(?: me|['’]s| us) (?:just |also )?"
    "(?:check|verify|think|confirm|make sure|try|consider|see)",
    r"but (?:is|does|what|maybe|perhaps|let|i need|we need|i should|the user)\b",
)  # fmt: skip
"""Shows that an answer before it was not the last word."""
THINKING_ALOUD = pattern(
    r"[\n.?!] ?(?:(?:but )?wait[,.!]|hmm|actually,|alternatively,|let me (?:re|think|check|try))"
)
"""Opens a sentence of reasoning that is still under way."""
DENIED_AFTER = r"では(?:ありません|ない|なく)|じゃな|[가이은는] 아[니닙]| değil| नहीं"
"""Negation in languages that put it after the answer."""
_WAS_WRONG = "(?:['’]s| is| was| can['’]t be) (?:wrong|incorrect|not (?:the )?(?:right|correct))"
RETRACTION = phrases(
    f"that{_WAS_WRONG}", r"i(?:['’]ve| have)? made an? (?:\w+ )?(?:mistake|error)", "i was wrong",
    r"i meant?\b", "scratch that", "correction:", r"wait,? no\b", "no,? wait",
    "wait(?<=no, wait)", r"no(?<=\.\.\. no),", f"but this{_WAS_WRONG}",
    f"however, this{_WAS_WRONG}",
    r"actually,? (?:no\b|it['’]s|it is|it should)",
)  # fmt: skip
"""Takes back the answer before it."""
RIVAL = pattern(r"\b(?:(?:option|choice) \W?[a-z]|picks?|chooses?|says?|claims?)\b|\n\W*[a-z][.):]")
"""Turns to another answer than the model's, which "that is wrong" then refers to."""
CORRECTION = phrases(
    *_DOUBTS, *_CHECKS, "actually", "sorry", "apolog", "mistake", "error", "wrong", "incorrect",
    "correct(?:ion|ed)", "revis", "updated", "fixed", "instead", "scratch that", "i mean",
    "no[,.]", "however", r"but\b", "round", "更正", "抱歉",
)  # fmt: skip
"""Between two answers, shows that the second is meant to replace the first."""

# Concluding

CONCLUSION = pattern(
    r"\b(?:therefore|thus|hence|so|in conclusion|in summary|consequently|finally|in total|overall"
    r"|altogether|as a result|daher|also ist|donc|por lo tanto|portanto|quindi"
    r"|итак|следовательно)\b"
    r"|所以|因此|综上|故|したがって|よって|따라서|∴"
)
POINT_GROUPS = phrases(
    "antwort", "ergebnis", "beträgt", "insgesamt", "daher", "respuesta", "por lo tanto", "dólares",
    "resposta", "portanto", "risposta", "quindi", "antwoord", "jawaban", "cevap", "đáp án",
)  # fmt: skip
"""Shows a language in which a point groups thousands."""
PLEASANTRY = phrases(
    "hope (?:this|that|it)", "let me know", "feel free", "anything else", "other questions",
    "further questions", "happy to help", "can help you", "would you like", "do you want",
    "good luck", "thank(?:s| you)",
)  # fmt: skip
RUN_ON = pattern(
    r"\n[ \t#*\[]{0,6}(?:(?:new |next |practice |follow-up )?(?:question|problem|exercise)"
    r"|user|human|instruction"
    # Before coordinates or a formula, Q is the name of a point.
    r"|q(?! ?: ?[(\[\\]?-?\d[\d./]*,)|frage|pregunta|问题)(?: ?\d{1,3})?[*\]]{0,2} ?:"
    r"|\nthe following are multiple[- ]choice"
    r"|\n\n(?:now|next)\b[^\n]{0,40}?(?:(?:all|above)[a-z ]{0,12} (?:answers|questions)"
    r"|(?:next|another) (?:question|problem)|(?:所有|以上)\w{0,4}答案)"
)
