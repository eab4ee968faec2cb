"""The pages in Chromium and in Firefox, at a projector's size and a phone's."""

import json
import re
from pathlib import Path

import pytest

from agent import loop
from tests import desk
from tests.browser import PHONE, PROJECTOR, chromium, firefox
from tests.helpers import call, calls, says, scripted
from tests.support_extras.pages.runs import GOOD, LOOK, chat, hand_over, page_of
from tests.support_extras.reliability.made_up import printed, write

pytestmark = pytest.mark.usefixtures("at_the_desk")
at_each_size = pytest.mark.parametrize("size", [PROJECTOR, PHONE], ids=["projector", "phone"])

RUN = Path("run.html")
MARKUP = '"></script><script>document.title="ran"</script><img src=x><!--\u202e\x1b'
AS_TEXT = MARKUP.replace("\u202e", r"\u202e").replace("\x1b", r"\x1b")


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    with request.param() as page:
        yield page


@pytest.fixture
def page(browser):
    """A page must ask for no other file, and the browser must find no fault with it."""
    browser.errors.clear()
    browser.requests.clear()
    yield browser
    # Firefox reports a font of its own, which it keeps in a data: address.
    assert [url for url in browser.requests if not re.match("file:.*html|data:font", url)] == []
    assert browser.errors == []


def test_keys_and_buttons_step_through_a_run(page):
    page_of(chat(desk.grant_script()))
    page.open(RUN)
    assert (page.text("h1"), len(page.texts("details"))) == ("The ticket arrives", 2)
    keys = "ArrowLeft ArrowRight PageDown Space ArrowDown ArrowUp PageUp End PageDown Home"
    for key, place in zip(keys.split(), [1, 2, 3, 4, 5, 4, 3, 8, 8, 1], strict=True):
        page.press(key)
        assert page.text("output") == f"{place} / 8"
    page.goto(f"{RUN.resolve().as_uri()}#3", PROJECTOR)
    assert (page.text("h1"), len(page.texts("details"))) == ("Step 1: run a tool", 4)
    assert "The group exists." in page.text("article")
    number, text = page.text(".running").split(maxsplit=1)
    source = Path(loop.__file__).read_text("utf-8").splitlines()
    assert text == source[int(number) - 1].strip() == "observation = execute(name, arguments)"
    page.click("#back")
    assert len(page.texts(".sent")) == 2
    page.click("summary")
    assert json.loads(page.text("pre"))["tool_calls"] == [LOOK]
    page.click("[popovertarget]")
    assert "the tools' schemas, the parameters" in page.text("aside")
    page.press("Escape")
    paper = "(e) => getComputedStyle(e).backgroundColor"
    before = page.each("body", paper)
    page.click("#theme")
    assert page.each("body", paper) != before


@pytest.mark.parametrize("target", ["#back", "#next", "#theme", "[popovertarget]", "summary"])
def test_space_goes_on_whatever_was_clicked(page, target):
    page_of(chat(desk.grant_script()))
    page.open(RUN)
    page.press("PageDown")
    page.click(target)
    state = "[document.documentElement.className, document.querySelectorAll('[open]').length]"
    place, before = int(page.text("output").split()[0]), page.js(state)
    page.press("Space")
    assert page.text("output") == f"{place + 1} / 8"
    assert page.js(state) == before and page.texts("aside") == []


def test_space_presses_a_button_that_tab_has_reached(page):
    page_of(chat([GOOD]))
    page.open(RUN)
    page.click("#theme")
    while page.js("document.activeElement.id") != "back":
        page.press("Tab")
    page.press("End")
    page.press("Space")
    assert page.text("output") == "3 / 4"


@at_each_size
def test_what_was_just_opened_or_reached_is_in_view_and_so_is_a_failure(page, size):
    run = chat([calls(LOOK, LOOK)] * 5 + [says("The group exists. " * 9)])
    failures = [{"check": "steps", "expected": 3, "actual": 6}]
    result = {"case_id": "c", "trial": 0, "passed": False, "failures": failures}
    page_of(result | {"run": run.model_dump()})
    page.open(RUN, size)
    for _ in range(12):
        page.press("PageDown")
    for _ in range(3):
        page.click("summary")
        assert page.in_view("pre")
        page.click("#next")
        assert page.in_view("h1") and page.in_view("#verdict")
        assert page.text("#verdict") == "Eval: failed steps"


@at_each_size
def test_any_text_stays_text_and_in_its_place(page, size):
    text = MARKUP + "w" * 3000
    asks = calls(call(text, text, text), hand_over(text), reasoning_content=text, content=text)
    run = chat([says(MARKUP), asks], [text, text]).model_copy(update={"ticket_id": text})
    run.messages.insert(1, {"role": text, text: "half an emoji: \ud83d"})
    html = page_of(run.model_dump())
    assert not re.search("[\u202e\x1b]", html)
    page.open(RUN, size)
    edges = "(e) => [e.getBoundingClientRect().top, e.getBoundingClientRect().bottom]"
    for _ in range(html.count("<article")):
        assert AS_TEXT in page.text("article")
        assert page.fits() and page.in_view("#next")
        for top, bottom in page.each(".running", edges):
            [pane] = page.each("#loop .pane", edges)
            assert pane[0] - 1 <= top and bottom <= pane[1] + 1
        page.press("PageDown")
    assert page.js("document.title").startswith(f"Steps of {AS_TEXT}")
    assert page.js("document.querySelectorAll('script, img').length") == 1


