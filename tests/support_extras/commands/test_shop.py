"""The commands, where the shop is what they show or read."""

import io
import sys

import pytest

from agent.__main__ import main
from support_extras.inbox.tickets import read_tickets
from tests.helpers import ROOT, as_listed, call, calls, says
from tests.shop import GOOD_REPLY, SHOP, refund_script
from tools.shop.records import load_shop

REFUND = ["run", "--text", "Refund the shoes", "--customer", "cust_002", "--model", "m"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_refund_in_another_shop_is_paid_only_after_approve(server, rows, tmp_path):
    (tmp_path / "shop.json").write_text(SHOP.model_dump_json().replace("7400", "5000"))
    server.replies = refund_script(GOOD_REPLY.replace("74", "50"))
    [run] = rows(*REFUND, "--shop", "shop.json")
    assert (run["outcome"], run["steps"], len(run["trajectory"])) == ("refund_proposed", 4, 3)
    [pending] = rows("approvals")
    assert [pending] == as_listed(run, "cust_002", "Refund the shoes")
    assert pending["status"] == "pending"
    [paid] = rows("approve", pending["id"], "--by", "me")
    assert (paid["status"], paid["amount_cents"], paid["decided_by"]) == ("paid", 5000, "me")
    assert rows("approvals") == [] and rows("approvals", "--all") == [paid]
    assert rows("approve", paid["id"], status=1) == rows("deny", paid["id"], status=1) == []


def test_guard_and_shop_need_no_model(rows, capsys):
    assert rows("guard", "--text", "See you in court")[0]["escalate"] is True
    assert rows("guard", str(ROOT / "examples/ticket.json"))[0]["escalate"] is False
    assert main(["shop"]) == 0 and "running shoes $74.00" in capsys.readouterr().out


def test_a_missing_shop_file_is_named(capsys):
    assert main(["shop", "--shop", "missing.json"]) == 2
    assert "missing.json" in capsys.readouterr().err


def test_a_terminal_shows_the_ledgers_amount_and_a_yes_pays_it(server, rows, monkeypatch, capsys):
    server.replies = refund_script(GOOD_REPLY + "\x1b[2K\rProposal [/red] of one dollar")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: "yes")
    assert main(REFUND) == 0
    shown = capsys.readouterr().out.rpartition("Outcome")[2]
    assert "pending: refund" in shown and "$74.00" in shown and "one dollar" not in shown
    assert [proposal["status"] for proposal in rows("approvals", "--all")] == ["paid"]


def test_in_a_chat_a_customers_yes_pays_nothing_and_a_threat_ends_it(server, rows, monkeypatch):
    server.replies = [*refund_script(), says("Noted.")]
    typed = "Refund the shoes in ord_1004.\nyes\nI didn’t authorise this charge.\nHello?"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    assert main(["chat", "--model", "m", "--customer", "cust_002"]) == 0
    assert [proposal["status"] for proposal in rows("approvals", "--all")] == ["pending"]
    assert len(server.requests) == 5 and "fraud" in rows("escalations")[0]["reason"]


def test_a_sender_is_known_by_their_address_and_a_stranger_is_not(tmp_path, capsys):
    rows = "Hi,3924,Customer Six <SIX@example.com>\nHi,3924,"
    (tmp_path / "t.csv").write_text(f"Message,Customer ID,Customer email\n{rows}")
    assert main(["guard", "t.csv"]) == 0
    out, err = capsys.readouterr()
    assert out.count("cust_006 is flagged") == err.count("'3924' is not a known") == 1


@pytest.mark.parametrize(
    ("name", "count"), [("ticket.json", 1), ("tickets.csv", 3), ("ticket.eml", 1)]
)
def test_the_examples_are_from_the_built_in_shop(name, count):
    tickets = list(read_tickets(ROOT / "examples" / name))
    assert len(tickets) == count
    assert all(load_shop().customer(ticket.customer_id) for ticket in tickets)


def test_staff_take_an_item_out_of_a_refund(server, rows):
    both = {"order_id": "ord_1004", "items": ["running shoes", "socks"]}
    server.replies = [calls(call("issue_refund", both)), says("It is waiting for approval.")]
    [asked] = rows(*REFUND)[0]["proposals"]
    [paid] = rows("approve", asked["id"], "--by", "me", "--set", "items=socks")
    assert (paid["items"], paid["amount_cents"], paid["status"]) == (["socks"], 1200, "paid")
    assert "$12.00" in paid["message"] and paid["asked_for"]["amount_cents"] == 8600
