"""τ-bench's agent, customer and judge, each behind our one seam to a model.

τ-bench runs the tools itself, so its agent is `loop.step` and it supplies the rest of the loop.
The customer and the judge keep Sierra's prompts. No model is ever called through litellm, whose
defaults here are hosted models.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

from tau2.agent.base_agent import HalfDuplexAgent
from tau2.data_model.message import AssistantMessage, MultiToolMessage, ToolCall, UserMessage
from tau2.evaluator import evaluator_nl_assertions
from tau2.user.user_simulator import UserSimulator
from tau2.utils.llm_utils import to_litellm_messages

from agent import loop
from agent.loop import Message
from agent.model import Json, Model, ModelError, text_of

PROMPT = """\
You serve customers under the policy below. In each turn, either call tools or write to the \
customer. Say only what the policy and the tools tell you.

"""

# Left to itself, the embedded model plays the helper, or repeats what the agent said. A hosted
# customer gets no reminder and no examples.
_CUE = 'The agent says: "{}" What do you, the customer, say?'
_ASKS, _DONE = "I am the customer, and I want what my scenario says.", "My goal is met."
CUSTOMER_EXAMPLES = f"""\
###
User: [scenario: You want to book room 4 for Monday under the name Lee.] {_CUE.format("Hello!")}
Thought: {_ASKS}
Reply: Please book room 4 for Monday under the name Lee.
User: {_CUE.format("Room 4 is now booked for Monday.")}
Thought: {_DONE}
Reply: ###STOP###
###
User: [scenario: You lost card_9. Request that it be blocked.] {_CUE.format("How can I help?")}
Thought: {_ASKS}
Reply: I lost my card. Please block it.
User: {_CUE.format("Which card is it?")}
Thought: {_ASKS}
Reply: It is card_9.
User: {_CUE.format("I have blocked card_9. Is there anything else?")}
Thought: {_DONE}
Reply: ###STOP###"""


class LoopAgent(HalfDuplexAgent):
    """Its state is our list of messages, so whatever reasoning the model sent goes back to it."""

    def __init__(self, model: Model, tools: list[Any], policy: str) -> None:
        super().__init__(tools=tools, domain_policy=policy)
        self.model, self.schemas = model, [tool.openai_schema for tool in tools]

    def get_init_state(self, message_history: list[Any] | None = None) -> list[Message]:
        system = {"role": "system", "content": PROMPT + self.domain_policy}
        return [system, *_ours(message_history or [])]

    def generate_next_message(self, message: Any, state: list[Message]) -> tuple[Any, Any]:
        state += _ours([message])
        state.append(loop.step(self.model, state, self.schemas))
        return AssistantMessage(role="assistant", **_theirs(state[-1], "assistant")), state


class Customer(UserSimulator):
    def __init__(self, model: Model, scenario: str, tools: list[Any] | None) -> None:
        super().__init__(llm=model.name, instructions=scenario, tools=tools)
        self.model, self.schemas = model, [tool.openai_schema for tool in tools or []]

    def get_init_state(self, message_history: list[Any] | None = None) -> list[Message]:
        state = super().get_init_state(message_history)
        return _ours(state.system_messages + state.flip_roles())

    def generate_next_message(self, message: Any, state: list[Message]) -> tuple[Any, Any]:
        # The roles are swapped: to this model the agent is the user.
        state += [m | {"role": "user"} if m["role"] == "assistant" else m for m in _ours([message])]
        try:
            state.append(loop.step(self._ask, state, self.schemas))
        except ModelError as error:
            raise ModelError(f"the customer's model: {error}") from None
        return UserMessage(role="user", **_theirs(state[-1], "user")), state

    def _ask(self, messages: list[Message], tools: list[Json]) -> Any:
        if self.model.embedded:
            messages = [
                m | {"content": _CUE.format(text_of(m))} if m["role"] == "user" else m
                for m in messages
            ]
        if not tools:  # OpenAI refuses an empty list
            return self.model(messages=messages)
        if not self.model.embedded:
            return self.model(messages=messages, tools=tools)
        # The scenario moves to where the examples have it. The fixed prompt is then the same for
        # every task, and the engine reads it once.
        system, first, *rest = messages
        messages = [
            system | {"content": system["content"].partition("<scenario>")[0].strip()},
            first | {"content": f"[scenario: {self.instructions}] {text_of(first)}"},
            *rest,
        ]
        return self.model(messages=messages, tools=tools, hints={"examples": CUSTOMER_EXAMPLES})


@contextmanager
def judged_by(model: Model | None) -> Iterator[None]:
    """τ-bench names its judge in a constant and has no option for it, so the call is replaced."""
    with patch.object(evaluator_nl_assertions, "generate", partial(_judge, model)):
        yield


def _judge(judge: Model | None, messages: list[Any], temperature: float = 0, **_: Any) -> Any:
    if judge is None:
        raise ModelError("This task needs a judge. Add --judge-model.")
    try:
        form = {"type": "json_object"}
        reply = judge(messages=_ours(messages), response_format=form, temperature=temperature)
    except ModelError as error:
        raise ModelError(f"the judge's model: {error}") from None
    text = text_of(reply.choices[0].message.to_dict(warnings=False))
    # Some models fence their JSON, whatever they are asked.
    return AssistantMessage(role="assistant", content=text[text.find("{") : text.rfind("}") + 1])


def _ours(messages: list[Any]) -> list[Message]:
    flat = (m.tool_messages if isinstance(m, MultiToolMessage) else [m] for m in messages)
    converted = to_litellm_messages([message for some in flat for message in some])
    for call in (call for message in converted for call in message.get("tool_calls") or []):
        del call["name"]  # a copy of the function's name, which strict servers refuse
    return [{key: value for key, value in m.items() if value is not None} for m in converted]


def _theirs(message: Message, requestor: str) -> Json:
    calls = [
        ToolCall(
            id=call["id"],
            name=call["function"]["name"],
            arguments=_arguments(call["function"]["arguments"]),
            requestor=requestor,
        )
        for call in message.get("tool_calls") or []
    ]
    return {"content": text_of(message) or None, "tool_calls": calls or None}


def _arguments(text: str) -> Json:
    """A broken call goes through as one that the tool refuses, so the model can try again."""
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"not_a_json_object": text}
