"""What the checks on the learner's program share: a scripted model behind a real server."""

import ast
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from agent.model import Json, SetupError
from support_extras.course.checking import expect, require
from support_extras.course.course import GIVEN
from support_extras.course.server import serving

_script: list[Json] = []
_requests: list[Json] = []


def scripted_server() -> AbstractContextManager[object]:
    import_module("openai.resources.chat")  # slow, and so kept out of the first check's time
    return serving(_next_reply)


def _next_reply(request: Json) -> Json:
    _requests.append(request)
    if len(_requests) > len(_script):
        raise SetupError("The scripted model has nothing more to say.")
    return {"choices": [{"message": _script[len(_requests) - 1]}]}


def play(action: Callable[[], object], *script: Json, hint: str = "") -> list[Json]:
    """Do it while the model gives these messages in turn. Returns the requests that were sent."""
    _script[:], _requests[:] = script, []
    try:
        action()
    finally:
        asked, wanted = len(_requests), f"the model to be asked {len(script)} time(s)"
        require(asked <= len(script), wanted, "it was asked again", hint)
    require(asked == len(script), wanted, f"it was asked {asked} time(s)", hint)
    return list(_requests)


def new_run(work: ModuleType, customer: str = "cust_002", body: str = "Hi.", **more: str) -> Any:
    return work.Run(ticket={"body": body, "customer_id": customer, **more}, quiet=True)


def check_imports(work: ModuleType) -> None:
    """Your program stands alone.

    Import only Python's own modules, openai, pydantic, rich and the files that `start` gave you.
    """
    for node in ast.walk(ast.parse(Path(str(work.__file__)).read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            name = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            allowed = name in {*sys.stdlib_module_names, "openai", "pydantic", "rich", *GIVEN}
            require(allowed, "no import from this project", f"line {node.lineno} imports {name}")


def check_program(work: ModuleType) -> None:
    """Your agent.py is as part 7 leaves it.

    This part builds on it. Run `support-course check 7`.
    """
    require(hasattr(work.agent, "next_step"), "agent.py to define next_step", "it does not yet")


def check_program_asks(work: ModuleType) -> None:
    """Your loop asks whatever the run was given.

    In agent.py, `loop` must call run.ask, and not ask.
    """
    run = new_run(work.agent)
    run.ask = lambda messages, **options: {"role": "assistant", "content": "Hello."}
    play(lambda: work.agent.answer(run))  # with no script, since `ask` must not be called
    expect(run.reply, "Hello.")
