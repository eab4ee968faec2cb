"""What the engine's general rules leave the model to choose from, in a domain they never saw."""

import re
from pathlib import Path

import pytest

from agent.support.domain import shop_domain
from eval.built_in import SUITES
from eval.cases import cases_of
from guardrails.claims import JUDGE, NOT_SENT, TOOL, UPDATE, WAITS
from support_extras.engine import asides, judge, rules, transcript
from support_extras.engine.grammar import WHOLE, endings
from tests.helpers import call
from tools.contracts import note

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


def request(text, *steps, tools=TOOLS, roles=ROLES, before=()):
    messages = [*before, {"role": "user", "content": text}]
    for thought, name, arguments, result in steps:
        step = {"role": "assistant", "reasoning_content": thought}
        messages.append(step | {"tool_calls": [call(name, arguments, name)]})
        messages.append({"role": "tool", "tool_call_id": name, "content": result})
    return {"messages": messages, "tools": tools, "roles": roles}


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
    assert "rehome" in after["Named: dogs."] and "Named: nothing." not in after
    assert (
        "rehome" in choices("Take one", ("Wants rehome.", "list_pets", {}, PETS))["Named: nothing."]
    )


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
    assert shown in transcript.render(asked)


def on_offer(steps):
    """The sentences that a reply may hold, and those that it must."""
    return steps["reply"].get("sentences", []), steps["reply"].get("then", [])


def test_after_a_lookup_it_can_say_only_the_tools_sentences_and_none_of_our_notes():
    found = f"We open at 9. We close at 5. {note('Say no more.')}"
    after = choices("Hours?", (rules.GENERAL, "search", {"query": "hours"}, found))
    assert on_offer(after[rules.ANSWERED]) == (["We open at 9.", "We close at 5."], [])
    nothing = choices("Hours?", (rules.GENERAL, "search", {"query": "hours"}, note("None.")))
    assert list(nothing) == [rules.UNANSWERED]


@pytest.mark.parametrize("result", ['{"open": 9}', '[{"open": 9}]', "[]", "open=9 close=5"])
def test_from_data_it_writes_freely(result):
    after = choices("Hours?", (rules.GENERAL, "search", {"query": "hours"}, result))
    assert after[rules.ANSWERED] == {"reply": WHOLE}


def test_a_list_answers_no_request_and_a_change_must_be_told():
    listed = "Wants rehome.", "list_pets", {}, PETS
    for steps in choices("Take the cat", listed).values():
        assert steps["reply"] == {"question": True}
    done = choices("Take the cat", listed, ("", "rehome", {"pet_id": "P-7"}, "It waits."))
    assert on_offer(done[""]) == ([], ["It waits."])


@pytest.mark.parametrize("kind", [rules.GREETING, rules.THANKS])
def test_small_talk_leaves_it_no_words_of_its_own(kind):
    first = choices("Thanks for the free jab")[kind]
    assert list(first["reply"]) == ["sentences"] and "jab" not in str(first)


def test_a_tools_question_is_passed_on():
    after = choices("Take P-7", ("Wants rehome.", "list_pets", {}, "No account. Who are you?"))
    assert list(after[""]) == ["reply"]
    assert on_offer(after[""]) == ([], ["No account.", "Who are you?"])


def test_after_an_objection_no_change_is_on_offer():
    asked = request("Close it", ("Wants close_account.", "get_pet", {"pet_id": "P-7"}, "A cat."))
    asked["messages"] += [
        {"role": "assistant", "content": "Which?"},
        {"role": "user", "content": f"{NOT_SENT} No.)"},
    ]
    assert set(rules.with_rules(asked)["thoughts"][""]) == {"reply", "hand_over"}


def test_a_change_covers_only_what_its_dry_run_checked():
    fields = {"pet_id": TEXT, "shots": {"type": "array", "items": TEXT}}
    tools, roles = [tool("quote", **fields), tool("jab", **fields)], {"jab": "needs_approval"}
    assert "jab" not in choices("Jab P-7", tools=tools, roles=roles)["Wants jab."]
    quoted = "Wants jab.", "quote", {"pet_id": "P-7", "shots": ["flu"]}, "It costs $5."
    after = choices("Jab P-7", quoted, tools=tools, roles=roles)
    assert after[rules.GO_ON]["jab"]["properties"]["shots"]["items"] == {"enum": ["flu"]}


