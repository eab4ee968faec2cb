"""The course's server, through the real SDK. A live model here is scripted."""

import os
import signal

import pytest
from openai import BadRequestError, OpenAI

from support_extras.course.cli import main
from support_extras.course.course import all_parts, load_work
from support_extras.course.server import Server, serving
from support_extras.course.server.replay import EXAMPLES, Replay, with_help
from tests.helpers import says, scripted, start

QUESTION = {"role": "user", "content": "Has my order ord_1005 shipped?"}


@pytest.fixture
def replay():
    with serving(replay := Replay()):
        yield replay


@pytest.fixture
def work(replay):
    return load_work(all_parts()[4].solution)


def conversation(work):
    run = work.Run(ticket={"body": QUESTION["content"], "customer_id": "cust_003"}, quiet=True)
    work.answer(run)
    return run.messages


def test_an_extra_key_and_other_line_ends_are_harmless(work):
    *sent, reply = conversation(work)
    sent[0]["content"] = sent[0]["content"].replace("\n", "\r\n")
    sent[2] |= {"refusal": None, "content": None}
    sent[3] |= {"name": "order_lookup"}
    assert work.ask(sent, tools=work.SCHEMAS, temperature=0, tool_choice="auto") == reply


@pytest.mark.parametrize(
    "keep, recorded, yours",
    [
        ([0, 1, 3], r"message 3 \(assistant\)", r"message 3 \(tool\)"),
        ([0, 1, 2], r"message 4 \(tool\)", "nothing"),
        ([1], r"message 1 \(system\)", r"message 1 \(user\)"),
    ],
)
def test_a_miss_says_where_the_request_first_differs(work, keep, recorded, yours):
    messages = conversation(work)
    with pytest.raises(BadRequestError, match=f"(?s)Recorded: {recorded}.*Yours: +{yours}"):
        work.ask([messages[n] for n in keep], tools=work.SCHEMAS)


def test_the_model_is_asked_only_on_a_miss_and_with_the_help_that_part_4_lists(replay, work):
    replay.model = scripted(says("Live."), name="small.gguf", requests=(asked := []))
    conversation(work)
    assert asked == []
    assert work.ask([QUESTION], tools=work.SCHEMAS)["content"] == "Live."
    [sent] = asked
    assert set(sent) == {"model", "messages", "tools", "examples", "thoughts"}
    assert sent["examples"] == EXAMPLES
    assert all(list(steps) == [*work.TOOLS, "reply"] for steps in sent["thoughts"].values())


def test_tool_choice_narrows_the_grammar(work):
    named = {"type": "function", "function": {"name": "kb_search"}}
    for choice, allowed in ("none", ["reply"]), ("required", [*work.TOOLS]), (named, ["kb_search"]):
        sent = with_help({"messages": [QUESTION], "tools": work.SCHEMAS, "tool_choice": choice})
        assert list(sent["thoughts"]["Greeting."]) == allowed
    assert "examples" not in with_help({"messages": [QUESTION], "tools": work.SCHEMAS[:1]})


@pytest.mark.parametrize(
    "options, why",
    [
        ({"messages": "Hello."}, "no chat request"),
        ({"messages": [{"content": "Hello."}]}, "no chat request: KeyError"),
        ({"messages": [QUESTION], "stream": True}, "does not stream"),
    ],
)
def test_a_bad_request_is_explained(work, options, why):
    with pytest.raises(BadRequestError, match=why):
        work.client.chat.completions.create(model="any", **options)


def test_a_port_in_use_is_explained(capsys):
    with Server(Replay()) as first:
        assert main(["serve", "--no-model", "--port", str(first.server_port)]) == 2
    assert "running already" in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_serve_answers_until_ctrl_c(work):
    ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code = f"{ctrl_c}; from parts.cli import main; exit(main(['serve', '--port', '0']))"
    with start("-u", "-c", code) as child:
        try:
            work.client = OpenAI(base_url=child.stdout.readline().split()[2], api_key="none")
            assert "cancelled" in conversation(work)[-1]["content"]
        finally:
            child.send_signal(signal.SIGINT)
        assert "refuses anything else" in child.stdout.read() and child.wait() == 0
