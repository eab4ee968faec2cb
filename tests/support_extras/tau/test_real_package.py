"""Scripted models in Sierra's real environments and evaluator. Skipped without them."""

import json

import pytest

from agent.model.seam import DEFAULT_MODEL
from eval.__main__ import main
from support_extras.evals.results import read_results
from support_extras.tau.cli import prepare
from tests.helpers import call, calls, completion, says, scripted, start
from tools.files import InputError

try:
    prepare()
except InputError:
    pytest.skip("needs Sierra's tau2-bench", allow_module_level=True)

from support_extras.tau.players import judged_by  # noqa: E402
from support_extras.tau.runner import Domain, needs_judge, task_hash  # noqa: E402

RETAIL, MOCK = Domain("retail"), Domain("mock")
TASKS = MOCK.tasks()
UPDATE = call("update_task_status", {"task_id": "task_1", "status": "completed"})


def customer(**options):
    return scripted(says("Please help."), says("###STOP###"), **options)


def gold(task):
    actions = enumerate(task.evaluation_criteria.actions)
    return scripted(*(calls(call(a.name, a.arguments, f"c{n}")) for n, a in actions), says("Done."))


def checks(result):
    return [failure.check for failure in result.failures]


def serve(server):
    def reply(request):
        last = request["messages"][-1]
        if request["model"] == "customer":
            return says("###STOP###" if last["content"] == "Done." else "Please help.")
        return says("Done.") if last["role"] == "tool" else calls(UPDATE, reasoning_content="Hm.")

    server.replies = [reply]
    return ["tau", "--only", "update_task_1", "--model", "agent", "--customer-model", "customer"]


def test_retail_gold_calls_earn_1_and_doing_nothing_earns_0():
    task = RETAIL.tasks()["0"]
    right = RETAIL.run(task, gold(task), customer())
    assert right.passed and not right.failures
    assert right.run.trajectory == right.expected_trajectory
    assert right.run.trajectory[-1] in right.write_tools
    assert right.run.trajectory[0] not in right.write_tools
    idle = RETAIL.run(task, scripted(says("Done.")), customer())
    assert not idle.passed and checks(idle) == ["db"]


@pytest.mark.parametrize("verdict, failed", [(True, []), (False, ["judge"]), (None, ["error"])])
def test_the_judge_is_the_model_named_and_must_give_its_verdicts(verdict, failed):
    task = TASKS["update_task_1"].model_copy(deep=True)
    criteria = task.evaluation_criteria
    criteria.reward_basis = [type(criteria.reward_basis[0])("NL_ASSERTION")]
    assert needs_judge(task) and not needs_judge(TASKS["update_task_1"])
    row = {"expectedOutcome": "x", "reasoning": "y", "metExpectation": verdict}
    text = json.dumps({} if verdict is None else {"results": [row]})
    with judged_by(scripted(says(f"```json\n{text}\n```"), requests=(asked := []))):
        result = MOCK.run(task, gold(task), customer())
    assert [request["temperature"] for request in asked] == [0]
    assert (result.passed, checks(result)) == (not failed, failed)


def test_bad_calls_are_observations_and_calls_may_come_together():
    bad = calls(call("update_task_status", '{"task_id": ', "a"), call("no_such_tool", {}, "b"))
    model = scripted(bad, calls(UPDATE), says("Done."))
    result = MOCK.run(TASKS["update_task_1"], model, customer())
    assert result.passed, result.failures
    assert [made.ok for made in result.run.calls] == [False, False, True]


def test_a_customer_who_never_stops_earns_0_and_the_work_is_noted():
    task = TASKS["update_task_1"]
    result = Domain("mock", max_steps=8).run(task, gold(task), scripted(says("And?")))
    assert not result.passed
    assert [f.actual for f in result.failures] == ["max_steps, with the database right"]


def test_a_task_may_begin_in_the_middle_of_a_conversation():
    task, sent = TASKS["update_task_with_message_history"], []
    assert MOCK.run(task, gold(task), customer(requests=sent)).passed
    assert "tool" not in {message["role"] for message in sent[0]["messages"]}
    assert task_hash(task) == task_hash(MOCK.tasks()[task.id])


@pytest.mark.parametrize("name", ["scripted", DEFAULT_MODEL])
def test_the_customer_uses_its_own_tools_and_keeps_its_scenario_to_itself(name):
    task, sent = TASKS["update_task_with_user_tools"], []
    dismiss = calls(call("dismiss_notification", {"notification_id": "notif_1"}))
    user = scripted(says("It is done."), dismiss, says("###STOP###"), name=name, requests=sent)
    result = MOCK.run(task, gold(task), user)
    # Sierra's gold calls leave out the dismissal that the task asserts, so the databases differ.
    assert checks(result) == ["db"]
    assert result.run.trajectory == ["update_task_status"]
    assert json.dumps(sent[-1]["messages"]).count("You just received a notification") == 1
    assert "notif_1" not in json.dumps(result.run.messages)
    assert ("examples" in sent[0]) == (name == DEFAULT_MODEL)


@pytest.mark.parametrize("reasoning", ["kept", "dropped"])
def test_the_command_stores_trials_and_resumes(server, tmp_path, reasoning):
    out = tmp_path / "tau.jsonl"
    words = [*serve(server), "--out", str(out), "--reasoning", reasoning, "--fail-under", "1"]
    assert main(words) == 0
    assert ("Hm." in json.dumps(server.requests)) == (reasoning == "kept")
    for_one_trial = len(server.requests)
    assert main([*words, "--trials", "3", "--jobs", "2"]) == 0
    assert len(server.requests) == 3 * for_one_trial
    manifest, results = read_results(out)
    assert [result.passed for result in results] == [True] * 3
    assert manifest.settings["customer_model"] == "customer"
    assert manifest.settings["reasoning"] == reasoning


def test_an_empty_reply_is_counted_as_an_error_and_not_run_again(server, capsys):
    words = serve(server)
    server.replies = [says("Please help."), completion({"content": ""})]
    assert main(words) == 1
    assert len(server.requests) == 2
    assert "0/1 passed" in capsys.readouterr().out


@pytest.mark.parametrize(
    "words, message",
    [
        ("--domain shop", "retail"),
        ("--only nothing", "create_task_1"),
        ("--split nothing", "--split"),
        ("--domain retail --only 2", "--judge-model"),
    ],
)
def test_bad_usage_is_refused_before_any_model_is_asked(words, message, capsys):
    assert main(["tau", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_no_host_is_contacted_but_the_models_server(server, monkeypatch):
    monkeypatch.delenv("LITELLM_LOCAL_MODEL_COST_MAP")
    code = """
import os, sys
def stop_before_it_leaves(event, args):
    host = {"socket.getaddrinfo": lambda: args[0], "socket.connect": lambda: args[1][0]}.get(event)
    if host and host() != "127.0.0.1":
        print("about to contact", host(), file=sys.stderr, flush=True)
        os._exit(9)
sys.addaudithook(stop_before_it_leaves)
from eval.__main__ import main
sys.exit(main())
"""
    child = start("-c", code, *serve(server), "--fail-under", "1")
    errors = child.communicate()[1]
    assert (child.returncode, errors) == (0, "")
