"""Every path through the state machine, with a scripted model and made-up tools."""

import threading

import pytest

from agent.model import Model, SetupError
from agent.model.seam import DEFAULT_MODEL
from support_extras.planning.planner.machine import Planner
from support_extras.planning.planner.react import react
from support_extras.planning.planner.reading import excerpt, nearest_clauses
from support_extras.planning.planner.trace import GaveUp, Question, Record, Trace
from support_extras.planning.research.schemas import (
    Hit,
    Hits,
    Printed,
    Python,
    ReadFile,
    Search,
    Text,
)
from support_extras.planning.research.toolbox import time_limited
from tests.helpers import call, calls, says, scripted
from tools.contracts import Tool, ToolError


def fills(kind, **slots):
    return calls(call(kind, slots))


def hits(text):
    return Hits(results=[Hit(title=text, url="https://a.example", content=text)])


def searching(run=lambda arguments: hits(arguments.query)):
    return Tool("search", "", Search, Hits, run)


def running(run):
    return Tool("python", "", Python, Printed, run)


def planner(*replies, tools=None, steps=25, file="", name="scripted", **options):
    requests = []
    model = scripted(*replies, requests=requests, name=name)
    made = Planner(Question("Who?", file), tools or [searching()], model, Trace(steps), **options)
    made.requests = requests
    return made


def asked(run, number):
    return run.requests[number]["messages"][-1]["content"]


def fault_of(run):
    with pytest.raises(GaveUp) as caught:
        run.run()
    return caught.value.fault, str(caught.value)


LOOKUP, ANSWER = fills("lookup", query="mill"), fills("answer", value="Ann")
HOPS = fills("multi_hop", questions=["Who built the mill?", "Where was #1 born?"])
SUM = fills("calculation", questions=[], formula="1 + 1")


def test_a_later_step_is_given_an_earlier_steps_output():
    run = planner(HOPS, ANSWER, fills("answer", value="Cork"))
    assert run.run() == "Cork"
    assert run.trace.records[3].arguments == '{"query": "Where was Ann born?"}'
    assert run.trace.states == ["plan", "check", *["execute", "validate"] * 4]
    assert run.trace.steps == 5


def test_independent_steps_run_at_the_same_time():
    both = threading.Barrier(2)

    def search(arguments):
        both.wait(30)
        return hits(arguments.query)

    plan = fills("calculation", questions=["Lake Orm?", "Lake Vey?"], formula="#1 + #2")
    tools = [searching(search), running(lambda a: Printed(text="+".join(a.numbers)))]
    assert planner(plan, fills("answer", value="4"), tools=tools).run() == "4+4"


@pytest.mark.parametrize(
    "bad, cause",
    [
        (fills("multi_hop", questions=["A #2?", "B #1?"]), "cycle"),
        (fills("multi_hop", questions=["A?", "B #7?"]), "refers to s14"),
        (fills("multi_hop", questions=["A?", "B?"]), "Nothing uses s2"),
        (SUM, "python, which is not a tool"),
        (fills("multi_hop", questions="A?"), "Bad arguments"),
        (says("It is Ann."), "no tool named"),
    ],
)
def test_a_rejected_plan_is_asked_for_again_with_the_reason(bad, cause):
    run = planner(bad, LOOKUP, ANSWER)
    assert run.run() == "Ann"
    assert cause in asked(run, 1)
    assert [r.name for r in run.trace.records[1:]] == ["lookup", "search", "extract"]


def test_a_plan_may_not_ignore_the_attachment():
    run = planner(LOOKUP, fills("other"), says("Ann"), file="a.pdf")
    run.run()
    assert "when there is an attachment" in asked(run, 1)


def test_a_review_can_reject_a_plan():
    other = fills("lookup", query="miller")
    rejection = fills("reject", value="too vague")
    run = planner(LOOKUP, rejection, other, fills("approve"), ANSWER, review=True)
    assert run.run() == "Ann"
    assert "s1 search" in asked(run, 1) and "too vague" in asked(run, 2)


def test_a_question_that_fits_no_template_goes_to_the_loop():
    run = planner(fills("other"), says("I think so. FINAL ANSWER: Ann"))
    assert (run.run(), run.trace.states) == ("Ann", ["plan", "loop"])


def test_plans_that_keep_failing_go_to_the_loop():
    run = planner(*(fills("multi_hop", questions=[q, "B?"]) for q in "XYZ"), says("Ann"))
    assert run.run() == "Ann"
    assert run.trace.states == [*["plan", "check"] * 3, "plan", "loop"]


def test_a_plan_that_has_failed_is_not_run_again():
    run = planner(HOPS, ANSWER, fills("not_found"), HOPS, says("Cork"))
    assert run.run() == "Cork"
    assert asked(run, -1) == "[known: Who built the mill? Ann] Who?"


@pytest.mark.parametrize("failures, works", [(3, True), (4, False)])
def test_bad_arguments_are_retried_three_times_with_the_error_shown(failures, works):
    tries = []

    def python(arguments):
        tries.append(arguments.code)
        if len(tries) <= failures:
            raise ToolError(f"complaint {len(tries)}")
        return Printed(text="2")

    run = planner(SUM, fills("python", code="mended"), tools=[running(python)])
    assert run.run() == "2" if works else fault_of(run)[0] == "integration"
    assert tries == ["print(1 + 1)", "mended", "mended", "mended"]
    assert "complaint 3" in asked(run, 3)


