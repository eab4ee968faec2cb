import json
from itertools import count

import pytest

from eval.__main__ import main
from support_extras.engine.grammar import grammar_for
from support_extras.engine.rules import REQUEST, with_rules
from support_extras.engine.transcript import render
from support_extras.evals.results import read_results
from support_extras.reliability.cells import CELLS
from support_extras.reliability.harness import drop_reasoning
from tests.helpers import call, calls, is_second_look, says, scripted
from tests.support_extras.reliability.made_up import printed, refused, write

THOUGHT = REQUEST.format("cancel_order")


def look_up_then_reply(request):
    if request["messages"][-1]["role"] == "tool":
        return says("Your order is expected on March 24.")
    return calls(call("order_lookup", {"order_id": "ord_1001"}), reasoning_content=THOUGHT)


@pytest.fixture
def requests(monkeypatch):
    """What a scripted stand-in for the embedded model was asked."""
    seen = []

    def backend(request, threads):
        if is_second_look(request):
            assert "allowed" not in request and "thoughts" not in request
            return says("yes")
        seen.append(json.loads(json.dumps(request)))
        return look_up_then_reply(request)

    monkeypatch.setattr("agent.model.embedded.complete", backend)
    return seen


def experiment(folder, *more):
    return main(["experiment", "--out", str(folder), "--only", "easy_01", *more])


def test_the_first_cell_is_the_product(requests, tmp_path):
    main(["--only", "easy_01", "--live", "--trials", "4"])
    shipped, requests[:] = list(requests), []
    assert experiment(tmp_path, "--cell", "state-kept") == 0
    assert requests == shipped and len(shipped) == 8


def test_each_factor_changes_one_thing_that_the_embedded_model_gets(requests, tmp_path):
    experiment(tmp_path, "--trials", "1")
    steps = [with_rules(request) for request in requests[1::2]]  # each cell's second
    state, state_dropped, bare, bare_dropped = map(grammar_for, steps)
    assert state == state_dropped != bare == bare_dropped and "cancel_order" in state
    kept, dropped, bare_kept, bare_dropped = (render(s).removesuffix("Thought:") for s in steps)
    before, _, after = kept.rpartition(f"Thought: {THOUGHT}\n")
    assert kept == bare_kept and dropped == bare_dropped == before + after != kept


def test_cells_take_turns_with_the_same_seeds_and_keep_whole_traces(requests, tmp_path):
    assert experiment(tmp_path, "--trials", "2") == 0
    seeds = [request["seed"] for request in requests]
    assert seeds == seeds[:1] * 8 + seeds[-1:] * 8 and seeds[0] != seeds[-1]
    for cell in CELLS:
        manifest, results = read_results(tmp_path / f"{cell}.jsonl")
        assert "-".join(manifest.settings.values()) == cell
        assert [r.run.messages[2]["reasoning_content"] for r in results] == [THOUGHT] * 2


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
    assert "Calls made: none. Tools not used: list_orders, order_lookup," in first
    assert 'Calls made: order_lookup {"order_id": "ord_1001"}.' in second
    assert "order_lookup" not in second.partition("Tools not used")[2]
    assert [THOUGHT in str(request) for request in server.requests[1::2]] == [True, False] * 2
    assert server.looks == server.looks[:1] * 4 and "Decision state" not in str(server.looks)
    assert not any("allowed" in request for request in server.requests)


def test_every_servers_kind_of_reasoning_is_dropped():
    parts = [{"type": "thinking", "thinking": "T"}, {"type": "text", "text": "Hi"}]
    message = {"role": "assistant", "content": parts, "reasoning": "T", "reasoning_details": ["T"]}
    sent = []
    drop_reasoning(scripted(says("Hi"), requests=sent))(messages=[message], tools=[{}])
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
    assert lines[-4].startswith("Effect of") and any("Unfinished" in line for line in lines)
    assert lines[-3] == "state, if kept Pass^1 +0.250 -0.500 to +1.000 could be noise"
    write(tmp_path / "bare-dropped.jsonl", {"a": "P", "b": "P"}, model="other")
    assert "the cells differ in model" in refused(capsys, *words)


@pytest.mark.parametrize(
    "passes, verdict",
    [
        ([12, 2, 3, 0], "state-kept has the highest Pass^1, 1.000. Its lead is beyond noise."),
        ([2, 8, 9, 0], "bare-kept has the highest Pass^1, 0.750. Its lead over state-dropped co"),
        ([6, 2, 3, 6], "No cell won: state-kept, bare-dropped tie on Pass^1, at 0.500."),
    ],
)
def test_the_page_says_which_cell_won_and_what_the_four_are(tmp_path, capsys, passes, verdict):
    for cell, passed in zip(CELLS, passes, strict=True):
        write(tmp_path / f"{cell}.jsonl", {f"t{n}": "PF"[n >= passed] for n in range(12)})
    page = tmp_path / "e.html"
    assert verdict in printed(capsys, "experiment", "--show", "--out", tmp_path, "--html", page)
    html = page.read_text("utf-8")
    assert f"<h2>{verdict}" in html
    assert all(f"<b>{cell}</b> · {meaning}" in html for cell, meaning in CELLS.items())
