"""A few rules that help a small model in any domain. Each strikes out steps that make no sense.

The model still picks every step from what is left. `arguments.py` narrows each call's arguments.

1. Its first thought names the kind of message, and it is held to that. Only a request allows a
   change, and only the one that the thought named. Small talk gets a set phrase.
2. While a request waits for approval, it first says whether the customer is taking that back.
3. After a lookup it says whether that answers the question, or whether the request can go on.
4. It looks at a thing before it changes it. Given no id, it says what the customer named, and
   cannot act on what no tool has mentioned. Where the domain wants that, it asks first.
5. Once a tool has answered, it replies in that tool's own sentences, or asks one question. So it
   cannot say what no tool said. It must tell of every change, and a list answers no request.
"""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from agent.memory import is_the_customers
from agent.model.seam import Json, text_of
from guardrails.claims import NOT_SENT, UPDATE, sentences
from guardrails.withdrawal import WITHDRAW
from support_extras.engine.arguments import (
    callable_now,
    calls_in,
    could_be_an_id,
    id_names,
    only_ids_in,
    with_listed_numbers,
    within,
    words_of,
)
from support_extras.engine.grammar import NO_THOUGHT, REPLY, WHOLE

# The model picks word by word, so thoughts must part at a telling word. It would take
# "Wants a person." for anyone who wants a thing.
ACCOUNT, GENERAL, REQUEST = "Asks about their account.", "General question.", "Wants {}."
PERSON, OTHER = "Wants human support.", "Wants something else."
GREETING, THANKS, UNCLEAR = "Greeting.", "Thanks.", "Unclear."
TAKES_BACK = "Takes their request back."
ANSWERED, UNANSWERED = "Answered.", "Not answered."
NAMED, GO_ON, CANNOT = "Named: {}.", "Go on.", "Cannot be done."

_ASK: Json = {REPLY: {"question": True}}
_WRITE: Json = {REPLY: WHOLE}
# Left to write its own, it agrees with whatever the greeting takes for granted.
_HELLO: Json = {REPLY: {"sentences": ["Hello! How can I help?"]}}
_FAREWELL: Json = {REPLY: {"sentences": ["You are welcome!", "Goodbye!"]}}
_DATA = r"\s*(\{|\[\s*[\[\]{\"'\d]|\w+=)"  # JSON, or a pydantic model with no __str__
_MAX_WORDS, _MAX_SENTENCES = 60, 30


def with_rules(request: Json) -> Json:
    """The request, with what may come next. One that says so itself gets no rules."""
    if "roles" not in request or not request.get("tools") or request.get("allowed"):
        return request
    return request | {"thoughts": Turn(request).thoughts()}


