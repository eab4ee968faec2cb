"""Variants side by side, under the paired verdicts.

Only the differences are drawn. Two runs' own intervals can overlap where the paired test finds a
gain, because most of their width is that some tasks are hard, and they are hard for both.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from support_extras.pages import document
from support_extras.pages.text import escaped
from support_extras.reliability import sections
from support_extras.reliability.study import Study
from support_extras.reliability.tables import Paired, Table, difference_cells

_METHOD = (
    "Each task is compared with itself. A bar is a difference's 95% interval, on a scale from -1 "
    "to +1, and the line is zero. Go by these bars: the runs' own intervals may overlap even "
    "where one run is better."
)


def page(
    title: str,
    variants: dict[str, Study],
    verdict: str,
    paired: Sequence[Paired],
    tables: Sequence[Table],
    meanings: Mapping[str, str],
    gain: str,
) -> str:
    names = "".join(
        f"<p><b>{escaped(name)}</b> · {escaped(meaning)} "
        f"({sections.about(variants[name]) if name in variants else 'not run'})</p>"
        for name, meaning in meanings.items()
    )
    traces = sections.Traces()
    body = f"""<main>
<h1>{escaped(title)}</h1>{names}
<section id="paired"><h2>{escaped(verdict)}</h2>{"".join(map(_row, paired))}
<p>{gain} {_METHOD}</p></section>
<div class="stack">{"".join(sections.table(table) for table in tables)}</div>
<section><h2>Every trial</h2>
<p>The tasks that differ come first, in bold. {sections.KEY}</p>{_grid(variants, traces)}</section>
</main>
{traces.html()}"""
    return document(title, body, Path(__file__).with_name("page.css"))


def _row(pair: Paired) -> str:
    low, middle, high = (round(150 + 140 * pair.gap[k], 1) for k in ("low", "difference", "high"))
    gain, interval, reading = difference_cells(pair.gap)
    kind = "noise" if pair.gap["could_be_noise"] else "beyond"
    return (
        f'<div class="{kind}"><span>{escaped(pair.label)}, Pass^{pair.k}</span>'
        '<svg viewBox="0 0 300 24" aria-hidden="true"><path class="rule" d="M10 12H290"/>'
        f'<path class="zero" d="M150 0V24"/><path class="interval" d="M{low} 12H{high}"/>'
        f'<circle cx="{middle}" cy="12" r="4"/></svg>'
        f"<span>{gain} ({interval})</span><b>{reading}</b></div>"
    )


def _grid(variants: dict[str, Study], traces: sections.Traces) -> str:
    scores = [study.scores(1) for study in variants.values()]
    tasks = dict.fromkeys(task for study in variants.values() for task in study.planned)
    differ = {task for task in tasks if len({s[task] for s in scores if task in s}) > 1}
    rows = ["<th>Task</th>" + "".join(f"<th>{escaped(name)}</th>" for name in variants)]
    for task in sorted(tasks, key=lambda task: task not in differ):
        tag = "th" if task in differ else "td"
        cells = (f"<td>{traces.links(study, task, name)}</td>" for name, study in variants.items())
        rows.append(f"<{tag}>{escaped(task)}</{tag}>{''.join(cells)}")
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
