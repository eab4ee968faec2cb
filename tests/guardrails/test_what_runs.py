"""What runs is what the approver saw, whatever pydantic features the action uses."""

import json
import random
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any
from uuid import UUID

import pytest
from pydantic import AfterValidator, BaseModel, Field, PlainSerializer, SecretStr, create_model

from agent.domain import Domain, handle
from guardrails.approval import Refused
from tests.helpers import call, calls, says, scripted, start
from tools.contracts import Arguments, Tool
from tools.files import InputError
from tools.ledger import Ledger
from tools.proposal import Action
from tools.ticket import Ticket

performed = []


class Pay(Action):
    def perform(self, idempotency_key):
        performed.append(dict(self))
        return "paid"


class Size(Enum):
    SMALL, LARGE = "s", "l"


class Line(BaseModel):
    cents: int
    tags: set[str] = set()


class Scaled(BaseModel):
    cents: Annotated[int, AfterValidator(lambda n: n * 100)]


def propose(action):
    kind, ledger = type(action), Ledger()
    tool = Tool("pay", "", Arguments, kind, lambda _: action, needs_approval=True)
    domain = Domain("bank", "", lambda *_: [tool], [kind])
    model = scripted(calls(call("pay", {})), says("It is waiting for approval."))
    return handle(domain, model, Ticket(body="Pay"), ledger), domain, ledger


def words(rng):
    return {rng.choice(["ü", "a\nb", "", '"', "😀"]) + str(n) for n in range(rng.randrange(5))}


SOUND = [
    (int, lambda rng: rng.randrange(-(10**20), 10**20)),
    (float, lambda rng: rng.random() * 10 ** rng.randrange(-9, 9)),
    (Decimal, lambda rng: Decimal(rng.randrange(10**6)) / 100),
    (date, lambda rng: date(2026, 1, rng.randrange(1, 32))),
    (datetime, lambda rng: datetime(2026, 1, 1) + timedelta(seconds=rng.random() * 10**6)),
    (timedelta, lambda rng: timedelta(minutes=rng.randrange(10**4))),
    (UUID, lambda rng: UUID(int=rng.getrandbits(128))),
    (Size, lambda rng: rng.choice(list(Size))),
    (set[str], words),
    (tuple[str, ...], lambda rng: tuple(words(rng))),
    (dict[int, frozenset[str]], lambda rng: {1: frozenset(words(rng))}),
    (list[Line], lambda rng: [Line(cents=rng.randrange(99), tags=words(rng))]),
    (int | None, lambda rng: rng.choice([None, 3])),
    (Annotated[str, Field(alias="Other name"), AfterValidator(str.lower)], lambda rng: "Jo"),
]
UNSOUND = [
    (Annotated[int, AfterValidator(lambda n: n * 100)], lambda rng: 5),
    (list[Scaled], lambda rng: [Scaled(cents=5)]),
    (SecretStr, lambda rng: "hunter2"),
    (dict[str, Any], lambda rng: {"key": SecretStr("hunter2")}),
    (Annotated[int, Field(default=0, exclude=True)], lambda rng: 5),
    (Annotated[str, PlainSerializer(lambda text: "****")], lambda rng: "1234"),
    (float | None, lambda rng: float("nan")),
]


@pytest.mark.parametrize("seed", range(60))
def test_it_runs_with_the_values_that_were_proposed_or_is_refused_at_once(seed):
    rng = random.Random(seed)
    chosen = rng.sample(SOUND, 4) + ([rng.choice(UNSOUND)] if seed % 2 else [])
    kind = create_model("Mixed", __base__=Pay, **{f"f{n}": t for n, (t, _) in enumerate(chosen)})
    names = [field.alias or name for name, field in kind.model_fields.items()]
    action = kind(**{name: make(rng) for name, (_, make) in zip(names, chosen, strict=True)})
    run, domain, ledger = propose(action)
    if seed % 2:
        assert (run.outcome, ledger.proposals()) == ("error", [])
        assert "Mixed cannot be proposed" in run.error and "f4" in run.error
        assert "hunter2" not in run.model_dump_json()
    else:
        domain.approve(ledger, run.proposals[0].id, "me")
        assert performed.pop() == dict(action)


class WithFee(Pay):
    cents: int

    def model_post_init(self, context):
        self.cents += 30


def test_a_fee_that_would_be_added_twice_is_refused():
    assert "cents changes" in propose(WithFee(cents=500))[0].error


def test_a_proposal_that_is_stored_already_is_checked_at_approval():
    run, _, ledger = propose(create_model("WithFee", __base__=Pay, cents=int)(cents=500))
    with pytest.raises(Refused, match="cents changes"):
        Domain("bank", "", lambda *_: [], [WithFee]).approve(ledger, run.proposals[0].id, "me")


async def later(self, idempotency_key): ...


def lazily(self, idempotency_key):
    yield "paid"


@pytest.mark.parametrize("perform", [later, lazily])
def test_a_perform_that_a_call_would_not_run_is_refused_with_its_domain(perform):
    with pytest.raises(InputError, match="Lazy.perform is async or a generator"):
        Domain("bank", "", lambda *_: [], [type("Lazy", (Action,), {"perform": perform})])


def test_keys_that_would_be_ignored_are_refused_with_their_domain():
    with pytest.raises(InputError, match="Name it unique_by"):
        Domain("bank", "", lambda *_: [], [type("Keyed", (Pay,), {"keys": lambda self: []})])


TAGGED = """
from tools.ledger import Ledger, Origin
from tools.proposal import Action
from tools.ticket import Ticket
class Tag(Action):
    tags: set[str]
print(Ledger().propose(Tag(tags=set("abcdefgh")), Origin(Ticket(body="Hi"))).model_dump_json())
"""


def test_a_set_gives_the_same_proposal_in_every_process(monkeypatch):
    printed = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed.append(json.loads(start("-c", TAGGED).communicate()[0]))
    assert printed[0] == printed[1]
