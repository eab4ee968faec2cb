"""The kinds of question. The model picks one and fills its slots; code draws the graph."""

import re
from itertools import pairwise
from typing import Literal

from pydantic import Field

from support_extras.planning.planner.forms import Choices, form
from support_extras.planning.planner.plan import Parameters, Step, references
from support_extras.planning.planner.trace import Question
from tools.contracts import Arguments


class Lookup(Arguments):
    query: str = Field(min_length=1, max_length=400)


class MultiHop(Arguments):
    questions: list[str] = Field(min_length=2, max_length=6)


class File(Arguments):
    method: Literal["read", "compute"]
    questions: list[str] = Field(min_length=1, max_length=6)


class Calculation(Arguments):
    questions: list[str] = Field(max_length=6)
    formula: str = Field(min_length=1)


KINDS = [
    form("lookup", "One fact from the web.", Lookup),
    form("multi_hop", "A chain of facts. #1 stands for the first answer.", MultiHop),
    form("file", "The first question goes to the attachment, any others to the web.", File),
    form("calculation", "Numbers to look up, if any, and a Python formula.", Calculation),
    form("other", "None of these.", Arguments),
]


def fitting(question: Question) -> Choices:
    """The kinds that could fit. A small model that is offered the rest will take them."""
    if question.file:
        table = question.file.lower().endswith((".csv", ".tsv", ".xlsx", ".xls", ".zip"))
        return {"file": {} if table else {"method": ["read"]}, "other": {}}
    if question.likely_tools == ["python"]:
        return {"calculation": {"questions": [[]]}, "other": {}}
    kinds: Choices = {"lookup": {}, "multi_hop": {}, "calculation": {}, "other": {}}
    # "What is the height of X?" asks for one fact. "Where was the designer of X born?" needs two.
    rest = re.sub(r"(?i)^(what|who|which) (is|was|are|were) the", "", question.text)
    if not question.urls and re.search(r"\b[Tt]he ([a-z]+ ){1,2}(of|that|who|where|which) ", rest):
        del kinds["lookup"]
    return kinds


def numbered(slots: Arguments) -> Arguments:
    """In a chain, "that town" after "Which town...?" means its answer, and so does "she"."""
    if not isinstance(slots, MultiHop | File):
        return slots
    questions = slots.questions[:1]
    for number, (before, wanted) in enumerate(pairwise(slots.questions), 1):
        nouns = "|".join(re.findall(r"(?i)\b(?:which|what) (\w+)", before) or ["person"])
        back = rf"\b((that|this) ({nouns})|he|she|it|they)\b"
        questions.append(wanted if "#" in wanted else re.sub(back, f"#{number}", wanted, count=1))
    return slots.model_copy(update={"questions": questions})


def build(slots: Arguments, question: Question) -> list[Step]:
    plan: list[Step] = []

    def add(description: str, tool: str, parameters: Parameters) -> str:
        step = Step(f"s{len(plan) + 1}", description, tool, parameters, references(parameters))
        plan.append(step)
        return f"{{{step.id}}}"

    def find(wanted: str, query: str) -> str:
        """Two steps: get a text, then take the answer out of it."""
        if not plan and isinstance(slots, File):
            text = add(f"Read {question.file}", "read_file", {"name": question.file})
        elif not plan and question.urls:
            text = add("Read the page", "fetch", {"url": question.urls[0]})
        else:
            text = add(f"Search: {query}", "search", {"query": query})
        if len(plan) == 1 and isinstance(slots, File) and slots.method == "compute":
            code = add("Write the code", "write_code", {"question": wanted, "text": text})
            return add(wanted, "python", {"code": code, "file": question.file})
        return add(wanted, "extract", {"question": wanted, "text": text})

    if isinstance(slots, Lookup):
        find(question.text, slots.query)
    elif isinstance(slots, MultiHop | File | Calculation):
        extra = isinstance(slots, File) and slots.method == "compute"

        def answer_to(number: re.Match[str]) -> str:  # each question takes two steps
            return f"{{s{2 * int(number[1]) + extra}}}"

        for wanted in slots.questions:
            wanted = re.sub(r"#(\d{1,3})", answer_to, wanted)
            find(wanted, wanted)
        if isinstance(slots, Calculation):
            used = list(dict.fromkeys(re.findall(r"#\d{1,3}", slots.formula)))
            formula = re.sub(r"#\d{1,3}", lambda n: f"n{used.index(n[0]) + 1}", slots.formula)
            numbers = [re.sub(r"#(\d+)", answer_to, number) for number in used]
            add("Calculate", "python", {"code": f"print({formula})", "numbers": numbers})
    return plan
