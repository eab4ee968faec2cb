"""The four tools of one task. Libraries load on first use, so a replay needs none of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing import TimeoutError as StillRunning
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from support_extras.planning.research.cache import cached
from support_extras.planning.research.pages import Pages
from support_extras.planning.research.schemas import (
    SUBSET,
    Fetch,
    Hits,
    Printed,
    Python,
    ReadFile,
    Search,
    Text,
    ToolFailure,
)
from tools.contracts import Tool, ToolError
from tools.files import MAX_FILE_BYTES

IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
SECONDS = 120.0  # for any one call


@dataclass(frozen=True)
class Web:
    cache: Path
    allowed_hosts: Sequence[str] = ()

    def search(self, query: str) -> Hits:
        from support_extras.planning.research.web import search

        return cached(self.cache, ["search", query], Hits, lambda: search(query))

    def fetch(self, url: str) -> Text:
        from support_extras.planning.research.web import fetch

        key = ["fetch", url, sorted(self.allowed_hosts)]
        return cached(self.cache, key, Text, lambda: fetch(url, self.allowed_hosts))


def research_tools(
    web: Web | Pages, files: Sequence[Path] = (), look: Callable[[bytes, str], str] | None = None
) -> list[Tool]:
    """`look` is given an image and its media type, and has a model describe it."""
    attached = {path.name: path for path in files}  # a name is only ever a key, never a path

    @cache
    def read(name: str) -> str:
        from support_extras.planning.research.documents import to_text

        if not (path := attached.get(name)):
            raise ToolError(f"No file {name!r}. Attached: {', '.join(attached) or 'nothing'}.")
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise ToolFailure(f"Cannot read {name}: missing, or over {MAX_FILE_BYTES:,} bytes.")
        if not (kind := IMAGES.get(path.suffix.lower())):
            return to_text(path.read_bytes(), name)
        if not look:
            raise ToolFailure(f"Cannot read {name}: an image needs --image-model.")
        return look(path.read_bytes(), f"image/{kind}")

    def python(call: Python) -> Printed:
        from support_extras.planning.research.sandbox import run_python

        return run_python(call, read(call.file) if call.file else "")

    about_python = "Run Python and get what it prints. With `file`, `rows` is its table as dicts."
    tools = [
        Tool("search", "Search the web.", Search, Hits, lambda call: web.search(call.query)),
        Tool("fetch", "Read a web page.", Fetch, Text, lambda call: web.fetch(call.url)),
        Tool("read_file", "Read an attachment.", ReadFile, Text, lambda c: Text(text=read(c.name))),
        Tool("python", about_python + SUBSET, Python, Printed, python),
    ]
    return [time_limited(tool) for tool in tools]


def time_limited(tool: Tool, seconds: float = SECONDS) -> Tool:
    """A thread cannot be stopped, so one that overruns is left behind."""

    def run(arguments: Any) -> Any:
        with ThreadPool(1) as pool:
            try:
                return pool.apply_async(tool.run, [arguments]).get(seconds)
            except StillRunning:
                raise TimeoutError(f"{tool.name} took over {seconds:g} seconds.") from None

    return replace(tool, run=run)
