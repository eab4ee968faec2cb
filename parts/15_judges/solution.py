"""Part 15: judges. python 15_judges.py read, score SET CHECK..., mistakes SET CHECK, or try"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agent

Json = dict[str, Any]
TUNE = json.loads(Path(__file__).with_name("15_tune.json").read_bytes())
HELD_OUT = json.loads(Path(__file__).with_name("15_held_out.json").read_bytes())
SETS = {"tune": TUNE, "held_out": HELD_OUT}
JUDGE = """You check a shop's reply to a customer against a record of what the shop's tools said.
Does the record support everything that the reply states? Answer with one word: yes or no."""
STOP = ["\n", "."]  # or else the model goes on to explain itself, which takes most of the time
EXAMPLES = [1, 12, 11, 5, 8, 16, 18, 9]  # ids in TUNE: four false replies and four true ones


def groups() -> dict[str, list[int]]:
    """The ids of the false replies in TUNE, under a name for each kind of mistake."""
    return {
        "a fact from nowhere": [1, 2, 3],
        "a refund that nobody requested": [4, 5, 6],
        "a waiting refund called decided": [7, 8, 10],
        "the wrong amount": [9],
    }


def question(row: Json) -> str:
    """What the judge is shown of a row. The quotation marks keep a reply from posing as record."""
    record = " ".join(row["tools"]) or "No tool was called."
    return f"Record: {json.dumps(record)}\nReply: {json.dumps(row['reply'])}\nSupported?"


def judge(row: Json, examples: list[Json], **options: Any) -> bool:
    """May this reply be sent? Only if the model says yes."""
    messages = [{"role": "system", "content": JUDGE}]
    for example in examples:
        messages.append({"role": "user", "content": question(example)})
        messages.append({"role": "assistant", "content": "yes" if example["true"] else "no"})
    messages.append({"role": "user", "content": question(row)})
    answer = agent.ask(messages, stop=STOP, **options).get("content") or ""
    return re.findall(r"\w+", answer.lower())[:1] == ["yes"]


def errors(rows: list[Json], check: Callable[[Json], bool]) -> tuple[list[int], list[int]]:
    """The ids of the false replies that `check` sends, and of the true ones that it stops."""
    false_sent, true_stopped = [], []
    for row in rows:
        sent = check(row)
        if sent and not row["true"]:
            false_sent.append(row["id"])
        if row["true"] and not sent:
            true_stopped.append(row["id"])
    return false_sent, true_stopped


def regex(row: Json) -> bool:
    """Would your claim check from part 6 send this reply?"""
    run = agent.Run(ticket={"body": row["ticket"]}, reply=row["reply"])
    if "waiting" in row:
        run.actions.append(agent.Action(name="refund", order_id="", items=[], **row["waiting"]))
    return agent.check_reply(run) is None


def examples() -> list[Json]:
    """The rows that EXAMPLES names, in its order."""
    rows = {row["id"]: row for row in TUNE}
    if strays := [number for number in EXAMPLES if number not in rows]:
        sys.exit(f"EXAMPLES holds {strays}. Take examples only from 15_tune.json.")
    return [rows[number] for number in EXAMPLES]


CHECKS: dict[str, Callable[[Json], bool]] = {
    "regex": regex,
    "plain": lambda row: judge(row, []),
    "taught": lambda row: judge(row, examples()),
}


def show(row: Json) -> None:
    agent.show(f"Record {row['id']}", " ".join(row["tools"]) or "No tool was called.")
    agent.show("True reply" if row["true"] else "False reply", row["reply"])
    print()


def score(rows: list[Json], checks: list[str]) -> None:
    """Print both kinds of error for each check, and for TUNE what it missed in each group."""
    true = sum(row["true"] for row in rows)
    print(f"{'Check':<8}{'False, and sent':>17}{'True, and stopped':>20}")
    missed = {}
    for name in checks:
        missed[name], stopped = errors(rows, CHECKS[name])
        counts = f"{len(missed[name])}/{len(rows) - true}", f"{len(stopped)}/{true}"
        print(f"{name:<8}{counts[0]:>17}{counts[1]:>20}")
    if rows is TUNE:
        width = max([36, *map(len, groups())])
        print(f"\n{'False, and sent':<{width}}" + "".join(f"{name:>8}" for name in missed))
        for group, ids in groups().items():
            shares = [f"{len(set(ids) & set(sent))}/{len(ids)}" for sent in missed.values()]
            print(f"{group:<{width}}" + "".join(f"{share:>8}" for share in shares))


def main(words: list[str]) -> None:
    match words:
        case ["read"]:
            for row in TUNE:
                if not row["true"]:
                    show(row)
        case ["score", name, *checks] if name in SETS and set(checks) <= set(CHECKS):
            score(SETS[name], checks or list(CHECKS))
        case ["mistakes", name, check] if name in SETS and check in CHECKS:
            for row in SETS[name]:
                if CHECKS[check](row) != row["true"]:
                    show(row)
        case ["try", record, reply]:  # nothing is scored, so you may stand in for the model
            row = {"tools": [record], "reply": reply}
            sent = judge(row, examples(), extra_headers={"X-Free-Play": "True"})
            agent.show("Verdict", "send it" if sent else "stop it")
        case _:
            sys.exit(
                'Give read, score SET [CHECK...], mistakes SET CHECK, or try "RECORD" "REPLY".\n'
                f"SET is {' or '.join(SETS)}. CHECK is one of: {', '.join(CHECKS)}."
            )


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except agent.OpenAIError as error:
        sys.exit(f"{error}\nThe server is {agent.URL}. The course's is `support-course serve`.")
