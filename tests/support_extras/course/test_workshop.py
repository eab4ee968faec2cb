"""The workshop page's commands work, and the set-up is the same wherever it is written."""

import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from support_extras.course.course import PROGRAM, WORK, all_parts
from support_extras.course.maintain import COMMANDS
from tests.helpers import ROOT

PAGE = (ROOT / "docs/workshop.md").read_text(encoding="utf-8")


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def run(command):
    program, *words = shlex.split(command)
    assert import_module(COMMANDS[program]).main(words) == 0, command


def test_the_projectors_page_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"(?m)^support-.*", section("On the projector")):
        run(command)
    assert "issue_refund" in Path("steps.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("plan", ["Ninety minutes", "Half a day"])
def test_a_plan_runs_in_order(plan, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for part, who, runs in re.findall(r"(?m)^\| [\d:]+ \| (.*?) \| (.*?) \|(.*)", section(plan)):
        if part.isdigit() and all_parts()[int(part)].grows and who != "you":  # they write it
            shutil.copy(all_parts()[int(part)].solution, WORK / PROGRAM)
        for command in re.findall(r"`(support-.*?)`", runs):
            run(command)
    printed = capsys.readouterr().out
    assert "Part 5 is done" in printed and "your program lacks" not in printed


def set_ups(file):
    """Each line that makes an environment and installs this folder into it."""
    lines = (ROOT / file).read_text(encoding="utf-8").splitlines()
    return {line.strip() for line in lines if re.match(r" *py\w* -m venv.*install -e", line)}


def test_ci_runs_the_readmes_commands_and_the_workshop_gives_the_same():
    readme = set_ups("README.md")
    assert len(readme) == 4  # the score and the tests, in sh and in PowerShell
    assert set_ups(".github/workflows/ci.yml") == readme
    assert set_ups(".ci/run") == {line for line in readme if "&&" in line}
    assert set_ups("docs/workshop.md") == {line for line in readme if "pytest" not in line}
