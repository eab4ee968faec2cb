"""Part 13: MCP. python 13_mcp.py "TEXT" [CUSTOMER], --approve ROW NAME, --tools or --score"""

import json
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import jsonschema
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types
from pydantic import RootModel

import agent

Json = dict[str, Any]
HERE = Path(__file__).resolve().parent
WAREHOUSE = StdioServerParameters(command=sys.executable, args=[str(HERE / "13_warehouse.py")])
LEDGER = Path("13_ledger.json")
READS = {"check_stock"}  # your decision, and not the server's
MORE = "If they ask what we have or what is in stock, use check_stock. To hold one, reserve_item.\n"


class Server:
    """An MCP server, which runs until it is closed."""

    def __init__(self, where: Any) -> None:
        # The SDK is async, and your loop is not. A portal runs it in a thread, and waits for it.
        self.running = ExitStack()
        self.portal = self.running.enter_context(start_blocking_portal())
        client = self.portal.wrap_async_context_manager(Client(where, read_timeout_seconds=30))
        self.client = self.running.enter_context(client)
        self.tools = self.portal.call(self.client.list_tools).tools

    def call_tool(self, name: str, arguments: Json) -> types.CallToolResult:
        result: types.CallToolResult = self.portal.call(self.client.call_tool, name, arguments)
        return result

    def close(self) -> None:
        self.running.close()


def call(server: Server, name: str, arguments: Json) -> str:
    """Run one of the server's tools, and turn its result into an observation."""
    # GAP: server.call_tool(name, arguments) gives a result with `content` and `is_error`.
    # Return its text, or raise agent.ToolError with it.
    raise NotImplementedError("`call`")


def use(server: Server, tool: types.Tool, run: agent.Run, /, **arguments: Any) -> str:
    """What happens when the model calls one of the server's tools."""
    # GAP: `call` it if its name is in READS, and `propose` it if not.
    raise NotImplementedError("`use`")


def propose(run: agent.Run, name: str, arguments: Json) -> str:
    """Store a call behind your gate. It has no order, so the customer takes that place."""
    stored, customer = json.dumps(arguments, sort_keys=True), run.ticket.get("customer_id", "")
    text = f"The request to {name.replace('_', ' ')} ({', '.join(map(str, arguments.values()))})"
    action = agent.Action(name=name, order_id=f"{customer} {name}", items=[stored], text=text)
    return str(agent.submit(run, action))


def approve(server: Server, action: agent.Action, name: str) -> None:
    """Make a stored call. If the server refuses it, the action stays pending."""
    try:
        if action.status == "pending" and action.name in [tool.name for tool in server.tools]:
            agent.show("Server", call(server, action.name, json.loads(action.items[0])))
        agent.approve(action, name)
    except agent.ToolError as error:
        agent.show("Not done", str(error))


def contract(schema: Json) -> type[RootModel[Json]]:
    """A contract like those of part 2, out of the server's JSON schema."""

    class Contract(RootModel[Json]):
        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> Json:
            return schema

        def model_post_init(self, _: Any) -> None:
            try:
                jsonschema.validate(self.root, schema)
            except jsonschema.ValidationError as error:
                raise ValueError(error.message) from None  # pydantic reports it as its own

    return Contract


def new_run(server: Server | None, ticket: Json, quiet: bool = False) -> agent.Run:
    """A run with your tools and, if there is a server, its tools too."""
    run = agent.Run(ticket=ticket, quiet=quiet)
    if server:
        tools = dict(agent.TOOLS)
        for tool in server.tools:
            if tool.name in tools:
                sys.exit(f"The server offers {tool.name}, and you have a tool of that name.")
            function = partial(use, server, tool)
            tools[tool.name] = (function, contract(tool.input_schema), tool.description)
        run.tools = tools
        run.prompt += MORE
    return run


def evaluate(server: Server | None, file: Path, only: list[str]) -> None:
    """Your eval, on such runs."""
    cases = json.loads(file.read_bytes())
    cases = [case for case in cases if case["case_id"] in only or not only]
    score = 0
    for case in cases:
        run = new_run(server, case["ticket"], quiet=True)
        agent.answer(run)
        if failed := agent.grade(case, run):
            agent.show("FAIL", f"{case['case_id']}: {', '.join(failed)}. It replied: {run.reply}")
        score += not failed
    agent.show("Score", f"{score}/{len(cases)}")


def command(server: Server | None, words: list[str]) -> None:
    rows = json.loads(LEDGER.read_bytes()) if LEDGER.exists() else []
    ledger = {str(number): agent.Action(**row) for number, row in enumerate(rows, 1)}
    match words:
        case ["--tools"] if server:
            for tool in server.tools:
                said = tool.model_dump(by_alias=True, exclude_none=True, exclude={"output_schema"})
                agent.show("Tool", json.dumps(said))
            return
        case ["--score"]:
            return evaluate(server, HERE / "13_cases.json", [])
        case ["--eval", file, *only] if (agent.HERE / file).is_file():
            return evaluate(server, agent.HERE / file, only)
        case ["--approve", number, name] if server and number in ledger:
            approve(server, ledger[number], name)
            actions = list(ledger.values())
        case [text, *customer] if not text.startswith("--"):
            run = new_run(server, {"body": text, "customer_id": "".join(customer)})
            run.earlier = list(ledger.values())
            agent.answer(run)
            agent.show("Reply", run.reply)
            actions = run.earlier + run.actions
        case _:
            sys.exit('Use "TEXT" [CUSTOMER], --approve ROW NAME, --tools, --score or --eval FILE')
    if actions:
        LEDGER.write_text(json.dumps([action.model_dump() for action in actions]))
    for row, action in enumerate(actions, 1):
        agent.show(f"Ledger {row}", f"{action.text}: {action.status}")


def main(words: list[str]) -> None:
    if words[:1] == ["--without"]:
        command(None, words[1:])
    else:
        with closing(Server(WAREHOUSE)) as server:
            command(server, words)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except agent.OpenAIError as error:
        sys.exit(f"{error}\nThe server is {agent.URL}. The course's is `support-course serve`.")
