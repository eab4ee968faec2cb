"""The Responses API, and what must hold over both protocols. Every model here is scripted."""

import json
from functools import partial

import httpx2
import openai
import pytest
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import BaseModel, TypeAdapter

from agent.domain import Domain, handle
from agent.model import SetupError, open_model
from agent.model.recording import Recording
from tests.helpers import call, calls, completion, says
from tools.contracts import Arguments, Tool
from tools.ticket import Ticket


class Locker(Arguments):
    number: int


class Contents(BaseModel):
    holds: str = "a hat"


pytestmark = pytest.mark.usefixtures("at_the_desk")
TOOL = Tool("open_locker", "See what is in a locker.", Locker, Contents, lambda _: Contents())
DOMAIN = Domain("lockers", "You mind the lockers.", lambda *_: [TOOL])
TICKET = Ticket(body="What is in my locker?")
TOLD = str(Contents())
DONE = {"status": "completed"}


def thought(n):
    summary = [{"type": "summary_text", "text": f"Thought {n}."}]
    return {"type": "reasoning", "id": f"rs_{n}", "summary": summary, "encrypted_content": f"E{n}"}


def opens(n, **changes):
    function = {"call_id": f"call_{n}", "name": "open_locker", "arguments": f'{{"number":{n}}}'}
    return {"type": "function_call", "id": f"fc_{n}"} | function | DONE | changes


def result(n):
    return {"type": "function_call_output", "call_id": f"call_{n}", "output": TOLD}


def text(words, **more):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content} | DONE | more


def response(*items, **more):
    about = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "error": None}
    tools = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return about | tools | DONE | {"output": list(items)} | more


STEPS = [
    response(thought(1), text("Looking.", phase="commentary"), opens(1), thought(2), opens(2)),
    response(thought(3), opens(3)),
    response(thought(4), text("Hm.", phase="commentary"), text("A hat.", phase="final_answer")),
]


@pytest.fixture
def run(server, monkeypatch):
    def run(*replies, api="responses", **params):
        monkeypatch.setenv("AGENT_API", api)
        server.replies = replies
        return handle(DOMAIN, open_model("m", params), TICKET)

    return run


@pytest.fixture(params=["chat", "responses"])
def saying(request, run):
    def saying(words):
        reply = says(words) if request.param == "chat" else response(text(words))
        return run(reply, api=request.param)

    return saying


def assert_fits_the_sdk(body):
    """Its types drop a key that they do not know, so the body must come through whole."""
    adapter = TypeAdapter(ResponseCreateParamsNonStreaming)
    checked = adapter.validate_python(body)
    assert json.loads(json.dumps(checked, default=list)) == body


def test_every_item_goes_back_in_order_at_each_step(run, server):
    done = run(*STEPS)
    assert (done.outcome, done.reply, len(done.calls)) == ("resolved", "A hat.", 3)
    first, second, third = (request["input"] for request in server.requests)
    assert [(item["role"], item["content"]) for item in first] == [
        ("system", DOMAIN.prompt),
        ("user", TICKET.body),
    ]
    assert second == [*first, *STEPS[0]["output"], result(1), result(2)]
    assert third == [*second, *STEPS[1]["output"], result(3)]
    assert done.messages[2]["reasoning"] == "Thought 1.\nThought 2."


@pytest.mark.parametrize("api, name", [("responses", "m"), ("responses", "other"), ("chat", "m")])
def test_an_earlier_turn_goes_back_without_its_signed_reasoning(
    run, server, monkeypatch, api, name
):
    first = run(*STEPS)
    monkeypatch.setenv("AGENT_API", api)
    server.replies = [says("Good.") | response(text("Good."))]
    later = handle(
        DOMAIN, open_model(name), Ticket(body="Thanks."), conversation=first.conversation
    )
    sent = json.dumps(server.requests[-1])
    assert later.reply == "Good." and sent.count(TOLD) == 3 and "A hat." in sent
    assert "Thought" not in sent and "rs_" not in sent and "reasoning_details" not in sent


