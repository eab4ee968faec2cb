"""`support-agent chat`: a conversation at the keyboard, with you as the customer."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from secrets import token_hex

from agent.conversation import Conversation
from agent.run import Run
from agent.terminal import field, say, show_message, show_proposal, show_run, warn
from support_extras.commands import desk
from support_extras.commands._traces import Traces
from support_extras.commands.domains import domain_from
from support_extras.commands.options import model_from
from support_extras.commands.run import note_stranger
from support_extras.commands.widgets import busy
from tools.files import InputError, validate
from tools.ticket import Ticket


def main(options: Namespace) -> int:
    domain, model = domain_from(options, chat=True), model_from(options)
    who = {"customer_id": options.customer, "order_id": options.order}
    # Two conversations that open with "Hello" are still two tickets.
    ticket = validate(Ticket, who | {"ticket_id": f"t_{token_hex(5)}", "body": "-"}, "chat")
    note_stranger(domain, ticket)
    say("You are the customer. Type a message, or /quit to leave.", "dim")
    options.state.mkdir(parents=True, exist_ok=True)

    run: Run | None = None
    had_bad_input = False
    with closing(desk.open_ledger(options.state)) as ledger:
        traces = Traces(options.state, ledger)
        conversation = Conversation.start(domain, model, ticket, ledger, show_message)
        gate = conversation.gate
        try:
            for text in _typed():
                shown = len(gate.proposal_ids)
                try:
                    with busy(f"{model.name} is working"):
                        run = conversation.send(text)
                except InputError as error:
                    warn(f"error: {error}")
                    had_bad_input = True
                    continue
                if run.reply:
                    field("Reply", run.reply, "bold")
                for proposal in run.proposals[shown:]:
                    show_proposal(proposal)
                if gate.handed_over is not None and sys.stdin.isatty():
                    break  # piped lines have been written already, so the person gets them
        finally:  # Ctrl-C keeps the turns that were finished
            if conversation.run:
                traces.add(conversation.run)
        if run:
            show_run(run.model_copy(update={"reply": ""}))
        # Only now: while the chat lasts, a "yes" is the customer's and must approve nothing.
        for proposal in gate.proposals():
            if proposal.status == "pending":
                say("\nThe chat is over. Now you are the staff.", "dim")
                show_proposal(proposal)
                desk.offer_decision(
                    ledger, proposal, options.state, domain, getattr(options, "domain", None)
                )
    return 2 if had_bad_input else int(run is not None and run.outcome == "error")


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
