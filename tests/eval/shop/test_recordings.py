"""`support-eval` on the shop, from its shipped recordings."""

import re

import pytest

from agent.model.seam import DEFAULT_MODEL
from eval.__main__ import main
from eval.built_in import SUITES
from tests.helpers import says


def test_the_recordings_cover_every_case_and_keep_their_score(capsys):
    assert main(["--replay-only", "--fail-under", "19"]) == 0
    out = capsys.readouterr().out
    assert re.search(rf"{DEFAULT_MODEL}: \d+ replies replayed, 0 live", out)
    assert out.endswith("edge: 3/3\n")


def test_the_everyday_suite_is_recorded_too():
    assert main(["--suite", "everyday", "--replay-only"]) == 0


@pytest.mark.parametrize("option", ["changed", "--live"])
def test_a_changed_case_or_live_asks_the_model(tmp_path, monkeypatch, capsys, option):
    monkeypatch.setattr("agent.model.embedded.complete", lambda request, **_: says("Yes"))
    cases = SUITES["core"].cases.read_text("utf-8").replace("PayPal?", "Paypal?")
    (tmp_path / "cases.json").write_text(cases, "utf-8")
    options = ["--cases", str(tmp_path / "cases.json")] if option == "changed" else [option]
    assert main([*options, "--only", "easy_09", "--fail-under", "1"]) == 1
    out, err = capsys.readouterr()
    assert "[FAIL] easy_09 (easy)\n    trajectory: expected ['kb_search'], actual []" in out
    assert "0 replies replayed" in out
    assert ("not in the recordings" in err) == (option == "changed")


@pytest.mark.parametrize("option", [["--model", "m"], ["--cases", str(SUITES["everyday"].cases)]])
def test_the_built_in_recordings_are_not_replaced_by_others(server, option, capsys):
    assert main([*option, "--record"]) == 2
    assert "--recordings FILE" in capsys.readouterr().err
