"""The one seam to the model: a Chat Completions request in, a reply out.

Whatever can answer one is a `Backend`: a server or a recording, for example.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any

from agent.run import Run, Usage

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion

# The models that can run on this computer, with no server.
DEFAULT_MODEL = "SmolLM3-3B-Q4_0"
EMBEDDED_MODELS = (
    DEFAULT_MODEL,
    "SmolLM3-3B-Q8_0",
    "SmolLM2-1.7B-Instruct-Q8_0",
    "SmolLM2-1.7B-Instruct-Q4_0",
)

Json = dict[str, Any]
Backend = Callable[[Json], Json]

_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")
_SECRET = re.compile(r"key$|token$|secret|password|authorization|credential", re.I)
_ENVELOPE = {"id": "", "created": 0, "model": "", "object": "chat.completion"}


class ModelError(Exception):
    """This request got no usable reply. The next ticket may well get one."""


class TooLong(ModelError):
    """The conversation does not fit the model's context."""


class NotAReply(ModelError):
    """The model wrote nothing, or a call as text, or marks that are not for a customer."""


class SetupError(Exception):
    """No request can work until a person acts, so the whole run stops. Says what to do."""

    run: Run | None = None  # of the ticket that was in hand, which has been handed over


@dataclass(frozen=True)
class Model:
    """Called like the SDK's `chat.completions.create`, with the model's name filled in."""

    name: str
    backend: Backend
    params: Json = field(default_factory=dict)  # added to every request
    usage: list[Usage] | None = None  # if a list, each call's usage is appended to it
    # A hash of what the model reads besides the request, so that a recording can go stale with it.
    fingerprint: Callable[[Json], str] = lambda request: ""

    @property
    def embedded(self) -> bool:
        return self.name in EMBEDDED_MODELS or self.name.lower().endswith(".gguf")

    def __call__(self, **request: Any) -> "ChatCompletion":
        from openai.types.chat import ChatCompletion  # slow to import; most commands never ask

        # Text examples would tempt a hosted model to write its calls as text.
        if (hints := request.pop("hints", None)) and self.embedded:
            request |= hints
        params = self.params
        if not request.get("tools"):  # servers refuse these in a request that has no tools
            params = {name: params[name] for name in params if name not in _ONLY_WITH_TOOLS}
        started = perf_counter()
        reply = self.backend({"model": self.name, **request, **params})
        if self.usage is not None:
            self.usage.append(_usage(reply, perf_counter() - started))
        with suppress(ValueError, LookupError, TypeError):
            # Ten times as fast as `construct`, which takes whatever shape a server sends.
            choices = [{"index": 0, "finish_reason": "stop"} | c for c in reply["choices"]]
            return ChatCompletion.model_validate(_ENVELOPE | reply | {"choices": choices})
        return ChatCompletion.construct(**reply)

    def ask(self, instructions: str, text: str) -> str:
        """One question, with no tools."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        content = self(messages=messages).choices[0].message.content
        return text_of({"content": content})

    def yes_or_no(self, instructions: str, question: str) -> bool:
        """Anything but a bare yes is a no."""
        verdict = self.ask(instructions, question)
        return verdict.strip(' \n.!*"').lower() == "yes"


def text_of(message: Json) -> str:
    """A message's text. Mistral sends a list of parts, of which only some are text."""
    content = message.get("content") or ""
    if isinstance(content, list):
        parts = [p.get("text") for p in content if isinstance(p, dict) and p.get("type") == "text"]
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def secrets_in(params: Json) -> list[str]:
    """Some gateways take their key as a parameter. It must reach no file and no message."""
    found = []
    for name, value in params.items():
        if isinstance(value, dict):
            found += secrets_in(value)
        elif _SECRET.search(name):
            found.append(str(value))
    return found


def _usage(reply: Json, seconds: float) -> Usage:
    def number(*path: str) -> Any:
        value: Any = reply
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return int(value) if isinstance(value, int | float) else None

    cached = number("usage", "prompt_tokens_details", "cached_tokens")
    prompt_ms = number("timings", "prompt_ms")  # llama.cpp says when it began to write
    return Usage(
        seconds=seconds,
        prompt_tokens=number("usage", "prompt_tokens"),
        cached_tokens=number("usage", "num_cached_tokens") if cached is None else cached,  # Mistral
        output_tokens=number("usage", "completion_tokens"),
        first_token_seconds=None if prompt_ms is None else prompt_ms / 1000,
        replayed=reply.get("replayed") is True,
    )
