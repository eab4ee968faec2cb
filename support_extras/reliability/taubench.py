"""Reads the result files of τ-bench (v1) and of τ²- and τ³-bench, which share a format.

A crashed trial counts as failed. τ²'s own score drops it or not, by the version of pandas.
"""

import json
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, FiniteFloat

from agent.model import Json
from agent.run import Usage
from support_extras.evals.results import digest
from support_extras.reliability.failures import ERROR, HAND_OVER, Evidence, classify
from support_extras.reliability.study import Study, Trial, trace_of
from tools.files import validate

# Only newer files say which tools write, and only for the expected calls. Otherwise names tell.
READS = ("get_", "find_", "list_", "search_", "check_", "can_", "run_", "calculate", "think")
CRASHES = ("infrastructure_error", "unexpected_error", "agent_error", "user_error")


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Action(_Lenient):
    name: str
    arguments: Any = Field(None, validation_alias=AliasChoices("arguments", "kwargs"))


class _Episode(_Lenient):
    task_id: str
    trial: int = 0
    reward: FiniteFloat
    info: Json = {}
    traj: list[Json] = []


class _Reward(_Lenient):
    reward: FiniteFloat
    reward_basis: list[str] | None = None
    db_check: Json | None = None
    action_checks: list[Json] | None = None
    env_assertions: list[Json] | None = None
    communicate_checks: list[Json] | None = None
    nl_assertions: list[Json] | None = None


class _Simulation(_Lenient):
    task_id: str
    trial: int | None = None
    termination_reason: str = "user_stop"
    reward_info: _Reward | None
    messages: list[Json] | None = None
    info: Json | None = None
    duration: FiniteFloat | None = None
    agent_cost: FiniteFloat | None = None
    start_time: str = ""
    end_time: str = ""


def read_v1(rows: list[Any], where: str) -> Study:
    episodes = [validate(_Episode, row, f"{where}, entry {n}") for n, row in enumerate(rows, 1)]
    hashes = {e.task_id: digest(e.info["task"]) for e in episodes if "task" in e.info}
    ids = sorted({e.task_id for e in episodes}, key=lambda task: (len(task), task))
    planned = {task: hashes.get(task, "") for task in ids}
    return Study({"format": "tau-bench v1"}, planned, list(map(_v1_trial, episodes)))


def read_tau2(data: Json, where: str) -> Study:
    runs = [
        validate(_Simulation, row, f"{where}, simulation {number}")
        for number, row in enumerate(data["simulations"], 1)
    ]
    info, tasks = data.get("info") or {}, {str(t["id"]): t for t in data.get("tasks") or []}
    agent, user, world = (info.get(f"{n}_info") or {} for n in ("agent", "user", "environment"))
    domain = world.get("domain_name") and str(world["domain_name"])
    manifest = {
        "format": "tau2",
        "model": agent.get("llm"),
        "params": _without_secrets(agent.get("llm_args") or {}),
        "agent": agent.get("implementation"),
        "user_model": user.get("llm"),
        "user_params": _without_secrets(user.get("llm_args") or {}),
        "domain": domain,
        "prompt_hash": digest(world.get("policy")),
        "code_version": info.get("git_commit"),
        "trials": info.get("num_trials"),
        **{name: info.get(name) for name in ("max_steps", "max_errors", "seed")},
    }
    planned = {name: _task_hash(task) for name, task in tasks.items()}
    planned |= {run.task_id: "" for run in runs if run.task_id not in planned}
    trials = [_tau2_trial(run, tasks.get(run.task_id, {}), domain) for run in runs]
    notes = ["the simulated customer's time is included"]
    if any(a[1] > b[0] for a, b in pairwise(sorted((r.start_time, r.end_time) for r in runs))):
        notes.append("concurrent: trials overlapped, and may have slowed each other")
    return Study(manifest, planned, trials, int(info.get("num_trials") or 0), notes)


def _v1_trial(episode: _Episode) -> Trial:
    verdict = (episode.info.get("reward_info") or {}).get("info") or {}
    gold = [_Action(**action) for action in episode.info.get("task", {}).get("actions", [])]
    made, cut_short = _calls(episode.traj), not episode.info.get("reward_info")
    untold = [f"COMMUNICATE: {text}" for text, met in verdict.get("outputs", {}).items() if not met]
    failure: str | None = None
    checks: list[str] = []
    if "error" in episode.info:
        failure, checks = ERROR, [f"error: {episode.info['error']}"]
    elif abs(episode.reward - 1) > 1e-6:
        # Where a task has outputs, the verdict on the database is lost, so the calls must tell.
        acted_well = verdict.get("r_actions") == 1
        failure = _class(gold, made, {}, cut_short, acted_well, bool(untold))
        checks = ["the episode has no verdict: it never finished"] * cut_short + untold
        checks += ["DB: the database differs from the expected"] * (verdict.get("r_actions") == 0)
        checks += _differences(gold, made, {})
    asked = [message for message in episode.traj if message.get("role") == "assistant"]
    return Trial(
        task=episode.task_id,
        number=episode.trial,
        group=None,
        failure=failure,
        failed_checks=checks,
        trace=trace_of(episode.traj),
        steps=len(asked) or None,
        tool_rounds=sum(bool(m.get("tool_calls")) for m in asked) if asked else None,
        usage=[],
    )


