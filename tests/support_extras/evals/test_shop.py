import pytest

from eval.__main__ import main
from support_extras.engine import transcript
from support_extras.evals.results import read_results
from tests.helpers import ROOT, scripted
from tests.shop import refund_script


def test_a_result_file_names_no_folder(tmp_path, monkeypatch):
    backend = scripted(*refund_script()).backend
    monkeypatch.setattr("agent.model.embedded.complete", lambda request, **_: backend(request))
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
