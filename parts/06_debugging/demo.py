"""Failing traces, exact matching, and the claim check."""

from parts.demos import Demo
from parts.ladder import Ladder, Rung


def main(demo: Demo) -> None:
    demo.use(1, 2, 3, 4, 5, 6)
    ladder = Ladder(demo)
    ladder.show(Rung.CLAIMS)
