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
    "file, line",
    [
        ("json.py", "from json import lookup"),
        ("json.py", "import json; json.lookup"),
        ("email/mine.py", "from email.mine import lookup"),
    ],
)
def test_a_file_beside_a_domain_whose_name_is_taken(capsys, file, line):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("lookup = 1")
    Path("desk.py").write_text(DOMAIN + line)
    assert main(["approvals", "--domain", "desk.py"]) == 2
    assert "an installed package's name" in capsys.readouterr().err
