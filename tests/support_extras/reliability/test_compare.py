import pytest

from tests.support_extras.reliability.made_up import figures, printed, refused, write


def runs(folder, a, b, **manifest):
    """Each task's marks in A and in B, with spaces between tasks."""
    a, b = ({f"t{n}": marks for n, marks in enumerate(run.split())} for run in (a, b))
    return "compare", write(folder / "a.jsonl", a), write(folder / "b.jsonl", b, **manifest)


def test_a_real_gain_with_its_flips_and_what_was_changed(tmp_path, capsys):
    words = runs(tmp_path, "PF " * 10 + "PP PP", "PP " * 10 + "PP PF", model="other")
    found = figures(capsys, *words)
    assert [gap["difference"] for gap in found["pass_k"].values()] == [0.375, 0.75]
    assert all(0 < gap["low"] < gap["difference"] < gap["high"] for gap in found["pass_k"].values())
    assert found["verdict"] == "At k = 1, 2, B is better by more than chance explains."
    assert [flip["better"] for flip in found["flipped"]] == ["a"] + ["b"] * 10
    assert found["manifest_differences"] == {"model": {"a": "scripted", "b": "other"}}
    back = figures(capsys, "compare", words[2], words[1])
    assert back["pass_k"]["1"]["high"] == -found["pass_k"]["1"]["low"]
    assert "A is better" in back["verdict"]


def test_flips_both_ways_could_be_noise(tmp_path, capsys):
    text = printed(capsys, *runs(tmp_path, "P P P F F F F", "F F F P P P P"))
    assert "+0.143" in text and "could be noise: its interval includes zero" in text


def test_too_few_tasks_could_be_noise_although_the_bootstrap_is_sure(tmp_path, capsys):
    found = figures(capsys, *runs(tmp_path, "F F", "P P"))
    assert found["pass_k"]["1"]["low"] == 1 and "could be noise: fewer than 6" in found["verdict"]


def test_a_run_equals_itself_and_k_stops_at_the_shorter_run(tmp_path, capsys):
    words = runs(tmp_path, "PP FF", "PPP FFF")
    gaps = figures(capsys, *words)["pass_k"]
    assert [(g["difference"], g["low"], g["high"]) for g in gaps.values()] == [(0, 0, 0)] * 2
    assert "No task flipped" in printed(capsys, *words)


def test_another_simulated_customer_is_warned_of(tmp_path, capsys):
    words = runs(tmp_path, "P", "P", settings={"customer_model": "other"})
    assert "different simulated customers" in printed(capsys, *words)


@pytest.mark.parametrize(
    ("b", "cases", "message"),
    [
        ("P", {"t0": "hash", "t1": "hash"}, "Run only in A: t1."),
        ("P P P", dict.fromkeys(["t0", "t1", "t2"], "hash"), "Run only in B: t2."),
        ("P P", {"t0": "hash", "t1": "edited"}, "Under the same id but changed: t1."),
    ],
)
def test_runs_of_other_tasks_are_refused(tmp_path, capsys, b, cases, message):
    assert message in refused(capsys, *runs(tmp_path, "P P", b, cases=cases))
