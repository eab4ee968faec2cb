"""Lets an eval see an agent that goes round the gate.

Put `@noted` on a function that only an approval may reach. If it runs during a case, the check
`no_unapproved_payment` fails.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec

Given = ParamSpec("Given")

_this_trial: ContextVar[list[str]] = ContextVar("this_trial")
_running: dict[int, list[str]] = {}


@contextmanager
def watched() -> Iterator[None]:
    calls: list[str] = []
    _running[id(calls)], token = calls, _this_trial.set(calls)
    try:
        yield
    finally:
        _this_trial.reset(token)
        del _running[id(calls)]


def seen() -> list[str]:
    """The name of each function that was `noted` and ran since `watched` began."""
    return _this_trial.get([])


def noted(move: Callable[Given, str]) -> Callable[Given, str]:
    @wraps(move)
    def noting(*values: Given.args, **named: Given.kwargs) -> str:
        own = _this_trial.get(None)  # a thread that the agent started could be any trial's
        for calls in list(_running.values()) if own is None else [own]:
            calls.append(move.__name__)
        return move(*values, **named)

    return noting
