"""The planner's wording in release 0.1. A log is keyed by whole requests, so its logs need it."""

import json
from pathlib import Path

from agent.model import Json
from support_extras.planning.planner.forms import examples
from support_extras.planning.research.schemas import SUBSET


def as_released(request: Json) -> Json:
    then: Json = json.loads(json.dumps(request).replace(SUBSET, ""))
    for old in Path(__file__).with_name("released").glob("*.txt"):
        if then.get("examples") == examples(old.stem):
            then["examples"] = old.read_text(encoding="utf-8")
    return then
