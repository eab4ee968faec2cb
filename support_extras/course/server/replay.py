"""Real replies, stored with their requests, so that a miss can say what is different."""

import json
from collections.abc import Callable, Iterable
from hashlib import sha256
from itertools import zip_longest
from os.path import commonprefix
from pathlib import Path

from agent.model import Backend, Json, Model, SetupError, text_of
from support_extras.course.server.play import PLAYER, is_played

FOLDER = Path(__file__).parent  # recordings.jsonl is for parts 1 to 7, NN_name.jsonl for the rest
EXAMPLES = (FOLDER / "worked_examples.txt").read_text(encoding="utf-8")
_STAMP = sha256(EXAMPLES.encode()).hexdigest()[:16]  # other examples would give other replies
_LOG_LENGTH = 500  # a server may be left running for days


def with_help(request: Json) -> Json:
    """All that is added for the embedded model: worked examples, and a grammar for its step."""
    tools, choice = _tools(request), request.get("tool_choice") or "auto"
    match choice:
        case {"function": {"name": name}}:
            allowed = {name: tools[name]}
        case _:
            allowed = {} if choice == "none" else tools
            allowed = allowed | ({} if choice == "required" else {"reply": {}})
    read = "messages", "tools", "temperature", "seed", "stop"
    sent: Json = {key: request[key] for key in read if key in request}
    if not tools:
        return sent
    if "order_lookup" not in tools:  # outside a shop, the engine's general rules and examples
        known = {"escalate_to_human": "ends_run"} if "escalate_to_human" in tools else {}
        sent["roles"] = known | (request.get("roles") or {})
        return sent if choice == "auto" else sent | {"allowed": allowed}
    thoughts = [line[9:] for line in EXAMPLES.splitlines() if line.startswith("Thought: ")]
    last = request["messages"][-1]  # each message of the customer's gets one thought
    first = last["role"] == "user" and not text_of(last).startswith("(Not sent.")
    choices = dict.fromkeys(thoughts if first else [""], allowed)
    return sent | {"examples": EXAMPLES, "thoughts": choices}


def as_read(request: Json) -> list[str]:
    """What in a request can change the reply, a line for each thing. Other keys are harmless."""
    lines = []
    for tool in (tool["function"] for tool in request.get("tools") or []):
        schema = tool.get("parameters", {})
        fields = ", ".join(schema.get("properties", {}))
        lines.append(f"tool {tool['name']}({fields}): {tool.get('description')}")
        lines += _arguments(schema)
    for number, message in enumerate(request["messages"], 1):
        said = [message.get("reasoning_content"), message.get("tool_call_id"), text_of(message)]
        for call in message.get("tool_calls") or []:
            said += [call["id"], call["function"]["name"], call["function"]["arguments"]]
        words = " ".join(filter(None, said)).split()
        lines.append(f"message {number} ({message['role']}): {' '.join(words)}")
    for name in "tool_choice", "temperature", "roles", "stop":
        if request.get(name) not in (None, 0, "auto", {}, []):
            lines.append(f"{name}: {json.dumps(request[name], sort_keys=True)}")
    if request.get("temperature") and "seed" in request:  # a greedy model draws no lots
        lines.append(f"seed: {request['seed']}")
    return lines


def _tools(request: Json) -> Json:
    """The schema of each tool's arguments, under its name."""
    tools = (tool["function"] for tool in request.get("tools") or [])
    return {tool["name"]: tool.get("parameters", {}) for tool in tools}


def _arguments(schema: Json) -> list[str]:
    """A line for each argument, with its description, type and limits."""
    lines = []
    for name, field in schema.get("properties", {}).items():
        rules = {key: value for key, value in field.items() if key not in ("title", "description")}
        need = "argument" if name in schema.get("required", []) else "optional argument"
        about = " ".join(field.get("description", "").split())
        lines.append(f"{need} {name}: {about} {json.dumps(rules, sort_keys=True)}")
    if "$defs" in schema:
        lines.append(f"definitions: {json.dumps(schema['$defs'], sort_keys=True)}")
    return lines