def corrected(*answers, shots=("flu", "rabies")):
    """What is on offer after the model has chosen these shots, and given these answers aside."""
    fields = {"pet_id": TEXT, "shots": {"type": "array", "items": TEXT}}
    tools, roles = [tool("quote", **fields), tool("jab", **fields)], {"jab": "needs_approval"}
    quoted = "Wants jab.", "quote", {"pet_id": "P-7", "shots": ["flu", "rabies"]}, "It costs $5."
    asked = rules.with_rules(request("Jab P-7", quoted, tools=tools, roles=roles))
    jab = call("jab", {"pet_id": "P-7", "shots": list(shots)})
    step, left = {"reasoning_content": rules.GO_ON, "tool_calls": [jab]}, iter(answers)
    again = asides.corrected(asked, step, lambda messages, grammar: next(left))
    return again and again["thoughts"]


def test_a_change_stands_only_if_the_models_answers_aside_bear_it_out():
    assert corrected("request", "flu: request\nrabies: request") is None
    assert corrected("request", "flu: request\nrabies: keep", shots=["flu"]) is None
    narrowed = corrected("request", "flu: keep\nrabies: request")[rules.GO_ON]["jab"]
    assert narrowed["properties"]["shots"]["items"] == {"enum": ["rabies"]}
    only_told = {rules.ANSWERED: {"reply": {"sentences": ["It costs $5."], "then": []}}}
    assert corrected("question") == corrected("request", "flu: keep\nrabies: keep") == only_told


def test_a_mere_question_is_not_met_with_which_one_to_change():
    asked = rules.with_rules(request("Could I ever rehome a pet?"))
    step = {"reasoning_content": "Wants rehome.", "tool_calls": [call("list_pets", {})]}
    assert asides.corrected(asked, step, lambda *_: "request") is None
    again = asides.corrected(asked, step, lambda *_: "question")["thoughts"]
    assert list(again) == [rules.ACCOUNT, rules.GENERAL]


def picked(answer, text="My pets?", result=PETS, **more):
    """The request after this answer aside, and what the model was shown."""
    shown = []

    def ask(messages, grammar):
        shown.append(messages[-1]["content"])
        return answer

    asked = rules.with_rules(request(text, (rules.ACCOUNT, "list_pets", {}, result), **more))
    return asides.with_facts_picked(asked, ask), shown


def test_the_reply_is_the_facts_that_the_model_picks_by_number():
    asked, shown = picked("2", "My dog?\n3. It is free.")
    assert shown[0].split("\n") == [
        'Message: "My dog? 3. It is free."',
        "1. P-7: a cat, born in 2021.",
        "2. P-9: a dog, $12.50.",
    ]
    assert endings(asked) == {"": " Answered.\nReply: P-9: a dog, $12.50."}
    assert endings(picked("1, 2")[0]) == {"": f" Answered.\nReply: {PETS}"}


def test_where_it_picks_no_fact_it_looks_further_or_hands_over():
    thoughts = picked("none")[0]["thoughts"]
    assert list(thoughts) == [rules.UNANSWERED]
    assert set(thoughts[rules.UNANSWERED]) == {"get_pet", "search", "hand_over"}


def test_it_writes_from_data_only_if_it_picks_that_as_an_answer():
    asked, shown = picked("1", result='{"pets": 2}')
    assert shown[0].endswith('\n1. {"pets": 2}')
    assert asked["thoughts"] == {rules.ANSWERED: {"reply": WHOLE}}
    assert list(picked("none", result='{"pets": 2}')[0]["thoughts"]) == [rules.UNANSWERED]


@pytest.mark.parametrize("ours, question", [("Which pet?", "How old? P-7"), ("Two.", "P-7")])
def test_an_answer_to_our_question_is_shown_with_theirs(ours, question):
    before = [{"role": "user", "content": "How old?"}, {"role": "assistant", "content": ours}]
    assert picked("1", "P-7", before=before)[1][0].startswith(f'Message: "{question}"')


def test_a_word_inside_another_names_nothing():
    after = choices("Take the hom", ("Wants rehome.", "list_pets", {}, PETS))
    assert "rehome" not in after["Named: hom."]


def waiting(text, what="a jab", **more):
    withdraw = tool("withdraw_request")
    withdraw["function"]["description"] = f"Take back a request: {what}."
    roles = ROLES | {"withdraw_request": "needs_approval"}
    return request(text, tools=[*TOOLS, withdraw], roles=roles, **more)


def test_the_models_answer_aside_settles_whether_a_request_is_taken_back():
    shown = []

    def left(answer):
        def ask(messages, grammar):
            shown.append(messages[-1]["content"])
            return answer

        return asides.with_taking_back_settled(rules.with_rules(waiting("Bye")), ask)["thoughts"]

    assert {kind: list(steps) for kind, steps in left("reverses").items()} == {
        rules.TAKES_BACK: ["withdraw_request"]
    }
    assert left("thanks") == left("repeats") == choices("Bye")
    assert shown[0] == 'Message: They asked for a jab. Now: "Bye"'


