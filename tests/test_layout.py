"""The shape of the project: what may import what, and that the front stands alone."""

import ast
import shutil
from graphlib import TopologicalSorter
from importlib import import_module

import pytest

from support_extras.released import paths
from tests.helpers import ROOT, start
from tests.shop import refund_script

FRONT = ["tools", "guardrails", "agent", "eval"]  # each may import those before it
SHOP = ("tools.shop", "agent.support", "eval.built_in", "agent.__main__", "eval.__main__")
# The only ways from the front into the extras, besides each folder's __init__.
DOORS = {"agent.__main__", "eval.__main__", "agent.model", "agent.support.domain", "tools.mcp"}


def modules(*folders):
    """Each module's name, with all that it imports, inside functions too."""
    found = {}
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        name = ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        found[name] = []
        tree = ast.parse(file.read_bytes())
        tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING")]
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                found[name] += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                found[name] += [f"{node.module}.{alias.name}" for alias in node.names]
    return found


SOURCE = modules(*FRONT, "parts", "support_extras")


def imports(*folders):
    pairs = [(name, other) for name in SOURCE for other in SOURCE[name]]
    return [(name, other) for name, other in pairs if name.split(".")[0] in folders]


def module_of(name):
    return name if name in SOURCE else name.rpartition(".")[0]


@pytest.mark.parametrize("layer", FRONT)
def test_imports_point_one_way(layer):
    later = {*FRONT[FRONT.index(layer) + 1 :], "parts", "tests"}
    assert [pair for pair in imports(layer) if pair[1].split(".")[0] in later] == []


def test_the_front_reaches_the_extras_in_a_few_named_places():
    doors = {name for name, other in imports(*FRONT) if other.startswith("support_extras")}
    assert doors == DOORS | set(FRONT)


def test_the_general_code_imports_nothing_of_the_shop():
    using = {name for name, other in imports(*FRONT) if other.startswith(SHOP)}
    assert using and [name for name in using if not name.startswith(SHOP)] == []


def test_no_package_imports_anothers_private_names():
    def package(module):
        is_one = (ROOT / module.replace(".", "/")).is_dir()
        return module if is_one else module.rpartition(".")[0]

    private = [p for p in imports(*FRONT, "parts", "support_extras") if "._" in p[1]]
    ours = [(name, other) for name, other in private if module_of(other) in SOURCE]
    assert ours and [p for p in ours if package(p[0]) != package(p[1].split("._")[0])] == []


def test_the_source_uses_no_old_import_path():
    ours = (*FRONT, "parts", "support_extras")
    used = {other for _, other in imports(*ours) if other.split(".")[0] in ours}
    assert [name for name in used if module_of(name) not in SOURCE] == []


def test_the_front_has_no_import_circle():
    front = {name for name in SOURCE if name.split(".")[0] in FRONT}
    graph = {name: set(map(module_of, SOURCE[name])) & front for name in front}
    assert set(TopologicalSorter(graph).static_order()) == front


def test_the_loop_knows_nothing_of_shops_or_servers():
    ours = [name for name in SOURCE["agent.loop"] if name.split(".")[0] in FRONT]
    assert ours == ["tools.contracts.Observation"]


@pytest.mark.parametrize("old, new", (paths.MODULES | paths.PACKAGES).items())
def test_an_old_import_path_gives_the_same_module(old, new):
    assert import_module(old) is import_module(new)


def test_a_module_can_be_imported_from_its_old_package():
    from agent.cli import command, terminal, tickets
    from agent.planner import plan

    assert command.exit_status and terminal.table and tickets.read_tickets and plan.ready


LIGHT = """
import contextlib, importlib, sys
for command in sys.argv[1:]:
    package, *words = command.split()
    with contextlib.suppress(SystemExit):
        assert importlib.import_module(package + ".cli").main(words) == 0, command
    heavy = {"openai", "xllamacpp", "support_extras.engine"} & set(sys.modules)
    assert not heavy, (command, heavy)
"""


def test_light_commands_import_neither_the_sdk_nor_the_engine(tmp_path):
    commands = ["agent --help", "agent guard --text Hello", "agent approvals", "agent shop"]
    commands += ["agent escalations", "eval --help", "parts --help", "parts start 4"]
    process = start("-c", LIGHT, *commands, cwd=tmp_path)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors


# As `python -m PACKAGE`, where the installed project cannot stand in for what was left behind.
ALONE = """
import os, runpy, sys
sys.modules.update(support_extras=None, parts=None, webencodings=None)
sys.path.insert(0, os.getcwd())
sys.argv.pop(0)
assert __import__(sys.argv[0]).__file__.startswith(os.getcwd())
runpy.run_module(sys.argv[0], run_name="__main__")
"""


def test_copied_out_alone_the_front_scores_the_cases_and_answers_a_ticket(server, tmp_path):
    def python_m(*words):
        process = start("-c", ALONE, *words, cwd=tmp_path)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output

    for folder in FRONT:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    assert "/21 passed" in python_m("eval", "--fail-under", "19")

    server.replies = refund_script(
        "A refund of $74.00 for the running shoes is waiting for approval."
    )
    ticket = "--text", "Refund my shoes", "--customer", "cust_002"
    printed = python_m("agent", "run", *ticket, "--model", "m")
    assert "refund_proposed" in printed
    proposal = printed.partition("Proposal")[2].split()[0]
    assert f"{proposal} paid" in python_m("agent", "approve", proposal, "--by", "me")
