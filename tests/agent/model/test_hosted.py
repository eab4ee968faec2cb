"""Each way that servers differ, through the real SDK against a loopback server."""

import json

import pytest

from agent.__main__ import main
from agent.model import open_model
from tests.desk import FINANCE, answer, grant_script
from tests.helpers import call, calls, completion, says

pytestmark = pytest.mark.usefixtures("at_the_desk")
KEY = "sk-secret/test-key"
LOOKUP = call("look_up", FINANCE)
FUMBLED = (400, {"error": {"code": "tool_use_failed", "failed_generation": "{}"}})


def run(server, *replies):
    server.replies = replies
    return answer(open_model("m"))


def echoed(server):
    return server.requests[-1]["messages"][2]


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "Think.", "content": ""},
        {"reasoning_content": ""},
        {"reasoning": "Hm.", "reasoning_details": [{"signature": "S", "index": 0, "id": None}]},
        {"extra_content": {"google": {"thought_signature": "S"}}},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]},
    ],
)
def test_reasoning_and_signatures_go_back_unchanged(server, fields):
    reply = calls(LOOKUP | {"extra_content": {"google": {"thought_signature": "S"}}}, **fields)
    assert run(server, reply, says("Hello")).outcome == "resolved"
    assert echoed(server) == reply["choices"][0]["message"]


def test_nulls_and_empty_lists_do_not_go_back(server):
    first = calls(LOOKUP | {"name": None}, function_call=None, annotations=None, content=None)
    run(server, first, says("I have granted it.", tool_calls=[]), says("Sorry."))
    assert echoed(server) == {"role": "assistant", "tool_calls": [LOOKUP]}
    assert "tool_calls" not in server.requests[-1]["messages"][4]


@pytest.mark.parametrize("call_id", ["", None, "null", "same", "call00002", 7])
def test_every_call_gets_its_own_id_a_type_and_one_result(server, call_id):
    def untyped(group):
        return {"id": call_id, "function": {"name": "look_up", "arguments": {"group": group}}}

    done = run(server, calls(untyped("a"), untyped("b")), calls(untyped("c")), says("Hello"))
    messages = server.requests[-1]["messages"]
    sent = [c for message in messages for c in message.get("tool_calls", [])]
    assert [c["id"] for c in sent] == [m["tool_call_id"] for m in messages if m["role"] == "tool"]
    assert len({c["id"] for c in sent}) == 3 and all(c["type"] == "function" for c in sent)
    assert [c.ok for c in done.calls] == [True] * 3


@pytest.mark.parametrize("arguments", [FINANCE, json.dumps(json.dumps(FINANCE))])
def test_arguments_as_an_object_or_encoded_twice_are_run(server, arguments):
    odd = LOOKUP | {"function": {"name": "look_up", "arguments": arguments}}
    assert run(server, calls(odd), says("Hello")).calls[0].ok
    assert json.loads(echoed(server)["tool_calls"][0]["function"]["arguments"]) == FINANCE


@pytest.mark.parametrize("arguments", ["", "null", None, '{"group": "finance"', "[1]", r'"\ud83d"'])
def test_empty_or_broken_arguments_are_not_run_and_do_not_poison_the_history(server, arguments):
    done = run(server, calls(call("look_up", arguments)), says("Hello"))
    assert done.outcome == "resolved" and "Bad arguments" in done.calls[0].observation
    assert echoed(server)["tool_calls"][0]["function"]["arguments"] == "{}"


def test_an_unknown_tool_is_an_observation(server):
    assert "no tool named" in run(server, calls(call("x", {})), says("Hi")).calls[0].observation


def test_content_as_a_list_and_half_an_emoji(server):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "It exists \ud83d"}]
    assert json.loads(run(server, says(parts)).model_dump_json())["reply"] == "It exists ?"