@pytest.mark.parametrize(
    "api, name, kept", [("chat", "m", True), ("chat", "other", False), ("responses", "m", False)]
)
def test_plain_reasoning_goes_back_only_to_the_model_that_needs_it(
    run, server, monkeypatch, api, name, kept
):
    signed = call("open_locker", {"number": 1}) | {"extra_content": {"signature": "SIGNED"}}
    first = run(calls(signed, reasoning_content="Locker one."), says("A hat."), api="chat")
    monkeypatch.setenv("AGENT_API", api)
    server.replies = [says("Good.") | response(text("Good."))]
    handle(DOMAIN, open_model(name), Ticket(body="Thanks."), conversation=first.conversation)
    sent = json.dumps(server.requests[-1])
    assert ("Locker one." in sent) == kept and "SIGNED" not in sent and TOLD in sent


def test_both_directions_fit_the_sdks_types(run, server):
    run(*(Response.model_validate(step).to_dict() for step in STEPS))
    assert server.last_path == "/v1/responses" and len(server.requests) == 3
    for body in server.requests:
        assert_fits_the_sdk(body)
        assert body["store"] is False and body["include"] == ["reasoning.encrypted_content"]
        assert body["tools"] == [{"type": "function", "strict": False} | TOOL.schema()["function"]]


def test_messages_that_no_server_wrote_are_translated(run, server):
    run(response(text("A hat.")))
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "This one."}, picture]},
        {"role": "assistant", "content": "Yes.", "tool_calls": [call("open_locker", {}, "call_1")]},
        {"role": "tool", "tool_call_id": "call_1", "content": TOLD},
    ]
    open_model("m")(messages=messages)
    assert_fits_the_sdk(server.requests[-1])
    asked, *rest = server.requests[-1]["input"]
    assert [part["type"] for part in asked["content"]] == ["input_text", "input_image"]
    assert rest == [
        {"type": "message", "role": "assistant", "content": "Yes."},
        {"type": "function_call", "call_id": "call_1", "name": "open_locker", "arguments": "{}"},
        result(1),
    ]


def test_parameters_keep_their_meaning(run, server):
    run(*STEPS, max_tokens=50, reasoning_effort="low", top_p=1)
    assert_fits_the_sdk(body := server.requests[-1])
    assert (body["max_output_tokens"], body["top_p"]) == (50, 1)
    assert body["reasoning"] == {"effort": "low"}


