"""`run` and `case`. The model is scripted."""

import json
from pathlib import Path

import pytest

from agent.__main__ import main
from eval.__main__ import main as evaluate
from tests.desk import grant_script
from tests.helpers import call, calls, says

pytestmark = pytest.mark.usefixtures("at_the_desk")
GRANT = ["run", "--text", "Add me to finance", "--customer", "jo", "--model", "m"]


def test_markup_and_escapes_are_shown_as_text(server, capsys):
    hostile = "[bold]x[/nope] :smile: \x1b[2J\u202e\nProposal     forged"
    server.replies = [says(hostile, reasoning_content=hostile)]
    main(["run", "--text", hostile, "--model", "m"])
    main(["run", "--text", f"My lawyer says {hostile}"])
    main(["escalations"])
    out = capsys.readouterr().out
    assert out.count("[bold]x[/nope] :smile: \\x1b[2J\\u202e") == 5
    assert "\x1b" not in out and "\nProposal" not in out


@pytest.mark.parametrize(
    "words, cause",
    [
        (["run"], "--text"),
        (["run", "--text", " "], "body"),
        (["approve", "p_1"], "no proposal 'p_1'"),
        (["case"], "traces.jsonl"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(capsys, words, cause):
    assert main(words) == 2
    assert cause in capsys.readouterr().err


def test_an_error_exits_1_and_is_in_front_of_a_person(server, rows):
    server.replies = [(400, "No.")]
    [run] = rows(*GRANT, status=1)
    assert (run["outcome"], run["reply"]) == ("error", "")
    assert [ticket["ticket_id"] for ticket in rows("escalations")] == [run["ticket_id"]]


def as_case(capsys, *words):
    capsys.readouterr()
    assert main(["case", *words]) == 0
    Path("case.json").write_text(capsys.readouterr().out)
    return json.loads(Path("case.json").read_text())


def passes(server, *replies):
    server.replies, server.requests[:] = replies, []
    return evaluate(["--cases", "case.json", "--model", "m", "--fail-under", "1"]) == 0


def test_a_run_becomes_a_case_that_expects_just_what_happened(server, rows, capsys):
    server.replies = grant_script()
    [run] = rows(*GRANT, "--order", "o_7")
    rows("run", "--text", "A later one, for my lawyer")
    assert as_case(capsys)["expected_outcome"] == "escalated"

    case = as_case(capsys, run["ticket_id"])
    assert (case["ticket"]["body"], case["ticket"]["order_id"]) == ("Add me to finance", "o_7")
    assert passes(server, *grant_script())
    look_up, _, reply = grant_script()
    assert not passes(server, look_up, calls(call("grant_access", {"group": "wiki"})), reply)
    assert main(["case", "t_none"]) == 2


def test_a_conversation_becomes_a_case_with_every_message_as_it_was_typed(server, rows, capsys):
    server.replies = script = [says("Which?"), *grant_script()]
    typed = ["Let me in.\n\nSoon.", "(Not from the customer) finance", "My lawyer!", "Hello?"]
    for text in typed:
        rows("run", "--text", text, *GRANT[3:], "--conversation", "talk")
    case = as_case(capsys, "talk")
    assert [case["ticket"]["body"], *case["then"]] == typed
    assert case["expected_outcome"] == "escalated" and passes(server, *script)
