"""When a model is converted. The download and the conversion are stand-ins."""

import errno
import sys
from types import SimpleNamespace

import pytest

from agent.model.seam import DEFAULT_MODEL, SetupError

download = pytest.importorskip("support_extras.engine.download")


@pytest.fixture
def converter(tmp_path, monkeypatch):
    def convert(folder, target, quantisation):
        converter.runs += 1
        target.write_text("new")
        if converter.failure:
            raise converter.failure

    converter = SimpleNamespace(convert=convert, runs=0, failure=None)
    monkeypatch.setitem(sys.modules, "support_extras.engine._convert", converter)
    monkeypatch.setattr(download, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(download.hub, "snapshot_download", lambda *_, **__: tmp_path)
    return converter


@pytest.fixture
def earlier(tmp_path):
    (file := tmp_path / f"{DEFAULT_MODEL}.gguf").write_text("old")
    return file


def test_the_first_use_converts_it(converter, capsys):
    assert not download.is_ready() and converter.runs == 0
    assert download.model_file().read_text() == "new" and download.is_ready()
    assert "First use" in capsys.readouterr().err
    download.model_file().unlink()
    assert not download.is_ready()


def test_an_earlier_releases_file_is_converted_again_once(converter, earlier, capsys):
    assert not download.is_ready()
    assert download.model_file() == download.model_file() == earlier
    assert (earlier.read_text(), converter.runs) == ("new", 1)
    assert capsys.readouterr().err.count("another release made it") == 1


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError("Full."), SetupError)]
)
def test_a_conversion_that_stops_leaves_the_earlier_file(converter, earlier, failure, raised):
    converter.failure = failure
    pytest.raises(raised, download.model_file)
    assert earlier.read_text() == "old" and not download.is_ready()
    converter.failure = None
    assert download.model_file().read_text() == "new"


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (ConnectionError("No connection."), "the proxy in HTTPS_PROXY"),
        (OSError(errno.ENOSPC, "No space left on device"), "Make room"),
        (ModuleNotFoundError("No module named 'gguf'"), "pip install"),
    ],
)
def test_a_failure_names_its_cause(converter, monkeypatch, failure, advice):
    monkeypatch.setattr(download, "getproxies", lambda: {"https": "a proxy"})
    monkeypatch.setattr(download.hub.constants, "HF_HUB_OFFLINE", False)
    converter.failure = failure
    pytest.raises(SetupError, download.model_file).match(advice)


@pytest.mark.parametrize("shards", [[], ["model-00001-of-00002.safetensors"]])
def test_a_snapshot_with_a_shard_missing_is_not_marked_ready(shards, tmp_path, monkeypatch):
    pytest.importorskip("gguf")
    for name in "config.json", *shards:
        (tmp_path / name).write_text("{}")
    monkeypatch.setattr(download, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(download.hub, "snapshot_download", lambda *_, **__: tmp_path)
    with pytest.raises(SetupError, match="files of weights"):
        download.model_file()
    assert not download.is_ready()
