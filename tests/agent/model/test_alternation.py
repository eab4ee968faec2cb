"""Some chat templates refuse a history whose roles do not alternate. Here is such a server."""

import json
import random

import pytest

from agent.domain import handle
from agent.model import open_model
from agent.model.wire import clean_request
from guardrails.approval import deny
from tests.desk import FINANCE, domain
from tests.helpers import call, calls, says
from tools.ticket import Ticket

LOOK = calls(call("look_up", FINANCE))
# What the model does in one turn. Each leaves another ending in the history.
TURNS = {
    "reply": [says("Hello.")],
    "proposal": [calls(call("grant_access", FINANCE)), says("It is waiting.")],
    "hand-over": [calls(call("escalate_to_human", {"reason": "unsure"}))],
    "error": [(400, "No.")],
    "empty reply": [says(""), says("Hello.")],
    "empty reply after a call": [LOOK, says(""), says("Hello.")],
    "false reply": [says("It is granted.")] * 2,
    "step limit": [LOOK] * domain.max_steps,
}


def alternates(messages):
    """Mistral's rule, which passes over calls and their results."""
    roles = [m["role"] for m in messages[1:] if m["role"] != "tool" and not m.get("tool_calls")]
    return all(role == ("user", "assistant")[n % 2] for n, role in enumerate(roles))


@pytest.mark.parametrize("seed", range(8))
def test_every_history_alternates_and_loses_no_message(server, ledger, seed):
    dice, model, steps = random.Random(seed), open_model("m"), []
    server.replies = [lambda request: steps.pop(0)]
    for number, name in enumerate([*dice.sample(list(TURNS), len(TURNS)), "reply"]):
        steps[:] = TURNS[name]
        ticket = Ticket(body=f"Message {number}.", customer_id="jo")
        run = handle(domain, model, ticket, ledger, conversation="talk")
        assert not steps and (run.outcome == "error") == (name == "error")
        if run.outcome == "escalated":
            ledger.hand_overs.close("talk", "kim")
        for proposal in run.proposals:
            deny(ledger, proposal.id, "kim")

    assert all(alternates(request["messages"]) for request in server.requests)
    sent = json.dumps(server.requests[-1])
    assert all(f"Message {number}." in sent for number in range(9)) and "declined" in sent
    assert "No reply was sent" in sent and "No reply was sent" not in run.model_dump_json()


def test_a_picture_is_joined_to_the_text_before_it():
    picture = {"type": "image_url", "image_url": {"url": "data:,"}}
    messages = [{"role": "user", "content": "This:"}, {"role": "user", "content": [picture]}]
    [joined] = clean_request({"messages": messages})["messages"]
    assert joined["content"] == [{"type": "text", "text": "This:"}, picture]


@pytest.mark.parametrize("reasoning", [{}, {"reasoning_content": "Hm."}])
def test_the_bridge_has_a_reasoning_field_only_if_the_server_sends_them(server, ledger, reasoning):
    server.replies = [calls(call("look_up", FINANCE), **reasoning), says(""), says("Hello.")]
    handle(domain, open_model("m"), Ticket(body="Hello"), ledger)
    bridge = server.requests[-1]["messages"][-2]
    assert bridge.keys() == {"role", "content", *reasoning}
