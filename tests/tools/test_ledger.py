import os
import sqlite3
from contextlib import closing

import pytest

from tools.files import InputError
from tools.ledger import Ledger, open_ledger


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.sqlite"


def test_a_newer_or_broken_ledger_is_refused_by_name(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="ledger.sqlite: format version 99"):
        Ledger(path)
    path.write_text("not a database, " * 20)
    with pytest.raises(InputError, match="cannot be opened as a ledger"):
        Ledger(path)


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
@pytest.mark.parametrize("folder", [".support-agent", "state"])
def test_other_users_cannot_read_a_ledger_whether_it_is_new_or_was_open_to_them(tmp_path, folder):
    state = tmp_path / folder
    with closing(open_ledger(state)):
        assert not any(path.stat().st_mode & 0o077 for path in [state, *state.iterdir()])
    (state / "traces.jsonl").touch()
    for path in state.iterdir():
        path.chmod(0o664)
    with closing(open_ledger(state)) as ledger:
        ledger.escalations()
        assert {path.stat().st_mode & 0o777 for path in state.iterdir()} == {0o660}
