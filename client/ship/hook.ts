// Any intervention as a safetensors file and a Python module for Transformers. The module has only the parts that it needs.

import { range } from "../base/numbers.js";
import { unique } from "../base/records.js";
import type { Edit, Intervention } from "../interventions/intervention.js";
import type { RunRecord } from "../record/run-record.js";
import { encodeTensors } from "../vectors/files/safetensors.js";
import { splitByLayer } from "../vectors/layers.js";
import { unpackBlock } from "../vectors/low-rank.js";

const [MODULE_FILE, TENSOR_FILE] = ["steering.py", "steering.safetensors"];

/** What each kind of edit adds to `h`. `t` gives one of its tensors, and `p` is h·u. */
const CHANGES = {
  add: 'alpha * t("vector")',
  ablate: "-alpha * p * u",
  set: '(alpha * t("vector").norm() - p) * u',
  cap: '(p.clamp(max=alpha * t("vector").norm()) - p) * u',
  low_rank: 'alpha * (t("shift") + (h @ down.T + t("bias")) @ up)',
  low_rank_relu: 'alpha * (t("shift") + (h @ down.T + t("bias")).relu() @ up)',
};
type Kind = keyof typeof CHANGES;

const kindOf = ({ operation = "add", lowRank }: Edit): Kind =>
  lowRank ? (lowRank.relu ? "low_rank_relu" : "low_rank") : operation;

/** JSON's strings and numbers are also Python's. */
const python = (value: string | number | boolean): string =>
  typeof value === "boolean" ? (value ? "True" : "False") : JSON.stringify(value);

export function hookFiles(
  { edits, when, systemPrompt }: Intervention,
  { layerCount, hasChatTemplate }: Pick<RunRecord["model"], "layerCount" | "hasChatTemplate">,
): Record<string, string | Buffer> {
  const tensors: Record<string, Float32Array> = when ? { condition: when.direction } : {};
  const steps = edits.flatMap((edit, index) =>
    splitByLayer(edit).flatMap(({ layer, values }) => {
      const name = `${index}.${layer}`;
      const parts = edit.lowRank ? unpackBlock(values, edit.lowRank) : { vector: values };
      for (const [part, own] of Object.entries(parts)) tensors[`${name}.${part}`] = own;
      const how = [name, edit.alpha, edit.positions === "all", edit.keepNorm === true].map(python).join(", ");
      return (edit.everywhere ? range(layerCount) : [layer]).map((block) => `    (${block}, ${kindOf(edit)}, ${how}),`);
    }),
  );
  const isInside = edits.some(({ everywhere }) => everywhere === "inside");
  const source = `"""Steers a Transformers model as FaithSteer judged it. README.md has the verdict.

    with steering(model, tokenizer, [[{"role": "user", "content": "Hello"}]]) as inputs:
        output = model.generate(**inputs, max_new_tokens=64)
"""
${hasChatTemplate ? "import re\n" : ""}from contextlib import ExitStack, contextmanager
${hasChatTemplate ? "from datetime import date\n" : ""}from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file

TENSORS = load_file(Path(__file__).with_name("${TENSOR_FILE}"))
DEPTH = ${layerCount}
${systemPrompt === undefined ? "" : `SYSTEM_PROMPT = ${python(systemPrompt)}\n${WITH_PROMPT}`}

${unique(edits.map(kindOf)).map(functionOf).join("\n\n")}

# The block, the edit, the name of its tensors, its strength, whether it acts on the prompt too, and whether it keeps the norm.
EDITS = [
${steps.join("\n")}
]


def render(tokenizer, messages):
${hasChatTemplate ? CHAT_PROMPT : PLAIN_PROMPT}

def encode(tokenizer, texts):
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    options = dict(padding=True, padding_side="left", return_tensors="pt", return_token_type_ids=False)
    # A template may have written the first token already.
    has_bos = bool(tokenizer.bos_token) and texts[0].startswith(tokenizer.bos_token)
    return tokenizer(texts, add_special_tokens=not has_bos, **options)

${when ? conditionOf(when.layer, when.threshold) : ""}
@contextmanager
def steering(model, tokenizer, conversations):
    """Yields the model's inputs for these conversations, and steers it until the block ends."""
    blocks = next(m for m in model.get_decoder().modules() if isinstance(m, torch.nn.ModuleList) and len(m) == DEPTH)
    steered = torch.tensor([${when ? "fires(model, tokenizer, blocks, messages) for messages in" : "True for _ in"} conversations])
${systemPrompt === undefined ? "" : ADD_PROMPT}    inputs = encode(tokenizer, [render(tokenizer, messages) for messages in conversations]).to(model.device)
    start = inputs["input_ids"].shape[1] - 1

    def apply(edit, name, alpha, on_prompt, keeps_norm, _block, _args, output):
        whole = output[0] if isinstance(output, tuple) else output
        # A pass that is shorter than the prompt continues it from the cache.
        first = 0 if on_prompt or whole.shape[1] <= start else start
        rows = steered.repeat_interleave(len(whole) // len(steered)).to(whole.device)
        h = whole[rows, first:].float()
        new = h + edit(h, alpha, lambda part: TENSORS[f"{name}.{part}"].to(h.device))
        if keeps_norm:
            new = new * h.norm(dim=-1, keepdim=True) / new.norm(dim=-1, keepdim=True)
        whole[rows, first:] = new.to(whole.dtype)

    with ExitStack() as hooks:
        for block, *edit in EDITS:
            hooks.enter_context(blocks[block].register_forward_hook(partial(apply, *edit)))
${isInside ? INSIDE_BLOCKS : ""}        yield inputs
`;
  return { [MODULE_FILE]: source, [TENSOR_FILE]: encodeTensors({ metadata: { format: "pt" }, tensors }) };
}

