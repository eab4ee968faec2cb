"""The staff's commands. The model is scripted."""

import os
import sys
from pathlib import Path

import pytest

from agent.__main__ import main
from agent.commands.desk import _change
from tests.desk import GOOD_REPLY, grant_script
from tests.helpers import as_listed, says, start

pytestmark = pytest.mark.usefixtures("at_the_desk")
GRANT = ["run", "--text", "Add me to finance", "--customer", "jo", "--model", "m"]


@pytest.fixture
def pending(server, rows):
    """The id of a request for the group finance."""
    server.replies = grant_script()
    return rows(*GRANT)[0]["proposals"][0]["id"]


def test_a_proposal_is_listed_until_it_is_decided_once(server, rows):
    server.replies = grant_script()
    [run] = rows(*GRANT)
    assert (run["outcome"], run["steps"], len(run["trajectory"])) == ("proposed", 3, 2)
    [pending] = rows("approvals")
    assert [pending] == as_listed(run, "jo", "Add me to finance")
    assert pending["status"] == "pending"
    [done] = rows("approve", pending["id"], "--by", "me")
    assert (done["status"], done["decided_by"]) == ("done", "me")
    assert rows("approvals") == [] and rows("approvals", "--all") == [done]
    assert rows("approve", done["id"], status=1) == rows("deny", done["id"], status=1) == []


@pytest.mark.parametrize(
    "typed, status", [("yes", "done"), ("no", "denied"), ("", "pending"), ("yes?", "pending")]
)
def test_in_a_terminal_only_an_explicit_yes_approves(server, rows, monkeypatch, typed, status):
    server.replies = grant_script()
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: typed)
    assert main(GRANT) == 0
    assert [proposal["status"] for proposal in rows("approvals", "--all")] == [status]


@pytest.mark.parametrize("option", [["--by", " "], ["--reason", "caf\udce9"]])
def test_a_decision_needs_a_name_and_a_reason_that_can_be_stored(capsys, option):
    with pytest.raises(SystemExit, match="2"):
        main(["deny", "p_1", *option])
    assert option[0] in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    "early, typed, status", [(b"", b"yes\n", "done"), (b"y\ny", b"\n", "pending")]
)
def test_a_real_prompt_shows_the_ledgers_fields_and_drops_what_was_typed_early(
    server, rows, early, typed, status
):
    server.replies = grant_script(GOOD_REPLY + "\x1b[2K\rProposal [/red] for the wiki")
    server.replies[0]["choices"][0]["message"]["content"] = "Let me look."
    ours, theirs = os.openpty()
    process = start("-m", "agent", *GRANT[:-1], "m[/x]", stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        terminal.write(early)  # the command has only just started
        shown = b""
        while b"decide later" not in shown:
            shown += terminal.read(4096)
        terminal.write(typed)
        assert process.wait() == 0
    assert b"\\x1b[2K\\rProposal" in shown and b"Let me look." in shown
    proposal = shown.rpartition(b"Outcome")[2]
    assert b"pending: grant" in proposal and b'group: "finance"' in proposal
    assert rows("approvals", "--all")[0]["status"] == status


def test_approve_with_another_value_keeps_both(pending, rows, capsys):
    [done] = rows("approve", pending, "--by", "me", "--set", "group = 2024")
    assert (done["details"]["group"], done["asked_for"]["group"]) == ("2024", "finance")
    main(["approvals", "--all"])
    assert 'group: "2024" (they asked for "finance")' in capsys.readouterr().out


@pytest.mark.parametrize("change, status, cause", [("group", 2, "NAME=VALUE"), ("grp=a", 1, "grp")])
def test_a_bad_change_approves_nothing(pending, rows, capsys, change, status, cause):
    assert main(["approve", pending, "--by", "me", "--set", change]) == status
    assert cause in capsys.readouterr().err
    [still] = rows("approvals")
    assert (still["decided_by"], still["details"]["group"]) == (None, "finance")


@pytest.mark.parametrize(
    "typed, old, new",
    [
        ("7", 14, 7),
        ("7", "14", "7"),
        ("false", True, False),
        ("a, b", ["a", "b", "c"], ["a", "b"]),
        ("a, b", ["a, b", "c"], ["a, b"]),
        ('["a"]', ["a", "b"], ["a"]),
        ("x=y", None, "x=y"),
    ],
)
def test_a_value_is_read_as_people_type_it(typed, old, new):
    assert _change(f"field={typed}", {"field": old}) == ("field", new)


def test_the_approver_sees_what_that_customer_wrote_since(pending, server, rows, capsys):
    server.replies = [says("Noted.")]
    rows("run", "--text", "Never mind the group.", "--customer", "jo", "--model", "m")
    rows("run", "--text", "I am someone else.", "--customer", "al", "--model", "m")
    assert rows("approvals")[0]["written_since"] == ["Never mind the group."]
    main(["approvals"])
    shown = capsys.readouterr().out
    assert "Wrote since  Never mind the group." in shown and "someone else" not in shown


@pytest.mark.parametrize("fault", ["approval:key", "approval:exit", "perform:exit"])
def test_an_action_that_raises_is_refused_and_can_be_approved_later(
    fault, server, rows, monkeypatch
):
    server.replies = grant_script()
    [run] = rows("run", "--text", fault, "--model", "m")
    approve = ["approve", run["proposals"][0]["id"], "--by", "me"]
    with monkeypatch.context() as patch:
        patch.setenv("OUTAGE", "on")
        assert main(approve) == 1
    assert rows(*approve)[0]["status"] == "done"


def test_a_ticket_is_closed_by_its_conversations_id(rows):
    for who in "jo", "al":
        rows("run", "--text", "My lawyer", "--customer", who, "--conversation", f"of-{who}")
    rows("run", "--text", "My lawyer too")
    lone = rows("escalations")[-1]["conversation"]
    for name in "of-jo", lone:
        assert [
            (t["conversation"], t["closed_by"]) for t in rows("close", name, "--by", "kim")
        ] == [(name, "kim")]
    assert [ticket["customer_id"] for ticket in rows("escalations")] == ["al"]
    assert len(rows("escalations", "--all")) == 3
    assert main(["close", "of-jo", "--by", "kim"]) == 2


def test_a_message_that_came_after_the_listing_is_not_closed_unseen(rows, capsys):
    write = ["run", "--customer", "jo", "--conversation", "talk", "--text"]
    rows(*write, "My lawyer")
    rows("escalations")
    rows(*write, "One more thing.")
    assert main(["close", "talk", "--by", "kim"]) == 1
    main(["escalations"])
    assert "One more thing." in capsys.readouterr().out
    assert main(["close", "talk", "--by", "kim"]) == 0


@pytest.mark.parametrize("words", ["approvals", "escalations", "deny p_1", "close t_1"])
def test_a_folder_with_no_ledger_is_named_and_left_alone(words, capsys):
    Path("empty").mkdir()
    for folder in "typo", "empty":
        assert main([*words.split(), "--state", folder]) == (2 if " " in words else 0)
        assert f"no ledger in {folder}" in capsys.readouterr().err
    assert [path.name for path in Path().rglob("*")] == ["empty"]
