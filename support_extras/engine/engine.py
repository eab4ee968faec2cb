"""Runs a GGUF model with llama.cpp, inside this process."""

import json
import os
import secrets
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from hashlib import sha256
from http.client import HTTPConnection, HTTPException
from itertools import accumulate
from pathlib import Path

from agent.model.seam import EMBEDDED_MODELS, Json, ModelError, SetupError, TooLong, text_of
from agent.model.wire import clean_reply
from support_extras.engine import asides, judge, transcript
from support_extras.engine.download import cache_folder, model_file
from support_extras.engine.grammar import endings, grammar_for
from support_extras.engine.rules import with_rules

# The threads wait for each other many times a token, by spinning. Beside a busy program that takes
# the core from the very thread they wait for, so they give up sooner. OpenMP reads this on import.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
import xllamacpp  # noqa: E402

CONTEXT_TOKENS = 8192
_SAVED_PROMPTS = 24  # about 150 MB each
_NOT_SETTINGS = ("model", "messages", "tools", "examples", "roles", "allowed", "thoughts")
_one_at_a_time = threading.Lock()


def complete(request: Json, threads: int | None = None) -> Json:
    settings = {"temperature": 0, "max_tokens": 400}
    settings |= {key: value for key, value in request.items() if key not in _NOT_SETTINGS}
    start = partial(_start, request["model"], threads)
    with _one_at_a_time:
        if judge.is_asked(request):
            return _second_look(start(), request)
        if not request.get("tools"):  # plain chat: the model's own template will do
            asked = settings | {"messages": request["messages"]}
            return clean_reply(start().post("/v1/chat/completions", asked), request)
        return _next_step(start, with_rules(request), settings)


def _next_step(start: Callable[[], "Engine"], request: Json, settings: Json) -> Json:
    def ask(messages: list[Json], grammar: str) -> str:
        return start().choose(messages, grammar)

    request = asides.with_taking_back_settled(request, ask)
    request = asides.with_facts_picked(request, ask)
    reply = _step(start, request, settings)
    again = asides.corrected(request, reply["choices"][0]["message"], ask)
    return _step(start, again, settings) if again else reply


def _step(start: Callable[[], "Engine"], request: Json, settings: Json) -> Json:
    filled_in = endings(request)
    if "" in filled_in:  # only one step is allowed, so the model could write nothing else
        unused = {"prompt_tokens": 0, "completion_tokens": 0}
        return _as_chat(transcript.parse(filled_in[""], request), {"usage": unused}, request)
    engine = start()
    engine.prime(transcript.fixed_parts(request))
    asked = {"prompt": transcript.render(request), "grammar": grammar_for(request)}
    reply = engine.post("/v1/completions", settings | asked)
    [choice] = reply["choices"]
    if choice["finish_reason"] != "length":
        text = filled_in.get(choice["text"], choice["text"])
        return _as_chat(transcript.parse(text, request), reply, request)
    if reply["usage"]["total_tokens"] >= CONTEXT_TOKENS:
        raise TooLong("The conversation filled the embedded model's context.")
    return clean_reply(reply, request)


def _second_look(engine: "Engine", request: Json) -> Json:
    examples, instructions, rest = judge.parts(request)

    def ask(text: str, grammar: str) -> Json:
        asked = {"prompt": examples + text, "grammar": grammar, "temperature": 0}
        return engine.post("/v1/completions", asked)

    engine.prime([examples])
    reply = ask(judge.reply_alone(request), judge.KIND_OF_REPLY)
    if reply["choices"][0]["text"].strip() != judge.STATES_NOTHING:
        if len(instructions) > 200:  # a short prompt is not worth a file
            engine.prime([examples, instructions])
        reply = ask(instructions + rest, judge.grammar(request))
    return _as_chat(judge.verdict(reply["choices"][0]["text"]), reply, request)


def _as_chat(message: Json, reply: Json, request: Json) -> Json:
    choice = {"finish_reason": "stop", "message": message}
    return clean_reply(reply | {"choices": [choice]}, request)


