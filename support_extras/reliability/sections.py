"""The sections that a report's page and a comparison's share: tables, and trials with traces.

Neither page runs a script. A trace is shown by CSS alone, when the address points at it.
"""

from support_extras.pages.text import code, escaped, prose
from support_extras.reliability.failures import ERROR
from support_extras.reliability.study import Study, Trial
from support_extras.reliability.tables import Table

KEY = "✓ passed, (✓) passed with something not checked, ✗ failed, ! error. Click one for its trace."
_FOLD_OVER = 600  # characters; a longer prompt or observation starts folded


def about(study: Study) -> str:
    """Which agent and which model gave these figures."""
    model = str(study.manifest.get("model") or "the file does not name its model")
    replayed = study.manifest.get("source") == "recordings"
    parts = [study.agent and study.agent.name, model, replayed and "replayed from recordings"]
    return escaped(" · ".join(part for part in parts if part))


def table(shown: Table) -> str:
    rows = "".join(
        "<tr>" + "".join(f"<{tag}>{escaped(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in [("th", shown.columns), *(("td", row) for row in shown.rows)]
    )
    notes = "".join(f"<p>{escaped(note)}</p>" for note in shown.notes)
    return f"<section><table>{rows}</table>{notes}</section>"


class Traces:
    """Gives each trial a link, and keeps the trace that it opens for the end of the page."""

    def __init__(self) -> None:
        self._articles: list[str] = []

    def links(self, study: Study, task: str, variant: str = "") -> str:
        links = (self._link(trial, variant) for trial in study.by_task.get(task, []))
        return f'<p class="trials">{"".join(links) or "not run"}</p>'

    def html(self) -> str:
        return "".join(self._articles)

    def _link(self, trial: Trial, variant: str) -> str:
        kind, mark, verdict = "pass", "✓", "passed"
        if trial.failure:
            kind, mark = ("error", "!") if trial.failure == ERROR else ("fail", "✗")
            verdict = trial.failure
        elif trial.not_checked:
            mark, verdict = "(✓)", f"{trial.not_checked} not checked, the rest passed"
        title = f"Task {trial.task}, trial {trial.number + 1}: {verdict}"
        title = escaped(f"{variant}. {title}" if variant else title)
        anchor = f"t{len(self._articles)}"
        self._articles.append(
            f'<article id="{anchor}"><header><h2>{title}</h2><a href="#closed">Close</a>'
            f"</header>{_trace(trial)}</article>\n"
        )
        return f'<a class="{kind}" href="#{anchor}" title="{title}" aria-label="{title}">{mark}</a>'


def _trace(trial: Trial) -> str:
    checks = "".join(f"<li>{prose(check)}</li>" for check in trial.failed_checks)
    failed = f'<ul aria-label="Failed checks">{checks}</ul>' if checks else ""
    lines = []
    for label, text in trial.trace:
        kind = label.lower().partition(",")[0]  # "Action, by code" looks like any action
        shown = code(text) if kind.endswith("action") else prose(text)
        if len(text) > _FOLD_OVER and label in ("System", "Observation"):
            start = prose(" ".join(text[:120].split()))
            shown = f"<details><summary>{start}…</summary>{shown}</details>"
        lines.append(f'<dt>{escaped(label)}</dt><dd class="{escaped(kind)}">{shown}</dd>')
    return f"{failed}<dl>{''.join(lines)}</dl>"
