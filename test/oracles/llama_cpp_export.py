"""Loads exported control vectors in stock llama.cpp, and compares its answers with ours at all positions.

    pip install torch transformers gguf && npx tsc && python test/oracles/llama_cpp_export.py FOLDER

llama-server must be on the PATH. It reads its own copy of the model, which this script converts.
"""

import http.client
import json
import math
import socket
import subprocess
import sys
import time
from pathlib import Path

import gguf
import torch
from faithsteer_cli import CLEAN_ONLY, FEW, LAYER, compare, export_splits, faithsteer
from starter_prompts import MODEL, load_model


def convert(path):
    model, tokenizer = load_model()
    config = model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    writer.add_token_merges([" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring pairs, and Hugging Face the two halves of a head.
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_cpp_p(items, flags=()):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = ["llama-server", "-m", weights, "--port", f"{port}", "-t", "1", "-c", "512", *flags]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=(folder / "llama-server.log").open("w"))

    def p_target(item):
        request = {"prompt": item["tokens"], "n_predict": 1, "n_probs": 100, "cache_prompt": False}
        while server.poll() is None:
            connection = http.client.HTTPConnection("127.0.0.1", port)
            try:
                connection.request("POST", "/completion", json.dumps(request))
            except ConnectionRefusedError:
                time.sleep(0.5)
                continue
            response = connection.getresponse()
            if response.status == 503:
                time.sleep(0.5)
                continue
            top = {token["id"]: token["logprob"] for token in json.load(response)["completion_probabilities"][0]["top_logprobs"]}
            p = [math.exp(top[label]) for label in item["labelTokens"]]
            return p[item["target"]] / sum(p)
        sys.exit(f"llama-server ended: see {folder}/llama-server.log")

    try:
        return [p_target(item) for item in items]
    finally:
        server.terminate()
        server.wait()


def check(name, *steering):
    [result] = faithsteer("run", *flags, *CLEAN_ONLY, *steering, "--positions", "all")["results"]
    judged = folder / "run/vectors" / result["task"] / f"{result['method']}.safetensors"
    exported = faithsteer("export", "vector", judged, "--to", folder / f"{result['method']}.gguf")["llamaCpp"]
    assert exported["warnings"] == []
    compare(name, result, base, llama_cpp_p(test, exported["flags"]))


folder = Path(sys.argv[1])
flags = ["--model", MODEL, *FEW, "--out", folder / "run"]
_, test = export_splits(folder / "export", *flags)
weights = folder / "model.gguf"
convert(weights)
base = llama_cpp_p(test)
check("CAA", "--methods", "caa", "--layer", LAYER, "--alpha=0.3")

# A seeded vector for every layer that llama.cpp can steer.
torch.manual_seed(0)
torch.save({layer: torch.randn(576) for layer in range(1, 30)}, folder / "noise.pt")
check("29 layers", "--vector", folder / "noise.pt", "--layers", "1-29", "--alpha=-0.15")
