"""From a path to a study. What a file holds decides how it is read, whatever its name."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from agent.model import Json, text_of
from agent.run import Run
from eval.runner import Result
from support_extras.evals.results import read_results
from support_extras.pages import authors
from support_extras.reliability.failures import class_of
from support_extras.reliability.study import Study, Trace, Trial, trace_of
from support_extras.reliability.taubench import read_tau2, read_v1
from tools.files import InputError, read_json, reading


def load(path: Path) -> Study:
    study = read(path)
    if not study.trials:
        raise InputError(f"{path}: holds no trial that was finished and graded.")
    return study


def read(path: Path) -> Study:
    if (path / "simulations").is_dir():
        path /= "results.json"
    if path.is_dir():
        return _pooled(path)
    try:
        return _ours(path) if _is_ours(path) else _theirs(path)
    except ValidationError as error:  # deep inside a trace
        first = error.errors()[0]
        where = ", ".join(map(str, [path, error.title.lstrip("_").lower(), *first["loc"]]))
        raise InputError(f"{where}: {first['msg']}") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: a field is missing or of the wrong kind: {error!r}") from None


def _is_ours(path: Path) -> bool:
    with reading(path), path.open("rb") as file, suppress(ValueError, TypeError):
        lines = (line.decode("utf-8-sig").strip() for line in file)
        return "manifest" in json.loads(next(filter(None, lines), ""))
    return False


def _theirs(path: Path) -> Study:
    data = read_json(path)
    if isinstance(data, list):
        return read_v1(data, str(path))
    if isinstance(data, dict) and not data.get("simulations") and "tasks" in data:
        # τ³ can keep each simulation in a file of its own.
        data["simulations"] = list(map(read_json, sorted(path.parent.glob("simulations/*.json"))))
    if isinstance(data, dict) and "simulations" in data:
        return read_tau2(data, str(path))
    raise InputError(f"{path}: not a result file of support-eval, tau-bench or tau2-bench.")


def _ours(path: Path) -> Study:
    manifest, results = read_results(path)
    # GAIA withholds some answers. Such a trial has not passed, but has failed no check either.
    ungraded = {r.case_id for r in results if r.not_checked and not (r.passed or r.failures)}
    results = [result for result in results if result.case_id not in ungraded]
    planned = {task: hashed for task, hashed in manifest.cases.items() if task not in ungraded}
    usage = [call for result in results for call in result.run.usage]
    notes = []
    if replayed := sum(call.replayed for call in usage):
        notes.append(f"replayed: {replayed} of {len(usage)} replies took no model's time")
    if manifest.jobs > 1:
        notes.append(f"concurrent: {manifest.jobs} trials at once may have slowed each other")
    if "customer_model" in manifest.settings:
        notes.append("the simulated customer's time is included")
    header = manifest.model_dump()
    agent = authors.agent_of(header, results[0].run) if results else None
    fields = manifest.model_dump(exclude={"cases", "settings", "agent"})
    if agent:  # worked out, if the file is an earlier release's and does not say
        fields["agent"] = "flow" if agent == authors.FLOW else agent.name
    about = {"format": "support-eval"} | fields
    about |= {f"settings.{k}" if k in about else k: v for k, v in manifest.settings.items()}
    trials = [_trial(result, header) for result in results]
    return Study(about, planned, trials, manifest.trials, notes, len(ungraded), agent)


def _trial(result: Result, manifest: Json) -> Trial:
    run = result.run
    rounds = sum(bool(message.get("tool_calls")) for message in run.messages)
    return Trial(
        task=result.case_id,
        number=result.trial,
        group=result.bucket,
        failure=class_of(result),
        failed_checks=list(map(str, result.failures)),
        not_checked=len(result.not_checked),
        trace=_trace(result, manifest),
        steps=run.steps,
        tool_rounds=rounds if run.messages or run.steps == 0 else None,
        usage=run.usage,
        seconds=result.seconds,
        steps_are_model_calls=manifest["settings"].get("agent") != "planner",
    )


def _trace(result: Result, manifest: Json) -> Trace:
    run = result.run
    trace = _said(run, manifest)
    if not trace:  # the guard fired, or the agent keeps its messages to itself
        trace = [("User", run.ticket.text)]
        for call in run.calls:
            trace += [
                ("Action", f"{call.name} {call.arguments}"),
                ("Observation", call.observation),
            ]
    if authors.stopped_by_guard(run):
        trace.append(("Guard", "Handed the ticket over. The model was not asked."))
    if run.reply and not (run.messages and text_of(run.messages[-1]) == run.reply):
        trace.append(("Reply, by code" if run.outcome == "escalated" else "Reply", run.reply))
    trace.append(("Outcome", f"{run.outcome} ({run.reason})" if run.reason else run.outcome))
    return trace + [("Not checked", note) for note in result.not_checked]


def _said(run: Run, manifest: Json) -> Trace:
    """The messages, with labels that do not give code's words to the model or the customer."""
    by_code, trace = authors.filled_in(manifest, run), Trace()
    is_flow = authors.agent_of(manifest, run) == authors.FLOW
    for place, message in enumerate(run.messages):
        writer = authors.writer(run, message)
        if trace and writer == "check" and not authors.is_retry(run, place):
            trace[-1] = ("Not sent", trace[-1][1])
        for label, text in trace_of([message]):
            label = {"check": "Objection", "team": "Decision"}.get(writer, label)
            coded = place in by_code or (is_flow and label == "Reply")
            trace.append((f"{label}, by code" if coded else label, text))
    return trace


def _pooled(folder: Path) -> Study:
    """τ² writes a file for each domain, and numbers the tasks of each from 0."""
    studies: dict[str, Study] = {}
    for file in sorted(folder.glob("*.json")):
        study = load(file)
        domain = study.manifest.get("domain") or file.stem
        if studies.setdefault(domain, study) is not study:
            raise InputError(f"{folder}: holds two runs of {domain}. Name one file.")
    if not studies:
        raise InputError(f"{folder}: holds no .json result of tau-bench. Name one file.")
    manifest = {}
    for key in dict.fromkeys(key for study in studies.values() for key in study.manifest):
        first, *others = values = [study.manifest.get(key) for study in studies.values()]
        manifest[key] = first if all(other == first for other in others) else values
    each = studies.items()
    return Study(
        manifest,
        {f"{d}/{task}": hashed for d, study in each for task, hashed in study.planned.items()},
        [replace(t, task=f"{d}/{t.task}", group=d) for d, study in each for t in study.trials],
        max(study.planned_trials for study in studies.values()),
        list(dict.fromkeys(note for study in studies.values() for note in study.timing_notes)),
    )
