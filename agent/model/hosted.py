"""Any OpenAI-compatible server, through the openai SDK, which also retries a passing 429 or 500.

Here a failed request becomes one of two errors: this ticket's, or the whole run's.
"""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import httpx2  # the SDK's own HTTP library
import openai
from pydantic_core import from_json

from agent.model._responses import from_responses, to_responses
from agent.model.seam import Backend, Json, ModelError, SetupError, TooLong, secrets_in, text_of
from agent.model.wire import clean_reply, clean_request

_ADVICE = {
    "key": "The server refused the key. Set OPENAI_API_KEY to a key for OPENAI_BASE_URL.",
    "credit": "The account has no credit. Add some, or use another key.",
    "model": "The server has no such model or address. Check --model, OPENAI_BASE_URL, AGENT_API.",
    "tools": "This model cannot call tools as set up. Choose another, or set its server up for it.",
    "param": "This model refuses a parameter. Change or drop that --param.",
    "network": "Check OPENAI_BASE_URL and that its server is running; any proxy in HTTPS_PROXY, "
    "HTTP_PROXY, ALL_PROXY or NO_PROXY; and for a private certificate, SSL_CERT_FILE.",
}
_ROUTES = {"chat": "/chat/completions", "responses": "/responses"}
_TOO_LONG = (
    r"context.(length|size|window|limit|overflow)|(prompt|input|model).length|reduce the length"
    r"|(prompt|input|message|request|conversation)s?.(is |was |are )?too.(long|large)"
    r"|too many (input )?tokens|token limit|input tokens? .{0,30}exceed|`inputs` (tokens|must)"
)


