"""Scripted models and a loopback server. Nothing here is a real model."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from agent.model import Model
from guardrails.claims import JUDGE

ROOT = Path(__file__).parent.parent


def call(name, arguments, id="c1"):
    text = json.dumps(arguments) if isinstance(arguments, dict) else arguments
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def completion(message, finish_reason="stop", **more):
    return {"choices": [{"finish_reason": finish_reason, "message": message}], **more}


def calls(*tool_calls, **more):
    return completion({"role": "assistant", "tool_calls": list(tool_calls), **more}, "tool_calls")


def says(text, **more):
    return completion({"role": "assistant", "content": text, **more})


def is_second_look(request):
    """Whether this is the claim check's question, in either protocol."""
    return not request.get("tools") and JUDGE[:40] in json.dumps(request)


def in_turn(script, asked):
    """The entry for the latest of `asked`. The last entry serves from then on."""
    return script[min(len(asked), len(script)) - 1]


def scripted(*replies, name="scripted", requests=None, verdicts=("yes",), looks=None):
    """A model that gives these replies in turn, and the last one from then on.

    The claim check's second looks are answered from `verdicts`, and are kept in `looks`.
    """
    requests = [] if requests is None else requests
    looks = [] if looks is None else looks

    def backend(request):
        request = json.loads(json.dumps(request))
        if is_second_look(request):
            looks.append(request)
            return says(in_turn(verdicts, looks))
        requests.append(request)
        return in_turn(replies, requests)

    return Model(name, backend)


def use(gate, name, **arguments):
    return gate.execute(name, json.dumps(arguments)).text


def start(*arguments, **options):
    """Python in a process of its own, able to import the project."""
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=env, text=True, **(pipes | options))


class Server(ThreadingHTTPServer):
    """Answers with `replies` in turn, and the last one from then on.

    A reply is a body, a (status, body) pair, or a function from the request to either.
    The claim check's second looks are answered from `verdicts`, and are kept in `looks`. A verdict
    is a word, or else a reply. With `verdicts = None` they are requests like any other.
    """

    request_queue_size = 64
    DRIP = object()  # a reply of blank lines that never ends

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.closing = [], [], threading.Event()
        self.verdicts, self.looks = ["yes"], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reply_to(self, request):
        if self.verdicts is None or not is_second_look(request):
            self.requests.append(request)
            return in_turn(self.replies, self.requests)
        self.looks.append(request)
        verdict = in_turn(self.verdicts, self.looks)
        if not isinstance(verdict, str):
            return verdict
        if "messages" in request:
            return says(verdict)
        text = {"type": "output_text", "text": verdict}  # the Responses protocol
        message = {"type": "message", "role": "assistant", "content": [text]}
        return {"status": "completed", "output": [message]}

    def hang(self, request):
        self.closing.wait()
        return ""

    def handle_error(self, *_):
        pass  # a client that gave up


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.last_headers, self.server.last_path = self.headers, self.path
        reply = self.server.reply_to(request)
        reply = reply(request) if callable(reply) else reply
        if reply is self.server.DRIP:
            self.send_response(200)
            self.end_headers()
            while not self.server.closing.wait(0.01):
                self.wfile.write(b"\n")
            return
        status, body = reply if isinstance(reply, tuple) else (200, reply)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def as_listed(run, customer, text):
    """A lone ticket's proposals as `approvals --json` gives them: with who wrote, and what."""
    said = [{"from": "customer", "text": text}, {"from": "agent", "text": run["reply"]}]
    more = {"customer_id": customer, "said": said, "written_since": [], "carried_out_before": []}
    return [proposal | more for proposal in run["proposals"]]
