"""Two steps that a model carries out. Each sees one question and one text, and nothing else."""

import re

from agent.model import Model
from support_extras.planning.planner.forms import Choices, choose, examples, form
from support_extras.planning.research.schemas import SUBSET, Text
from tools.contracts import Arguments, Tool, ToolError, find_tool, parse_arguments

PROMPT = f"""\
Answer the question from the text alone, with just a name, a number or a few words. No units.
If asked for code, give Python that prints the answer. `rows` is the text's table, as dicts.\
{SUBSET}"""
CLAUSE_END = r"(?<=[a-z\d]{2}\.) |, (?=(?:and )?(?:[a-z]+ed|is|was|has) )"


class Reading(Arguments):
    question: str
    text: str


class Value(Arguments):
    value: str


FORMS = [
    form("answer", "Give the answer.", Value),
    form("code", "Give the code.", Value),
    form("not_found", "The text does not say.", Arguments),
]


def reading_tools(model: Model) -> list[Tool]:
    def ask(text: str, question: str, wanted: str) -> Text:
        request = f"Text: {excerpt(text, question, model)}\n{question}"
        only: Choices = {wanted: {}, "not_found": {}}
        name, arguments = choose(model, PROMPT, request, FORMS, examples("reading"), only)
        try:
            filled = parse_arguments(find_tool(FORMS, name), arguments)
        except ToolError:  # no usable form is no answer, and the validator takes it from there
            return Text(text="")
        return Text(text=filled.value.strip() if isinstance(filled, Value) else "")

    def extract(call: Reading) -> Text:
        text = nearest_clauses(call.text, call.question) if model.embedded else call.text
        return ask(text, f"Question: {call.question}", "answer")

    def write_code(call: Reading) -> Text:
        return ask(call.text, f"Write code for: {call.question}", "code")

    return [
        Tool("extract", "Answer a question from a text.", Reading, Text, extract),
        Tool("write_code", "Write Python about a table.", Reading, Text, write_code),
    ]


def keywords(text: str) -> set[str]:
    """Cut to five letters, so that 'designer' meets 'designed'."""
    common = {"what", "which", "when", "where", "that", "does", "many", "much", "with", "from"}
    return {word[:5] for word in re.findall(r"\w{4,}|\d+", text.lower()) if word not in common}


def nearest_clauses(text: str, question: str) -> str:
    """Shown "born in A, studied in B and died in C", a small model picks any of the three."""
    names = re.findall(r"(?<= )[A-Z]\w+(?: [A-Z]\w+)*", question)
    wanted = keywords(re.sub(r"https?://\S+", "", question)) - keywords(" ".join(names))
    scored = []
    for line in text.splitlines():
        about = [name for name in names if name in line]
        for clause in re.split(CLAUSE_END, line):
            if not clause.startswith("(http"):
                # Cut loose from its line, "It was built in 1850" no longer says what was.
                subject = "".join(f"{name}: " for name in about if name not in clause)
                scored.append(((len(wanted & keywords(clause)), len(about)), subject + clause))
    best = max((score for score, _ in scored), default=(0, 0))
    if not best[0] or "| --- |" in text:  # no clue, or a table, which has to stay whole
        return text
    return " ".join(clause for score, clause in scored if score == best)


def excerpt(text: str, question: str, model: Model) -> str:
    """A text that is too long for the model: its start, and the pieces most like the question."""
    if model.embedded:  # it cannot follow a search result's address, and every token is slow
        text = re.sub(r"(?m) \(https?://\S+\)$", "", text)
    size, count = (300, 5) if model.embedded else (1000, 24)
    if len(text) <= size * count:
        return text
    pieces, wanted = (
        re.findall(rf"(?s).{{1,{size}}}(?:\n|\Z)|.{{1,{size}}}\s|.{{{size}}}", text),
        keywords(question),
    )
    best = sorted(range(1, len(pieces)), key=lambda n: -len(wanted & keywords(pieces[n])))
    return " [...] ".join(pieces[n] for n in [0, *sorted(best[: count - 1])]) + " [text shortened]"
