"""Recordings and results of release 0.1 select its agent and its model by themselves."""

import json
import shutil

import pytest

from agent.model.seam import SMOLLM2
from eval.__main__ import main
from support_extras.evals.results import read_results
from support_extras.released.agent import CHAT_RECORDINGS, RECORDINGS


@pytest.mark.parametrize(
    "words, file, score", [([], RECORDINGS, "21/21"), (["chat"], CHAT_RECORDINGS, "5/8")]
)
def test_released_recordings_replay(words, file, score, tmp_path, capsys):
    assert main([*words, "--recordings", shutil.copy(file, tmp_path)]) == 0
    out = capsys.readouterr().out
    assert score in out and SMOLLM2 in out and " 0 live" in out


def test_a_released_result_file_resumes(tmp_path):
    out = tmp_path / "results.jsonl"
    main(["--model", SMOLLM2, "--out", str(out)])
    header, *trials = map(json.loads, out.read_text("utf-8").splitlines())
    del header["manifest"]["domain"]
    out.write_text("".join(json.dumps(row) + "\n" for row in [header, *trials[:5]]))
    assert main(["--out", str(out), "--fail-under", "21"]) == 0
    assert read_results(out)[0].model == SMOLLM2
