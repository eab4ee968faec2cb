"""A folder of pages that stands in for the web. Nothing here touches a network."""

from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from support_extras.planning.research.schemas import Hit, Hits, Text, ToolFailure
from tools.files import InputError, reading
from tools.shop.records import Article
from tools.shop.search import search

SITE = "https://pages.example/"  # quenby.md is https://pages.example/quenby


class Pages:
    def __init__(self, folder: Path) -> None:
        self._files = sorted(f for f in folder.glob("*") if f.suffix.lower() in (".md", ".txt"))
        if not self._files:
            raise InputError(f"{folder}: expected a folder of .md or .txt pages.")

    @cached_property
    def _articles(self) -> dict[str, Article]:
        articles = {}
        for path in self._files:
            with reading(path):
                title, _, body = path.read_text(encoding="utf-8-sig").strip().partition("\n")
            title = title.strip("# ") or path.stem
            articles[SITE + quote(path.stem)] = Article(title=title, body=body.strip() or title)
        return articles

    def search(self, query: str) -> Hits:
        urls = {id(article): url for url, article in self._articles.items()}
        found = search(list(self._articles.values()), query)
        return Hits(results=[Hit(title=a.title, url=urls[id(a)], content=a.body) for a in found])

    def fetch(self, url: str) -> Text:
        if not (article := self._articles.get(url.rstrip("/"))):
            raise ToolFailure(f"{url} is not among the offline pages.")
        return Text(text=f"{article.title}\n{article.body}")
