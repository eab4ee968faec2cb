"""Where an eval's replies come from: the recordings, the live model, or one and then the other."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from threading import Lock

from agent.commands.options import model_from
from agent.model import Backend, Json, Model, SetupError
from agent.model.recording import Recording, RecordingMiss, refuse_miss
from agent.terminal import warn
from eval.runner import Result
from tools.files import InputError


def add_replay_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--live", action="store_true", help="ignore the recordings")
    add("--record", action="store_true", help="run live, and store the replies as the recordings")
    add("--replay-only", action="store_true", help="ask no model: fail on what is not recorded")
    add("--recordings", type=Path, metavar="FILE", help="another recording")


class Replies:
    def __init__(self, options: Namespace, usual: Path, domain: str) -> None:
        """`usual` is the file without --recordings. It is replayed for its own model only."""
        self.options, self.domain, self.path = options, domain, options.recordings or usual
        self.only_replay: bool = options.replay_only
        self._misses: dict[str, str] = {}  # why each case first missed the recordings
        self._saving = Lock()

        live = options.live or options.record
        if live and self.only_replay:
            raise InputError("--replay-only asks no model. Leave it out, or --live and --record.")
        if options.record and self.path.exists():
            Recording(self.path)  # refuse another kind of file before anything is billed
        insisted = bool(options.recordings or self.only_replay) and not live
        wanted = insisted or (usual.exists() and not live)
        self.recording = Recording(self.path) if wanted else Recording()

        recorded = self.recording.models
        self.replays = insisted or (bool(recorded) and options.model in [*recorded, None])
        self.model = self._open(recorded[0] if recorded and not options.model else None)

    def _open(self, recorded: str | None) -> Model:
        """Recordings bring their model's name, but only a model that was named is ever billed."""
        try:
            model = model_from(self.options, recorded)
        except SetupError as error:  # with everything recorded, nobody needs a key
            if not self.replays:
                raise
            name = self.options.model or recorded or ""
            model = Model(name, partial(_fail, error), dict(self.options.param))
        self.only_replay |= bool(recorded) and not model.embedded
        return model

    def for_trial(self, case_id: str, trial: int = 0, model: Model | None = None) -> Model:
        model = model or self.model
        if self.replays and model.embedded:
            model = replace(model, backend=partial(self._or_a_miss, case_id, model.backend))
        on_miss, take = partial(self._on_miss, case_id), self._take(case_id, trial)
        return self.recording.wrap(model, trial, on_miss, domain=self.domain, take=take)

    def keep(self, result: Result) -> Result:
        """With --record, store a trial as it ends. One that broke off replaces nothing."""
        if self.options.record and result.run.outcome == "error":
            warn(f"{result.case_id} ended in an error, so it was not recorded.")
        elif self.options.record:
            with self._saving:
                self.recording.save(self.path, True, take=self._take(result.case_id, result.trial))
        return result

    def _take(self, case_id: str, trial: int) -> str:
        """Names what a new recording replaces: this trial of this case, asked the same way."""
        how = [self.domain, self.model.name, self.model.params, trial]
        if self.options.cases:  # another file may use the same ids
            how.append(self.options.cases.name)
        return f"{case_id} {sha256(json.dumps(how, sort_keys=True).encode()).hexdigest()[:12]}"

    def _on_miss(self, case_id: str, why: str) -> None:
        if self.only_replay:
            refuse_miss(why)
        if self.replays and case_id not in self._misses:
            self._misses[case_id] = why
            live = f"Asking {self.model.name} live."
            warn(f"{case_id}: A request is not in the recordings: {why}. {live}")

    def _or_a_miss(self, case_id: str, backend: Backend, request: Json) -> Json:
        """With no embedded model to ask, the cases that are recorded can still run."""
        try:
            return backend(request)
        except SetupError as error:
            why = self._misses[case_id]
            raise RecordingMiss(f"This request is not in the recordings: {why}. {error}") from None


def _fail(error: Exception, request: Json) -> Json:
    raise error
