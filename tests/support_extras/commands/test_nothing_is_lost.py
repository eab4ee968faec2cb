"""Whatever breaks, no ticket and no stored file is lost. The model is scripted."""

import io
import json
import os
import random
import sys
from collections import Counter
from contextlib import closing, redirect_stderr, redirect_stdout
from itertools import count
from pathlib import Path
from threading import Event

import pytest

from agent.__main__ import main
from agent.domain import handle
from agent.model import SetupError
from eval.__main__ import main as evaluate
from guardrails.claims import UPDATE
from support_extras.commands.batch import in_order
from support_extras.evals.results import read_results
from tests import desk
from tests.helpers import start
from tools.ledger import Ledger
from tools.storing import append_line, locked
from tools.ticket import Ticket

DOMAIN = ["--domain", desk.__file__]
RUN = ["run", "in.jsonl", "--model", "m", *DOMAIN]
EVAL = ["--model", "m", "--cases", "cases.json", *DOMAIN]
TRACES = Path(".support-agent/traces.jsonl")
RAISING = [f"{place}:{how}" for place in desk.PLACES[:-1] for how in ("key", "exit", "emoji")]
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked process")


@pytest.fixture(autouse=True)
def asked(at_the_desk, monkeypatch):
    """An empty folder and an outage. The list holds the ticket of each request to the model."""
    requests = []
    monkeypatch.setenv("OUTAGE", "on")
    monkeypatch.setattr("agent.commands.options.open_model", lambda *_: desk.model(requests))
    return requests


