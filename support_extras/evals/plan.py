"""The manifest that says what an eval will run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agent.domain import Domain
from agent.model import Model
from eval.cases import tools_of
from support_extras.evals.results import Manifest, code_version, digest
from tools.shop import load_shop
from tools.ticket import Ticket


def plan(model: Model, domain: Domain, cases: Mapping[str, BaseModel], **more: Any) -> Manifest:
    ticket = getattr(next(iter(cases.values()), None), "ticket", Ticket(body="any"))
    usual = {
        "model": Path(model.name).name if model.embedded else model.name,  # results get shared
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


def shop_hash(file: Path | None) -> str:
    return digest(load_shop(file).model_dump(exclude_defaults=True))
