"""Where a learner stands. Nothing is stored: their files are checked afresh each time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from parts.checking import Verdict, judge
from parts.course import Part


def verdicts(parts: Sequence[Part], work: Path) -> dict[Part, Verdict]:
    """A verdict for each of these parts that has been started."""
    started = [part for part in parts if part.work_file(work).is_file()]
    with ThreadPoolExecutor(4) as pool:
        judged = pool.map(lambda part: judge(part, part.work_file(work)), started)
        return dict(zip(started, judged, strict=True))