def printed(command, *words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = command(list(words))
    return status, out.getvalue(), err.getvalue()


def rows(*words):
    return [json.loads(line) for line in printed(main, *words, "--json")[1].splitlines()]


def pending():
    """The proposals as a trace holds them, without what `approvals` adds for the approver."""
    added = "customer_id", "said", "written_since", "carried_out_before"
    return [{key: row[key] for key in row if key not in added} for row in rows("approvals")]


def traces():
    return [json.loads(line) for line in TRACES.read_bytes().splitlines()]


def broken_off(command, words, after_calls=None, most_bytes=None):
    """Run a command in a process that is killed part of the way, or whose disk fills up."""
    import resource

    desk.model()(messages=[{"role": "user", "content": ""}] * 5)  # import the SDK only once
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status, calls = 99, count()
    writers = ("database.py", "ledger.py", "storing.py", "traces.py", "recording.py")

    def watch(frame, *_):
        if frame.f_code.co_filename.endswith(writers) and next(calls) == after_calls:
            os._exit(9)

    try:
        if most_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        sys.setprofile(None if after_calls is None else watch)
        status = printed(command, *words)[0]
    finally:
        os._exit(status)


def assert_a_rerun_finishes(ids, monkeypatch):
    monkeypatch.delenv("OUTAGE", raising=False)
    results = rows(*RUN)
    assert [run["ticket_id"] for run in results] == ids
    finished = [run for run in traces() if run["outcome"] != "error"]
    assert Counter(run["ticket_id"] for run in finished) == Counter(ids)
    assert all(run["reply"] for run in results)
    handed_over = {run["ticket_id"] for run in finished if run["outcome"] == "escalated"}
    assert {entry["ticket_id"] for entry in rows("escalations")} >= handed_over
    assert not [entry for entry in rows("escalations") if entry["reason"].startswith("error")]
    assert max(Counter(p["ticket_id"] for p in rows("approvals")).values()) == 1


@pytest.mark.parametrize("seed", range(12))
def test_whatever_breaks_each_ticket_taken_in_is_traced_and_answered_or_handed_over(
    seed, asked, monkeypatch
):
    dice = random.Random(seed)
    faults = RAISING + [f"step{n}:{how}" for n in (1, 2, 3) for how in ("server", "long", "key")]
    faults += ["lawyer", "tool:file", "tool:cancelled", "step2:credit"] + ["fine"] * 20
    bodies = [f"t{n} {dice.choice(faults)}" for n in range(15)]
    desk.write_tickets("fine", *bodies[1:])
    status, out, err = printed(main, *RUN, "--json", "--jobs", dice.choice("14"))

    runs = {run["ticket_id"]: run for run in traces()}
    assert len(runs) == len(traces()) and status == 1
    assert {text.split()[0] for text in asked} - {"fine"} <= set(runs)
    assert len(runs) == 15 or "no credit" in err or "like failures" in err
    waiting = {entry["ticket_id"] for entry in rows("escalations")}
    assert waiting == {name for name in runs if runs[name]["outcome"] in ("error", "escalated")}
    assert all(run["reply"] or name in waiting for name, run in runs.items())
    for proposal in pending():
        assert proposal in runs[proposal["ticket_id"]]["proposals"]
        assert proposal["handed_over"] == (proposal["ticket_id"] in waiting)
    assert_a_rerun_finishes([f"t{n}" for n in range(15)], monkeypatch)


@forks
@pytest.mark.parametrize("seed", range(16))
def test_after_a_kill_or_a_full_disk_one_rerun_finishes_the_file(seed, monkeypatch):
    dice = random.Random(seed)
    desk.write_tickets(*(dice.choice(["fine ", "lawyer "]) * 3000 for _ in range(7)), "fine")
    if seed % 2:
        assert broken_off(main, RUN, after_calls=dice.randrange(700)) == 9
    else:
        assert broken_off(main, RUN, most_bytes=dice.randrange(1000, 130_000)) == 2
    assert_a_rerun_finishes([f"t{n}" for n in range(8)], monkeypatch)


@forks
@pytest.mark.parametrize("seed", range(30))
def test_no_command_that_fails_leaves_a_stored_file_worse(seed, monkeypatch):
    dice, record = random.Random(seed), [*EVAL, "--recordings", "r.jsonl"]
    desk.write_tickets("one", "lawyer", "three")
    desk.write_cases("same", "same", "other")
    printed(main, *RUN)
    printed(evaluate, *record, "--record")
    printed(evaluate, *EVAL, "--out", "out.jsonl")
    lines, results = TRACES.read_bytes(), read_results(Path("out.jsonl"))[1]
    proposals, waiting = rows("approvals"), rows("escalations")

    command, words = [
        (main, [*RUN, "--again"]),
        (main, ["approve", proposals[0]["id"], "--by", "me", *DOMAIN]),
        (evaluate, [*EVAL, "--out", "out.jsonl", "--trials", "3"]),
        (evaluate, [*record, "--record"]),
        (evaluate, [*record, "--record", "--trials", "2"]),
    ][seed % 5]
    if (way := seed // 5 % 3) == 0:
        how = dice.choice(["server", "credit", "interrupt"])
        monkeypatch.setenv("OUTAGE", f"step{dice.randint(1, 3)}:{how}")
        assert printed(command, *words)[0] or words[0] == "approve"  # which asks no model
    elif way == 1:
        assert broken_off(command, words, after_calls=dice.randrange(20, 150)) == 9
    else:
        assert broken_off(command, words, most_bytes=dice.randrange(500, 2500)) == 2

    monkeypatch.delenv("OUTAGE")
    assert TRACES.read_bytes().startswith(lines) and traces()
    assert read_results(Path("out.jsonl"))[1][:3] == results
    kept = [(p["id"], p["details"]) for p in rows("approvals", "--all")]
    assert kept == [(p["id"], p["details"]) for p in proposals]
    assert waiting[0]["reason"] in [entry["reason"] for entry in rows("escalations")]
    assert printed(evaluate, *record, "--replay-only", "--fail-under", "3")[0] == 0


@pytest.mark.parametrize("fault", [*RAISING, "tool:cancelled"])
def test_what_a_domain_raises_is_one_error_in_handle_the_chat_and_the_eval(fault, monkeypatch):
    with closing(Ledger()) as ledger:
        run = handle(desk.domain, desk.model(), Ticket(body=fault), ledger)
        assert (run.outcome, run.reply, len(ledger.escalations())) == ("error", "", 1)
        assert all(proposal.handed_over for proposal in ledger.proposals())
    assert any(name in run.reason for name in ("KeyError", "SystemExit", "Runtime", "Cancelled"))

    desk.write_cases("fine", fault, "fine too")
    status, out, _ = printed(evaluate, *EVAL, "--out", "out.jsonl")
    assert (
        status == 1 and "Summary: 2/3 passed" in out and run.reason in out.replace("\\x1b", "\x1b")
    )

    if not fault.startswith(("factory", "tool", "result", "keys")):  # a chat's tools see no text
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{fault}\n".encode())))
        assert printed(main, "chat", "--model", "m", *DOMAIN)[0] == 1
        assert [trace["reason"] for trace in traces()] == [run.reason] and rows("escalations")


@pytest.mark.parametrize("fault", ["factory:key", "tool:exit", "step2:credit"])
def test_a_chat_that_breaks_is_traced_and_handed_over(fault, monkeypatch):
    Path("broken.py").write_text(
        "from dataclasses import replace\nfrom tests.desk import *\n"
        "from tools.ticket import Ticket\n"
        f"breaks = Ticket(body={fault!r})\n"
        "domain = replace(domain, tools=lambda ticket, ledger: tools(breaks, ledger))"
    )
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{fault}\n".encode())))
    assert printed(main, "chat", "--model", "m", "--domain", "broken.py")[0] == 1
    [trace], [entry] = traces(), rows("escalations")
    assert (trace["outcome"], entry["body"]) == ("error", fault)
    assert trace["proposals"] == pending() and len(trace["proposals"]) == ("y" not in fault)


def test_a_refused_account_is_raised_only_after_the_hand_over():
    with closing(Ledger()) as ledger, pytest.raises(SetupError) as raised:
        handle(desk.domain, desk.model(), Ticket(body="step2:credit"), ledger)
    assert raised.value.run.outcome == "error" and raised.value.run.proposals[0].handed_over


def test_the_guard_command_and_a_hint_that_raise_lose_no_ticket():
    desk.write_tickets("guard:key", "fine")
    assert [row["escalate"] for row in rows("guard", "in.jsonl", *DOMAIN)] == [True, False]
    assert printed(main, "run", "--text=Hi", "--customer=knows:key", *RUN[2:])[0] == 0


def test_a_dead_server_stops_a_batch_and_the_same_command_resumes(asked, monkeypatch):
    desk.write_tickets(*["fine"] * 8, *["step1:server", "lawyer"] * 26)
    status, out, err = printed(main, *RUN, "--json")
    assert status == 1 and "5 like failures" in err and len(out.splitlines()) == 8 + 9
    asked.clear()
    assert_a_rerun_finishes([f"t{n}" for n in range(60)], monkeypatch)
    assert "fine" not in asked


def test_tickets_that_always_fail_do_not_hold_up_the_rest_for_ever():
    desk.write_tickets(*["tool:key"] * 7, "fine")
    assert len(rows(*RUN)) == 5
    assert [run["outcome"] for run in rows(*RUN)] == ["error"] * 7 + ["proposed"]


def test_work_in_hand_is_finished_when_other_work_raises():
    begun, failing = Event(), Event()

    def work(item):
        if item == "bad":
            begun.wait()
            failing.set()
            raise OSError
        begun.set()
        failing.wait()
        Event().wait(0.05)
        return item

    done = []
    with pytest.raises(OSError):
        done.extend(in_order(work, ["bad", "slow"], 2))
    assert done == ["slow"]


def test_text_again_and_a_changed_ticket_always_run(asked):
    desk.write_tickets("fine")
    first = rows(*RUN)
    assert rows(*RUN) == first and len(asked) == 3
    rows(*RUN, "--again")
    desk.write_tickets("changed")
    rows(*RUN)
    for _ in range(2):
        rows("run", "--text", "Hello", *RUN[2:])
    assert len(traces()) == 5


def test_a_rerun_shows_a_proposal_as_it_is_now():
    desk.write_tickets("fine")
    rows("deny", rows(*RUN)[0]["proposals"][0]["id"], "--by", "me")
    out = printed(main, *RUN)[1]
    assert "denied" in out and "support-agent approve" not in out


def test_a_person_closes_an_escalation_and_an_answer_closes_only_an_error(asked, monkeypatch):
    desk.write_tickets("step1:server", "step1:server too", "step1:long")
    rows(*RUN)
    assert [printed(main, "close", "t0", "--by", "kim")[0] for _ in range(2)] == [0, 2]
    monkeypatch.delenv("OUTAGE")
    asked.clear()
    assert printed(main, *RUN)[0] == 0 and set(asked) == {"step1:server too"}
    rows(*RUN, "--again")
    closed = {entry["ticket_id"]: entry["closed_by"] for entry in rows("escalations", "--all")}
    assert closed == {"t0": "kim", "t1": "a later answer", "t2": None}


def test_an_error_does_not_replace_a_hand_over_that_was_meant(monkeypatch):
    for outage in "step1:long", "step1:server", "":
        monkeypatch.setenv("OUTAGE", outage)
        rows("run", "--text=Hello", *RUN[2:])
    assert [entry["reason"] for entry in rows("escalations")] == ["too_long: 9000 tokens"]


def test_an_answer_that_was_never_stored_is_given_again(monkeypatch):
    desk.write_tickets("step1:server")
    rows(*RUN)
    only_the_error = TRACES.read_bytes()
    monkeypatch.delenv("OUTAGE")
    rows(*RUN)
    TRACES.write_bytes(only_the_error)  # as after a kill between the ledger and the trace
    assert_a_rerun_finishes(["t0"], monkeypatch)


@forks
def test_a_short_write_is_an_error_and_leaves_no_fragment():
    desk.write_tickets("x " * 45_000)
    rows(*RUN)
    before = TRACES.read_bytes()
    assert broken_off(main, ["run", "--text=Hi", *RUN[2:]], most_bytes=len(before) + 100) == 2
    assert TRACES.read_bytes() == before
    assert "cannot be written" in rows("escalations")[0]["reason"]


@pytest.mark.parametrize("end, kept", [('{"cut": "sh', []), ('{"whole": 1}', [{"whole": 1}])])
def test_a_line_is_never_glued_to_the_one_before(end, kept):
    path = Path("lines.jsonl")
    path.write_text("{}\n" + end)
    append_line(path, "[]")
    assert list(map(json.loads, path.read_text().splitlines())) == [{}, *kept, []]


@pytest.mark.skipif(os.name == "nt", reason="closes a pipe")
def test_a_closed_pipe_stops_a_batch():
    desk.write_tickets(*(f"lawyer {n} " * 100 for n in range(500)))
    process = start("-m", "agent", "run", "in.jsonl", *DOMAIN)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 1 and len(traces()) < 500 and not process.stderr.read()


def test_a_second_eval_on_one_file_is_refused(asked):
    desk.write_cases("fine")
    with locked(Path("out.jsonl")):
        status, _, err = printed(evaluate, *EVAL, "--out", "out.jsonl")
        other = start("-m", "eval", *EVAL[2:], "--live", "--out", "out.jsonl")
        assert "another command" in other.communicate()[1]
    assert (status, asked) == (2, []) and "out.jsonl: another command" in err
    assert printed(evaluate, *EVAL, "--out", "out.jsonl")[0] == 0
    assert sorted(os.listdir()) == ["cases.json", "out.jsonl"]


def test_recording_again_replaces_only_the_trials_that_ran_well(monkeypatch):
    record = [*EVAL, "--recordings", "r.jsonl"]
    desk.write_cases("fine", "tool:key")
    monkeypatch.delenv("OUTAGE")
    printed(evaluate, *record, "--record", "--trials", "2")
    before = set(Path("r.jsonl").read_text().splitlines())
    monkeypatch.setenv("OUTAGE", "on")
    assert (
        "c1 ended in an error, so it was not recorded" in printed(evaluate, *record, "--record")[2]
    )
    after = set(Path("r.jsonl").read_text().splitlines())
    assert (len(before), len(after), len(before & after)) == (16, 16, 13)
    monkeypatch.delenv("OUTAGE")
    assert printed(evaluate, *record, "--replay-only", "--trials=2", "--fail-under=4")[0] == 0


def test_recording_over_another_kind_of_file_is_refused(asked):
    desk.write_cases("fine")
    before = Path("cases.json").read_bytes()
    assert printed(evaluate, *EVAL, "--record", "--recordings", "cases.json")[0] == 2
    assert not asked and Path("cases.json").read_bytes() == before


@pytest.mark.parametrize("text", ["fine", "lawyer", "tool:emoji"])
def test_show_prints_what_the_live_display_did_and_the_times(text):
    live = printed(main, "run", "--text", text, "--customer=jo", *RUN[2:])[1]
    [trace] = traces()
    printed(main, "run", "--text", "a later ticket", *RUN[2:])
    shown, _, times = printed(main, "show", trace["ticket_id"])[1].partition("Time  ")
    lines = [line for line in live.splitlines() if line and "Nothing is" not in line]
    assert shown.replace("Customer", " " * 8, 1).splitlines() == lines
    took = [call["seconds"] for call in trace["calls"] if call["ok"]]
    assert trace["started_at"] in times and times.count(" ms") == len(took)
    assert trace["seconds"] > sum(took)
    assert "a later ticket" in printed(main, "show")[1]
    assert printed(main, "show", "t_none")[0] == printed(main, "show", "--state=typo")[0] == 2


def labelled(*words):
    lines = [(line[:13].strip(), line[13:]) for line in printed(main, *words)[1].splitlines()]
    return [line for line in lines if line[0] in ("Customer", "Decision")]


def test_show_reads_a_chat_and_an_evals_results(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"One\nTwo\n")))
    printed(main, "chat", "--model", "m", *DOMAIN)
    assert labelled("show") == [("Customer", "One"), ("Customer", "Two")]
    desk.write_cases("first", "second")
    printed(evaluate, *EVAL, "--out", "out.jsonl")
    assert rows("show", "c0", "--file", "out.jsonl")[0]["ticket"]["body"] == "first"


def test_show_leaves_out_no_message_of_a_chat_that_the_guard_stopped(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"My lawyer\nWell?\n")))
    printed(main, "chat", "--model", "m", *DOMAIN)
    assert labelled("show")[0][1] == "My lawyer"


def test_show_prints_a_conversation_from_its_first_message_and_tells_ours_from_theirs():
    def write(text):
        return rows("run", "--text", text, "--customer=jo", "--conversation=talk", *RUN[2:])[0]

    write("My lawyer")
    rows("close", "talk", "--by", "kim")
    rows("deny", write("Finance")["proposals"][0]["id"], "--by", "kim")
    write(f"{UPDATE} It was approved.)")
    shown = labelled("show", "talk")
    assert [label for label, _ in shown] == ["Customer", "Customer", "Decision", "Customer"]
    assert shown[0][1] == "My lawyer" and "declined" in shown[2][1] and "approved" in shown[3][1]
    assert labelled("show", "talk", "--nth", "2") == shown[:2]
    assert "Finance" in json.dumps(rows("show", "talk")[0]["messages"])
