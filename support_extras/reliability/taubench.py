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
    trials = [_of_v1(row, f"{where}, entry {number}") for number, row in enumerate(rows, 1)]
    tasks = {str(row["task_id"]): (row.get("info") or {}).get("task") for row in rows}
    ids = sorted(tasks, key=lambda task: (len(task), task))
    planned = {name: digest(tasks[name]) if tasks[name] else "" for name in ids}
    return Study({"format": "tau-bench v1"}, planned, trials)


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
    trials = []
    for number, run in enumerate(runs, 1):
        task = tasks.get(str(run["task_id"]), {})
        trials.append(_of_tau2(run, task, f"{where}, simulation {number}"))
        trials[-1].bucket = manifest["domain"] and str(manifest["domain"])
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


def _of_v1(row: Json, where: str) -> Result:
    info, messages = row.get("info") or {}, row.get("traj") or []
    gold = [(a["name"], a.get("kwargs")) for a in info.get("task", {}).get("actions", [])]
    episode = _episode(row, row.get("reward"), messages, info.get("error"), where)
    episode.run.steps = sum(message["role"] == "assistant" for message in messages) or None
    if episode.passed or episode.run.error:
        return episode
    verdict = (info.get("reward_info") or {}).get("info") or {}
    differences = _differences(episode, gold, {})
    # Where a task has outputs, the verdict on the database is lost, so the calls must tell.
    matches = verdict.get("r_actions", not differences) == 1
    said = [{"info": text, "met": met} for text, met in verdict.get("outputs", {}).items()]
    reward = {"db_check": {"db_match": matches}, "communicate_checks": said}
    ending = "user_stop" if info.get("reward_info") else "no verdict"
    episode.failures = unmet(reward, ending) + ([] if matches else differences)
    return episode


def _of_tau2(row: Json, task: Json, where: str) -> Result:
    reward, ending = row.get("reward_info") or {}, row.get("termination_reason", "user_stop")
    messages, error = row.get("messages") or [], None
    if not reward or ending in _CRASHES:
        error = f"{ending}: {(row.get('info') or {}).get('error', 'no reward')}"
    episode = _episode(row, reward.get("reward") if reward else 0, messages, error, where)
    # The greeting that opens a conversation is fixed text, and no model call.
    asked = [m for m in messages if m["role"] == "assistant"]
    asked = [m for m in asked if m is not messages[0] or m.get("usage")]
    episode.run.steps = len(asked) if messages else None
    episode.run.usage = list(map(_usage, asked))
    if not (episode.passed or error):
        actions = (task.get("evaluation_criteria") or {}).get("actions") or []
        gold = [(action["name"], action.get("arguments")) for action in actions]
        kinds = {c["action"]["name"]: c.get("tool_type") for c in reward.get("action_checks") or []}
        episode.failures = unmet(reward, ending) + _differences(episode, gold, kinds)
    return episode


def _episode(row: Json, reward: Any, messages: list[Json], error: object, where: str) -> Episode:
    task, calls = str(row["task_id"]), calls_in(messages)
    run = Run(ticket_id=task, ticket=Ticket(body=f"Task {task}"), messages=messages, calls=calls)
    run.outcome, run.trajectory = "error" if error else "ended", [call.name for call in calls]
    run.reason = run.error = str(error) if error else None
    fields = {"case_id": task, "trial": row.get("trial") or 0, "reward": reward, "run": run}
    # τ² writes 0 for a crash's time, and for the cost of a model whose price it does not know.
    fields |= {"seconds": row.get("duration") or 0, "stated_cost": row.get("agent_cost") or None}
    episode = validate(Episode, fields | {"passed": False, "failures": []}, where)
    episode.passed = not error and abs(episode.reward - 1) < 1e-6
    return episode


def _differences(episode: Episode, gold: list[tuple[str, Any]], kinds: Json) -> list[Failure]:
    """How its writes differ from the gold ones. It also notes which tools write."""
    episode.expected_trajectory = [name for name, _ in gold]
    for name in {*episode.run.trajectory, *episode.expected_trajectory}:
        by_name = "read" if name.startswith((*_READS, HAND_OVER)) else "write"
        if (kinds.get(name) or by_name) == "write":
            episode.write_tools.append(name)
    writes, calls = episode.write_tools, episode.run.calls
    wanted = Counter((name, _as_text(given)) for name, given in gold if name in writes)
    made = Counter((call.name, call.arguments) for call in calls if call.ok and call.name in writes)
    missing, extra = list(wanted - made), list(made - wanted)
    check = "arguments" if dict(missing).keys() & dict(extra) else "writes"
    expected, actual = ("; ".join(map(" ".join, some)) or "no other" for some in (missing, extra))
    return [Failure(check=check, expected=expected, actual=actual)] if missing or extra else []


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
