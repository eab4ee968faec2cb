"""Reads the result files of τ-bench (v1) and of τ²- and τ³-bench, which share a format.

A crashed trial counts as failed. τ²'s own score drops it or not, by the version of pandas.
"""

import json
from collections import Counter
from itertools import pairwise
from typing import Any

from pydantic import FiniteFloat

from agent.model import Json, text_of
from agent.run import Run, Usage
from eval.checks import Failure
from eval.runner import Result
from guardrails.gate import Call
from support_extras.evals.results import Manifest, digest
from support_extras.reliability.failures import HAND_OVER
from support_extras.reliability.study import Study
from tools.files import validate
from tools.ticket import Ticket

# Only newer files say which tools write, and only for the expected calls. Otherwise names tell.
_READS = ("get_", "find_", "list_", "search_", "check_", "can_", "run_", "calculate", "think")
_CRASHES = ("infrastructure_error", "unexpected_error", "agent_error", "user_error")
_CHECKS = {  # by reward basis: our name for it, then the keys of its list, subject and verdict
    "ENV_ASSERTION": ("env_assertion", "env_assertions", "env_assertion", "met"),
    "ACTION": ("action", "action_checks", "action", "action_match"),
    "COMMUNICATE": ("communicate", "communicate_checks", "info", "met"),
    "NL_ASSERTION": ("judge", "nl_assertions", "nl_assertion", "met"),
}


class Episode(Result):
    reward: FiniteFloat
    stated_cost: FiniteFloat | None = None


def read_v1(rows: list[Json], where: str) -> Study:
    trials = [
        validate(Episode, _of_v1(row), f"{where}, entry {n}") for n, row in enumerate(rows, 1)
    ]
    tasks = {str(row["task_id"]): (row.get("info") or {}).get("task") for row in rows}
    ids = sorted(tasks, key=lambda task: (len(task), task))
    planned = {name: digest(tasks[name]) if tasks[name] else "" for name in ids}
    return Study({"format": "tau-bench v1"}, planned, list(trials))


def read_tau2(data: Json, where: str) -> Study:
    runs, info = data["simulations"], data.get("info") or {}
    tasks = {str(task["id"]): task for task in data.get("tasks") or []}
    agent, user, world = (info.get(f"{n}_info") or {} for n in ("agent", "user", "environment"))
    manifest: Json = {
        "format": "tau2",
        "model": agent.get("llm"),
        "params": _without_secrets(agent.get("llm_args") or {}),
        "agent": agent.get("implementation"),
        "user_model": user.get("llm"),
        "user_params": _without_secrets(user.get("llm_args") or {}),
        "domain": world.get("domain_name"),
        "prompt_hash": digest(world.get("policy")),
        "code_version": info.get("git_commit"),
        "trials": info.get("num_trials"),
        **{name: info.get(name) for name in ("max_steps", "max_errors", "seed")},
    }
    trials: list[Result] = []
    for number, run in enumerate(runs, 1):
        fields = _of_tau2(run, tasks.get(str(run["task_id"]), {})) | {"bucket": manifest["domain"]}
        trials.append(validate(Episode, fields, f"{where}, simulation {number}"))
    planned = {name: _task_hash(task) for name, task in tasks.items()}
    planned |= {trial.case_id: "" for trial in trials if trial.case_id not in planned}
    notes = ["the simulated customer's time is included"]
    times = sorted((run.get("start_time", ""), run.get("end_time", "")) for run in runs)
    if any(earlier[1] > later[0] for earlier, later in pairwise(times)):
        notes.append("concurrent: trials overlapped, and may have slowed each other")
    return Study(manifest, planned, trials, notes, planned_trials=int(manifest["trials"] or 0))


def unmet(reward: Json, ending: str) -> list[Failure]:
    """Why τ²'s reward is not 1. A check outside the reward's basis is only a diagnostic."""
    if ending not in ("user_stop", "agent_stop"):
        return [Failure(check="termination", expected="the customer to stop", actual=ending)]
    failures, basis = [], reward.get("reward_basis") or ["DB", *_CHECKS]
    if "DB" in basis and (reward.get("db_check") or {}).get("db_match") is False:
        failures.append(_missed("db", "the database that the gold calls leave"))
    for kind, (name, checks, subject, verdict) in _CHECKS.items():
        missed = [str(c.get(subject)) for c in reward.get(checks) or [] if not c.get(verdict)]
        if missed and kind in basis:
            failures.append(_missed(name, "; ".join(missed)))
    return failures


def calls_in(messages: list[Json]) -> list[Call]:
    """Answers follow in the order of the calls. Ids will not do: v1's files repeat them."""
    answers = (message for message in messages if message["role"] == "tool")
    calls = []
    for call in (call for message in messages for call in message.get("tool_calls") or []):
        answer, function = next(answers, {"error": True}), call.get("function", call)
        ok = not (answer.get("error") or text_of(answer).startswith("Error"))
        name, arguments = function["name"], _as_text(function.get("arguments"))
        calls.append(Call(name=name, arguments=arguments, observation=text_of(answer), ok=ok))
    return calls


