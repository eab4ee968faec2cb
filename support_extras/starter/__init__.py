"""`support-agent new DIR`: a project of the user's own, from whole files of this one."""

import re
import sys
from argparse import Namespace
from importlib.metadata import distribution, packages_distributions
from keyword import iskeyword
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.terminal import say
from tools.files import InputError

_HERE = Path(__file__).parent
_ROOT = _HERE.parents[1]
_EXAMPLES = _ROOT / "examples" if (_ROOT / "pyproject.toml").exists() else _HERE / "examples"
# What a new project installs or holds that may not be installed here.
_TAKEN = {"pytest", "pluggy", "iniconfig", "packaging", "py", "colorama", "pip", "tests", "test"}

# The general files: the four front folders, less the shop and the ways into the extras.
_GENERAL = {
    "tools": "contracts conversations fields files hand_over ledger proposal refund storing "
    "ticket watching",
    "guardrails": "approval claims deeds escalation facts gate withdrawal",
    "agent": "commands domain loop memory options run terminal traces turn",
    "agent/model": "_responses _text hosted recording seam wire",
    "eval": "cases checks phrases runner score",
}
# Where each template goes.
_TEMPLATES = {
    "cli.py": "PACKAGE/cli.py",
    "test_agent.py": "tests/test_agent.py",
    "web.py": "PACKAGE/web.py",
    "test_web.py": "tests/test_web.py",
    "README.md": "README.md",
    "pyproject.toml": "pyproject.toml",
    "ci.yml": ".github/workflows/ci.yml",
    "gitignore": ".gitignore",
}
_OUR_IMPORT = r"(?m)^( *from )(?=(?:tools|guardrails|agent|eval)\b)"


def main(options: Namespace) -> int:
    folder = options.folder.resolve()
    package = re.sub(r"[-. ]+", "_", folder.name).lower()
    if not re.fullmatch(r"[a-z](\w*[a-z0-9])?", package, re.ASCII) or iskeyword(package):
        raise InputError(f"{folder.name!r} cannot name a package. Use letters, as in my-agent.")
    if package in _TAKEN | _installed() | sys.stdlib_module_names:
        raise InputError(f"{package} is already the name of a library. Choose another folder.")
    if folder.exists() and (folder.is_file() or any(p.name != ".git" for p in folder.iterdir())):
        raise InputError(f"{options.folder} is not an empty folder, so nothing was written.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as draft:  # so a failure leaves no half project
        for name, text in _files(package).items():
            Path(draft, name).parent.mkdir(parents=True, exist_ok=True)
            Path(draft, name).write_text(text, encoding="utf-8", newline="\n")
        folder.mkdir(exist_ok=True)
        for entry in list(Path(draft).iterdir()):
            entry.rename(folder / entry.name)
    say(f"Wrote {options.folder}. Its README says what to run, and what to change first.")
    return 0


def _installed() -> set[str]:
    """The libraries here, which include all that the new project will need, by either name."""
    found = {name: by for name, by in packages_distributions().items() if "support-agent" not in by}
    names = [*found, *(library for by in found.values() for library in by)]
    return {re.sub(r"[-.]", "_", name).lower() for name in names}


def _files(package: str) -> dict[str, str]:
    """Each file's text, by its path. Only the imports change, to start with the package's name."""
    example = ("helpdesk.py", "helpdesk.json", "helpdesk.recordings.jsonl")
    copied = {f"{package}/{name}": _EXAMPLES / name for name in example}
    files = {f"{package}/__init__.py": ""}
    for folder, modules in _GENERAL.items():
        files[f"{package}/{folder}/__init__.py"] = ""
        for module in modules.split():
            copied[f"{package}/{folder}/{module}.py"] = _ROOT / folder / f"{module}.py"
    for name, source in copied.items():
        files[name] = re.sub(_OUR_IMPORT, rf"\g<1>{package}.", source.read_text("utf-8"))
    for template, name in _TEMPLATES.items():
        text = (_HERE / "files" / f"{template}.in").read_text("utf-8")
        text = text.replace("PACKAGE", package).replace("COMMAND", package.replace("_", "-"))
        files[name.replace("PACKAGE", package)] = text
    return files | {"LICENSE": distribution("support-agent").read_text("licenses/LICENSE") or ""}
