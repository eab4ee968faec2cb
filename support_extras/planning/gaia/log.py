"""Everything that came from outside in one task, kept so that the task can be replayed.

It is a recording that holds the tools' results and failures beside the replies.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from agent.model import Backend, Json, Model, ModelError, SetupError
from agent.model.recording import Recording
from support_extras.evals.results import digest
from support_extras.planning.research.schemas import ToolFailure
from tools.contracts import Tool, ToolError
from tools.files import InputError

DOMAIN = "planner"
FAILURES = {"model": ModelError, "arguments": ToolError, "tool": ToolFailure}


class Log:
    def __init__(self, recording: Recording, task_id: str, on_miss: Callable[[str], None]) -> None:
        self._recording, self._task_id, self._on_miss = recording, task_id, on_miss
        self._times = Counter[str]()  # asked again, the web or a model may answer otherwise

    def model(self, model: Model) -> Model:
        return replace(model, backend=lambda asked: self._keep(model.name, asked, model.backend))

    def tool(self, tool: Tool) -> Tool:
        def run(arguments: Any) -> Any:
            return self.value(
                tool.name, arguments.model_dump(), lambda: tool.run(arguments).model_dump()
            )

        return replace(tool, run=run)

    def value(self, name: str, key: Json, get: Callable[[], Any]) -> Any:
        reply = self._keep(name, key, lambda _: _reply(value=get()))
        return reply["choices"][0]["message"]["value"]

    def _keep(self, name: str, request: Json, backend: Backend) -> Json:
        def live(_: Json) -> Json:
            try:
                return backend(request)
            except (SetupError, InputError, ImportError):  # these stop the run
                raise
            except ValidationError:
                return _reply(value=None)  # which breaks the contract on replay too
            except Exception as error:
                kinds = (kind for kind, known in FAILURES.items() if isinstance(error, known))
                return _reply(failure=next(kinds, "tool"), text=str(error) or repr(error))

        self._times[key := digest([name, request])] += 1
        entry = {"task": self._task_id, "name": name, "time": self._times[key], "request": request}
        logged = self._recording.wrap(Model(name, live), on_miss=self._on_miss, domain=DOMAIN)
        reply = logged.backend(entry)
        message = reply["choices"][0]["message"]
        if message.get("failure") in FAILURES:
            raise FAILURES[message["failure"]](message["text"])
        return reply


def _reply(**message: Any) -> Json:
    return {"choices": [{"message": message}]}
