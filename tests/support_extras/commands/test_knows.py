"""A domain's `knows` is asked while a file is read. What it raises spoils only that ticket."""

import json
from pathlib import Path

import pytest

from tests.helpers import says


@pytest.mark.parametrize("error", ["key", "file", "exit"])
def test_it_is_that_tickets_error(at_the_desk, server, rows, monkeypatch, error):
    monkeypatch.setenv("OUTAGE", "1")
    server.replies = [says("Hello.")]
    senders = ["jo", f"knows:{error}", "JO"]
    Path("in.json").write_text(json.dumps([{"body": "Hi", "customer": who} for who in senders]))
    runs = rows("run", "in.json", "--model", "m", status=1)
    assert [run["outcome"] for run in runs] == ["resolved", "error", "resolved"]
    [entry] = rows("escalations")
    assert "knows raised" in entry["reason"]
    assert [row["escalate"] for row in rows("guard", "in.json", status=1)] == [False, True, False]
