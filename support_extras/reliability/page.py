"""A report as one page that needs no other file and runs no script.

All text goes through `escaped`. A trace is shown by CSS alone, when the address points at it.
"""

from collections.abc import Sequence
from pathlib import Path

from agent.model import Json
from support_extras.pages import document, escaped
from support_extras.reliability.failures import ERROR
from support_extras.reliability.study import Study, Trial
from support_extras.reliability.tables import Table

FOLD_OVER = 600  # characters; a longer prompt or observation starts folded


def page(name: str, study: Study, figures: Json, tables: Sequence[Table]) -> str:
    scores, *others = map(_table, tables)
    grid, traces = _grid(study)
    body = f"""<main>
<h1>Reliability of {escaped(name)}</h1>
<p>{escaped(str(study.manifest.get("model") or "The file does not name its model."))}</p>
<div class="cards wide"><section>{_curve(figures)}</section>{scores}</div>
<section>
<h2>Every trial</h2>
<p>✓ passed, ✗ failed, ! error. Click one to read its trace.</p>
<div class="grid">{grid}</div>
</section>
<div class="cards">{"".join(others)}</div>
</main>
{traces}"""
    return document(f"Reliability of {name}", body, Path(__file__).with_suffix(".css"))


def _table(table: Table) -> str:
    rows = "".join(
        "<tr>" + "".join(f"<{tag}>{escaped(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in [("th", table.columns), *(("td", row) for row in table.rows)]
    )
    notes = "".join(f"<p>{escaped(note)}</p>" for note in table.notes)
    return f"<section><table>{rows}</table>{notes}</section>"


def _curve(figures: Json) -> str:
    def y(value: float) -> float:
        return round(200 - 175 * value, 1)

    most = len(figures["pass_k"])
    shapes, line = [], []
    for share in 0, 0.25, 0.5, 0.75, 1:
        shapes.append(f'<path class="rule" d="M40 {y(share)}H410"/>')
        shapes.append(f'<text x="34" y="{y(share) + 4}" text-anchor="end">{share:g}</text>')
    for k, value in figures["pass_k"].items():
        x, bounds = round(40 + 370 * (int(k) - 0.5) / most, 1), figures["intervals"][k]
        line.append(f"{x},{y(value)}")
        shapes.append(f'<path class="interval" d="M{x} {y(bounds["low"])}V{y(bounds["high"])}"/>')
        shapes.append(f'<circle cx="{x}" cy="{y(value)}" r="4"/>')
        if (int(k) - 1) % (1 + (most - 1) // 8) == 0:  # more than eight labels would collide
            shapes.append(f'<text x="{x}" y="218" text-anchor="middle">k = {k}</text>')
            above = y(bounds["high"]) - 6
            shapes.append(f'<text x="{x}" y="{above}" text-anchor="middle">{value:.3f}</text>')
    return (
        '<h2>Pass^k: all k tries succeed</h2><svg viewBox="0 0 420 226" role="img" '
        f'aria-label="Pass^k by k, with 95% intervals">{"".join(shapes)}'
        f'<polyline points="{" ".join(line)}"/></svg>'
    )


def _grid(study: Study) -> tuple[str, str]:
    rows, traces = [], list[str]()
    for task in study.planned:
        links = []
        for trial in study.by_task.get(task, []):
            kind, mark = {None: ("pass", "✓"), ERROR: ("error", "!")}.get(
                trial.failure, ("fail", "✗")
            )
            title = escaped(f"Task {task}, trial {trial.number + 1}: {trial.failure or 'passed'}")
            anchor = f"t{len(traces)}"
            link = f'href="#{anchor}" title="{title}" aria-label="{title}"'
            links.append(f'<a class="{kind}" {link}>{mark}</a>')
            traces.append(
                f'<article id="{anchor}"><header><h2>{title}</h2><a href="#closed">Close</a>'
                f"</header>{_trace(trial)}</article>\n"
            )
        rows.append(f"<div><span>{escaped(task)}</span><p>{''.join(links) or 'not run'}</p></div>")
    return "".join(rows), "".join(traces)


def _trace(trial: Trial) -> str:
    checks = "".join(f"<li>{escaped(check)}</li>" for check in trial.failed_checks)
    lines = []
    for label, text in trial.trace:
        shown = escaped(text)
        if len(text) > FOLD_OVER and label in ("System", "Observation"):
            start = escaped(" ".join(text[:120].split()))
            shown = f"<details><summary>{start}…</summary>{shown}</details>"
        lines.append(f'<dt>{escaped(label)}</dt><dd class="{escaped(label.lower())}">{shown}</dd>')
    return f'<ul aria-label="Failed checks">{checks}</ul>' * bool(checks) + (
        f"<dl>{''.join(lines)}</dl>"
    )