@dataclass
class Turn:
    """One request, read for what has happened since the customer last wrote."""

    request: Json

    def thoughts(self) -> Json:
        """For each thought that may come next, the calls and the reply that may follow it."""
        if not self.steps:
            kinds = self._kinds_of_message()
            if WITHDRAW not in self.tools:
                return kinds
            schema = with_listed_numbers(self.tools[WITHDRAW], self.we_asked)
            if schema["properties"]:  # they are telling us which of several they take back
                return {TAKES_BACK: {WITHDRAW: schema} | self.hand_over}
            return kinds | {TAKES_BACK: {WITHDRAW: schema}}

        kind = self.steps[0].get("reasoning_content")
        if not self.results:  # it wrote something that was not sent
            return {NO_THOUGHT: self.hand_over | (_ASK if self.reads else _WRITE)}
        if self.steps[-1]["role"] != "tool":  # the same, and that is no reason for another change
            return {NO_THOUGHT: self.hand_over | self.tell() or _ASK}
        if self.results[-1][1].endswith("?"):  # the tool has a question for the customer
            return {NO_THOUGHT: self.tell(whole=True) or _ASK}
        if kind == TAKES_BACK:
            return {NO_THOUGHT: self.tell() or _ASK}
        if kind in self.changes:
            return self._towards(self.changes[kind])
        unanswered = {UNANSWERED: self._untried() | (self.hand_over or _ASK)}
        only_listed = kind == OTHER and self.results[-1][0]["name"] in self.lists
        if only_listed or not (reply := self.tell()):
            return unanswered
        return {ANSWERED: reply} | unanswered

    def as_a_question(self) -> Json:
        """The thoughts that are left where the customer turns out only to be asking."""
        if self.results:
            return {ANSWERED: self.tell() or self.hand_over | _ASK}
        kinds = self._kinds_of_message()
        return {ACCOUNT: kinds[ACCOUNT], GENERAL: kinds[GENERAL]}

    def _kinds_of_message(self) -> Json:
        reads, hand_over = self.reads, self.hand_over
        if text_of(self.messages[-1]).startswith("[order ") and "order_id" in id_names(reads):
            reads = {name: schema for name, schema in reads.items() if schema["properties"]}
        # With no tool to ask, the prompt is all that it knows. Otherwise it has to look, since
        # what a tool said in an earlier turn may no longer be so.
        answer = {REPLY: {"sentences": self._news(), "question": True}} if reads else _WRITE
        return {
            ACCOUNT: reads | hand_over | answer,
            GENERAL: reads | hand_over | ({} if reads else _WRITE),
            **{k: self._ready(tool) | reads | hand_over | _ASK for k, tool in self.changes.items()},
            OTHER: reads | hand_over or _WRITE,
            PERSON: hand_over or reads | _WRITE,
            GREETING: _HELLO,
            THANKS: _FAREWELL,
            UNCLEAR: _ASK,
        }

    def _towards(self, change: str) -> Json:
        """What may follow a tool's result, on the way to the change that the customer wants."""
        last = self.results[-1][0]
        go_on = self._ready(change) | self.reads | self.hand_over
        if last["name"] == change:
            return {NO_THOUGHT: go_on | self.tell() or _ASK}
        if last["name"] not in self.lists:
            return {GO_ON: go_on or _ASK, CANNOT: self.hand_over | self.tell() or _ASK}

        needs_an_id = bool(id_names({change: self.tools.get(change, {"properties": {}})}))
        if not needs_an_id or len(self.results) > 1 or any(map(could_be_an_id, self.their_words)):
            return {NO_THOUGHT: go_on | _ASK}
        lists = {name: self.reads[name] for name in self.lists if name in self.reads}
        go_on = _ASK if self._must_confirm(change) else go_on | _ASK
        return self._by_what_was_named(go_on, lists | _ASK)

    def _by_what_was_named(self, go_on: Json, ask: Json) -> Json:
        """A thought for each of the customer's words. One that the tools know lets it go on."""
        told = [*words_of(self.messages, "tool"), json.dumps(self.request["tools"])]
        known = " ".join(told).lower()
        thoughts = {NAMED.format("nothing"): go_on}
        for word in self.their_words:
            stem = word.removesuffix("s")
            lines = [line for line in sentences(self.results[-1][1]) if _has(line, stem)]
            steps = only_ids_in(lines, go_on)
            thoughts[NAMED.format(word)] = (
                steps if re.search(rf"\b{re.escape(stem)}", known) else ask
            )
            if steps != go_on and len(word) > 3:  # it picks a thing out, so they did name one
                thoughts.pop(NAMED.format("nothing"), None)
        return thoughts

    def _must_confirm(self, change: str) -> bool:
        """Unless they have given an id, or are answering a question of ours."""
        gave_an_id = any(map(could_be_an_id, words_of(self.messages, "user")))
        asked = self.we_asked and len(calls_in(self.messages)) > len(self.results)
        return self.roles.get(change) == "needs_confirmation" and not (gave_an_id or asked)

    def _ready(self, change: str) -> Json:
        """The change, unless there is a way to look first that the model has not taken."""
        if change not in self.tools:
            return {}
        schema, calls = self.tools[change], calls_in(self.messages)
        if change not in self.roles:
            return {change: schema}
        if dry_runs := self._dry_runs(change):
            checked = [
                call["arguments"] for call in calls_in(self.steps) if call["name"] in dry_runs
            ]
            return {change: within(schema, checked)} if checked else {}
        unseen = not calls and set(schema["properties"]) & set(id_names(self.reads))
        return {} if unseen else {change: schema}

    def _dry_runs(self, change: str) -> list[str]:
        """A tool that only reads, and takes the very same arguments, is a change's dry run."""
        alike = [
            name for name, fields in self.fields.items() if set(fields) == set(self.fields[change])
        ]
        return [name for name in alike if name not in self.roles and len(self.fields[name]) > 1]

    def _untried(self) -> Json:
        """Less each search that it has made, which it would only make again in the same words."""
        called = {call["name"] for call in calls_in(self.steps)}
        return {
            name: schema
            for name, schema in self.reads.items()
            if name not in called or any("enum" in field for field in schema["properties"].values())
        }

    # --- What it can say ---

    def tell(self, whole: bool = False) -> Json:
        """Some of the latest lookup's sentences, and then all that the changes said."""
        changed = [(call, text) for call, text in self.results if call["name"] in self.roles]
        looked = [(call, text) for call, text in self.results if call["name"] not in self.roles][
            -1:
        ]
        if looked and changed and looked[0] != self.results[-1]:
            # What was so before a change may not be after it. Its dry run's reasons still are.
            dry_runs = self._dry_runs(changed[-1][0]["name"])
            looked = looked if looked[0][0]["name"] in dry_runs else []
        if any(re.match(_DATA, text) for _, text in looked + changed):
            return _WRITE  # there are no sentences to choose from, so the claim check decides
        must = _sentences(looked * whole + changed)
        may = [sentence for sentence in _sentences(looked) if sentence not in must]
        if not changed and any(text_of(message).startswith(UPDATE) for message in self.messages):
            may = self._news() + may  # no lookup need tell of a decision
        return {REPLY: {"sentences": may[:_MAX_SENTENCES], "then": must}} if may or must else {}

    def _news(self) -> list[str]:
        """The latest word on a request of an earlier turn: a decision, or else that it waits."""
        changes = set()
        latest = ""
        for message in self.messages:
            text = text_of(message)
            changes |= {
                c["id"]
                for c in message.get("tool_calls") or []
                if c["function"]["name"] in self.roles
            }
            if message["role"] == "user" and text.startswith(UPDATE):
                latest = text.removeprefix(UPDATE).removesuffix(")")
            elif message.get("tool_call_id") in changes:
                latest = text
        return sentences(latest)

    # --- What the request holds ---

    @cached_property
    def messages(self) -> list[Json]:
        return list(self.request["messages"])

    @cached_property
    def roles(self) -> Json:
        return dict(self.request["roles"])

    @cached_property
    def steps(self) -> list[Json]:
        """What followed the customer's latest message."""
        for place, message in reversed(list(enumerate(self.messages))):
            if message["role"] == "user" and not text_of(message).startswith(NOT_SENT):
                return self.messages[place + 1 :]
        return []

    @cached_property
    def we_asked(self) -> str:
        """Our latest reply, if it was a question."""
        replies = [m for m in self.messages if m["role"] == "assistant" and not m.get("tool_calls")]
        latest = text_of(replies[-1]) if replies else ""
        return latest if latest.endswith("?") else ""

    @cached_property
    def said(self) -> list[str]:
        return [text_of(message) for message in self.messages if is_the_customers(message)]

    @cached_property
    def question(self) -> str:
        """Their latest message. If that only answers us, the one before it holds the question."""
        return " ".join(self.said[-2:] if self.we_asked else self.said[-1:])

    @cached_property
    def waiting(self) -> str:
        """What waits for approval, as the tool for taking it back names it."""
        [tool] = [t["function"] for t in self.request["tools"] if t["function"]["name"] == WITHDRAW]
        return str(tool.get("description", "")).split(": ", 1)[-1].removesuffix(".")

    @cached_property
    def their_words(self) -> list[str]:
        words = words_of([self.messages[-len(self.steps) - 1]], "user")
        return list(dict.fromkeys(map(str.lower, words)))[:_MAX_WORDS]

    @cached_property
    def results(self) -> list[tuple[Json, str]]:
        """Each of this turn's calls, with what it gave."""
        texts = [text_of(message).strip() for message in self.steps if message["role"] == "tool"]
        return list(zip(calls_in(self.steps), texts, strict=False))

    @cached_property
    def fields(self) -> dict[str, Json]:
        tools = [tool["function"] for tool in self.request["tools"]]
        return {t["name"]: t.get("parameters", {}).get("properties", {}) for t in tools}

    @cached_property
    def tools(self) -> Json:
        return callable_now(self.request, self.steps)

    @cached_property
    def reads(self) -> Json:
        return {name: schema for name, schema in self.tools.items() if name not in self.roles}

    @cached_property
    def lists(self) -> list[str]:
        return [
            name for name, fields in self.fields.items() if not fields and name not in self.roles
        ]

    @cached_property
    def hand_over(self) -> Json:
        return {n: schema for n, schema in self.tools.items() if self.roles.get(n) == "ends_run"}

    @cached_property
    def changes(self) -> dict[str, str]:
        """Each kind of request, with its tool. Where none is known to be a change, any may be."""
        names = [name for name in self.fields if name != WITHDRAW]
        gated = [name for name in names if self.roles.get(name, "ends_run") != "ends_run"]
        return {REQUEST.format(n): n for n in gated or [n for n in names if n not in self.roles]}


def _has(line: str, stem: str) -> bool:
    return re.search(rf"\b{re.escape(stem)}s?\b", line.lower()) is not None


def _sentences(results: list[tuple[Json, str]]) -> list[str]:
    found = [s for call, text in results for s in sentences(text, str(call["arguments"]))]
    return list(dict.fromkeys(found))
