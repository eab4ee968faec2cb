"""What is particular to the shop's evals: its suites, and which of its agents a file needs."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent.domain import Domain
from agent.model import Model
from agent.model.recording import Recording
from agent.model.seam import DEFAULT_MODEL, SMOLLM2
from agent.support.domain import shop_domain
from eval.built_in import BUILT_IN, RECORDINGS
from eval.cases import Case, cases_of
from support_extras.evals.plan import plan
from support_extras.evals.results import Manifest, digest, read_results
from support_extras.released import flow
from tools.files import InputError
from tools.shop import Shop

SUITES = {"core": BUILT_IN, "everyday": BUILT_IN.with_name("everyday.json")}
_RECORDINGS = {
    "core": RECORDINGS,
    "everyday": BUILT_IN.with_name("everyday.jsonl"),
    "chat": Path(__file__).parents[1] / "conversations" / "recordings.jsonl",
}


def choose_agent(options: Namespace, shop: Shop, suite: str) -> tuple[Domain, Path]:
    """The domain to run and its shipped recordings. Files of release 0.1 select that release's."""
    chat = suite == "chat"
    resumed = options.out and options.out.exists() and options.out.stat().st_size
    manifest = read_results(options.out)[0] if resumed else None
    # A part of a file can only be recorded again with the agent that made the rest.
    reads = not (options.live or options.record) or (options.record and options.only)
    if manifest:
        released = not manifest.domain
        if manifest.model == SMOLLM2:
            options.model = options.model or SMOLLM2
    elif reads and options.recordings and options.recordings.exists():
        recording = Recording(options.recordings)
        released = recording.domains == {""}
        if recording.models == {SMOLLM2}:
            options.model = options.model or SMOLLM2
    else:
        released = reads and options.model == SMOLLM2 and suite != "everyday"
    unusual = (
        released or options.cases or options.shop or options.model not in (None, DEFAULT_MODEL)
    )
    if (
        options.record
        and not options.recordings
        and (unusual or getattr(options, "customer_model", None))
    ):
        raise InputError("That would replace the built-in recordings. Add --recordings FILE.")
    if not released:
        scripted = manifest.agent != "loop" if manifest else getattr(options, "flow", False)
        return shop_domain(shop, chat=chat), (flow.RECORDINGS if scripted else _RECORDINGS)[suite]
    from support_extras.released import agent

    if chat:
        return agent.released_domain(shop, agent.CHAT_EXAMPLES), agent.CHAT_RECORDINGS
    return agent.released_domain(shop), agent.RECORDINGS


def shop_hash(shop: Shop) -> str:
    # Without defaults, so that a new optional field does not set old runs apart.
    return digest(shop.model_dump(exclude_defaults=True))


def chosen_cases(options: Namespace, shop: Shop) -> dict[str, Case]:
    return cases_of(shop_domain(shop), options.cases or BUILT_IN, options.only)


def manifest_for(
    model: Model, shop: Shop, cases: dict[str, Case], examples: str | None = None, **more: Any
) -> Manifest:
    """Of a run on the agent of release 0.1."""
    from support_extras.released.agent import EXAMPLES, released_domain

    domain = released_domain(shop, EXAMPLES if examples is None else examples)
    return plan(
        replace(model, agent=""), domain, cases, False, **{"shop_hash": shop_hash(shop)} | more
    )
