"""The manifest that says what an eval will run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agent.domain import Domain
from agent.model import Model
from support_extras.evals.results import Manifest, code_version, digest
from support_extras.released import flow
from tools.ticket import Ticket


def plan(
    model: Model, domain: Domain, cases: Mapping[str, BaseModel], chat: bool = False, **more: Any
) -> Manifest:
    name, read = model.name, [domain.prompt, ""]
    if model.embedded:
        scripted = model.agent != "loop" and domain.name == "shop"
        read = [domain.prompt, flow.examples(chat) if scripted else domain.examples]
        name = Path(name).name  # results get shared
    ticket = getattr(next(iter(cases.values()), None), "ticket", Ticket(body="any"))
    return Manifest(
        model=name,
        domain=domain.name,
        agent=model.agent if domain.name else "",
        params=model.params,
        prompt_hash=digest(read),
        tools_hash=digest(domain.schemas(ticket)),
        # Without defaults, so that a new optional field does not set old runs apart.
        cases={name: digest(c.model_dump(exclude_defaults=True)) for name, c in cases.items()},
        code_version=code_version(),
    ).model_copy(update=more)
