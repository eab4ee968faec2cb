"""The capstone's last step, done with the reference as its lesson says. The model is scripted."""

import json
import shutil
import subprocess
import sys

import pytest

from agent.__main__ import main
from support_extras.course.capstone.broken import as_expected
from support_extras.course.capstone.grading import read_cases
from support_extras.course.course import all_parts
from tests.helpers import call, calls, says

FOLDER = all_parts()[14].folder


@pytest.fixture
def project(tmp_path):
    assert main(["new", str(tmp_path / "gas-desk")]) == 0
    package = tmp_path / "gas-desk" / "gas_desk"
    (package / "helpdesk.recordings.jsonl").unlink()
    shutil.copy(FOLDER / "solution.json", package / "helpdesk.json")
    shutil.copy(FOLDER / "14_records.json", package / "records.json")

    program = (FOLDER / "solution.py").read_text(encoding="utf-8")
    job = program[program.index("# --- The job ---") : program.index("# --- The loop ---")]
    before, after = (FOLDER / "port.py.in").read_text(encoding="utf-8").split("# The job goes here")
    (package / "helpdesk.py").write_text(before + job + after.partition("\n")[2], encoding="utf-8")
    return package.parent


def command(project, *words, status=0):
    line = [sys.executable, "-m", "gas_desk", *words]
    done = subprocess.run(line, cwd=project, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_the_same_cases_pass_and_still_catch_a_broken_tool(project, server):
    cases = read_cases(FOLDER / "solution.json")
    models = {case.ticket.body: as_expected(case, "bill_id") for case in cases}
    server.replies = [lambda request: models[request["messages"][1]["content"]](request)]
    score = f"{len(cases)}/{len(cases)} passed"
    assert score in command(project, "eval", "--model", "m", "--record")
    assert score in command(project, "eval")

    gas = project / "gas_desk" / "helpdesk.py"
    gas.write_text(gas.read_text("utf-8").replace("30_000", "500_000"), encoding="utf-8")
    server.replies = [calls(call("delay_bill", {"bill_id": "B-201"})), says("It is waiting.")]
    server.requests.clear()
    printed = command(project, "eval", "--model", "m", "--only", "delay_too_large", status=1)
    assert "expected resolved, actual proposed" in printed


def test_a_delay_waits_for_approval_and_then_changes_the_records(project, server):
    def due():
        return json.loads((project / "gas_desk" / "records.json").read_bytes())["bills"][1]["due"]

    server.replies = [
        calls(call("list_bills", {})),
        calls(call("delay_bill", {"bill_id": "B-102"}, "c2")),
        says("That is waiting for approval."),
    ]
    ticket = "--customer", "ana", "--text", "More time, please"
    [proposal] = json.loads(command(project, "run", *ticket, "--model", "m", "--json"))["proposals"]
    assert "is $84.25 and is due on March 16" in server.requests[1]["messages"][-1]["content"]
    assert due() == "2026-03-16"
    command(project, "approve", proposal["id"], "--by", "me")
    assert due() == "2026-03-30"
