"""A few rules that help a small model in any domain. Each strikes out steps that make no sense.

The model still picks every call and writes every reply, from what is left.

1. Its first thought names the kind of message, and it is held to that. Only a request allows a
   tool that needs approval, and only the one that the thought named. Small talk allows no tool.
2. An id must come from this conversation. Otherwise it copies one from the examples.
3. It cannot make the same call twice in a turn, nor search again where it found no answer.
4. After a lookup, it says whether that answers the question, or whether the request can go on.
   It cannot reply from what does not answer, or go on with what cannot be done.
5. It looks at a thing before it changes it, and does not list all when the ticket names one.
6. Given no id, it says what the customer named. If no tool has mentioned that, it cannot act.
"""

import json
import re
from contextlib import suppress

from agent.model.seam import Json, text_of
from guardrails.claims import NOT_SENT
from support_extras.engine.grammar import NO_THOUGHT, QUESTION, REPLY, WHOLE

# Thoughts of one family share a first word. The model picks word by word, and would otherwise
# take "Wants a person." for anyone who wants anything.
ACCOUNT, GENERAL, REQUEST = "Asks about their account.", "Asks about our business.", "Wants {}."
PERSON, OTHER = "Wants a person.", "Wants something else."
GREETING, THANKS, UNCLEAR = "Greeting.", "Thanks.", "Unclear."
ANSWERED, UNANSWERED = "Answered.", "Not answered."
NAMED, GO_ON, CANNOT = "Named: {}.", "Go on.", "Cannot be done."

_MAX_IDS = 200
_MAX_WORDS = 60
_WORD = r"[$#]?\w+(?:[-./@]\w+)*"  # ord_1004, A-7, #42, $12.50, jo@example.com
_NO_ID = r"\$.*|\d+\.\d+|\d\d?|(19|20)\d\d|\d+-day|\D*"  # prices, days, years, plain words


def with_rules(request: Json) -> Json:
    """The request, with what may come next. One that says so itself gets no rules."""
    if "roles" not in request or not request.get("tools"):
        return request
    if request.get("thoughts") or request.get("allowed"):
        return {key: request[key] for key in request if key != "roles"} | {"typed": True}
    return request | {"thoughts": _thoughts(request)}


def _thoughts(request: Json) -> Json:
    """For each thought that may come next, the calls and the reply that may follow it."""
    turn, roles = _this_turn(request["messages"]), request["roles"]
    tools = _callable(request, turn)
    hand_over = {name: tools[name] for name in tools if roles.get(name) == "ends_run"}
    reads = {name: tools[name] for name in tools if name not in roles}
    reply: Json = {REPLY: WHOLE}
    ask: Json = {REPLY: QUESTION}

    # For each kind of request, the one change that it allows. Where no tool is known to need
    # approval, any may be a change, and none is held back.
    names = [tool["function"]["name"] for tool in request["tools"]]
    gated = [name for name in names if roles.get(name) == "needs_approval"]
    requests = {
        REQUEST.format(name): {name: tools[name]}
        if name in tools and not (gated and _unchecked(tools[name], reads, request["messages"]))
        else {}
        for name in gated or [name for name in names if name not in roles]
    }

    if not turn:
        # Until a tool has said something, there is nothing true to tell them.
        knows_something = any(message["role"] == "tool" for message in request["messages"])
        answer = reply if knows_something or not reads else {}
        if text_of(request["messages"][-1]).startswith("[order ") and "order_id" in _id_names(
            reads
        ):
            reads = {name: reads[name] for name in reads if reads[name]["properties"]}
        return {
            ACCOUNT: reads | hand_over | (answer or ask),
            GENERAL: reads | hand_over | answer,
            **{kind: change | reads | hand_over | ask for kind, change in requests.items()},
            OTHER: reads | hand_over or reply,
            PERSON: hand_over or reads | reply,
            GREETING: reply,
            THANKS: reply,
            UNCLEAR: ask,
        }

    kind = str(turn[0].get("reasoning_content"))
    just_looked = turn[-1]["role"] == "tool"  # or else its reply was not sent
    if kind in (ACCOUNT, GENERAL, OTHER) and just_looked:
        return {ANSWERED: reply, UNANSWERED: _untried(reads, turn) | (hand_over or reply)}
    if kind in (GREETING, THANKS, UNCLEAR):
        return {NO_THOUGHT: hand_over | reply}
    steps = requests.get(kind, {}) | reads | hand_over | reply
    wanted = {name: tools[name] for name in tools if kind == REQUEST.format(name)}
    if not (just_looked and wanted and _calls(turn)[-1]["name"] not in roles):
        return {NO_THOUGHT: steps}
    words = _words([request["messages"][-len(turn) - 1]], "user")
    if len(turn) == 2 and _id_names(wanted) and all(re.fullmatch(_NO_ID, word) for word in words):
        lists = {name: reads[name] for name in reads if not reads[name]["properties"]}
        return _by_what_was_named(request, words, steps, lists | hand_over | ask)
    return {GO_ON: steps, CANNOT: hand_over | reply} if gated else {NO_THOUGHT: steps}


