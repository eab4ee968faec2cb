"""What the extras add to `support-eval`: trials, result files, other agents and sub-commands."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from agent.commands.domains import domain_from
from eval.cases import cases_of
from eval.command import recordings_from
from eval.replay import Replies
from eval.runner import Result, run_case
from support_extras.commands import optional
from support_extras.evals.plan import add_result_options, plan_for
from support_extras.evals.results import run_and_show
from support_extras.evals.trials import as_run, for_trial
from tools.files import InputError

SUB_COMMANDS = {  # each module has a `main(argv)`
    "report": "reliability.report",
    "compare": "reliability.compare",
    "experiment": "reliability.experiment",
    "chat": "conversations.cli",
    "tau": "tau.cli",
    "gaia": "planning.gaia.cli",
}


def sub_command(words: list[str]) -> Callable[[], int] | None:
    if words and words[0] in SUB_COMMANDS:
        return lambda: optional(SUB_COMMANDS[words[0]])(words[1:])
    return None


def add_options(parser: ArgumentParser) -> None:
    parser.epilog = f"Sub-commands, each with a --help of its own: {', '.join(SUB_COMMANDS)}"
    parser.set_defaults(evaluate=evaluate)
    add_result_options(parser)
    add = parser.add_argument
    add("--agent", metavar="FILE.py:function", help="grade function(ticket, tools)")
    add("--guard", action="store_true", help="put the guard in front of --agent")


def evaluate(options: Namespace) -> list[Result]:
    if options.agent:
        return list(optional("reliability.outside", "evaluate")(options))
    if options.guard:
        raise InputError("--guard goes with --agent. The built-in agent always has the guard.")
    domain = domain_from(options)
    cases = cases_of(domain, options.cases, options.only)
    replies = Replies(options, recordings_from(options), domain.name)
    replies.model = as_run(replies.model, options)

    def run_one(name: str, trial: int) -> Result:
        model = for_trial(replies, replies.model, name, trial)
        return replies.keep(run_case(cases[name], domain, model, trial))

    return run_and_show(run_one, plan_for(options, domain, cases, replies), options.out)
