"""Runs the steps that are ready, all at once, and has the model mend bad arguments."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import ValidationError

from agent.model import Model, ModelError, SetupError
from support_extras.commands.batch import in_order
from support_extras.planning.planner.forms import choose
from support_extras.planning.planner.plan import Step, fill
from support_extras.planning.planner.trace import Record, Trace
from tools.contracts import Tool, ToolError, find_tool, parse_arguments
from tools.files import InputError

RETRIES = 3
PROMPT = "A tool call had bad arguments. Call the tool again with them corrected."


def call(tools: Sequence[Tool], name: str, arguments: str) -> Record:
    """One call, held to the contract both ways. Whatever goes wrong in the tool is a record."""
    try:
        tool = find_tool(tools, name)
        result = tool.call(parse_arguments(tool, arguments))
        return Record(name, arguments, str(result), result=result)
    except (SetupError, ModelError, InputError, ImportError):  # no fault of this step's
        raise
    except ToolError as error:
        return Record(name, arguments, str(error), "bad_arguments")
    except ValidationError:
        return Record(name, arguments, f"The output of {name} breaks its contract.", "bad_output")
    except Exception as error:  # a timeout too
        return Record(name, arguments, str(error) or type(error).__name__, "skipped")


def execute(
    wave: Sequence[Step],
    outputs: Mapping[str, str],
    tools: Sequence[Tool],
    model: Model,
    trace: Trace,
) -> list[Record]:
    """Each step's last record. A call that went well under an earlier plan is not made again."""
    good = {(r.name, r.arguments): r for r in trace.records if r.status == "ok"}
    calls = [(step.tool, _arguments(step, outputs)) for step in wave]
    new = [wanted for wanted in dict.fromkeys(calls) if wanted not in good]
    trace.spend(len(new))
    results = list(in_order(lambda wanted: call(tools, *wanted), new, max(len(new), 1)))
    made, last = dict(zip(new, results, strict=True)), []
    for step, wanted in zip(wave, calls, strict=True):
        label = fill(step.description, outputs)
        record = replace((good | made)[wanted], step=step.id, description=label)
        if wanted in made:
            trace.records.append(record)
        errors = ""
        for _ in range(RETRIES):
            if record.status != "bad_arguments":
                break
            trace.spend()
            errors += f"\nCall: {record.arguments[:1000]}\nError: {record.text}"
            _, mended = choose(model, PROMPT, label + errors, [find_tool(tools, step.tool)])
            record = replace(call(tools, step.tool, mended), step=step.id, description=label)
            trace.records.append(record)
        last.append(record)
    return last


def _arguments(step: Step, outputs: Mapping[str, str]) -> str:
    filled = {
        name: fill(value, outputs) if isinstance(value, str) else [fill(v, outputs) for v in value]
        for name, value in step.parameters.items()
    }
    return json.dumps(filled, ensure_ascii=False)
