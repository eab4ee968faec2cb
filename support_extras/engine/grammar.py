"""JSON schemas as a llama.cpp grammar (GBNF), so that the model can only write a valid step.

At each token, whatever would break the grammar is struck out before one is chosen. Bounds and
patterns are not enforced here: the tool's contract checks those.
"""

import json
from collections.abc import Iterable
from typing import Any

from agent.model.seam import Json

REPLY = "reply"
WHOLE = {"pattern": "[^:]$"}  # a reply is one line, so it may not end by announcing a list
NO_THOUGHT = ""  # among a request's `thoughts`

# One sentence that can do little but ask.
_QUESTION = r'("Which " | "What " | "Do you " | "Could you ") [^\n.?!]{1,160} "?"'
_BASICS = r"""
thought ::= [^\n]{1,240}
text ::= [^\n ] [^\n]*
string ::= "\"" ([^"\\\x00-\x1f] | "\\" ["\\/nrt])* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,14})
number ::= integer ("." [0-9]{1,15})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
value ::= string | number | boolean | null | array | object
"""


def grammar_for(request: Json) -> str:
    if thoughts := request.get("thoughts"):
        choices = (_after(thought, allowed) for thought, allowed in thoughts.items())
        return f"root ::= {_either(choices)}{_BASICS}"
    every = {t["function"]["name"]: t["function"]["parameters"] for t in request["tools"]}
    return step_grammar(request.get("allowed") or every | {REPLY: {}})


def step_grammar(allowed: Json) -> str:
    """What follows 'Thought:': the thought, then one of the allowed calls or a reply."""
    steps = _either(_step(name, schema) for name, schema in allowed.items())
    return f'root ::= " " thought "\\n" {steps} "\\n"{_BASICS}'


def as_line(text: str) -> str:
    """On one line and with no control token, a ticket cannot pose as an observation."""
    return " ".join(text.split()).replace("<|", "< |")


def one_of(texts: list[str]) -> str:
    return f"root ::= {_either(map(_literal, texts))}"


def some_of(names: list[str], instead: str) -> str:
    """One or more of the names, with commas between, or else the other text."""
    return f"root ::= {_some([_literal(name) for name in names], ', ')} | {_literal(instead)}"


def each_with_one_of(names: list[str], labels: list[str]) -> str:
    """A line for each name, such as 'milk: keep'."""
    lines = (f"{_literal(f'{name}: ')} {_either(map(_literal, labels))}" for name in names)
    return "root ::= " + ' "\\n" '.join(lines)


def endings(request: Json) -> dict[str, str]:
    """Each text after which no choice is left, with the rest of it.

    Writing is the slow part, so the grammar stops there and the rest is filled in.
    """
    found = {}
    thoughts = request.get("thoughts", {})
    for thought, allowed in thoughts.items():
        start = f" {thought}" if thought else ""
        for name, schema in allowed.items():
            if (rest := _only_text(schema)) is not None:
                whole = f"{start}\n{_head(name)} {rest}".removeprefix("\n")
                if len(allowed) > 1:
                    found[whole.removesuffix(f" {rest}")] = whole
                else:
                    found[start if len(thoughts) > 1 else ""] = whole
    return found


def _after(thought: str, allowed: Json) -> str:
    if len(allowed) == 1 and _only_text(*allowed.values()) is not None:
        return _literal(f" {thought}")
    steps = _either(
        f'{_step(name, schema)} "\\n"' if _only_text(schema) is None else _literal(_head(name))
        for name, schema in allowed.items()
    )
    return f'{_literal(f" {thought}")} "\\n" {steps}' if thought else steps


def _only_text(schema: Json) -> str | None:
    """A reply or a call's arguments, if the schema allows just one."""
    may, must = schema.get("sentences", []), schema.get("then", [])
    if not schema.get("question") and ((must and not may) or (len(may) == 1 and not must)):
        return " ".join(" ".join(must or may).split())
    fields = schema.get("properties")
    if fields is None or any(len(field.get("enum", [])) != 1 for field in fields.values()):
        return None
    only = {name: field["enum"][0] for name, field in fields.items()}
    return _json(only) if set(only) == set(schema.get("required", [])) else None


