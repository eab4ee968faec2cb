"""`support-agent chat`: a conversation at the keyboard, with you as the customer."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from secrets import token_hex

from agent.commands.desk import offer_decision
from agent.commands.domains import domain_from
from agent.commands.options import model_from
from agent.commands.run import note_stranger
from agent.conversation import Conversation
from agent.terminal import busy, field, say, show_message, show_proposal, show_run, warn
from agent.traces import add_trace
from tools.files import InputError, validate
from tools.ledger import open_ledger
from tools.ticket import Ticket


def main(options: Namespace) -> int:
    domain, model = domain_from(options), model_from(options)
    who = {"customer_id": options.customer, "order_id": options.order}
    # Two conversations that open with "Hello" are still two tickets.
    ticket = validate(Ticket, who | {"ticket_id": f"t_{token_hex(5)}", "body": "-"}, "chat")
    note_stranger(domain, ticket)
    say("You are the customer. Type a message, or /quit to leave.", "dim")

    with closing(open_ledger(options.state)) as ledger:
        chat = Conversation(domain, model, ticket, ledger, show_message)
        try:
            had_bad_input = _talk(chat)
        finally:  # Ctrl-C keeps the turns that were finished
            if chat.run:
                add_trace(options.state, ledger, chat.run)
        if chat.run:
            show_run(chat.run.model_copy(update={"reply": ""}))
            # Only now: while the chat lasts, a "yes" is the customer's and must approve nothing.
            for proposal in ledger.proposals_in(chat.run.conversation):
                if proposal.status == "pending":
                    say("\nThe chat is over. Now you are the staff.", "dim")
                    show_proposal(proposal)
                    offer_decision(proposal, domain, ledger, options)
    return 2 if had_bad_input else int(chat.run is not None and chat.run.outcome == "error")


def _talk(chat: Conversation) -> bool:
    """Until the customer leaves or a person takes over. Gives whether a message was refused."""
    had_bad_input, shown = False, 0
    for text in _typed():
        try:
            with busy(f"{chat.model.name} is working"):
                run = chat.send(text)
        except InputError as error:
            warn(f"error: {error}")
            had_bad_input = True
            continue
        if run.reply:
            field("Reply", run.reply, "bold")
        for proposal in run.proposals[shown:]:
            show_proposal(proposal)
        shown = len(run.proposals)
        if run.reason is not None and sys.stdin.isatty():
            break  # piped lines have been written already, so the person gets them
    return had_bad_input


def _typed() -> Iterator[str]:
    """The customer's messages, one a line, from the keyboard or a pipe."""
    at_keyboard = sys.stdin.isatty()
    if not at_keyboard and (reconfigure := getattr(sys.stdin, "reconfigure", None)):
        reconfigure(encoding="utf-8", errors="surrogateescape")  # not Windows' code page
    while True:
        try:
            text = input("\nYou          " if at_keyboard else "").removeprefix("\ufeff").strip()
            text.encode()  # depending on the locale, a stray byte fails above or only here
        except EOFError:
            return
        except UnicodeError:
            raise InputError("The input is not UTF-8 text.") from None
        if text.lower() == "/quit":
            return
        if text:
            if not at_keyboard:
                field("You", text if len(text) <= 1000 else f"{text[:1000]}...")
            yield text
