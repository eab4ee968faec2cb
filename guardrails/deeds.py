"""The claim check's one general rule: what has happened is known to the ledger.

A reply may say that something was done, or waits for approval, only if a proposal or a tool bears
it out. It is read in English, by its grammar and the domain's own verbs.
"""

import re
from dataclasses import dataclass

from guardrails.gate import Gate
from tools.proposal import StoredAction

_IRREGULAR = "sent|set|reset|put|made|paid|done|given|taken|withdrawn|frozen|shut|split|sold|bought"
_PAST = rf"(?P<verb>[a-z]{{2,}}(?<!e)ed|{_IRREGULAR})\b"
_JUST = r"(?: (?:now|just|already|also|successfully|gone ahead and|went ahead and)){0,2}"

# "I have booked it", "we cancelled it"
_WE_DID = rf"\b(?:i|we)(?:'ve| have)?{_JUST} {_PAST}"
# "I'm cancelling it", "I'll cancel it now"
_WE_DO = rf"\b(?:i'm|i am|we're|we are){_JUST} (?P<verb>[a-z]+ing)\b"
_WE_WILL_NOW = rf"\b(?:i|we)(?:'ll| will){_JUST} (?P<verb>[a-z]+)\b.*\b(?:now|right away)\b"
# "It has been booked", "it is now booked"
_HAS_BEEN = (
    rf"(?:\bha(?:s|ve)|'s|'ve){_JUST} been{_JUST} {_PAST}|\b(?:is|are) now (?P<now>[a-z]+ed)\b"
)
# "Room A is booked", "Order ord_1003 cancelled."
_IS = rf"(?:\b(?:is|are|was|were)|'s|\d){_JUST} {_PAST}"
# "Done!", "You're all set", "You now have access"
_ALL_DONE = r"^(?:all )?done\b|\ball set\b|\byou now have\b"
# "It is waiting for approval", "it is under review"
_WAITS = (
    r"\b(?:waiting (?:for|on)|awaiting|pending|under|sent for) (?:[\w']+ ){0,3}?(?:approval|review)"
)
_TOOL_SAYS_IT_WAITS = rf"{_WAITS}|\bpending\b|already requested(?!, so nothing new)"
# "One moment.", "Let me look that up."
_STALLS = (
    r"\b(?:one|just a) (?:moment|second)\b|\bplease (?:hold|wait) (?:on|while)\b"
    r"|\b(?:let me|i'll|i will) (?:just |quickly )?(?:look|check|pull up|search)\b[^?]*$"
)
# What follows one of these in its clause has not been said to be so.
_UNREAL = r"\b(?:not|no|nothing|never|none|if|once|when|until|after|before|unless|whether)\b|n't\b"

# Verbs, by their first letters, that change nothing: "I have checked", "I'm looking".
_LOOKS = (
    "check|look|search|review|receiv|not(?:ed|ic)|understa|list|attach|includ|mention|ask|tri|try"
    "|hop|appreciat|locat|find|see|work|go|wait|verif|pull|read|miss|want|help|tell|hav|show|get"
)
# And those that are true of a request that waits: "I have submitted it".
_REQUESTS = "request|submit|sen[dt]|pass|put|rais|propos|fil|open|log|forward|start|initiat|creat"
# A tool whose name starts with one of these changes something with no approval.
_WRITES = r"(?i)(?:set|update|change|add|create|save|send|remove|delete|reset|mark|put|write)"


