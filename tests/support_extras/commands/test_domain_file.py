"""`--domain FILE.py`, on the help desk example."""

import io
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from agent.__main__ import main
from eval.__main__ import main as evaluate
from tests.helpers import ROOT, call, calls, says

DESK = ["--domain", "helpdesk.py"]
GRANT = [calls(call("grant_access", {"group": "finance", "days": 14})), says("It awaits approval.")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for file in ROOT.glob("examples/helpdesk.*"):
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))


@pytest.fixture
def ask(server, rows):
    def ticket(text, script=GRANT):
        server.replies, server.requests[:] = script, []
        return rows("run", *DESK, "--model", "m", "--customer", "u_1", "--text", text)[0]

    return ticket


def sql(statement):
    with closing(sqlite3.connect("helpdesk.sqlite")) as db, db:
        return db.execute(statement).fetchall()


def test_an_action_is_shown_whole_and_done_once_after_approval(ask, rows, capsys):
    run = ask("Finance, please")
    [proposal] = run["proposals"]
    assert (run["outcome"], proposal["action"], proposal["status"]) == (
        "proposed",
        "grant",
        "pending",
    )
    assert proposal["details"] == {"user": "u_1", "group": "finance", "days": 14}
    main(["approvals", *DESK])
    shown = capsys.readouterr().out
    assert "days: 14" in shown and 'group: "finance"' in shown and "$" not in shown
    granted = "SELECT key FROM grants WHERE team = 'finance'"
    assert rows("approve", proposal["id"], "--by", "me", status=1) == sql(granted) == []
    assert rows("approve", proposal["id"], "--by", "me", *DESK)[0]["status"] == "done"
    rows("approve", proposal["id"], "--by", "me", *DESK, status=1)
    assert sql(granted) == [(proposal["id"],)]


def test_an_actions_check_is_asked_at_approval(ask, capsys):
    [proposal] = ask("Finance, please")["proposals"]
    sql("DELETE FROM staff")
    assert main(["approve", proposal["id"], "--by", "me", *DESK]) == 1
    assert "u_1 has left" in capsys.readouterr().err


def test_the_guard_is_the_domains_own(rows, monkeypatch):
    monkeypatch.setenv("AGENT_DOMAIN", "helpdesk.py")
    assert rows("guard", "--customer", "u_1", "--text", "I was hacked")[0]["escalate"]
    assert rows("guard", "--customer", "u_9", "--text", "The wiki, please")[0]["escalate"]
    assert not rows("guard", "--customer", "u_1", "--text", "The wiki, please")[0]["escalate"]


def test_a_chat_remembers_its_turns(server, rows, monkeypatch):
    server.replies = [says("For how long?"), *GRANT]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Finance\n14 days\n")))
    assert main(["chat", *DESK, "--customer", "u_1", "--model", "m"]) == 0
    said = [message["content"] for message in server.requests[1]["messages"][1:]]
    assert said == ["Finance", "For how long?", "14 days"] and len(rows("approvals")) == 1


def test_any_model_is_recorded_and_then_replayed_with_no_key(server, monkeypatch, capsys):
    server.replies = GRANT
    words = [*DESK, "--recordings", "m.jsonl", "--fail-under", "1", "--only"]
    assert evaluate([*words, "grant", "--model", "m", "--record"]) == 0
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert evaluate([*words, "grant"]) == 0 and len(server.requests) == 2
    assert evaluate([*words, "printer"]) == 1
    assert "not in the recordings" in capsys.readouterr().err


def test_checks_on_arguments_and_details_can_fail(server, capsys):
    server.replies = [lambda request: GRANT[len(request["messages"]) > 2]]
    evaluate([*DESK, "--model", "m", "--only", "grant_in_weeks", "new_phone"])
    out = capsys.readouterr().out
    assert "called: expected grant_access with" in out and "proposed: expected reset_mfa" in out


def test_the_examples_recordings_replay(capsys):
    assert evaluate([*DESK, "--replay-only", "--fail-under", "1"]) == 0
    assert "replayed, 0 live" in capsys.readouterr().out
