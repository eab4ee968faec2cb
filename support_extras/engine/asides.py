"""Questions that the model is asked apart: which facts answer, and whether a change is wanted.

In the middle of a transcript, a small model overlooks "don't start anything", copies every item
that a tool has listed, and answers "where is my lamp?" with the lamp's price. Shown little but the
customer's words, it mostly gets these right. Its answers then narrow its step.
"""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.model.seam import Json
from guardrails.withdrawal import WITHDRAW
from support_extras.engine.arguments import calls_in
from support_extras.engine.grammar import REPLY, as_line, each_with_one_of, one_of, some_of
from support_extras.engine.rules import ANSWERED, TAKES_BACK, UNANSWERED, Turn

Ask = Callable[[list[Json], str], str]  # given messages and a grammar, what the model writes

QUESTIONS = tomllib.loads(Path(__file__).with_name("asides.toml").read_text(encoding="utf-8"))


def with_taking_back_settled(request: Json, ask: Ask) -> Json:
    """While a request waits: the request, with only the step that takes it back, or without it."""
    thoughts = dict(request.get("thoughts", {}) if "roles" in request else {})
    withdraw = thoughts.pop(TAKES_BACK, None)
    if not (withdraw and thoughts):  # there is nothing to settle
        return request
    turn = Turn(request)
    shown = as_line(f'They asked for {turn.waiting}. Now: "{turn.question}"')
    answer = ask(_chat("back", shown), one_of(["reverses", "repeats", "adds", "asks", "thanks"]))
    return request | {"thoughts": {TAKES_BACK: withdraw} if answer == "reverses" else thoughts}


def with_facts_picked(request: Json, ask: Ask) -> Json:
    """After a lookup: the request, with a reply of the facts that the model picks, or with none.

    Data, such as JSON, counts as one fact. If the model picks it, it may write a reply from it.
    """
    thoughts = request.get("thoughts", {}) if "roles" in request else {}
    reply = thoughts.get(ANSWERED, {}).get(REPLY)
    if not reply or reply.get("then"):
        return request
    turn = Turn(request)
    offered = reply.get("sentences") or [turn.results[-1][1]]
    facts = {str(number): fact for number, fact in enumerate(offered, 1)}
    lines = [f'"{turn.question}"', *(f"{number}. {fact}" for number, fact in facts.items())]
    picked = ask(_chat("facts", "\n".join(map(as_line, lines))), some_of(list(facts), "none"))
    if picked == "none":
        return request | {"thoughts": {UNANSWERED: thoughts[UNANSWERED]}}
    if "sentences" in reply:
        reply = {"then": [facts[number] for number in picked.split(", ")]}
    return request | {"thoughts": {ANSWERED: {REPLY: reply}}}


def corrected(request: Json, step: Json, ask: Ask) -> Json | None:
    """The request to answer in its place, if the model's own answers rule this step out."""
    if "roles" not in request or "thoughts" not in request:
        return None
    turn, thought = Turn(request), step.get("reasoning_content", "")
    call = next(iter(calls_in([step])), {"name": REPLY})
    if call["name"] == WITHDRAW or not _is_for_a_change(turn, thought, call["name"]):
        return None
    # The message before the latest may hold the request, and the latest only a "yes".
    words = as_line(" ".join(turn.said[-2:]))
    if ask(_chat("whether", words), one_of(["request", "question"])) == "question":
        return request | {"thoughts": turn.as_a_question()}
    thoughts = _with_fewer_things(turn, thought, call, words, ask)
    return request | {"thoughts": thoughts} if thoughts else None


def _is_for_a_change(turn: Turn, thought: str, tool: str) -> bool:
    """It makes one, or lists the things that it could make one to."""
    changes = turn.roles.get(tool, "ends_run") != "ends_run"
    return changes or (turn.changes.get(thought) in turn.roles and tool in turn.lists)


def _with_fewer_things(turn: Turn, thought: str, call: Json, words: str, ask: Ask) -> Json | None:
    """The thoughts that are left if the call covers a thing that the customer is keeping."""
    schema = turn.request["thoughts"][thought][call["name"]]
    for name, field in schema["properties"].items():
        if field.get("checked") and len(things := field["items"]["enum"]) > 1:
            if not (chosen := _chosen(words, things, ask)):
                return turn.as_a_question()
            if any(thing not in chosen for thing in json.loads(call["arguments"]).get(name, [])):
                fields = schema["properties"] | {name: field | {"items": {"enum": chosen}}}
                return {thought: {call["name"]: schema | {"properties": fields}}}
    return None


def _chosen(words: str, things: list[Any], ask: Ask) -> list[Any]:
    names = [as_line(str(thing)) for thing in things]
    shown = f'"{words}"\nThings: {", ".join(names)}'
    lines = ask(_chat("which", shown), each_with_one_of(names, ["request", "keep"])).split("\n")
    return [thing for thing, line in zip(things, lines, strict=True) if line.endswith("request")]


def _chat(question: str, text: str) -> list[Json]:
    messages = [{"role": "system", "content": QUESTIONS[question]["instruction"]}]
    for example, answer in QUESTIONS[question]["examples"]:
        messages.append({"role": "user", "content": f"Message: {example}"})
        messages.append({"role": "assistant", "content": answer})
    return [*messages, {"role": "user", "content": f"Message: {text}"}]
