import json
from functools import partial
from itertools import count

import pytest

from agent.model import open_model
from agent.model.seam import SMOLLM2
from eval.built_in import load_cases
from eval.runner import run_case
from eval.__main__ import main
from support_extras.evals.results import read_results
from support_extras.released.agent import SupportAgent
from support_extras.reliability.cells import CELLS
from support_extras.reliability.harness import drop_reasoning
from tests.helpers import call, calls, says, scripted
from tests.shop import SHOP
from tests.support_extras.reliability.made_up import printed, refused, write
from tools.shop.tools import support_tools


def look_up_then_reply(request):
    if request["messages"][-1]["role"] == "tool":
        return says("Your order is expected on March 24.")
    return calls(call("order_lookup", {"order_id": "ord_1001"}), reasoning_content="THOUGHT")


@pytest.fixture
def requests(monkeypatch):
    """What a scripted stand-in for the embedded model was asked."""
    seen = []

    def backend(request):
        seen.append(json.loads(json.dumps(request)))
        return look_up_then_reply(request)

    monkeypatch.setattr("agent.model._embedded", backend)
    return seen


def experiment(folder, *more):
    return main(["experiment", "--out", str(folder), "--only", "easy_01", *more])


def test_the_first_cell_is_the_released_agent(requests, tmp_path):
    for trial in range(4):
        agent = SupportAgent(open_model(SMOLLM2).sampled(trial), SHOP)
        run_case(load_cases()[0], agent, partial(support_tools, SHOP))
    shipped, requests[:] = list(requests), []
    assert experiment(tmp_path, "--cell", "state-kept") == 0
    assert requests == shipped and len(shipped) == 8


def test_cells_differ_in_state_and_reasoning_and_take_turns(requests, tmp_path):
    assert experiment(tmp_path, "--trials", "2") == 0
    seen = [(r["seed"], "allowed" in r, "THOUGHT" in str(r)) for r in requests[1::2]]
    both = (True, False)
    assert seen == [(seed, state, kept) for seed in (0, 1) for state in both for kept in both]
    for cell in CELLS:
        manifest, results = read_results(tmp_path / f"{cell}.jsonl")
        assert "-".join(manifest.settings.values()) == cell
        assert [r.run.messages[2]["reasoning_content"] for r in results] == ["THOUGHT"] * 2


def test_pieces_add_up_to_the_whole_run(requests, tmp_path, monkeypatch, capsys):
    experiment(tmp_path / "whole", "--trials", "2")
    whole, requests[:] = list(requests), []
    experiment(tmp_path, "--trials", "1", "--cell", "state-kept")
    with monkeypatch.context() as patch:
        patch.setattr("support_extras.reliability.experiment.monotonic", count(0, 25).__next__)
        experiment(tmp_path, "--trials", "2", "--minutes", "1")
    assert "Paused" in capsys.readouterr().err and len(requests) == 4
    experiment(tmp_path, "--trials", "2")
    assert requests == whole


def test_a_hosted_model_gets_the_state_as_text_once_a_request(server, tmp_path):
    server.replies = [look_up_then_reply]
    assert experiment(tmp_path, "--trials", "1", "--model", "m") == 0
    assert [str(r).count("Decision state") for r in server.requests] == [1] * 4 + [0] * 4
    first, second = (r["messages"][-1]["content"] for r in server.requests[:2])
    assert '"enum": ["ord_1001"]' in first and "- issue_refund" not in first
    assert "Actions done: order_lookup" in second and "Facts known: Order ord_1001" in second
    assert not any("allowed" in request for request in server.requests)


def test_every_servers_kind_of_reasoning_is_dropped():
    parts = [{"type": "thinking", "thinking": "T"}, {"type": "text", "text": "Hi"}]
    message = {"role": "assistant", "content": parts, "reasoning": "T", "reasoning_details": ["T"]}
    sent = []
    drop_reasoning(scripted(says("Hi"), requests=sent))(messages=[message])
    assert sent[0]["messages"] == [{"role": "assistant", "content": "Hi"}]
    assert message["reasoning"] == "T"


def test_the_table_is_printed_at_the_end_and_again_without_a_model(requests, tmp_path, capsys):
    experiment(tmp_path, "--trials", "2")
    table, asked = capsys.readouterr().out, len(requests)
    assert table.count("2 of 2") == 4 and "Pass^2" in table and "Unfinished" not in table
    assert printed(capsys, "experiment", "--show", "--out", tmp_path) == table
    assert len(requests) == asked


def test_the_table_copes_with_partial_and_uneven_cells(tmp_path, capsys):
    words = "experiment", "--show", "--out", tmp_path
    assert "holds no experiment" in refused(capsys, *words)
    write(tmp_path / "state-dropped.jsonl", {"a": "P", "b": ""}, trials=4)
    assert "No two cells can be compared yet" in printed(capsys, *words)
    write(tmp_path / "state-kept.jsonl", {"a": "PPP", "b": "PF"}, trials=4)
    write(tmp_path / "bare-kept.jsonl", {"a": "FF", "b": "P"}, trials=4)
    lines = [" ".join(line.split()) for line in printed(capsys, *words).splitlines()]
    assert lines[1:4] == [
        "trials 5 of 8 1 of 8 3 of 8 -",
        "Pass^1 0.750 (.20-.97) - 0.500 (.09-.91) -",
        "Pass^2 0.500 (.09-.91) - - -",
    ]
    assert lines[-3].startswith("Effect of") and any("Unfinished" in line for line in lines)
    assert lines[-2] == "state, if kept Pass^1 +0.250 -0.500 to +1.000 could be noise"
    write(tmp_path / "bare-dropped.jsonl", {"a": "P", "b": "P"}, model="other")
    assert "the cells differ in model" in refused(capsys, *words)
