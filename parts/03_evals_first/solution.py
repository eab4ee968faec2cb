"""The solution is the product's own check, and the case hard_03 of eval/cases.json."""

from eval.checks import trajectory_matches
from parts.bench import CASES

CASE = CASES["hard_03"].model_dump(exclude_unset=True)

__all__ = ["trajectory_matches", "CASE"]
