"""`--trials`: running a case several times. The embedded model is greedy, so it has to sample."""

from argparse import Namespace
from dataclasses import replace
from zlib import crc32

from agent.model import Model
from eval.replay import Replies


def sampled(model: Model, seed: int) -> Model:
    if not model.embedded:
        return model
    params = {"temperature": 0.7} | model.params
    return replace(model, params=params | {"seed": params.get("seed", 0) + seed})


def as_run(model: Model, options: Namespace, seed: int = 0) -> Model:
    """With no seed, it has just the parameters that its trials share."""
    return sampled(model, seed) if options.trials > 1 else model


def for_trial(replies: Replies, model: Model, case_id: str, trial: int) -> Model:
    # A seed of its own, or the cases of one trial would be lucky or unlucky together.
    seed = crc32(f"{case_id} {trial}".encode()) // 2
    return replies.for_trial(case_id, trial, as_run(model, replies.options, seed))
