import json

import pytest

from eval.__main__ import main
from support_extras.planning.gaia.scorer import is_correct
from support_extras.planning.gaia.tasks import Task, load
from tests.helpers import ROOT

VECTORS = ROOT.parent / "shared/data/gaia/scorer_vectors.jsonl"
TASK = {"task_id": "a", "Question": "Who?", "Level": 1, "Final answer": "Ann", "file_name": ""}


def write(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


@pytest.mark.parametrize(
    "answer, gold, verdict",
    [
        ("$1,200", "1200", True),
        ("12 m", "12", False),
        ("1200", "1,200", False),
        ("?", "inf", True),
        ("Oak; 2.0", "oak, 2", True),
        ("oak, elm.", "oak, elm", False),
        ("oak", "oak, elm", False),
        ("ST. Ives", "st ives", True),
        ("41/7", "4/17", True),
        ("Cafe", "Café", False),
    ],
)
def test_the_scorers_rules_and_quirks(answer, gold, verdict):
    assert is_correct(answer, gold) is verdict


@pytest.mark.skipif(not VECTORS.exists(), reason="needs the official scorer's verdicts")
def test_the_official_scorers_verdicts():
    rows = [json.loads(line) for line in VECTORS.read_text().splitlines()]
    assert (
        rows
        and [r for r in rows if is_correct(r["model_answer"], r["gold"]) != r["expected"]] == []
    )


def test_score_leaves_withheld_answers_unscored(tmp_path, capsys):
    golds = {"a": "Ann", "b": "?", "c": 7, "d": "Ann", "e": "Ann", "0-0-0-0-0": ""}
    tasks = write(
        tmp_path / "t", *(TASK | {"task_id": k, "Final answer": v} for k, v in golds.items())
    )
    given = {"a": "ann", "b": "", "c": 7.0, "d": None, "z": "stray"}
    answers = write(tmp_path / "a", *({"task_id": k, "model_answer": v} for k, v in given.items()))
    assert main(["gaia", "score", tasks, answers, "--json"]) == 0
    out, err = capsys.readouterr()
    assert [json.loads(line)["correct"] for line in out.splitlines()] == [
        True,
        None,
        True,
        False,
        False,
    ]
    assert "such as z" in err and "such as e" in err
    main(["gaia", "score", tasks, answers])
    assert "2/4 correct, 1 unscored" in capsys.readouterr().out


@pytest.mark.parametrize(
    "rows, cause",
    [
        ([], "no entries"),
        ([TASK, TASK], "line 2: task_id a is there twice"),
        ([TASK | {"Level": 4}], "line 1, level"),
        ([TASK | {"file_name": "../secret"}], "beside the task file"),
        ([{"task_id": "a"}], "question: Field required"),
        ([[1]], "line 1"),
    ],
)
def test_a_bad_task_file_names_the_cause(tmp_path, capsys, rows, cause):
    assert main(["gaia", "run", write(tmp_path / "t.jsonl", *rows)]) == 2
    assert cause in capsys.readouterr().err


def test_parquet_and_untidy_json_lines_give_the_same_tasks(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    row = TASK | {"Level": "1", "file_name": None, "Annotator Metadata": {"Steps": "1."}}
    parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "t.parquet")
    (tmp_path / "t.jsonl").write_bytes(f"\r\n{json.dumps(TASK)}\r\n\r\n".encode("utf-8-sig"))
    assert load(Task, tmp_path / "t.parquet") == load(Task, tmp_path / "t.jsonl")
