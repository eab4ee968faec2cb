"""The two things that the experiment varies. Both change the request and leave the trace whole."""

from collections.abc import Callable
from dataclasses import replace

from agent.model import Json, Model, text_of
from support_extras.engine.grammar import REPLY
from support_extras.engine.rules import with_rules
from tools.contracts import note

_REASONING = ("reasoning_content", "reasoning", "reasoning_details")


def drop_reasoning(model: Model) -> Model:
    """The same model, which still thinks at each step but never sees an earlier thought."""

    def change(request: Json) -> Json:
        # The engine's rules go by those thoughts, so they are applied here, and not again there.
        request = _no_more_rules(with_rules(request))
        return request | {"messages": list(map(_without_thought, request["messages"]))}

    return _changing_steps(model, change)


def with_state(model: Model) -> Model:
    """The embedded model has its state already, in the engine's rules. A hosted one is told."""
    return model if model.embedded else _changing_steps(model, _tell_state)


def bare(model: Model) -> Model:
    return _changing_steps(model, _no_more_rules)


def _changing_steps(model: Model, change: Callable[[Json], Json]) -> Model:
    """A request with no tools is the claim check's second look, which is the same in every cell."""

    def backend(request: Json) -> Json:
        return model.backend(change(request) if request.get("tools") else request)

    return replace(model, backend=backend)


def _no_more_rules(request: Json) -> Json:
    """`roles` turns the engine's rules on, unless the request itself says what is allowed."""
    if "roles" not in request:
        return request
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request["tools"]}
    return request | {"allowed": tools | {REPLY: {}}}


def _tell_state(request: Json) -> Json:
    *earlier, last = request["messages"]
    calls = [call["function"] for message in earlier for call in message.get("tool_calls") or []]
    done = [f"{call['name']} {call['arguments']}" for call in calls]
    offered = [tool["function"]["name"] for tool in request["tools"]]
    unused = [name for name in offered if all(call["name"] != name for call in calls)]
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