function functionOf(kind: Kind): string {
  const setUp = kind.startsWith("low_rank")
    ? ['down, up = (t(part).view(-1, h.shape[-1]) for part in ("down", "up"))']
    : kind === "add"
      ? []
      : ['u = t("vector") / t("vector").norm()', "p = (h @ u).unsqueeze(-1)"];
  return `${[`def ${kind}(h, alpha, t):`, ...setUp, `return ${CHANGES[kind]}`].join("\n    ")}\n`;
}

// A block and its second norm are given the residual itself, so changing their input in place changes the residual.
const INSIDE_BLOCKS = `            norm = getattr(blocks[block], "post_attention_layernorm", getattr(blocks[block], "ln_2", None))
            for module in [blocks[0]] * (block == 0) + [norm] * (norm is not None) if edit[0] is ablate else []:
                before = lambda _module, args, edit=edit: apply(*edit, None, None, args[0])
                hooks.enter_context(module.register_forward_pre_hook(before))
`;

const WITH_PROMPT = `

def with_prompt(messages):
    texts = [m["content"] for m in messages if m["role"] == "system"] + [SYSTEM_PROMPT]
    return [{"role": "system", "content": "\\n\\n".join(texts)}] + [m for m in messages if m["role"] != "system"]
`;

const ADD_PROMPT = `    conversations = [with_prompt(messages) if is_on else messages for messages, is_on in zip(conversations, steered)]
`;

const CHAT_PROMPT = `    # It was judged with thinking off, and with this date in any template that shows one.
    pinned = lambda call: repr(date(2024, 7, 26).strftime(call[1]))
    template = re.sub(r"""strftime_now\\(\\s*["'](.*?)["']\\s*\\)""", pinned, tokenizer.get_chat_template())
    options = dict(enable_thinking=False, chat_template=template)
    return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, **options)
`;

const PLAIN_PROMPT = `    system = "".join(m["content"] + "\\n\\n" for m in messages if m["role"] == "system")
    turns = [m for m in messages if m["role"] != "system"]
    names = {"user": "Input", "assistant": "Response"}
    return "".join(f"{names[m['role']]}: {system * (i == 0)}{m['content']}\\n" for i, m in enumerate(turns)) + "Response:"
`;

function conditionOf(layer: number, threshold: number): string {
  return `
@torch.no_grad()
def fires(model, tokenizer, blocks, messages):
    """Whether the mean unsteered residual of the last user turn lies beyond the threshold."""
    variants = [messages] + [messages[:-1] + [{"role": "user", "content": text}] for text in "ab"]
    own, *others = (encode(tokenizer, [render(tokenizer, one)])["input_ids"][0].tolist() for one in variants)
    # The turn is the tokens that change when its text does.
    shared = lambda a, b: next((i for i, (x, y) in enumerate(zip(a, b)) if x != y), len(a))
    first = min(shared(own, other) for other in others)
    end = len(own) - min(shared(own[::-1], other[::-1]) for other in others)
    seen = []
    with blocks[${layer}].register_forward_hook(lambda _block, _args, output: seen.append(output)):
        model.get_decoder()(torch.tensor([own[:end]], device=model.device))
    residuals = (seen[0][0] if isinstance(seen[0], tuple) else seen[0])[0, first:]
    return bool(residuals.float().mean(0).cpu() @ TENSORS["condition"] > ${python(threshold)})

`;
}
