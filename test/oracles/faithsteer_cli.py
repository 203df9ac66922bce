"""Runs the built CLI, and reads what it exports."""

import json
import subprocess
from pathlib import Path

BIN = Path(__file__).parents[2] / "cli/bin.js"
LAYER = 15
# The clean prompts of a few items are enough to compare probabilities.
FEW = ["--precision", "f32", "--threads", 1, "--limit", 12]
CLEAN_ONLY = ["--stressors", "none", "--controls", "none", "--capability", "none"]


def faithsteer(*args):
    done = subprocess.run(["node", BIN, *map(str, args), "--json"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def export_splits(folder, *flags):
    """The extraction and test items of the starter suite's first behaviour."""
    [task] = faithsteer("export", "activations", *flags, "--layer", LAYER, "--to", folder)["tasks"]
    files = [folder / task["folder"] / f"{split}.jsonl" for split in ("extraction", "test")]
    return [[json.loads(line) for line in file.read_text().splitlines()] for file in files]


def compare(name, result, base, steered):
    """Prints how far another tool's p(target) is from ours, and fails unless that is small beside the shift."""
    largest = lambda a, b: max(abs(x - y) for x, y in zip(a, b, strict=True))
    shift, gap = largest(result["steered"]["p"], result["base"]["p"]), largest(result["steered"]["p"], steered)
    print(
        f"{name}: α {result['alpha']}, dose {result['trust']['dose']:.3f}, largest shift {shift:.4f}, "
        f"largest gap {gap:.4f} steered and {largest(result['base']['p'], base):.4f} unsteered"
    )
    assert gap < min(0.01, shift / 10)
