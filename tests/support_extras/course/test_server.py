"""The course's server, through the real SDK. A live model here is scripted."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from copy import deepcopy
from http.client import HTTPConnection

import pytest
from openai import BadRequestError, OpenAI

from agent.model import SetupError
from support_extras.course.cli import main
from support_extras.course.course import all_parts, load_work
from support_extras.course.server import Server, serving
from support_extras.course.server.replay import EXAMPLES, Replay, as_read, with_help
from tests.helpers import ROOT, says, scripted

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


def test_a_miss_blames_the_tools_or_the_setting_when_the_messages_are_right(work):
    messages = conversation(work)[:2]
    with pytest.raises(BadRequestError, match="leave out `tools=`"):
        work.ask(messages)
    with pytest.raises(BadRequestError, match="(?s)Recorded: nothing.*Yours: +temperature"):
        work.ask(messages, tools=work.SCHEMAS, temperature=0.3)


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


def test_another_program_gets_the_general_rules_and_no_shop(work):
    request = {"messages": [QUESTION], "tools": work.SCHEMAS[:1]}
    assert with_help(request) == request | {"roles": {}}
    hand_over = with_help(request | {"tools": work.SCHEMAS[-1:]})
    assert hand_over["roles"] == {"escalate_to_human": "ends_run"}
    told = request | {"roles": {"list_orders": "ends_run"}}
    assert with_help(told) == told and as_read(told) != as_read(request)
    assert list(with_help(request | {"tool_choice": "none"})["allowed"]) == ["reply"]


@pytest.mark.parametrize("tool, argument", [(1, "order_id"), (2, "text"), (4, "items")])
def test_an_arguments_description_counts(work, tool, argument):
    messages, tools = conversation(work)[:2], deepcopy(work.SCHEMAS)
    tools[tool]["function"]["parameters"]["properties"][argument]["description"] = "Write banana."
    with pytest.raises(BadRequestError, match=f"Yours: +argument {argument}: Write banana"):
        work.ask(messages, tools=tools)


def test_a_seed_counts_only_when_the_model_draws_lots():
    def key(**settings):
        return as_read({"messages": [QUESTION], **settings})

    assert key(seed=1) == key(seed=2, temperature=0)
    assert key(seed=1, temperature=0.7) != key(seed=2, temperature=0.7)


def test_thirty_clients_are_all_answered_and_not_all_kept(replay, work):
    request = {"messages": conversation(work)[:2], "tools": work.SCHEMAS}

    def post(_):
        with closing(HTTPConnection("127.0.0.1", work.client.base_url.port)) as connection:
            connection.request("POST", "/v1/chat/completions", json.dumps(request))
            return connection.getresponse().status

    with ThreadPoolExecutor(30) as pool:
        assert list(pool.map(post, range(600))) == [200] * 600
    assert len(replay.log) < 600


def test_a_proxy_is_not_asked_for_the_courses_server():
    def bad_gateway(request):
        raise SetupError("The proxy was asked.")

    with serving(bad_gateway):
        proxy = os.environ["OPENAI_BASE_URL"].removesuffix("/v1")
        os.environ.update(HTTP_PROXY=proxy, http_proxy=proxy)  # `serving` puts all of them back
        os.environ.update(NO_PROXY="localhost", no_proxy="localhost")
        with serving(lambda request: says("Direct.")):
            anyones = OpenAI().chat.completions.create(model="any", messages=[QUESTION])
            os.environ.update(NO_PROXY="", no_proxy="")  # as for a program beside `serve`
            ours = load_work(all_parts()[1].solution).ask([QUESTION])
    assert anyones.choices[0].message.content == ours["content"] == "Direct."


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


@contextmanager
def serve(typed):
    """The real command, with these lines at its keyboard. Yields its address and its output."""
    if os.name == "nt":
        pytest.skip("sends SIGINT")
    ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    start = "from support_extras.course.cli import main; exit(main(['serve', '--port', '0']))"
    code = f"{ctrl_c}; {start}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, "-u", "-c", code], cwd=ROOT, **pipes) as child:
        child.stdin.write(typed)
        child.stdin.close()
        printed = []
        try:
            yield child.stdout.readline().split()[2], printed
        finally:
            child.send_signal(signal.SIGINT)
        printed.append(child.stdout.read())
        assert child.wait() == 0


def program(url, folder, *words):
    command = [sys.executable, all_parts()[7].solution, *words]
    environment = os.environ | {"OPENAI_BASE_URL": url}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return " ".join(f"{done.stdout} {done.stderr}".split())


def test_serve_answers_until_ctrl_c(tmp_path):
    with serve("") as (url, printed):
        assert "cancelled" in program(url, tmp_path, QUESTION["content"], "cust_003")
        assert "in a terminal of its own" in program(url, tmp_path, "hi")
    assert "refuses anything else" in printed[0]


def test_the_learner_can_be_the_model_but_not_for_a_score(tmp_path):
    search = 'kb_search {"text": "gift cards"}'
    typed = ["", 'order_lookup {"order_id": 4}', "list_orders", search, search, "Never.", "skip"]
    case = {"case_id": "mine", "ticket": {"body": "hi", "customer_id": "cust_002"}}
    (tmp_path / "mine.json").write_text(json.dumps([case]))
    with serve("\n".join(typed) + "\n") as (url, printed):
        scored = program(url, tmp_path, "--eval", tmp_path / "mine.json")
        played = program(url, tmp_path, "hi", "cust_002")
        again = program(url, tmp_path, "hi", "cust_002")
    assert "not in the recordings" in scored and "Score 0/1" in scored
    assert "Bad arguments" in played and "yoga mat" in played
    assert played.count("Action kb_search") == 1  # the second came when a reply was due
    assert "Reply Never. (typed by you, not by a model)" in played
    assert "you skipped it" in again  # what was typed is not replayed
    assert "you are the model" in printed[0] and "Gift cards never expire" in printed[0]
