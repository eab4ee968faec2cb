"""Fetch an embedded model from its publisher, and keep it in the engine's format."""

import sys
from argparse import Namespace
from errno import EACCES, ENOSPC, EROFS
from pathlib import Path
from urllib.request import getproxies

import huggingface_hub as hub
from filelock import FileLock

from agent.model.seam import DEFAULT_MODEL, EMBEDDED_MODELS, SetupError
from tools.files import InputError

# Each one's revision, and its size in GB. Both are HuggingFaceTB's, under Apache-2.0.
_CHECKPOINTS = {
    "SmolLM3-3B": ("fcdab600285a1a9288ed2b08a38e2499bb9cca79", 6.2),
    "SmolLM2-1.7B-Instruct": ("31b70e2e869a7173562077fd711b654946d38674", 3.4),
}
_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model*.safetensors"]
# Raise this when `convert` comes to write another file. It is noted beside each converted model.
_CONVERSION = b"2"


def main(options: Namespace) -> int:
    name = getattr(options, "model", None) or DEFAULT_MODEL
    if name not in EMBEDDED_MODELS:
        raise InputError(
            f"--model: {name} is not embedded. Choose from {', '.join(EMBEDDED_MODELS)}."
        )
    print(f"The embedded model is ready: {model_file(name)}")
    return 0


def cache_folder() -> Path:
    return Path(hub.cached_assets_path("support-agent"))


def is_ready(name: str = DEFAULT_MODEL) -> bool:
    """Whether the model is here, as this release converts it. Never starts a download."""
    note = cache_folder() / f"{name}.conversion"
    return _file(name).exists() and note.exists() and note.read_bytes().strip() == _CONVERSION


def model_file(name: str = DEFAULT_MODEL) -> Path:
    """The converted model. It gets its name only once it is whole, so Ctrl-C is always safe."""
    target = _file(name)
    if is_ready(name):
        return target
    checkpoint, _, quantisation = name.rpartition("-")
    repository, (revision, size) = f"HuggingFaceTB/{checkpoint}", _CHECKPOINTS[checkpoint]
    if target.exists():
        plan = (
            f"Converting {target} again, once: another release made it, and this release's prompts "
            f"and recordings need its own conversion. That takes {repository} ({size} GB), which "
            "is downloaded unless it is still in the Hugging Face cache."
        )
    else:
        plan = (
            f"First use: downloading {repository} ({size} GB) from Hugging Face, "
            f"then converting it to {target}."
        )
    print(plan, "Ctrl-C is safe, but a file that was not finished starts again.", file=sys.stderr)
    try:
        from support_extras.engine._convert import convert

        with FileLock(target.with_suffix(".lock")):
            if not is_ready(name):
                folder = hub.snapshot_download(repository, revision=revision, allow_patterns=_FILES)
                convert(Path(folder), target.with_suffix(".part"), quantisation)
                target.with_suffix(".part").replace(target)
                target.with_suffix(".conversion").write_bytes(_CONVERSION)
    except Exception as error:  # the network, the hub and the disk each have errors of their own
        advice = f"{_advice(error)}, then run: support-agent download --model {name}"
        if target.exists():
            advice += f"\nUntil then, the earlier file runs with --model {target}"
        cause = " ".join(str(error).split())[:200]
        raise SetupError(f"Could not get {repository}: {cause} {advice}") from None
    return target


def _advice(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        return 'In the project\'s folder run pip install -e ".[local]"'
    if isinstance(error, ImportError):
        return "Install the library that this names"
    if getattr(error, "errno", None) in (ENOSPC, EACCES, EROFS):
        return "Make room on the disk, or set HF_HOME to a folder that you can write to"
    if hub.constants.HF_HUB_OFFLINE:
        return "Unset HF_HUB_OFFLINE"
    if {"https", "all"} & set(getproxies()):  # the hub reports a proxy's refusal as no connection
        return "Check that the proxy in HTTPS_PROXY or ALL_PROXY lets you reach Hugging Face"
    return "Check the network and the disk"


def _file(name: str) -> Path:
    return cache_folder() / f"{name}.gguf"
