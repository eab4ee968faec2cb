import json
import os
import signal
import sys

import pytest

from agent.__main__ import main
from tests.desk import GOOD_REPLY, grant_script
from tests.helpers import as_listed, says, start

pytestmark = pytest.mark.usefixtures("at_the_desk")
GRANT = ["run", "--text", "Add me to finance", "--customer", "jo", "--model", "m"]


def write_tickets(tmp_path, *bodies):
    lines = (json.dumps({"ticket_id": n, "body": body}) + "\n" for n, body in enumerate(bodies))
    (tmp_path / "in.jsonl").write_text("".join(lines))
    return "in.jsonl"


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


def test_markup_and_escapes_are_shown_as_text(server, capsys):
    hostile = "[bold]x[/nope] :smile: \x1b[2J\u202e\nProposal     forged"
    server.replies = [says(hostile, reasoning_content=hostile)]
    main(["run", "--text", hostile, "--model", "m"])
    main(["run", "--text", f"My lawyer says {hostile}"])
    main(["escalations"])
    out = capsys.readouterr().out
    assert out.count("[bold]x[/nope] :smile: \\x1b[2J\\u202e") == 5
    assert "\x1b" not in out and "\nProposal" not in out


@pytest.mark.parametrize("jobs", ["1", "4"])
def test_one_bad_ticket_loses_no_others(server, rows, tmp_path, jobs):
    server.replies = [lambda r: "" if "fails" in r["messages"][1]["content"] else says("Hello")]
    file = write_tickets(tmp_path, "fine", "", "x" * 100_001, "fails", "my lawyer", "fine")
    done = rows("run", file, "--model", "m", "--jobs", jobs, status=2)
    assert [(run["ticket_id"], run["outcome"]) for run in done] == [
        ("0", "resolved"),
        ("3", "error"),
        ("4", "escalated"),
        ("5", "resolved"),
    ]
    assert {ticket["ticket_id"] for ticket in rows("escalations")} == {"3", "4"}


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_what_was_finished(server, tmp_path, jobs):
    server.replies = [lambda r: server.hang(r) if "hangs" in str(r) else says("Hello")]
    file = write_tickets(tmp_path, "fine", "hangs", "hangs")
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = start(
        "-m", "agent", "run", file, "--model=m", "--json", "--jobs", jobs, **interruptible
    )
    assert json.loads(process.stdout.readline())["outcome"] == "resolved"
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1] and process.returncode == 130
    assert len((tmp_path / ".support-agent/traces.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    "words, cause",
    [
        (["run"], "either"),
        (["run", "--text", " "], "body"),
        (["guard", "missing.json"], "missing.json"),
        (["approve", "p_1"], "no proposal 'p_1'"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(capsys, words, cause):
    assert main(words) == 2
    assert cause in capsys.readouterr().err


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
