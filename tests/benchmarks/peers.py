"""The same tickets on the bare SDK or on agno: python peers.py sdk|agno SETUP TICKETS

Neither has a guardrail, a ledger or a trace, and their tools only return fixed sentences.
This file imports nothing of the project, so that agno can have an environment of its own.
"""

import json
import sys
from pathlib import Path


def sdk(setup, tickets):
    from openai import OpenAI

    client = OpenAI()
    for ticket in tickets:
        messages = [
            {"role": "system", "content": setup["prompt"]},
            {"role": "user", "content": f"[order {ticket['order_id']}] {ticket['body']}"},
        ]
        while True:
            reply = client.chat.completions.create(
                model="m", messages=messages, tools=setup["tools"]
            )
            message = reply.choices[0].message
            messages.append(message.to_dict())
            if not message.tool_calls:
                break
            for call in message.tool_calls:
                order = json.loads(call.function.arguments)["order_id"]
                text = setup["says"][call.function.name].replace("ord_0", order)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})


def agno(setup, tickets):
    from agno.agent import Agent
    from agno.models.openai import OpenAIChat
    from agno.tools.function import Function

    def tool(schema):
        def run(**arguments):
            return setup["says"][schema["name"]].replace("ord_0", arguments["order_id"])

        # Given the schemas ready-made, agno does not have to work them out on each run.
        return Function(**schema, entrypoint=run, skip_entrypoint_processing=True)

    agent = Agent(
        model=OpenAIChat(id="m"),
        system_message=setup["prompt"],
        tools=[tool(schema["function"]) for schema in setup["tools"]],
        telemetry=False,
    )
    for ticket in tickets:
        agent.run(f"[order {ticket['order_id']}] {ticket['body']}")


if __name__ == "__main__":
    peer, setup, tickets = sys.argv[1:]
    with open(tickets) as lines:
        {"sdk": sdk, "agno": agno}[peer](
            json.loads(Path(setup).read_text()), map(json.loads, lines)
        )