def _head(name: str) -> str:
    return "Reply:" if name == REPLY else f"Action: {name}"


def _step(name: str, schema: Json) -> str:
    rest = _reply(schema) if name == REPLY else _value(inlined(schema))
    return f"{_literal(_head(name) + ' ')} {rest}"


def _reply(schema: Json) -> str:
    """Any text. Or some of `sentences` and all of `then`, or in their place a `question`."""
    if schema == WHOLE:
        return "text [^\\n: ]"
    may = [_literal(" ".join(text.split())) for text in schema.get("sentences", [])]
    choices = [_QUESTION] if schema.get("question") else []
    if must := schema.get("then"):
        choices.append(" ".join([*(f'({part} " ")?' for part in may), _literal(" ".join(must))]))
    elif may:
        choices.append(_some(may, " "))
    return _either(choices) if len(choices) > 1 else "".join(choices) or "text"


def inlined(schema: Json) -> Json:
    """With each `$ref` replaced by what it points to. Inside itself, a model may be any JSON."""
    return dict(_inlined(schema, schema))


def _inlined(part: Any, whole: Json, inside: tuple[str, ...] = ()) -> Any:
    if isinstance(part, list):
        return [_inlined(item, whole, inside) for item in part]
    if not isinstance(part, dict):
        return part
    if isinstance(reference := part.get("$ref"), str):
        target = whole.get("$defs", {}).get(reference.removeprefix("#/$defs/"), {})
        target = {} if reference in inside else _inlined(target, whole, (*inside, reference))
        return target | {key: part[key] for key in ("description",) if key in part}
    return {key: _inlined(value, whole, inside) for key, value in part.items() if key != "$defs"}


def _value(schema: Json) -> str:
    kind = schema.get("type")
    if "enum" in schema or "const" in schema:
        return _either(_literal(_json(value)) for value in schema.get("enum") or [schema["const"]])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _either(map(_value, choices))
    if kind == "object" and "properties" in schema:
        return _object(schema)
    if kind == "array" and schema.get("checked"):
        values = [_literal(_json(value)) for value in schema["items"]["enum"]]
        return f'"[" {_some(values, ", ")}{"" if schema.get("minItems") else "?"} "]"'
    if kind == "array" and "items" in schema:
        item = _value(schema["items"])
        more = f"{{0,{min(schema['maxItems'], 50) - 1}}}" if schema.get("maxItems") else "*"
        return f'"[" ({item} (", " {item}){more}){"" if schema.get("minItems") else "?"} "]"'
    basic = ("string", "integer", "number", "boolean", "null", "array", "object")
    return str(kind) if kind in basic else "value"


def _object(schema: Json) -> str:
    pairs = {
        name: f"{_literal(_json(name) + ': ')} {_value(value)}"
        for name, value in schema["properties"].items()
    }
    required = [pairs.pop(name) for name in schema.get("required", []) if name in pairs]
    optional = list(pairs.values())

    if required:
        inside = _then(' ", " '.join(required), optional, ", ")
    else:
        inside = f"{_some(optional, ', ')}?" if optional else ""
    return f'"{{" {inside} "}}"'


def _some(parts: list[str], separator: str) -> str:
    """One or more of the parts, in their order. Whichever comes first has no separator."""
    return _either(_then(part, parts[i + 1 :], separator) for i, part in enumerate(parts))


def _then(first: str, optional: list[str], separator: str) -> str:
    return " ".join([first, *(f'("{separator}" {part})?' for part in optional)])


def _either(choices: Iterable[str]) -> str:
    return f"({' | '.join(choices)})"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _literal(text: str) -> str:
    escaped = (f"\\x{ord(c):02x}" if c in '"\\' or c < " " else c for c in text)
    return f'"{"".join(escaped)}"'
