import json
import re

import pytest

from guardrails.claims import NOT_SENT
from tests.support_extras.reliability.made_up import figures, printed, refused, write

MARKUP = '"><script>document.title="ran"</script><img src=x><b>bold</b>'


@pytest.fixture
def html(tmp_path, capsys):
    def answers(task):
        return {"reply": MARKUP, "messages": [{"role": MARKUP, "content": f"Ticket of {task}"}]}

    file = write(tmp_path / "run.jsonl", {"a": "PF", MARKUP: "EP"}, answers, model=MARKUP)
    assert figures(capsys, "report", file, "--html", tmp_path / "run.html")["tasks"] == 2
    return tmp_path / "run.html"


def test_text_stays_text_and_the_page_needs_no_other_file(html):
    text = html.read_text("utf-8")
    assert "&lt;script&gt;" in text and not re.search("<script|<img|<b>|<link|url\\(", text)
    assert re.findall('href="(.*?)"', text)[:4] == ["#t0", "#t1", "#t2", "#t3"]


@pytest.mark.parametrize("command", ["report", "compare", "experiment"])
def test_a_page_replaces_only_a_page_of_ours(command, html, capsys):
    folder, results = html.parent, html.with_suffix(".jsonl")
    write(folder / "bare-kept.jsonl", {"a": "P"})
    words = {
        "report": ["report", results],
        "compare": ["compare", results, results],
        "experiment": ["experiment", "--show", "--out", folder],
    }[command]
    for name in "agent.py", "index.html", "ledger.sqlite":
        (folder / name).write_bytes(b"<!doctype html>\xff mine")
        assert "not one of our pages" in refused(capsys, *words, "--html", folder / name)
        assert (folder / name).read_bytes() == b"<!doctype html>\xff mine"
    assert "not one of our pages" in refused(capsys, *words, "--html", folder)
    assert "ends in .html" in refused(capsys, *words, "--html", folder / "new.py")
    html.write_bytes(older := html.read_bytes().replace(b"\n", b"\r\n"))  # as Windows wrote it
    printed(capsys, *words, "--html", html)
    assert html.read_bytes() != older


def test_a_comparison_shows_the_paired_gain_where_the_runs_own_intervals_overlap(tmp_path, capsys):
    marks = {f"t{n:02}": "PP" if n < 10 else "FF" for n in range(24)}
    gained = {f"t{n}": "PP" for n in range(17, 24)}
    a = write(tmp_path / "a.jsonl", marks, domain="shop", model="SmolLM3-3B-Q4_0")
    b = write(tmp_path / "b.jsonl", marks | gained, domain="shop", agent="loop")
    found = figures(capsys, "compare", a, b, "--html", tmp_path / "both.html")
    assert found["a"]["intervals"]["1"]["high"] > found["b"]["intervals"]["1"]["low"]
    text = (tmp_path / "both.html").read_text("utf-8")
    assert "<h2>At k = 1, 2, B is better by more than chance explains.</h2>" in text
    assert text.count("<b>beyond noise</b>") == 2 and text.count("<article") == 96
    assert "a.jsonl (SmolLM3-3B-Q4_0)" in text and "b.jsonl (loop · scripted)" in text
    assert re.findall("<tr><th>(t..)</th>", text) == list(gained)


def test_an_unfinished_experiment_pairs_only_the_cells_that_are_ready(tmp_path, capsys):
    write(tmp_path / "bare-kept.jsonl", {"a": "F", "b": "P"})
    write(tmp_path / "state-kept.jsonl", {"a": "P", "b": "P"})
    write(tmp_path / "state-dropped.jsonl", {"a": "P"}, cases={"a": "hash", "b": "hash"})
    printed(capsys, "experiment", "--show", "--out", tmp_path, "--html", tmp_path / "e.html")
    text = (tmp_path / "e.html").read_text("utf-8")
    assert re.findall("<span>([^<]*), Pass", text) == ["state, if kept"]
    assert "+0.500" in text and text.count(">not run<") == text.count("(not run)") == 1


def test_a_trace_gives_no_words_of_codes_to_the_model_or_the_customer(tmp_path, capsys):
    said = [("user", "Hi"), ("assistant", "Paid."), ("user", f"{NOT_SENT} No.)")]
    said += [("assistant", "Sorry."), ("user", "My lawyer")]
    messages = [{"role": role, "content": text} for role, text in said]
    file = write(tmp_path / "run.jsonl", {"a": "P"}, lambda _: {"messages": messages})
    header, row = map(json.loads, file.read_text().splitlines())
    row["run"] |= {"outcome": "escalated", "reason": "a threat"}
    file.write_text(json.dumps(header) + "\n" + json.dumps(row | {"not_checked": ["Is polite"]}))
    notes = figures(capsys, "report", file, "--html", tmp_path / "run.html")["notes"]
    assert "not checked" in notes[0]
    text = (tmp_path / "run.html").read_text("utf-8")
    labels = "User|Not sent|Objection|Reply|User|Reply, by code|Outcome|Not checked"
    assert re.findall("<dt>(.*?)</dt>", text) == labels.split("|")
    assert "<h2>Task a, trial 1: 1 not checked, the rest passed</h2>" in text
