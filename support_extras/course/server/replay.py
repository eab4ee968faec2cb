"""Real replies, stored with their requests, so that a miss can say what is different."""

import json
from collections.abc import Callable, Iterable
from hashlib import sha256
from itertools import zip_longest
from os.path import commonprefix
from pathlib import Path

from agent.model import Json, Model, SetupError, text_of

FOLDER = Path(__file__).parent  # recordings.jsonl is for parts 1 to 7, NN_name.jsonl for the rest
EXAMPLES = (FOLDER / "worked_examples.txt").read_text(encoding="utf-8")
_STAMP = sha256(EXAMPLES.encode()).hexdigest()[:16]  # other examples would give other replies


def with_help(request: Json) -> Json:
    """All that is added for the embedded model: worked examples, and a grammar for its step."""
    tools = {t["function"]["name"]: t["function"]["parameters"] for t in request.get("tools", [])}
    match request.get("tool_choice"):
        case {"function": {"name": name}}:
            allowed = {name: tools[name]}
        case choice:
            allowed = {} if choice == "none" else tools
            allowed = allowed | ({} if choice == "required" else {"reply": {}})
    sent = {k: request[k] for k in ("messages", "tools", "temperature", "seed") if k in request}
    if "order_lookup" not in tools:  # the examples are of no use outside a shop
        return sent | ({"allowed": allowed} if tools else {})
    thoughts = [line[9:] for line in EXAMPLES.splitlines() if line.startswith("Thought: ")]
    last = request["messages"][-1]  # each message of the customer's gets one thought
    first = last["role"] == "user" and not text_of(last).startswith("(Not sent.")
    choices = dict.fromkeys(thoughts if first else [""], allowed)
    return sent | {"examples": EXAMPLES, "thoughts": choices}


def as_read(request: Json) -> list[str]:
    """What in a request can change the reply, a line for each thing. Other keys are harmless."""
    lines = []
    for tool in (tool["function"] for tool in request.get("tools") or []):
        fields = ", ".join(tool["parameters"].get("properties", {}))
        lines.append(f"tool {tool['name']}({fields}): {tool.get('description')}")
    for number, message in enumerate(request["messages"], 1):
        said = [message.get("reasoning_content"), message.get("tool_call_id"), text_of(message)]
        for call in message.get("tool_calls") or []:
            said += [call["id"], call["function"]["name"], call["function"]["arguments"]]
        words = " ".join(filter(None, said)).split()
        lines.append(f"message {number} ({message['role']}): {' '.join(words)}")
    for name in "tool_choice", "temperature":
        if request.get(name) not in (None, 0, "auto"):
            lines.append(f"{name}: {json.dumps(request[name], sort_keys=True)}")
    return lines


def _rows(files: Iterable[Path]) -> dict[tuple[str, ...], Json]:
    rows = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    return {tuple(row["request"]): row for row in rows if row["examples"] == _STAMP}


class Replay:
    """A backend: recordings first, and then `model`, if there is one."""

    def __init__(self, model: Model | None = None, replayed: bool = True) -> None:
        self.rows = _rows(sorted(FOLDER.glob("*.jsonl")) if replayed else [])
        self.used: dict[tuple[str, ...], Json] = {}
        self.log: list[tuple[Json, Json]] = []  # each request that was answered, and its reply
        self.model = model
        self.on_miss: Callable[[str], None] = lambda difference: None

    def __call__(self, request: Json) -> Json:
        key = tuple(as_read(request))
        if key not in self.rows:
            self.on_miss(difference := self.difference(key))
            if not self.model:
                raise SetupError(difference)
            sent = with_help(request) if self.model.embedded else request
            reply = self.model.backend(sent | {"model": self.model.name} | self.model.params)
            row: Json = {"version": 1, "model": self.model.name, "examples": _STAMP, "request": key}
            self.rows[key] = row | {"reply": {k: reply.get(k) for k in ("choices", "usage")}}
        row = self.used[key] = self.rows[key]
        self.log.append((request, row["reply"]))
        return {"object": "chat.completion", "model": row["model"], **row["reply"]}

    def difference(self, key: tuple[str, ...]) -> str:
        def nearness(other: tuple[str, ...]) -> tuple[int, int]:
            shared = commonprefix(["\n".join(key), "\n".join(other)])
            return len(shared), -abs(len(other) - len(key))

        near = max(self.rows, key=nearness, default=())
        ours, yours = next(p for p in zip_longest(near, key, fillvalue="nothing") if p[0] != p[1])
        same = len(commonprefix([ours, yours]))
        ours, yours = (s if same < 90 else f"{s[:25]}...{s[same - 40 :]}" for s in (ours, yours))
        return (
            "This request is not in the recordings. It first differs from the nearest one here.\n"
            f"Recorded: {ours[:200]}\nYours:    {yours[:200]}"
        )

    def save(self, name: str, keep_unused: bool) -> None:
        """Write the rows that were used to one file. The others stay as they are."""
        file = FOLDER / f"{name}.jsonl"
        rows = (_rows([file] if keep_unused and file.exists() else []) | self.used).values()
        file.write_bytes("".join(json.dumps(row) + "\n" for row in rows).encode())