def test_usage_is_read_and_unknown_if_missing(run):
    usage = {"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 2}
    used = run(response(opens(1), usage=usage), response(text("A hat."))).usage
    counts = [(u.prompt_tokens, u.cached_tokens, u.output_tokens) for u in used]
    assert counts == [(9, 4, 2), (None, None, None), (None, None, None)]


def test_nulls_do_not_go_back(run, server):
    run(response(thought(1) | {"status": None}, opens(1)), STEPS[-1])
    assert server.requests[-1]["input"][2] == thought(1)


def test_a_mended_call_goes_back_mended(run, server):
    done = run(response(opens(1), opens(2, call_id="call_1", arguments='{"num')), STEPS[-1])
    assert [c.ok for c in done.calls] == [True, False]
    first, second, *results = server.requests[-1]["input"][2:]
    assert first["call_id"] != second["call_id"] and second["arguments"] == "{}"
    assert [r["call_id"] for r in results] == [first["call_id"], second["call_id"]]


def test_a_recording_replays_with_no_server(run, server, tmp_path):
    run(*STEPS)
    server.requests.clear()
    recording, file = Recording(), tmp_path / "replies.jsonl"
    live = handle(DOMAIN, recording.wrap(open_model("m"), on_miss=lambda why: None), TICKET)
    recording.save(file)
    again = handle(DOMAIN, Recording(file).wrap(open_model("m")), TICKET)
    assert again.messages == live.messages and again.reply == "A hat."
    assert len(server.requests) == 3 and [u.replayed for u in again.usage] == [True] * 4


@pytest.mark.parametrize(
    "url, api, path",
    [
        ("", "", "/v1/responses"),
        ("https://eu.api.openai.com/v1", "", "/v1/responses"),
        ("", "chat", "/v1/chat/completions"),
        ("https://models.example/v1", "", "/v1/chat/completions"),
        ("https://models.example/v1", "Responses", "/v1/responses"),
    ],
)
def test_the_protocol_follows_the_address_unless_it_is_chosen(monkeypatch, url, api, path):
    paths = []

    def answer(request):  # in place of the network
        paths.append(request.url.path)
        return httpx2.Response(200, json=says("Yes") | response(text("Yes")))

    client = partial(openai.DefaultHttpxClient, transport=httpx2.MockTransport(answer))
    monkeypatch.setattr(openai, "DefaultHttpxClient", client)
    for name, value in {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": url, "AGENT_API": api}.items():
        monkeypatch.setenv(name, value)
    assert handle(DOMAIN, open_model("m"), TICKET).reply == "Yes" and set(paths) == {path}


def test_an_unknown_protocol_is_refused(run):
    with pytest.raises(SetupError, match="AGENT_API is 'grpc'"):
        run(api="grpc")


ELSEWHERE = [
    (400, {"error": {"message": "Function tools are not supported here. Use /v1/responses."}}),
    (404, {"error": {"message": "This model is only supported in v1/responses."}}),
]


@pytest.mark.parametrize("refusal", ELSEWHERE)
def test_a_server_that_asks_for_responses_gets_them_from_then_on(run, server, refusal):
    assert run(refusal, *STEPS, api="").reply == "A hat."
    assert ["input" in request for request in server.requests] == [False, True, True, True]


@pytest.mark.parametrize("refusal", ELSEWHERE)
def test_a_chosen_protocol_is_kept(run, server, refusal):
    with pytest.raises(SetupError, match="v1/responses"):
        run(refusal, api="chat")
    assert len(server.requests) == 1


def test_a_model_with_no_reasoning_to_include_is_not_asked_again(run, server):
    refusal = {"message": "Encrypted content is not supported with this model.", "param": "include"}
    assert run((400, {"error": refusal}), response(opens(1)), STEPS[-1]).reply == "A hat."
    assert ["include" in request for request in server.requests] == [True, False, False]


REFUSAL = [{"type": "refusal", "refusal": "I cannot help."}]


@pytest.mark.parametrize(
    "reply, reason",
    [
        (
            response(opens(1), status="incomplete", incomplete_details={"reason": "steered"}),
            "steer",
        ),
        (response(text("It is"), status="in_progress"), "in_progress"),
        (response(text("It is"), status="cancelled"), "cancelled"),
        (response(text("It is"), usage={"output_tokens": 50}), "max_output_tokens"),
        (response(status="failed", error={"code": "server_error", "message": "Oops"}), "Oops"),
        (response(text("", content=REFUSAL)), "refused: I cannot help."),
        (response(text("It is", status="incomplete")), "incomplete"),
        ((404, {"error": {"message": "Item with id 'rs_1' not found."}}), "Item with id"),
        (response(thought(1)), "empty"),
        (response(text("She may be lying.", phase="commentary")), "empty"),
        (response(output=None), "/responses"),
        (response("text"), "/responses"),
        (response(text(7)), "/responses"),
        (says("Hello"), "/responses"),
    ],
)
def test_a_response_that_is_no_whole_answer_is_an_error(run, reply, reason):
    done = run(reply, max_tokens=50)
    assert (done.outcome, done.calls, done.reply) == ("error", [], "") and reason in done.reason


@pytest.mark.parametrize("first", ["A hat.", "A h"])
def test_a_message_that_comes_twice_is_sent_once(run, first):
    assert run(response(text(first), text("A hat."))).reply == "A hat."


@pytest.mark.parametrize(
    "why", ["insufficient_system_resource", "abort", "repetition", "SAFETY", "pause_turn", "new"]
)
def test_any_other_finish_is_an_error(run, why):
    message = {"content": "It is", "tool_calls": [call("open_locker", {"number": 1})]}
    done = run(completion(message, why), api="chat")
    assert (done.outcome, done.calls) == ("error", []) and why in done.reason


@pytest.mark.parametrize("why", [None, "", "STOP", "eos", "eos_token", "end_turn", "stop_sequence"])
def test_the_ways_to_finish(run, why):
    first = calls(call("open_locker", {"number": 1}), refusal=None)
    assert run(first, completion({"content": "A hat."}, why), api="chat").reply == "A hat."


@pytest.mark.parametrize("why", ["stop", "content_filter"])
@pytest.mark.parametrize("fields", [{"refusal": "I cannot help."}, {"content": REFUSAL}])
def test_a_refusal_is_kept_as_the_reason(run, fields, why):
    done = run(completion({"content": None} | fields, why), api="chat")
    assert (done.outcome, done.reason) == ("error", "The model refused: I cannot help.")


@pytest.mark.parametrize(
    "words",
    [
        "she may be lying.</think>Which one?",
        "<think>lying</think>\n\n<think>or not</think> Which one?",
        "<Thinking>she may\nbe lying</Thinking>Which one?",
        '<thinking mode="deep">lying</thinking >Which one?',
        "<think>lying <reflection>or not</reflection> lying</think>Which one?",
        "<think>I put lying in <think> tags</think>Which one?",
        "<seed:think>lying</seed:think>Which one?",
        "lying</mm:think>Which one?",
        "<inner_monologue>lying</inner_monologue>Which one?",
        "[THINK]lying[/THINK]Which one?",
        "◁think▷lying◁/think▷Which one?",
        "<think>lying</think><answer>Which one?</answer>",
        "<|channel|>analysis<|message|>lying<|end|><|start|>assistant"
        "<|channel|>final<|message|>Which one?<|return|>",
        "analysisShe may be lying.assistantfinalWhich one?",
        "<|channel>thought\nlying<channel|>Which one?",
        "<think>I could call open_locker(1)</think>Which one?<|im_end|>",
    ],
)
def test_only_what_follows_the_reasoning_is_sent(saying, words):
    assert saying(words).reply == "Which one?"


@pytest.mark.parametrize(
    "words",
    [
        "<thinking>she may be lying",
        "she may be lying</think>",
        "<think>lying <reflection>or not</reflection> she is lying",
        "It is not yours. <think>lying</think> Goodbye.",
        "Which one?<think>lying",
        "<|channel|>analysis<|message|>she may be lying",
        "analysisShe may be lying.",
        "She may be lying.assistantcommentary json{}",
        "<|begin_of_thought|>lying<|end_of_thought|>Which one?",
        "Thought: she may be lying.\nReply: Which one?",
        '<｜DSML｜invoke name="look">',
        "<｜tool▁calls▁begin｜>look",
        "<think>lying</think><tool_call>look</tool_call>",
    ],
)
def test_where_the_reply_cannot_be_told_apart_nothing_is_sent(saying, words):
    done = saying(words)
    assert (done.outcome, done.reply) == ("error", "")


def test_reasoning_is_held_back_with_no_tools_too(run, server):
    server.replies = [says("<think>lying, so no <function> for her")]
    done = handle(Domain("plain", "Hello.", lambda *_: []), open_model("m"), TICKET)
    assert (done.outcome, done.reply) == ("error", "")


@pytest.mark.parametrize(
    "words",
    [
        "I think so. Our analysis: a hat < a coat > a sock | a glove.",
        "Your [ThinkPad] is there. [Think about it] and write to <thinking@example.com>.",
        "Analysis of the locker found a hat.",
    ],
)
def test_a_plain_reply_is_left_alone(saying, words):
    assert saying(words).reply == words
