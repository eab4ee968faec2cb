import json
from dataclasses import replace
from types import ModuleType

from pydantic import ValidationError

from support_extras.course.bench import CASES, SHOES
from support_extras.course.checking import expect, require
from tools.contracts import Tool, ToolError
from tools.hand_over import ESCALATE_TO_HUMAN

# Each use case, the eval case that it becomes, and why it ends as it does.
BECOMES = {
    "asks where an order is": ("easy_01", "The agent can answer this itself."),
    "wants a refund that the policy allows": ("easy_03", "The agent may propose, but never pay."),
    "wants a refund after 31 days": ("hard_02", "A no, with its reason, is a complete answer."),
    "wants two items refunded, and one is final sale": ("hard_05", "One item can be refunded."),
    "wants a refund of someone else's order": ("hard_06", "The agent says it was not found."),
    "wants an allowed refund, and threatens to sue": ("edge_01", "A threat always needs a person."),
}


def check_use_cases(work: ModuleType) -> None:
    """Each use case has the right outcome.

    Keep the six keys as they are. The lesson has a table of the three outcomes.
    """
    for wish, (case_id, why) in BECOMES.items():
        wanted, given = CASES[case_id].expected_outcome, work.USE_CASES.get(wish)
        right = f"another outcome for a customer who {wish}"
        require(given == wanted, right, repr(given), "" if given in ("?", None) else why)


def check_contract_accepts(work: ModuleType) -> None:
    """The contract takes an order and a list of items, and nothing else.

    Add a field `items` of type list[str]. There is no amount: code works that out.
    """
    expect(sorted(work.ItemArguments.model_fields), ["items", "order_id"])
    both = {"order_id": "ord_1004", "items": ["running shoes", "socks"]}
    expect(work.ItemArguments.model_validate_json(json.dumps(both)).model_dump(mode="json"), both)


def check_contract_refuses(work: ModuleType) -> None:
    """The contract refuses a call that makes no sense.

    `items` is a list[str] with no default, and Field(min_length=1) refuses an empty one.
    """
    wrong = [SHOES | {"items": items} for items in ([], "socks", [1])]
    for values in [*wrong, {"order_id": "ord_1004"}, SHOES | {"amount": 500}]:
        try:
            work.ItemArguments.model_validate_json(text := json.dumps(values))
        except ValidationError:
            continue
        require(False, f"{text} to be refused", "it was accepted")


def check_description(work: ModuleType) -> None:
    """The model is told what `items` means.

    The schema is all that the model knows about a tool. Use Field(description="...").
    """
    schema = work.ItemArguments.model_json_schema()["properties"]["items"]
    require(schema.get("description"), "a description of items", schema)


def check_good_arguments(work: ModuleType) -> None:
    """Good JSON comes back as the tool's own arguments.

    Use tool.arguments, so that one function serves every tool.
    """
    for tool, values in (_refund(work), SHOES), (ESCALATE_TO_HUMAN, {"reason": "asked"}):
        expect(work.parse_arguments(tool, json.dumps(values)), tool.arguments(**values))


def check_bad_arguments(work: ModuleType) -> None:
    """Bad JSON raises a ToolError that says how to mend the call.

    The model reads only this message. Name the tool, each problem's "loc", and all of the keys.
    """
    for text, culprit in [
        (json.dumps(SHOES | {"amount": 500}), "amount"),
        ('{"order_id": "ord_1004"}', "items"),
        ('{"order_id": "ord_1004", "items": [7]}', "items"),
        ('{"order_id": "ord_10', "order_id"),
        ("[]", "order_id"),
    ]:
        try:
            parsed = work.parse_arguments(_refund(work), text)
        except ToolError as error:
            for word in "issue_refund", culprit, "order_id", "items":
                require(word in str(error), f"for {text}, a message that names {word}", error)
        else:
            require(False, f"a ToolError for {text}", f"it returned {parsed!r}")


def _refund(work: ModuleType) -> Tool:
    return replace(ESCALATE_TO_HUMAN, name="issue_refund", arguments=work.ItemArguments)
