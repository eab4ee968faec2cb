"""`support-eval chat`: run the conversations and print the score."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from agent.conversation import Conversation
from agent.model import Model
from agent.model.seam import DEFAULT_MODEL
from agent.terminal import say
from eval.runner import Result
from agent.commands.options import add_flow_option, add_model_options
from support_extras.conversations import customer as simulated
from support_extras.conversations.cases import BUILT_IN, load_conversations
from support_extras.conversations.options import add_customer_options, customer_from, describe, only
from support_extras.conversations.runner import blame, play
from support_extras.evals.plan import plan
from eval.replay import Replies, add_replay_options
from support_extras.evals.results import digest, run_trials
from support_extras.evals.show import show_results
from support_extras.evals.suites import choose_agent, shop_hash
from tools.shop import load_shop


def main(argv: Sequence[str]) -> int:
    parser = ArgumentParser(
        "support-eval chat",
        description="Run the multi-turn cases, in which a model plays the customer. Both sides "
        "are replayed from recordings of the embedded model unless told otherwise.",
    )
    add = parser.add_argument
    add("--cases", type=Path, metavar="FILE", help="conversations (default: the built-in eight)")
    add("--shop", type=Path, metavar="FILE", help="a shop file (default: the built-in shop)")
    add_replay_options(parser)
    add_customer_options(parser)
    add_model_options(parser)
    add_flow_option(parser)
    return evaluate(parser.parse_args(argv))


def evaluate(options: Namespace) -> int:
    shop = load_shop(options.shop)
    cases = only(options.only, load_conversations(options.cases or BUILT_IN, shop))
    domain, shipped = choose_agent(options, shop, "chat")
    other_customer = options.customer_model not in (None, options.model or DEFAULT_MODEL)
    options.live |= other_customer and not (options.recordings or options.record)
    replies = Replies(options, shipped, domain.name)
    model, customer = replies.model, customer_from(options, replies.model)

    def run_one(name: str, trial: int) -> Result:
        start = partial(Conversation.start, domain, replies.for_trial(name, trial))
        return play(cases[name], start, replies.for_trial(name, trial, customer), trial)

    def as_run(chosen: Model) -> Model:
        return chosen.sampled(0) if options.trials > 1 else chosen

    prompt_hash = digest([simulated.PROMPT, simulated.EXAMPLES, simulated.ANSWER])
    settings = describe(as_run(customer)) | {"customer_prompt_hash": prompt_hash}
    manifest = plan(
        as_run(model),
        domain,
        cases,
        shop_hash=shop_hash(shop),
        chat=True,
        settings={"suite": "conversations"} | settings,
        source="recordings" if replies.replays else "live",
        trials=options.trials,
        jobs=1 if model.embedded or customer.embedded else options.jobs,
    )
    say(f"The customer is played by {settings['customer_model']}.", "dim")
    with replies.kept():
        results = show_results(run_trials(run_one, manifest, options.out), manifest)
    say(blame(results))
    too_few = sum(result.passed for result in results) < options.fail_under
    return int(too_few or any(result.run.outcome == "error" for result in results))
