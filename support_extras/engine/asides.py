"""Questions that the model is asked apart: which facts answer, and whether to make a change.

In the middle of a transcript, a small model overlooks "don't start anything", copies every item
that a tool has listed, and answers "where is my lamp?" with the lamp's price. Shown little but the
customer's words, it mostly gets these right. Its answers then narrow its step.
"""

import json
from collections.abc import Callable
from typing import Any

from agent.model.seam import Json
from guardrails.withdrawal import WITHDRAW
from support_extras.engine.arguments import calls_in
from support_extras.engine.grammar import REPLY, as_line, each_with_one_of, one_of, some_of
from support_extras.engine.rules import ANSWERED, UNANSWERED, Turn

Ask = Callable[[list[Json], str], str]  # given messages and a grammar, what the model writes

# Each is an instruction, and then examples of a message and its answer.
WHETHER = (
    "Read the customer's message. Answer 'request' if they want something done, however briefly or "
    "politely. Answer 'question' if they only want to know what is possible or what has happened, "
    "or say to wait.",
    ("Can you renew my card", "request"),
    ("Would I be allowed to freeze my plan? Hold off for now.", "question"),
    ("class booking", "request"),
    ("If I tire of it later, could I swap it?", "question"),
    ("Hope I am in time. The fife is bent, could I have my money?", "request"),
    ("Not sure yet whether to leave. Is that still an option?", "question"),
    ("did the repayment reach my bank", "question"),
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
    "Read the customer's message. For each thing, answer 'request' if their request is for it. "
    "Answer 'keep' if they are happy with it, or leave it out.",
    (
        '"The amp is superb, the lead is junk. Money back."\nThings: amp, guitar lead',
        "amp: keep\nguitar lead: request",
    ),
    (
        '"Renew them all, bar Emma"\nThings: Ulysses, Emma, Beloved',
        "Ulysses: request\nEmma: keep\nBeloved: request",
    ),
    ('"It all came bent."\nThings: fife, brass gong', "fife: request\nbrass gong: request"),
    ('"Boxing stays, so drop the others."\nThings: boxing, yoga', "boxing: keep\nyoga: request"),
    (
        '"Milk is sour, pay me back. Good bread!"\nThings: bread, oat milk',
        "bread: keep\noat milk: request",
    ),
)
FACTS = (
    "Read the customer's message. Answer with the number of the fact that tells them what they "
    "want to know, or several if they ask for several. Answer 'none' if they want something else, "
    "or the search found nothing.",
    (
        '"book still not here"\n1. Loan A-2 (Emma) was collected on May 3.\n'
        "2. Loan A-7 (Ulysses) is on its way, due June 8.",
        "2",
    ),
    ('"is the flute real silver"\n1. Order A-6 (flute) was delivered on May 3.', "none"),
    ('"cheque ok?"\n1. We open at nine.\n2. We take cash and cards only.', "2"),
    ('"move my class to Friday"\n1. Booking K-2 (boxing) is on Monday.\n2. No fee is due.', "none"),
    (
        '"What was my bill made up of?"\n1. Bill B-3 was sent in May.\n2. Tuning cost $40.\n'
        "3. Strings cost $9.",
        "2, 3",
    ),
    ('"Have you got a sauna?"\n1. No results.', "none"),
    ('"do you teach in Leeds"\n1. Lessons last 45 minutes.', "none"),
    (
        '"any news of my oboe"\n1. Repair R-5 is under way.\n2. The oboe is insured for $900.',
        "1",
    ),
    ('"Does my lute qualify for a swap?"\n1. It came on May 3.\n2. The lute cost $80.', "none"),
)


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
    picked = ask(_chat(FACTS, "\n".join(map(as_line, lines))), some_of(list(facts), "none"))
    if picked == "none":
        return request | {"thoughts": {UNANSWERED: thoughts[UNANSWERED]}}
    if "sentences" in reply:
        reply = {"then": [facts[number] for number in picked.split(", ")]}
    return request | {"thoughts": {ANSWERED: {REPLY: reply}}}


def corrected(request: Json, step: Json, ask: Ask) -> Json | None:
    """The request to answer in its place, if the model's own answers rule this step out."""
    if "roles" not in request or "thoughts" not in request:
        return None
    thoughts = _left(Turn(request), step, ask)
    return request | {"thoughts": thoughts} if thoughts else None


def _left(turn: Turn, step: Json, ask: Ask) -> Json | None:
    thoughts, thought = turn.request["thoughts"], step.get("reasoning_content", "")
    call = next(iter(calls_in([step])), {"name": REPLY})
    # The message before the latest may hold the request, and the latest only a "yes".
    words = as_line(" ".join(turn.said[-2:]))

    if call["name"] == WITHDRAW:
        if ask(_chat(BACK, as_line(turn.said[-1])), one_of(["undo", "keep"])) == "undo":
            return None
        return {other: steps for other, steps in thoughts.items() if WITHDRAW not in steps}

    changes = turn.roles.get(call["name"], "ends_run") != "ends_run"
    looks_for_what_to_change = (
        turn.changes.get(thought) in turn.roles and call["name"] in turn.lists
    )
    if not (changes or looks_for_what_to_change):
        return None
    if ask(_chat(WHETHER, words), one_of(["request", "question"])) == "question":
        return turn.as_a_question()

    schema = thoughts[thought][call["name"]]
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
    lines = ask(_chat(WHICH, shown), each_with_one_of(names, ["request", "keep"])).split("\n")
    return [thing for thing, line in zip(things, lines, strict=True) if line.endswith("request")]


def _chat(question: tuple[Any, ...], text: str) -> list[Json]:
    instruction, *examples = question
    messages = [{"role": "system", "content": instruction}]
    for example, answer in examples:
        messages.append({"role": "user", "content": f"Message: {example}"})
        messages.append({"role": "assistant", "content": answer})
    return [*messages, {"role": "user", "content": f"Message: {text}"}]
