"""The one tool that suits every domain: giving the ticket to a person."""

from pydantic import Field

from tools.contracts import Arguments, Tool


class HandOverArguments(Arguments):
    reason: str = Field(min_length=1, description="Why a person is needed.")


ESCALATE_TO_HUMAN = Tool(
    "escalate_to_human",
    "Hand the ticket to a person and stop.",
    HandOverArguments,
    str,
    lambda arguments: arguments.reason,
    ends_run=True,
)
