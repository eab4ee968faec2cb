"""The shape of the project: what may import what, and that the front stands alone.

These hold in a fork too, whichever of the extras it has kept.
"""

import ast
import shutil
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.helpers import ROOT, start
from tests.shop import refund_script

FRONT = ["tools", "guardrails", "agent", "eval"]  # each may import those before it
SHOP = ("tools.shop", "agent.support", "eval.built_in", "agent.__main__", "eval.__main__")
# The only ways from the front into the extras.
DOORS = {"agent.__main__", "eval.__main__", "agent.model.embedded", "tools.mcp"}


def imported(source, package=""):
    """Every name that some code imports: inside functions and under TYPE_CHECKING too."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return names


def modules(*folders):
    """Each module's name, with all that it imports."""
    found = {}
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        *package, name = file.relative_to(ROOT).with_suffix("").parts
        module = ".".join([*package, name]).removesuffix(".__init__")
        found[module] = imported(file.read_bytes(), ".".join(package))
    return found


SOURCE = modules(*FRONT, "parts", "support_extras")


def imports(*folders):
    pairs = [(name, other) for name in SOURCE for other in SOURCE[name]]
    return [(name, other) for name, other in pairs if name.split(".")[0] in folders]


def module_of(name):
    return name if name in SOURCE else name.rpartition(".")[0]


def test_every_import_is_counted():
    source = "import a\nif TYPE_CHECKING:\n  from b import c\ndef f():\n  from .d import e"
    assert imported(source, "here") == ["a", "b.c", "here.d.e"]


def test_there_is_no_import_circle():
    # A file that is run as __main__ may import itself by name, and that waits on no other.
    graph = {name: set(map(module_of, SOURCE[name])) - {name} for name in SOURCE}
    assert "agent.loop" in graph["agent.domain"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the modules


@pytest.mark.parametrize("layer", FRONT)
def test_imports_point_one_way(layer):
    later = {*FRONT[FRONT.index(layer) + 1 :], "parts", "examples", "tests"}
    assert [pair for pair in imports(layer) if pair[1].split(".")[0] in later] == []


def test_the_front_reaches_the_extras_in_a_few_named_places():
    doors = {name for name, other in imports(*FRONT) if other.startswith("support_extras")}
    assert doors == DOORS


def test_the_general_code_imports_nothing_of_the_shop():
    using = {name for name, other in imports(*FRONT) if other.startswith(SHOP)}
    assert using and [name for name in using if not name.startswith(SHOP)] == []


def test_the_fronts_tests_need_no_extra():
    tests = modules("tests")
    shared = ("tests.conftest", "tests.helpers", "tests.desk", "tests.shop")
    fronts = [name for name in tests if name in shared or name.split(".")[1] in FRONT]
    extras = ("support_extras", "parts", "examples", "tests.support_extras", "tests.parts")
    needing = [name for name in fronts if any(other.startswith(extras) for other in tests[name])]
    assert fronts and needing == []


def test_no_package_imports_anothers_private_names():
    def package(module):
        is_one = (ROOT / module.replace(".", "/")).is_dir()
        return module if is_one else module.rpartition(".")[0]

    private = [p for p in imports(*FRONT, "parts", "support_extras") if "._" in p[1]]
    ours = [(name, other) for name, other in private if module_of(other) in SOURCE]
    assert ours and [p for p in ours if package(p[0]) != package(p[1].split("._")[0])] == []


def test_the_loop_knows_nothing_of_shops_or_servers():
    ours = {module_of(name) for name in SOURCE["agent.loop"] if name.split(".")[0] in FRONT}
    assert ours == {"tools.contracts"}


LIGHT = """
import contextlib, importlib, sys
for command in sys.argv[1:]:
    package, *words = command.split()
    with contextlib.suppress(SystemExit):
        assert importlib.import_module(package + ".__main__").main(words) == 0, command
    heavy = {"openai", "xllamacpp", "support_extras.engine"} & set(sys.modules)
    assert not heavy, (command, heavy)
"""


def test_light_commands_import_neither_the_sdk_nor_the_engine(tmp_path):
    commands = ["agent --help", "agent approvals", "agent escalations", "eval --help"]
    if "support_extras.commands" in SOURCE:
        commands += ["agent guard --text Hello", "agent shop"]
    process = start("-c", LIGHT, *commands, cwd=tmp_path)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors


# As `python -m PACKAGE`, where the installed project cannot stand in for what was left behind.
ALONE = """
import os, runpy, sys
sys.modules.update(support_extras=None, parts=None)
sys.path.insert(0, os.getcwd())
sys.argv.pop(0)
assert __import__(sys.argv[0]).__file__.startswith(os.getcwd())
runpy.run_module(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def alone(tmp_path):
    """Runs a command in a copy of the four front folders."""
    for folder in FRONT:
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def python_m(*words):
        process = start("-c", ALONE, *words, cwd=tmp_path)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output

    return python_m


def test_alone_the_front_scores_the_cases(alone):
    assert "/21 passed" in alone("eval", "--replay-only", "--fail-under", "19")


def test_alone_the_front_answers_a_ticket_and_carries_out_an_approval(alone, server):
    server.replies = refund_script()
    ticket = "--text", "Refund my shoes", "--customer", "cust_002"
    printed = alone("agent", "run", *ticket, "--model", "m")
    assert "refund_proposed" in printed
    proposal = printed.partition("Proposal")[2].split()[0]
    assert f"{proposal} paid" in alone("agent", "approve", proposal, "--by", "me")
