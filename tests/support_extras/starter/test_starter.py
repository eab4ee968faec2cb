"""`support-agent new`. .ci/forks also makes one from the wheel, and runs all of its tests."""

import re
import subprocess
import sys

import pytest

from agent.__main__ import main
from tests.helpers import ROOT
from tests.support_extras.starter import check_installed

FRONT = "tools", "guardrails", "agent", "eval"
STAND_INS = {"agent/__main__.py", "eval/__main__.py", "agent/model/embedded.py"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "My-Desk"
    assert main(["new", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def written(project):
    files = [file for file in project.rglob("*") if file.is_file()]
    return {file.relative_to(project).as_posix(): file.read_text("utf-8") for file in files}


@pytest.fixture(autouse=True)
def as_it_was_written(written):
    """Reads the files before any test has run something among them."""


def lines_with(pattern, written):
    lines = [(path, line) for path, text in written.items() for line in text.splitlines()]
    return [f"{path}: {line}" for path, line in lines if re.search(pattern, line)]


def ours(*folders):
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    return {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in files}


def test_its_code_is_all_of_the_front_less_the_shop(written):
    left_out = "tools/shop/", "agent/support/", "eval/built_in.py", "tools/mcp.py"
    for path, text in ours(*FRONT).items():
        if path.startswith(left_out):
            assert f"my_desk/{path}" not in written
        elif path not in STAND_INS:
            copy = written[f"my_desk/{path}"]
            assert copy.replace("from my_desk.", "from ") == text, "only the imports may change"
    assert "MIT" in written["LICENSE"]


def test_it_has_every_test_of_the_front_but_the_shops(written):
    shops = "tests/tools/shop/", "tests/agent/support/", "tests/eval/shop/"
    tests = ours(*(f"tests/{folder}" for folder in FRONT))
    assert len(tests) > 10
    for path, text in tests.items():
        copy = written.get(path, "").replace("my_desk.", "")
        assert copy == ("" if path.startswith(shops) else text), path


def test_it_needs_nothing_of_ours(written):
    imports = rf"\b(from|import) ({'|'.join(FRONT)})\b(\.\w| import|$)"
    others = r"support_extras|tests\.shop|docs/|PACKAGE|\bCOMMAND\b(?!\")"
    assert lines_with(f"{imports}|{others}", written) == []


def test_nothing_in_it_speaks_of_refunds_the_shop_or_releases(written):
    assert lines_with(r"(?i)refund|(?<![a-z])shop|releases?\b(?!\()|released", written) == []


def test_its_readme_names_only_files_and_options_that_it_has(written):
    readme = written["README.md"]
    source = "".join(text for path, text in written.items() if path.startswith("my_desk/"))
    for option in re.findall(r"(?<![\w-])--[a-z][a-z-]+", readme):
        assert f'"{option}"' in source
    paths = re.findall(r"`((?:my_desk|tests)/[\w./]*)`", readme)
    assert paths and [p for p in paths if not any(path.startswith(p) for path in written)] == []


def test_the_help_desks_tests_pass_with_no_key(project):
    command = [sys.executable, "-m", "pytest", "-q", "tests/test_helpdesk.py", "tests/test_web.py"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_its_command_answers_approves_and_evaluates(project):
    check_installed.main(project, sys.executable, "-m", "my_desk")


@pytest.mark.parametrize(
    "name, cause", [("2nd", "cannot name"), ("email", "already"), ("", "empty")]
)
def test_a_folder_that_will_not_do_is_left_alone(tmp_path, capsys, name, cause):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["new", str(tmp_path / name)]) == 2 and cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("name", ["anyio", "pygments", "Markdown-It-Py", "pluggy", "openai"])
def test_the_name_of_a_library_that_it_needs_is_refused(tmp_path, capsys, name):
    assert main(["new", str(tmp_path / name)]) == 2 and "library" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
