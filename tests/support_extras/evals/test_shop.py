import re

import pytest

from agent.model.seam import DEFAULT_MODEL
from eval.built_in import BUILT_IN
from support_extras.engine import transcript
from eval.__main__ import main
from support_extras.evals.results import read_results
from tests.helpers import ROOT, says, scripted
from tests.shop import refund_script


def test_the_recordings_cover_every_case_and_give_the_readmes_score(capsys):
    assert main(["--fail-under", "19"]) == 0
    out = capsys.readouterr().out
    assert re.search(rf"{DEFAULT_MODEL}: \d+ replies replayed, 0 live", out)
    assert re.search(r"=== Summary: \d+/21 passed ===", out)[0] in (ROOT / "README.md").read_text(
        "utf-8"
    )
    assert out.endswith("edge: 3/3\n")


@pytest.mark.parametrize("option", ["changed", "--live"])
def test_a_changed_case_or_live_asks_the_model(tmp_path, monkeypatch, capsys, option):
    monkeypatch.setattr("agent.model._embedded", lambda request: says("Hello"))
    (tmp_path / "cases.json").write_text(BUILT_IN.read_text().replace("PayPal?", "Paypal?"))
    options = ["--cases", str(tmp_path / "cases.json")] if option == "changed" else [option]
    assert main([*options, "--only", "easy_09", "--fail-under", "1"]) == 1
    out, err = capsys.readouterr()
    assert "[FAIL] easy_09 (easy)\n    trajectory: expected ['kb_search'], actual []" in out
    assert "0 replies replayed, 1 live" in out
    assert ("not in the recordings" in err) == (option == "changed")


def test_the_built_in_recordings_are_not_replaced_by_another_models(server):
    assert main(["--model", "m", "--record"]) == 2


def test_a_result_file_names_no_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("agent.model._embedded", scripted(*refund_script()).backend)
    out, shop = tmp_path / "results.jsonl", tmp_path / "shop.json"
    shop.write_bytes((ROOT / "tools/shop/shop.json").read_bytes())
    main(["--model", str(tmp_path / "my.gguf"), "--shop", str(shop), "--out", str(out)])
    manifest, results = read_results(out)
    assert manifest.model == "my.gguf" and len(results) == 21
    assert tmp_path.name not in out.read_text("utf-8") and str(ROOT) not in out.read_text("utf-8")


@pytest.mark.parametrize("module, name", [(transcript, "render"), (transcript, "grammar_for")])
def test_recordings_go_stale_with_the_transcript_or_the_grammar(module, name, monkeypatch):
    words, original = ["--only", "easy_09", "--replay-only"], getattr(module, name)
    assert main(words) == 0
    monkeypatch.setattr(module, name, lambda request: original(request) + " ")
    assert main(words) == 1
