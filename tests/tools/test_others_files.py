"""A file that this program did not write is left as it is."""

import os
import sqlite3
from contextlib import closing

import pytest

from tools.files import InputError
from tools.ledger import Ledger
from tools.storing import append_line, replace_text


def test_another_programs_database_is_no_ledger(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "ledger.sqlite")) as db:
        db.execute("CREATE TABLE accounts (name)")
    before = path.read_bytes()
    pytest.raises(InputError, Ledger, path).match("did not write this file")
    assert path.read_bytes() == before


def test_only_a_torn_line_of_json_is_cut_off(tmp_path):
    for last, kept in ("my notes", "my notes\n"), ('{"version": 1, "tic', ""):
        (path := tmp_path / "traces.jsonl").write_text(last)
        append_line(path, "{}")
        assert path.read_text() == kept + "{}\n"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(path := tmp_path / "out")
    pytest.raises(InputError, replace_text, path, "{}").match("not a plain file")
    assert path.is_fifo()
