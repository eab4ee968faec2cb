import pytest

from guardrails.claims import sentences
from tests.desk import open_gate


@pytest.mark.parametrize(
    "name, arguments, advice",
    [
        ("grant", "{}", "Use one of: grant_access"),
        ("grant_access", '{"team": "wiki"}', "these keys: group"),
        ("grant_access", '{"group": true}', "valid string"),
        ("grant_access", '{"group": "wi', "Invalid JSON"),
        ("grant_access", '{"group": "wiki", "user": "kim"}', "user"),
    ],
)
def test_a_bad_call_says_how_to_mend_it(name, arguments, advice):
    gate = open_gate()
    assert advice in gate.execute(name, arguments).text
    assert not gate.calls[0].ok and not gate.ledger.proposals()
    assert sentences(gate.calls[0].observation) == []  # none of it may be quoted to a customer
