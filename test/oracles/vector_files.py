"""Writes test/vectors/files: one known vector, as NumPy, PyTorch, safetensors and gguf each save it.

    pip install torch safetensors gguf && python test/oracles/vector_files.py
"""

import dataclasses
from collections import OrderedDict
from pathlib import Path

import gguf
import numpy as np
import torch
from safetensors.torch import save_file

FILES = Path(__file__).parents[1] / "vectors/files"
# Exact in every type, with a value that is subnormal in float16.
VECTOR = torch.tensor([1.5, -2, 0.25, 96, -(2**-20), 0])
MATRIX = torch.stack([VECTOR * 2, VECTOR, VECTOR * 4])


@dataclasses.dataclass
class Wrapper:
    vector: torch.Tensor


def write_gguf(name, tensors, **options):
    writer = gguf.GGUFWriter(FILES / name, "controlvector", **options)
    writer.add_string("controlvector.model_hint", "llama")
    for key, values in tensors.items():
        writer.add_tensor(key, values.numpy().copy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


FILES.mkdir(parents=True, exist_ok=True)
for name, array in {
    "f16": VECTOR.numpy().astype("<f2"),
    "f64-big-endian": VECTOR.numpy().astype(">f8"),
    "batch-of-one": VECTOR.numpy()[None, None],
    "column-major": np.asfortranarray(MATRIX.numpy()),
    "integers": np.arange(6),
    "objects": np.array({"layer": 1}),
    "nan": np.array([1, np.nan]),
    "too-large": np.array([1, 1e300]),
    "zeros": np.zeros(6),
}.items():
    np.save(FILES / f"{name}.npy", array)
np.savez_compressed(FILES / "named.npz", honest=VECTOR.numpy(), other=MATRIX[0].numpy())

for name, value in {
    "bf16": VECTOR.bfloat16(),
    "f64-parameter": torch.nn.Parameter(VECTOR.double()),
    "strided-slice": MATRIX.T.contiguous().half()[:, 1],
    "by-layer": {2: MATRIX[0], 5: MATRIX[1], 6: MATRIX[2]},
    "state-dict": OrderedDict(vector=VECTOR, steps=20, rate=0.5, tags=["a", "b"]),
    "object": Wrapper(VECTOR),
}.items():
    torch.save(value, FILES / f"{name}.pt")
# As wide as the tiny models, so that a run can judge it.
torch.save(torch.arange(64.0).sin(), FILES / "tiny.pt")
torch.save(VECTOR, FILES / "protocol-4.pt", pickle_protocol=4)
torch.save(VECTOR, FILES / "old.pt", _use_new_zipfile_serialization=False)

save_file({"v": VECTOR.bfloat16()}, FILES / "bf16.safetensors")
save_file({"layer.5": VECTOR.half(), "layer.10": MATRIX[0], "steps": torch.arange(2)}, FILES / "by-layer.safetensors")

write_gguf("layers.gguf", {"direction.10": MATRIX[2], "direction.1": VECTOR * 0, "direction.2": MATRIX[0], "direction.5": VECTOR.half()})
write_gguf("big-endian.gguf", {"direction.5": VECTOR}, endianess=gguf.GGUFEndian.BIG)
write_gguf("ragged.gguf", {"direction.1": VECTOR, "direction.2": VECTOR[:4]})
write_gguf("model.gguf", {"token_embd.weight": MATRIX})

torch.save(MATRIX, FILES / "evil_response_avg_diff.pt")
torch.save(MATRIX.double()[1], FILES / "view.pt")
np.savez(FILES / "params.npz", W_enc=MATRIX.T.numpy(), W_dec=MATRIX.numpy(), threshold=np.ones(3))
np.savez_compressed(FILES / "params-compressed.npz", w_enc=MATRIX.T.numpy(), w_dec=MATRIX.numpy())
save_file({"W_enc": MATRIX.T.contiguous(), "W_dec": MATRIX.bfloat16(), "b_dec": VECTOR}, FILES / "sae.safetensors")

# Autoencoders whose decoder is a linear layer, with a feature in each column.
SQUARE = torch.cat([MATRIX, MATRIX * 8])
for name, features, decoder in [
    ("ae", MATRIX, MATRIX.T.contiguous()),
    ("ae-square", SQUARE, SQUARE.T.contiguous()),
    ("ae-transposed-view", SQUARE, SQUARE.T),
    ("ae-in-rows", MATRIX, MATRIX),
]:
    encoder = {"encoder.weight": features * 3, "encoder.bias": torch.ones(len(features))}
    torch.save(OrderedDict({"bias": VECTOR * 2, **encoder, "decoder.weight": decoder}), FILES / f"{name}.pt")
save_file({"decoder.weight": SQUARE.T.contiguous().bfloat16()}, FILES / "ae-square.safetensors")
