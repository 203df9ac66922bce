"""Usage: seeded_checkpoint.py FOLDER CONFIG_JSON. Writes a Llama checkpoint of seeded bf16 weights, a file a block."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM

folder, config = Path(sys.argv[1]), LlamaConfig(**json.loads(sys.argv[2]), architectures=["LlamaForCausalLM"])
generator = torch.Generator("cuda" if torch.cuda.is_available() else "cpu").manual_seed(0)
# Each block adds a small part of the residual, as in a trained model, so that rounding errors do not grow with depth.
damping = (2 * config.num_hidden_layers) ** -0.5
# Larger queries make attention select, so that a wrong mask or position shows in the scores.
GAINS = {"embed_tokens": config.hidden_size**0.5, "q_proj": 2, "o_proj": 2 * damping, "down_proj": damping}


def seeded(name, shape):
    noise = torch.randn(shape, generator=generator, device=generator.device)
    values = 1 + noise / 10 if len(shape) == 1 else noise * GAINS.get(name.split(".")[-2], 1) / shape[1] ** 0.5
    return values.bfloat16().cpu()


def file_of(name):
    return f"model-{name.split('.')[2] if '.layers.' in name else 'ends'}.safetensors"


with torch.device("meta"):
    shapes = {name: tensor.shape for name, tensor in LlamaForCausalLM(config).state_dict().items()}
config.save_pretrained(folder)
weight_map = {name: file_of(name) for name in shapes}
for file in dict.fromkeys(weight_map.values()):
    tensors = {name: seeded(name, shape) for name, shape in shapes.items() if weight_map[name] == file}
    save_file(tensors, folder / file, metadata={"format": "pt"})
(folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))

# Any text is read a byte at a time. The other tokens are made-up words, so that whatever the model writes has a text.
letters = sorted(pre_tokenizers.ByteLevel.alphabet())
words = letters + [f"Ġw{index}" for index in range(len(letters), config.vocab_size)]
tokenizer = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, []))
tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
tokenizer.save(str(folder / "tokenizer.json"))
(folder / "tokenizer_config.json").write_text("{}")
