"""From a path to a study. What a file holds decides how it is read, whatever its name."""

import json
from contextlib import suppress
from pathlib import Path

from support_extras.evals.results import read_results
from support_extras.reliability.study import Study
from support_extras.reliability.taubench import calls_in, read_tau2, read_v1
from tools.files import InputError, read_json, reading


def load(path: Path) -> Study:
    study = read(path)
    if not study.trials:
        raise InputError(f"{path}: holds no trial that was finished and graded.")
    return study


def read(path: Path) -> Study:
    if (path / "simulations").is_dir():
        path /= "results.json"
    if path.is_dir():
        return _pooled(path)
    try:
        return _ours(path) if _is_ours(path) else _theirs(path)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: a field is missing or of the wrong kind: {error!r}") from None


def _is_ours(path: Path) -> bool:
    with reading(path), path.open("rb") as file, suppress(ValueError, TypeError):
        lines = (line.decode("utf-8-sig").strip() for line in file)
        return "manifest" in json.loads(next(filter(None, lines), ""))
    return False


def _theirs(path: Path) -> Study:
    data = read_json(path)
    if isinstance(data, list):
        return read_v1(data, str(path))
    if isinstance(data, dict) and not data.get("simulations") and "tasks" in data:
        # τ³ can keep each simulation in a file of its own.
        data["simulations"] = list(map(read_json, sorted(path.parent.glob("simulations/*.json"))))
    if isinstance(data, dict) and "simulations" in data:
        return read_tau2(data, str(path))
    raise InputError(f"{path}: not a result file of support-eval, tau-bench or tau2-bench.")


def _ours(path: Path) -> Study:
    manifest, results = read_results(path)
    for result in results:
        calls_in(result.run.messages)  # raises now if one is misshapen, and not halfway down a page
    # GAIA withholds some answers. Such a trial has not passed, but has failed no check either.
    ungraded = {r.case_id for r in results if r.not_checked and not (r.passed or r.failures)}
    results = [result for result in results if result.case_id not in ungraded]
    planned = {task: hashed for task, hashed in manifest.cases.items() if task not in ungraded}
    usage = [call for result in results for call in result.run.usage]
    notes = []
    if replayed := sum(call.replayed for call in usage):
        notes.append(f"replayed: {replayed} of {len(usage)} replies took no model's time")
    if manifest.jobs > 1:
        notes.append(f"concurrent: {manifest.jobs} trials at once may have slowed each other")
    if "customer_model" in manifest.settings:
        notes.append("the simulated customer's time is included")
    about = {"format": "support-eval"} | manifest.model_dump(exclude={"cases", "settings"})
    about |= {f"settings.{k}" if about.get(k) else k: v for k, v in manifest.settings.items()}
    return Study(about, planned, results, notes, len(ungraded), manifest.trials)


def _pooled(folder: Path) -> Study:
    """τ² writes a file for each domain, and numbers the tasks of each from 0."""
    studies: dict[str, Study] = {}
    for file in sorted(folder.glob("*.json")):
        study = load(file)
        domain = study.manifest.get("domain") or file.stem
        if studies.setdefault(domain, study) is not study:
            raise InputError(f"{folder}: holds two runs of {domain}. Name one file.")
    if not studies:
        raise InputError(f"{folder}: holds no .json result of tau-bench. Name one file.")
    manifest = {}
    for key in dict.fromkeys(key for study in studies.values() for key in study.manifest):
        first, *others = values = [study.manifest.get(key) for study in studies.values()]
        manifest[key] = first if all(other == first for other in others) else values
    planned: dict[str, str] = {}
    trials = []
    for domain, study in studies.items():
        planned |= {f"{domain}/{task}": hashed for task, hashed in study.planned.items()}
        for trial in study.trials:
            trial.case_id, trial.bucket = f"{domain}/{trial.case_id}", domain
            trials.append(trial)
    notes = dict.fromkeys(note for study in studies.values() for note in study.timing_notes)
    most = max(study.planned_trials for study in studies.values())
    return Study(manifest, planned, trials, list(notes), planned_trials=most)
