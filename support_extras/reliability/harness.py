"""The two things that the experiment varies. Both change the request and leave the trace whole."""

from collections.abc import Callable
from dataclasses import replace

from agent.model import Json, Model, text_of
from support_extras.engine.rules import with_rules
from tools.contracts import note

_REASONING = ("reasoning_content", "reasoning", "reasoning_details")


def drop_reasoning(model: Model) -> Model:
    """The same model, which still thinks at each step but never sees an earlier thought."""

    def change(request: Json) -> Json:
        request = with_rules(request)  # first, since the engine's rules go by those thoughts
        return request | {"messages": list(map(_without_thought, request["messages"]))}

    return _changing_steps(model, change)


def with_state(model: Model) -> Model:
    """The embedded model has its state already, in the engine's rules. A hosted one is told."""
    return model if model.embedded else _changing_steps(model, _tell_state)


def bare(model: Model) -> Model:
    """Without the tools' roles, the engine applies no rule. A hosted model never gets them."""
    return _changing_steps(model, lambda request: {k: request[k] for k in request if k != "roles"})


def _changing_steps(model: Model, change: Callable[[Json], Json]) -> Model:
    """A request with no tools is the claim check's second look, which is the same in every cell."""

    def backend(request: Json) -> Json:
        return model.backend(change(request) if request.get("tools") else request)

    return replace(model, backend=backend)


def _tell_state(request: Json) -> Json:
    *earlier, last = request["messages"]
    calls = [call["function"] for message in earlier for call in message.get("tool_calls") or []]
    done = [f"{call['name']} {call['arguments']}" for call in calls]
    called = {call["name"] for call in calls}
    unused = [
        t["function"]["name"] for t in request["tools"] if t["function"]["name"] not in called
    ]
    state = note(
        f"Decision state. Calls made: {'; '.join(done) or 'none'}. "
        f"Tools not used: {', '.join(unused) or 'none'}. "
        "Repeat no call, use only ids that were given, and look at a thing before you change it."
    )
    # Joined to the last message: the cached prefix stays, and so does the order of roles.
    return request | {"messages": [*earlier, last | {"content": f"{text_of(last)}\n\n{state}"}]}


def _without_thought(message: Json) -> Json:
    kept = {key: value for key, value in message.items() if key not in _REASONING}
    if message["role"] == "assistant" and isinstance(message.get("content"), list):
        kept["content"] = text_of(message)  # Mistral's thoughts are parts of the content
    return kept
