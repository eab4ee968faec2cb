import json
import os
import signal

import pytest

from agent.__main__ import main
from tests.helpers import says, start

pytestmark = pytest.mark.usefixtures("at_the_desk")


def write_tickets(tmp_path, *bodies):
    lines = (json.dumps({"ticket_id": n, "body": body}) + "\n" for n, body in enumerate(bodies))
    (tmp_path / "in.jsonl").write_text("".join(lines))
    return "in.jsonl"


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


def test_a_missing_file_is_named(capsys):
    assert main(["guard", "missing.json"]) == 2
    assert "missing.json" in capsys.readouterr().err


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_bad_set_up_stops_a_batch_with_one_line(server, tmp_path, capsys, jobs):
    server.replies = [(401, "No.")]
    file = write_tickets(tmp_path, *(f"Question {n}" for n in range(40)))
    assert main(["run", file, "--model", "m", "--json", "--jobs", str(jobs)]) == 1
    out, err = capsys.readouterr()
    assert out == "" and "OPENAI_API_KEY" in err and err.count("\n") == 1
    assert len(server.requests) <= 3 * jobs


def test_one_empty_reply_does_not_stop_a_batch_where_roles_must_alternate(server, rows, tmp_path):
    def strict(request):
        roles = [message["role"] for message in request["messages"]]
        if roles[-2:] == ["user", "user"]:
            return 500, {"error": {"message": "Jinja Exception: roles must alternate"}}
        return says("" if len(server.requests) == 1 else "Hello")

    server.replies = [strict]
    done = rows("run", write_tickets(tmp_path, "One", "Two"), "--model", "m")
    assert [run["outcome"] for run in done] == ["resolved"] * 2
