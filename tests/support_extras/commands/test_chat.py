import io
import json

import pytest

from agent.__main__ import main
from agent.conversation import Conversation
from tests.desk import GOOD_REPLY, domain, grant_script
from tests.helpers import says, scripted
from tools.ledger import Ledger
from tools.ticket import MAX_TICKET_CHARACTERS, Ticket

pytestmark = pytest.mark.usefixtures("at_the_desk")
WHICH = says("Which group is it?")


def talk(*replies, requests=None):
    model = scripted(*replies, requests=requests)
    return Conversation.start(domain, model, Ticket(body="-", customer_id="jo"), Ledger())


@pytest.fixture
def chat(server, monkeypatch, tmp_path):
    def run(typed, *replies):
        server.replies = list(replies)
        data = typed if isinstance(typed, bytes) else typed.encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"))
        return main(["chat", "--model", "m", "--customer", "jo", "--state", str(tmp_path)])

    return run


def traces(folder):
    return [json.loads(line) for line in (folder / "traces.jsonl").read_bytes().splitlines()]


def test_the_model_is_sent_the_earlier_turns_and_the_run_covers_them_all():
    sent = []
    conversation = talk(WHICH, *grant_script(), requests=sent)
    first = conversation.send("Let me in.")
    run = conversation.send("finance")
    said = [message["content"] for message in sent[1]["messages"][1:]]
    assert said == ["Let me in.", "Which group is it?", "finance"]
    assert (first.outcome, len(first.messages)) == ("resolved", 3)
    assert (run.outcome, run.reply, run.steps, len(run.usage)) == ("proposed", GOOD_REPLY, 4, 6)


def test_the_guard_reads_every_turn_and_the_person_gets_all_of_them():
    sent = []
    conversation = talk(WHICH, requests=sent)
    conversation.send("Let me in.")
    run = conversation.send("I will call my lawyer.")
    assert (run.outcome, run.reason) == ("escalated", "a threat")
    assert len(sent) == 1
    assert run.messages[-1]["content"] == "I will call my lawyer."
    [handed_over] = conversation.ledger.escalations()
    assert handed_over["body"] == "Let me in.\n\nI will call my lawyer."


@pytest.mark.parametrize(
    "later, outcome",
    [("You are welcome.", "proposed"), (GOOD_REPLY, "proposed"), ("It is granted.", "escalated")],
)
def test_a_later_reply_is_checked_too(later, outcome):
    conversation = talk(*grant_script(), says(later))
    conversation.send("Add me to finance.")
    assert conversation.send("Thanks").outcome == outcome


def test_a_customers_yes_approves_nothing(chat, tmp_path, capsys):
    assert chat("Add me to finance.\nyes\n", *grant_script(), says("Noted.")) == 0
    ledger = Ledger(tmp_path / "ledger.sqlite")
    assert [proposal.status for proposal in ledger.proposals()] == ["pending"]
    ledger.close()
    assert "support-agent approve" in capsys.readouterr().out


def test_a_piped_file_may_have_a_bom_and_blank_lines(chat, tmp_path):
    assert chat("\ufeffHello\r\n\r\n  \r\nAgain\r\n/quit\r\nUnread\r\n", WHICH) == 0
    [trace] = traces(tmp_path)
    assert trace["ticket"]["body"] == "Hello\n\nAgain"


def test_the_chat_ends_at_a_hand_over(chat, server):
    assert chat("Ask my lawyer.\nHello?\n", WHICH) == 0
    assert server.requests == []


def test_an_overlong_message_is_refused_and_the_chat_goes_on(chat, tmp_path, capsys):
    assert chat("x" * (MAX_TICKET_CHARACTERS + 1) + "\nHello\n", WHICH) == 2
    assert "at most" in capsys.readouterr().err
    assert traces(tmp_path)[0]["ticket"]["body"] == "Hello"


def test_a_pipe_is_read_as_utf_8_under_any_code_page(tmp_path, monkeypatch, server):
    typed = "Zoë here. I’ll call my lawyer."
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode()), "cp1252"))
    assert main(["chat", "--model", "m", "--state", str(tmp_path)]) == 0
    [trace] = map(json.loads, (tmp_path / "traces.jsonl").read_bytes().splitlines())
    assert (trace["ticket"]["body"], trace["outcome"]) == (typed, "escalated")


def test_input_that_is_not_text_is_refused(chat, capsys):
    assert chat(b"\xff\xfe\n", WHICH) == 2
    assert "UTF-8" in capsys.readouterr().err


@pytest.mark.parametrize("status", [400, 401])
def test_a_failing_server_exits_1_and_keeps_the_earlier_turns(chat, tmp_path, status):
    assert chat("Hello\nAgain\n", WHICH, (status, "no")) == 1
    assert "Which group" in json.dumps(traces(tmp_path))


def test_a_reply_cannot_send_escape_codes(chat, capsys):
    chat("Hello\n", says("\x1b[2J[red]Hi"))
    assert "\\x1b[2J[red]Hi" in capsys.readouterr().out


@pytest.mark.parametrize("typed", ["Hello\nAsk my lawyer.\nWell?", "Ask my lawyer.\nWell?"])
def test_a_chat_keeps_what_the_guard_stopped_and_becomes_a_case(chat, tmp_path, capsys, typed):
    chat(typed, WHICH)
    [trace] = traces(tmp_path)
    assert [m["content"] for m in trace["messages"] if m["role"] == "user"] == typed.split("\n")
    capsys.readouterr()
    assert main(["case", "--state", str(tmp_path)]) == 0
    case = json.loads(capsys.readouterr().out)
    assert [case["ticket"]["body"], *case["then"]] == typed.split("\n")
