"""One conversation, kept in the ledger, by whichever way its messages come."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from agent import commands
from agent.conversation import Conversation
from agent.domain import answer, handle
from agent.model import Model
from agent.model.hosted import hosted_model
from agent.model.recording import Recording
from agent.support.domain import shop_domain
from agent.traces import rows
from eval import score
from eval.cases import cases_from
from eval.runner import run_case
from guardrails.approval import Refused, deny
from tests import desk
from tests.desk import FINANCE, GOOD_REPLY
from tests.helpers import call, calls, says, scripted, start
from tools.files import InputError
from tools.ledger import Ledger
from tools.ticket import Ticket

DESK = replace(desk.domain, tools=lambda t, ledger: desk.tools(desk.TICKET, ledger))
GRANT = calls(call("grant_access", FINANCE)), says(GOOD_REPLY)
WITHDRAW = calls(call("withdraw_request", {})), says("I have withdrawn it.")
SHOES = {"order_id": "ord_1004", "items": ["running shoes"]}
REFUND = (
    calls(call("refund_eligibility", SHOES)),
    calls(call("issue_refund", SHOES, "c2")),
    says("A refund of $74.00 is waiting for approval."),
)


class Customer:
    """Each message opens the ledger anew, as another process would."""

    def __init__(self, way, file, domain=DESK, name="jo"):
        self.way, self.file, self.domain, self.name = way, file, domain, name
        self.ledger, self.history, self.requests, self.replies = Ledger(file), [], [], []
        self.model = Model("m", self.backend)
        self.chat = Conversation.start(domain, self.model, self.ticket("-"), self.ledger)

    def backend(self, request):
        self.requests.append(json.loads(json.dumps(request)))
        return self.replies.pop(0) if self.replies[1:] else self.replies[0]

    def ticket(self, text):
        return Ticket(body=text, customer_id=self.name)

    def send(self, text, *replies):
        self.requests, self.replies = [], list(replies)
        if self.way == "object":
            return self.chat.send(text)
        more = {"conversation": f"c{id(self)}"} if self.way == "id" else {"history": self.history}
        with closing(Ledger(self.file)) as ledger:
            run = handle(self.domain, self.model, self.ticket(text), ledger, **more)
        self.history = json.loads(json.dumps(run.messages))
        return run

    def offered(self):
        return [tool["function"]["name"] for tool in self.requests[0]["tools"]]


@pytest.fixture(params=["id", "history", "object"])
def jo(request, tmp_path):
    return Customer(request.param, tmp_path / "ledger.sqlite")


@pytest.fixture
def shopper(jo):
    return Customer(jo.way, jo.file, shop_domain(), "cust_002")


def test_what_a_tool_said_is_remembered(shopper):
    shopper.send("Where?", calls(call("list_orders", {})), says("Which one?"))
    reply = "Your socks were delivered."
    assert shopper.send("The socks", says(reply)).reply == reply
    roles = [message["role"] for message in shopper.requests[0]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    shopper.send("And the shoes?", REFUND[0], says("Shall I refund them?"))
    run = shopper.send("yes", *REFUND[1:])
    assert run.outcome == "refund_proposed"
    assert len(run.trajectory) == (3 if shopper.way == "object" else 1)


def test_a_history_that_no_ledger_knows_starts_a_conversation_and_gets_the_prompt():
    domain, ticket = shop_domain(), Ticket(body="Socks?", customer_id="cust_002")
    first = handle(domain, scripted(calls(call("list_orders", {})), says("Yes?")), ticket)
    run = handle(
        domain, scripted(says("Your socks were delivered.")), ticket, None, first.messages[1:]
    )
    assert run.outcome == "resolved" and run.messages[0]["content"] == domain.prompt


def test_after_a_hand_over_messages_go_to_the_person_until_they_close_it(jo):
    jo.send("My lawyer will call.")
    run = jo.send("Add me to finance.", *GRANT)
    assert (run.outcome, run.proposals, jo.requests) == ("escalated", [], [])
    [waiting] = jo.ledger.escalations()
    assert waiting["body"] == "My lawyer will call.\n\nAdd me to finance."
    assert [message["from"] for message in waiting["said"]] == ["customer", "agent"] * 2
    jo.ledger.close_escalation(waiting["ticket_id"], "kim")
    assert jo.send("Add me now.", *GRANT).outcome == "proposed"


def test_the_same_words_in_two_conversations_are_two_requests(jo):
    for customer in jo, Customer(jo.way, jo.file):
        customer.send("Hello", says("Finance?"))
        [proposal] = customer.send("yes", *GRANT).proposals
        DESK.approve(jo.ledger, proposal.id, "kim")
    assert len(jo.ledger.proposals()) == 2


def test_while_it_is_pending_the_team_may_be_mentioned_and_it_is_not_called_done(jo):
    jo.send("Finance, please.", *GRANT)
    reply = "Our team will get back to you once it's reviewed."
    assert jo.send("When?", says(reply)).reply == reply
    assert jo.send("Sure?", says("Yes, you have been added.")).reason.startswith("false_claim")


def test_a_request_can_be_taken_back_and_made_again(shopper):
    [proposal] = shopper.send("Refund the shoes.", *REFUND).proposals
    assert "withdraw_request" not in shopper.offered()
    run = shopper.send("Wait, I will keep them.", *WITHDRAW)
    assert (run.outcome, run.reply) == ("resolved", "I have withdrawn it.")
    with pytest.raises(Refused, match="withdrawn"):
        shopper.domain.approve(shopper.ledger, proposal.id, "kim")
    again = shopper.send("No, do refund them.", *REFUND).proposals[-1]
    assert "withdraw_request" not in shopper.offered()
    assert shopper.domain.approve(shopper.ledger, again.id, "kim").status == "paid"


def test_with_two_pending_it_has_to_say_which(jo):
    jo.send("Both.", GRANT[0], calls(call("grant_access", {"group": "wiki"}, "c2")), GRANT[1])
    jo.send(
        "Not the wiki.",
        WITHDRAW[0],
        calls(call("withdraw_request", {"number": 2}, "c3")),
        WITHDRAW[1],
    )
    assert [p.status for p in jo.ledger.proposals()] == ["pending", "withdrawn"]


def test_what_was_approved_cannot_be_withdrawn(jo):
    [proposal] = jo.send("Finance, please.", *GRANT).proposals
    with jo.ledger.transaction():
        jo.ledger.update(proposal, decided_by="kim")  # approved, and being carried out
    run = jo.send("Stop.", *WITHDRAW)
    assert "too late" in run.calls[-1].observation and run.reason.startswith("false_claim")


@pytest.mark.parametrize("decide, word", [(DESK.approve, "approved"), (deny, "declined")])
def test_a_decision_gives_a_message_which_the_agent_knows_once(jo, decide, word):
    [proposal] = jo.send("Finance, please.", *GRANT).proposals
    message = decide(jo.ledger, proposal.id, "kim", "a private note").message
    assert word in message and "private" not in message
    assert jo.ledger.conversations.said(proposal.conversation)[-1]["text"] == message
    reply = f"It has been {word}."
    assert jo.send("Well?", says(GOOD_REPLY), says(reply)).reply == reply
    assert jo.send("Finance again, please.", *GRANT).proposals[-1].status == "pending"
    assert json.dumps(jo.requests[0]).count(f"told them: {message}") == 1


def test_a_lone_ticket_that_was_denied_is_told_so():
    ledger = Ledger()
    deny(ledger, handle(DESK, scripted(*GRANT), desk.TICKET, ledger).proposals[0].id, "kim")
    run = handle(DESK, scripted(*GRANT), desk.TICKET, ledger)
    assert "declined" in run.calls[0].observation and run.reply != GOOD_REPLY


def test_an_id_belongs_to_one_customer():
    ledger, model = Ledger(), scripted(says("Hello."))
    handle(DESK, model, desk.TICKET, ledger, conversation="c1")
    with pytest.raises(InputError, match="another customer"):
        handle(DESK, model, Ticket(body="Hi", customer_id="al"), ledger, conversation="c1")


def test_after_an_error_the_next_message_is_answered(jo, monkeypatch):
    jo = Customer(
        jo.way,
        jo.file,
        replace(DESK, tools=lambda _, ledger: desk.tools(Ticket(body="tool:key"), ledger)),
    )
    monkeypatch.setenv("OUTAGE", "1")
    assert jo.send("Finance?", calls(call("look_up", FINANCE))).outcome == "error"
    assert jo.send("Hello?", says("Sorry for the wait.")).outcome == "resolved"
    assert jo.requests[0]["messages"][-2]["role"] == "tool" and not jo.ledger.escalations()


def eager(request):
    return GRANT[request["messages"][-1]["role"] == "tool"]


@pytest.mark.parametrize("on_disk", [True, False])
def test_messages_at_once_take_turns(tmp_path, on_disk):
    ledger = Ledger(tmp_path / "ledger.sqlite" if on_disk else None)

    def send(number):
        ticket = Ticket(body=f"Finance {number}", customer_id="jo")
        return handle(DESK, Model("m", eager), ticket, ledger, conversation="c1")

    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(send, range(6)))
    assert sorted(len(run.messages) for run in runs) == [5, 9, 13, 17, 21, 25]
    assert len(ledger.proposals()) == 1


KILLED = """
import os, sys
from pathlib import Path
from tests.agent.test_memory import *
def backend(request):
    return os._exit(9) if request["messages"][-1]["role"] == "tool" else GRANT[0]
