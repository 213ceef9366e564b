"""Downloads a small Llama-architecture model from Hugging Face and writes it as GGUF: convert.py REPO OUT."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

repo, out = sys.argv[1:]


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(repo, name)).read_bytes()


config = json.loads(fetch("config.json"))
tokenizer = json.loads(fetch("tokenizer.json"))
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(out, "llama")
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)

weights = fetch("model.safetensors")
header_end = 8 + int.from_bytes(weights[:8], "little")
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, entry in json.loads(weights[8:header_end]).items():
    if name == "__metadata__":
        continue
    start, end = (header_end + offset for offset in entry["data_offsets"])
    # NumPy has no bfloat16, which is the upper half of a float32.
    assert entry["dtype"] == "BF16"
    halves = np.frombuffer(weights[start:end], np.uint16)
    tensor = (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
    # llama.cpp pairs the rotary dimensions differently.
    if count := heads.get(name.split(".")[-2]):
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    name = names.get_name(name, try_suffixes=(".weight",))
    if tensor.ndim == 1:
        writer.add_tensor(name, tensor)
    else:
        writer.add_tensor(name, gguf.quantize(tensor, gguf.GGMLQuantizationType.Q8_0), raw_dtype=gguf.GGMLQuantizationType.Q8_0)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
