"""The tests that keep lessons true must be able to fail."""

from xml.etree import ElementTree

import pytest
from rich.text import Text

from support_extras.course import maintain
from support_extras.course.picture import draw
from tools.files import InputError


@pytest.mark.parametrize(
    "marker, truth",
    [
        ("quote: agent/loop.py:step", "def step("),
        ("quote: support_extras/course/course.py:Part.load", "\ndef load("),
        ("quote: agent/loop.py:step run", "\n\n\ndef run("),
        ("output: support-course start 1 && support-course check 1 | Actual | Actual", "not yet"),
    ],
)
def test_a_stale_block_is_rewritten(marker, truth):
    page = maintain.refreshed(f"Before\n<!-- {marker} -->\n```text\nstale\n```\nAfter\n")
    assert truth in page and "stale" not in page and page.endswith("```\nAfter\n")
    assert maintain.refreshed(page) == page


@pytest.mark.parametrize(
    "page",
    [
        "<!-- quote: agent/loop.py:gone -->\n```python\n```",
        "<!-- quote: agent/loop.py | no such line -->\n```python\n```",
        "<!-- quote: agent/loop.py -->\n\n```python\n```",
        "<!-- output: support-course demo 99 -->\n```text\n```",
    ],
)
def test_a_block_with_no_source_is_refused(page):
    with pytest.raises(InputError):
        maintain.refreshed(page)


def test_the_picture_is_of_a_real_run():
    stored = maintain.PICTURE.read_text(encoding="utf-8")
    assert stored == maintain.picture(), "run: python -m parts.maintain refresh"


def test_text_in_a_picture_stays_text():
    svg = ElementTree.fromstring(draw([Text("<script> & more")], "a <title>"))
    assert "<script> & more" in svg.itertext()
