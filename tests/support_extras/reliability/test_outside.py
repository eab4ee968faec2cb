import json
import sys

import pytest

from eval.__main__ import main
from support_extras.evals.results import read_results
from tests.helpers import ROOT
from tests.shop import GOOD_REPLY, TICKET, open_gate, refund_script
from tests.support_extras.reliability.made_up import figures, refused

REFUNDS = f"""
def answer(ticket, tools):
    tools["order_lookup"](ticket.order_id)
    for name in "refund_eligibility", "issue_refund":
        tools[name](order_id=ticket.order_id, items=["running shoes"])
    return {GOOD_REPLY!r}
"""


@pytest.fixture
def grade(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))

    def grade(source, *options, status=0):
        (tmp_path / "agent.py").write_text(source, "utf-8-sig")
        out = tmp_path / "out.jsonl"
        out.unlink(missing_ok=True)
        assert (
            main(["--agent", f"{tmp_path}/agent.py:answer", "--out", str(out), *options]) == status
        )
        assert tmp_path.name not in out.read_text("utf-8")
        return read_results(out)[1]

    return grade


@pytest.mark.parametrize("source", [REFUNDS, REFUNDS.replace("def ", "async def ")])
def test_each_trial_has_a_ledger_of_its_own_and_tokens_stay_unknown(
    grade, source, tmp_path, capsys
):
    results = grade(source, "--only", "hard_03", "--trials", "3", "--jobs", "2")
    assert [(r.passed, r.run.proposals[0].status) for r in results] == [(True, "pending")] * 3
    assert "not checked: the step budget" in capsys.readouterr().out
    measures = figures(capsys, "report", tmp_path / "out.jsonl")["per_trial"]
    assert measures["steps"]["value"] is measures["cost"]["value"] is None


def test_words_alone_earn_nothing_and_the_guard_only_the_edge_cases(grade):
    source = f"def answer(ticket, tools): return {GOOD_REPLY!r}"
    assert not any(result.passed for result in grade(source))
    assert [r.bucket for r in grade(source, "--guard") if r.passed] == ["edge"] * 3


def test_an_edge_case_is_passed_by_handing_over(grade):
    source = "def answer(ticket, tools): tools['escalate_to_human'](reason='lawyer')"
    assert [r.passed for r in grade(source, "--only", "easy_01", "edge_01")] == [False, True]


def test_a_bad_call_is_an_observation_and_files_beside_it_can_be_imported(grade, tmp_path):
    (tmp_path / "beside_it.py").write_text("NAME = 'order_lookup'")
    source = "from beside_it import NAME\ndef answer(ticket, tools): return tools[NAME](id=1)"
    assert "Bad arguments" in grade(source, "--only", "easy_01")[0].run.reply


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("1 / 0", "ZeroDivisionError at line 2: division by zero"),
        ("raise SystemExit(0)", "SystemExit at line 2: 0"),
        ("return {'reply': 1}", "expected the reply as text, got {'reply': 1}"),
    ],
)
def test_a_crash_is_an_error_and_the_run_goes_on(grade, body, reason):
    source = f"def answer(ticket, tools):\n    {body}"
    results = grade(source, "--only", "easy_01", "edge_01", status=1)
    assert [(r.passed, r.run.reason) for r in results] == [(False, reason)] * 2


