"""Choosing a model. `seam.py` says what one is; the other files here are ways to reach one."""

from dataclasses import replace
from functools import partial

from agent.model import embedded
from agent.model.seam import (
    DEFAULT_MODEL,
    Backend,
    Json,
    Model,
    ModelError,
    SetupError,
    TooLong,
    text_of,
)

__all__ = [
    "Backend",
    "Json",
    "Model",
    "ModelError",
    "SetupError",
    "TooLong",
    "open_model",
    "text_of",
]


def open_model(
    name: str | None = None,
    params: Json | None = None,
    timeout: float = 60,
    threads: int | None = None,
) -> Model:
    """With no name, the embedded model. A key alone must not run up a bill."""
    model = Model(name or DEFAULT_MODEL, partial(embedded.complete, threads=threads), params or {})
    if model.embedded:
        return replace(model, fingerprint=embedded.fingerprint)
    from agent.model.hosted import connect  # the SDK is slow to import

    return replace(model, backend=connect(timeout))
