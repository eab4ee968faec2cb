"""Search and fetch results, kept for a day. A failure is never kept."""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from time import time
from typing import TypeVar
from uuid import uuid4

from pydantic import BaseModel

from tools.files import check_version, read_json

FORMAT_VERSION, SECONDS = 1, 24 * 60 * 60
M = TypeVar("M", bound=BaseModel)


def cached(folder: Path, key: object, kind: type[M], get: Callable[[], M]) -> M:
    path = folder / f"{sha256(json.dumps(key).encode()).hexdigest()}.json"
    if path.exists():
        entry = read_json(path)
        check_version(path, entry.get("version"), FORMAT_VERSION)
        if time() - entry["time"] < SECONDS:
            return kind.model_validate(entry["result"])
    result = get()
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{uuid4()}.tmp"  # parallel steps may want the same page
    entry = {"version": FORMAT_VERSION, "time": time(), "result": result.model_dump()}
    draft.write_text(json.dumps(entry), encoding="utf-8")
    draft.replace(path)
    return result