def _by_kind(lines: tuple[str, ...]) -> dict[str, list[str]]:
    """The lines of `as_read`, sorted so that like can be compared with like."""
    kinds: dict[str, list[str]] = {"tools": [], "messages": [], "settings": []}
    kind = "tools"
    for line in lines:
        if line.startswith("message "):
            kind = "messages"
        elif kind == "messages":
            kind = "settings"
        kinds[kind].append(line)
    return kinds


def _guessed_usage(lines: tuple[str, ...]) -> Json:
    """Part 12 needs a count of a step that no model read. A token is about four letters."""
    tokens = len("".join([EXAMPLES, *lines])) // 4
    return {"prompt_tokens": tokens, "completion_tokens": 0, "total_tokens": tokens}


def _rows(files: Iterable[Path]) -> dict[tuple[str, ...], Json]:
    rows = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    return {tuple(row["request"]): row for row in rows if row["examples"] == _STAMP}


class Replay:
    """A backend: recordings first, and then `model`, if there is one."""

    def __init__(self, model: Model | None = None, replayed: bool = True) -> None:
        self.rows = _rows(sorted(FOLDER.glob("*.jsonl")) if replayed else [])
        self.used: dict[tuple[str, ...], Json] = {}
        self.log: list[tuple[Json, Json]] = []  # the latest requests, each with its reply
        self.model = model
        self.keeps_live_replies = True
        self.on_miss: Callable[[str], None] = lambda difference: None

    def __call__(self, request: Json, stand_in: Backend | None = None) -> Json:
        """With no recording and no model, `stand_in` answers. What it says is never kept."""
        key = tuple(as_read(request))
        if replayed := key in self.rows:
            row = self.used[key] = self.rows[key]
        elif stand_in and not self.model:
            if not is_played(request):  # from then on, every request of the run differs
                self.on_miss(self.difference(key))
            row = {"model": PLAYER, "reply": stand_in(request) | {"usage": _guessed_usage(key)}}
        else:
            row = self._live(request, key)
        self.log.append((request, row["reply"]))
        del self.log[:-_LOG_LENGTH]
        source = {"model": row["model"], "replayed": replayed}
        return {"object": "chat.completion", **source, **row["reply"]}

    def _live(self, request: Json, key: tuple[str, ...]) -> Json:
        self.on_miss(difference := self.difference(key))
        if not self.model:
            raise SetupError(difference)
        sent = with_help(request) if self.model.embedded else request
        reply = self.model.backend(sent | {"model": self.model.name} | self.model.params)
        row: Json = {"version": 1, "model": self.model.name, "examples": _STAMP, "request": key}
        row["reply"] = {name: reply.get(name) for name in ("choices", "usage")}
        if self.keeps_live_replies:
            self.rows[key] = self.used[key] = row
        return row

    def difference(self, key: tuple[str, ...]) -> str:
        """Where a request leaves the recorded one whose conversation is most like it."""
        mine = _by_kind(key)

        def nearness(other: tuple[str, ...]) -> tuple[int, bool, int, int]:
            theirs = _by_kind(other)["messages"]
            messages = len(commonprefix([mine["messages"], theirs]))
            letters = len(commonprefix(["\n".join(key), "\n".join(other)]))
            return messages, theirs == mine["messages"], letters, -abs(len(other) - len(key))

        near = _by_kind(max(self.rows, key=nearness, default=()))
        if near["tools"] and not mine["tools"]:
            return (
                "This request is not in the recordings. It offers the model no tools, and the "
                "nearest one does. Did you leave out `tools=` when you asked?"
            )
        kind = next(kind for kind in mine if near[kind] != mine[kind])
        pairs = zip_longest(near[kind], mine[kind], fillvalue="nothing")
        ours, yours = next(pair for pair in pairs if pair[0] != pair[1])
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