class Engine:
    def __init__(self, path: Path, threads: int | None = None) -> None:
        self._path, self._primed = path, ""
        self._asides: set[str] = set()
        self._key = secrets.token_hex(16)  # the engine always listens on a loopback port
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.api_keys = [self._key]
        params.slot_save_path = f"{cache_folder()}{os.sep}"
        params.n_ctx, params.n_parallel, params.verbosity = CONTEXT_TOKENS, 1, 0
        # By itself llama.cpp counts the machine's cores, even those that this process may not use.
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        if threads := threads or (usable if usable != os.cpu_count() else None):
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
        params.cache_ram_mib = 2048  # keeps earlier prompts, for two roles that take turns
        params.flash_attn_type = 0  # on a CPU it more than doubles the time for each output token
        # Much of a step repeats earlier text. Guessing that it will, and checking several guessed
        # tokens at once, is faster than writing them one by one and picks the same tokens.
        guess = xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
        params.speculative.types = [guess]
        params.speculative.ngram_simple.size_n = 3
        params.speculative.ngram_simple.size_m = 7
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise SetupError(f"Cannot load {path} as a GGUF model: {error}") from None
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():  # llama.cpp takes Ctrl-C for itself
                signal.signal(number, handler)

    def post(self, route: str, body: Json) -> Json:
        """Over the port and not through the bindings, which Ctrl-C cannot interrupt."""
        address = self._server.listening_address.removeprefix("http://")
        try:
            with closing(HTTPConnection(address)) as connection:
                headers = {"Authorization": f"Bearer {self._key}"}
                connection.request("POST", route, json.dumps(body), headers)
                reply: Json = json.load(connection.getresponse())
        except (OSError, HTTPException, ValueError) as error:
            raise ModelError(f"The embedded model stopped answering: {error}") from None
        if failure := reply.get("error"):
            too_long = failure.get("type") == "exceed_context_size_error"
            cause = failure["message"].removesuffix(", try increasing it")  # no option does that
            raise (TooLong if too_long else ModelError)(f"Embedded model: {cause}")
        return reply

    def choose(self, messages: list[Json], grammar: str) -> str:
        """An aside. Its examples come from disk at first, and then llama.cpp has them in memory."""
        prompt = self.post("/apply-template", {"messages": messages})["prompt"]
        examples = prompt[: prompt.rindex(text_of(messages[-1]).strip())]
        if examples not in self._asides:
            self._asides.add(examples)
            # Any other prompt moves the transcript to memory. A restore would overwrite it.
            self.post("/v1/completions", {"prompt": ".", "max_tokens": 1})
            self._read([examples])
        asked = {"prompt": prompt, "grammar": grammar, "temperature": 0}
        return str(self.post("/v1/completions", asked)["choices"][0]["text"])

    def prime(self, parts: list[str]) -> None:
        if "".join(parts) != self._primed:
            self._read(parts)
            self._primed = "".join(parts)

    def _read(self, parts: list[str]) -> None:
        """Reading fixed text can take a minute, so what each part leaves is kept on disk."""
        prompts = list(accumulate(parts))
        unread: list[str] = []
        while prompts and not self._restore(prompts[-1]):
            unread.insert(0, prompts.pop())
        if unread:
            print(
                "The model is reading its instructions (once; up to two minutes).", file=sys.stderr
            )
        for prompt in unread:
            self.post("/v1/completions", {"prompt": prompt, "max_tokens": 1})
            self.post("/slots/0?action=save", {"filename": self._saved(prompt).name})
            by_age = sorted(cache_folder().glob("*.prompt"), key=os.path.getmtime)
            for old in by_age[:-_SAVED_PROMPTS]:
                old.unlink(missing_ok=True)

    def _restore(self, prompt: str) -> bool:
        try:
            self.post("/slots/0?action=restore", {"filename": self._saved(prompt).name})
        except ModelError:
            return False
        self._saved(prompt).touch()
        return True

    def _saved(self, prompt: str) -> Path:
        source = f"{xllamacpp.__version__} {self._path} {self._path.stat().st_mtime} {prompt}"
        return cache_folder() / f"{sha256(source.encode()).hexdigest()[:16]}.prompt"


@cache
def _start(name: str, threads: int | None) -> Engine:
    path = model_file(name) if name in EMBEDDED_MODELS else Path(name).expanduser().resolve()
    if not path.is_file():
        raise SetupError(f"There is no model file {path}. Check --model.")
    return Engine(path, threads)
