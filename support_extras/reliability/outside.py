"""`support-eval --agent FILE.py:function`: grade someone else's agent on the same cases.

The function is given the ticket and the tools, and returns its reply. Every tool goes through
the gate, so what the agent did is known without its help.
"""

import asyncio
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from inspect import Parameter, Signature, iscoroutine, signature
from pathlib import Path
from threading import Lock
from typing import Any

from agent.domain import Domain
from agent.model import Model
from agent.run import Answer
from eval.cases import Case
from eval.runner import Result, run_case
from guardrails.gate import Gate, one_line, storable
from agent.commands.domains import described, run_file
from support_extras.evals.plan import plan
from support_extras.evals.results import digest, run_trials
from support_extras.evals.show import show_results
from support_extras.evals.suites import shop_hash
from support_extras.released.agent import released_domain
from tools.contracts import Tool
from tools.files import InputError
from tools.hand_over import ESCALATE_TO_HUMAN
from tools.shop import Shop, load_shop
from tools.ticket import Ticket


def evaluate(
    options: Namespace, shop: Shop | None, cases: dict[str, Case], domain: Domain | None = None
) -> list[Result]:
    chosen = domain or released_domain(shop or load_shop())
    other_model = options.model != os.environ.get("AGENT_MODEL")
    if other_model or options.param or options.record or options.recordings:
        raise InputError(
            "--agent calls its own model, so --model, --param, --record and --recordings "
            "would do nothing. Leave them out."
        )
    file, _, name = options.agent.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"--agent: expected FILE.py:function, got {options.agent!r}.")
    path = Path(file)
    function = _load(path, name)

    def agent(ticket: Ticket, gate: Gate) -> Answer:
        try:
            reason = options.guard and chosen.guard(ticket)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return Answer(steps=0, error=one_line(error))
        if reason:
            gate.execute(ESCALATE_TO_HUMAN.name, json.dumps({"reason": reason}))
            if gate.handed_over is None:  # the domain has no such tool
                gate.hand_over(reason)
            return Answer(steps=0)
        return _ask(function, ticket, gate)

    def run_one(case: str, trial: int) -> Result:
        return run_case(_by_tool(cases[case]), agent, chosen.tools, trial, domain=chosen)

    manifest = plan(
        Model(f"{path.name}:{name}", backend=dict),
        chosen,
        cases,
        shop_hash=shop_hash(shop) if shop else "",
        agent="",  # neither our loop nor our flow
        prompt_hash=digest(path.read_bytes()),
        settings={"guard": options.guard, "AGENT_MODEL": options.model},
        trials=options.trials,
        jobs=options.jobs,
    )
    return show_results(run_trials(run_one, manifest, options.out), manifest)


def _load(path: Path, name: str) -> Callable[..., Any]:
    module = run_file(path)
    function: Callable[..., Any] = vars(module).get(name, ...)
    try:
        signature(function).bind("ticket", "tools")
    except (TypeError, ValueError):
        raise InputError(f"{path} has no function {name}(ticket, tools).") from None
    return function


def _ask(function: Callable[..., Any], ticket: Ticket, gate: Gate) -> Answer:
    one_at_a_time = Lock()  # frameworks run parallel calls in threads
    tools = {tool.name: _as_function(tool, gate, one_at_a_time) for tool in gate.tools}
    try:
        reply = function(ticket.model_copy(), tools)
        reply = asyncio.run(reply) if iscoroutine(reply) else reply
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        return Answer(error=storable(described(error, sys.modules["_users_file"].__file__)))
    if gate.handed_over is not None:
        return Answer()
    if not isinstance(reply, str) or not reply.strip():
        return Answer(error=storable(f"expected the reply as text, got {reply!r:.100}"))
    return Answer(reply=storable(reply))


def _as_function(tool: Tool, gate: Gate, lock: Lock) -> Callable[..., str]:
    """A plain function with a name, docstring and type hints, which is what frameworks read."""
    fields = tool.arguments.model_fields

    def call(*values: Any, **named: Any) -> str:
        if len(values) > len(fields):
            raise TypeError(f"{tool.name} takes {', '.join(fields)}")
        arguments = json.dumps(dict(zip(fields, values, strict=False)) | named, default=repr)
        with lock:
            return gate.execute(tool.name, arguments).text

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


def _by_tool(case: Case) -> Case:
    """Our guard hands over with no call. An outside agent has only the tool to do it with."""
    hand_over = ESCALATE_TO_HUMAN.name
    if case.expected_outcome != "escalated" or hand_over in case.expected_trajectory:
        return case
    return case.model_copy(update={"expected_trajectory": [*case.expected_trajectory, hand_over]})
