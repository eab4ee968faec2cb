"""A report as one page: the curve, the tables, and every trial with its trace."""

from collections.abc import Sequence
from pathlib import Path

from agent.model import Json
from support_extras.pages import document
from support_extras.pages.text import escaped
from support_extras.reliability import sections
from support_extras.reliability.study import Study
from support_extras.reliability.tables import Table


def page(name: str, study: Study, figures: Json, tables: Sequence[Table]) -> str:
    scores, *others = map(sections.table, tables)
    traces = sections.Traces()
    grid = "".join(
        f"<div><span>{escaped(task)}</span>{traces.links(study, task)}</div>"
        for task in study.planned
    )
    body = f"""<main>
<h1>Reliability of {escaped(name)}</h1>
<p>{sections.about(study)}</p>
<div class="cards wide"><section>{_curve(figures)}</section>{scores}</div>
<section>
<h2>Every trial</h2>
<p>{sections.KEY}</p>
<div class="grid">{grid}</div>
</section>
<div class="cards">{"".join(others)}</div>
</main>
{traces.html()}"""
    return document(f"Reliability of {name}", body, Path(__file__).with_suffix(".css"))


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
