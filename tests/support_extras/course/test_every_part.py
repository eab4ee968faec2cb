"""What must hold for every folder in parts/, whoever adds it."""

import pytest

from support_extras.course import maintain
from support_extras.course.checking import _run_checks
from support_extras.course.cli import main
from support_extras.course.course import ROOT

PATIENCE = 120  # no test depends on the machine's speed


def test_what_start_gives_fails_with_a_hint(part, tmp_path):
    assert main(["start", str(part.number), "--work", str(tmp_path)]) == 0
    verdict = _run_checks(part, part.work_file(tmp_path), PATIENCE)
    assert verdict.solved == (part.number == 0)  # which is given whole, to read and run
    assert verdict.solved or all(verdict.notes[label] for label in ("Expected", "Actual", "Hint"))


def test_the_demo_runs_from_recordings(part):
    # A miss or any other error raises here, and conftest.py keeps the real model out of reach.
    # The lesson's test below gets this same run from a cache.
    printed = maintain.output(f"support-course demo {part.number} --solution")
    assert printed.startswith(part.title) and "your program lacks" not in printed


def test_the_lesson_matches_the_code_and_real_runs(part):
    lesson = part.lesson.read_text(encoding="utf-8")
    assert lesson == maintain.refreshed(lesson), "run: python -m parts.maintain refresh"


@pytest.mark.parametrize(
    "page",
    [page for page in maintain.pages() if ROOT / "parts" not in page.parents],
    ids=lambda page: page.name,
)
def test_the_other_pages_match_the_code_and_real_runs(page):
    text = page.read_text(encoding="utf-8")
    assert text == maintain.refreshed(text), "run: python -m parts.maintain refresh"
