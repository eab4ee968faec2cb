"""The way to the model that runs on this computer. Its engine is an extra, and may be missing."""

from agent.model.seam import Json, SetupError


def complete(request: Json, threads: int | None = None) -> Json:
    try:
        from support_extras.engine import engine
    except ModuleNotFoundError as error:
        raise SetupError(
            f"The embedded model is not installed ({error}). In the project's folder run "
            'pip install -e ".[local]", or name a hosted model with --model.'
        ) from None
    except (ImportError, OSError) as error:  # it is there, so pip cannot help
        raise SetupError(
            f"The embedded model is installed, but this system cannot load it ({error}). It needs "
            "OpenMP on Linux (libgomp1 or libgomp), and the Visual C++ Redistributable on Windows."
        ) from None
    return engine.complete(request, threads)


def fingerprint(request: Json) -> str:
    try:
        from support_extras.engine.transcript import fingerprint
    except ModuleNotFoundError:  # its recordings replay without the engine
        return ""
    return fingerprint(request)
