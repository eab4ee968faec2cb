"""The checks bring a server of their own, in this process, so that they see what reaches it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from types import ModuleType
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, TextContent, ToolAnnotations

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls, says
from support_extras.course.stage import check_program, new_run, play  # noqa: F401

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


def check_program_tools(work: ModuleType) -> None:
    """Your agent offers and runs the tools that the run was given.

    In agent.py, `loop` must send schemas(run.tools), and `execute` must look in run.tools.
    """
    run = new_run(work.agent)
    run.tools = {"wave": (lambda run: "Waved.", work.agent.Arguments, "Wave.")}
    sent = play(lambda: work.agent.answer(run), calls(("w", "wave", {})), says("Hello."))
    expect([tool["function"]["name"] for tool in sent[0]["tools"]], ["wave"])
    expect(sent[1]["messages"][-1]["content"], "Waved.")


def check_call_text(work: ModuleType) -> None:
    """A result becomes plain text.

    result.content is a list of blocks. Join them with spaces: block.text if block.type is "text",
    and otherwise the type in square brackets.
    """
    with _connected(work) as server:
        expect(work.call(server, "check_stock", {"item": "tent"}), "3 of tent.")
        expect(work.call(server, "picture", {}), "Front. [image] Back.")


def check_call_error(work: ModuleType) -> None:
    """A tool's failure is raised as agent.ToolError.

    The SDK raises nothing for it. Look at result.is_error.
    """
    try:
        with _connected(work) as server:
            given = work.call(server, "check_stock", {"item": "canoe"})
    except work.agent.ToolError as error:
        require("We sell no canoe." in str(error), "the server's words", repr(str(error)))
    else:
        require(False, "agent.ToolError", f"it returned {given!r}")


def check_use_reads(work: ModuleType) -> None:
    """A tool in READS runs at once.

    If tool.name is in READS, return what `call` gives.
    """
    run = new_run(work.agent)
    with _connected(work) as server:
        expect(work.use(server, _tool(server, "check_stock"), run, item="tent"), "3 of tent.")
    expect(run.actions, [])


def check_use_gate(work: ModuleType) -> None:
    """Any other tool waits for approval, whatever the server says of it, and then runs once.

    Only READS decides. This tool is not in it, and claims to be read-only. Return what `propose`
    gives.
    """
    run = new_run(work.agent)
    with _connected(work) as server:
        told = work.use(server, _tool(server, "write_off"), run, item="tent")
        require(not reached, "no call before the approval", "the server was called")
        require("waiting" in str(told), "the gate's answer", repr(told))
        expect([action.status for action in run.actions], ["pending"])
        for _ in range(2):
            work.approve(server, run.actions[0], "kim")
    expect(reached, ["tent"], "`approve` in agent.py should perform a pending action, once.")


@contextmanager
def _connected(work: ModuleType) -> Iterator[Any]:
    reached.clear()
    with closing(work.Server(SERVER)) as server:
        yield server


def _tool(server: Any, name: str) -> Any:
    return next(tool for tool in server.tools if tool.name == name)
