"""Real tool calls, by a real model, through llama.cpp's server, over both protocols.

These take a minute or two, and run only if AGENT_TEST_GGUF names SmolLM3's file.
"""

import os

import pytest
from pydantic import BaseModel

from agent.__main__ import main
from agent.domain import Domain, handle
from agent.model import SetupError, open_model
from agent.model.recording import Recording
from tests.benchmarks.server import NAME, OPTIONS, serve
from tools.contracts import Arguments, Tool
from tools.ticket import Ticket

GGUF = os.path.expanduser(os.environ.get("AGENT_TEST_GGUF", ""))
pytestmark = pytest.mark.skipif(not os.path.isfile(GGUF), reason="AGENT_TEST_GGUF names no model")


class Locker(Arguments):
    number: int


class Contents(BaseModel):
    holds: str


def look(locker):
    return Contents(holds="a green umbrella" if locker.number == 12 else "nothing")


TOOL = Tool("open_locker", "See what is in a locker.", Locker, Contents, look)
DOMAIN = Domain("lockers", "Call a tool to find the answer, then give it.", lambda *_: [TOOL])
TICKET = Ticket(body="Please open locker 12. What is in it?")


def model(max_tokens=60):
    return open_model(NAME, {"temperature": 0, "max_tokens": max_tokens}, timeout=600)


@pytest.fixture(scope="module")
def llama_cpp():
    pytest.importorskip("support_extras.engine.engine")
    return serve(GGUF)


@pytest.fixture(autouse=True, params=["chat", "responses"])
def protocol(request, no_real_model, llama_cpp, monkeypatch):
    for name, value in (llama_cpp[1] | {"AGENT_API": request.param}).items():
        monkeypatch.setenv(name, value)


def test_doctor_passes():
    assert main(["doctor", *OPTIONS]) == 0


def test_a_call_is_run_and_its_result_is_in_the_reply_live_and_replayed(tmp_path):
    recording = Recording()
    live = handle(DOMAIN, recording.wrap(model(), on_miss=lambda: None), TICKET)
    assert (live.outcome, live.trajectory) == ("resolved", ["open_locker"]), live.messages
    assert "umbrella" in live.reply and all(step.output_tokens for step in live.usage)
    recording.save(tmp_path / "replies.jsonl")
    again = handle(DOMAIN, Recording(tmp_path / "replies.jsonl").wrap(model()), TICKET)
    assert again.messages == live.messages and all(step.replayed for step in again.usage)


def test_a_cut_off_answer_is_not_used():
    done = handle(DOMAIN, model(max_tokens=3), TICKET)
    assert (done.outcome, done.calls) == ("error", []) and "cut off" in done.reason


def test_a_ticket_past_the_context_is_escalated():
    assert handle(DOMAIN, model(), Ticket(body="1 " * 3000)).reason.startswith("too_long")


def test_a_wrong_key_is_named(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with pytest.raises(SetupError, match="refused the key"):
        model()(messages=[{"role": "user", "content": "Hello"}])
