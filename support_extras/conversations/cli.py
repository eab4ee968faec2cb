"""`support-eval chat`: the ordinary eval, with a model in the customer's part."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from agent.commands.domains import domain_from
from agent.domain import Domain
from agent.model.seam import DEFAULT_MODEL
from agent.support.commands import add_shop_option
from agent.support.domain import shop_domain
from agent.terminal import say
from eval import command
from eval.built_in import unless_recording_over
from eval.cases import cases_of
from eval.replay import Replies
from eval.runner import Result
from support_extras.conversations.cases import BUILT_IN, RECORDINGS, ConversationCase
from support_extras.conversations.customer import ANSWER, EXAMPLES, PROMPT, blame, play
from support_extras.conversations.options import add_customer_model_options, customer_from, describe
from support_extras.evals.plan import add_result_options, plan_for
from support_extras.evals.results import digest, run_and_show
from support_extras.evals.trials import as_run, for_trial
from tools.files import InputError


def main(argv: Sequence[str]) -> int:
    parser = command.parser("support-eval chat", _shop, _recordings)
    parser.set_defaults(evaluate=evaluate)
    add_shop_option(parser)
    add_result_options(parser)
    add_customer_model_options(parser)
    return command.main(parser, argv)


def evaluate(options: Namespace) -> list[Result]:
    domain = domain_from(options)
    if options.domain and not options.cases:
        raise InputError("Give the domain's conversations with --cases FILE.")
    loaded = cases_of(domain, options.cases, options.only, ConversationCase)
    cases = cast(dict[str, ConversationCase], loaded)
    for case in cases.values():
        if not domain.knows(case.customer_id):
            where = f"{options.cases or BUILT_IN}, {case.case_id}, customer_id"
            raise InputError(f"{where}: the {domain.name} has no {case.customer_id!r}.")

    # Another customer says other things, which the usual recordings cannot hold.
    other_customer = options.customer_model not in (None, options.model or DEFAULT_MODEL)
    options.live |= other_customer and not (options.recordings or options.record)
    replies = Replies(options, command.recordings_from(options, ".chat.jsonl"), domain.name)
    replies.model = as_run(replies.model, options)
    customer = as_run(customer_from(options, replies.model), options)

    def run_one(name: str, trial: int) -> Result:
        ours, theirs = (for_trial(replies, m, name, trial) for m in (replies.model, customer))
        return replies.keep(play(cases[name], domain, ours, theirs, trial))

    settings = {"suite": "conversations"} | describe(customer)
    settings["customer_prompt_hash"] = digest([PROMPT, EXAMPLES, ANSWER])
    options.jobs = 1 if customer.embedded else options.jobs
    manifest = plan_for(options, domain, cases, replies, settings)
    say(f"The customer is played by {manifest.settings['customer_model']}.", "dim")
    results = run_and_show(run_one, manifest, options.out)
    say(blame(results))
    return results


def _shop(options: Namespace) -> Domain:
    return replace(shop_domain(file=options.shop, chat=True), cases=BUILT_IN)


def _recordings(options: Namespace) -> Path:
    return unless_recording_over(RECORDINGS, options, "customer_model")
