"""Where an eval's replies come from: the recordings, the live model, or one and then the other."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from zlib import crc32

from agent.model import Backend, Json, Model, SetupError
from agent.model.recording import Recording, RecordingMiss, refuse_miss
from agent.terminal import warn
from eval.runner import Result
from support_extras.commands.options import model_from
from support_extras.evals.results import digest, on_result, stored_agent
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
        self.only_replay = getattr(options, "replay_only", False)
        live = options.live or options.record
        if live and self.only_replay:
            raise InputError("--replay-only asks no model. Leave it out, or --live and --record.")
        wanted = options.recordings or self.only_replay or usual.exists()
        self.recording = Recording(self.path) if wanted and not live else Recording()
        recorded = self.recording.models
        self.replays = bool(recorded) and (options.model in recorded | {None})
        self.replays |= bool(options.recordings or self.only_replay) and not live
        own = min(recorded) if len(recorded) == 1 and not options.model else None
        self.model = self._open(own)
        # A file goes on with the agent that began it.
        agent = stored_agent(getattr(options, "out", None))
        if agent is None and options.record and options.only and self.path.exists():
            agent = Recording(self.path).agent_for(self.model)
        if agent is None:
            agent = self.recording.agent_for(self.model)
        if self.model.agent == "loop":  # unless --flow has chosen
            self.model = replace(self.model, agent=agent)
        self._announce_miss = cache(self._on_miss)

    def _open(self, own: str | None) -> Model:
        """Recordings bring their model's name, but only a model that was named is ever billed."""
        options = self.options
        try:
            model = model_from(options, own)
        except SetupError as error:  # with everything recorded, nobody needs a key
            if not self.replays:
                raise
            model = Model(options.model or own or "", _failing(error), dict(options.param))
        if model.embedded:
            return model
        self.only_replay |= bool(own)
        return model

    def for_trial(self, case_id: str, trial: int, model: Model | None = None) -> Model:
        model = replace(model or self.model, agent=self.model.agent)
        if self.options.trials > 1:
            # A seed of its own, or the cases of one trial would be lucky or unlucky together.
            own = crc32(f"{case_id} {trial}".encode()) // 2
            model = model.sampled(own if self.domain else trial)
        take = self._take(case_id, trial)
        if self.replays and model.embedded:
            model = replace(model, backend=partial(_or_a_miss, model.backend))
        on_miss = partial(self._announce_miss, case_id)
        return self.recording.wrap(model, trial, on_miss, domain=self.domain, take=take)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """With --record, store each trial as it ends. One that breaks off replaces nothing."""
        if not self.options.record:
            yield
            return
        if self.path.exists():
            Recording(self.path)  # refuse another kind of file before anything is billed
        recorded: list[bool] = []

        def keep(result: Result) -> None:
            recorded.append(result.run.outcome != "error")
            if recorded[-1]:
                self.recording.save(self.path, True, take=self._take(result.case_id, result.trial))

        token = on_result.set(keep)
        try:
            yield
        finally:
            on_result.reset(token)
            errors = "" if all(recorded) else f" Left out, as errors: {recorded.count(False)}."
            warn(f"Recorded in {self.path}: {sum(recorded)} of the trials.{errors}")

    def _take(self, case_id: str, trial: int) -> str:
        """Names what a new recording may replace: this trial of this case, asked the same way."""
        model = self.model
        model = model.sampled(0) if self.options.trials > 1 else model
        return f"{case_id} {digest([self.domain, model.name, model.params, trial])}"

    def _on_miss(self, case_id: str) -> None:
        if self.only_replay:
            refuse_miss()
        if self.replays:
            warn(f"{case_id}: A request is not in the recordings. Asking {self.model.name} live.")


def _or_a_miss(backend: Backend, request: Json) -> Json:
    """With no embedded model to ask, the cases that are recorded can still run."""
    try:
        return backend(request)
    except SetupError as error:
        raise RecordingMiss(f"This request is not in the recordings. {error}") from None


def _failing(error: Exception) -> Backend:
    def backend(request: Json) -> Json:
        raise error

    return backend
