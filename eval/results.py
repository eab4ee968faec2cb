"""A result file: JSON Lines, with a manifest first and then one result a line.

Results are appended as they finish, so an interrupted run loses nothing and can resume.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import product
from pathlib import Path

from pydantic import BaseModel

from agent.batch import in_order
from agent.model import Json
from agent.terminal import warn
from eval.runner import Result
from tools.files import InputError, check_version, reading, validate

FORMAT_VERSION = 1


class Manifest(BaseModel):
    """What was run, and how."""

    model: str
    params: Json = {}
    prompt_hash: str = ""
    tools_hash: str = ""
    shop_hash: str = ""
    cases: dict[str, str]  # each planned case's id and hash
    settings: Json = {}  # whatever else sets this run apart, such as another agent
    source: str = "live"  # or "recordings"; each call's usage says if it really was replayed
    trials: int = 1
    jobs: int = 1
    code_version: str = ""


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def code_version() -> str:
    """A hash of the agent's source, which tells two versions apart even before a commit."""
    root = Path(__file__).parent.parent
    files = (f for name in ("agent", "guardrails", "tools") for f in (root / name).rglob("*.py"))
    return digest([file.read_text(encoding="utf-8") for file in sorted(files)])


def read_results(path: Path) -> tuple[Manifest, list[Result]]:
    with reading(path), path.open("rb") as file:
        header = json.loads(file.readline())
        if not isinstance(header, dict) or "manifest" not in header:
            raise InputError(f"{path}: not a result file of support-eval.")
        check_version(path, header.get("version"), FORMAT_VERSION)
        results = [
            validate(Result, row, f"{path}, line {number}")
            for number, line in enumerate(file, 2)
            if line.strip() and (row := _row(line, f"{path}, line {number}"))
        ]
    return validate(Manifest, header["manifest"], str(path)), results


def run_trials(
    run_one: Callable[[str, int], Result], manifest: Manifest, out: Path | None = None
) -> Iterator[Result]:
    """Every trial of every case in the manifest. Those already in `out` are not run again."""
    stored = _start_or_resume(out, manifest) if out else []
    yield from stored
    done = {(result.trial, result.case_id) for result in stored}
    left = (job for job in product(range(manifest.trials), manifest.cases) if job not in done)
    for result in in_order(lambda job: run_one(job[1], job[0]), left, manifest.jobs):
        if out:
            with out.open("ab") as file:
                file.write(result.model_dump_json().encode() + b"\n")
        yield result


def _start_or_resume(out: Path, manifest: Manifest) -> Sequence[Result]:
    stored: list[Result] = []
    if out.exists() and out.stat().st_size:
        old, stored = read_results(out)
        may_differ = ("trials", "jobs", "code_version")
        changed = [k for k, v in old if v != getattr(manifest, k) and k not in may_differ]
        if changed := changed + ["trials"] * (manifest.trials < old.trials):
            raise InputError(
                f"{out} holds a run with other {', '.join(changed)}. Use another --out."
            )
        warn(f"Resuming {out}: {len(stored)} results are kept and not run again.")
        versions = [*old.code_version.split("+"), manifest.code_version]
        if manifest.code_version not in versions[:-1]:
            warn("The code has changed since. For a fresh run, use another --out.")
        both = {
            "code_version": "+".join(dict.fromkeys(versions)),
            "jobs": max(old.jobs, manifest.jobs),
        }
        manifest = manifest.model_copy(update=both)
    header = json.dumps({"version": FORMAT_VERSION, "manifest": manifest.model_dump()})
    lines = [header, *(result.model_dump_json() for result in stored)]
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_name(out.name + ".tmp")
    draft.write_bytes("".join(line + "\n" for line in lines).encode())
    draft.replace(out)
    return stored


def _row(line: bytes, where: str) -> Mapping[str, object] | None:
    try:
        row: Json = json.loads(line)
    except ValueError as error:
        if line.endswith(b"\n"):
            raise InputError(f"{where}: not valid JSON: {error}") from None
        return None  # the run was killed while writing this last line
    return row
