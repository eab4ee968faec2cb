"""Choosing a model. `seam.py` says what one is; the other files here are ways to reach one."""

from dataclasses import replace
from functools import partial

from agent.model import seam
from agent.model.seam import Backend, Json, Model, ModelError, SetupError, TooLong, text_of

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

# What the engine's wheels expect a system to have, by the words of the error when it does not.
_SYSTEM_LIBRARIES = {
    "libgomp": "Install OpenMP: the package libgomp1 on Debian and Ubuntu, libgomp elsewhere.",
    "DLL load failed": "Install Microsoft's Visual C++ Redistributable, or a newer one.",
}


def open_model(
    name: str | None = None,
    params: Json | None = None,
    timeout: float = 60,
    threads: int | None = None,
) -> Model:
    """With no name, the embedded model. A key alone must not run up a bill."""
    model = Model(name or seam.DEFAULT_MODEL, _embedded, params or {})
    if not model.embedded:
        from agent.model.hosted import hosted_model  # the SDK is slow to import

        return hosted_model(name, params, timeout)
    backend = partial(_embedded, threads=threads) if threads else _embedded
    return replace(model, backend=backend, named=bool(name), fingerprint=_fingerprint)


def _embedded(request: Json, threads: int | None = None) -> Json:
    try:
        from support_extras.engine.engine import complete
    except ModuleNotFoundError as error:
        raise SetupError(
            f"The embedded model is not installed ({error}). In the project's folder run "
            'pip install -e ".[local]", or name a hosted model with --model.'
        ) from None
    except (ImportError, OSError) as error:  # it is there, so pip cannot help
        advice = next((how for sign, how in _SYSTEM_LIBRARIES.items() if sign in str(error)), "")
        raise SetupError(
            f"The embedded model is installed, but this system cannot load it ({error}). "
            + (advice or "Mend that, or name a hosted model with --model.")
        ) from None
    return complete(request, threads)


def _fingerprint(request: Json) -> str:
    try:
        from support_extras.engine.transcript import fingerprint
    except ModuleNotFoundError:  # its recordings replay without the engine
        return ""
    return fingerprint(request)
