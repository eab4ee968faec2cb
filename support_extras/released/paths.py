"""Where the modules and names of earlier releases are now. Importing this makes the old ones work.

An old module's name gives the very same module object, so patching by either name works.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Folders that moved whole, each module in them under its old name.
PACKAGES = {
    "agent.local": "support_extras.engine",
    "agent.planner": "support_extras.planning.planner",
    "agent.released": "support_extras.released",
    "agent.starter": "support_extras.starter",
    "eval.conversations": "support_extras.conversations",
    "eval.gaia": "support_extras.planning.gaia",
    "eval.reliability": "support_extras.reliability",
    "eval.tau": "support_extras.tau",
    "parts.released": "support_extras.released.course",
    "parts.server": "support_extras.course.server",
    "tools.research": "support_extras.planning.research",
}

MODULES = {
    "agent.answer": "support_extras.commands.run",
    "agent.batch": "support_extras.commands.batch",
    "agent.chat": "support_extras.commands.chat",
    "agent.cli": "support_extras.released.cli",
    "agent.cli.chat": "support_extras.commands.chat",
    "agent.cli.command": "support_extras.commands.options",
    "agent.cli.desk": "support_extras.commands.desk",
    "agent.cli.doctor": "support_extras.commands.doctor",
    "agent.cli.importers": "support_extras.inbox.importers",
    "agent.cli.run": "support_extras.commands.run",
    "agent.cli.shop": "support_extras.commands.shop",
    "agent.cli.show": "support_extras.commands.show",
    "agent.cli.terminal": "agent.terminal",
    "agent.cli.tickets": "support_extras.inbox.tickets",
    "agent.command": "support_extras.commands.options",
    "agent.desk": "support_extras.commands.desk",
    "agent.doctor": "support_extras.commands.doctor",
    "agent.hosted": "agent.model.hosted",
    "agent.importers": "support_extras.inbox.importers",
    "agent.recording": "agent.model.recording",
    "agent.state": "support_extras.released.state",
    "agent.tickets": "support_extras.inbox.tickets",
    "agent.wire": "agent.model.wire",
    "eval.cli": "support_extras.evals.cli",
    "eval.results": "support_extras.evals.results",
    "eval.show": "support_extras.evals.show",
    "guardrails.wording": "agent.support.wording",
    "parts.bench": "support_extras.course.bench",
    "parts.checking": "support_extras.course.checking",
    "parts.cli": "support_extras.course.cli",
    "parts.course": "support_extras.course.course",
    "parts.demos": "support_extras.released.course.demos",
    "parts.picture": "support_extras.course.picture",
    "parts.program": "support_extras.course.program",
    "parts.scripted": "support_extras.course.scripted",
    "parts.stage": "support_extras.course.stage",
    "tools.payments": "tools.shop.payments",
    "tools.policy": "tools.shop.policy",
    "tools.schemas": "tools.shop.schemas",
    "tools.search": "tools.shop.search",
    "tools.support": "tools.shop.tools",
}

# A module, by today's name, and for each new home the names that left for it.
NAMES = {
    "agent.model": {"support_extras.released.agent": "EMBEDDED"},
    "agent.support": {
        "support_extras.released.agent": "EXAMPLES PROMPT SupportAgent",
        "agent.domain": "opening",
    },
    "agent.support.claims": {"support_extras.released.claims": "check_reply"},
    "agent.terminal": {
        "support_extras.commands.widgets": "busy drop_typed_ahead show_ticket table"
    },
    "eval.cases": {"eval.built_in": "BUILT_IN load_cases"},
    "guardrails.approval": {"support_extras.released.approval": "approve"},
    "guardrails.claims": {
        "agent.support.claims": "false_claim",
        "support_extras.released.claims": "check_reply",
    },
    "guardrails.escalation": {"agent.support.guard": "check_records guard"},
    "guardrails.gate": {"support_extras.released.approval": "failure"},
    "support_extras.commands.chat": {"support_extras.released.agent": "CHAT_EXAMPLES"},
    "support_extras.commands.desk": {"support_extras.commands.shop": "shop"},
    "support_extras.commands.options": {"agent.options": "exit_status"},
    "support_extras.engine.download": {"support_extras.engine._convert": "convert"},
    "support_extras.evals.cli": {
        "support_extras.evals.suites": "RECORDINGS chosen_cases manifest_for"
    },
    "support_extras.evals.show": {"eval.score": "describe summary"},
    "tools.proposal": {"tools.refund": "Draft Proposal dollars"},
    "tools.shop.schemas": {"tools.hand_over": "HandOver HandOverArguments"},
}


def _moved_to(name: str) -> str | None:
    for old, new in PACKAGES.items():
        if name == old or name.startswith(f"{old}."):
            return new + name.removeprefix(old)
    return MODULES.get(name)


def _old_name(module: str, name: str) -> Any:
    for home, names in NAMES[module].items():
        if name in names.split():
            return getattr(import_module(home), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _as_released(module: ModuleType) -> ModuleType:
    if module.__name__ in NAMES:
        vars(module)["__getattr__"] = partial(_old_name, module.__name__)
    if module.__name__ == "eval.checks":  # a run with no domain was the shop's, in every release
        vars(module)["check_without_domain"] = lambda reply, gate: _old_name(
            "guardrails.claims", "check_reply"
        )(reply, gate)
    return module


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if new := _moved_to(name):
            return ModuleSpec(name, _Alias(name, new))
        changed = name in NAMES or name == "eval.checks"
        if changed and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
            return spec
        return None


class _Alias(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = _as_released(import_module(self.path))


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _as_released(module)


sys.meta_path.insert(0, _Finder())
