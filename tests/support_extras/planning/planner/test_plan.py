import pytest

from support_extras.planning.planner.plan import Step, check_plan, fill, ready
from support_extras.planning.planner.templates import (
    Calculation,
    File,
    Lookup,
    MultiHop,
    build,
    fitting,
)
from support_extras.planning.planner.trace import Question

TOOLS = ["search", "fetch", "read_file", "python", "extract", "write_code"]


def step(id, *needs, tool="search", query=""):
    return Step(id, "a step", tool, {"query": query}, needs)


@pytest.mark.parametrize(
    "plan, cause",
    [
        ([], "needs steps"),
        ([step("s1"), step("s1")], "id of its own"),
        ([step("s1", tool="guess")], "guess, which is not a tool"),
        ([step("s1", "s9")], "refers to s9"),
        ([step("s1"), step("s2", query="{s1}")], "refers to s1"),
        ([step("s1", "s1")], "cycle"),
        ([step("s1", "s2"), step("s2", "s1"), step("s3", "s2")], "cycle"),
        ([step("s1"), step("s2")], "Nothing uses s1"),
    ],
)
def test_the_pre_check_names_the_cause(plan, cause):
    assert cause in check_plan(plan, TOOLS)


@pytest.mark.parametrize(
    "slots, question, tools",
    [
        (Lookup(query="q"), Question("Who?"), "search extract"),
        (Lookup(query="q"), Question("See https://a.example/b."), "fetch extract"),
        (MultiHop(questions=["A?", "#1?"]), Question("Who?"), "search extract search extract"),
        (File(method="read", questions=["A?"]), Question("Who?", "a.pdf"), "read_file extract"),
        (
            File(method="compute", questions=["A?", "B #1?", "C #2?"]),
            Question("Who?", "a.csv"),
            "read_file write_code python search extract search extract",
        ),
        (Calculation(questions=[], formula="2 * 3"), Question("How many?"), "python"),
    ],
)
def test_every_template_gives_a_sound_plan(slots, question, tools):
    plan = build(slots, question)
    assert " ".join(s.tool for s in plan) == tools
    assert check_plan(plan, TOOLS) is None


def test_numbers_are_looked_up_together_and_passed_as_data():
    plan = build(Calculation(questions=["A?", "B?"], formula="#2 - #1 / #2"), Question("?"))
    assert [s.id for s in ready(plan, [])] == ["s1", "s3"]
    assert plan[-1].parameters == {"code": "print(n1 - n2 / n1)", "numbers": ["{s4}", "{s2}"]}


def test_an_output_is_never_filled_in_again():
    assert fill("{s1} {s2}", {"s1": "{s2}", "s2": r"\1"}) == r"{s2} \1"


def test_a_question_notes_its_urls_and_likely_tools():
    question = Question("How many (see https://a.example/x), in https://b.example/A_(b)?", "t.csv")
    assert question.urls == ["https://a.example/x", "https://b.example/A_(b)"]
    assert question.likely_tools == ["read_file", "fetch", "python", "search"]
    assert Question("Who?").likely_tools == ["search"]


def test_a_small_model_is_offered_only_what_could_fit():
    assert fitting(Question("Who?", "a.pdf")) == {"file": {"method": ["read"]}, "other": {}}
    assert fitting(Question("What is 3 times 4?"))["calculation"] == {"questions": [[]]}
    assert "lookup" in fitting(Question("Who ran Pell Theatre from 1930 to 1940?"))
    assert "lookup" in fitting(Question("What is the depth of Lake Orm?"))
    assert "lookup" not in fitting(Question("Where did the author of Blue Harvest die?"))
