"""`support-agent new`. .ci/run also installs one in an environment of its own."""

import json
import re
import subprocess
import sys

import pytest

from agent.__main__ import main
from tests.helpers import ROOT, as_listed, call, calls, says


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "My-Desk"
    assert main(["new", str(folder)]) == 0
    return folder


def python(project, *words):
    return subprocess.run([sys.executable, *words], cwd=project, capture_output=True, text=True)


def test_its_code_is_whole_files_of_ours(project):
    copies = [file for file in project.glob("my_desk/*/**/*.py") if file.name != "__init__.py"]
    assert project / "my_desk/agent/loop.py" in copies
    for file in copies:
        ours = ROOT / file.relative_to(project / "my_desk")
        assert file.read_text("utf-8").replace("from my_desk.", "from ") == ours.read_text("utf-8")
    assert "MIT" in (project / "LICENSE").read_text(encoding="utf-8")


def test_it_needs_nothing_of_ours_and_uses_every_file(project):
    files = [file for file in project.glob("my_desk/**/*.py") if file.name != "__init__.py"]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    assert not re.findall(r"(?m)^ *(?:from|import) (?:agent|tools|guardrails|eval)\b", source)
    assert "support_extras" not in source and "docs/" not in source
    imported = " ".join(re.findall(r"from my_desk.*", source))
    names = [file.stem for file in files]
    ways_in = {"cli", "web"}
    assert {name for name in names if not re.search(rf"\b{name}\b", imported)} == ways_in
    assert len(set(names)) == len(names)


def test_its_messages_name_only_flags_that_it_has(project):
    source = "".join(f.read_text(encoding="utf-8") for f in project.glob("my_desk/**/*.py"))
    source += (project / "README.md").read_text(encoding="utf-8")
    flags = set(re.findall(r'(?:add|add_argument)\(\s*"(--[a-z-]+)"', source))
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", source)) == flags


def test_its_tests_pass_with_no_key(project):
    done = python(project, "-m", "pytest", "-q")
    assert done.returncode == 0, done.stdout


def test_it_answers_a_ticket_and_carries_out_an_approval(project, server):
    def command(*words, status=0):
        code = "import sys; from my_desk.cli import main; sys.exit(main())"
        done = python(project, "-c", code, *words, "--json")
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    server.replies = [calls(call("reset_mfa", {})), says("It is waiting for approval.")]
    [run] = command("run", "--model", "m", "--customer", "u_1", "--text", "New phone")
    assert command("approvals") == as_listed(run, "u_1", "New phone") != []
    assert command("approve", run["proposals"][0]["id"], "--by", "me")[0]["status"] == "done"
    command("approve", run["proposals"][0]["id"], "--by", "me", status=1)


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
