"""`handle`: the guard, then the loop, then the claim check."""

from contextlib import closing

import pytest

from agent.domain import handle
from agent.model import Model, TooLong
from agent.model.seam import DEFAULT_MODEL
from tests.desk import FINANCE, GOOD_REPLY, TICKET, answer, domain, grant_script
from tests.helpers import call, calls, says, scripted
from tools.ledger import Ledger, open_ledger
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
    assert (run.outcome, run.reply, run.proposals) == ("escalated", domain.hand_over_reply, [])
    assert run.reason.startswith(reason) and run.steps <= max_steps


def test_running_out_of_steps_escalates():
    run = answer(scripted(calls(call("look_up", {"group": "x"}))))
    assert (run.outcome, run.steps) == ("escalated", 8)


def test_a_ticket_too_long_for_the_model_is_escalated():
    def backend(request):
        raise TooLong("9000 tokens")

    run = answer(Model("m", backend))
    assert (run.outcome, run.reason) == ("escalated", "too_long: 9000 tokens")


@pytest.mark.parametrize("name, extra", [("hosted", set()), (DEFAULT_MODEL, {"examples", "roles"})])
def test_only_the_embedded_model_gets_the_examples(name, extra):
    requests = []
    answer(scripted(*grant_script(), name=name, requests=requests), examples="User: Hi")
    assert all(set(request) == {"model", "messages", "tools"} | extra for request in requests)
    assert all(request["tools"] == requests[0]["tools"] for request in requests)


def test_the_second_look_is_counted_in_usage_and_is_no_step():
    run = answer(scripted(*grant_script(), verdicts=["no", "yes"]))
    assert (run.reply, run.steps, len(run.usage)) == (GOOD_REPLY, 4, 6)


@pytest.mark.parametrize(
    "text",
    [
        "",
        'grant_access({"group": "finance"})',
        '{"name": "grantAccess", "arguments": {}}',
        "<toolcall>make_tea</toolcall>",
        "<end_of_turn>",
        "<unused7><unk>",
    ],
)
def test_text_that_is_no_reply_gets_one_more_try(text):
    assert answer(scripted(says(text))).outcome == "error"
    assert answer(scripted(says(text), *grant_script())).reply == GOOD_REPLY


@pytest.mark.parametrize("second", [call("look_up", FINANCE), call("look_up", {}), call("x", {})])
def test_what_the_loop_or_the_gate_says_of_a_call_is_never_sent(second):
    steps = calls(call("look_up", FINANCE)), calls(second)
    remark = answer(scripted(*steps, says("Hello."))).messages[-2]["content"]
    assert answer(scripted(*steps, says(remark))).reason.startswith("false_claim")


def test_with_no_ledger_a_proposal_is_kept_where_the_commands_look(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = handle(domain, scripted(*grant_script()), TICKET)
    with closing(open_ledger()) as ledger:
        assert ledger.proposals() == run.proposals != []


@pytest.mark.parametrize("error", ["key", "exit", "emoji", "cancelled"])
@pytest.mark.parametrize("place", ["factory", "guard", "tool", "result", "keys", "check"])
def test_whatever_a_domains_code_raises_a_person_gets_the_ticket(place, error, monkeypatch):
    monkeypatch.setenv("OUTAGE", "1")
    ledger, ticket = Ledger(), Ticket(body=f"{place}:{error}")
    run = answer(scripted(*grant_script()), ticket, ledger)
    assert (run.outcome, run.reply) == ("error", "")
    assert [e["reason"] for e in ledger.escalations()] == [f"error: {run.error}"]
    monkeypatch.delenv("OUTAGE")
    assert answer(scripted(*grant_script()), ticket, ledger).reply == GOOD_REPLY
    assert not ledger.escalations() and len(ledger.proposals()) == 1
