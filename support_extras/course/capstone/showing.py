"""One ticket through a capstone program, shown step by step."""

import json
from functools import partial
from pathlib import Path

from agent.model import Json
from agent.terminal import field, say
from support_extras.course.capstone.desk import Visit, opened
from support_extras.course.program import explained
from support_extras.course.server.play import by_hand
from support_extras.course.server.replay import Replay


def answer_one(path: Path, ticket: Json, replay: Replay) -> int:
    """`demo 14 --text`. With no model and no recording, the learner types the model's steps."""
    path = path.resolve()
    model = replay.model
    say(f"The model is {model.name}." if model else "You are the model, if this was not recorded.")
    try:
        with opened(path) as desk:
            if not hasattr(desk.program, "answer"):
                raise NotImplementedError("your file has no `answer` yet")
            visit = desk.answer(ticket, partial(replay, stand_in=by_hand))
    except Exception as error:
        field("Error", explained(error, path), "red")
        return 1
    show_visit(ticket, visit)
    return 0


def show_visit(ticket: Json, visit: Visit) -> None:
    field("User", ticket["body"])
    for name, arguments, observation in visit.calls:
        field("Action", f"{name} {arguments}", "cyan")
        if observation:
            field("Observation", observation)
    field("Reply", visit.reply)
    for row in visit.ledger:
        field("Ledger", json.dumps(row, default=str))
