"""The experiment's table, from its result files, however far each cell has got."""

from itertools import pairwise
from pathlib import Path
from statistics import fmean

from support_extras.reliability.compare import difference, require_same_tasks
from support_extras.reliability.comparison_page import page
from support_extras.reliability.load import read
from support_extras.reliability.report import report
from support_extras.reliability.study import Study
from support_extras.reliability.tables import Paired, Table, difference_cells, with_interval
from tools.files import InputError

CELLS = {
    "state-kept": "Code steers the model by what it has done, and it sees its earlier thoughts.",
    "state-dropped": "Code steers the model by what it has done. Its earlier thoughts are hidden.",
    "bare-kept": "The model gets no steering, and sees its earlier thoughts.",
    "bare-dropped": "The model gets no steering, and its earlier thoughts are hidden.",
}

# Each changes one thing: from the first cell to the second.
EFFECTS = {
    "state, if kept": ("bare-kept", "state-kept"),
    "state, if dropped": ("bare-dropped", "state-dropped"),
    "reasoning, with state": ("state-dropped", "state-kept"),
    "reasoning, if bare": ("bare-dropped", "bare-kept"),
}
_GAIN = "A gain is state minus bare, or kept minus dropped, paired by case."


def read_cells(folder: Path) -> dict[str, Study]:
    files = {cell: folder / f"{cell}.jsonl" for cell in CELLS}
    cells = {cell: read(file) for cell, file in files.items() if file.exists()}
    for key in "model", "params", "prompt_hash", "tools_hash", "shop_hash":
        if len({str(study.manifest.get(key)) for study in cells.values()}) > 1:
            raise InputError(f"{folder}: the cells differ in {key}, so they are no experiment.")
    for a, b in pairwise(_ready(cells).values()):
        require_same_tasks(a, b)
    return cells


def tables(cells: dict[str, Study]) -> list[Table]:
    rows = [[pair.label, f"Pass^{pair.k}", *difference_cells(pair.gap)] for pair in _paired(cells)]
    effects = Table(["Effect of", "on", "Gain", "95% interval", ""], rows, [_GAIN, _winner(cells)])
    return [_scores(cells), effects]


def as_page(name: str, cells: dict[str, Study]) -> str:
    title, verdict = f"The experiment in {name}", _winner(cells)
    return page(title, cells, verdict, _paired(cells), [_scores(cells)], CELLS, _GAIN)


def _winner(cells: dict[str, Study]) -> str:
    ready = _ready(cells)
    if len(ready) < 2:
        return "No two cells can be compared yet."
    scores = {cell: round(fmean(study.scores(1).values()), 9) for cell, study in ready.items()}
    best = max(scores.values())
    first, *tied = [cell for cell in ready if scores[cell] == best]
    if tied:
        return f"No cell won: {', '.join([first, *tied])} tie on Pass^1, at {best:.3f}."
    others = [cell for cell in ready if cell != first]
    close = [cell for cell in others if difference(ready[cell], ready[first], 1)["could_be_noise"]]
    lead = f"over {', '.join(close)} could be noise" if close else "is beyond noise"
    return f"{first} has the highest Pass^1, {best:.3f}. Its lead {lead}."


def _ready(cells: dict[str, Study]) -> dict[str, Study]:
    """The easy cases come first, so a cell that has not had them all would look too good."""
    return {cell: s for cell, s in cells.items() if s.trials and len(s.by_task) == len(s.planned)}


def _scores(cells: dict[str, Study]) -> Table:
    ready = _ready(cells)
    reports = {cell: report(study) for cell, study in ready.items()}
    rows: dict[str, dict[str, str]] = {"trials": {}}
    for cell, study in cells.items():
        rows["trials"][cell] = f"{len(study.trials)} of {study.planned_trials * len(study.planned)}"
    for cell, figures in reports.items():
        for k, value in figures["pass_k"].items():
            rows.setdefault(f"Pass^{k}", {})[cell] = with_interval(value, figures["intervals"][k])
    for cell, figures in reports.items():
        rows.setdefault("errors", {})[cell] = str(figures["errors"])
        for key, form in ("steps", ".1f"), ("cost", ".5f"):
            value = figures["per_trial"][key]["value"]
            rows.setdefault(key, {})[cell] = "unknown" if value is None else f"{value:{form}}"
    about = {
        f"{s.manifest.get('model')}, {s.manifest.get('source')}, on {len(s.planned)} cases."
        for s in cells.values()
    }
    notes = [*sorted(about), "Intervals are 95%. Steps and cost (default prices) are for a trial."]
    if len(ready) < len(CELLS) or any(s.most_k < s.planned_trials for s in ready.values()):
        notes.append("Unfinished: a cell has a Pass^k once each of its cases has k trials.")
    return Table(
        ["Cell", *CELLS],
        [[label, *(row.get(cell, "-") for cell in CELLS)] for label, row in rows.items()],
        notes,
    )


def _paired(cells: dict[str, Study]) -> list[Paired]:
    ready, paired = _ready(cells), []
    for effect, pair in EFFECTS.items():
        if set(pair) <= set(ready):
            a, b = (ready[cell] for cell in pair)
            for k in sorted({1, min(a.most_k, b.most_k)}):
                paired.append(Paired(effect, k, difference(a, b, k)))
    return paired
