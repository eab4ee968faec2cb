import json
from pathlib import Path

import pytest

from support_extras.evals import cli
from support_extras.evals.results import read_results
from tests import desk
from tests.helpers import says
from tools.files import InputError


@pytest.fixture(autouse=True)
def cases(at_the_desk):
    desk.write_cases("Finance, please", "The wiki, please", "Ask my lawyer")
    cases = json.loads(Path("cases.json").read_text())
    for case in cases:  # so that the output quotes the reply
        case["policy_checks"] = [{"check": "reply_says", "any_of": ["waiting"]}]
    Path("cases.json").write_text(json.dumps(cases))


def main(words):
    return cli.main(["--cases", "cases.json", *words])


def test_a_recording_is_kept_by_trial_and_holds_no_key(server, tmp_path, capsys):
    server.replies = [says("First"), says("Second")]
    file = tmp_path / "mine.jsonl"
    options = ["--model", "m", "--only", "c0", "--trials", "2", "--recordings", str(file)]
    main([*options, "--record"])
    recorded = capsys.readouterr().out
    main(options)
    replayed = capsys.readouterr().out
    assert replayed == recorded.replace("0 replies replayed, 2", "2 replies replayed, 0")
    assert "'First'" in replayed and "'Second'" in replayed
    assert len(server.requests) == 2 and "sk-secret" not in file.read_text()


def test_trials_on_the_embedded_model_sample_with_a_seed_each(monkeypatch):
    requests = []
    monkeypatch.setattr("agent.model._embedded", lambda r: requests.append(r) or says("Hello"))
    main(["--live", "--only", "c1", "c0", "--trials", "3"])
    assert {r["temperature"] for r in requests} == {0.7}
    assert len({r["seed"] for r in requests}) == len(requests) == 6


def test_an_interrupted_run_resumes_and_another_run_is_not_overwritten(server, tmp_path):
    out = tmp_path / "results.jsonl"
    options = ["--only", "c1", "c0", "--trials", "2", "--out", str(out), "--model"]
    server.replies = [says("Hello"), says("Hello"), says("Hello"), (401, "no"), says("Hello")]
    assert main([*options, "m"]) == 1
    with out.open("a") as file:
        file.write('{"case_id": "c0", "tri')
    assert main([*options, "m"]) == 0
    manifest, results = read_results(out)
    assert len({(r.case_id, r.trial) for r in results}) == len(results) == 4
    assert len(server.requests) == 5 and manifest.model == "m" and results[0].run.messages
    before = out.read_bytes()
    assert main([*options, "other"]) == 2 and out.read_bytes() == before


def test_a_run_resumes_on_newer_code_and_a_finished_one_is_left_alone(
    server, tmp_path, monkeypatch, capsys
):
    server.replies, out = [says("Hello")], tmp_path / "results.jsonl"
    for version, trials in ("old", "1"), ("new", "2"), ("newest", "2"):
        monkeypatch.setattr(
            "support_extras.evals.plan.code_version", lambda version=version: version
        )
        main(["--model", "m", "--only", "c0", "--trials", trials, "--out", str(out)])
    manifest, results = read_results(out)
    assert (manifest.code_version, len(results), len(server.requests)) == ("old+new", 2, 2)
    assert capsys.readouterr().err.count("mixes versions") == 1


def test_a_result_file_survives_an_editor_but_not_a_doubled_line(tmp_path):
    out = tmp_path / "results.jsonl"
    main(["--live", "--only", "c2", "--out", str(out)])
    clean, text = read_results(out), out.read_text("utf-8")
    out.write_text("\n" + text.replace("\n", "\n\n"), "utf-8-sig", newline="\r\n")
    assert read_results(out) == clean
    out.write_text(text + text.splitlines()[1], "utf-8")
    with pytest.raises(InputError, match="line 3: this trial of c2 is there twice"):
        read_results(out)


def test_a_newer_result_file_is_refused_by_name(tmp_path):
    (tmp_path / "new.jsonl").write_text(json.dumps({"version": 2, "manifest": {}}))
    with pytest.raises(InputError, match="new.jsonl: format version 2 is newer"):
        read_results(tmp_path / "new.jsonl")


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
