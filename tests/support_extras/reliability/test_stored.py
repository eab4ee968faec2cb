"""Every result file that a release has written still reports and compares."""

import json

import pytest

from tests.helpers import ROOT
from tests.support_extras.reliability.made_up import figures, printed

STORED = ROOT / "tests" / "stored"
FILES = sorted([*STORED.rglob("*results.jsonl"), *STORED.glob("*/experiment/*.jsonl")])


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.relative_to(STORED).as_posix())
def test_a_stored_run_reports_and_compares(file, tmp_path, capsys):
    _, *trials = map(json.loads, file.read_text("utf-8").splitlines())
    page = tmp_path / "page.html"
    report = figures(capsys, "report", file, "--html", page)
    assert (report["trials"], report["passed"]) == (len(trials), sum(t["passed"] for t in trials))
    assert page.read_text("utf-8").count("<article") == len(trials)
    both = figures(capsys, "compare", file, file, "--html", page)
    assert both["a"] == both["b"] == report and both["pass_k"]["1"]["difference"] == 0


def test_the_runs_of_two_releases_are_paired(capsys):
    a, b = (STORED / name / "rooms" / "rooms.results.jsonl" for name in ("f6414e1", "f854802"))
    found = figures(capsys, "compare", a, b)
    assert found["tasks"] == 4 and found["manifest_differences"]["agent"] == {"a": "", "b": "loop"}


def test_a_stored_experiment_is_shown(capsys):
    text = printed(capsys, "experiment", "--show", "--out", STORED / "3f2ab21" / "experiment")
    assert text.count("1 of 1") == 4 and "No cell won" in text
