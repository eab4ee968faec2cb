"""The manifest that says what an eval will run."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agent.commands.options import positive
from agent.domain import Domain
from agent.model import Json, Model
from eval.cases import tools_of
from eval.replay import Replies
from support_extras.evals.results import Manifest, code_version, digest
from tools.shop.records import load_shop
from tools.ticket import Ticket


def add_result_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--trials", type=positive, default=1, metavar="N", help="run each case N times")
    add("--jobs", type=positive, default=1, metavar="N", help="how many at once (hosted models)")
    add("--out", type=Path, metavar="FILE", help="store the results here, or resume them")


def plan_for(
    options: Namespace,
    domain: Domain,
    cases: Mapping[str, BaseModel],
    replies: Replies,
    settings: Json | None = None,
) -> Manifest:
    return plan(
        replies.model,
        domain,
        cases,
        shop_hash="" if options.domain else shop_hash(options.shop),
        settings=settings or {},
        source="recordings" if replies.replays else "live",
        trials=options.trials,
        jobs=1 if replies.model.embedded else options.jobs,
    )


def plan(model: Model, domain: Domain, cases: Mapping[str, BaseModel], **more: Any) -> Manifest:
    ticket = getattr(next(iter(cases.values()), None), "ticket", Ticket(body="any"))
    usual = {
        "model": public_name(model),
        "domain": domain.name,
        "agent": "loop",
        "params": model.params,
        "prompt_hash": digest([domain.prompt, domain.examples if model.embedded else ""]),
        "tools_hash": digest([tool.schema() for tool in tools_of(domain, ticket)]),
        # Without defaults, so that a new optional field does not set old runs apart.
        "cases": {name: digest(c.model_dump(exclude_defaults=True)) for name, c in cases.items()},
        "code_version": code_version(),
    }
    return Manifest.model_validate(usual | more)


def public_name(model: Model) -> str:
    """Results get shared, so they hold no path."""
    return Path(model.name).name if model.embedded else model.name


def shop_hash(file: Path | None) -> str:
    return digest(load_shop(file).model_dump(exclude_defaults=True))
