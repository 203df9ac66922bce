"""The peers' process. It loads the model once, then answers each JSON line on stdin with one on stdout."""

import json
import sys
import time

import batched_generate
import batched_hook
import kv_reuse
import packaged
import torch
import transformers
from model import first_blocks, load_model
from passes import Pass

PEERS = {"steering-vectors": packaged.run, "batched hook": batched_hook.run, "KV reuse": kv_reuse.run}
BATCH_TOKENS = {"cpu": [256, 512, 1024, 2048, 4096], "cuda": [2048, 4096, 8192, 16384, 32768]}
TUNING_DEPTH_SHARE = 8


class Peers:
    def load(self, folder, threads, device, precision=None):
        if device == "cuda" and not torch.cuda.is_available():
            raise RuntimeError("FaithSteer runs on a GPU, but this PyTorch finds no CUDA device")
        torch.set_num_threads(threads)
        self.folder = folder
        self.model = load_model(folder, device, precision)
        return {
            "precision": str(self.model.dtype).removeprefix("torch."),
            "versions": f"PyTorch {torch.__version__}, Transformers {transformers.__version__}",
        }

    def assign(self, passes):
        self.passes = [Pass(self.model, **fields) for fields in passes]

    def tune(self, peer):
        """The fastest batch size on the assigned work. All blocks cost the same, so a few stand for the model."""
        sizes = BATCH_TOKENS[self.model.device.type]
        with self.few_blocks():
            self.time(peer, sizes[0])
            return min(sizes, key=lambda size: self.time_if_it_fits(peer, size))

    def run(self, peer, batch_tokens):
        seconds, readings = self.time(peer, batch_tokens)
        return {
            "seconds": seconds,
            "tokens": sum(one.tokens for one in readings),
            "passes": [one.to_json() for one in readings],
        }

    def run_in_float32(self, passes, **how):
        exact = Peers()
        exact.load(self.folder, torch.get_num_threads(), self.model.device.type, "float32")
        exact.assign(passes)
        return exact.run(**how)

    def tune_writing(self, max_new_tokens, **work):
        """The fastest way. So few blocks would end their answers anywhere, so all run to the full length."""
        lengths = {"min_new_tokens": max_new_tokens, "max_new_tokens": max_new_tokens}
        with self.few_blocks():
            return min(batched_generate.WAYS, key=lambda way: self.write(**work, **lengths, **way)["seconds"])

    def write(self, **work):
        start = time.perf_counter()
        answers = batched_generate.run(self.model, **work)
        return {"seconds": time.perf_counter() - start, "answers": answers}

    def few_blocks(self):
        return first_blocks(self.model, -(-len(self.model.model.layers) // TUNING_DEPTH_SHARE))

    def time(self, peer, batch_tokens):
        start = time.perf_counter()
        # Each pass ends by copying its results to the host, which waits for a GPU.
        readings = [one.finish() for one in PEERS[peer](self.model, self.passes, batch_tokens)]
        return time.perf_counter() - start, readings

    def time_if_it_fits(self, peer, batch_tokens):
        try:
            return self.time(peer, batch_tokens)[0]
        except torch.OutOfMemoryError:
            return float("inf")


peers = Peers()
replies, sys.stdout = sys.stdout, sys.stderr
with torch.inference_mode():
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(peers, method)(**arguments)), file=replies, flush=True)
