"""A domain file that cannot be used names its real cause."""

from pathlib import Path

import pytest

from agent.__main__ import main
from tests import desk

pytestmark = pytest.mark.usefixtures("at_the_desk")
DOMAIN = "from agent.domain import Domain\ndomain = Domain('d', '', lambda *_: [])\n"


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("domain = Domain", "domain = dict", "defines no `domain`"),
        ("def guard(", "def guard((", "SyntaxError"),
        ('Tool("look_up"', 'Tool("grant_access"', "two tools named grant_access"),
        ("actions=[Grant]", "actions=[]", "returns Grant"),
        ("grant, needs_approval=True", "grant", "needs_approval=True"),
        ("SUSPENDED = ", "1 / 0; SUSPENDED = ", "ZeroDivisionError at line"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(capsys, old, new, cause):
    Path("mine.py").write_text(Path(desk.__file__).read_text().replace(old, new))
    assert main(["run", "--domain", "mine.py", "--text", "Hello"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and "mine.py" in line


@pytest.mark.parametrize(
    "file, line, status",
    [
        ("json.py", "from json import lookup", 2),
        ("json.py", "import json; json.lookup", 2),
        ("json.py", "import json", 0),
        ("email/mine.py", "from email.mine import lookup", 2),
    ],
)
def test_a_file_beside_a_domain_whose_name_is_taken(capsys, file, line, status):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("lookup = 1")
    Path("desk.py").write_text(DOMAIN + line)
    assert main(["approvals", "--domain", "desk.py"]) == status
    assert f"Rename it, as in my_{Path(file).parts[0]}." in capsys.readouterr().err


@pytest.mark.parametrize("line", ["from json import loads", "import email", "{}.lookup"])
def test_no_clash_is_named_where_there_is_none(capsys, line):
    Path("json.py").touch()
    Path("email.py").write_text(DOMAIN + line)
    main(["approvals", "--domain", "email.py"])
    assert "Rename" not in capsys.readouterr().err
