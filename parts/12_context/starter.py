"""Part 12: context. python 12_context.py WINDOW [KEEP]"""

import json
import sys
from pathlib import Path
from typing import Any

from openai.types import CompletionUsage

import agent

Json = dict[str, Any]
TURNS = json.loads(Path(__file__).with_name("12_chat.json").read_bytes())
SPARE = 250  # tokens to leave free for the next turn
ROW = "{:<12}{:>8}{:>8}  {}"


def is_full(usages: list[CompletionUsage], window: int) -> bool:
    """Did the latest request and its reply leave less than SPARE of the window free?"""
    # GAP: look at total_tokens of the last usage, if there is one.
    raise NotImplementedError("`is_full`")


def trim(messages: list[Json], keep: int) -> list[Json]:
    """The system message and the last `keep` turns, whole."""
    # GAP: find where each turn starts, and cut there. Return a new list.
    raise NotImplementedError("`trim`")


def cache_hits(usages: list[CompletionUsage]) -> int:
    """How many tokens of these requests the server did not have to read again."""
    # GAP: add up prompt_tokens_details.cached_tokens. Either may be None.
    raise NotImplementedError("`cache_hits`")


class Chat:
    """One conversation. Each turn is a run of your agent, with the earlier turns put in front."""

    def __init__(self, window: int, keep: int | None) -> None:
        self.window, self.keep = window, keep
        self.history: list[Json] = [{"role": "system", "content": agent.PROMPT}]
        self.ledger: list[agent.Action] = []
        self.usages: list[CompletionUsage] = []

    def ask(self, messages: list[Json], **options: Any) -> Json:
        """The run's `ask`. It calls the client itself, since yours does not return the usage."""
        completion = agent.client.chat.completions.create(
            model=agent.MODEL,
            messages=self.history + messages[1:],
            extra_headers={"X-Window": str(self.window)},  # only the course's server heeds it
            **options,
        )
        self.usages.append(completion.usage)
        return dict(completion.choices[0].message.to_dict())

    def turn(self, ticket: Json) -> agent.Run:
        """Trim if it is time to, and answer the customer's next message."""
        if self.keep is not None and is_full(self.usages, self.window):
            self.history = trim(self.history, self.keep)
        run = agent.Run(ticket=ticket, earlier=self.ledger, quiet=True)
        run.ask = self.ask
        agent.answer(run)
        self.history += run.messages[1:]
        self.ledger += run.actions
        return run


def main(words: list[str]) -> None:
    if len(words) not in (1, 2) or not all(word.isdecimal() for word in words):
        sys.exit("Give the window in tokens and, to trim, the number of turns to keep.")
    chat, score = Chat(int(words[0]), int(words[1]) if words[1:] else None), 0
    print(ROW.format("Turn", "Sent", "Held", "Result"))
    for case in TURNS:
        first = len(chat.usages)
        try:
            run = chat.turn(case["ticket"])
        except agent.OpenAIError as error:
            if getattr(error, "code", None) != "context_length_exceeded":
                raise
            agent.show(case["case_id"], f"Refused. {error.body['message']}")
            return
        passed = not agent.grade(case, run)
        score += passed
        sent, held = chat.usages[first].prompt_tokens, chat.usages[-1].total_tokens
        print(ROW.format(case["case_id"], sent, held, "ok" if passed else "FAIL"))
        if not passed:
            agent.show("", run.reply)
    sent, hits = sum(usage.prompt_tokens for usage in chat.usages), cache_hits(chat.usages)
    agent.show("Score", f"{score}/{len(TURNS)}")
    agent.show("Tokens", f"{sent} sent, {hits} from the cache, {sent - hits} read")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except agent.OpenAIError as error:
        sys.exit(f"{error}\nThe server is {agent.URL}. The course's is `support-course serve`.")