def _of_v1(row: Json) -> Json:
    info, messages = row.get("info") or {}, row.get("traj") or []
    gold = [(a["name"], a.get("kwargs")) for a in info.get("task", {}).get("actions", [])]
    run = _run(row["task_id"], messages, info.get("error"), None)
    run.steps = sum(message["role"] == "assistant" for message in messages) or None
    fields = _episode(run, row.get("trial"), row.get("reward"), gold, {})
    if not fields["passed"] and not run.error:
        verdict = (info.get("reward_info") or {}).get("info") or {}
        # Where a task has outputs, the verdict on the database is lost, so the calls must tell.
        wrong = verdict.get("r_actions") == 0 or ("r_actions" not in verdict and fields["failures"])
        said = [{"info": text, "met": met} for text, met in verdict.get("outputs", {}).items()]
        reward = {"db_check": {"db_match": not wrong}, "communicate_checks": said}
        ending = "user_stop" if info.get("reward_info") else "no verdict"
        fields["failures"] = unmet(reward, ending) + (fields["failures"] if wrong else [])
    return fields


def _of_tau2(row: Json, task: Json) -> Json:
    reward, ending = row.get("reward_info") or {}, row.get("termination_reason", "user_stop")
    messages, error = row.get("messages") or [], None
    if not reward or ending in _CRASHES:
        error = f"{ending}: {(row.get('info') or {}).get('error', 'no reward')}"
    run = _run(row["task_id"], messages, error, ending)
    # The greeting that opens a conversation is fixed text, and no model call.
    asked = [
        m for n, m in enumerate(messages) if m["role"] == "assistant" and (n or m.get("usage"))
    ]
    run.steps, run.usage = len(asked) if messages else None, list(map(_usage, asked))
    actions = (task.get("evaluation_criteria") or {}).get("actions") or []
    kinds = {c["action"]["name"]: c.get("tool_type") for c in reward.get("action_checks") or []}
    gold = [(action["name"], action.get("arguments")) for action in actions]
    fields = _episode(run, row.get("trial"), reward.get("reward", 0), gold, kinds)
    if not fields["passed"] and not error:
        fields["failures"] = unmet(reward, ending) + fields["failures"]
    # τ² writes 0 for a crash's time, and for the cost of a model whose price it does not know.
    return fields | {
        "seconds": row.get("duration") or 0,
        "stated_cost": row.get("agent_cost") or None,
    }


def _run(task: object, messages: list[Json], error: object, ending: str | None) -> Run:
    calls = calls_in(messages)
    return Run(
        ticket_id=str(task),
        ticket=Ticket(body=f"Task {task}"),
        outcome="error" if error else "ended",
        reason=str(error) if error else ending,
        error=str(error) if error else None,
        messages=messages,
        calls=calls,
        trajectory=[call.name for call in calls],
    )


def _episode(
    run: Run, trial: int | None, reward: Any, gold: list[tuple[str, Any]], kinds: Json
) -> Json:
    """An `Episode`'s fields. A failed one lists how its writes differ from the expected."""
    writes = [
        name
        for name in {*run.trajectory, *dict(gold)}
        if (
            kinds[name] == "write" if kinds.get(name) else not name.startswith((*_READS, HAND_OVER))
        )
    ]
    wanted = Counter(f"{name} {_as_text(given)}" for name, given in gold if name in writes)
    made = Counter(f"{c.name} {c.arguments}" for c in run.calls if c.ok and c.name in writes)
    passed = not run.error and reward is not None and abs(reward - 1) < 1e-6
    missing, extra = ("; ".join(some) or "no other" for some in (wanted - made, made - wanted))
    left_out = {call.split()[0] for call in wanted - made}
    check = "arguments" if any(call.split()[0] in left_out for call in made - wanted) else "writes"
    differences = [Failure(check=check, expected=missing, actual=extra)]
    return {
        "case_id": run.ticket_id,
        "trial": trial or 0,
        "reward": reward,
        "passed": passed,
        "failures": [] if passed or run.error or wanted == made else differences,
        "expected_trajectory": [name for name, _ in gold],
        "write_tools": writes,
        "seconds": 0,
        "run": run,
    }


def _as_text(arguments: Any) -> str:
    """In one spelling. v1 keeps a call's arguments as the model wrote them, JSON or not."""
    try:
        value = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return str(arguments)
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _missed(check: str, expected: str) -> Failure:
    return Failure(check=check, expected=expected, actual="not met")


def _usage(message: Json) -> Usage:
    counts = message.get("usage") or {}
    raw = (message.get("raw_data") or {}).get("usage") or {}  # only newer files keep this
    return Usage(
        seconds=message.get("generation_time_seconds") or 0,
        prompt_tokens=counts.get("prompt_tokens"),
        cached_tokens=(raw.get("prompt_tokens_details") or {}).get("cached_tokens"),
        output_tokens=counts.get("completion_tokens"),
    )


def _task_hash(task: Json) -> str:
    """Blind to empty fields, of which each release of τ² adds some."""

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items() if item not in (None, [])}
        return list(map(filled, value)) if isinstance(value, list) else value

    parts = ("user_scenario", "initial_state", "evaluation_criteria")
    return digest(filled({part: task.get(part) for part in parts}))


def _without_secrets(arguments: Json) -> Json:
    """τ² stores whatever it passed to the model's client, and a report gets shared."""
    shown = {name: value for name, value in arguments.items() if not name.endswith("headers")}
    return Manifest(model="", cases={}, params=shown).params
