from support_extras.released.agent import EXAMPLES, PROMPT
from support_extras.released.state import decision_state
from tests.helpers import use
from tests.shop import SHOES, SHOP, TICKET, assert_no_case_is_in, open_gate, propose
from tools.ticket import Ticket


def allowed(gate, since=0, ticket=None):
    return decision_state(SHOP, ticket or gate.ticket, gate, since).allowed


def items(schema):
    return schema["anyOf"][0]["properties"]["items"]["items"]["enum"]


def test_each_call_opens_the_next():
    gate = open_gate()
    assert set(allowed(gate)) == {"order_lookup", "escalate_to_human"}
    use(gate, "order_lookup", order_id="ord_1004")
    assert items(allowed(gate)["refund_eligibility"]) == ["running shoes", "socks"]
    assert "issue_refund" not in allowed(gate)
    use(gate, "refund_eligibility", **SHOES)
    assert items(allowed(gate)["issue_refund"]) == ["running shoes"]
    use(gate, "issue_refund", **SHOES)
    assert set(allowed(gate)) == {"reply", "escalate_to_human"}
    [sentence] = allowed(gate)["reply"]["sentences"]
    assert "$74.00" in sentence


def test_a_reply_cannot_give_a_refund_and_leave_out_a_refusal():
    gate = open_gate(Ticket(body="Refund all of ord_1007.", customer_id="cust_004"))
    use(gate, "refund_eligibility", order_id="ord_1007", items=["ski goggles", "wool hat"])
    use(gate, "issue_refund", order_id="ord_1007", items=["wool hat"])
    [reply] = allowed(gate)["reply"]["sentences"]
    assert "final sale" in reply and "$19.00" in reply


def test_what_the_customer_wants_does_not_change_the_choices():
    question = TICKET.model_copy(update={"body": "When did it come? I do not want a refund."})
    gates = [open_gate(), open_gate(question)]
    for gate in gates:
        use(gate, "order_lookup", order_id="ord_1004")
    assert allowed(gates[0]) == allowed(gates[1])


def test_an_empty_search_leaves_only_the_hand_over():
    gate = open_gate(Ticket(body="Do you sell zebras?"))
    assert allowed(gate)["reply"] == {}
    use(gate, "kb_search", query="zebras")
    assert set(allowed(gate)) == {"escalate_to_human"}


def test_a_later_turn_may_read_the_order_again_but_proposes_only_once():
    gate = open_gate()
    use(gate, "order_lookup", order_id="ord_1004")
    later = Ticket(body="Refund them after all.", customer_id="cust_002")
    assert {"order_lookup", "refund_eligibility", "reply"} <= set(allowed(gate, 1, later))
    propose(gate)
    assert "issue_refund" not in allowed(gate, 1, later)


def test_no_case_is_in_the_prompt():
    assert_no_case_is_in(PROMPT + EXAMPLES)
