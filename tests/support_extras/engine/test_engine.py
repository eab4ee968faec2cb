"""What the engine asks of llama.cpp, with a stand-in for its server."""

import pytest

pytest.importorskip("xllamacpp")

from guardrails.claims import JUDGE  # noqa: E402
from support_extras.engine import engine, judge  # noqa: E402


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Makes an engine that writes the given texts in turn, and keeps the prompts that it read."""
    monkeypatch.setattr(engine, "cache_folder", lambda: tmp_path)
    (tmp_path / "model").touch()

    class StandIn(engine.Engine):
        def __init__(self, *texts):
            self._path, self._primed, self._asides = tmp_path / "model", "", set()
            self.texts, self.read, self.asked = iter(texts), [], []

        def post(self, route, body):
            if route == "/apply-template":
                return {"prompt": "\n".join(message["content"] for message in body["messages"])}
            if route.endswith("save"):
                (tmp_path / body["filename"]).touch()
            elif route.endswith("restore"):
                if not (tmp_path / body["filename"]).exists():
                    raise engine.ModelError("no such file")
            elif "grammar" in body:
                self.asked.append(body["prompt"])
                return {"choices": [{"text": next(self.texts)}]}
            else:
                self.read.append(body["prompt"])
            return {}

    return StandIn


def second_look(stand_in):
    record = 'Be kind.\nCustomer: "Ta"\nTool "jab" answered: "Error."\nReply: "Bye"'
    messages = [{"role": "system", "content": JUDGE}, {"role": "user", "content": record}]
    reply = engine._second_look(stand_in, {"model": "m", "messages": messages})
    return reply["choices"][0]["message"]["content"]


def test_a_reply_that_states_nothing_is_judged_without_the_record(start):
    stand_in = start(f" {judge.STATES_NOTHING}")
    assert second_look(stand_in) == "yes"
    assert stand_in.asked[0].endswith('###\nReply: "Bye"\nCheck:')


@pytest.mark.parametrize("reason, verdict", [(judge.FAILED, "no"), (judge.SUCCEEDED, "yes")])
def test_any_other_reply_is_judged_against_the_record(start, reason, verdict):
    stand_in = start(" The reply says", f" {reason}")
    assert second_look(stand_in) == verdict
    assert stand_in.asked[1].endswith('answered: "Error."\nReply: "Bye"\nCheck:')


def test_the_examples_of_an_aside_and_of_the_judge_are_read_by_the_first_process_alone(start):
    def examples_read():
        stand_in = start("yes", f" {judge.STATES_NOTHING}")
        stand_in.choose([{"content": "Examples."}, {"content": "Well?"}], "")
        second_look(stand_in)
        return [prompt[:9] for prompt in stand_in.read if prompt != "."]

    assert examples_read() == ["Examples.", "Each reco"]
    assert examples_read() == []
