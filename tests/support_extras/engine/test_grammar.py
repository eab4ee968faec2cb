import re
from dataclasses import replace
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from support_extras.engine.grammar import endings, grammar_for, step_grammar
from tests.desk import Request, open_gate

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^]\\])*\]|\{[\d,]+\}|[a-z]+|\S')


def accepts(allowed, step):
    """Reads the grammar as a regular expression, with nesting cut off at a small depth."""
    rules = dict(line.split(" ::= ", 1) for line in step_grammar(allowed).splitlines())

    def pattern(token, depth):
        if token in rules:
            parts = [pattern(t, depth + 1) for t in TOKEN.findall(rules[token])] if depth < 5 else 0
            return f"(?:{''.join(parts)})" if parts else "(?!)"
        if token.startswith('"'):
            text = token[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
            return f"(?:{re.escape(text)})"
        return token

    return re.fullmatch(pattern("root", 0), f" A thought.\n{step}\n") is not None


class Invitation(Request):
    users: list[str] = Field(min_length=1)


TOOLS = open_gate().tools
TOOLS.append(replace(TOOLS[0], name="invite", arguments=Invitation))
SCHEMAS = {tool.name: tool.schema()["function"]["parameters"] for tool in TOOLS}


@pytest.mark.parametrize(
    "step, valid",
    [
        ('Action: invite {"group": "o", "users": ["a", "b"]}', True),
        ('Action: invite {"group": "o", "users": []}', False),
        ('Action: invite {"group": "o"}', False),
        ('Action: look_up {"group": 7}', False),
        ('Action: wire_money {"group": "o"}', False),
        ("Reply: Hello.", False),
    ],
)
def test_only_a_call_that_fits_a_schema_can_be_written(step, valid):
    assert accepts(SCHEMAS, step) == valid


@pytest.mark.parametrize(
    "arguments, valid",
    [("{}", True), ('{"b": true}', True), ('{"a": 1, "b": true}', True), ('{, "b": true}', False)],
)
def test_optional_arguments_may_be_left_out(arguments, valid):
    fields = {"a": {"type": "integer"}, "b": {"type": "boolean"}}
    allowed = {"t": {"type": "object", "properties": fields}}
    assert accepts(allowed, f"Action: t {arguments}") == valid


def test_a_name_with_quotes_or_accents_stays_a_name():
    allowed = {"t": {"enum": ['12" crêpe pan \\ "|']}}
    assert accepts(allowed, r'Action: t "12\" crêpe pan \\ \"|"')
    assert not accepts(allowed, 'Action: t "12"')


@pytest.mark.parametrize(
    "reply, valid",
    [("B.", True), ("A. C.", True), ("C. A.", False), ("A. A.", False), ("D.", False), ("", False)],
)
def test_a_reply_is_some_of_the_listed_sentences_in_order(reply, valid):
    assert accepts({"reply": {"sentences": ["A.", "B.", "C."]}}, f"Reply: {reply}") == valid


class Node(BaseModel):
    kind: Literal["leaf"]
    parent: "Node | None" = None


class Tree(BaseModel):
    top: Node


def test_references_and_constants_are_followed():
    allowed = {"plant": Tree.model_json_schema()}
    assert accepts(allowed, 'Action: plant {"top": {"kind": "leaf", "parent": null}}')
    assert not accepts(allowed, 'Action: plant {"top": {"kind": "root"}}')
    assert not accepts(allowed, 'Action: plant {"top": 7}')


def test_the_grammar_stops_where_no_choice_is_left():
    one, look = {"reply": {"sentences": ["Hi."]}}, {"look": {"properties": {}}}
    request = {"thoughts": {"A.": one, "B.": one | look, "C.": {"reply": {}}}}
    assert endings(request) == {
        " A.": " A.\nReply: Hi.",
        " B.\nReply:": " B.\nReply: Hi.",
        " B.\nAction: look": " B.\nAction: look {}",
    }
    assert "Hi." not in grammar_for(request)
    assert endings({"thoughts": {"": one}}) == {"": "Reply: Hi."}
