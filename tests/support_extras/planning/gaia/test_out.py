import pytest

pytest.importorskip("markitdown")

from eval.__main__ import main  # noqa: E402


@pytest.mark.parametrize("name", ["answers.jsonl", "log.jsonl", "results.jsonl"])
def test_a_users_own_file_in_the_folder_is_left_alone(tmp_path, capsys, name):
    mine = '{"task_id": "t1", "model_answer": "mine"}\n'
    (tmp_path / name).write_text(mine)
    assert main(["gaia", "run", "tune", "--out", str(tmp_path)]) == 2
    assert name in capsys.readouterr().err and (tmp_path / name).read_text() == mine
