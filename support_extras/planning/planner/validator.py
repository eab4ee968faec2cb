"""Did a step that ran do its job? These are rules, so they catch nothing that merely is untrue."""

import json

from support_extras.planning.planner.reading import keywords
from support_extras.planning.planner.trace import Record, Status
from support_extras.planning.research.schemas import Hits, Printed

NOTHING = {
    "search": "The search found nothing.",
    "fetch": "The page has no text.",
    "read_file": "The file gave no text.",
    "python": "The code printed nothing.",
}


def validate(record: Record) -> tuple[Status, str] | None:
    """What is wrong with the step's output, or None."""
    result = record.result
    if isinstance(result, Printed) and result.error:
        return "invalid", f"The code did not finish: {result.error}"
    if not record.text.strip():
        return "empty", NOTHING.get(record.name, "The text does not say.")
    if isinstance(result, Hits):
        wanted = keywords(json.loads(record.arguments)["query"])
        if all(3 * len(wanted & keywords(str(hit))) < len(wanted) for hit in result.results):
            return "invalid", "The search found nothing relevant."
    return None
