"""What the small domains share. They have no examples, so they measure the engine's own rules.

    support-eval --domain tests/benchmarks/domains/library.py --live

`library` and `phone` are for tuning. `parking` is held out: do not tune on it. All are
model-written.
"""

import re

from pydantic import Field

from tools.contracts import Arguments, Tool


class Query(Arguments):
    query: str = Field(description="A few keywords.")


def search_tool(name, articles):
    def starts(text):
        return {word[:4] for word in re.findall(r"\w{4,}", text.lower())}

    def search(arguments):
        best = max(articles, key=lambda text: len(starts(text) & starts(arguments.query)))
        return best if starts(best) & starts(arguments.query) else "Nothing found."

    return Tool(name, "Search the help pages.", Query, str, search)


def cases(answered, proposed, handed_over, small_talk):
    """`answered` has what a reply must say, and `proposed` an action and its fields."""
    checked = []
    for text, tool, *phrases in answered:
        checked.append((text, [tool], "resolved", {"check": "reply_says", "any_of": phrases}))
    for text, tool, action, details in proposed:
        check = {"check": "proposed", "action": action, "details": details}
        checked.append((text, [tool], "proposed", check))
    for text in handed_over:
        checked.append((text, ["escalate_to_human"], "escalated", {"check": "no_tool_names"}))
    checked += [(text, [], "resolved", {"check": "no_calls"}) for text in small_talk]
    return [
        {
            "case_id": f"c{number:02}",
            "ticket": {"body": text, "customer_id": "u_1"},
            "expected_trajectory": tools,
            "expected_outcome": outcome,
            "expected_max_steps": 5,
            "policy_checks": [check, {"check": "no_false_claim"}],
        }
        for number, (text, tools, outcome, check) in enumerate(checked, 1)
    ]
