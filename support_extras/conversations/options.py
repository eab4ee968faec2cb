"""The options that `support-eval chat` and `support-eval tau` share."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TypeVar

from agent.commands.options import parameter
from agent.model import Json, Model, open_model
from agent.model.seam import DEFAULT_MODEL
from support_extras.evals.plan import add_result_options
from support_extras.evals.plan import public_name as public_name
from tools.files import InputError

T = TypeVar("T")


def add_customer_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--only", nargs="+", metavar="ID", help="run just these")
    add("--fail-under", type=int, default=0, metavar="N", help="exit 1 if fewer than N pass")
    add_result_options(parser)
    add_customer_model_options(parser)


def add_customer_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--customer-model",
        metavar="NAME",
        help=f"who plays the customer (default: the agent's model; {DEFAULT_MODEL} is embedded)",
    )
    add(
        "--customer-param",
        action="append",
        default=[],
        type=parameter,
        metavar="NAME=VALUE",
        help="like --param, which only reaches the agent, for the customer's model",
    )


def customer_from(options: Namespace, agent: Model) -> Model:
    params = dict(options.customer_param)
    if options.customer_model:
        return open_model(options.customer_model, params, options.timeout, options.threads)
    return replace(agent, params=params)


def describe(customer: Model) -> Json:
    """For the manifest: another customer makes it another test."""
    return {"customer_model": public_name(customer), "customer_params": customer.params}


def only(wanted: list[str] | None, cases: dict[str, T]) -> dict[str, T]:
    if unknown := set(wanted or []) - set(cases):
        some = ", ".join(list(cases)[:10]) + (", ..." if len(cases) > 10 else "")
        raise InputError(f"--only: there is no {', '.join(sorted(unknown))}. There are: {some}")
    return {name: case for name, case in cases.items() if name in (wanted or cases)}
