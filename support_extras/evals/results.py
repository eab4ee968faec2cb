"""A result file: JSON Lines, with a manifest first and then one result a line.

Results are appended as they finish, so an interrupted run loses nothing and can resume.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, PositiveInt, field_validator

from agent.model import Json
from agent.model.seam import secrets_in
from agent.terminal import warn
from eval.runner import Result
from eval.score import show_results
from support_extras.commands.batch import in_order
from tools.files import InputError, check_version, reading, validate
from tools.storing import append_line, locked, replace_text

FORMAT_VERSION = 1


class Manifest(BaseModel):
    """What was run, and how."""

    model: str
    domain: str = ""
    agent: str = ""  # "loop", unless it is someone else's
    params: Json = {}
    prompt_hash: str = ""
    tools_hash: str = ""
    shop_hash: str = ""
    cases: dict[str, str]  # each planned case's id and hash
    settings: Json = {}  # whatever else sets this run apart, such as another agent
    source: str = "live"  # or "recordings"; each call's usage says if it really was replayed
    trials: PositiveInt = 1
    jobs: PositiveInt = 1
    code_version: str = ""  # several, joined by "+", if the code changed before a run resumed

    @field_validator("params", "settings")
    @classmethod
    def _without_secrets(cls, values: Json) -> Json:
        """Results get shared."""
        kept: Json = {}
        for name, value in values.items():
            if isinstance(value, dict):
                kept[name] = cls._without_secrets(value)
            else:
                kept[name] = "[hidden]" if secrets_in({name: value}) else value
        return kept


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def code_version() -> str:
    """A hash of the agent's and the grader's source, which needs no commit to tell two apart."""
    root = Path(__file__).parents[2]
    files = [f for name in ("agent", "guardrails", "tools") for f in (root / name).rglob("*.py")]
    files += root.glob("support_extras/engine/*.py")
    files += [root / "eval" / f"{name}.py" for name in ("checks", "phrases", "runner")]
    return digest(sorted(file.read_text(encoding="utf-8") for file in files))


def read_results(path: Path) -> tuple[Manifest, list[Result]]:
    with reading(path), path.open("rb") as file:
        rows = _rows(file, path)
        _, header = next(rows, ("", None))
        if not isinstance(header, dict) or "manifest" not in header:
            raise InputError(f"{path}: not a result file of support-eval.")
        check_version(path, header.get("version"), FORMAT_VERSION)
        manifest = validate(Manifest, header["manifest"], str(path))
        results: dict[tuple[str, int], Result] = {}
        for where, row in rows:
            result = validate(Result, row, where)
            if result.case_id not in manifest.cases or result.trial not in range(manifest.trials):
                raise InputError(f"{where}: the manifest plans no such trial of {result.case_id}.")
            if results.setdefault((result.case_id, result.trial), result) is not result:
                raise InputError(f"{where}: this trial of {result.case_id} is there twice.")
    return manifest, list(results.values())


def run_and_show(
    run_one: Callable[[str, int], Result], manifest: Manifest, out: Path | None
) -> list[Result]:
    coming = run_trials(run_one, manifest, out)
    return show_results(coming, manifest.model, len(manifest.cases), manifest.trials)


def run_trials(
    run_one: Callable[[str, int], Result], manifest: Manifest, out: Path | None = None
) -> Iterator[Result]:
    """Every trial of every case in the manifest. Those already in `out` are not run again."""
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    with locked(out) if out else nullcontext():
        stored = _resume(out, manifest) if out else []
        yield from stored
        done = {(result.case_id, result.trial) for result in stored}
        planned = ((name, trial) for trial in range(manifest.trials) for name in manifest.cases)
        left = (job for job in planned if job not in done)
        for result in in_order(lambda job: run_one(*job), left, manifest.jobs):
            if out:
                append_line(out, result.model_dump_json())
            yield result


def _resume(out: Path, manifest: Manifest) -> list[Result]:
    """What the file already holds. Unless that is everything, it is made ready for more."""
    stored: list[Result] = []
    if out.exists() and out.stat().st_size:
        old, stored = read_results(out)
        manifest = _continued(old, manifest, out)
        warn(f"Resuming {out}: {len(stored)} results are kept and not run again.")
    if len(stored) < manifest.trials * len(manifest.cases):
        if "+" in manifest.code_version:
            warn(f"{out} mixes versions of the code. For a fresh run, use another --out.")
        header = {"version": FORMAT_VERSION, "manifest": manifest.model_dump(mode="json")}
        lines = [json.dumps(header), *(result.model_dump_json() for result in stored)]
        replace_text(out, "".join(line + "\n" for line in lines))
    return stored


def _continued(old: Manifest, new: Manifest, out: Path) -> Manifest:
    """A run may go on with more trials, other concurrency or newer code, and with nothing else."""
    was, now = old.model_dump(mode="json"), new.model_dump(mode="json")
    changed = [k for k in was if was[k] != now[k] and k not in ("trials", "jobs", "code_version")]
    if new.trials < old.trials:
        changed.append("trials")
    if changed:
        raise InputError(f"{out} holds a run with other {', '.join(changed)}. Use another --out.")
    versions = "+".join(dict.fromkeys([*old.code_version.split("+"), new.code_version]))
    return new.model_copy(update={"code_version": versions, "jobs": max(old.jobs, new.jobs)})


def _rows(lines: Iterable[bytes], path: Path) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(lines, 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                yield f"{path}, line {number}", json.loads(text)
        except ValueError as error:
            if line.endswith(b"\n"):  # or else the run was killed while writing this last line
                raise InputError(f"{path}, line {number}: not valid JSON: {error}") from None
