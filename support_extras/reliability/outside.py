"""`support-eval --agent FILE.py:function`: grade someone else's agent on the same cases.

The function is given the ticket and the tools, and returns its reply. Every tool goes through
the gate, so what the agent did is known without its help.
"""

import asyncio
import json
import os
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, iscoroutine, signature
from pathlib import Path
from threading import Lock
from typing import Any

from agent.commands.domains import described, domain_from, run_file
from agent.commands.options import model_from
from agent.domain import Domain, Watch
from agent.model import Model, ModelError
from agent.run import Run
from eval.cases import Case, cases_of
from eval.runner import Result, run_case
from guardrails.gate import Gate
from support_extras.evals.plan import plan, public_name, shop_hash
from support_extras.evals.results import digest, run_and_show
from tools.contracts import DOMAIN_ERRORS, Tool, storable
from tools.files import InputError
from tools.hand_over import ESCALATE_TO_HUMAN


def evaluate(options: Namespace) -> list[Result]:
    if options.record or options.recordings or options.replay_only:
        raise InputError("--agent calls its own model, which cannot be recorded or replayed.")
    if options.param and not options.model:
        raise InputError("With --agent, --param is for the second look. Name its --model.")
    file, _, name = options.agent.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"--agent: expected FILE.py:function, got {options.agent!r}.")
    path, domain = Path(file), domain_from(options)
    cases: dict[str, Case] = cases_of(domain, options.cases, options.only)
    agent = partial(_answer, _load(path, name), path, options.guard)
    judge = model_from(options) if options.model else None

    def run_one(case: str, trial: int) -> Result:
        return run_case(_or_by_tool(cases[case]), domain, judge, trial, agent)

    settings = {"guard": options.guard, "AGENT_MODEL": os.environ.get("AGENT_MODEL")}
    manifest = plan(
        Model(f"{path.name}:{name}", backend=dict),
        domain,
        cases,
        shop_hash="" if options.domain else shop_hash(options.shop),
        agent="",
        prompt_hash=digest(path.read_bytes()),
        settings=settings | {"second_look": judge and public_name(judge)},
        trials=options.trials,
        jobs=options.jobs,
    )
    return run_and_show(run_one, manifest, options.out)


def _load(path: Path, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = vars(run_file(path)).get(name, ...)
    try:
        signature(function).bind("ticket", "tools")
    except (TypeError, ValueError):
        raise InputError(f"{path} has no function {name}(ticket, tools).") from None
    return function


def _answer(
    function: Callable[..., Any],
    path: Path,
    guarded: bool,
    domain: Domain,
    model: Model,
    gate: Gate,
    run: Run,
    watch: Watch,
) -> None:
    """Takes the place of `agent.domain.answer`, once the first three arguments are filled in."""
    if guarded and (reason := domain.guard(gate.ticket)):
        return gate.hand_over(reason)
    run.steps = None
    one_at_a_time = Lock()  # frameworks run parallel calls in threads
    raised: list[BaseException] = []

    def execute(name: str, arguments: str) -> str:
        with one_at_a_time:
            try:
                return gate.execute(name, arguments).text
            except DOMAIN_ERRORS as error:
                raised.append(error)
                raise

    try:
        reply = function(gate.ticket.model_copy(), {t.name: _plain(t, execute) for t in gate.tools})
        reply = asyncio.run(reply) if iscoroutine(reply) else reply
    except DOMAIN_ERRORS as error:
        raised.append(ModelError(described(error, str(path))))
    if raised:  # a tool's exception comes first, and counts even if the agent caught it
        raise raised[0]
    if gate.handed_over is None:
        if not isinstance(reply, str) or not reply.strip():
            raise ModelError(f"expected the reply as text, got {reply!r:.100}")
        run.reply = storable(reply)


def _plain(tool: Tool, execute: Callable[[str, str], str]) -> Callable[..., str]:
    """A plain function with a name, docstring and type hints, which is what frameworks read."""
    fields = tool.arguments.model_fields

    def call(*values: Any, **named: Any) -> str:
        if len(values) > len(fields):
            raise TypeError(f"{tool.name} takes {', '.join(fields)}")
        arguments = dict(zip(fields, values, strict=False)) | named
        return execute(tool.name, json.dumps(arguments, default=repr))

    about = "".join(f"\n    {name}: {field.description}" for name, field in fields.items())
    call.__name__ = call.__qualname__ = tool.name
    call.__doc__ = f"{tool.description}\n\nArgs:{about}"
    call.__annotations__ = {n: field.annotation for n, field in fields.items()} | {"return": str}
    parameters = [
        Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=field.annotation)
        for name, field in fields.items()
    ]
    vars(call).update(__signature__=Signature(parameters), schema=tool.schema())
    return call


def _or_by_tool(case: Case) -> Case:
    """Our guard hands over with no call. An outside agent has only the tool to do it with."""
    calls = case.expected_trajectory or []
    if case.expected_outcome != "escalated" or ESCALATE_TO_HUMAN.name in calls:
        return case
    by_tool = case.model_copy(update={"expected_trajectory": [*calls, ESCALATE_TO_HUMAN.name]})
    return case.model_copy(update={"also_right": [*case.also_right, by_tool]})