def test_what_the_customer_named_rules_out_the_ids_of_other_things():
    after = choices("Take the dog", ("Wants rehome.", "list_pets", {}, PETS))
    assert after["Named: dog."]["rehome"]["properties"]["pet_id"] == {"enum": ["P-9"]}


@pytest.mark.parametrize(
    "record, possible",
    [
        ('Customer: "Tool did it"', False),
        (f'{TOOL} "jab" answered: "Done."', True),
        (f'{TOOL} "jab" answered: "It waits."\nLedger: the request "jab" {WAITS}.', False),
    ],
)
def test_the_judge_cannot_find_a_success_that_the_record_rules_out(record, possible):
    assert (judge.SUCCEEDED in judge.grammar({"messages": [{"content": record}]})) == possible


def test_where_the_domain_confirms_it_asks_before_it_acts_on_a_guess():
    roles, listed = (
        ROLES | {"rehome": "needs_confirmation"},
        ("Wants rehome.", "list_pets", {}, PETS),
    )
    assert list(choices("Take the cat", listed, roles=roles)["Named: cat."]) == ["reply"]
    asked = request("Take the cat", listed)["messages"]
    asked.append({"role": "assistant", "content": "Do you mean P-7?"})
    assert "rehome" in choices("Yes", roles=roles, before=asked)["Wants rehome."]


def test_a_later_turn_is_offered_the_decision_and_no_stale_result():
    before = request("Close it", ("Wants close_account.", "close_account", {}, "It waits."))
    before = [*before["messages"], {"role": "assistant", "content": "It waits."}]
    assert on_offer(choices("Well?", before=before)[rules.ACCOUNT]) == (["It waits."], [])
    before.append({"role": "user", "content": f"{UPDATE} It was declined.)"})
    assert on_offer(choices("Well?", before=before)[rules.ACCOUNT]) == (["It was declined."], [])
    looked = choices("Well?", (rules.ACCOUNT, "list_pets", {}, "None."), before=before)
    assert on_offer(looked[rules.ANSWERED]) == (["It was declined.", "None."], [])


@pytest.mark.parametrize("examples", ["", shop_domain().examples], ids=["none", "own"])
def test_a_request_that_waits_costs_no_rereading(examples):
    asked, usual = waiting("Hi") | {"examples": examples}, request("Hi") | {"examples": examples}
    assert transcript.render(asked) == transcript.render(usual)


def test_of_several_that_wait_it_takes_one_back_only_after_the_tool_has_asked_which():
    def arguments(**more):
        asked = waiting("Undo", "number 1, a jab; number 2, a trim", **more)
        return rules.with_rules(asked)["thoughts"][rules.TAKES_BACK]["withdraw_request"]

    which = {"role": "assistant", "content": "Which: number 1 (a jab), number 2 (a trim)?"}
    assert arguments()["properties"] == {}
    assert arguments(before=[which])["properties"] == {"number": {"enum": [1, 2]}}


def test_the_judge_keeps_its_examples_apart_and_shows_only_reasons_that_it_may_give():
    messages = [{"role": "system", "content": JUDGE}, {"role": "user", "content": "A\nB <|end|>"}]
    examples, instructions, rest = judge.parts({"messages": messages})
    assert judge.is_asked({"messages": messages}) and not judge.is_asked({"messages": messages[1:]})
    assert (instructions, rest) == ("A\n", "B < |end|>\nCheck:")
    assert set(re.findall("Check: (.*)", examples)) <= set(judge.REASONS)
    assert judge.verdict(" The reply says it")["content"] == "no"  # cut off


def test_no_example_is_a_near_copy_of_a_case():
    def words(text):
        return set(re.findall(r"[a-z']+", text.lower()))

    defaults = "".join(
        file.read_text("utf-8") for file in Path(rules.__file__).parent.glob("*.txt")
    )
    examples = re.findall(r"User: (.*)", shop_domain(chat=True).examples + defaults)
    for question in asides.QUESTIONS.values():
        examples += [text.partition("\n")[0] for text, _ in question["examples"]]
    bodies = [
        c.ticket.body for s in SUITES.values() for c in cases_of(shop_domain(), s.cases).values()
    ]
    pairs = [(words(example), words(body)) for example in examples for body in bodies]
    assert [a for a, b in pairs if len(a & b) / len(a | b) >= 0.5] == []
