"""Part 0: a whole ReAct agent. python 00_first_loop.py "TEXT" [--no-stop]"""

import os
import re
import sys
from textwrap import fill
from typing import Any

from openai import DefaultHttpxClient, OpenAI, OpenAIError

PROMPT = """Help a shop's customer, in steps of Thought, Action and Observation.
The actions are lookup[order], refund[order] and finish[reply]. Refund only within 30 days.

Customer: Where is my order A-5?
Thought: I need to look up order A-5.
Action: lookup[A-5]
Observation: A kettle, $30, shipped and due on Friday.
Thought: It has shipped, so I can tell them when it is due.
Action: finish[Your kettle has shipped and is due on Friday.]"""
ORDERS = {
    "ord_1003": "A yoga mat, $38, not shipped yet.",
    "ord_1005": "A tent, $219, cancelled.",
    "ord_1012": "A sleeping bag, $149, delivered 108 days ago.",
}
TOOLS = {
    "lookup": lambda order: ORDERS.get(order, "There is no such order."),
    "refund": lambda order: f"The money for {order} has been paid back.",
}

URL = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8765/v1")
MODEL = os.environ.get("AGENT_MODEL", "course")
KEY = os.environ.get("OPENAI_API_KEY", "none")
HEADERS = {"X-Free-Play": "True"}  # the course's server may let you stand in for the model
http = DefaultHttpxClient(trust_env="//127.0.0.1" not in URL)  # no proxy can reach this computer
client = OpenAI(base_url=URL, api_key=KEY, default_headers=HEADERS, http_client=http)


def answer(ticket: str, stop: list[str] | None) -> str:
    messages: list[Any] = [{"role": "system", "content": PROMPT}]
    messages.append({"role": "user", "content": f"Customer: {ticket}"})
    for _ in range(5):
        # Reason: the model reads everything so far, and writes a thought and an action.
        completion = client.chat.completions.create(model=MODEL, messages=messages, stop=stop)
        step = completion.choices[0].message.content or ""
        show("Model", step)

        # Act on the last action that it wrote. If it wrote none, its words are the reply.
        actions = re.findall(r"Action: (\w+)\[(.*)\]", step)
        name, argument = actions[-1] if actions else ("finish", step)
        if name == "finish":
            return argument
        result = TOOLS[name](argument) if name in TOOLS else "There is no such action."

        # Observe: the step and its result join what the model will read next.
        show("Program", f"Observation: {result}")
        messages.append({"role": "assistant", "content": step})
        messages.append({"role": "user", "content": f"Observation: {result}"})
    return "Sorry, I could not finish this."


def show(writer: str, text: str) -> None:
    for line in filter(None, text.splitlines()):
        safe = "".join(filter(str.isprintable, line))  # control codes could repaint the terminal
        print(fill(safe, 100, initial_indent=f"{writer:<9}", subsequent_indent=" " * 9))


if __name__ == "__main__":
    ticket = " ".join(word for word in sys.argv[1:] if word != "--no-stop") or sys.exit(__doc__)
    try:
        show("Reply", answer(ticket, None if "--no-stop" in sys.argv else ["Observation:"]))
    except OpenAIError as error:
        sys.exit(f"{error}\nThe server is {URL}. The course's own is `support-course serve`.")