def test_the_policy_would_stop_a_script_that_got_in(page):
    intruder = '<script>document.title = "ran"</script><nav>'
    RUN.write_text(page_of(chat([GOOD])).replace("<nav>", intruder), "utf-8")
    page.open(RUN)
    assert page.js("document.title") == "Steps of t1" and page.text("h1") == "The ticket arrives"
    page.errors.clear()  # Chromium reports what it stopped


def test_the_keyboard_reaches_the_end_of_a_long_list_of_failures(page):
    long = {"expected": "a reply that says so " * 9, "actual": "one that does not " * 30}
    failures = [long | {"check": "outcome"}, long | {"check": "reply_says", "actual": "LAST"}]
    result = {"case_id": "c", "trial": 0, "passed": False, "failures": failures}
    page_of(result | {"run": chat(desk.grant_script("It is waiting. " * 40)).model_dump()})
    page.open(RUN)
    page.press("End")
    for _ in range(3):  # past the header's two buttons
        page.press("Tab")
    for _ in range(25):
        page.press("ArrowDown")
    end_shows = """async (e) => {
      await new Promise((go) => setTimeout(go, 400));
      const { left, bottom } = e.getBoundingClientRect();
      return e.contains(document.elementFromPoint(left + 4, bottom - 4));
    }"""
    assert page.text("section.failed small").endswith("LAST")
    assert page.js(f"({end_shows})(document.querySelector('article:last-child .failed small'))")


@pytest.mark.parametrize(
    "words",
    [
        ["أرجعوا", "Trail Running Shoes Pro", "رجاء"],
        ["أرجعوا", "waterproof trail running shoes", "رجاء"],
        ["Apple iPhone Pro Max", "وصل", "مكسورا"],
    ],
)
def test_a_long_latin_name_does_not_turn_an_arabic_line_round(page, words):
    page_of(chat([GOOD, GOOD], ["Hello", " ".join(words)]))
    page.open(RUN)
    for _ in range(3):  # a later message has a box so wide that the line does not wrap
        page.press("PageDown")
    assert page.reads_right_to_left("article section:first-child p", *words)


@pytest.mark.parametrize("start", ["طلبي ord_7", "ord_7 طلبي"])
def test_an_arabic_ticket_reads_as_it_was_typed(page, start, capsys):
    body = f"{start} فيه 2 ناقص"
    fields = {"subject": "[#5] مشكلة", "order_id": "ord_1004", "body": body}
    asks = calls(call("look_up", json.dumps({"group": body}, ensure_ascii=False)))
    run = desk.answer(scripted(asks, GOOD), desk.TICKET.model_copy(update=fields))
    page_of(run)
    page.open(RUN)
    assert page.reads_right_to_left("article section:first-child p", *body.split())
    assert page.reads_right_to_left("summary span", *body.split())
    page.press("PageDown")
    assert page.reads_right_to_left("article code", *body.split())
    page.click("summary")
    assert page.reads_right_to_left("pre bdi", *body.split())
    results = write(Path("results.jsonl"), {"a": "P"}, lambda _: {"messages": run.messages})
    printed(capsys, "report", results, "--html", RUN)
    page.open(RUN)
    page.click(".trials a")
    assert page.reads_right_to_left("dd.user", *body.split())
    assert page.text("dd.user") == f"[order ord_1004] [subject: [#5] مشكلة] {body}"


@at_each_size
@pytest.mark.parametrize("command", ["report", "compare", "experiment"])
def test_a_trace_is_one_click_away(page, command, size, capsys):
    def answers(task):
        return {"reply": MARKUP, "messages": [{"role": MARKUP, "content": f"Ticket of {task}"}]}

    a = write(Path("bare-kept.jsonl"), {"a": "PP", MARKUP: "EP"}, answers, model=MARKUP)
    b = write(Path("state-kept.jsonl"), {"a": "PF", MARKUP: "PP"}, answers, model=MARKUP)
    words = {"report": [b], "compare": [a, b], "experiment": ["--show", "--out", "."]}[command]
    printed(capsys, command, *words, "--html", RUN)
    page.open(RUN, size)
    assert page.fits() and len(page.texts("svg circle")) == 2 and page.texts("article") == []
    page.click("a.fail")
    assert page.in_view("article h2") and "Ticket of a" in page.text("article")
    assert page.text("article h2").endswith("Task a, trial 2: customer not told")
    assert page.text("li") == f"reply_says: expected more, actual {AS_TEXT}"
    page.click("article a")
    assert page.texts("article") == [] and page.in_view("a.fail")
    assert page.js("document.querySelectorAll('script, img').length") == 0
