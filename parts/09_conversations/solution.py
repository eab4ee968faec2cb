"""Part 9: conversations. python 09_conversations.py forget|remember [CASE | CUSTOMER "TEXT"...]"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agent

Json = dict[str, Any]
HERE = Path(__file__).parent
CASES = {case["case_id"]: case for case in json.loads((HERE / "09_cases.json").read_bytes())}
ROLE = json.loads((HERE / "09_customer.json").read_bytes())  # its prompt, and worked examples
GREETING = "How can we help?"


class Chat:
    """One customer's conversation. Each turn is a run of your agent."""

    def __init__(self, customer: str, remember: bool = True, quiet: bool = True) -> None:
        self.customer, self.remember, self.quiet = customer, remember, quiet
        self.runs: list[agent.Run] = []

    def ask(self, messages: list[Json], **options: Any) -> Json:
        """Your `ask`, with the earlier turns put in."""
        if self.remember:
            messages = with_history(self.runs, messages)
        free_play = {"X-Free-Play": str(not self.quiet)}  # in a trace, you may be the model
        return dict(agent.ask(messages, extra_headers=free_play, **options))

    def send(self, text: str) -> agent.Run:
        """Answer the customer's next message."""
        run = agent.Run(ticket={"body": text, "customer_id": self.customer}, quiet=self.quiet)
        run.earlier = [action for turn in self.runs for action in turn.actions]
        run.ask = self.ask
        agent.answer(run)
        if not self.quiet:
            agent.show("Reply", run.reply)
        self.runs.append(run)
        return run


class Customer:
    """A model that plays the customer, from a brief that your agent never sees."""

    def __init__(self, brief: list[Json]) -> None:
        self.brief = list(brief)
        self.messages: list[Json] = list(ROLE)
        self.slipped = False  # whether it left out something that it was told to say

    def speak(self, heard: str) -> str | None:
        """Its next message, or None once the brief is played out."""
        if not self.brief:
            return None
        cue = self.brief.pop(0)
        # The roles are swapped: to this model, the shop is the user.
        told = f"Shop: {heard}\nInstruction: {cue['do']}"
        self.messages.append({"role": "user", "content": told})
        text = str(agent.ask(self.messages).get("content") or "").strip()
        self.messages.append({"role": "assistant", "content": text})
        if not all(mentions(text, word) for word in cue["says"]):
            self.slipped = True
        return text


def mentions(text: str, words: str) -> bool:
    """Whole words, in any letter case: "$12" is in "$12.00", and not in "$120"."""
    return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE))


def end_state(runs: list[agent.Run]) -> list[str]:
    """What a conversation left behind: each item in the ledger, and whether a person has it."""
    actions = [action for run in runs for action in run.actions]
    state = [f"{action.name} {item}" for action in actions for item in action.items]
    if any(run.handed_over for run in runs):
        state.append("handed over")
    return sorted(state)


def with_history(runs: list[agent.Run], messages: list[Json]) -> list[Json]:
    """This turn's messages, with those of the earlier turns after the system message."""
    earlier = [message for run in runs for message in run.messages[1:]]
    return messages[:1] + earlier + messages[1:]


def converse(speak: Callable[[str], str | None], send: Callable[[str], Any]) -> list[agent.Run]:
    """Take turns until the customer leaves or a person takes over. One run for each turn."""
    runs = []
    heard = GREETING
    while (text := speak(heard)) is not None:
        run = send(text)
        runs.append(run)
        if run.handed_over:
            break
        heard = run.reply  # the reply alone: a customer sees no tool call
    return runs


def reward(case: Json, runs: list[agent.Run]) -> int:
    """1 if the end state is the case's and the customer was told every fact, or else 0."""
    if end_state(runs) != case["end_state"]:
        return 0
    for wordings in case["facts"]:
        if not any(mentions(run.reply, wording) for run in runs for wording in wordings):
            return 0
    return 1


def play(case: Json, remember: bool, quiet: bool = True) -> int:
    """Hold one conversation, and show how it ended."""
    customer = Customer(case["brief"])
    runs = converse(customer.speak, Chat(case["customer_id"], remember, quiet).send)
    earned = reward(case, runs)
    verdict = "ok" if earned else "FAIL"
    if customer.slipped:
        verdict += " (the customer left its brief)"
    agent.show(case["case_id"], f"{verdict}: {', '.join(end_state(runs)) or 'no change'}")
    return earned


def main(words: list[str]) -> None:
    match words:
        case ["forget" | "remember" as mode]:
            score = sum(play(case, mode == "remember") for case in CASES.values())
            agent.show("Score", f"{score}/{len(CASES)}")
        case ["forget" | "remember" as mode, name] if name in CASES:
            play(CASES[name], mode == "remember", quiet=False)
        case ["forget" | "remember" as mode, customer, *texts] if texts:
            chat = Chat(customer, mode == "remember", quiet=False)
            for text in texts:
                if chat.send(text).handed_over:
                    break
        case _:
            sys.exit(
                'Give forget or remember. Then CUSTOMER "TEXT"... to write the messages yourself, '
                f"or for a trace one of: {', '.join(CASES)}."
            )


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except agent.OpenAIError as error:
        sys.exit(f"{error}\nThe server is {agent.URL}. The course's is `support-course serve`.")
