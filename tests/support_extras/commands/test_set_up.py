"""A set-up that fails names its real cause."""

import builtins

import pytest

from agent.model import SetupError
from agent.model.embedded import complete


@pytest.mark.parametrize(
    "error, advice",
    [
        (ImportError("libgomp.so.1: cannot open shared object file"), "libgomp1"),
        (ImportError("DLL load failed while importing xllamacpp"), "Visual C++"),
        (ImportError("version `GLIBCXX_3.4.30' not found"), "GLIBCXX_3.4.30"),
        (ModuleNotFoundError("No module named 'xllamacpp'"), "pip install"),
    ],
)
def test_an_engine_that_cannot_be_imported(monkeypatch, error, advice):
    def failing(name, *rest, real=builtins.__import__):
        if name == "support_extras.engine":
            raise error
        return real(name, *rest)

    with monkeypatch.context() as patch, pytest.raises(SetupError) as raised:
        patch.setattr(builtins, "__import__", failing)
        complete({})
    assert advice in str(raised.value)
    assert ("pip" in str(raised.value)) == (advice == "pip install")
