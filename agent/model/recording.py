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

from agent.model.seam import Json, Model, NotAReply, SetupError
from tools.files import InputError, check_version, reading
from tools.storing import replace_text

FORMAT_VERSION = 1
_SPEAKERS = {
    "system": "the prompt",
    "user": "what the customer wrote",
    "assistant": "the model's step",
    "tool": "a tool's result",
}


class RecordingMiss(SetupError):
    """The request was never recorded."""


def refuse_miss(why: str) -> None:
    raise RecordingMiss(f"This request is not in the recordings: {why}.")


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
    def models(self) -> list[str]:
        """Whose replies these are, the latest to be recorded first."""
        return list(dict.fromkeys(row.get("model", "") for row in reversed(self._stored.values())))

    def wrap(
        self,
        model: Model,
        trial: int = 0,
        on_miss: Callable[[str], None] = refuse_miss,
        *,
        domain: str = "",
        take: str = "",
    ) -> Model:
        """The model, replayed. On a miss it is asked live, unless `on_miss(why)` raises."""

        def backend(request: Json) -> Json:
            asked = {name: request[name] for name in request if name != "roles"}  # in `read`
            key, read = _hash([asked, trial]), model.fingerprint(request)
            row = self._stored.get(take + key) or self._of_any_take.get(key)
            # The oldest rows have neither label, and replay whatever the engine does.
            if row and row.keys() & {"parts", "agent"} and read not in ("", row.get("read", read)):
                on_miss("the embedded model's rules or examples have changed")
            elif row:
                self._used[take + key] = row
                if "not_a_reply" in row:
                    raise NotAReply(row["not_a_reply"])
                return {**row["reply"], "replayed": True}
            else:
                on_miss(self._difference(asked, take))

            labels = {"domain": domain, "take": take, "read": read}
            row = {"version": FORMAT_VERSION, "key": key, "model": model.name, "trial": trial}
            row |= {name: text for name, text in labels.items() if text}
            row["parts"] = " ".join(_parts(asked).values())
            try:
                reply = model.backend(request)
            except NotAReply as error:  # the run goes on after it, so a replay must meet it too
                nothing = {"reply": {"choices": [{"message": {}}]}, "not_a_reply": str(error)}
                self._used[take + key] = row | nothing
                raise
            kept = {name: reply[name] for name in ("choices", "usage") if name in reply}
            self._used[take + key] = row | {"reply": kept}
            return reply

        return replace(model, backend=backend)

    def _difference(self, request: Json, take: str) -> str:
        """Where a request first departs from the likest one that this take recorded."""
        parts = _parts(request)
        rows = [row for row in self._stored.values() if row.get("take", "") == take]
        recorded = [row["parts"].split() for row in rows if "parts" in row]
        same = [[a == b for a, b in zip(parts.values(), old, strict=False)] for old in recorded]
        likest = max(same, key=sum, default=[])
        if False in likest:
            return f"it first differs in {list(parts)[likest.index(False)]}"
        return "a prompt, a tool, a case or the model changed, or it was never recorded"

    def save(self, path: Path, keep_others: bool = False, *, take: str | None = None) -> None:
        """Write the replies that were asked for, or just one take in place of its old one."""
        old = Recording(path)._stored if keep_others and path.exists() else {}
        rows = {name: row for name, row in old.items() if not take or row.get("take") != take}
        rows |= {name: r for name, r in self._used.copy().items() if take in (None, r.get("take"))}
        replace_text(path, "".join(json.dumps(row) + "\n" for row in rows.values()))


def _parts(request: Json) -> dict[str, str]:
    """A short hash of each part of a request, by its name. They serve only to explain a miss."""
    parts = {"the tools": request.get("tools"), "the examples": request.get("examples")}
    for number, message in enumerate(request.get("messages", []), 1):
        parts[f"message {number}, {_SPEAKERS.get(message['role'], 'its text')}"] = message
    return {name: _hash(part)[:6] for name, part in parts.items()}


def _hash(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
