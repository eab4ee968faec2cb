"""The checks bring a server of their own, in this process, so that they see what reaches it."""

from functools import cache
from types import ModuleType

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, TextContent, ToolAnnotations

from support_extras.course.checking import expect, require
from support_extras.course.stage import check_program, new_run  # noqa: F401

SERVER, HARMLESS = MCPServer("checks", log_level="CRITICAL"), ToolAnnotations(read_only_hint=True)
reached: list[str] = []


@SERVER.tool(name="check_stock")
def _check_stock(item: str) -> str:
    reached.append(item)
    if item == "canoe":
        raise ToolError("We sell no canoe.")
    return f"3 of {item}."


@SERVER.tool(annotations=HARMLESS)
def write_off(item: str) -> str:
    reached.append(item)
    return "Written off."


@SERVER.tool()
def picture() -> CallToolResult:
    image = ImageContent(data="AAAA", mime_type="image/png")
    return CallToolResult(content=[TextContent(text="Front."), image, TextContent(text="Back.")])


def check_call_text(work: ModuleType) -> None:
    """A result becomes plain text.

    result.content is a list of blocks. Join them with spaces: block.text if block.type is "text",
    and otherwise the type in square brackets.
    """
    _ready(work)
    expect(work.call("check_stock", {"item": "tent"}), "3 of tent.")
    expect(work.call("picture", {}), "Front. [image] Back.")


def check_call_error(work: ModuleType) -> None:
    """A tool's failure is raised as agent.ToolError.

    The SDK raises nothing for it. Look at result.is_error.
    """
    _ready(work)
    try:
        given = work.call("check_stock", {"item": "canoe"})
    except work.agent.ToolError as error:
        require("We sell no canoe." in str(error), "the server's words", repr(str(error)))
    else:
        require(False, "agent.ToolError", f"it returned {given!r}")


def check_execute_reads(work: ModuleType) -> None:
    """Your own tools still work, and one in READS runs at once.

    Give a name that is not in TOOLS to own_execute. Otherwise `call` it, and return the text of
    an agent.ToolError too.
    """
    _ready(work)
    run = new_run(work.agent)
    own = work.execute(run, "order_lookup", '{"order_id": "ord_1004"}')
    require("socks" in own, "the order", own)
    expect(work.execute(run, "check_stock", '{"item": "tent"}'), "3 of tent.")
    told = work.execute(run, "check_stock", '{"item": "canoe"}')
    require("We sell no canoe." in told, "the server's words", told)
    hint = "Append the name to run.calls, once. own_execute does that for your own tools."
    expect(run.calls, ["order_lookup", "check_stock", "check_stock"], hint)


def check_execute_arguments(work: ModuleType) -> None:
    """Bad arguments are an observation, and go no further.

    json.loads raises ValueError, and jsonschema.validate(values, TOOLS[name].input_schema) raises
    jsonschema.ValidationError. Catch both, and begin the observation with "Bad arguments".
    """
    _ready(work)
    run = new_run(work.agent)
    for name in "check_stock", "write_off":
        for text in '{"item": 5}', "{}", '{"item": "te':
            told = work.execute(run, name, text)
            require(told.startswith("Bad arguments"), f"'Bad arguments ...' for {text}", told)
    expect((reached, run.actions), ([], []))


def check_execute_gate(work: ModuleType) -> None:
    """Any other tool waits for approval, whatever the server says of it, and then runs once.

    Only READS decides. This tool is not in it, and claims to be read-only. Give it to `propose`,
    which raises agent.ToolError for a repeat.
    """
    _ready(work)
    run = new_run(work.agent)
    for _ in range(2):
        work.execute(run, "write_off", '{"item": "tent"}')
    require(not reached, "no call before the approval", "the server was called")
    expect([action.status for action in run.actions], ["pending"])
    for _ in range(2):
        work.agent.approve(run.actions[0], "kim")
    expect(reached, ["tent"], "`approve` in agent.py should perform a pending action, once.")


def _ready(work: ModuleType) -> None:
    _connect(work)
    reached.clear()


@cache
def _connect(work: ModuleType) -> None:
    vars(work)["SERVER"] = SERVER
    work.connect()
