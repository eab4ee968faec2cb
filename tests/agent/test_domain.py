"""`handle`: the guard, then the loop, then the claim check."""

import pytest

from agent.model import Model, TooLong
from agent.model.seam import SMOLLM2
from agent.run import HAND_OVER_REPLY
from tests.desk import GOOD_REPLY, answer, grant_script
from tests.helpers import call, calls, says, scripted
from tools.ticket import Ticket


def test_the_guard_fires_before_any_model_call():
    requests = []
    run = answer(scripted(requests=requests), Ticket(body="My lawyer will be in touch."))
    assert (run.outcome, run.steps, run.trajectory, requests) == ("escalated", 0, [], [])


def test_a_false_reply_is_objected_to_and_can_be_mended():
    requests = []
    run = answer(scripted(*grant_script("Granted!"), says(GOOD_REPLY), requests=requests))
    assert (run.outcome, run.reply, run.steps) == ("proposed", GOOD_REPLY, 4)
    assert "nothing has been done" in requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("max_steps, reason", [(8, "false_claim"), (1, "step_limit")])
def test_a_false_reply_that_persists_is_never_sent(max_steps, reason):
    run = answer(scripted(says("I have granted it.")), max_steps=max_steps)
    assert (run.outcome, run.reply, run.proposals) == ("escalated", HAND_OVER_REPLY, [])
    assert run.reason.startswith(reason) and run.steps <= max_steps


def test_running_out_of_steps_escalates():
    run = answer(scripted(calls(call("look_up", {"group": "x"}))))
    assert (run.outcome, run.steps) == ("escalated", 8)


def test_a_ticket_too_long_for_the_model_is_escalated():
    def backend(request):
        raise TooLong("9000 tokens")

    run = answer(Model("m", backend))
    assert (run.outcome, run.reason) == ("escalated", "too_long: 9000 tokens")


@pytest.mark.parametrize(
    "name, extra", [("hosted", set()), (SMOLLM2, {"examples", "allowed", "roles"})]
)
def test_only_the_embedded_model_gets_examples_and_narrowed_calls(name, extra):
    requests = []
    hints = {"examples": "User: Hi", "hints": lambda *_: {"allowed": {"reply": {}}}}
    answer(scripted(*grant_script(), name=name, requests=requests), **hints)
    assert all(set(request) == {"model", "messages", "tools"} | extra for request in requests)
    assert all(request["tools"] == requests[0]["tools"] for request in requests)
