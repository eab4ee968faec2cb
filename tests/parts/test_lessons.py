"""The quick tests of every lesson. Its demo and its printed output are tested with the extras."""

import re
from inspect import getdoc

from support_extras.course import maintain
from support_extras.course.checking import _run_checks, checks_of
from support_extras.course.course import ROOT, all_parts

OUTLINE = ["The failure", "The idea", "Build it", "The score", "Going further"]
# Part 0 has to show an agent before it can show one failing.
FIRST_OUTLINE = ["The idea", "Build it", "The failure", "The score", "Going further"]
PATIENCE = 120  # no test depends on the machine's speed


def test_no_part_lacks_a_file():
    lessons = ROOT.glob("parts/[0-9][0-9]_*/README.md")
    assert set(lessons) == {part.lesson for part in all_parts().values()}


def test_every_check_has_a_title_and_a_hint(part):
    for check in checks_of(part):
        title, _, hint = (getdoc(check) or "").partition("\n")
        assert title and hint.strip(), check.__name__


def test_the_lesson_keeps_the_outline_and_types_nothing_by_hand(part):
    lesson = part.lesson.read_text(encoding="utf-8")
    assert part.title.startswith(f"Part {part.number}: ")
    outline = OUTLINE if part.number else FIRST_OUTLINE
    assert [h for h in re.findall("^## (.*)", lesson, re.MULTILINE) if h in OUTLINE] == outline
    for above in re.findall(r"^(.*)\n```(?:python|json|text)$", lesson, re.MULTILINE):
        assert maintain.MARKER.match(above), f"a block with no marker, after {above!r}"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_lessons_links_lead_somewhere(part):
    prose = re.sub(r"(?s)```.*?```", "", part.lesson.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = part.folder / file if file else part.lesson
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_solution_passes(part):
    verdict = _run_checks(part, part.solution, PATIENCE)  # here, to import the SDK only once
    assert verdict.solved and verdict.passed, verdict