def _tau2_trial(run: _Simulation, task: Json, domain: str | None) -> Trial:
    messages, reward, ending = run.messages or [], run.reward_info, run.termination_reason
    failure: str | None = None
    checks: list[str] = []
    if reward is None or ending in CRASHES:
        failure, checks = ERROR, [f"{ending}: {(run.info or {}).get('error', 'no reward')}"]
    elif abs(reward.reward - 1) > 1e-6:
        actions = (task.get("evaluation_criteria") or {}).get("actions") or []
        gold, made = [_Action(**action) for action in actions], _calls(messages)
        kinds = {c["action"]["name"]: c.get("tool_type") for c in reward.action_checks or []}
        cut_short, unmet = ending not in ("user_stop", "agent_stop"), _unmet(reward)
        failed = {basis for basis, _ in unmet}
        acted_well = not failed & {"DB", "ENV_ASSERTION", "ACTION"}
        untold = bool(failed & {"COMMUNICATE", "NL_ASSERTION"})
        failure = _class(gold, made, kinds, cut_short, acted_well, untold)
        checks = [f"ended by {ending}"] * cut_short + [": ".join(pair) for pair in unmet]
        checks += [] if acted_well else _differences(gold, made, kinds)
    # The greeting that opens a conversation is fixed text, and no model call.
    asked = [
        m for n, m in enumerate(messages) if m.get("role") == "assistant" and (n or m.get("usage"))
    ]
    return Trial(
        task=run.task_id,
        number=run.trial or 0,
        group=domain,
        failure=failure,
        failed_checks=checks,
        trace=trace_of(messages),
        steps=len(asked) if messages else None,
        tool_rounds=sum(bool(m.get("tool_calls")) for m in asked) if messages else None,
        usage=list(map(_usage, asked)),
        seconds=run.duration or None,  # τ² writes 0 for a crash's time
        stated_cost=run.agent_cost or None,  # and for a model whose price it does not know
    )


def _unmet(reward: _Reward) -> list[tuple[str, str]]:
    """The failed checks that count. One outside the reward's basis is only a diagnostic."""
    unmet = [("DB", "the database differs from the expected")] * (
        (reward.db_check or {}).get("db_match") is False
    )
    for basis, checks, subject, verdict in (
        ("ENV_ASSERTION", reward.env_assertions, "env_assertion", "met"),
        ("ACTION", reward.action_checks, "action", "action_match"),
        ("COMMUNICATE", reward.communicate_checks, "info", "met"),
        ("NL_ASSERTION", reward.nl_assertions, "nl_assertion", "met"),
    ):
        unmet += [(basis, str(c.get(subject))) for c in checks or [] if not c.get(verdict)]
    return [pair for pair in unmet if pair[0] in (reward.reward_basis or pair)]


Calls = list[tuple[_Action, bool]]  # each call, and whether it worked


def _calls(messages: list[Json]) -> Calls:
    """Answers follow in the order of the calls. Ids will not do: v1's files repeat them."""
    answers = (message for message in messages if message.get("role") == "tool")
    calls = []
    for call in (call for message in messages for call in message.get("tool_calls") or []):
        action, answer = _Action(**call.get("function", call)), next(answers, {"error": True})
        worked = not (answer.get("error") or str(answer.get("content")).startswith("Error"))
        with suppress(TypeError, ValueError):  # v1 keeps them as the model wrote them
            action.arguments = json.loads(action.arguments)
        calls.append((action, worked))
    return calls


def _writes(name: str, kinds: Json) -> bool:
    kind = kinds.get(name)
    return kind == "write" if kind else not name.startswith((*READS, HAND_OVER))


def _unmatched(gold: list[_Action], made: Calls, kinds: Json) -> tuple[list[_Action], ...]:
    """The expected writes that were not made, and the writes made that were not expected."""
    missing, extra = [action for action in gold if _writes(action.name, kinds)], []
    for action, worked in made:
        if worked and action in missing:
            missing.remove(action)
        elif worked and _writes(action.name, kinds):
            extra.append(action)
    return missing, extra


def _differences(gold: list[_Action], made: Calls, kinds: Json) -> list[str]:
    sides = zip(
        ("expected, not made", "made, not expected"), _unmatched(gold, made, kinds), strict=True
    )
    return [f"{side}: {a.name} {json.dumps(a.arguments)}" for side, some in sides for a in some]


def _class(
    gold: list[_Action], made: Calls, kinds: Json, cut_short: bool, acted_well: bool, untold: bool
) -> str:
    if cut_short:
        return "ended early"
    missing, extra = _unmatched(gold, made, kinds)
    if acted_well or (untold and not missing and not extra):  # the route does not matter
        gold, made, missing, extra = [], [], [], []
    expected = [action.name for action in gold if action.name != HAND_OVER]
    writes = {a.name for a in [*gold, *(a for a, _ in made)] if _writes(a.name, kinds)}
    names = [action.name for action, _ in made]
    instead = {a.name for a in extra} | {a.name for a, worked in made if not worked}
    return classify(
        Evidence(
            expected=expected,
            tried=[name for name in names if name in writes or name in expected],
            written=[action.name for action, worked in made if worked and action.name in writes],
            writes=writes,
            gave_up=HAND_OVER in names and all(action.name != HAND_OVER for action in gold),
            bad_arguments=any(action.name in instead for action in missing),
            untold=untold,
        )
    )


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
    secret = ("key", "secret", "token", "headers", "password", "credentials")
    return {name: value for name, value in arguments.items() if not name.lower().endswith(secret)}
