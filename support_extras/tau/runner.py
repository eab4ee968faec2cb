"""One τ-bench task, run by its orchestrator and graded by its evaluator, as one of our results."""

from dataclasses import replace
from importlib.metadata import version
from time import perf_counter
from typing import Any

from tau2 import EvaluationType, Orchestrator, TextRunConfig, evaluate_simulation, registry
from tau2.data_model.simulation import TerminationReason
from tau2.runner import build_environment, build_user, get_tasks, run_simulation
from tau2.runner.build import _build_env_kwargs

from agent.model import Json, Model, ModelError, SetupError, text_of
from agent.run import Run, Usage
from eval.checks import Failure
from eval.runner import Result
from support_extras.evals.results import digest
from support_extras.reliability.failures import HAND_OVER
from support_extras.reliability.taubench import calls_in, unmet
from support_extras.tau.players import Customer, LoopAgent
from tools.files import InputError
from tools.ticket import Ticket


class Domain:
    def __init__(self, name: str, max_steps: int = 200, retrieval: str = "bm25") -> None:
        if name not in registry.get_domains():
            raise InputError(f"--domain: no {name!r}; use {', '.join(registry.get_domains())}.")
        self.name, self.max_steps = name, max_steps
        # Sierra's default would call a hosted embedding model.
        self.retrieval = retrieval if name == "banking_knowledge" else None

    def settings(self) -> Json:
        chosen = {"domain": self.name, "max_steps": self.max_steps, "retrieval": self.retrieval}
        return chosen | {"tau2_version": version("tau2")}

    def tasks(self, split: str = "base") -> dict[str, Any]:
        try:
            return {task.id: task for task in get_tasks(self.name, split)}
        except OSError as error:
            raise InputError(f"{error}. Set TAU2_DATA_DIR to tau-bench's data folder.") from None
        except ValueError as error:
            raise InputError(f"--split: {error}") from None

    def policy_and_tools(self, task: Any) -> tuple[str, list[Json]]:
        try:
            environment = build_environment(self.name, env_kwargs=self._options(task))
        except (ImportError, ValueError) as error:
            raise InputError(f"tau-bench cannot set up {self.name}: {error}") from None
        return environment.get_policy(), [tool.openai_schema for tool in environment.get_tools()]

    def run(self, task: Any, model: Model, customer_model: Model, trial: int = 0) -> Result:
        usage: list[Usage] = []
        started, options = perf_counter(), self._options(task)
        environment = build_environment(self.name, env_kwargs=options)
        tools, policy = environment.get_tools(), environment.get_policy()
        agent = LoopAgent(replace(model, usage=usage), tools, policy)
        theirs = build_user("user_simulator", environment, task)
        customer = Customer(customer_model, theirs.instructions, theirs.tools)
        game = Orchestrator(self.name, agent, customer, environment, task, self.max_steps)
        passed, error = False, None
        try:
            simulation = run_simulation(game, env_kwargs=options)
            failures = self._failures(simulation, task)
            passed = abs(simulation.reward_info.reward - 1) < 1e-6
        except SetupError:
            raise
        except Exception as crash:  # τ-bench would run it again, and then may leave it uncounted
            error = str(crash) if isinstance(crash, ModelError) else f"in tau-bench: {crash!r}"
            failures = [Failure(check="error", expected="a graded conversation", actual=error)]
        gold = (task.evaluation_criteria and task.evaluation_criteria.actions) or []
        return Result(
            case_id=task.id,
            trial=trial,
            passed=passed,
            failures=failures,
            expected_trajectory=[action.name for action in gold if action.requestor == "assistant"],
            write_tools=[t.name for t in tools if environment.tools.tool_mutates_state(t.name)],
            seconds=perf_counter() - started,
            run=_run_of(game, usage, error),
        )

    def _options(self, task: Any) -> Any:
        config = TextRunConfig(domain=self.name, retrieval_config=self.retrieval)
        return _build_env_kwargs(config, task)

    def _failures(self, simulation: Any, task: Any) -> list[Failure]:
        reward = simulation.reward_info.model_dump(mode="json")
        failures = unmet(reward, simulation.termination_reason.value)
        if failures and failures[0].check == "termination":
            # The reward stays 0. Grading it as if it had ended shows whether the work was done.
            stopped = {"termination_reason": TerminationReason.USER_STOP}
            ended, options = simulation.model_copy(update=stopped), self._options(task)
            state = evaluate_simulation(
                ended, task, EvaluationType.ENV, False, self.name, env_kwargs=options
            )
            failures[0].actual += f", with the database {'right' if state.reward == 1 else 'wrong'}"
        elif needs_judge(task):  # τ-bench counts an empty list of verdicts as all met
            given, wanted = reward["nl_assertions"] or [], task.evaluation_criteria.nl_assertions
            if len(given) != len(wanted):
                raise ModelError(f"The judge gave {len(given)} of {len(wanted)} verdicts.")
        return failures


def needs_judge(task: Any) -> bool:
    criteria = task.evaluation_criteria
    return bool(criteria and criteria.nl_assertions and "NL_ASSERTION" in criteria.reward_basis)


def task_hash(task: Any) -> str:
    """Messages in a task's history are stamped with the time at which it was loaded."""
    stamps = {"initial_state": {"message_history": {"__all__": {"timestamp"}}}}
    return digest(task.model_dump(exclude=stamps))


def _run_of(game: Any, usage: list[Usage], error: str | None) -> Run:
    turns = [m.model_dump() for m in game.trajectory]
    calls = calls_in([m for m in turns if m.get("requestor", m["role"]) == "assistant"])
    messages = list(game.agent_state or [])
    if game.message is not None and game.message.role == "user" and game.done:
        messages.append({"role": "user", "content": game.message.content})  # never sent on
    replies = [text_of(m) for m in messages if m["role"] == "assistant" and "tool_calls" not in m]
    handed_over = any(call.ok and call.name == HAND_OVER for call in calls)
    outcome = "error" if error else "escalated" if handed_over else "resolved"
    return Run(
        ticket_id=game.task.id,
        ticket=Ticket(ticket_id=game.task.id, body=str(game.task.user_scenario)),
        outcome=outcome,
        reason=error or game.termination_reason.value,
        error=error,
        reply=replies[-1] if replies else "",
        steps=len(usage),
        messages=messages,
        usage=usage,
        trajectory=[call.name for call in calls],
        calls=calls,
    )
