"""The eval through a real llama.cpp server: python -m tests.benchmarks.server GGUF [EVAL OPTIONS]

GGUF is the file that `support-agent download` names. To the agent this is any hosted model: it gets
no examples and no grammar, and the server parses its tool calls. AGENT_API chooses the protocol.
"""

import os
import secrets
import sys
from pathlib import Path

from eval.__main__ import main

NAME = "SmolLM3-on-llama.cpp"
OPTIONS = ["--model", NAME, "--timeout=600", "--param=temperature=0", "--param=max_tokens=120"]


def serve(gguf):
    """llama.cpp's own server, on a loopback port until it is dropped, and the settings for it."""
    from support_extras.engine.engine import xllamacpp

    params, key = xllamacpp.CommonParams(), secrets.token_hex(16)
    params.model.path, params.api_keys = str(gguf), [key]
    params.chat_template = Path(__file__).with_name("smollm3.jinja").read_text(encoding="utf-8")
    params.n_ctx, params.n_parallel, params.verbosity = 4096, 1, 0
    # For speed on a CPU, as in support_extras/engine/engine.py.
    params.flash_attn_type = 0
    guess = xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
    params.speculative.types = [guess]
    params.speculative.ngram_simple.size_n = 3
    params.speculative.ngram_simple.size_m = 7
    server = xllamacpp.Server(params)
    return server, {"OPENAI_BASE_URL": f"{server.listening_address}/v1", "OPENAI_API_KEY": key}


if __name__ == "__main__":
    server, settings = serve(sys.argv[1])
    os.environ.update(settings)
    sys.exit(main([*OPTIONS, *sys.argv[2:]]))
