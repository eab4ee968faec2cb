import json
from pathlib import Path

import pytest

from eval.__main__ import main as evaluate
from support_extras.evals.results import read_results
from tests import desk
from tests.helpers import says
from tools.files import InputError


@pytest.fixture(autouse=True)
def cases(at_the_desk):
    desk.write_cases("Finance, please", "The wiki, please", "Ask my lawyer")


def main(words):
    return evaluate(["--cases", "cases.json", *words])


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


def test_a_key_given_as_a_parameter_is_in_no_result_recording_or_report(server, capsys):
    server.replies = [says("Hello"), (400, "No such api_key: hunter2-one")]
    keys = ["--param", "api_key=hunter2-one", "--param", 'gateway={"token": "hunter2-two"}']
    keep = ["--out", "out.jsonl", "--record", "--recordings", "r.jsonl"]
    assert main(["--model", "m", "--param", "max_tokens=9", *keys, *keep]) == 1
    assert server.requests[0]["api_key"] == "hunter2-one"
    assert read_results(Path("out.jsonl"))[0].params["max_tokens"] == 9
    evaluate(["report", "out.jsonl"])
    evaluate(["report", "out.jsonl", "--html", "report.html"])
    written = [Path(name).read_text("utf-8") for name in ("out.jsonl", "r.jsonl", "report.html")]
    assert "hunter2" not in "".join([*written, *capsys.readouterr()])


def test_a_recording_is_kept_by_trial_and_holds_no_key(server, tmp_path, capsys):
    server.replies = [says("First"), says("Second")]
    file = tmp_path / "mine.jsonl"
    options = ["--model", "m", "--only", "c0", "--trials", "2", "--recordings", str(file)]
    main([*options, "--record"])
    recorded = capsys.readouterr().out
    main(options)
    replayed = capsys.readouterr().out
    assert replayed == recorded.replace("0 replies replayed, 4", "4 replies replayed, 0")
    assert "Reply        First" in replayed
    assert "Second" in file.read_text()
    assert len(server.requests) == 2 and "sk-secret" not in file.read_text()


def test_trials_on_the_embedded_model_sample_with_a_seed_each(monkeypatch):
    requests = []
    monkeypatch.setattr(
        "agent.model.embedded.complete", lambda r, **_: requests.append(r) or says("Yes")
    )
    main(["--live", "--only", "c1", "c0", "--trials", "3"])
    assert {r["temperature"] for r in requests} == {0.7}
    assert len({r["seed"] for r in requests}) == 6
