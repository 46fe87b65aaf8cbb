"""The response schema that a contract calls for."""

from collections.abc import Iterator
from typing import Any

from retally.contracts import Contract
from retally.outputs import Output

Schema = dict[str, Any]

# A model that opens a quote must still be free to write a plain number.
_QUOTED_NUMBER = {"type": "string", "pattern": "^-?[0-9]+([./][0-9]+)?$"}
_WANTED = {
    "choice": "the label of the option that you choose",
    "number": "the final number alone",
    "math": "the final answer alone, in LaTeX",
    "text": "the final answer alone",
}
_NOT_STRICT = (
    *("allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas"),
    *("patternProperties", "unevaluatedProperties", "propertyNames", "minProperties"),
    *("maxProperties", "unevaluatedItems", "prefixItems", "contains", "uniqueItems"),
)


def has_schema(contract: Contract) -> bool:
    return contract.kind in _WANTED or (contract.kind == "json" and contract.schema is not None)


def response_schema(contract: Contract, output: Output) -> Schema | None:
    """A `json` task's own schema, unchanged. Otherwise an object that holds only `answer`."""
    if contract.kind not in _WANTED:
        return contract.schema if has_schema(contract) else None
    answer: Schema = {"type": "string"}
    if contract.kind == "number":
        # A third has no decimal form that a tight tolerance would accept.
        answer = {"anyOf": [{"type": "number"}, _QUOTED_NUMBER]}
    elif contract.kind == "choice":
        if labels := contract.choices_of(output):
            answer["enum"] = list(labels)
        if contract.multiple:
            answer = {"type": "array", "items": answer, "minItems": 1}
    return {
        "type": "object",
        "properties": {"answer": answer},
        "required": ["answer"],
        "additionalProperties": False,
    }


def instruction(contract: Contract) -> str | None:
    """Local servers constrain a model without showing it the schema, so it has to be told."""
    if contract.kind not in _WANTED:
        return None
    several = contract.kind == "choice" and contract.multiple
    wanted = "the list of the labels that you choose" if several else _WANTED[contract.kind]
    return f'Reply with a JSON object whose "answer" is {wanted}.'


def is_object(schema: Schema) -> bool:
    return schema.get("type") == "object"


def why_not_strict(schema: Schema) -> str | None:
    """What OpenAI's strict mode would reject in a schema, as the end of a sentence."""
    if not is_object(schema) or "anyOf" in schema:
        return "its top level is not one object"
    return next(_objections(schema, "the top level"), None)


def _objections(node: Any, place: str) -> Iterator[str]:
    if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "$ref", "enum", "const"}:
        yield f"{place} states no type"
        return
    yield from (f"{place} uses {keyword}" for keyword in _NOT_STRICT if keyword in node)
    types, properties = node.get("type", ()), node.get("properties", {})
    if "object" in types:
        if node.get("additionalProperties") is not False:
            yield f"{place} allows further keys"
        required = node.get("required", ())
        yield from (f"the key {key} is optional" for key in properties if key not in required)
    if "array" in types:
        yield from _objections(node.get("items"), f"an entry of {place}")
    for branch in node.get("anyOf", ()):
        yield from _objections(branch, place)
    for holder in ("properties", "$defs", "definitions"):
        for name, child in node.get(holder, {}).items():
            yield from _objections(child, name)
