import json

import pytest

from tests.helpers import ROOT, call
from tests.support_extras.reliability.made_up import figures, printed, refused

REAL = ROOT.parent / "shared" / "data" / "tau"
needs_real_files = pytest.mark.skipif(not REAL.is_dir(), reason="no ../shared/data/tau")
SECRETS = {"api_key": "sk-secret", "extra_headers": {"X-Auth": "sk-secret"}}
LOOK, CANCEL = ("get_order", {"id": 1}), ("cancel_order", {"id": 1})


@needs_real_files
@pytest.mark.parametrize(
    ("name", "tasks", "errors", "pass_k"),
    [
        ("v1_gpt-4o_airline", 50, 0, [0.420, 0.273, 0.220, 0.200]),
        ("tau2_grok-3_airline_4x4", 4, 0, [0.4375, 0.25, 0.25, 0.25]),
        ("tau2_grok-4_airline_4x4", 4, 0, [0.4375, 0.2083, 0.0625, 0]),
        ("tau2_grok-4-fast_airline_interrupted", 41, 0, [0.5122]),
        ("tau3_scripted_pass", 1, 0, [1, 1]),
        ("tau3_scripted_crash", 1, 2, [0, 0]),
    ],
)
def test_real_files_give_their_published_scores(capsys, name, tasks, errors, pass_k):
    report = figures(capsys, "report", REAL / f"{name}.json")
    assert list(report["pass_k"].values()) == pytest.approx(pass_k, abs=5e-4)
    assert (report["tasks"], report["errors"]) == (tasks, errors)


@needs_real_files
def test_real_files_are_paired(capsys):
    a, b = (REAL / f"tau2_grok-{n}_airline_4x4.json" for n in (3, 4))
    assert figures(capsys, "compare", a, b)["pass_k"]["4"]["difference"] == -0.25
    assert "tasks differ" in refused(capsys, "compare", a, REAL / "v1_gpt-4o_airline.json")


def tau2(made=(LOOK, CANCEL), domain="retail", ending="user_stop", **reward):
    messages = [{"role": "assistant", "content": "Hi!"}]
    for name, arguments in made:
        usage = {"prompt_tokens": 100, "completion_tokens": 5}
        calls = [{"name": name, "arguments": arguments}]
        messages += [{"role": "assistant", "tool_calls": calls, "usage": usage}, {"role": "tool"}]
    messages.append({"role": "user", "usage": {"prompt_tokens": 999, "completion_tokens": 999}})
    gold = [{"name": name, "arguments": arguments} for name, arguments in (LOOK, CANCEL)]
    reward = {"reward": 0, "reward_basis": ["DB", "COMMUNICATE"]} | reward
    run = {"task_id": "0", "termination_reason": ending, "messages": messages}
    return {
        "info": {
            "environment_info": {"domain_name": domain},
            "agent_info": {"llm_args": SECRETS | {"max_tokens": 9}},
        },
        "tasks": [{"id": "0", "evaluation_criteria": {"actions": gold}}],
        "simulations": [run | {"reward_info": reward}],
    }


def saved(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(data, indent=1), "utf-8-sig")
    return path


@pytest.mark.parametrize(
    ("expected", "made"),
    [
        ("wrong write", [LOOK, CANCEL, ("send_gift", {})]),
        ("wrong tool", [LOOK, ("return_order", {"id": 1})]),
        ("wrong arguments", [LOOK, ("cancel_order", {"id": 2})]),
        ("information not gathered", [("get_user", {})]),
        ("rule misjudged", [LOOK, ("get_user", {})]),
        ("ended early", [LOOK, ("transfer_to_human_agents", {})]),
    ],
)
def test_both_formats_class_a_wrong_database_alike(tmp_path, capsys, expected, made):
    new = tau2(made, db_check={"db_match": False})
    task = {"actions": [{"name": name, "kwargs": kwargs} for name, kwargs in (LOOK, CANCEL)]}
    traj = []
    for name, arguments in made:
        traj += [{"role": "assistant", "tool_calls": [call(name, arguments)]}, {"role": "tool"}]
    info = {"task": task, "reward_info": {"info": {"r_actions": 0}}}
    for data in new, [{"task_id": 0, "reward": 0, "traj": traj, "info": info}]:
        report = figures(capsys, "report", saved(tmp_path / "run.json", data))
        assert report["failures"] == {expected: 1}


@pytest.mark.parametrize(
    ("expected", "data"),
    [
        ("ended early", tau2(ending="max_steps")),
        ("error", tau2(ending="infrastructure_error")),
        ("error", [{"task_id": 0, "reward": 0, "info": {"error": "down"}}]),
        (
            "customer not told",
            tau2(
                [],
                communicate_checks=[{"info": "5", "met": False}],
                action_checks=[{"action": {"name": "cancel_order"}, "action_match": False}],
            ),
        ),
    ],
)
def test_other_failures(tmp_path, capsys, expected, data):
    report = figures(capsys, "report", saved(tmp_path / "run.json", data))
    assert report["failures"] == {expected: 1} and report["pass_k"] == {"1": 0}


def test_only_the_agents_calls_count_and_its_key_is_not_shown(tmp_path, capsys):
    report = figures(capsys, "report", saved(tmp_path / "run.json", tau2(reward=0.9999999)))
    found = {key: measure["value"] for key, measure in report["per_trial"].items()}
    assert (found["steps"], found["prompt_tokens"], found["cost"]) == (2, 200, None)
    assert report["passed"] == 1 and report["manifest"]["params"] == {
        "api_key": "[hidden]",
        "max_tokens": 9,
    }


def test_a_folder_of_domains_is_pooled(tmp_path, capsys):
    saved(tmp_path / "a.json", tau2(domain="airline"))
    saved(tmp_path / "b.json", tau2(reward=1))
    report = figures(capsys, "report", tmp_path)
    assert report["pass_k"] == {"1": 0.5} and report["groups"]["retail"]["pass_k"] == {"1": 1}
    assert "Tasks: 2" in printed(capsys, "compare", tmp_path, tmp_path)
    saved(tmp_path / "c.json", tau2())
    assert "two runs of retail" in refused(capsys, "report", tmp_path)


def test_the_directory_form_reads_like_one_file(tmp_path, capsys):
    data = tau2(reward=1)
    whole = figures(capsys, "report", saved(tmp_path / "one.json", data))
    saved(tmp_path / "simulations" / "x.json", data.pop("simulations")[0])
    saved(tmp_path / "results.json", data)
    assert figures(capsys, "report", tmp_path) == whole