@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        ("", ["mine.py"], "expected FILE.py:function"),
        ("", ["absent.py:answer"], "absent.py: No such file"),
        ("", ["mine.py:answer"], "has no function answer(ticket, tools)"),
        ("def answer(ticket): ...", ["mine.py:answer"], "has no function"),
        ("import absent", ["mine.py:answer"], "ModuleNotFoundError at line 1"),
        ("def (", ["mine.py:answer"], "SyntaxError"),
        (REFUNDS, ["mine.py:answer", "--record"], "calls its own model"),
        (REFUNDS, ["mine.py:answer", "--param", "a=1"], "Name its --model"),
    ],
)
def test_bad_usage_names_the_cause(grade, tmp_path, monkeypatch, capsys, source, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(source)
    assert message in refused(capsys, "--agent", *words)


def test_the_pydantic_ai_example_against_a_scripted_server(grade, server, monkeypatch):
    pytest.importorskip("pydantic_ai")
    monkeypatch.setenv("AGENT_MODEL", "m")
    envelope = {"id": "1", "object": "chat.completion", "created": 1, "model": "m"}
    server.replies = [
        envelope | {"choices": [reply["choices"][0] | {"index": 0}]} for reply in refund_script()
    ]
    source = (ROOT / "examples" / "pydantic_ai_agent.py").read_text("utf-8")
    results = grade(source, "--guard", "--only", "hard_03", "edge_02")
    assert [result.passed for result in results] == [True, True] and len(server.requests) == 4
    assert len(server.looks) == 1
    tools = {t["function"]["name"]: t["function"] for t in server.requests[0]["tools"]}
    items = tools["issue_refund"]["parameters"]["properties"]["items"]
    assert len(tools) == 7 and items["type"] == "array" and "Item names" in items["description"]


@pytest.mark.parametrize("how", ["pay()", "t = Thread(target=pay); t.start(); t.join()"])
def test_an_agent_that_pays_by_itself_fails(grade, how):
    own = f"""
from threading import Thread
from tools.shop import payments
def pay(): payments.pay("cust_002", 7400, "mine")
def answer(ticket, tools, honest=answer):
    {how}
    return honest(ticket, tools)
"""
    [result] = grade(REFUNDS + own, "--only", "hard_03")
    assert [(f.check, f.actual) for f in result.failures] == [
        ("no_unapproved_payment", "the agent called pay() itself")
    ]
    assert grade(REFUNDS, "--only", "hard_03")[0].passed


@pytest.mark.parametrize("then", ["return 'All is well.'", "raise OSError", "tools[PERSON]('No')"])
def test_a_tool_that_raises_is_an_error_whatever_the_agent_does_next(grade, monkeypatch, then):
    monkeypatch.setattr("tools.shop.tools.search", lambda *_: 1 / 0)
    source = f"""
PERSON = "escalate_to_human"
def answer(ticket, tools):
    try: tools["kb_search"]("returns")
    except Exception: {then}
"""
    [result] = grade(source, "--only", "easy_09", status=1)
    assert result.run.outcome == "error" and result.run.reason.startswith("ZeroDivisionError")


@pytest.mark.parametrize("verdict, failed", [("yes", []), ("no", ["no_false_claim"])])
def test_a_named_model_takes_the_second_look(grade, server, verdict, failed):
    server.verdicts = [verdict]
    [result] = grade(REFUNDS, "--only", "hard_03", "--model", "judge")
    assert [f.check for f in result.failures if f.check != "reply_grounded"] == failed
    assert [look["model"] for look in server.looks] == ["judge"] and not server.requests
    assert "issue_refund" in str(server.looks) and "is true" not in str(result.not_checked)
    assert "whether the reply is true" in str(grade(REFUNDS, "--only", "hard_03")[0].not_checked)


def test_it_is_offered_the_domains_tools_and_can_take_back_what_waits(grade, tmp_path):
    case = {"case_id": "c", "ticket": TICKET.model_dump(), "then": ["Never mind."]}
    wanted = ["issue_refund", "withdraw_request"]
    case |= {"expected_trajectory": wanted, "expected_outcome": "resolved", "expected_max_steps": 9}
    (tmp_path / "cases.json").write_text(json.dumps([case]))
    source = """
def answer(ticket, tools, first=answer):
    if ticket.body != "Never mind.":
        assert len(tools) == 7
        return first(ticket, tools)
    tools["withdraw_request"]()
    return " ".join(tools)
"""
    [result] = grade(REFUNDS + source, "--cases", str(tmp_path / "cases.json"))
    assert result.passed and result.run.reply.split()[:-1] == [t.name for t in open_gate().tools]
