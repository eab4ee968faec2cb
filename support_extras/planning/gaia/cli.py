"""`support-eval gaia run` and `support-eval gaia score`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from agent.commands.options import add_model_options
from agent.model import Model, open_model
from agent.model.recording import Recording, refuse_miss
from agent.model.seam import DEFAULT_MODEL
from agent.terminal import field, say, warn
from eval.runner import Result
from eval.score import describe
from support_extras.evals.results import Manifest, code_version, digest, run_trials
from support_extras.planning.gaia._limits import earlier_run, learnt_limits, worded
from support_extras.planning.gaia.log import DOMAIN
from support_extras.planning.gaia.report import report
from support_extras.planning.gaia.runner import Runner
from support_extras.planning.gaia.scorer import is_correct
from support_extras.planning.gaia.tasks import (
    PRACTICE,
    PRACTICE_LOG,
    Submitted,
    Task,
    load,
    task_file,
)
from support_extras.planning.planner.embedding import embed
from support_extras.planning.planner.memory import Memory
from support_extras.planning.research.pages import Pages
from support_extras.planning.research.toolbox import Web
from tools.files import InputError
from tools.ledger import STATE

TASKS = "GAIA's metadata.jsonl or .parquet, or the practice tasks: tune, held-out or unseen"


def parser() -> ArgumentParser:
    top = ArgumentParser("support-eval gaia", description="Run and score tasks in GAIA's format.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    sub = commands.add_parser("run", help="answer the tasks and write the leaderboard's file")
    sub.set_defaults(command=run)
    add = sub.add_argument
    add("tasks", help=TASKS)
    add("--agent", choices=["planner", "loop"], default="planner")
    add("--only", nargs="+", metavar="ID", help="run just these tasks")
    add("--level", type=int, choices=[1, 2, 3], help="run just this level")
    add("--out", type=Path, metavar="DIR", help="store the run here, or resume it")
    add("--trace", action="store_true", help="show every plan and call")
    add("--review", action="store_true", help="have the model review each plan")
    add("--memory", type=Path, metavar="FILE", help="plan with the advice in this memory")
    add("--warm-up", action="store_true", help="fill --memory from these tasks, with no score")
    add("--limits-from", type=Path, metavar="DIR", help="learn the step limits from this run")
    add("--pages", type=Path, metavar="DIR", help="search this folder and stay off the network")
    add("--allow-host", nargs="+", default=[], metavar="HOST", help="private hosts to fetch from")
    add("--image-model", metavar="NAME", help="a hosted model that accepts images")
    source = sub.add_mutually_exclusive_group().add_argument
    source("--replay", type=Path, metavar="LOG", help="repeat a run from its log.jsonl alone")
    source("--live", action="store_true", help="ignore the practice tasks' recordings")
    add_model_options(sub)
    sub = commands.add_parser("score", help="give the official scorer's verdicts")
    sub.set_defaults(command=score)
    sub.add_argument("tasks", help=TASKS)
    sub.add_argument("answers", type=Path, help="JSON Lines with task_id and model_answer")
    sub.add_argument("--json", action="store_true", help="one object for each task")
    return top


def main(argv: Sequence[str]) -> int:
    options = parser().parse_args(argv)
    with ExitStack() as options.cleanup:
        return int(options.command(options))


def run(options: Namespace) -> int:
    path, memory = task_file(options.tasks), _memory(options)
    earlier = earlier_run(options.limits_from, options.agent) if options.limits_from else []
    tasks, limits = _chosen(load(Task, path), options, memory, earlier), learnt_limits(earlier)
    model, practice = _model(options.model or DEFAULT_MODEL, options), path.parent == PRACTICE
    pages = options.pages or (PRACTICE / "pages" if practice else None)
    shipped = practice and model.name == DEFAULT_MODEL and not (options.live or options.pages)

    # What sets this run apart. It names the folder, so the same command resumes.
    settings = {name: getattr(options, name) for name in ("agent", "review", "image_model")}
    settings |= {"suite": "gaia", "web": not pages, "warm_up": options.warm_up}
    settings["memory"] = memory and not options.warm_up and digest(memory.contents())
    if options.limits_from:
        settings["limits"] = list(limits.values())
        say(f"Steps allowed: {worded(limits)}.")
    manifest = Manifest(
        model=Path(model.name).name if model.embedded else model.name,
        domain=DOMAIN,
        params=model.params,
        cases={name: digest(task.model_dump()) for name, task in tasks.items()},
        settings=settings,
        source="recordings" if shipped or options.replay else "live",
        code_version=code_version(),
    )
    out = options.out or STATE / f"gaia-{digest([manifest.model_dump(), path, pages])}"
    if (out / "answers.jsonl").exists() and not (out / "results.jsonl").exists():
        raise InputError(f"{out} holds an answers.jsonl that no run left. Use another --out.")

    log = out / "log.jsonl"
    logs = [PRACTICE_LOG] if shipped else []
    if log.exists():
        logs.append(log)
    runner = Runner(
        model,
        Pages(pages) if pages else Web(STATE / "web-cache", options.allow_host),
        path.parent,
        Recording(options.replay) if options.replay else Recording(*logs),
        on_miss=refuse_miss if options.replay else lambda why: None,
        agent=options.agent,
        review=options.review,
        memory=memory,
        warm_up=options.warm_up,
        image_model=_model(options.image_model, options) if options.image_model else None,
        limits=limits,
    )

    def run_one(name: str, trial: int) -> Result:
        out.mkdir(parents=True, exist_ok=True)
        try:
            return runner.run(tasks[name])
        finally:
            runner.recording.save(log, keep_others=True)

    results: list[Result] = []
    try:
        for result in run_trials(run_one, manifest, out / "results.jsonl"):
            results.append(result)
            _show(result, tasks[result.case_id], options.trace)
    finally:
        if results:  # after Ctrl-C too
            lines = ({"task_id": r.case_id, "model_answer": r.run.reply} for r in results)
            text = "".join(json.dumps(line) + "\n" for line in lines)
            (out / "answers.jsonl").write_text(text, encoding="utf-8")
    replayed = [call.replayed for result in results for call in result.run.usage]
    say(f"\n{manifest.model}: {sum(replayed)} replies replayed, {replayed.count(False)} live")
    if options.warm_up:
        say(f"Warmed up on {len(results)} tasks. With this memory they are left out of any score.")
        say(f"--limits-from {out} allows these steps: {worded(learnt_limits(results))}.")
    else:
        say("Practice tasks: this is not a GAIA score." if practice else "An unofficial score.")
        report(results)
    warn(f"answers.jsonl, results.jsonl and log.jsonl are in {out}")
    return int(any(result.run.outcome == "error" for result in results))


def score(options: Namespace) -> int:
    tasks, answers = load(Task, task_file(options.tasks)), load(Submitted, options.answers)
    if unknown := answers.keys() - tasks.keys():
        warn(f"{len(unknown)} answers belong to no task here, such as {min(unknown)}.")
    if missing := tasks.keys() - answers.keys():
        warn(f"{len(missing)} tasks have no answer and count as wrong, such as {min(missing)}.")
    scored = []
    for name, task in tasks.items():
        correct = name in answers and is_correct(answers[name].model_answer, task.final_answer)
        scored += [] if task.withheld else [correct]
        if options.json:
            print(json.dumps({"task_id": name, "correct": None if task.withheld else correct}))
        else:
            say(f"[{'UNSCORED' if task.withheld else 'PASS' if correct else 'FAIL'}] {name}")
    if not options.json:
        say(f"{sum(scored)}/{len(scored)} correct, {len(tasks) - len(scored)} unscored")
    return 0


def _model(name: str, options: Namespace) -> Model:
    if options.replay:  # nothing is asked, so no key is needed
        return replace(open_model(params=dict(options.param)), name=name)
    return open_model(name, dict(options.param), options.timeout, options.threads)


def _memory(options: Namespace) -> Memory | None:
    if options.agent == "loop" and (options.memory or options.review):
        raise InputError("--memory and --review are for the planner: the loop makes no plan.")
    if not options.memory:
        if options.warm_up:
            raise InputError("--warm-up needs --memory FILE.")
        return None
    if not options.warm_up and not options.memory.exists():
        raise InputError(f"{options.memory}: no such memory. Make it with --warm-up.")
    memory: Memory = options.cleanup.enter_context(closing(Memory(options.memory, embed)))
    return memory


def _chosen(
    tasks: dict[str, Task], options: Namespace, memory: Memory | None, earlier: list[Result]
) -> dict[str, Task]:
    if unknown := set(options.only or []) - tasks.keys():
        raise InputError(f"--only: there is no task {', '.join(sorted(unknown))}.")
    chosen = [t for t in tasks.values() if t.task_id in (options.only or tasks)]
    chosen = [task for task in chosen if options.level in (None, task.level)]
    if memory and not options.warm_up:
        fresh = [task for task in chosen if not memory.has_seen(task.task_id, task.asked)]
        if len(fresh) < len(chosen):
            warn(f"Left out: {len(chosen) - len(fresh)} tasks that the memory was warmed up on.")
        chosen = fresh
    if seen := {result.case_id for result in earlier} & {task.task_id for task in chosen}:
        warn(f"Left out: {len(seen)} tasks that the step limits were learnt from.")
        chosen = [task for task in chosen if task.task_id not in seen]
    if not chosen:
        raise InputError("No task is left to run.")
    return {task.task_id: task for task in chosen}


def _show(result: Result, task: Task, trace: bool) -> None:
    if trace:
        field("Question", str(task.asked), "bold")
        field("Likely tools", ", ".join([*task.asked.likely_tools, *task.asked.urls]), "dim")
        for call in result.run.calls:
            field(call.name, call.arguments[:300], "cyan")
            field("", call.observation[:300], "" if call.ok else "red")
        field("Answer", result.run.reply)
    title, *notes = describe(result)
    if task.withheld:
        title = title.replace("FAIL", "UNSCORED", 1)
    say("\n".join([title, *notes]))
