"""The snippets in the manual, run as they stand."""

import json
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from operator import attrgetter
from urllib.request import Request, urlopen

from agent.__main__ import main
from tests.helpers import ROOT, call, calls, says

SHOES = {"order_id": "ord_1004", "items": ["running shoes"]}


def snippets(page):
    return re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"))


def test_the_library_page(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    server.replies = [
        calls(call("refund_eligibility", SHOES, "c1")),
        calls(call("issue_refund", SHOES, "c2")),
        says("A refund of $74.00 is waiting for approval."),
        lambda request: says(f"You said: {request['messages'][-1]['content']}"),
    ]
    page = {}
    for snippet in snippets("library.md"):
        exec(snippet, page)
    assert page["later"].messages[:-2] == page["run"].messages
    assert [proposal.status for proposal in page["ledger"].proposals()] == ["paid"]
    assert main(["show", "--file", "traces.jsonl"]) == 0
    assert "issue_refund" in capsys.readouterr().out

    def post(text):
        address = f"http://127.0.0.1:{page['web'].server_port}"
        with urlopen(Request(address, text.encode(), {"X-Customer": "cust_001"})) as answer:
            return json.load(answer)["reply"]

    threading.Thread(target=page["web"].serve_forever, args=[0.01], daemon=True).start()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(post, "abcdefgé")) == [f"You said: {text}" for text in "abcdefgé"]
    page["web"].shutdown()
    page["web"].server_close()


def test_every_name_of_the_api_is_there():
    rows = re.findall(r"(?m)^\| `(\S+)` \| (.*) \|$", (ROOT / "docs/library.md").read_text("utf-8"))
    assert len(rows) > 10
    for module, names in rows:
        attrgetter(*re.findall("`(.*?)`", names))(import_module(module))


def test_the_whole_domain(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setenv("AGENT_DOMAIN", "rooms.py")
    (tmp_path / "rooms.py").write_text(snippets("domains.md")[0])
    server.replies = [calls(call("book_room", {"room": "Attic"})), says("I have asked for it.")]
    assert main(["run", "--text", "The attic, please", "--model", "m", "--json"]) == 0
    [proposal] = json.loads(capsys.readouterr().out)["proposals"]
    assert main(["approve", proposal["id"], "--by", "me", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["receipt"] == "Attic is booked"
