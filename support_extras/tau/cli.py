"""`support-eval tau`: run the loop in τ-bench's own environments, graded by its own evaluator."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from agent.commands.options import add_model_options, model_from, parameter, positive
from agent.model import Model, open_model
from agent.terminal import say, warn
from eval.command import status
from eval.runner import Result
from support_extras.conversations.options import (
    add_customer_options,
    customer_from,
    describe,
    only,
    public_name,
)
from support_extras.evals.results import Manifest, code_version, digest, run_and_show
from support_extras.evals.trials import as_run
from support_extras.reliability.harness import drop_reasoning
from tools.files import InputError

INSTALL = """\
Sierra's tau-bench is not installed here. It needs Python 3.12 or 3.13. Follow the instructions at
https://github.com/sierra-research/tau2-bench, then install this project into the same environment;
docs/tau.md has the commands. The package named tau2 on PyPI is something else."""


def main(argv: Sequence[str]) -> int:
    parser = ArgumentParser(
        "support-eval tau",
        description="Run the loop as the agent in Sierra's tau-bench, always live.",
    )
    add = parser.add_argument
    add("--domain", default="mock", help="retail, airline, telecom, ... (default: mock)")
    add("--split", default="base", help="which of the domain's tasks (default: base)")
    about = "whether the agent's earlier reasoning is passed back to it (default: kept)"
    add("--reasoning", choices=("kept", "dropped"), default="kept", help=about)
    add("--judge-model", metavar="NAME", help="without one, tasks that need a judge are left out")
    about = "like --param, for the judge, which otherwise has Sierra's temperature=0"
    add("--judge-param", action="append", type=parameter, metavar="NAME=VALUE", help=about)
    add("--max-steps", type=positive, default=200, metavar="N", help="messages (default: 200)")
    add("--retrieval", default="bm25", help="how banking_knowledge searches (default: bm25)")
    add_customer_options(parser)
    add_model_options(parser)
    options = parser.parse_args(argv)
    prepare()
    return evaluate(options)


def prepare() -> None:
    """Call before importing tau2."""
    spec = find_spec("tau2")
    folders = (spec and spec.submodule_search_locations) or []
    if not any(Path(folder, "runner").is_dir() for folder in folders):
        raise InputError(INSTALL)
    if not find_spec("audioop"):
        raise InputError("On Python 3.13, tau-bench needs audioop-lts. Install the extra [tau].")
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or the import downloads a price list
    from loguru import logger

    logger.disable("tau2")  # it logs every message


def evaluate(options: Namespace) -> int:
    from support_extras.tau import players, runner

    domain = runner.Domain(options.domain, options.max_steps, options.retrieval)
    tasks = only(options.only, domain.tasks(options.split))
    judged = [name for name, task in tasks.items() if runner.needs_judge(task)]
    if judged and not options.judge_model:
        if options.only or len(judged) == len(tasks):
            raise InputError(f"A model must judge task {', '.join(judged)}. Add --judge-model.")
        warn(f"{len(judged)} of {len(tasks)} tasks are left out: they need --judge-model.")
        tasks = {name: task for name, task in tasks.items() if name not in judged}
    policy, schemas = domain.policy_and_tools(next(iter(tasks.values())))

    model = model_from(options)
    customer = customer_from(options, model)
    judge, params = None, dict(options.judge_param or [])
    if options.judge_model:
        judge = open_model(options.judge_model, params, options.timeout)
    if options.reasoning == "dropped":
        model = drop_reasoning(model)

    def for_trial(chosen: Model, trial: int) -> Model:
        return as_run(chosen, options, trial)

    def run_one(name: str, trial: int) -> Result:
        return domain.run(tasks[name], for_trial(model, trial), for_trial(customer, trial), trial)

    settings = {"suite": "tau", "reasoning": options.reasoning, **domain.settings()}
    settings |= describe(for_trial(customer, 0)) | {"judge_model": judge and public_name(judge)}
    settings |= {"judge_params": params} if params else {}
    manifest = Manifest(
        model=public_name(model),
        params=for_trial(model, 0).params,
        prompt_hash=digest([players.PROMPT, policy]),
        tools_hash=digest(schemas),
        cases={name: runner.task_hash(task) for name, task in tasks.items()},
        settings=settings,
        trials=options.trials,
        jobs=1 if model.embedded or customer.embedded else options.jobs,
        code_version=code_version(),
    )
    say(f"The customer is played by {public_name(customer)}.", "dim")
    with players.judged_by(judge):
        results = run_and_show(run_one, manifest, options.out)
    return status(results, options.fail_under)
