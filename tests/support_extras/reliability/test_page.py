import re

import pytest

from tests.browser import opened
from tests.support_extras.reliability.made_up import figures, write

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


def test_in_a_browser_a_trace_is_one_click_away(html):
    with opened(html) as page:
        trace = page.locator("article:visible")
        assert page.locator("svg circle").count() == 2 and trace.count() == 0
        page.get_by_label("Task a, trial 2: customer not told").click()
        assert "Ticket of a" in trace.inner_text()
        assert trace.locator("li").inner_text() == f"reply_says: expected more, actual {MARKUP}"
        page.get_by_role("link", name="Close").click()
        assert trace.count() == 0
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.title() == "Reliability of run.jsonl"
