"""A text's meaning as 384 numbers, from all-MiniLM-L6-v2 (Apache-2.0) run through ONNX."""

from functools import cache
from typing import Any

from agent.model import SetupError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"  # 90 MB, downloaded on first use


def embed(text: str) -> list[float]:
    import numpy as np

    tokenizer, session = _load()
    ids = np.array([tokenizer.encode(text, padding=None).ids[:256]], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    vector = session.run(None, inputs)[0][0].mean(axis=0)  # the mean over the tokens
    return [float(number) for number in vector / np.linalg.norm(vector)]


@cache
def _load() -> tuple[Any, Any]:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    try:
        words, weights = (
            hf_hub_download(REPOSITORY, n) for n in ("tokenizer.json", "onnx/model.onnx")
        )
    except Exception as error:  # the network, the hub and the disk each have errors of their own
        raise SetupError(f"The memory needs {REPOSITORY}: {str(error)[:200]}") from None
    return Tokenizer.from_file(words).compile(), InferenceSession(weights)
