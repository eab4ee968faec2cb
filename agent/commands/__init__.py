"""The command line: answer a ticket, decide on proposals, and see what waits for a person.

`run.py` has the customer's side, which calls `handle` in agent/domain.py. `desk.py` has the
staff's, which calls `Domain.approve` there.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from agent.commands import desk, run
from agent.commands.domains import add_domain_option
from agent.commands.options import add_model_options, exit_status, words
from agent.domain import Domain
from tools.ledger import STATE

Command = Callable[[Namespace], int]


class CommandLine:
    def __init__(self, name: str, own_domain: Callable[[Namespace], Domain]) -> None:
        """`own_domain` gives the domain to use when there is no `--domain`."""
        self.parser = ArgumentParser(name, description="Answer tickets, and decide on proposals.")
        self.parser.set_defaults(own_domain=own_domain, program=name)
        self._commands = self.parser.add_subparsers(required=True, metavar="COMMAND")
        self.commands: dict[str, ArgumentParser] = self._commands.choices
        self._add_the_customers_side()
        self._add_the_staffs_side()

    def main(self, argv: Sequence[str] | None = None) -> int:
        options = self.parser.parse_args(argv)
        return exit_status(lambda: options.command(options))

    def add(self, name: str, command: Command, about: str, shared: str = "") -> ArgumentParser:
        """A sub-command, with those of the usual options that `shared` names."""
        sub = self._commands.add_parser(name, help=about, description=about)
        sub.set_defaults(command=command)
        if "text" in shared:
            sub.add_argument("--text", help="what the customer wrote")
        if "customer" in shared:
            sub.add_argument("--customer", help="who writes, as an id or an email address")
            sub.add_argument("--order", help="the order they write about")
        if "domain" in shared:
            add_domain_option(sub)
        if "state" in shared:
            about = f"the folder for the ledger and traces (default: {STATE})"
            sub.add_argument("--state", type=Path, default=STATE, help=about)
        if "json" in shared:
            sub.add_argument("--json", action="store_true", help="print one JSON object a line")
        if "model" in shared:
            add_model_options(sub)
        return sub

    def _add_the_customers_side(self) -> None:
        sub = self.add("run", run.run, "answer a ticket", "text customer domain state json model")
        about = "any id of yours: messages that have the same one share a memory"
        sub.add_argument("--conversation", type=words, metavar="ID", help=about)

        sub = self.add("case", run.case, "print a stored run as a case to edit", "state")
        sub.add_argument("id", nargs="?", help="a ticket's or conversation's (default: the latest)")
        sub.add_argument("--file", type=Path, help="read this file of traces")

    def _add_the_staffs_side(self) -> None:
        usual = "domain state json"
        sub = self.add("approvals", desk.approvals, "list the proposals that wait", usual)
        sub.add_argument("--all", action="store_true", help="decided ones too")

        approve = self.add("approve", desk.approve, "carry a proposal out", usual)
        about = "approve this value in place of the one asked for; may be repeated"
        approve.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=about)
        deny = self.add("deny", desk.deny, "decline a proposal", usual)
        for sub in approve, deny:
            sub.add_argument("id", type=words, help="as `approvals` lists it")
            sub.add_argument("--reason", type=words, help="why; stored with the decision")
            sub.add_argument("--by", type=words, help="who decides (default: your login name)")

        sub = self.add("escalations", desk.escalations, "list what waits for a person", usual)
        sub.add_argument("--all", action="store_true", help="closed ones too")

        sub = self.add("close", desk.close, "take a ticket off that list", usual)
        sub.add_argument("id", type=words, help="the ticket's, or its conversation's")
        sub.add_argument("--by", type=words, help="who dealt with it (default: your login name)")
