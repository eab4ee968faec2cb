"""A set-up that fails names its real cause."""

import builtins
from pathlib import Path

import pytest

from agent.model import SetupError, _embedded
from agent.__main__ import main

DOMAIN = "from agent.domain import Domain\ndomain = Domain('d', '', lambda *_: [])\n"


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
        if name == "support_extras.engine.engine":
            raise error
        return real(name, *rest)

    with monkeypatch.context() as patch, pytest.raises(SetupError) as raised:
        patch.setattr(builtins, "__import__", failing)
        _embedded({})
    assert advice in str(raised.value)
    assert ("pip" in str(raised.value)) == (advice == "pip install")


@pytest.mark.parametrize(
    "file, line, status",
    [
        ("tools.py", "from tools import lookup", 2),
        ("tools.py", "import tools; tools.lookup", 2),
        ("tools.py", "import tools", 0),
        ("tools/mine.py", "from tools.mine import lookup", 2),
        ("email.py", "from email import lookup", 2),
    ],
)
def test_a_file_beside_a_domain_whose_name_is_taken(at_the_desk, capsys, file, line, status):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("lookup = 1")
    Path("desk.py").write_text(DOMAIN + line)
    assert main(["guard", "--text", "Hi", "--domain", "desk.py"]) == status
    assert f"Rename it, as in my_{Path(file).parts[0]}." in capsys.readouterr().err


@pytest.mark.parametrize("line", ["from tools.ticket import Ticket", "import agent", "{}.lookup"])
def test_no_clash_is_named_where_there_is_none(at_the_desk, capsys, line):
    Path("tools.py").touch()
    Path("agent.py").write_text(DOMAIN + line)
    main(["guard", "--text", "Hi", "--domain", "agent.py"])
    assert "Rename" not in capsys.readouterr().err


@pytest.mark.parametrize("reply", [(401, {"error": "No."}), (500, "Down"), "<html>"])
def test_doctor_points_to_the_page_on_servers(server, capsys, reply):
    server.replies = [reply]
    assert main(["doctor", "--model", "m"]) == 1
    assert capsys.readouterr().err.count("docs/providers.md") == 1
