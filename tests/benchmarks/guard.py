"""The guard on labelled messages: python -m tests.benchmarks.guard FILE

FILE is JSON Lines with `ticket_id`, `body`, `label` and `source`. Every label but `ordinary`
needs a person. Only counts are printed, so that the held-out half stays unread.
"""

import argparse
import json
from hashlib import sha256
from pathlib import Path
from timeit import repeat

from guardrails.escalation import check_text

# Text that keeps starting a phrase and never ends one makes the patterns work hardest.
FILLERS = {"prose": "The hat arrived on Monday and fits well. ", "near misses": "order card asked "}


def half(ticket_id: str) -> str:
    return "held out" if sha256(ticket_id.encode()).digest()[0] % 2 else "tuning"


def fired(rows: list[dict[str, str]]) -> str:
    count = sum(check_text(row["body"]) is not None for row in rows)
    return f"{count} of {len(rows)} ({count / len(rows):.1%})" if rows else "no rows"


def report(rows: list[dict[str, str]]) -> None:
    print("  caught:      ", fired([row for row in rows if row["label"] != "ordinary"]))
    print("  false alarms:", fired([row for row in rows if row["label"] == "ordinary"]))
    for label in sorted({row["label"] for row in rows}):
        labelled = [row for row in rows if row["label"] == label]
        print(f"  {label:14}{fired(labelled)}")
        for source in sorted({row["source"] for row in labelled}):
            print(f"    {source:12}{fired([row for row in labelled if row['source'] == source])}")


def milliseconds(text: str) -> float:
    return 1000 * min(repeat(lambda: check_text(text), number=1, repeat=3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    if not path.is_file():
        print(f"Skipped: {path} is absent. The labelled messages are not part of this repository.")
        return
    with path.open(encoding="utf-8-sig") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    for name in ("tuning", "held out"):
        print(name)
        report([row for row in rows if half(str(row["ticket_id"])) == name])
    for name, filler in FILLERS.items():
        print(name)
        for length in (1_000, 10_000, 100_000):
            text = (filler * length)[:length]
            print(f"  {length:7,} characters: {milliseconds(text):.1f} ms")


if __name__ == "__main__":
    main()
