"""The approval gate: every tool call of a run passes through here.

A tool that needs approval only says what it would do. The gate stores that action and the run
carries on, so no conversation ever waits on a person. Their side is in `approval.py`.
"""

from collections.abc import Sequence
from time import perf_counter

from pydantic import BaseModel, Field

from tools.contracts import Observation, Tool, ToolError, find_tool, parse_arguments
from tools.ledger import AlreadyRequested, Ledger, now
from tools.proposal import Action, StoredAction
from tools.ticket import Ticket


class Call(BaseModel):
    """One tool call, as it went."""

    name: str
    arguments: str
    observation: str
    ok: bool
    seconds: float | None = None
    result: BaseModel | str | None = Field(default=None, exclude=True)


class Gate:
    def __init__(
        self,
        tools: Sequence[Tool],
        ticket: Ticket,
        ledger: Ledger,
        shop: str = "",  # released: stored with each proposal
        *,
        domain: str = "",
    ) -> None:
        self.tools, self.ticket, self.ledger, self.domain = tools, ticket, ledger, domain
        self.shop = shop
        self.as_released = False  # if set, nothing happens that an old recording would lack
        self.calls: list[Call] = []
        self.earlier_calls = 0  # in a conversation, how many came before the latest message
        self.proposal_ids: list[str] = []
        self.handed_over: str | None = None  # the reason, once a person has the ticket
        self.error: str | None = None  # what the domain's own code raised, which ends the run
        self.conversation = ""  # its id, if the caller has one
        # The rest is set by agent/memory.py.
        self.kept_as = ""  # the conversation's id in the ledger
        self.occasion = ""  # names this turn, unless it is a lone ticket
        self.unanswered: list[Ticket] = []  # earlier messages whose turn was killed
        self._remembered_calls, self._remembered_ids = 0, set[str]()
        self.started_at, self.started = now(), perf_counter()

    def execute(self, name: str, arguments: str) -> Observation:
        """Carry out one call. A bad one is an observation too, so the model can mend it."""
        result, text, started = None, "", perf_counter()
        try:
            if self.handed_over is not None:
                raise ToolError("Not run: a person has this ticket now.")
            tool = find_tool(self.tools, name)
            result = self.run_tool(tool, parse_arguments(tool, arguments))
            text = storable(result)
        except ToolError as error:
            text = storable(error)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # not the model's to mend, or to read
            text = self.error = f"{name} raised {one_line(error)}"
            raise
        finally:
            call = Call(name=name, arguments=arguments, observation=text, ok=result is not None)
            call.result, call.seconds = result, perf_counter() - started
            self.calls.append(call)
        return Observation(text, ends_run=self.handed_over is not None)

    def run_tool(self, tool: Tool, arguments: BaseModel) -> BaseModel | str:
        result: BaseModel | str = tool.call(arguments)
        if tool.needs_approval:
            result = self._propose(Action.model_validate(result))
        if tool.ends_run:
            self.hand_over(str(result))
        return result

    def _propose(self, action: Action) -> StoredAction:
        where = {"domain": self.domain, "conversation": self.kept_as, "occasion": self.occasion}
        try:
            proposal = self.ledger.propose(action, self.ticket.ticket_id, self.shop, **where)
        except AlreadyRequested as refusal:
            if self.as_released or refusal.earlier.status == "pending":
                raise
            news = refusal.earlier.news(refusal.earlier.status)
            raise ToolError(
                f"This was already requested, so nothing new was asked for. {news}"
            ) from None
        self.proposal_ids.append(proposal.id)
        return proposal

    def remember(self, calls: list[Call], proposal_ids: list[str]) -> None:
        """Take in what other gates did in this conversation. It is known here, but not reported."""
        if not self.calls:
            self._remembered_calls = len(calls)
        self.calls += calls
        new = [proposal_id for proposal_id in proposal_ids if proposal_id not in self.proposal_ids]
        self._remembered_ids.update(new)
        self.proposal_ids += new

    def own_calls(self) -> list[Call]:
        return self.calls[self._remembered_calls :]

    def own_proposals(self) -> list[StoredAction]:
        return [p for p in self.proposals() if p.id not in self._remembered_ids]

    def hand_over(self, reason: str) -> None:
        self.ledger.escalate(self.ticket, storable(reason), self.proposal_ids, self.kept_as)
        self.handed_over = storable(reason)

    def proposals(self) -> list[StoredAction]:
        """What was proposed in this conversation, as the ledger has it now."""
        return [self.ledger.get(proposal_id) for proposal_id in self.proposal_ids]


def one_line(error: BaseException) -> str:
    """What a domain's code raised, fit to be stored and shown."""
    return f"{type(error).__name__}: {' '.join(storable(error).split())}"[:1000]


def storable(value: object) -> str:
    return str(value).encode(errors="replace").decode()  # half an emoji cannot be written