def connect(timeout: float) -> Backend:
    """The server in OPENAI_BASE_URL, or else OpenAI's."""
    key, url = (os.environ.get(name, "").strip() for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"))
    if not key and not url:
        raise SetupError("Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
    if not (key.isascii() and key.isprintable()):
        raise SetupError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
    client = _client(key, url or "https://api.openai.com/v1", min(timeout, 86_400))
    if (chosen := os.environ.get("AGENT_API", "").strip().lower()) not in ("", *_ROUTES):
        raise SetupError(f"AGENT_API is {chosen!r}. Set it to chat or responses, or unset it.")
    address = str(client.base_url).rstrip("/")  # the SDK is slow to join it to a route each time
    at_openai = f".{client.base_url.host}".endswith(".api.openai.com")
    usual = chosen or ("responses" if at_openai else "chat")
    include = {"include": ["reasoning.encrypted_content"]}  # not every server sends it unasked

    def complete(request: Json, retries: int = 2) -> Json:
        nonlocal usual, include
        api, body = usual, clean_request(request)
        hide_key = partial(_without_keys, [key, *secrets_in(request)])
        if api == "responses":
            body = to_responses(include | body)
        try:
            # What the SDK's `create` sends, with any parameter that a user added.
            # We read the body ourselves: the SDK's parser lets errors and HTML through as replies.
            text = client.post(
                address + _ROUTES[api],
                content=json.dumps(body).encode(),
                cast_to=httpx2.Response,
                options={"security": {"bearer_auth": True}},
            ).text
        except openai.APIStatusError as error:
            text, again = hide_key(error.response.text), True
            if api == "chat" and not chosen and re.search("v1/responses|Responses API", text):
                usual = "responses"  # an OpenAI model behind a gateway asks for it
            elif error.param == "include":  # a model that does not reason refuses it
                include = {}
            else:
                again = error.code == "tool_use_failed"  # Groq: the model fumbled a call
            if again and retries:
                return complete(request, retries - 1)
            raise _failure(error.status_code, text, request) from None
        except openai.APIError as error:
            cause = error.__cause__ or error
            if isinstance(cause, httpx2.ReadTimeout):
                raise ModelError(f"No answer within {timeout:g} seconds; see --timeout.") from None
            problem = f"Cannot reach {client.base_url.host} ({hide_key(repr(cause))})."
            raise ModelError(f"{problem} {_ADVICE['network']}") from None
        text = hide_key(text, 12)  # in a reply, a placeholder like "anything" is only a word
        try:
            # Half an emoji is valid JSON but cannot be stored or printed, so it becomes "?".
            # from_json refuses the rest that could not be stored: NaN, and endless nesting.
            data = json.dumps(json.loads(text), ensure_ascii=False).encode("utf-8", "replace")
            reply = from_json(data, allow_inf_nan=False)
            if error_inside := reply.get("error"):  # OpenRouter: an error with status 200
                code = error_inside.get("code") if isinstance(error_inside, dict) else None
                raise _failure(code if isinstance(code, int) else 200, hide_key(text), request)
            reply = from_responses(reply, body) if api == "responses" else reply
            _check_that_all_was_read(reply, request)
            return clean_reply(reply, request)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            start = hide_key(text)[:200]
            raise ModelError(
                f"The answer from {_ROUTES[api]} is no model's: {start!r}. Check OPENAI_BASE_URL."
            ) from None

    return complete


def _without_keys(keys: list[str], text: str, shortest: int = 4) -> str:
    """Some servers quote a key back."""
    for key in keys:
        if len(key) >= shortest:
            text = text.replace(key, "[key]").replace(key.replace("/", r"\/"), "[key]")
    return text


def _check_that_all_was_read(reply: Json, request: Json) -> None:
    """Past its context, Ollama drops old messages and says nothing. But each word is a token."""
    if reply.get("system_fingerprint") == "fp_ollama":
        read = (reply.get("usage") or {}).get("prompt_tokens")
        words = sum(len(text_of(message).split()) for message in request["messages"])
        if read and read < words:
            raise TooLong(
                f"Ollama read only {read} tokens of {words} words. Raise OLLAMA_CONTEXT_LENGTH."
            )


class _Deadline(httpx2.SyncByteStream):
    """A timeout only measures silence, and a waiting gateway can send blank lines for ever."""

    def __init__(self, response: httpx2.Response) -> None:
        self.body: Any = response.stream
        self.end = monotonic() + response.request.extensions["timeout"]["read"]
        response.stream = self

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self.body:
            if monotonic() > self.end:
                raise httpx2.ReadTimeout("The body never ended.")
            yield chunk

    def close(self) -> None:
        self.body.close()


def _client(key: str, url: str, timeout: float) -> openai.OpenAI:
    try:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ValueError("an address needs http:// or https://, and a host")
        http = openai.DefaultHttpxClient(event_hooks={"response": [_Deadline]})
        # Local servers want no key, but the SDK insists on one.
        return openai.OpenAI(api_key=key or "none", base_url=url, timeout=timeout, http_client=http)
    except Exception as error:  # the SDK passes on its HTTP library's own errors
        raise SetupError(f"No connection can be set up ({error}). {_ADVICE['network']}") from None


def _failure(status: int, body: str, request: Json) -> Exception:
    """Servers disagree on status codes and on where the cause goes, so the whole body is read."""

    def mentions(pattern: str) -> bool:  # a web page is a firewall's or a gateway's, not the API's
        return not body.lstrip().startswith("<") and bool(re.search(pattern, body[:2000], re.I))

    detail = f"HTTP {status}: {' '.join(body[:300].split())}"
    if status != 401 and mentions("tool_use_failed|moderation|flagged"):  # these quote the ticket
        return ModelError(detail)
    if status == 404 and mentions(r"item with id"):  # one conversation's, and not the address
        return ModelError(detail)
    if status == 402 or mentions("insufficient_quota|credit.balance|(usage|spend)_limit_exceeded"):
        cause = "credit"
    elif status == 401 or mentions("(invalid|valid|incorrect).api.key|api.key.(not.|in)valid"):
        cause = "key"
    elif status == 403 and mentions(r"\bkey\b|\btoken\b|authenticat|permission_|access to"):
        cause = "key"  # any other 403 may be about this ticket's words alone
    elif status == 407:
        cause = "network"
    elif mentions(
        "not support tool|tools .{0,40}not supported|enable-auto-tool|--jinja|support tool use"
    ):
        cause = "tools"
    # Under a 429 or a 500 it is a busy server that has run out of tokens, and not this ticket.
    elif status == 413 or (status != 429 and status < 500 and mentions(_TOO_LONG)):
        # The room that is kept for the answer counts too, and it may be the larger part.
        room = request.get("max_tokens") or request.get("max_completion_tokens")
        if isinstance(room, int) and room > len(json.dumps(request)) / 4:
            return ModelError(f"{detail} Lower the limit on tokens in --param.")
        return TooLong(detail)
    elif status in (404, 405) or mentions(
        r"model.(\S+ does )?not.(found|exist)|(invalid|unknown|not a valid).model|decommissioned"
    ):
        cause = "model"
    elif mentions("(unsupported|unknown).(parameter|value)|unrecognized request argument"):
        cause = "param"
    else:
        return ModelError(detail)
    return SetupError(f"{_ADVICE[cause]} ({detail})")
