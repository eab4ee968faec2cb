"""What the engine's general rules leave the model to choose from, in a domain they never saw."""

import re
from pathlib import Path

import pytest

from agent.support.domain import shop_domain
from eval.built_in import load_cases
from guardrails.claims import NOT_SENT
from support_extras.engine import rules, transcript
from support_extras.engine.grammar import endings
from support_extras.evals.suites import SUITES
from tests.helpers import call

TEXT = {"type": "string"}


def tool(name, **fields):
    parameters = {"type": "object", "properties": fields, "required": list(fields)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


TOOLS = [
    tool("list_pets"),
    tool("get_pet", pet_id=TEXT),
    tool("search", query=TEXT),
    tool("rehome", pet_id=TEXT),
    tool("close_account"),
    tool("hand_over", reason=TEXT),
]
ROLES = {"rehome": "needs_approval", "close_account": "needs_approval", "hand_over": "ends_run"}
PETS = "P-7: a cat, born in 2021. P-9: a dog, $12.50."


def request(text, *steps, tools=TOOLS):
    messages = [{"role": "user", "content": text}]
    for thought, name, arguments, result in steps:
        step = {"role": "assistant", "reasoning_content": thought}
        messages.append(step | {"tool_calls": [call(name, arguments)]})
        messages.append({"role": "tool", "tool_call_id": "c1", "content": result})
    return {"messages": messages, "tools": tools, "roles": ROLES}


def choices(*arguments, **more):
    return rules.with_rules(request(*arguments, **more))["thoughts"]


def test_only_a_request_allows_a_change_and_only_the_one_that_it_names():
    first = choices("Hello")
    assert [kind for kind in first if "close_account" in first[kind]] == ["Wants close_account."]
    assert list(first[rules.GREETING]) == ["reply"] and "reply" not in first[rules.GENERAL]
    later = choices("Hello", (rules.ACCOUNT, "list_pets", {}, PETS))
    assert not {"rehome", "close_account"} & {name for steps in later.values() for name in steps}


def test_the_words_of_a_message_rule_no_first_thought_out():
    assert choices("hi") == choices("close my account") == choices("I want a person")


def test_an_id_comes_from_the_conversation_and_a_call_is_not_repeated():
    def ids(*steps):
        return choices("My pets?", *steps)[rules.UNANSWERED]["get_pet"]["properties"]["pet_id"]

    listed = rules.ACCOUNT, "list_pets", {}, PETS
    assert "get_pet" not in choices("My pets?")[rules.ACCOUNT]
    assert ids(listed) == {"enum": ["P-7", "P-9"]}
    assert ids(listed, ("", "get_pet", {"pet_id": "P-7"}, "A cat.")) == {"enum": ["P-9"]}
    assert "list_pets" not in choices("My pets?", listed)[rules.UNANSWERED]
    assert "tom" in ids((rules.ACCOUNT, "list_pets", {}, "tom, rex"))["enum"]


def test_a_whole_number_may_be_an_id():
    tools = [tool("get_pet", pet_id={"type": "integer"})]
    schema = choices("Is #42 well?", tools=tools)[rules.ACCOUNT]["get_pet"]
    assert schema["properties"]["pet_id"] == {"enum": [42]}


def test_what_does_not_answer_cannot_be_replied_from():
    after = choices("Vets?", (rules.GENERAL, "search", {"query": "vets"}, "Nothing."))
    assert "reply" not in after[rules.UNANSWERED] and list(after[rules.ANSWERED]) == ["reply"]


def test_it_looks_first_and_cannot_act_on_what_no_tool_has_mentioned():
    assert "rehome" not in choices("Take P-7")["Wants rehome."]
    after = choices("Take the parrot, not dogs", ("Wants rehome.", "list_pets", {}, PETS))
    assert "rehome" not in after["Named: parrot."]
    assert "rehome" in after["Named: dogs."] and "rehome" in after["Named: nothing."]


def test_an_objection_does_not_start_a_new_turn():
    asked = request("Hello")
    asked["messages"] += [
        {"role": "assistant", "reasoning_content": rules.GREETING, "content": "P-1 is well."},
        {"role": "user", "content": f"{NOT_SENT} P-1)"},
    ]
    assert set(rules.with_rules(asked)["thoughts"][""]) == {"reply", "hand_over"}


@pytest.mark.parametrize("kind", [rules.ACCOUNT, rules.GENERAL, rules.OTHER, "Wants rehome."])
def test_no_step_is_filled_in_without_the_model(kind):
    asked = rules.with_rules(request("P-7", (kind, "get_pet", {"pet_id": "P-7"}, "A cat.")))
    assert "" not in endings(asked) and all(asked["thoughts"].values())


def test_the_model_sees_an_arguments_type_and_description():
    days = {"type": "integer", "maximum": 90, "description": "For how long."}
    asked = request("Hi", tools=[tool("lend", days=days, size={"enum": ["s", "l"]})])
    shown = 'lend(days: integer, maximum 90 - For how long; size: "s" | "l")'
    assert shown in transcript.fixed_prompt(asked)


@pytest.mark.parametrize("examples", ["", shop_domain().examples], ids=["none", "own"])
def test_taking_back_is_shown_only_while_it_is_offered(examples):
    asked = request("Hi") | {"examples": examples}
    offered = asked | {"roles": ROLES | {"withdraw_request": "needs_approval"}}
    assert "Action: withdraw_request" not in transcript.fixed_prompt(asked)
    assert "Action: withdraw_request" in transcript.fixed_prompt(offered)


def test_no_example_is_a_near_copy_of_a_case():
    def words(text):
        return set(re.findall(r"[a-z']+", text.lower()))

    defaults = "".join(
        file.read_text("utf-8") for file in Path(rules.__file__).parent.glob("*.txt")
    )
    examples = re.findall(r"User: (.*)", shop_domain(chat=True).examples + defaults)
    bodies = [case.ticket.body for file in SUITES.values() for case in load_cases(file)]
    pairs = [(words(example), words(body)) for example in examples for body in bodies]
    assert [a for a, b in pairs if len(a & b) / len(a | b) >= 0.5] == []
