"""Part 8: reliability. python 08_reliability.py trials N [CASE...], trial N CASE, or compare"""

import json
import random
import sys
from functools import partial
from math import comb
from statistics import fmean
from typing import Any
from zlib import crc32

import agent

Json = dict[str, Any]
CASES = {case["case_id"]: case for case in json.loads((agent.HERE / "cases.json").read_bytes())}
EVERYDAY = json.loads((agent.HERE / "everyday.json").read_bytes())
TEMPERATURE = 0.7
RESAMPLES = 5_000


def pass_k(passed: list[bool], k: int) -> float:
    """The chance that k of one case's trials, drawn without putting any back, all passed."""
    return comb(sum(passed), k) / comb(len(passed), k)


def paired_interval(a: list[float], b: list[float], seed: int = 0) -> tuple[float, float]:
    """A 95% interval for mean(b) - mean(a), where a[i] and b[i] are scores on the same case."""
    differences = [after - before for before, after in zip(a, b, strict=True)]
    # The bootstrap: draw as many cases again from those we have, and see how far the mean moves.
    luck = random.Random(seed)
    means = sorted(fmean(luck.choices(differences, k=len(a))) for _ in range(RESAMPLES))
    tail = RESAMPLES // 40  # 2.5% at each end
    return means[tail], means[-tail - 1]


def trial(case: Json, number: int, quiet: bool = True) -> agent.Run:
    """One run of your agent, on a model that draws its words at random."""
    # Each case and trial has luck of its own, and the same luck whenever it is run again.
    seed = crc32(f"{case['case_id']} {number}".encode()) % 1_000_000
    run = agent.Run(ticket=case["ticket"], quiet=quiet)
    free_play = {"X-Free-Play": str(not quiet)}  # in a trace, you may be the model
    run.ask = partial(agent.ask, temperature=TEMPERATURE, seed=seed, extra_headers=free_play)
    agent.answer(run)
    return run


def show_trials(cases: list[Json], trials: int) -> None:
    """A line of P for a pass and F for a failure for each case, and then Pass^k."""
    results = []
    for case in cases:
        passed = [not agent.grade(case, trial(case, n)) for n in range(1, trials + 1)]
        agent.show(case["case_id"], " ".join("P" if ok else "F" for ok in passed))
        results.append(passed)
    agent.show("Passed", " ".join(str(sum(column)) for column in zip(*results, strict=True)))
    for k in range(1, trials + 1):
        agent.show(f"Pass^{k}", f"{fmean(pass_k(passed, k) for passed in results):.2f}")


def ask_freely(messages: list[Json], **options: Any) -> Json:
    """Your `ask` without part 7's decision state: the model may always call a tool."""
    options.pop("tool_choice", None)
    return dict(agent.ask(messages, **options))


def score(case: Json, ask: Any) -> float:
    """1 if your agent passes the case with this `ask`, and 0 if it does not."""
    run = agent.Run(ticket=case["ticket"], quiet=True)
    run.ask = ask
    agent.answer(run)
    return 0 if agent.grade(case, run) else 1


def compare(cases: list[Json]) -> None:
    """Is what decision state gained more than luck?"""
    before = [score(case, ask_freely) for case in cases]
    after = [score(case, agent.ask) for case in cases]
    gains = {case["case_id"]: b - a for case, a, b in zip(cases, before, after, strict=True)}
    mended = [name for name, gain in gains.items() if gain > 0]
    broken = [name for name, gain in gains.items() if gain < 0]
    agent.show("Score", f"{sum(before)}/{len(cases)} without it, {sum(after)}/{len(cases)} with it")
    agent.show("Mended", ", ".join(mended) or "none")
    agent.show("Broken", ", ".join(broken) or "none")

    low, high = paired_interval(before, after)
    agent.show("Gain", f"{fmean(gains.values()):+.2f}, 95% interval {low:+.2f} to {high:+.2f}")
    # Five coins land heads together too often for five cases to prove anything.
    noise = low <= 0 <= high or len(mended + broken) < 6
    agent.show("Verdict", "could be noise" if noise else "beyond noise")


def main(words: list[str]) -> None:
    match words:
        case ["trials", n, *names] if n.isdecimal() and int(n) and set(names) <= set(CASES):
            show_trials([CASES[name] for name in names or CASES], int(n))
        case ["trial", n, name] if n.isdecimal() and name in CASES:
            run = trial(CASES[name], int(n), quiet=False)
            agent.show("Reply", run.reply)
            agent.show("Failed", ", ".join(agent.grade(CASES[name], run)) or "nothing")
        case ["compare"]:
            compare([*CASES.values(), *EVERYDAY])
        case _:
            sys.exit("Give trials N [CASE...], trial N CASE, or compare. A CASE is in cases.json.")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except agent.OpenAIError as error:
        sys.exit(f"{error}\nThe server is {agent.URL}. The course's is `support-course serve`.")
