"""One action under races, kills and slow providers. Subclass it for an action of yours."""

from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest

from guardrails.approval import Refused, deny
from tests import desk
from tests.helpers import start
from tools.ledger import Ledger
from tools.ticket import Ticket

# `path` lets another process import it, and `provider` names the function that does the deed.
UnderTest = namedtuple("UnderTest", "path ask approve provider")


def ask(ledger):
    proposal = desk.propose(desk.open_gate(ledger=ledger))
    return proposal and proposal.id


GRANT = UnderTest(
    "tests.guardrails.test_exactly_once:GRANT", ask, desk.domain.approve, (desk.Grant, "perform")
)

PROCESS = """
import itertools, os, sys
from pkgutil import resolve_name
from tests.guardrails.test_exactly_once import *
action, ledger = resolve_name(sys.argv[1]), Ledger(Path("ledger.sqlite"))
setattr(*action.provider, lambda *_: print("performing", flush=True) or provider())
"""


KILLED_AT_EACH = """
provider = lambda: "receipt"
ledger.close()
for statement in itertools.count(1):
    print("|", flush=True)
    if not (pid := os.fork()):
        ledger, count = Ledger(Path(f"{statement}.sqlite")), itertools.count(1)
        ledger._db._db.set_trace_callback(lambda _: next(count) == statement and os._exit(9))
        action.approve(ledger, action.ask(ledger), "first")
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != 9:
        break
"""


RACER = """
provider = lambda: Event().wait(0.3) or "receipt"
print("proposed" if action.ask(ledger) else "", flush=True)
action.approve(ledger, ledger.proposals()[0].id, "me")
"""


class TestExactlyOnce:
    @pytest.fixture
    def action(self):
        return GRANT

    def test_of_racing_processes_one_proposes_and_one_performs(self, ledger, action):
        racers = [start("-c", PROCESS + RACER, action.path) for _ in range(4)]
        output = [racer.communicate() for racer in racers]
        assert sorted("".join(out for out, _ in output).split()) == ["performing", "proposed"]
        assert sorted(racer.returncode for racer in racers) == [0, 1, 1, 1]
        assert sum("was already" in err for _, err in output) == 3

    @pytest.mark.skipif("not hasattr(os, 'fork')")
    def test_a_process_killed_at_any_statement_loses_nothing_and_performs_once(
        self, ledger, action
    ):
        out, err = start("-c", PROCESS + KILLED_AT_EACH, action.path).communicate()
        *killed, whole = out.split("|")[1:]
        assert len(killed) > 10 and whole.split() == ["performing"] and not err
        for statement, performed in enumerate(killed, 1):
            with closing(Ledger(Path(f"{statement}.sqlite"))) as left:
                action.ask(left)
                [proposal] = left.proposals()
                if performed.strip():  # the provider was called, so the decision must be stored
                    with pytest.raises(Refused, match="approved by first"):
                        deny(left, proposal.id, "second")
                done = action.approve(left, proposal.id, "second")
                assert done.performed and done.receipt.endswith(proposal.id)

    def test_a_process_killed_inside_the_provider_can_be_finished(self, ledger, action):
        proposal_id = action.ask(ledger)
        code = f"provider = Event().wait\naction.approve(ledger, {proposal_id!r}, 'first')"
        victim = start("-c", PROCESS + code, action.path)
        assert victim.stdout.readline() == "performing\n"
        victim.kill()
        victim.communicate()
        assert action.approve(ledger, proposal_id, "second").decided_by == "first"
        assert not list(Path().rglob("*.lock"))

    @pytest.mark.parametrize("in_memory", [False, True])
    def test_a_slow_provider_holds_up_only_its_own_proposal(
        self, ledger, action, in_memory, monkeypatch
    ):
        ledger = Ledger() if in_memory else ledger
        proposal_id, inside, go_on, calls = action.ask(ledger), Event(), Event(), []

        def provider(*given):
            calls.append(given)
            inside.set()
            assert go_on.wait(20), "the other work was held up"
            return "receipt"

        monkeypatch.setattr(*action.provider, provider)
        with ThreadPoolExecutor() as pool:
            first = pool.submit(action.approve, ledger, proposal_id, "me")
            inside.wait()
            second = pool.submit(action.approve, ledger, proposal_id, "me")
            talk = ledger.get(proposal_id).conversation
            ledger.escalate(Ticket(body="Help"), talk, "upset", failed=False)
            with pytest.raises(Refused, match="already approved"):
                deny(ledger, proposal_id, "you")
            go_on.set()
            assert (first.result().receipt, first.result().handed_over) == ("receipt", True)
            assert isinstance(second.exception(), Refused) and len(calls) == 1

    def test_a_provider_that_fails_keeps_the_decision_and_is_retried(
        self, ledger, action, monkeypatch
    ):
        proposal_id = action.ask(ledger)
        with monkeypatch.context() as patch, pytest.raises(Refused, match="ZeroDivisionError"):
            patch.setattr(*action.provider, lambda *_: 1 / 0)
            action.approve(ledger, proposal_id, "first")
        assert action.approve(ledger, proposal_id, "second").decided_by == "first"
        assert action.ask(ledger) is None
