"""The two things that the experiment varies. Both change the request and leave the trace whole."""

import json
from dataclasses import replace

from agent.model import Json, Model, text_of
from agent.run import Agent, Answer
from guardrails.gate import Gate
from support_extras.released.agent import SupportAgent
from support_extras.released.state import DecisionState, decision_state
from tools.shop import Shop
from tools.ticket import Ticket

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")


def drop_reasoning(model: Model) -> Model:
    """The same model, which still thinks at each step but never sees an earlier thought."""

    def backend(request: Json) -> Json:
        return model.backend(request | {"messages": list(map(_no_thought, request["messages"]))})

    return replace(model, backend=backend)


def harness(model: Model, shop: Shop, use_state: bool) -> Agent:
    """The embedded model gets the state as a narrower grammar. A hosted one gets it as text."""
    if model.embedded or not use_state:
        return SupportAgent(model, shop, use_state=use_state)

    def agent(ticket: Ticket, gate: Gate) -> Answer:
        def backend(request: Json) -> Json:
            # Joined to the last message: the cached prefix stays, and so does the order of roles.
            *earlier, last = request["messages"]
            text = f"{text_of(last)}\n\n{state_text(decision_state(shop, ticket, gate))}"
            return model.backend(request | {"messages": [*earlier, last | {"content": text}]})

        return SupportAgent(replace(model, backend=backend), shop)(ticket, gate)

    return agent


def state_text(state: DecisionState) -> str:
    choices = [
        f"- {name}: {json.dumps(schema, ensure_ascii=False)}" if name != "reply" else "- a reply"
        for name, schema in state.allowed.items()
    ]
    return "\n".join(
        [
            "(Decision state, from the system and not from the customer.",
            f"Facts known: {' '.join(state.facts) or 'none yet'}",
            f"Actions done: {', '.join(state.done) or 'none yet'}",
            "What makes sense now, with the schema of each call's arguments:",
            *choices,
            ")",
        ]
    )


def _no_thought(message: Json) -> Json:
    kept = {key: value for key, value in message.items() if key not in REASONING_FIELDS}
    if message["role"] == "assistant" and isinstance(message.get("content"), list):
        kept["content"] = text_of(message)  # Mistral's thoughts are parts of the content
    return kept
