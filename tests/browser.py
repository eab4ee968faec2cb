"""Real browsers, for the pages that the commands write. Each test runs in both.

Playwright drives Chromium. It needs commands that Firefox ESR lacks, so Firefox is driven through
WebDriver BiDi, the protocol that it has built in.
"""

import json
import re
import shutil
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

PROJECTOR, PHONE = (1280, 720), (360, 640)

# WebDriver gives each key that types nothing a character of its own.
KEYS = {"Tab": "\ue004", "Escape": "\ue00c", "Space": " ", "PageUp": "\ue00e", "PageDown": "\ue00f"}
KEYS |= {"End": "\ue010", "Home": "\ue011", "ArrowLeft": "\ue012", "ArrowUp": "\ue013"}
KEYS |= {"ArrowRight": "\ue014", "ArrowDown": "\ue015"}

# Left to itself, Firefox looks for updates and settings as it starts.
OFFLINE = """\
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("app.normandy.enabled", false);
user_pref("app.shield.optoutstudies.enabled", false);
"""

SHOWN = "[...document.querySelectorAll({})].filter((e) => e.checkVisibility())"
UNCOVERED = """(e) => {
  const { left, right, top, bottom } = e.getClientRects()[0], x = (left + right) / 2;
  const y = [top + 2, Math.min(bottom, top + 100) - 2];
  return y.every((y) => e.contains(document.elementFromPoint(x, y)));
}"""
LEFT_OF = """(e) => {
  const nodes = document.createTreeWalker(e, NodeFilter.SHOW_TEXT), range = new Range();
  while (nodes.nextNode()) {
    const at = nodes.currentNode.data.indexOf(WORD);
    if (at < 0) continue;
    range.setStart(nodes.currentNode, at);
    range.setEnd(nodes.currentNode, at + WORD.length);
    return range.getBoundingClientRect().left;
  }
}"""


class Page:
    """What the tests ask of a page, in terms of the few things that each driver does."""

    def __init__(self):
        self.errors, self.requests = [], set()

    def open(self, file, size=PROJECTOR):
        self.goto("about:blank", size)
        self.goto(file.resolve().as_uri(), size)

    def each(self, query, function):
        """A function's value for each element that shows, once the page has been drawn."""
        drawn = "new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))"
        return self.js(f"{drawn}.then(() => {SHOWN.format(json.dumps(query))}.map({function}))")

    def texts(self, query):
        return self.each(query, "(e) => e.innerText")

    def text(self, query):
        [text] = self.texts(query)
        return text

    def in_view(self, query):
        """Can its first 100 pixels be seen, with no scrolling?"""
        return self.each(query, UNCOVERED)[-1]

    def fits(self):
        return self.js("document.documentElement.scrollWidth <= innerWidth")

    def reads_right_to_left(self, query, *words):
        places = [self.each(query, LEFT_OF.replace("WORD", json.dumps(w)))[-1] for w in words]
        return places == sorted(places, reverse=True)

    def click(self, query):
        """With the pointer, on the last element that matches."""
        last = f"{SHOWN.format(json.dumps(query))}.at(-1)"
        if not self.in_view(query):
            self.js(f"{last}.scrollIntoView({{block: 'center'}})")
        box = self.each(query, "(e) => e.getBoundingClientRect().toJSON()")[-1]
        self.point(round(box["x"] + 8), round(box["y"] + 8))


class Chromium(Page):
    def __init__(self, page):
        super().__init__()
        self.page, self.js = page, page.evaluate
        self.press, self.point = page.keyboard.press, page.mouse.click
        page.on("request", lambda request: self.requests.add(request.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def goto(self, address, size):
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.page.goto(address)

    def screenshot(self):
        return self.page.screenshot()


class Firefox(Page):
    def __init__(self, socket):
        super().__init__()
        self.socket, self.context = socket, {}
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])
        self.context = {"context": self.send("browsingContext.create", type="tab")["context"]}

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (answer := json.loads(self.socket.recv(120)))["type"] == "event":
            event = answer["params"]
            if event.get("level") == "error":
                self.errors.append(event["text"])
            elif "request" in event and event["context"] == self.context.get("context"):
                self.requests.add(event["request"]["url"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, address, size):
        viewport = {"width": size[0], "height": size[1]}
        self.send("browsingContext.setViewport", viewport=viewport, **self.context)
        self.send("browsingContext.navigate", url=address, wait="complete", **self.context)

    def js(self, expression):
        code = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        found = self.send(
            "script.evaluate", expression=code, target=self.context, awaitPromise=True
        )
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def act(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", actions=[source], **self.context)

    def press(self, key):
        self.act("key", *({"type": move, "value": KEYS[key]} for move in ("keyDown", "keyUp")))

    def point(self, x, y):
        button = ({"type": move, "button": 0} for move in ("pointerDown", "pointerUp"))
        self.act("pointer", {"type": "pointerMove", "x": x, "y": y}, *button)

    def screenshot(self):
        return b64decode(self.send("browsingContext.captureScreenshot", **self.context)["data"])


def program(*names):
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    pytest.skip(f"needs {' or '.join(names)} on the PATH")


@contextmanager
def chromium():
    path = program("chromium", "google-chrome")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=path, args=quiet)
        yield Chromium(browser.new_context(offline=True).new_page())


@contextmanager
def firefox():
    path = program("firefox-esr", "firefox")
    client = pytest.importorskip("websockets.sync.client")
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        Path(profile, "user.js").write_text(OFFLINE)
        command = [path, "--headless", "--no-remote", "--profile", profile]
        command += ["--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                found = (re.search("BiDi listening on (ws://.*)", line) for line in process.stderr)
                address = next(filter(None, found))[1]
                with client.connect(f"{address}/session", proxy=None, max_size=None) as socket:
                    yield Firefox(socket)
            finally:
                process.terminate()