@pytest.mark.parametrize(
    "usage, expected",
    [
        (None, (None, None)),
        ({"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 0}}, (9, 0)),
        ({"prompt_tokens": 9, "num_cached_tokens": 4, "prompt_tokens_details": None}, (9, 4)),
    ],
)
def test_missing_usage_is_unknown_and_not_zero(server, usage, expected):
    used = run(server, says("Hello") | {"usage": usage}).usage[0]
    assert (used.prompt_tokens, used.cached_tokens) == expected


@pytest.mark.parametrize("trouble", [(429, {"error": {"message": "slow"}}), (500, "oops"), FUMBLED])
def test_passing_trouble_is_retried(server, trouble):
    assert run(server, trouble, *grant_script()).outcome == "proposed"


@pytest.mark.parametrize(
    "reply",
    [
        {"error": {"code": 502, "message": "upstream failed"}},
        {"error": "broken"},
        {"choices": []},
        {"choices": [{"message": None}]},
        [],
        "<html>Gateway</html>",
        "",
        says(None, reasoning="Hm."),
        says("  "),
        completion({"tool_calls": [call("grant_access", FINANCE)]}, "length"),
        completion({"content": "Your group is"}, "content_filter"),
        says('<tool_call>{"name": "grant_access"}</tool_call>'),
        says('```json\n{"name": "grant_access", "arguments": {}}\n```'),
        says("grant_access(group='finance')"),
        says("Thought: I ask.\nAction: grant_access"),
        says("<think>It never ends"),
        says("Hello") | {"usage": {"prompt_tokens": float("nan")}},
        says("Hello", nested=json.loads("[" * 300 + "]" * 300)),
        (500, "down"),
        (400, [{"error": {"message": "no"}}]),
        FUMBLED,
    ],
)
def test_nonsense_is_an_error_and_proposes_nothing(server, reply):
    done = run(server, calls(call("look_up", FINANCE)), reply)
    assert (done.outcome, done.proposals, done.reply) == ("error", [], "")
    assert done.reason and done.trajectory == ["look_up"]


@pytest.mark.parametrize("how", ["hang", "DRIP"])
def test_a_hung_server_is_an_error(server, monkeypatch, how):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0)
    server.replies = [getattr(server, how)]
    assert "--timeout" in answer(open_model("m", timeout=0.1)).reason


def test_a_customer_is_not_sent_the_thinking(server):
    reply = "Sorry.\nAction: please send your user name."
    assert run(server, says(f"<think>How rude.</think>\n{reply}")).reply == reply


def test_a_server_cannot_pass_its_reply_off_as_a_recording(server):
    assert not run(server, says("Hello") | {"replayed": True, "_fields_set": 1}).usage[0].replayed


def test_a_conversation_past_the_context_is_escalated(server):
    done = run(server, (400, {"error": {"code": "context_length_exceeded"}}))
    assert done.outcome == "escalated" and done.reason.startswith("too_long")


@pytest.mark.parametrize(
    "reply, advice",
    [
        ((401, {"error": {"message": f"Incorrect API key provided: {KEY}"}}), "OPENAI_API_KEY"),
        ((400, [{"error": {"message": "API key not valid."}}]), "OPENAI_API_KEY"),
        ((401, "This key was flagged as leaked."), "OPENAI_API_KEY"),
        ((400, {"error": {"message": "The model `m` does not exist"}}), "--model"),
        ((400, {"error": {"code": "unsupported_parameter"}}), "--param"),
        ((402, "pay up"), "no credit"),
        ({"error": {"code": 402, "message": "pay up"}}, "no credit"),
        ((429, {"error": {"type": "insufficient_quota", "code": None}}), "no credit"),
        ((404, {"error": {"code": "model_not_found"}}), "--model"),
        ((400, {"error": {"message": "Model Not Exist"}}), "--model"),
        ((400, {"error": "Function tools with reasoning_effort are not supported"}), "call tools"),
    ],
)
def test_a_bad_set_up_is_told_in_one_line(server, capsys, reply, advice):
    server.replies = [reply]
    assert main(["run", "--text", "Hello", "--model", "m", "--json"]) == 1
    out, err = capsys.readouterr()
    assert out == "" and advice in err and err.count("\n") == 1 and KEY not in err


def test_a_key_that_a_server_quotes_reaches_no_output_or_file(server, tmp_path, capsys):
    quoted = f"Bearer {KEY}, or in JSON " + KEY.replace("/", r"\/") + ", and sk-secret2 sk-secret3"
    server.replies = [(500, quoted)]
    keys = ["--param", "api_key=sk-secret2", "--param", 'more={"auth_token": "sk-secret3"}']
    assert main(["run", "--text", "Hello", "--model", "m", "--state", str(tmp_path), *keys]) == 1
    written = b"".join(file.read_bytes() for file in tmp_path.iterdir()).decode("latin-1")
    assert "[key]" in written and "sk-secret" not in written + "".join(capsys.readouterr())


def test_only_what_the_user_adds_is_sent(server, tmp_path):
    server.replies = [says("Hello")]
    base = ["run", "--text", "Hello", "--model", "m", "--state", str(tmp_path)]
    main(base)
    main([*base, "--param", "temperature=0", "--param", "reasoning_effort=none"])
    assert server.last_path == "/v1/chat/completions"
    assert server.last_headers["Authorization"] == f"Bearer {KEY}"
    assert server.last_headers["Content-Type"] == "application/json"
    plain, added = server.requests
    assert set(plain) == {"model", "messages", "tools"}
    assert added == plain | {"temperature": 0, "reasoning_effort": "none"}