@dataclass
class _Known:
    """What this conversation's proposals and tools bear out."""

    gate: Gate
    proposals: list[StoredAction]

    def having(self, *statuses: str) -> list[StoredAction]:
        return [proposal for proposal in self.proposals if proposal.status in statuses]

    @property
    def done(self) -> list[StoredAction]:
        return [proposal for proposal in self.proposals if proposal.status == proposal.done]

    @property
    def undone(self) -> list[StoredAction]:
        return self.having("pending", "denied", "withdrawn")

    def observed(self, pattern: str) -> bool:
        """Once something has been decided, only this turn's results are sure to be fresh."""
        decided = len(self.having("pending")) < len(self.proposals)
        calls = self.gate.calls[self.gate.earlier_calls if decided else 0 :]
        texts = (call.observation for call in calls if not isinstance(call.result, StoredAction))
        return any(re.search(pattern, text, re.I) for text in texts)

    def waits(self) -> bool:
        return bool(self.having("pending")) or self.observed(_TOOL_SAYS_IT_WAITS)

    def is_gated(self, verb: str) -> bool:
        """Whether this is a word for what the domain does only with approval."""
        gated = [tool for tool in self.gate.tools if tool.needs_approval]
        names = " ".join(f"{tool.name} {tool.result.__name__}" for tool in gated)
        return _stem(verb) in f"{names} approv".lower()

    def bears_out(self, verb: str, clause: str) -> bool:
        if verb.startswith(("declin", "deni", "reject")):
            return bool(self.having("denied"))
        takes_back = verb.startswith("withdr") or "request" in clause and verb.startswith("cancel")
        if takes_back and self.having("withdrawn"):
            return True
        is_a_request = verb.startswith("request") or re.search("request|approv|review", clause)
        if re.match(_REQUESTS, verb) and is_a_request and (self.proposals or self.waits()):
            return True
        if any(_stem(verb) in proposal.action for proposal in self.done):
            return True
        if any(_stem(verb) in proposal.action for proposal in self.undone):
            return False
        # A done request covers any word for it, unless the word is another gated tool's.
        if self.done and not self.having("pending"):
            return verb.startswith("approv") or not self.is_gated(verb)
        ran = [call.name for call in self.gate.calls if call.ok]
        ungated = [t.name for t in self.gate.tools if t.name in ran and not t.needs_approval]
        return not self.is_gated(verb) and any(
            re.match(_WRITES, name) or name.lower().startswith(_stem(verb)) for name in ungated
        )


def untrue(reply: str, gate: Gate) -> str | None:
    """What a reply says has happened that the ledger does not know of, or None."""
    text, known = reply.lower().replace("’", "'").replace("*", ""), _Known(gate, gate.proposals())
    if re.search(_STALLS, text):
        return "The reply says that you will look, but it ends your turn. Call the tool now."
    for clause in re.split(r"(?<=[.!?;:,])\s+|\n|\s(?:but|so)\s", text):
        said = "" if clause.endswith("?") else re.split(_UNREAL, clause)[0]
        if (waiting := re.search(_WAITS, said)) and not known.waits():
            return f'The reply says "{waiting[0]}", but nothing is waiting. {_truth(known)}'
        if claim := _false_deed(said, text, known):
            return f'The reply says "{claim.strip()}", but that has not happened. {_truth(known)}'
    return None


def _false_deed(clause: str, reply: str, known: _Known) -> str | None:
    for pattern in (_WE_DID, _WE_DO, _WE_WILL_NOW):
        for found in re.finditer(pattern, clause):
            verb = found["verb"]
            innocent = re.match(_LOOKS, verb) and not known.is_gated(verb)
            if not (
                innocent or known.bears_out(verb, clause) or known.observed(rf"\b(i|we) {verb}")
            ):
                return found[0]

    # Of things: a tool may have said so, and where nothing was asked for, so may its paraphrase.
    looked = any(call.ok for call in known.gate.calls)
    for found in re.finditer(_HAS_BEEN, clause):
        verb = found["verb"] or found["now"]
        theirs = verb in known.gate.ticket.text.lower()  # "Sorry that it has been delayed"
        doubtful = known.undone or known.is_gated(verb) or not (looked or theirs)
        if doubtful and not _is_so(verb, clause, known):
            return found[0]
    for found in re.finditer(_IS, clause):
        verb = found["verb"]
        finishes = known.is_gated(verb) or re.search(r"^\d|confirm|complet|done", found[0])
        if finishes and (known.undone or not looked) and not _is_so(verb, clause, known):
            return found[0]

    if (done := re.search(_ALL_DONE, clause)) and not re.search(_WAITS, reply):
        doubtful = known.having("pending", "denied") or not (looked or "set" in done[0])
        if doubtful and not known.bears_out("done", clause):
            return done[0]
    return None


def _is_so(verb: str, clause: str, known: _Known) -> bool:
    """A tool's "can be cancelled" or "not cancelled" does not say that it was."""
    told = known.observed(rf"(?<!\bbe )(?<!\bnot )\b({verb}|{_stem(verb)}\w?ed)\b")
    return told or verb in ("received", "noted") or known.bears_out(verb, clause)


def _stem(verb: str) -> str:
    """cancelled, cancelling and cancel all give "cancel"."""
    return re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=\w{3})(?:ed|ing|e)$", "", verb))


def _truth(known: _Known) -> str:
    if known.having("pending"):
        return "Say that it is waiting for approval."
    decided = [proposal.message for proposal in known.proposals if proposal.message]
    return f"The latest is: {decided[-1]}" if decided else "Call a tool, or say only what is so."
