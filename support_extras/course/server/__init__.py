"""`support-course serve`: Chat Completions on loopback, from recordings or the embedded model."""

import json
import os
import signal
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from tempfile import TemporaryDirectory
from threading import Thread
from unittest.mock import patch

from agent.model import Backend, Json, Model, ModelError, SetupError, TooLong, open_model
from agent.model.seam import DEFAULT_MODEL
from agent.terminal import say
from support_extras.course.server.play import by_hand
from support_extras.course.server.replay import Replay
from tools.files import InputError

PORT = 8765
TOO_LONG = "context_length_exceeded"  # OpenAI's code for it


def add_serve(parser: ArgumentParser) -> None:
    parser.set_defaults(command=serve)
    parser.add_argument("--port", type=int, default=PORT, help=f"default: {PORT}")
    parser.add_argument("--no-model", action="store_true", help="answer from recordings only")


def serve(options: Namespace) -> int:
    replay = Replay(None if options.no_model else downloaded_model())
    replay.keeps_live_replies = False
    replay.on_miss = lambda difference: say(f"\n{difference}", "yellow")
    try:
        server = Server(replay, options.port)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on port {options.port}: {error}. Is the server running already? "
            "With another --port, set OPENAI_BASE_URL for your program."
        ) from None
    server.free_play = partial(replay, stand_in=by_hand)
    if hasattr(signal, "SIGTTIN"):  # or else a background job that reads its terminal is stopped
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    others = "asks it live about anything else" if replay.model else "refuses anything else"
    say(f"Serving at {server.url} until you press Ctrl-C.")
    say(f"It replays {len(replay.rows)} real replies of {DEFAULT_MODEL}, and {others}.")
    if not replay.model:
        say("But for a ticket of your own, you can be the model here. That counts in no score.")
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
    return 0


def downloaded_model() -> Model | None:
    """A slip of the pen in a prompt must not start a download of several gigabytes."""
    try:
        ready = import_module("support_extras.engine.download").is_ready()
    except ImportError:
        return None
    return open_model() if ready else None


@contextmanager
def serving(backend: Backend) -> Iterator["Server"]:
    """A program that is run in here finds this server, no real key, and an empty folder."""
    with Server(backend) as server, TemporaryDirectory() as folder, chdir(folder):
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        found = {"OPENAI_BASE_URL": server.url, "AGENT_MODEL": "any", "OPENAI_API_KEY": "not-a-key"}
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if direct != "*":  # a proxy cannot reach this computer's loopback
            hosts = f"{direct},127.0.0.1" if direct else "127.0.0.1"
            found |= {"NO_PROXY": hosts, "no_proxy": hosts}
        try:
            with patch.dict(os.environ, found):
                yield server
        finally:
            server.shutdown()


class Server(ThreadingHTTPServer):
    allow_reuse_address = os.name != "nt"  # there it would let two servers share a port
    request_queue_size = 256  # a whole class at once; past the default of 5, connections are reset

    def __init__(self, backend: Backend, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.backend, self.url = backend, f"http://127.0.0.1:{self.server_port}/v1"
        self.free_play = backend  # answers a program that says that it keeps no score


def _fit(reply: Json, window: str | None) -> None:
    """Part 12 asks for a small window. The count is the model's own, replayed or live."""
    if window and (needed := (reply.get("usage") or {}).get("total_tokens", 0)) > int(window):
        raise TooLong(f"This needs {needed} tokens, and the context window holds {window}.")


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        try:
            if not 0 < (size := int(self.headers.get("Content-Length", 0))) <= 1_000_000:
                raise SetupError("A request has to be of 1 to 1,000,000 bytes.")
            request = json.loads(self.rfile.read(size))
            if self.path != "/v1/chat/completions" or request.get("stream"):
                raise SetupError("This server answers /v1/chat/completions, and does not stream.")
            free = self.headers.get("X-Free-Play") == "True"
            status, body = 200, (self.server.free_play if free else self.server.backend)(request)
            _fit(body, self.headers.get("X-Window"))
        except TooLong as error:
            status, body = 400, {"error": {"message": str(error), "code": TOO_LONG}}
        except (SetupError, ModelError) as error:
            status, body = 400, {"error": {"message": str(error)}}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            status, body = 400, {"error": {"message": f"This is no chat request: {error!r}"}}
        with suppress(ConnectionError):  # the program was stopped while it waited
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: object) -> None:
        pass
