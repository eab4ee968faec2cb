"""What the research tools take and give back.

A ToolError means "mend the arguments". Any other exception means that the tool itself failed.
"""

from pydantic import BaseModel, Field

from tools.contracts import Arguments

# What a model that writes code is told of the sandbox. A test holds the sandbox to it.
SUBSET = (
    " It is a subset of Python, with no files, network, pandas, numpy, yield or del. Modules: "
    "math, re, json, datetime, collections, itertools, statistics, decimal."
)


class ToolFailure(Exception):
    """The call was well formed and still did not work."""


class Search(Arguments):
    query: str = Field(min_length=1, max_length=400)


class Fetch(Arguments):
    url: str = Field(pattern=r"^https?://\S+$", max_length=2000)


class ReadFile(Arguments):
    name: str


class Python(Arguments):
    code: str = Field(min_length=1, max_length=20_000)
    file: str = Field("", description="An attachment, given as `text`, `tables` and `rows`.")
    numbers: list[str] = Field([], description="Texts with one number each, given as n1, n2, ...")


class Text(BaseModel):
    text: str

    def __str__(self) -> str:
        return self.text


class Printed(Text):
    error: str = ""

    def __str__(self) -> str:
        return f"{self.text}\n{self.error}".strip()


class Hit(BaseModel):
    title: str
    url: str
    content: str

    def __str__(self) -> str:
        title = "" if self.title in self.content else f"{self.title}: "
        return f"{title}{self.content} ({self.url})"


class Hits(BaseModel):
    results: list[Hit]

    def __str__(self) -> str:
        return "\n".join(map(str, self.results))