@pytest.mark.parametrize(
    "result, status, cause",
    [(Hits(results=[]), "empty", "found nothing."), (hits("socks"), "invalid", "nothing relevant")],
)
def test_a_useless_search_causes_a_new_plan(result, status, cause):
    tools = [searching(lambda a: result if a.query == "mill" else hits(a.query))]
    run = planner(LOOKUP, fills("lookup", query="miller"), ANSWER, tools=tools)
    assert run.run() == "Ann"
    assert run.trace.records[1].status == status and cause in asked(run, 1)


@pytest.mark.parametrize(
    "result, cause",
    [(Printed(text="1", error="KeyError"), "not finish: KeyError"), (Printed(text=""), "printed")],
)
def test_code_must_finish_and_print(result, cause):
    run = planner(SUM, fills("other"), says("2"), tools=[running(lambda _: result)])
    run.run()
    assert cause in asked(run, 1)


def test_a_file_must_give_text():
    tools = [Tool("read_file", "", ReadFile, Text, lambda _: Text(text=" "))]
    plan = fills("file", method="read", questions=["Who?"])
    run = planner(plan, fills("other"), says("?"), tools=tools, file="a.pdf")
    run.run()
    assert "The file gave no text" in asked(run, 1)


def test_a_new_plan_goes_on_from_the_last_good_step():
    again = fills("multi_hop", questions=["Who built the mill?", "Birthplace of #1?"])
    run = planner(HOPS, ANSWER, fills("not_found"), again, fills("answer", value="Cork"))
    assert run.run() == "Cork"
    assert "[known: Who built the mill? Ann] [failed: Where was Ann born?" in asked(run, 3)
    assert [r.step for r in run.trace.records[-3:]] == ["plan", "s3", "s4"]


def test_an_output_that_breaks_the_contract_is_never_used():
    run = planner(LOOKUP, tools=[searching(lambda _: {"results": "none"})])
    assert fault_of(run)[0] == "integration"
    assert run.trace.records[-1].status == "bad_output"


def test_an_exception_skips_its_step_and_fails_what_depends_on_it():
    def search(arguments):
        if "Orm" in arguments.query:
            raise OSError("no route")
        return hits(arguments.query)

    plan = fills("calculation", questions=["Lake Orm?", "Lake Vey?"], formula="#1 + #2")
    run = planner(plan, tools=[searching(search), running(None)])
    assert fault_of(run) == ("tool", "s1 (search), which the answer needs: no route")
    assert [r.status for r in run.trace.records[1:]] == ["skipped", "ok"]


def test_a_timeout_skips_its_step():
    release = threading.Event()
    run = planner(LOOKUP, tools=[time_limited(searching(lambda _: release.wait()), 0.01)])
    fault, reason = fault_of(run)
    release.set()
    assert fault == "tool" and "took over 0.01 seconds" in reason


def test_a_set_up_error_stops_the_run_instead_of_a_step():
    def search(_):
        raise SetupError("no key")

    with pytest.raises(SetupError):
        planner(LOOKUP, tools=[searching(search)]).run()


def test_the_step_budget_holds_for_both_agents():
    run = planner(HOPS, ANSWER, steps=4)
    assert fault_of(run) == ("planning", "No answer within 4 steps.")
    trace = Trace(3)
    with pytest.raises(GaveUp):
        react(Question("Who?"), [searching()], scripted(fills("search", query="a")), trace)
    assert (run.trace.steps, trace.steps) == (4, 3)


def test_short_term_memory_is_the_last_20_records():
    run = planner(fills("other"), says("Ann"))
    run.trace.records += [Record("search", "", f"<{n}>", "empty") for n in range(21)]
    run.run()
    assert "<0>" not in asked(run, 0) and "<1>" in asked(run, 0)


@pytest.mark.parametrize("name", ["scripted", DEFAULT_MODEL])
def test_only_the_embedded_model_gets_examples(name):
    run = planner(fills("other"), says("Ann"), name=name)
    run.run()
    assert ["examples" in request for request in run.requests] == [name == DEFAULT_MODEL] * 2


def test_a_long_text_is_cut_to_what_bears_on_the_question():
    text = "Filler here.\n" * 900 + "The keeper was Ann.\n" + "More filler.\n" * 900
    short = excerpt(text, "Who was the keeper?", Model(DEFAULT_MODEL, None))
    assert "keeper was Ann" in short and "shortened" in short and len(short) < 1600


def test_the_embedded_model_must_reply_after_repeating_itself():
    again, requests = fills("search", query="mill"), []
    model = scripted(again, again, says("Ann"), name=DEFAULT_MODEL, requests=requests)
    react(Question("Who?"), [searching()], model, Trace(8))
    assert [list(r["allowed"]) for r in requests] == [["reply", "search"]] * 2 + [["reply"]]


def test_the_nearest_clause_is_about_the_right_person_and_says_so():
    text = "Al Poe was born in Rome.\nAnn Roe wrote. She was born in Cork, and died in Lyon."
    assert nearest_clauses(text, "Where was Ann Roe born?") == "Ann Roe: She was born in Cork"
    assert nearest_clauses(text, "Who is Ann Roe?") == text


@pytest.mark.parametrize(
    "second, query",
    [
        ("Which river flows through that town?", "Which river flows through Ann?"),
        ("When was it founded?", "When was Ann founded?"),
        ("Which mill that burned is near #1?", "Which mill that burned is near Ann?"),
        ("Who saw that it was #1?", "Who saw that it was Ann?"),
    ],
)
def test_a_question_that_points_back_in_words_gets_the_last_answer(second, query):
    run = planner(fills("multi_hop", questions=["Which town has a mill?", second]), ANSWER, ANSWER)
    run.run()
    assert query in [r for r in run.trace.records if r.name == "search"][-1].arguments
