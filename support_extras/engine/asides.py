"""Questions that the model is asked apart, whenever it is about to make a change.

In the middle of a transcript, a small model overlooks "don't start anything", and copies every
item that a tool has listed. Shown the customer's words alone, it mostly gets these right. If its
answers rule its step out, it takes that step again.
"""

import json
from collections.abc import Callable
from typing import Any

from agent.memory import is_the_customers
from agent.model.seam import Json, text_of
from guardrails.withdrawal import WITHDRAW
from support_extras.engine.grammar import as_line, one_of, some_of
from support_extras.engine.rules import as_a_question

Ask = Callable[[list[Json], str], str]  # given messages and a grammar, what the model writes

# Each is an instruction, and then examples of a message and its answer.
WHETHER = (
    "Read the customer's message. Answer 'request' if they want something done, however briefly or "
    "politely. Answer 'question' if they only want to know what is possible, or say to wait.",
    ("Can you renew my card", "request"),
    ("Would I be allowed to freeze my plan? Hold off for now.", "question"),
    ("class booking", "request"),
    ("If I tire of it later, could I swap it?", "question"),
    ("Hope I am in time. The fife is bent, could I have my money?", "request"),
    ("Not sure yet whether to leave. Is that still an option?", "question"),
    ("yes, A-4", "request"),
    ("Can I hand a book in after reading half and finding it dull", "question"),
)
BACK = (
    "The customer has made a request, and now writes again. Answer 'undo' if they take the request "
    "back or no longer need it. Answer 'keep' for anything else.",
    ("That will be all, cheerio", "keep"),
    ("On second thoughts, leave things as they are.", "undo"),
    ("how long does approval take", "keep"),
    ("pls scrap the repayment", "undo"),
    ("Do the same for the oboe.", "keep"),
    ("It works after all, so it stays with me.", "undo"),
)
WHICH = (
    "Read the customer's message. List only the things that their request is for. "
    "Leave out any that they are happy with, are keeping, or only mention.",
    ('"The amp is superb, the lead is junk. Money back."\nThings: amp, guitar lead', "guitar lead"),
    ('"Renew them all, bar Emma"\nThings: Emma, Ulysses, Beloved', "Ulysses, Beloved"),
    ('"Both the fife and the gong came bent."\nThings: fife, brass gong', "fife, brass gong"),
    ('"Drop yoga from my plan. Boxing stays."\nThings: boxing, yoga', "yoga"),
    ('"Stop the lot, except for the milk."\nThings: bread, oat milk', "bread"),
)


def corrected(request: Json, step: Json, ask: Ask) -> Json | None:
    """The request to answer in its place, if the model's own answers rule this step out."""
    call = step["tool_calls"][0]["function"] if step.get("tool_calls") else {"name": ""}
    role = request.get("roles", {}).get(call["name"], "ends_run")
    if role == "ends_run" or "thoughts" not in request:
        return None
    # The message before the latest may hold the request, and the latest only a "yes".
    said = [text_of(message) for message in request["messages"] if is_the_customers(message)]
    words = as_line(" ".join(said[-2:]))

    if call["name"] == WITHDRAW:
        if ask(_chat(BACK, as_line(said[-1])), one_of(["undo", "keep"])) == "undo":
            return None
        others = {t: steps for t, steps in request["thoughts"].items() if WITHDRAW not in steps}
        return request | {"thoughts": others}

    if ask(_chat(WHETHER, words), one_of(["request", "question"])) == "question":
        return as_a_question(request)

    thought = step.get("reasoning_content", "")
    schema = request["thoughts"][thought][call["name"]]
    for name, field in schema["properties"].items():
        if field.get("checked") and len(things := field["items"]["enum"]) > 1:
            chosen = _chosen(words, things, ask)
            if any(thing not in chosen for thing in json.loads(call["arguments"]).get(name, [])):
                fields = schema["properties"] | {name: field | {"items": {"enum": chosen}}}
                only = {call["name"]: schema | {"properties": fields}}
                return request | {"thoughts": {thought: only}}
    return None


def _chosen(words: str, things: list[Any], ask: Ask) -> list[Any]:
    names = [str(thing) for thing in things]
    answer = ask(_chat(WHICH, f'"{words}"\nThings: {", ".join(names)}'), some_of(names))
    return [thing for thing in things if f", {thing}, " in f", {answer}, "] or things


def _chat(question: tuple[Any, ...], text: str) -> list[Json]:
    instruction, *examples = question
    messages = [{"role": "system", "content": instruction}]
    for example, answer in examples:
        messages.append({"role": "user", "content": f"Message: {example}"})
        messages.append({"role": "assistant", "content": answer})
    return [*messages, {"role": "user", "content": f"Message: {text}"}]
