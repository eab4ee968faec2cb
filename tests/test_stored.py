"""The ledgers and traces that each release wrote open whole, and their work goes on.

`tests/stored/COMMIT/expected` is what that release itself read from them.
"""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from agent import traces
from agent.__main__ import main
from agent.domain import Domain, handle
from agent.run import Run
from agent.support.domain import shop_domain
from tests.helpers import ROOT, call, calls, says, scripted, start
from tools.ledger import Ledger
from tools.proposal import Action
from tools.ticket import Ticket

RELEASES = ["3f2ab21", "f6414e1", "f854802"]  # ledger formats 1, 2 and 3
LEDGER = Path(".support-agent/ledger.sqlite")
each_release = pytest.mark.parametrize("release", RELEASES, indirect=True)
latest = pytest.mark.parametrize("release", RELEASES[-1:], indirect=True)


@pytest.fixture
def release(request, tmp_path, monkeypatch):
    """Work in a copy, since opening a ledger changes it."""
    shutil.copytree(ROOT / "tests/stored" / request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))  # loading a domain file adds its folder
    Path("state").rename(LEDGER.parent)
    return request.param


def lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def assert_whole(now, was):
    """Keys may have been added since, but nothing is missing or changed."""
    if isinstance(was, dict):
        for key in was:
            assert_whole(now[key], was[key])
    elif isinstance(was, list):
        for pair in zip(now, was, strict=True):
            assert_whole(*pair)
    else:
        assert now == was


def assert_the_ledger_is_whole(rows):
    assert_whole(rows("approvals", "--all"), lines("expected/proposals.jsonl"))
    now, was = rows("escalations", "--all"), lines("expected/escalations.jsonl")
    assert_whole(*(sorted(each, key=lambda ticket: ticket["ticket_id"]) for each in (now, was)))


def say(text, customer, *steps, conversation=None, **more):
    model = scripted(*(calls(call(*step)) for step in steps), says("All right."))
    with closing(Ledger(LEDGER)) as ledger:
        ticket = Ticket(body=text, customer_id=customer, **more)
        return handle(shop_domain(), model, ticket, ledger, conversation=conversation)


def change_as_stored(statements):
    with closing(sqlite3.connect(LEDGER)) as db:
        db.executescript(statements)


@each_release
def test_a_ledger_opens_whole_and_again_once_it_is_upgraded(release, rows):
    for _ in range(2):
        assert_the_ledger_is_whole(rows)


KILLED_AT_EACH = """
import itertools, os, shutil, sqlite3, sys
from tools.ledger import Ledger
connect = sqlite3.connect
def doomed(*given, **options):
    db, count = connect(*given, **options), itertools.count(1)
    db.execute("PRAGMA cache_size = 1")  # so that half of the work is in the file by then
    db.set_trace_callback(lambda _: next(count) == statement and os._exit(9))
    return db
sqlite3.connect = doomed
for statement in itertools.count(1):
    os.mkdir(f"killed{statement}")
    copy = shutil.copy(sys.argv[1], f"killed{statement}")
    if not (pid := os.fork()):
        Ledger(copy)
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != 9:
        break
"""


@pytest.mark.skipif("not hasattr(os, 'fork')")
@each_release
def test_a_kill_at_any_statement_of_the_upgrade_loses_nothing(release):
    def contents(path):
        with closing(Ledger(path)) as ledger:
            tickets = ledger.escalations() + ledger.escalations(closed=True)
            return ledger.proposals(), [ticket | {"conversation": ""} for ticket in tickets]

    assert start("-c", KILLED_AT_EACH, LEDGER).communicate() == ("", "")
    killed, whole = list(Path().glob("killed*/ledger.sqlite")), contents(LEDGER)
    assert len(killed) > 20 and all(contents(path) == whole for path in killed)


@each_release
def test_processes_that_open_it_at_once_upgrade_it_once(release, rows):
    code = f"from tools.ledger import Ledger; Ledger({str(LEDGER)!r}).close()"
    assert [p.communicate() for p in [start("-c", code) for _ in range(3)]] == [("", "")] * 3
    assert_the_ledger_is_whole(rows)


@each_release
def test_a_pending_proposal_runs_once_and_a_decided_one_never(release, rows):
    stored = lines("expected/proposals.jsonl")
    stored = [row for row in stored if row["action"] in ("refund", "cancel", "room_booking")]
    booked = []
    for row in stored:
        is_a_room = row["action"] == "room_booking"
        command = ["approve", row["id"], *["--domain", "rooms/rooms.py"] * is_a_room]
        if row["status"] == "pending":
            [done] = rows(*command)
            assert done["status"] in ("paid", "done") and "carried out" in done["message"]
            booked += [row["id"]] * is_a_room
        assert main(command) == 1
    assert booked == (Path("booked.txt").read_text().split() if booked else [])


