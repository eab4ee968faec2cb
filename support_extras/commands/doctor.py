"""`support-agent doctor`: one small round trip that finds what is wrong with a set-up."""

import json
from argparse import Namespace
from contextlib import suppress

from agent import loop
from agent.commands.options import model_from
from agent.model import Model, ModelError, SetupError
from agent.terminal import say
from tools.contracts import Arguments, Tool, ToolError, parse_arguments


class _Locker(Arguments):
    number: int


def main(options: Namespace) -> int:
    model = None
    try:
        model = model_from(options)
        _check(model)
    except (ModelError, SetupError) as error:
        page = "docs/model.md" if model and model.embedded else "docs/providers.md"
        raise SetupError(f"{error} See {page}.") from None
    return 0


def _check(model: Model) -> None:
    say(f"Checking {model.name}, " + ("on this computer." if model.embedded else "on its server."))
    tool = Tool("open_locker", "See what is in a locker.", _Locker, str, str)
    messages = [{"role": "user", "content": "Use the open_locker tool: what is in locker 7?"}]
    message = loop.step(model, messages, [tool.schema()])
    say("ok: the model answered" + ("" if model.embedded else "; address, key and name are right"))
    calls = message.get("tool_calls") or []
    with suppress(ToolError):
        if calls and all(call["function"]["name"] == tool.name for call in calls):
            parse_arguments(tool, calls[0]["function"]["arguments"])
            say("ok: it called a tool, with valid arguments")
            # Some servers fail only when their own call comes back to them.
            results = [
                {"role": "tool", "tool_call_id": c["id"], "content": "A hat."} for c in calls
            ]
            loop.step(model, [*messages, message, *results], [tool.schema()])
            say("ok: it accepted the tool's result")
            return
    raise SetupError(
        f"The model cannot call tools: asked to, it sent {json.dumps(message)[:200]}. "
        "Choose another model."
    )
