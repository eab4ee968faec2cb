"""Fetch an embedded model from its publisher, and keep it in the engine's format."""

import sys
from argparse import Namespace
from pathlib import Path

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


def model_file(name: str = DEFAULT_MODEL) -> Path:
    """The converted model. It gets its name only once it is whole, so Ctrl-C is always safe."""
    target = cache_folder() / f"{name}.gguf"
    if target.exists():
        return target
    checkpoint, _, quantisation = name.rpartition("-")
    repository, (revision, size) = f"HuggingFaceTB/{checkpoint}", _CHECKPOINTS[checkpoint]
    print(
        f"First use: downloading {repository} ({size} GB) from Hugging Face, then converting it "
        f"to {target}. Ctrl-C is safe, but a file that was not finished starts again.",
        file=sys.stderr,
    )
    try:
        from support_extras.engine._convert import convert

        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                folder = hub.snapshot_download(repository, revision=revision, allow_patterns=_FILES)
                convert(Path(folder), target.with_suffix(".part"), quantisation)
                target.with_suffix(".part").replace(target)
    except Exception as error:  # the network, the hub and the disk each have errors of their own
        raise SetupError(
            f"Could not get {repository}: {' '.join(str(error).split())[:200]} "
            f"Check the network and the disk, then run: support-agent download --model {name}"
        ) from None
    return target