@pytest.mark.parametrize("release", RELEASES[:1], indirect=True)
def test_a_users_own_kind_of_proposal_in_format_1_runs_as_an_action_of_that_name(release):
    class Waiver(Action):
        customer_id: str
        order_id: str
        items: list[str]
        amount_cents: int
        shop: str

        def perform(self, idempotency_key):
            return f"waived {self.amount_cents}"

    with closing(Ledger(LEDGER)) as ledger:
        done = Domain("library", "", lambda *_: [], [Waiver]).approve(
            ledger, "p_fc4a803ed7d9", "kim"
        )
    assert done.receipt == "waived 100"


@each_release
def test_a_denial_has_a_message_that_shows_no_field(release, rows):
    for row in rows("approvals"):
        if not row["decided_by"]:
            [denied] = rows("deny", row["id"])
            name = row["wording"] or row["action"].replace("_", " ")
            assert denied["message"] == f"Your request ({name}) was declined by our team."


@each_release
def test_what_was_asked_for_cannot_be_asked_for_again(release):
    refunds = [row for row in lines("expected/proposals.jsonl") if row["action"] == "refund"]
    refunds = [row for row in refunds if not row["shop"]]  # those on the built-in shop
    for row in refunds:
        asked = {"order_id": row["order_id"], "items": row["items"]}
        run = say("Again.", row["customer_id"], ("issue_refund", asked))
        assert not run.proposals and "already" in run.calls[0].observation
    assert refunds


@each_release
def test_every_hand_over_can_be_closed(release, rows):
    for ticket in rows("escalations"):
        assert rows("close", ticket["ticket_id"], "--by", "kim")[0]["closed_by"] == "kim"
    assert not rows("escalations")


@each_release
def test_a_ticket_that_failed_leaves_the_list_once_it_is_answered(release, rows):
    [failed] = [ticket for ticket in rows("escalations") if ticket["reason"].startswith("error")]
    about = {name: failed[name] for name in ("ticket_id", "order_id")}
    assert say(failed["body"], failed["customer_id"], **about).outcome == "resolved"
    assert failed["ticket_id"] not in [ticket["ticket_id"] for ticket in rows("escalations")]


@each_release
def test_every_trace_opens_whole(release):
    path = LEDGER.with_name("traces.jsonl")
    for (_, row), was in zip(traces.rows(path), lines(path), strict=True):
        assert_whole(row, was)
        run = Run.model_validate(row)
        assert (run.reply, run.outcome, run.messages) == (
            was["reply"],
            was["outcome"],
            was["messages"],
        )
        assert traces.as_case(path, run.ticket_id)["ticket"]["body"]


# --- Conversations, which format 3 was the first to hold ---


@latest
def test_conversations_go_on(release):
    paid = say("And now?", "cust_002", conversation="paid")
    assert "The socks have holes" in str(paid.messages) and "was approved" in str(paid.messages)
    assert say("Hello?", "cust_001", conversation="with_a_person").outcome == "escalated"
    withdrawn = say("Stop.", "cust_002", ("withdraw_request", {}), conversation="pending")
    assert "running shoes) was withdrawn" in withdrawn.calls[0].observation


@latest
def test_a_request_made_from_an_email_address_can_be_taken_back(release):
    change_as_stored(
        "UPDATE conversations SET customer_id = 'two@example.com' WHERE id = 'pending'"
    )
    run = say("Stop.", "two@example.com", ("withdraw_request", {}), conversation="pending")
    assert "was withdrawn" in run.calls[0].observation


@latest
@pytest.mark.parametrize("closed", [False, True])
def test_a_turn_that_broke_off_is_not_sent_to_the_model_again(release, closed):
    change_as_stored("UPDATE escalations SET closed_by = 'kim', closed_at = 'then';" * closed)
    run = say("Hello?", "cust_001", conversation="c_5977839f9291e435")
    unanswered = [] if closed else ["Is anyone there?"]
    assert [m["content"] for m in run.messages[1:-1]] == [*unanswered, "Hello?"]
    assert run.remembered == 0  # so the guard has read them


@latest
def test_a_message_whose_turn_was_killed_is_listed(release, rows):
    change_as_stored("DELETE FROM entries WHERE number = 13")
    assert rows("escalations")[-1]["said"][-1]["text"] == "No, I will keep it."
