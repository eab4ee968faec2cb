"""Messages, outages, decisions, take-backs and `close` in a random order, with kills anywhere.

Two things hold throughout: every message is answered or listed for a person, and nothing is
performed twice or unapproved.
"""

import random
from contextlib import suppress

import pytest

from guardrails.approval import Refused, deny
from tests.agent.fees import Desk, Killed, Waiver, after_a_call, down, killed, obey, performed
from tools.files import InputError

ORDERS = ["waive 5", "waive 75", "waive 80", "withdraw", "withdraw 2", "person", "lawyer", "Hi"]
MODELS = [obey] * 4 + [down, killed, after_a_call(down), after_a_call(killed)]


class Fused:
    """The ledger's connection, in a process that is killed after `fuse` more statements."""

    def __init__(self, connection):
        self.connection, self.fuse = connection, -1

    def __enter__(self):
        return self.connection.__enter__()

    def __exit__(self, *error):
        return self.connection.__exit__(*error)

    def execute(self, statement, values):
        self.fuse -= 1
        if self.fuse == 0:
            raise Killed
        return self.connection.execute(statement, values)


class World:
    """Keeps its own account of what customers and staff did, to hold the ledger against."""

    def __init__(self, seed, monkeypatch):
        self.dice, self.desk = random.Random(seed), Desk()
        self.ledger = self.desk.ledger
        self.ledger._db._db = self.process = Fused(self.ledger._db._db)
        self.sent, self.stored = [], set()
        self.replied_to, self.read_by_staff = set(), set()
        self.last_list, self.approved, self.ended, self.calls_checked = [], set(), {}, 0
        perform = Waiver.perform

        def unreliable(action, key):
            receipt = perform(action, key)
            self.dice.choice([str] * 4 + [killed, down])(key)
            return receipt

        monkeypatch.setattr(Waiver, "perform", unreliable)

    def step(self):
        act = self.dice.choice([self.write] * 5 + [self.decide, self.list, self.close] * 2)
        self.process.fuse = self.dice.choice([-1, -1, self.dice.randint(1, 40)])
        with suppress(Killed, Refused):
            act()
        self.process.fuse = -1

    def write(self):
        dice, number, who = self.dice, len(self.sent), self.dice.choice(["jo", "al"])
        message = f"{dice.choice(ORDERS)} #{number}", dice.choice([who, who, None]), who
        if self.sent and dice.random() < 0.2:
            message = dice.choice(self.sent)  # delivered again
        self.sent.append(message)
        text, model = message[0], dice.choice(MODELS)

        def backend(request):
            self.stored.add(text)
            reply = model(request)
            if "Noted." in str(reply):
                self.replied_to.update(str(m.get("content")) for m in request["messages"])
            return reply

        if run := self.desk.send(*message, backend, ticket_id=text):
            self.stored.add(text)
            assert run.error in (None, "HTTP 503: down")
            others = {words for words, _, sender in self.sent if sender != message[2]}
            assert not others & {m.get("content") for m in run.messages}

    def decide(self):
        if proposals := self.ledger.proposals():
            proposal, dollars = self.dice.choice(proposals[-3:]), self.dice.choice([0, 40, None])
            if dollars == 0:
                deny(self.ledger, proposal.id, "kim")
            else:
                dollars = dollars or proposal.details["dollars"]
                self.approved.add((proposal.id, dollars))
                self.desk.approve(proposal, dollars=dollars)

    def list(self):
        self.last_list = self.ledger.escalations()
        self.read_by_staff |= words_in(self.last_list)

    def close(self):
        """From the last list, however old it is by now."""
        if self.last_list:
            with suppress(InputError):  # it is no longer waiting
                self.desk.close(self.dice.choice(self.last_list)["conversation"])

    def check_the_messages(self):
        hand_overs = self.ledger.hand_overs
        listed = words_in(hand_overs._listed(hand_overs._open_rows()))  # nobody sees this list
        closed = words_in(t for t in hand_overs.closed() if t["closed_by"] == "kim")
        assert self.stored <= self.replied_to | listed | (closed & self.read_by_staff)

    def check_the_actions(self):
        proposals = {proposal.id: proposal for proposal in self.ledger.proposals()}
        for key, dollars in performed[self.calls_checked :]:
            assert key not in self.ended, "performed after it was done, denied or withdrawn"
            assert dollars < 20 or (key, dollars) in self.approved
            assert proposals[key].decided_by and proposals[key].details["dollars"] == dollars
        self.calls_checked = len(performed)
        for key, proposal in proposals.items():
            if key in self.ended or proposal.status != "pending":
                assert self.ended.setdefault(key, proposal.status) == proposal.status
                assert proposal.performed == (key in dict(performed))
        # Policy gives no more waivers than messages asked for, however often each was tried.
        asked = {text for text, _, _ in self.sent if text.startswith("waive 5")}
        assert len({key for key, dollars in performed if dollars == 5}) <= len(asked)


def words_in(tickets):
    return {m["text"] for ticket in tickets for m in ticket["said"] if m["from"] == "customer"}


@pytest.mark.parametrize("seed", range(20))
def test_every_message_is_answered_or_listed_and_nothing_runs_twice_or_unapproved(
    seed, monkeypatch
):
    world = World(seed, monkeypatch)
    for _ in range(100):
        world.step()
        world.check_the_messages()
        world.check_the_actions()
    assert world.replied_to and world.read_by_staff and world.ended
