"""Free play: with no recording and no model, the learner types the model's step."""

import json
import sys
from contextlib import suppress
from threading import Lock

from agent.model import Json, SetupError, text_of
from agent.terminal import field, say

PLAYER = "you, by hand"
_LABEL = "(typed by you, not by a model)"  # part 0 would take a ] for the end of an action
_CALL_ID = "typed_by_you_"
_one_at_a_time = Lock()


def by_hand(request: Json) -> Json:
    """Show what the model would read, and make a completion of the line that is typed."""
    with _one_at_a_time:
        _show(request)
        while True:
            say(_invitation(request), "bold")
            message = _message(line := _read_line(), request)
            if line == "skip":
                raise SetupError("This request is not in the recordings, and you skipped it.")
            if line and _is_allowed(message, request):
                say("Sent to your program.", "dim")
                return {"choices": [{"finish_reason": "stop", "message": message}]}


def is_played(request: Json) -> bool:
    """Was a step of this run typed by hand?"""
    return any(
        message.get("tool_call_id", "").startswith(_CALL_ID) or text_of(message).endswith(_LABEL)
        for message in request["messages"]
    )


def _show(request: Json) -> None:
    say("\n--- Free play: you are the model. This counts in no score. ---", "bold blue")
    for tool in (tool["function"] for tool in request.get("tools") or []):
        fields = tool.get("parameters", {}).get("properties", {})
        blanks = {name: ["..."] if "items" in schema else "..." for name, schema in fields.items()}
        field("Tool", f"{tool['name']} {json.dumps(blanks)}  {tool.get('description', '')}", "dim")
    for message in request["messages"]:
        if text := text_of(message).strip():
            field(message["role"], text, "dim" if message["role"] == "system" else "")
        for call in message.get("tool_calls") or []:
            field(message["role"], f"{call['function']['name']} {call['function']['arguments']}")


def _invitation(request: Json) -> str:
    call = "a tool's name and its JSON, as above"
    match request.get("tool_choice"):
        case _ if not request.get("tools"):
            wanted = "what the model writes next, on one line"
        case "none":
            wanted = "the reply, since no call is allowed now"
        case "required":
            wanted = call
        case {"function": {"name": name}}:
            wanted = f"{name} and its JSON, as above"
        case _:
            wanted = f"the reply, or {call}"
    return f"Type {wanted}. To refuse the request, type skip."


def _read_line() -> str:
    # Unbuffered, since Python cannot exit on Ctrl-C while a thread waits in stdin's buffer.
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as keyboard:
        if line := keyboard.readline():
            return line.decode(sys.stdin.encoding, errors="replace").strip()
    raise SetupError(
        "This request is not in the recordings. To answer it yourself, "
        "run `support-course serve` in a terminal of its own."
    )


def _message(line: str, request: Json) -> Json:
    """A call goes as it was typed, right or wrong: finding out is the program's job."""
    name, _, arguments = line.partition(" ")
    names = [tool["function"]["name"] for tool in request.get("tools") or []]
    if name not in names and not arguments.lstrip().startswith("{"):
        return {"role": "assistant", "content": f"{line} {_LABEL}"}
    function = {"name": name, "arguments": arguments.strip() or "{}"}
    call = {"id": f"{_CALL_ID}{len(request['messages'])}", "type": "function", "function": function}
    return {"role": "assistant", "tool_calls": [call]}


def _is_allowed(message: Json, request: Json) -> bool:
    called = [call["function"]["name"] for call in message.get("tool_calls", [])]
    match request.get("tool_choice") if request.get("tools") else "none":
        case "none":
            return not called
        case "required":
            return bool(called)
        case {"function": {"name": name}}:
            return called == [name]
    return True