ticket = Ticket(body="Finance, please.", customer_id="jo")
handle(DESK, Model("m", backend), ticket, Ledger(Path(sys.argv[1])), conversation="c1")
"""


def test_a_kill_in_mid_turn_loses_no_words_and_proposes_nothing_twice(tmp_path):
    process = start("-c", KILLED, tmp_path / "ledger.sqlite")
    assert process.wait() == 9, process.communicate()
    ledger, ticket = Ledger(tmp_path / "ledger.sqlite"), Ticket(body="Hello?", customer_id="jo")
    run = handle(DESK, Model("m", eager), ticket, ledger, conversation="c1")
    assert [message["content"] for message in run.messages[1:3]] == ["Finance, please.", "Hello?"]
    assert run.reply == GOOD_REPLY and len(ledger.proposals()) == 1


def test_a_ledger_of_format_2_is_upgraded(tmp_path):
    with closing(Ledger(tmp_path / "old.sqlite")) as ledger:
        proposal = desk.propose(desk.open_gate(ledger=ledger))
    with closing(sqlite3.connect(tmp_path / "old.sqlite")) as db:
        db.executescript(
            "DROP TABLE entries; DROP TABLE conversations; DROP INDEX proposals_by_conversation;"
            "UPDATE proposals SET proposal = json_remove(proposal, '$.conversation', '$.wording');"
            "PRAGMA user_version = 2"
        )
    ledger = Ledger(tmp_path / "old.sqlite")
    assert "(grant) was approved" in DESK.approve(ledger, proposal.id, "kim").message
    assert handle(DESK, scripted(says("Hi.")), desk.TICKET, ledger, conversation="c").reply == "Hi."


def test_an_earlier_releases_recording_gets_no_new_tool_and_no_retry():
    requests, ledger = [], Ledger()
    model = replace(scripted(*GRANT, says("You have been added."), requests=requests), agent="")
    runs = [handle(DESK, model, desk.TICKET, ledger, conversation="c") for _ in range(2)]
    assert runs[1].reply == "You have been added." and requests[2]["tools"] == requests[0]["tools"]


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
def test_text_that_is_no_reply_gets_one_more_try_which_replays(server, tmp_path, text):
    assert desk.answer(scripted(says(text))).outcome == "error"
    server.replies, recording = [says(text), *GRANT], Recording()
    assert desk.answer(recording.wrap(hosted_model("m"), on_miss=lambda: None)).reply == GOOD_REPLY
    recording.save(tmp_path / "r.jsonl")
    assert desk.answer(Recording(tmp_path / "r.jsonl").wrap(Model("m", None))).reply == GOOD_REPLY


def test_from_the_command_line_to_a_case_and_back(server, tmp_path, capsys):
    def command(*words):
        assert commands.main(DESK, "desk", [*words, "--json"], state=tmp_path) == 0
        return json.loads(capsys.readouterr().out)

    script = [says("Which group?"), *GRANT, *WITHDRAW]
    server.replies, who = script, ["--customer", "jo", "--conversation", "c1", "--model", "m"]
    command("run", "--text", "Let me in.", *who)
    command("run", "--text", "finance", *who)
    waiting = command("approvals")
    assert waiting["customer_id"] == "jo" and waiting["said"][0]["text"] == "Let me in."
    last = command("run", "--text", "Never mind.", *who)
    assert (tmp_path / "traces.jsonl").read_text().count('"content": "Let me in."') == 1
    assert list(rows(tmp_path / "traces.jsonl"))[-1][1]["messages"] == last["messages"]

    [case] = cases_from(command("case", "c1"), "printed")
    assert (case.ticket.body, case.then) == ("Let me in.", ["finance", "Never mind."])
    for replies, passed in (script, True), (script[:3], False):
        model = scripted(*replies)
        result = run_case(
            case, lambda t, g, m=model: answer(DESK, m, t, g), DESK.tools, domain=DESK
        )
        assert result.passed == passed, result.failures


def test_a_recording_miss_names_its_case_and_the_others_run(server, tmp_path, capsys):
    def evaluate(first, *words):
        wanted = {
            "expected_trajectory": [],
            "expected_outcome": "resolved",
            "expected_max_steps": 1,
        }
        cases = [
            {"case_id": n, "ticket": {"body": b}} | wanted for n, b in [("a", first), ("b", "Hi")]
        ]
        return score.main(replace(DESK, cases=cases), tmp_path / "r.jsonl", "eval", words)

    server.replies = [says("Hello.")]
    assert evaluate("Hey", "--model", "m", "--record") == 0
    capsys.readouterr()
    assert evaluate("Changed") == 1
    out, err = capsys.readouterr()
    assert "[FAIL] a" in out and "[PASS] b" in out and "a: This request is not" in err