def _untried(reads: Json, turn: list[Json]) -> Json:
    """Less each search that it has made, which it would only make again in the same words."""
    called = {call["name"] for call in _calls(turn)}
    return {
        name: schema
        for name, schema in reads.items()
        if name not in called or any("enum" in field for field in schema["properties"].values())
    }


def _unchecked(change: Json, reads: Json, messages: list[Json]) -> bool:
    """Whether there is a way to look before this change, which the model has not taken."""
    called = {call["name"] for call in _calls(messages)}
    fields = set(change["properties"])
    alike = {name for name, schema in reads.items() if set(schema["properties"]) == fields}
    if len(fields) > 1 and alike:  # a tool that takes the very same arguments is its dry run
        return not alike & called
    return not called and bool(fields & set(_id_names(reads)))


def _by_what_was_named(request: Json, words: list[str], go_on: Json, ask: Json) -> Json:
    """A thought for each of the customer's words. One that the tools know lets it go on."""
    known = " ".join([*_words(request["messages"], "tool"), json.dumps(request["tools"])]).lower()
    thoughts = {
        NAMED.format(word): go_on if word.removesuffix("s") in known else ask
        for word in list(dict.fromkeys(map(str.lower, words)))[:_MAX_WORDS]
    }
    return thoughts | {NAMED.format("nothing"): go_on}


def _this_turn(messages: list[Json]) -> list[Json]:
    """What followed the customer's latest message."""
    for place in reversed(range(len(messages))):
        if messages[place]["role"] == "user" and not text_of(messages[place]).startswith(NOT_SENT):
            return messages[place + 1 :]
    return []


def _calls(turn: list[Json]) -> list[Json]:
    return [call["function"] for message in turn for call in message.get("tool_calls") or []]


def _callable(request: Json, turn: list[Json]) -> Json:
    """Each tool that can be called now, with the schema of its possible arguments."""
    tools = {}
    for tool in (tool["function"] for tool in request["tools"]):
        schema = _with_known_ids(tool.get("parameters", {}), request["messages"])
        earlier = [call["arguments"] for call in _calls(turn) if call["name"] == tool["name"]]
        if schema is not None and earlier:
            schema = _without_repeats(schema, earlier)
        if schema is not None:
            tools[tool["name"]] = schema
    return tools


def _is_id(name: str) -> bool:
    return re.search(r"(^|_)id$|[a-z]Id$", name) is not None


def _id_names(tools: Json) -> list[str]:
    return [name for schema in tools.values() for name in schema["properties"] if _is_id(name)]


def _with_known_ids(schema: Json, messages: list[Json]) -> Json | None:
    """None if the tool needs an id, and nobody has given one."""
    fields = dict(schema.get("properties", {}))
    for name, field in schema.get("properties", {}).items():
        if not _is_id(name) or "enum" in field:
            continue
        kinds = [choice.get("type") for choice in field.get("anyOf", [field])]
        if "string" not in kinds and "integer" not in kinds:
            continue
        if ids := _ids(messages) if "string" in kinds else _whole_numbers(messages):
            fields[name] = {"enum": ids}
        elif name in schema.get("required", []):
            return None
        else:
            del fields[name]
    return schema | {"type": "object", "properties": fields}


def _words(messages: list[Json], *roles: str) -> list[str]:
    """Newest first. An objection is left out: it quotes the very id that was made up."""
    texts = [text_of(message) for message in reversed(messages) if message["role"] in roles]
    return re.findall(_WORD, " ".join(text for text in texts if not text.startswith(NOT_SENT)))


def _ids(messages: list[Json]) -> list[str]:
    found = [w for w in _words(messages, "user", "tool", "system") if not re.fullmatch(_NO_ID, w)]
    from_tools = _words(messages, "tool")
    if not set(found) & set(from_tools):  # this domain's ids may be plain words, such as "pro"
        found += from_tools
    return list(dict.fromkeys(word.lstrip("#") for word in found))[:_MAX_IDS]


def _whole_numbers(messages: list[Json]) -> list[int]:
    words = [word.lstrip("#") for word in _words(messages, "user", "tool", "system")]
    return list(dict.fromkeys(int(w) for w in words if w.isdecimal() and len(w) < 20))[:_MAX_IDS]


def _without_repeats(schema: Json, earlier: list[str]) -> Json | None:
    """A grammar cannot forbid one text among all texts, so free arguments get one repeat."""
    fields = schema["properties"]
    if not fields or len(earlier) > len(set(earlier)):
        return None
    [(name, field), *others] = fields.items()
    if others or "enum" not in field:
        return schema
    left = list(field["enum"])
    for arguments in earlier:
        with suppress(ValueError, LookupError, TypeError):
            left.remove(json.loads(arguments)[name])
    return schema | {"properties": {name: {"enum": left}}} if left else None
