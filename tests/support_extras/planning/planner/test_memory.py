import sqlite3
from contextlib import closing

import pytest

from support_extras.planning.planner import embedding
from support_extras.planning.planner.memory import Memory
from support_extras.planning.planner.trace import Question, Record, Trace
from tools.files import InputError

MILL = Question("Who built Norrey Mill?")


def embed(text):
    """Two meanings only: making something, and anything else."""
    return [1.0, 0.0] if "built" in text or "constructed" in text else [0.0, 1.0]


@pytest.fixture
def memory(tmp_path):
    with closing(Memory(tmp_path / "memory.db", embed)) as memory:
        yield memory


def trace(*queries, steps=3):
    plans = [Record("lookup", f'{{"query": "{query}"}}', "", step="plan") for query in queries]
    return Trace(25, steps, [*plans, Record("extract", "{}", "Zebedee", step="s2")])


def test_a_plan_is_found_by_meaning_or_by_keywords(memory):
    memory.learn("a", MILL, 1, trace("builder"), "Zebedee", True)
    assert "worked before" in memory.recall(Question("Who constructed it?"))
    assert "builder" in memory.recall(Question("Norrey Mill?"))
    assert memory.recall(Question("What is 2 + 2?")) == ""


def test_a_failure_is_a_warning(memory):
    memory.learn("a", MILL, 1, trace("wrong"), "Zebedee", False)
    assert memory.recall(MILL).startswith("[failed before: ")


@pytest.mark.parametrize("level, most", [(1, 5), (2, 10), (3, 18)])
def test_only_short_plans_are_kept(memory, level, most):
    memory.learn("a", MILL, level, trace("builder", steps=most + 1), "Zebedee", True)
    assert memory.recall(MILL) == "" and memory.has_seen("a", Question("?"))
    memory.learn("a", MILL, level, trace("builder", steps=most), "Zebedee", True)
    assert memory.recall(MILL)


@pytest.mark.parametrize("queries", [["builder"], ["is it zebedee"], ["builder", "Zebedee"]])
@pytest.mark.parametrize("correct", [True, False])
def test_the_answer_is_never_stored(memory, tmp_path, queries, correct):
    memory.learn("a", MILL, 1, trace(*queries), "Zebedee", correct)
    stored = (tmp_path / "memory.db").read_bytes().lower()
    assert b"norrey" in stored and b"zebedee" not in stored


def test_a_task_is_known_again_under_another_id(memory):
    memory.learn("a", MILL, 1, trace("builder"), "Zebedee", True)
    assert memory.has_seen("b", MILL) and not memory.has_seen("b", Question("Who?"))


def test_other_files_are_refused_and_left_alone(tmp_path):
    (tmp_path / "notes").write_text("my notes " * 100)
    with pytest.raises(InputError, match="cannot be used as a memory"):
        Memory(tmp_path / "notes", embed)
    assert (tmp_path / "notes").read_text() == "my notes " * 100
    with closing(sqlite3.connect(tmp_path / "new")) as db:
        db.executescript("CREATE TABLE t (a); PRAGMA user_version = 2")
    with pytest.raises(InputError, match="version 2 is newer"):
        Memory(tmp_path / "new", embed)


def test_vectors_of_two_models_are_never_compared(tmp_path):
    path = tmp_path / "memory.db"
    with closing(Memory(path, embed, embedded_by="mine")) as memory:
        memory.learn("a", MILL, 1, trace("builder"), "Zebedee", True)
    with pytest.raises(InputError, match="from mine, not Xenova/all-MiniLM-L6-v2"):
        Memory(path, embedding.embed)
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE embedding")  # as release 0.1 wrote it
    with closing(Memory(path, embedding.embed)) as memory:
        assert memory.has_seen("a", MILL)
    with pytest.raises(InputError, match="from Xenova/all-MiniLM-L6-v2, not mine"):
        Memory(path, embed, embedded_by="mine")
