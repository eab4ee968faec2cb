"""Long-term memory, in SQLite: plans that worked, and warnings about plans that did not."""

import json
import re
import sqlite3
from collections.abc import Callable
from math import sqrt
from pathlib import Path

from support_extras.planning.planner import embedding
from support_extras.planning.planner.reading import keywords
from support_extras.planning.planner.trace import Question, Trace
from tools.files import InputError, check_version

FORMAT_VERSION = 1
SHORT = {1: 5, 2: 10, 3: 18}  # by level, the most steps that a plan worth keeping may take
SIMILAR = 0.25  # below this, advice is about something else
_TABLE = "lessons (task_id TEXT PRIMARY KEY, question TEXT, worked INT, advice TEXT, vector TEXT)"


class Memory:
    def __init__(
        self, path: Path, embed: Callable[[str], list[float]], *, embedded_by: str = ""
    ) -> None:
        """`embedded_by` names a model of your own, since two models' vectors cannot be compared."""
        self._embed = embed  # a text's meaning, as a vector of length 1
        name = embedded_by or (embedding.REPOSITORY if embed is embedding.embed else "")
        try:
            self._db = sqlite3.connect(path, isolation_level=None)
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                create = f"CREATE TABLE {_TABLE}; PRAGMA user_version = {FORMAT_VERSION}"
                self._db.executescript(f"BEGIN; {create}; CREATE TABLE embedding (model TEXT)")
                self._db.execute("INSERT INTO embedding VALUES (?)", [name])
                self._db.commit()
            [version] = self._db.execute("PRAGMA user_version").fetchone()
            check_version(path, version or None, FORMAT_VERSION)
            self._db.execute("SELECT task_id FROM lessons")
            stored = "Xenova/all-MiniLM-L6-v2"  # a file that does not say used this one
            if self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'embedding'").fetchone():
                [stored] = self._db.execute("SELECT model FROM embedding").fetchone()
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot be used as a memory: {error}.") from None
        if name and stored and name != stored:
            self.close()
            raise InputError(f"{path}: its vectors are from {stored}, not {name}. Make a new one.")

    def close(self) -> None:
        self._db.close()

    def contents(self) -> list[tuple[str, int, str]]:
        return self._db.execute(
            "SELECT question, worked, advice FROM lessons ORDER BY 1"
        ).fetchall()

    def has_seen(self, task_id: str, question: Question) -> bool:
        query = "SELECT 1 FROM lessons WHERE task_id = ? OR question = ?"
        return self._db.execute(query, [task_id, str(question)]).fetchone() is not None

    def learn(
        self, task_id: str, question: Question, level: int, trace: Trace, gold: str, correct: bool
    ) -> None:
        """Only the first plan is kept, since a later one is written knowing what was found."""
        plans = [record for record in trace.records if record.step == "plan"]
        advice = f"{plans[0].name} {plans[0].arguments}" if plans else ""
        worked = correct and len(plans) == 1
        if correct and not (worked and trace.steps <= SHORT[level]):
            advice = ""  # right, but the long way round: neither an example nor a warning
        answer = re.compile(rf"(?<![\w#]){re.escape(gold)}(?!\w)", re.IGNORECASE)
        escaped = json.dumps(gold)[1:-1]
        if answer.search(advice) or (escaped != gold and escaped in advice):
            advice = ""
        row = [task_id, str(question), worked, advice, json.dumps(self._embed(question.text))]
        self._db.execute("INSERT OR REPLACE INTO lessons VALUES (?, ?, ?, ?, ?)", row)

    def recall(self, question: Question) -> str:
        """The most similar plan that worked, and the most similar one that failed."""
        vector, words = self._embed(question.text), keywords(str(question))
        best: dict[bool, tuple[float, str]] = {}
        rows = "SELECT question, worked, advice, vector FROM lessons WHERE advice != '' ORDER BY 1"
        for old, worked, advice, stored in self._db.execute(rows):
            meaning = sum(a * b for a, b in zip(vector, json.loads(stored), strict=True))
            shared = len(words & keywords(old)) / sqrt(len(words) * len(keywords(old)) or 1)
            score = (meaning + shared) / 2
            if score > best.get(worked, (SIMILAR, ""))[0]:
                label = "worked before" if worked else "failed before"
                best[worked] = score, f"[{label}: {old} -> {advice}] "
        return "".join(text for _, (_, text) in sorted(best.items()))
