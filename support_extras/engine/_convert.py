"""A publisher's checkpoint as GGUF, the engine's format, with its weights in 8 or 4 bits."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
from rich.console import Console
from rich.progress import track
from safetensors import safe_open

# A checkpoint's `model_type` is llama.cpp's name for it too. This is how each splits text.
# Only "llama-bpe" honours SmolLM3's `ignore_merges`, which keeps a known word as one token.
_PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "llama-bpe"}


def convert(folder: Path, target: Path, quantisation: str = "Q8_0") -> None:
    """For SmolLM2 and SmolLM3, which are both shaped like Llama."""
    config = json.loads((folder / "config.json").read_bytes())
    _check_shards(folder)
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, folder, config)
    _add_weights(writer, folder, config, gguf.GGMLQuantizationType[quantisation])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _check_shards(folder: Path) -> None:
    """A download that broke off can leave a snapshot with only some of its files."""
    found = sorted(folder.glob("model*.safetensors"))
    total = found[0].stem.partition("-of-")[2] if found else ""  # model-00001-of-00002
    if len(found) != int(total or 1):
        raise OSError(f"{len(found)} of its {int(total or 1)} files of weights were downloaded.")


def _add_tokenizer(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(ids, key=ids.get)

    def kind(token: str) -> Any:
        if token not in added:
            return gguf.TokenType.NORMAL
        return gguf.TokenType.CONTROL if added[token]["special"] else gguf.TokenType.USER_DEFINED

    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kind(token) for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    chat = json.loads((folder / "tokenizer_config.json").read_bytes())
    writer.add_chat_template(chat.get("chat_template") or _SMOLLM3_TEMPLATE)


def _add_weights(writer: Any, folder: Path, config: dict[str, Any], bits: Any) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for file in sorted(folder.glob("model*.safetensors")):
        with safe_open(file, "np") as weights:
            for key in track(weights.keys(), "Converting", console=Console(stderr=True)):
                tensor = weights.get_tensor(key).astype("float32")
                if count := heads.get(key.split(".")[-2]):
                    # llama.cpp rotates neighbouring rows where the checkpoint rotates two halves.
                    halves = tensor.reshape(count, 2, -1, tensor.shape[1])
                    tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
                name = names.get_name(key, try_suffixes=(".weight",))
                if tensor.ndim == 2:
                    # The embeddings are the output layer too, where 4 bits cost far more.
                    kind = gguf.GGMLQuantizationType.Q8_0 if name == "token_embd.weight" else bits
                    writer.add_tensor(name, gguf.quants.quantize(tensor, kind), raw_dtype=kind)
                else:
                    writer.add_tensor(name, tensor)


# The publisher's template thinks at length and prints today's date, so no reply could be replayed.
_SMOLLM3_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.role == 'assistant' %}<think>\n\n</think>\n{% endif %}"
    "{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n\n</think>\n{% endif %}"
)
