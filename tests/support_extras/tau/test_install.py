import sys

import pytest

from eval.__main__ import main


def test_a_missing_install_says_where_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tau2", None)
    assert main(["tau"]) == 2
    assert "github.com/sierra-research/tau2-bench" in capsys.readouterr().err


def test_another_package_of_that_name_is_not_taken_for_it(monkeypatch, tmp_path, capsys):
    (tmp_path / "tau2").mkdir()
    (tmp_path / "tau2" / "__init__.py").write_text("raise SystemExit('imported')")
    monkeypatch.delitem(sys.modules, "tau2", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["tau"]) == 2
    assert "tau2 on PyPI is something else" in capsys.readouterr().err


def test_help_needs_no_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tau2", None)
    with pytest.raises(SystemExit, match="0"):
        main(["tau", "--help"])
    assert "--domain" in capsys.readouterr().out


def test_the_module_that_python_3_13_dropped_is_named(monkeypatch, tmp_path, capsys):
    (tmp_path / "tau2" / "runner").mkdir(parents=True)
    (tmp_path / "tau2" / "__init__.py").touch()
    monkeypatch.delitem(sys.modules, "tau2", raising=False)
    monkeypatch.setitem(sys.modules, "audioop", None)
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["tau"]) == 2
    assert "audioop-lts" in capsys.readouterr().err
