"""Small uploads that need setting up. Three of their four answers are right."""

from tests.formats.uploads import delimited
from tests.support.studies import jsonl

_SUMS = [(f"s{n}", f"What is {n} + {n}?", n * 2, n * 2 + (n == 4)) for n in range(1, 5)]


def _reply(given):
    return f"I added the two numbers. The answer is {given}."


UNCLEAR = (
    "sums.csv",
    delimited(
        [
            {"id": item, "question": question, "answer": right, "written": _reply(given)}
            for item, question, right, given in _SUMS
        ]
    ).encode(),
)
BATCH = jsonl(
    [
        {
            "id": f"batch_req_{item}",
            "custom_id": item,
            "response": {
                "status_code": 200,
                "body": {
                    "object": "chat.completion",
                    "model": "alder",
                    "choices": [{"message": {"content": _reply(given)}, "finish_reason": "stop"}],
                },
            },
            "error": None,
        }
        for item, _, _, given in _SUMS
    ],
    "batch_output.jsonl",
)
ANSWER_KEY = "key.csv", delimited([{"code": i, "gold": right} for i, _, right, _ in _SUMS]).encode()
