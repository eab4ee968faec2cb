"""Approving other values than were asked for, and what the customer hears of a decision."""

from datetime import UTC, datetime, timedelta
from typing import ClassVar

import pytest

from guardrails.approval import Refused, deny
from tests.agent.fees import Desk, Waiver, domain_with, performed


def asked(kind=Waiver, **changes):
    desk = Desk(domain=domain_with(kind, **changes))
    return desk, desk.send("waive 75").proposals[0]


def test_what_was_changed_is_what_runs_and_what_the_customer_is_told():
    desk, proposal = asked()
    done = desk.approve(proposal, dollars=40)
    assert performed == [(proposal.id, 40)] and done.decision_reason == "approved with changes"
    assert (done.details["dollars"], done.asked_for["dollars"]) == (40, 75)
    assert "dollars: 40 (they asked for 75)" in done.describe()
    assert "40" in done.message and "75" not in done.message
    assert done.message in str(desk.send("Well?").messages)


def test_to_change_a_value_to_itself_is_no_change():
    desk, proposal = asked()
    done = desk.approve(proposal, dollars=75)
    assert done.asked_for is None and "changed" not in done.message


@pytest.mark.parametrize(
    "changes, why",
    [
        ({"dollars": 0}, "greater than 0"),
        ({"dollars": "forty"}, "valid integer"),
        ({"dollars": 13}, "nobody may waive 13"),
        ({"dolars": 40}, "no field dolars, only user, dollars"),
    ],
)
def test_a_change_is_held_to_the_actions_own_rules(changes, why):
    desk, proposal = asked()
    with pytest.raises(Refused, match=why):
        desk.approve(proposal, **changes)
    assert (desk.ledger.proposals(), performed) == ([proposal], [])


def test_a_change_cannot_make_a_second_of_what_is_already_requested():
    desk, proposal = asked()
    desk.send("waive 40")
    with pytest.raises(Refused, match="already requested"):
        desk.approve(proposal, dollars=40)
    assert desk.ledger.get(proposal.id) == proposal and not desk.send("waive 75").proposals


def test_an_approval_that_broke_off_is_finished_with_the_values_that_were_decided(monkeypatch):
    desk, proposal = asked()
    with monkeypatch.context() as outage, pytest.raises(Refused, match="but it failed"):
        outage.setattr(Waiver, "perform", lambda *_: 1 / 0)
        desk.approve(proposal, dollars=40)
    assert "team" not in str(desk.ledger.conversations.said("c1"))
    with pytest.raises(Refused, match="with other values"):
        desk.approve(proposal, dollars=50)
    assert desk.approve(proposal).asked_for["dollars"] == 75 and performed == [(proposal.id, 40)]


def test_wording_that_raises_does_not_get_a_thing_done_again():
    class Careless(Waiver):
        def tell_customer(self, fate, receipt):
            return {"denied": "No.", "withdrawn": "Withdrawn."}[fate]

    desk, proposal = asked(Careless)
    done = desk.approve(proposal)
    assert (done.status, done.receipt) == ("done", "receipt") and "carried out" in done.message


@pytest.mark.parametrize("decision", ["approve", "deny", "change", "withdraw", "ask again"])
def test_a_field_for_staff_never_reaches_the_customer_or_the_model(decision):
    class Flagged(Waiver):
        risk: str = "chancer"

    desk, proposal = asked(Flagged)
    {
        "approve": lambda: desk.approve(proposal),
        "deny": lambda: deny(desk.ledger, proposal.id, "kim", "a chancer"),
        "change": lambda: desk.approve(proposal, staff_note="chancer", risk="a real chancer"),
        "withdraw": lambda: desk.send("withdraw"),
        "ask again": lambda: desk.send("waive 75"),
    }[decision]()
    assert "chancer" not in str([desk.send("Well?").messages, desk.ledger.conversations.said("c1")])


@pytest.mark.parametrize("decided", [False, True])
@pytest.mark.parametrize("first, second", [("jo", "al"), ("jo", "JO"), ("jo", ""), ("", "")])
def test_another_customers_request_is_not_shown_to_one_who_asks_for_the_same(
    first, second, decided
):
    class OnlyOne(Waiver):
        once: ClassVar[bool] = True

        def unique_by(self):
            return [(self.dollars,)]

        def in_words(self):
            return "a private matter"

    desk = Desk(domain=domain_with(OnlyOne))
    [proposal] = desk.send("waive 75", None, first).proposals
    if decided:
        desk.approve(proposal)
    run = desk.send("waive 75 please", None, second)
    assert "already requested" in run.calls[0].observation and "private" not in str(run.messages)
    assert len(desk.ledger.proposals()) == 1


def test_a_spanish_desk_words_its_own_hand_overs_and_decisions():
    class Condonacion(Waiver):
        def tell_customer(self, fate, receipt):
            fates = {"approved": "aprobada", "denied": "rechazada", "withdrawn": "retirada"}
            return f"Su solicitud de {self.dollars} $ fue {fates.get(fate, 'tramitada')}."

    desk, proposal = asked(Condonacion, hand_over_reply="Le atenderá una persona.")
    desk.approve(proposal, dollars=40)
    deny(desk.ledger, desk.send("waive 80").proposals[0].id, "kim")
    for text in "waive 90", "withdraw 3", "waive 5":
        desk.send(text)
    assert [p.message.removeprefix("Su solicitud de ") for p in desk.ledger.proposals()] == [
        "40 $ fue aprobada.",
        "80 $ fue rechazada.",
        "90 $ fue retirada.",
        "5 $ fue tramitada.",
    ]
    assert desk.send("person").reply == desk.send("¿Hola?").reply == "Le atenderá una persona."


@pytest.mark.parametrize("decide", [Desk.approve, lambda desk, p: deny(desk.ledger, p.id, "kim")])
@pytest.mark.parametrize("ticket_id, asks_anew", [("", True), ("m1", False)])
def test_the_same_words_ask_anew_after_a_decision_unless_it_is_the_same_ticket(
    decide, ticket_id, asks_anew
):
    desk = Desk()
    decide(desk, desk.send("waive 75", None, ticket_id=ticket_id).proposals[0])
    assert bool(desk.send("waive 75", None, ticket_id=ticket_id).proposals) == asks_anew


def test_where_policy_decided_the_same_words_ask_anew_a_day_later():
    desk = Desk()
    [done] = desk.send("waive 5", None).proposals
    assert not desk.send("waive 5", None).proposals
    with desk.ledger.transaction():
        desk.ledger.update(done, decided_at=(datetime.now(UTC) - timedelta(hours=25)).isoformat())
    desk.send("waive 5", None)
    assert desk.statuses() == ["done", "done"] and len(set(performed)) == 2


def test_two_customers_whose_tickets_share_an_id_each_get_their_own():
    class OneAtATime(Waiver):
        def unique_by(self):
            return [(self.dollars,)]

    desk = Desk(domain=domain_with(OneAtATime))
    for who in "jo", "al":
        desk.approve(desk.send("waive 75", None, who, ticket_id="1").proposals[0])
    assert len(set(performed)) == 2
