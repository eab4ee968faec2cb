"""Real replies, stored so that they can be replayed with no model.

A reply is filed under a hash of the whole request and the trial number. Change one word of a
prompt, a tool or a case and it is not found: a stale recording cannot keep a score alive.

A take is the replies of one run. Each leads to the next, so a take is only replaced whole.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from agent.model import seam
from agent.model.seam import Json, Model, NotAReply, SetupError
from tools.files import InputError, check_version, reading
from tools.storing import replace_text

FORMAT_VERSION = 1


class RecordingMiss(SetupError):
    """The request was never recorded."""


def refuse_miss() -> None:
    raise RecordingMiss("This request is not in the recordings: a prompt, tool or case changed.")


class Recording:
    def __init__(self, *paths: Path) -> None:
        self._stored: dict[str, Json] = {}
        self._used: dict[str, Json] = {}
        self._of_any_take: dict[str, Json] = {}
        for path in paths:
            with reading(path), path.open(encoding="utf-8-sig") as lines:
                for row in map(json.loads, filter(str.strip, lines)):
                    version = row.get("version") if isinstance(row, dict) else None
                    check_version(path, version, FORMAT_VERSION)
                    match row:
                        case {"key": str(key), "reply": {"choices": [{"message": {}}, *_]}}:
                            self._stored[f"{row.get('take', '')}{key}"] = row
                            self._of_any_take[key] = row
                        case _:
                            raise InputError(f"{path}: not a recording.")

    @property
    def models(self) -> set[str]:
        return {row.get("model", "") for row in self._stored.values()}

    @property
    def domains(self) -> set[str]:
        return {row.get("domain", "") for row in self._stored.values()}

    def agent_for(self, model: Model) -> str:
        """Which agent made this model's replies. An earlier release's file does not say."""
        agents = {r.get("agent", "") for r in self._stored.values() if r.get("model") == model.name}
        if model.agent != "loop" or not agents or "loop" in agents:
            return model.agent
        return "flow" if "flow" in agents else ""

    def wrap(
        self,
        model: Model,
        trial: int = 0,
        on_miss: Callable[[], None] = refuse_miss,
        *,
        domain: str = "",
        take: str = "",
    ) -> Model:
        """The model, replayed. On a miss it is asked live, unless `on_miss` raises."""
        if not model.named and self.models == {seam.SMOLLM2}:
            model = replace(model, name=seam.SMOLLM2)  # it was the default when these were made
        model = replace(model, agent=self.agent_for(model))
        labels = {"domain": domain, "take": take, "agent": model.agent}

        def backend(request: Json) -> Json:
            asked = {name: request[name] for name in request if name != "roles"}  # in `read`
            key = sha256(json.dumps([asked, trial], sort_keys=True).encode()).hexdigest()
            about = {name: text for name, text in labels.items() if text}
            row = self._stored.get(take + key) or self._stored.get(key)
            row = row or self._of_any_take.get(key)
            if read := model.fingerprint(request):
                about["read"] = read
                if row and row.get("agent") and row.get("read", read) != read:
                    row = None
            if row:
                self._used[take + key] = row
                if "not_a_reply" in row:
                    raise NotAReply(row["not_a_reply"])
                return {**row["reply"], "replayed": True}
            on_miss()
            row = {"version": FORMAT_VERSION, "key": key, "model": model.name, "trial": trial}
            try:
                reply = model.backend(request)
            except NotAReply as error:  # the run goes on after it, so a replay must meet it too
                nothing = {"reply": {"choices": [{"message": {}}]}, "not_a_reply": str(error)}
                self._used[take + key] = row | about | nothing
                raise
            kept = {name: reply[name] for name in ("choices", "usage") if name in reply}
            self._used[take + key] = row | about | {"reply": kept}
            return reply

        return replace(model, backend=backend)

    def save(self, path: Path, keep_others: bool = False, *, take: str | None = None) -> None:
        """Write the replies that were asked for, or just one take in place of its old one."""
        old = Recording(path)._stored if keep_others and path.exists() else {}
        rows = {name: row for name, row in old.items() if not take or row.get("take") != take}
        rows |= {name: r for name, r in self._used.copy().items() if take in (None, r.get("take"))}
        replace_text(path, "".join(json.dumps(row) + "\n" for row in rows.values()))
