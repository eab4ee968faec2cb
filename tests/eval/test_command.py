"""The eval's command line, as a project with one domain of its own builds it."""

from dataclasses import replace
from pathlib import Path

import pytest

from eval import command
from tests import desk
from tests.helpers import call, calls, says

RECORDINGS = Path("recordings.jsonl")


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    desk.write_cases("Finance, please", "The wiki, please", "Ask my lawyer")


def main(words, **changes):
    domain = replace(desk.domain, cases=Path("cases.json"), **changes)
    parser = command.parser("eval", lambda options: domain, lambda options: RECORDINGS)
    return command.main(parser, words)


def granting(request):
    steps = sum(message["role"] == "assistant" for message in request["messages"])
    return desk.grant_script()[steps]


def test_a_failed_case_shows_its_steps_with_any_reply_that_was_not_sent(server, capsys):
    server.replies = [calls(call("look_up", desk.FINANCE)), says("It is granted."), says("Sorry.")]
    assert main(["--model", "m", "--only", "c0"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    wanted = [
        "[FAIL] c0",
        "outcome: expected proposed, actual resolved",
        "Customer Finance, please",
        "Observation The group exists.",
        "Not sent It is granted.",
        "Reply Sorry.",
    ]
    assert [line for line in lines if line in wanted] == wanted


def test_a_case_that_passes_takes_one_line(server, capsys):
    server.replies = [granting]
    assert main(["--model", "m", "--only", "c0", "--fail-under", "1"]) == 0
    assert capsys.readouterr().out.startswith("[PASS] c0\n\nm: 0 replies replayed, 4 live\n")


@pytest.mark.parametrize("change", ["the prompt", "the tools", "what the customer wrote", "result"])
def test_a_miss_says_where_the_request_first_differs(server, monkeypatch, capsys, change):
    server.replies = [granting]
    main(["--model", "m", "--record", "--only", "c0"])
    changes = {
        "the prompt": {"prompt": "You answer in verse."},
        "the tools": {"tools": lambda *given: desk.tools(*given)[:2]},
    }
    if change == "what the customer wrote":
        desk.write_cases("Finance, if you please")
    if change == "result":
        monkeypatch.setattr(desk.Found, "__str__", lambda self: "There is one.")
    assert main(["--replay-only", "--only", "c0"], **changes.get(change, {})) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "c0" in line and "it first differs in" in line and line.endswith(f"{change}.")


def test_recording_another_file_of_cases_keeps_the_main_recordings(server):
    server.replies = [granting]
    desk.write_cases("Finance, please")
    Path("other.json").write_text(Path("cases.json").read_text().replace("please", "now"))
    main(["--model", "m", "--record"])
    main(["--model", "m", "--record", "--cases", "other.json"])
    for cases in [], ["--cases", "other.json"]:
        assert main(["--replay-only", "--fail-under", "1", *cases]) == 0


def test_recording_a_case_again_replaces_its_earlier_recording(server):
    server.replies = [says("Hello")]
    for prompt in "One.", "Two.":
        main(["--model", "m", "--record", "--only", "c0"], prompt=prompt)
    assert len(RECORDINGS.read_text().splitlines()) == 2  # the reply, and its second look
    assert main(["--replay-only", "--only", "c0"], prompt="One.") == 1


def test_of_two_models_recordings_the_latest_is_replayed(server, capsys):
    server.replies = [says("Hello")]
    for model in "a", "z", "m":
        main(["--model", model, "--record", "--only", "c0"])
    capsys.readouterr()
    assert main(["--only", "c0"]) == 0
    assert "m: 2 replies replayed, 0 live" in capsys.readouterr().out


def test_an_error_exits_1_and_an_unknown_case_2(server):
    server.replies = [""]
    assert main(["--model", "m", "--only", "c0"]) == 1
    assert main(["--only", "c9"]) == 2


def test_replay_only_needs_no_key_and_fails_on_a_miss(server, tmp_path, monkeypatch, capsys):
    server.replies = [says("Hello")]
    options = ["--model", "m", "--recordings", str(tmp_path / "r.jsonl"), "--only", "c0"]
    main([*options, "--record"])
    assert main([*options, "c1", "--replay-only"]) == 1 and len(server.requests) == 1
    assert "not in the recordings" in capsys.readouterr().err
    for name in "OPENAI_API_KEY", "OPENAI_BASE_URL":
        monkeypatch.delenv(name)
    assert main([*options, "--replay-only"]) == main(options) == 0
