"""`trace_to_case`, on runs of scripted models."""

import pytest

from eval.built_in import load_cases
from parts.examples import trace_to_case
from tests.helpers import says, scripted
from tests.shop import answer, refund_script
from tools.ticket import Ticket


def test_a_trace_becomes_a_case_that_the_eval_reads(tmp_path, capsys):
    first = answer(scripted(*refund_script()))
    second = answer(scripted(says("Hello.")), Ticket(body="Hi."))
    traces = f"\ufeff{first.model_dump_json()}\r\n\r\n{second.model_dump_json()}\r\n"
    (tmp_path / "traces.jsonl").write_bytes(traces.encode())
    for words, run in ([], second), ([first.ticket_id], first):
        assert trace_to_case.main([*words, "--state", str(tmp_path)]) == 0
        (tmp_path / "cases.json").write_text(capsys.readouterr().out)
        [case] = load_cases(tmp_path / "cases.json")
        assert (case.ticket, case.expected_trajectory) == (run.ticket, run.trajectory)


@pytest.mark.parametrize(
    "text, why", [("", "holds no run"), ("{", "not valid JSON"), ('{"version": 99}', "is newer")]
)
def test_a_bad_trace_file_is_explained(tmp_path, capsys, text, why):
    (tmp_path / "traces.jsonl").write_text(text)
    assert trace_to_case.main(["--state", str(tmp_path)]) == 2
    assert why in capsys.readouterr().err
