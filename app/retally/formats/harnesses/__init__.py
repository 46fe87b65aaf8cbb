"""The logs of evaluation harnesses. Each finder recognises its own files by their content."""

from retally.formats.harnesses import (
    helm,
    inspect_ai,
    lighteval,
    lm_eval,
    opencompass,
    promptfoo,
    vlmevalkit,
)

FINDERS = (
    inspect_ai.find,
    lm_eval.find,
    helm.find,
    promptfoo.find,
    opencompass.find,
    lighteval.find,
    vlmevalkit.find,
)
