"""The sections that a report's page and a comparison's share: tables, and trials with traces.

Neither page runs a script. A trace is shown by CSS alone, when the address points at it.
"""

from collections.abc import Iterator

from agent.model import text_of
from agent.run import Run
from eval.runner import Result
from support_extras.pages import authors
from support_extras.pages.text import code, escaped, prose
from support_extras.reliability.failures import ERROR, class_of
from support_extras.reliability.study import Study
from support_extras.reliability.tables import Table

KEY = "✓ passed, (✓) passed with something not checked, ✗ failed, ! error. Click one for its trace."
_LABELS = {"system": "System", "customer": "User", "assistant": "Reply", "tool": "Observation"}
_LABELS |= {"check": "Objection", "team": "Decision"}
_FOLD_OVER = 600  # characters; a longer prompt or observation starts folded


def about(study: Study) -> str:
    """Which agent and which model gave these figures."""
    model = str(study.manifest.get("model") or "the file does not name its model")
    replayed = study.manifest.get("source") == "recordings"
    parts = [study.manifest.get("agent"), model, replayed and "replayed from recordings"]
    return escaped(" · ".join(str(part) for part in parts if part))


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

    def _link(self, trial: Result, variant: str) -> str:
        kind, mark, verdict = "pass", "✓", "passed"
        if failure := class_of(trial):
            kind, mark = ("error", "!") if failure == ERROR else ("fail", "✗")
            verdict = failure
        elif trial.not_checked:
            mark, verdict = "(✓)", f"{len(trial.not_checked)} not checked, the rest passed"
        title = f"Task {trial.case_id}, trial {trial.trial + 1}: {verdict}"
        title = escaped(f"{variant}. {title}" if variant else title)
        anchor = f"t{len(self._articles)}"
        self._articles.append(
            f'<article id="{anchor}"><header><h2>{title}</h2><a href="#closed">Close</a>'
            f"</header>{_trace(trial)}</article>\n"
        )
        return f'<a class="{kind}" href="#{anchor}" title="{title}" aria-label="{title}">{mark}</a>'


def _trace(trial: Result) -> str:
    checks = "".join(f"<li>{prose(str(check))}</li>" for check in trial.failures)
    failed = f'<ul aria-label="Failed checks">{checks}</ul>' if checks else ""
    lines = []
    for label, text in [*_lines(trial.run), *(("Not checked", n) for n in trial.not_checked)]:
        kind = label.lower().partition(",")[0]  # "Action, by code" looks like any action
        shown = code(text) if kind.endswith("action") else prose(text)
        if len(text) > _FOLD_OVER and label in ("System", "Observation"):
            start = prose(" ".join(text[:120].split()))
            shown = f"<details><summary>{start}…</summary>{shown}</details>"
        lines.append(f'<dt>{escaped(label)}</dt><dd class="{escaped(kind)}">{shown}</dd>')
    return f"{failed}<dl>{''.join(lines)}</dl>"


def _lines(run: Run) -> Iterator[tuple[str, str]]:
    """A label and a text for each thing said or done. Code's words are not given to the model."""
    messages = [] if run.steps is None else run.messages  # an outside agent never read them
    writers, by_code = [*map(authors.writer, messages), ""], authors.filled_in(run)
    for place, message in enumerate(messages):
        label = _LABELS.get(writers[place], writers[place])
        label = "Not sent" if label == "Reply" and writers[place + 1] == "check" else label
        whose = ", by code" if place in by_code else ""
        if thought := message.get("reasoning_content") or message.get("reasoning"):
            yield f"Thought{whose}", str(thought)
        if text := text_of(message):
            yield label + whose, text
        for call in message.get("tool_calls") or []:
            function = call.get("function", call)  # τ² has no "function" around a call
            label = "User's action" if message["role"] == "user" else "Action"
            yield label + whose, f"{function.get('name')} {function.get('arguments')}"
    if not messages:
        yield "User", run.ticket.text
        for made in run.calls:
            yield "Action", f"{made.name} {made.arguments}"
            yield "Observation", made.observation
    if run.reply and run.reply not in map(text_of, messages[-2:]):
        yield "Reply, by code" if run.outcome == "escalated" else "Reply", run.reply
    yield "Outcome", f"{run.outcome} ({run.reason})" if run.reason else run.outcome
