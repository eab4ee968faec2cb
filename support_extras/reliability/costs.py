"""What a trial takes in tokens, money, steps and time. Unknown is never counted as zero."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from math import ceil
from statistics import fmean, median

from agent.model import Json
from eval.runner import Result

PRICES = (0.1, 3.0, 9.0)  # for a million cached, uncached and output tokens

# Each measure's key, with its label and format.
MEASURES = {
    "prompt_tokens": ("prompt tokens", ",.0f"),
    "cached_tokens": ("cached tokens", ",.0f"),
    "uncached_tokens": ("uncached tokens", ",.0f"),
    "output_tokens": ("output tokens", ",.0f"),
    "cache_hit_rate": ("cache-hit rate", ".1%"),
    "cost": ("cost", ".6f"),
    "cost_without_cache": ("cost with no cache", ".6f"),
    "stated_cost": ("cost as the file states it", ".6f"),
    "steps": ("steps", ".1f"),
    "tool_rounds": ("tool rounds", ".1f"),
    "median_seconds": ("seconds, median", ".2f"),
    "p95_seconds": ("seconds, 95th percentile", ".2f"),
    "first_token_seconds": ("seconds to first token, median", ".2f"),
}


def add_prices(parser: ArgumentParser) -> None:
    about = "the price of a million tokens of each kind (default: 0.1 3 9)"
    kinds = "CACHED", "UNCACHED", "OUTPUT"
    parser.add_argument("--prices", nargs=3, type=_price, default=PRICES, metavar=kinds, help=about)


def per_trial(trials: list[Result], prices: Sequence[float] = PRICES) -> Json:
    """Each measure's `value`, and the number of trials that it is `known_for`."""
    rows = [_measures(trial, prices) for trial in trials]
    figures: Json = {}
    for key in MEASURES:
        known = [row for row in rows if key in row]
        # Trials that the guard stopped cost a true zero, but say nothing about the others.
        if len(known) < len(rows) and all(row.get("steps") == 0 for row in known):
            known = []
        value = _summed_up(key, known) if known else None
        figures[key] = {"value": value, "known_for": 0 if value is None else len(known)}
    return figures


def rows_of(*reports: Json) -> list[list[str]]:
    """A row for each measure and a column for each report."""

    def cell(report: Json, key: str) -> str:
        value, known_for = report["per_trial"][key].values()
        some = (
            f" ({known_for} of {report['trials']} trials)" if known_for < report["trials"] else ""
        )
        return "unknown" if value is None else f"{value:{MEASURES[key][1]}}{some}"

    rows = {key: [cell(report, key) for report in reports] for key in MEASURES}
    if set(rows["stated_cost"]) == {"unknown"}:  # only τ² states one
        del rows["stated_cost"]
    return [[MEASURES[key][0], *cells] for key, cells in rows.items()]


def _measures(trial: Result, prices: Sequence[float]) -> dict[str, float]:
    """Only those that are known."""
    run = trial.run
    has_messages = run.steps == 0 or (run.steps and run.messages)
    # The planner stores no messages, and counts steps that ask no model.
    every_call = len(run.usage) >= ((run.steps or 0) if has_messages else 1)

    def tokens(kind: str) -> int | None:
        counts = [getattr(call, f"{kind}_tokens") for call in run.usage]
        return sum(counts) if every_call and None not in counts else None

    prompt, cached, output = map(tokens, ("prompt", "cached", "output"))
    waits = [c.first_token_seconds for c in run.usage if c.first_token_seconds is not None]
    rounds = sum(bool(m.get("tool_calls")) for m in run.messages if m["role"] == "assistant")
    row: dict[str, float | None] = {
        "prompt_tokens": prompt,
        "output_tokens": output,
        "stated_cost": getattr(trial, "stated_cost", None),
        "steps": run.steps,
        "tool_rounds": rounds if has_messages else None,
        "median_seconds": trial.seconds or None,
        "p95_seconds": trial.seconds or None,
        "first_token_seconds": median(waits) if waits else None,
    }
    if prompt is not None and cached is not None:
        row |= {"cached_tokens": cached, "cache_hit_rate": cached}
        row["uncached_tokens"] = uncached = prompt - cached
        if output is not None:
            row["cost"] = (prices[0] * cached + prices[1] * uncached + prices[2] * output) / 1e6
    if prompt is not None and output is not None:
        row["cost_without_cache"] = (prices[1] * prompt + prices[2] * output) / 1e6
    return {key: value for key, value in row.items() if value is not None}


def _summed_up(key: str, known: list[dict[str, float]]) -> float | None:
    values = sorted(row[key] for row in known)
    if key == "cache_hit_rate":  # of all tokens, so that a short trial weighs less
        prompts = sum(row["prompt_tokens"] for row in known)
        return sum(values) / prompts if prompts else None
    if key == "p95_seconds":
        return values[ceil(0.95 * len(values)) - 1]
    return median(values) if key.endswith("seconds") else fmean(values)


def _price(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or len(text) > 20:
        raise ArgumentTypeError(f"expected a price such as 0.25, got {text!r}")
    return float(text)
