"""`support-agent new DIR`: a project of the user's own, from whole files of this one.

It is the four front folders and their tests, less the shop, with the help desk as its domain.
"""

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
# A wheel has no examples/ or tests/ of its own, so pyproject.toml puts them in this folder.
_CHECKOUT = _HERE if (_HERE / "examples").exists() else _ROOT
# What a new project installs or holds that may not be installed here.
_TAKEN = {"pytest", "pluggy", "iniconfig", "packaging", "py", "colorama", "pip", "tests", "test"}

_FRONT = ("tools", "guardrails", "agent", "eval")
_SHOPS_NAMES = {"shop", "support", "built_in"}  # of its folders and files, and of their tests
_IMPORTS_AN_EXTRA = r"(?m)^ *(from|import) support_extras\b"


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
    """Each file's text, by its path in the new project."""
    ours: dict[str, Path] = {}
    for folder in _FRONT:
        ours |= {f"{package}/{path}": _ROOT / path for path in _general(_ROOT, folder)}
        ours |= {path: _CHECKOUT / path for path in _general(_CHECKOUT, f"tests/{folder}")}
    for path in "tests/conftest.py", "tests/helpers.py", "tests/desk.py":
        ours[path] = _CHECKOUT / path
    for name in "helpdesk.py", "helpdesk.json", "helpdesk.recordings.jsonl":
        ours[f"{package}/{name}"] = _CHECKOUT / "examples" / name

    files = {path: file.read_text("utf-8") for path, file in ours.items()}
    files |= {path: _moved(text, package) for path, text in files.items() if path.endswith(".py")}
    files[f"{package}/__init__.py"] = ""
    files["LICENSE"] = distribution("support-agent").read_text("licenses/LICENSE") or ""

    # The templates add a README and the like, and stand in for the files that were left out.
    for template in (_HERE / "files").rglob("*.in"):
        path = template.relative_to(_HERE / "files").with_suffix("").as_posix()
        text = template.read_text("utf-8").replace("COMMAND", package.replace("_", "-"))
        files[path.replace("PACKAGE", package)] = text.replace("PACKAGE", package)
    return files


def _general(root: Path, folder: str) -> list[str]:
    """A folder's Python files, less the shop's and those that lead into the extras."""
    general = []
    for file in (root / folder).rglob("*.py"):
        path = file.relative_to(root)
        is_the_shops = _SHOPS_NAMES.intersection(path.with_suffix("").parts)
        if not is_the_shops and not re.search(_IMPORTS_AN_EXTRA, file.read_text("utf-8")):
            general.append(path.as_posix())
    return general


def _moved(source: str, package: str) -> str:
    """The same code, with the package's name before each name of one of our modules."""
    front = "|".join(_FRONT)
    modules = [rf"{f}\.{entry.stem}\b" for f in _FRONT for entry in (_ROOT / f).iterdir()]
    in_a_dotted_name = rf"(?<![\w./-])(?={'|'.join(modules)})"
    in_an_import = rf"(?<=from )(?=(?:{front}) import )"
    after_python_m = rf'(?<="-m", ")(?=(?:{front})")'
    return re.sub(f"{in_a_dotted_name}|{in_an_import}|{after_python_m}", f"{package}.", source)
