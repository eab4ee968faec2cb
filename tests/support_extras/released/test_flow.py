"""The scripted flow. A stand-in picks a thought, and then the first choice."""

import json

import pytest

from agent.conversation import Conversation
from agent.domain import handle
from agent.model import Model
from agent.support.domain import shop_domain
from eval.built_in import load_cases
from support_extras.conversations.cases import BUILT_IN, load_conversations
from support_extras.engine import transcript
from support_extras.engine.grammar import endings
from eval.__main__ import main
from support_extras.evals.results import digest, read_results
from support_extras.evals.suites import SUITES
from support_extras.released.cases import CORRECTED
from tests.helpers import ROOT, completion, use
from tests.shop import SHOP
from tools.ledger import Ledger
from tools.ticket import Ticket


def thinking(*thoughts):
    thoughts = list(thoughts)

    def backend(request):
        thought = "" if "" in request["thoughts"] else thoughts.pop(0)
        start = f" {thought}\n" if thought else ""
        name, schema = next(iter(request["thoughts"][thought].items()))
        if name == "refund_eligibility":
            order, items = schema["properties"].values()
            names = items["enum"][0] if "enum" in items else items["items"]["enum"]
            arguments = {"order_id": order["enum"][0], "items": names}
            text = f"{start}Action: {name} {json.dumps(arguments)}"
        else:
            text = next(whole for whole in endings(request).values() if whole.startswith(start))
        return completion(transcript.parse(text, request))

    return Model("stand-in.gguf", backend, agent="flow")


def flow_gate(ticket):
    gate = shop_domain(SHOP).gate(ticket, Ledger())
    gate.as_released = True
    return gate


def answer(customer, body, thought):
    return handle(
        shop_domain(SHOP), thinking(*thought.split("|")), Ticket(body=body, customer_id=customer)
    )


@pytest.mark.parametrize(
    "customer, body, thought, proposed, told",
    [
        ("cust_001", "where", "Delivery question.", [], "March 24"),
        ("cust_001", "back", "Return request.|Item named: none.", ["ord_1002"], "$22.50"),
        ("cust_001", "the kayak", "Return request.|Item named: kayak.", [], "Is that the one?"),
        ("cust_004", "back", "Return request.", [], "Which order"),
        ("cust_004", "the headlamps", "Return request.", ["ord_1008"], "$34.99"),
        ("cust_007", "the sleeping bag", "Refund request.", [], "30-day"),
        ("cust_001", "ord_1004", "Refund request.", [], "not found"),
        ("cust_001", "ord_1002", "Return question.", [], "can be refunded"),
        ("cust_002", "stop", "Cancel request.|Item named: none.", ["ord_1003"], "approval"),
        ("cust_002", "the socks", "Cancel request.", [], "already delivered"),
        ("cust_002", "the yoga mat", "Refund request.", [], "cancel it instead"),
        ("cust_002", "my money", "Refund status.", [], "no request"),
        ("", "ord_1001", "Delivery question.", [], "sign in"),
    ],
)
def test_what_follows_from_the_models_thought(customer, body, thought, proposed, told):
    run = answer(customer, body, thought)
    assert [p.details["order_id"] for p in run.proposals] == proposed and told in run.reply


def test_the_words_of_a_ticket_never_rule_a_thought_out():
    domain = shop_domain(SHOP)
    tickets = [Ticket(body=b, customer_id="cust_001") for b in ("hi", "cancel", "refund it")]
    first, *rest = (domain.hints(t, flow_gate(t), []) for t in tickets)
    assert rest == [first, first] and len(first["thoughts"]) > 10


def test_a_chat_confirms_the_order_before_it_acts():
    model, ticket = thinking(*["Cancel request."] * 2), Ticket(body="-", customer_id="cust_002")
    chat = Conversation.start(shop_domain(SHOP, chat=True), model, ticket, Ledger())
    asked = chat.send("stop it")
    assert not asked.proposals and "ord_1003" in asked.reply and "Is that the one?" in asked.reply
    assert chat.send("yes").outcome == "proposed"


def test_an_error_for_the_model_is_never_offered_as_a_reply():
    domain, ticket = shop_domain(SHOP), Ticket(body="Hello", customer_id="cust_001")
    gate = flow_gate(ticket)
    assert use(gate, "kb_search", query="").startswith("Bad arguments")
    assert "reply" not in domain.hints(ticket, gate, [])["thoughts"][""]


@pytest.mark.parametrize("suite, score", [("core", "21/21"), ("everyday", "18/19")])
def test_it_replays_its_own_recordings_and_is_called_scripted(suite, score, capsys):
    assert main(["--flow", "--replay-only", "--suite", suite]) == 0
    out = capsys.readouterr().out
    assert score in out and "scripted flow" in out


@pytest.mark.parametrize("more", [["--model", "hosted"], ["--domain", "examples/helpdesk.py"]])
def test_it_is_refused_where_it_would_not_be_the_flow(more, capsys):
    assert main(["--flow", *more]) == 2
    assert "scripted flow" in capsys.readouterr().err


def test_a_result_of_the_flow_goes_on_as_the_flow(tmp_path):
    out = tmp_path / "results.jsonl"
    assert main(["--flow", "--out", str(out)]) == 0
    out.write_bytes(b"".join(out.read_bytes().splitlines(keepends=True)[:3]))
    assert main(["--replay-only", "--out", str(out)]) == 0
    manifest, results = read_results(out)
    assert len(results) == 21 and {manifest.agent, *(r.run.agent for r in results)} == {"flow"}


def test_the_table_of_corrected_cases_names_todays_hashes():
    files = [*SUITES.values(), ROOT / "eval/unseen/held_out.json"]
    cases = [case for file in files for case in load_cases(file)]
    cases += load_conversations(BUILT_IN, SHOP).values()
    assert set(CORRECTED.values()) <= {digest(c.model_dump(exclude_defaults=True)) for c in cases}
