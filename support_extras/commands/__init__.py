"""The `support-agent` command: its sub-commands and their options."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from agent.options import exit_status, positive, words
from support_extras.commands.domains import add_domain_option
from support_extras.commands.options import add_flow_option, add_model_options, installed, optional


def parser() -> ArgumentParser:
    top = ArgumentParser("support-agent", description="Answer tickets, and decide on proposals.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, target: str, about: str, shared: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about)
        sub.set_defaults(target=f"support_extras.{target}".split(":"))
        if "tickets" in shared:
            sub.add_argument("files", nargs="*", type=Path, help="JSON, JSON Lines, CSV or .eml")
            sub.add_argument("--text", help="a ticket's text, instead of files")
        if "customer" in shared:
            sub.add_argument("--customer", help="who writes, as an id or an email address")
            sub.add_argument("--order", help="the order they write about")
        if "domain" in shared:
            add_domain_option(sub)
        if "shop" in shared:
            sub.add_argument("--shop", type=Path, help="a shop file (default: the built-in shop)")
        if "state" in shared:
            about = "the folder for the ledger and traces (default: .support-agent)"
            sub.add_argument("--state", type=Path, default=Path(".support-agent"), help=about)
        if "json" in shared:
            sub.add_argument("--json", action="store_true", help="print one JSON object a line")
        if "model" in shared:
            add_model_options(sub)
        if "flow" in shared:
            add_flow_option(sub)
        return sub

    everything = "tickets customer domain shop state json model flow"
    run = command("run", "commands.run:run", "answer tickets", everything)
    run.add_argument("--jobs", type=positive, default=1, help="tickets at once (hosted models)")
    run.add_argument("--again", action="store_true", help="answer finished tickets again")
    about = "any id of yours: messages that have the same one share a memory"
    run.add_argument("--conversation", type=words, metavar="ID", help=about)
    case = command("case", "commands.run:case", "print a stored run as a case to edit", "state")
    case.add_argument("id", nargs="?", help="a ticket's or a conversation's (default: the latest)")
    case.add_argument("--file", type=Path, help="read this file of traces")
    command(
        "chat",
        "commands.chat:main",
        "talk to it as a customer",
        "customer domain shop state model flow",
    )
    command(
        "guard",
        "commands.run:guard",
        "run the guard alone",
        "tickets customer domain shop json",
    )
    listing = command("approvals", "commands.desk:approvals", "list proposals", "domain state json")
    listing.add_argument("--all", action="store_true", help="decided ones too")
    for name, about in ("approve", "carry a proposal out"), ("deny", "decline a proposal"):
        decision = command(name, f"commands.desk:{name}", about, "domain state json")
        decision.add_argument("id", type=words, help="as `approvals` lists it")
        decision.add_argument("--reason", type=words, help="why; stored with the decision")
        decision.add_argument("--by", type=words, help="who decides (default: your login name)")
    about = "list the tickets that wait for a person"
    listing = command("escalations", "commands.desk:escalations", about, "domain state json")
    listing.add_argument("--all", action="store_true", help="closed ones too")
    close = command("close", "commands.desk:close", "take a ticket off that list", "domain state")
    close.add_argument("id", type=words, help="the ticket's, as `escalations` lists it")
    close.add_argument("--by", type=words, help="who dealt with it (default: your login name)")
    _add_show(command("show", "commands.show:main", "show a stored run", "state json"))
    command(
        "shop",
        "commands.shop:shop",
        "show the customers and orders to try things on",
        "shop",
    )
    command(
        "doctor",
        "commands.doctor:main",
        "check that the model can call a tool",
        "model",
    )
    if installed("support_extras.starter"):
        new = command("new", "starter:main", "write a starter project of your own", "")
        new.add_argument("folder", type=Path, metavar="DIR", help="its name is the package's too")
    if installed("support_extras.engine"):
        fetch = command("download", "engine.download:main", "fetch the embedded model now", "")
        fetch.add_argument("--model", type=words, help="another of the embedded models")
    return top


def _add_show(show: ArgumentParser) -> None:
    show.add_argument("id", nargs="?", help="a ticket's or a case's (default: the latest run)")
    show.add_argument("--file", type=Path, help="read this file of traces or of eval results")
    show.add_argument("--nth", type=positive, metavar="N", help="its Nth run, not the latest")
    show.add_argument("--html", type=Path, metavar="OUT", help="write a page that steps through it")


def main(argv: Sequence[str] | None = None) -> int:
    options = parser().parse_args(argv)
    return exit_status(lambda: optional(*options.target)(options))
