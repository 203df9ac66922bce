// An engine whose model takes no time. The tap, the step runner and the reading of logits are the real ones.
import koffi from "koffi";
import { randomDirection } from "../../dist/client/base/algebra.js";
import { range } from "../../dist/client/base/numbers.js";
import { answerCalls, stepMethod } from "../../dist/server/engine/answer-calls.js";
import { createCpuMath } from "../../dist/server/engine/cpu-math.js";
import { defaultThreads } from "../../dist/server/engine/default-threads.js";
import { openDevices } from "../../dist/server/engine/devices.js";
import { Softmax } from "../../dist/server/engine/softmax.js";
import { StepRunner } from "../../dist/server/engine/step-runner.js";
import { Tap } from "../../dist/server/engine/tap.js";
import { seededDraws } from "../synthetic.js";
import { FACTS, LIMITS } from "./shape.js";

const NODES_PER_BLOCK = 31;
const [F32, ROWS_OFFSET] = [0, 24];
const { width, layerCount, vocabularySize } = FACTS;
const { libraries } = openDevices("cpu");
const { base } = libraries;

/** Named nodes in ggml's memory, which all view one block of seeded residuals. */
function makeGraph() {
  const parameters = koffi.struct({ bytes: "size_t", memory: "void*", noAlloc: "bool" });
  const context = base.func("ggml_init", "void*", [parameters])({ bytes: 1 << 20, memory: null, noAlloc: true });
  const newMatrix = base.func("void* ggml_new_tensor_2d(void*, int, int64_t, int64_t)");
  const matrix = newMatrix(context, F32, width, LIMITS.rows);
  const logits = newMatrix(context, F32, vocabularySize, LIMITS.sequences);
  const view = base.func("void* ggml_view_tensor(void*, void*)");
  const name = base.func("void* ggml_set_name(void*, const char*)");
  const blocks = range(layerCount).map((layer) => ({
    inner: range(NODES_PER_BLOCK - 1).map((node) => name(view(context, matrix), `node_${node}-${layer}`)),
    output: name(view(context, matrix), `l_out-${layer}`),
  }));
  const head = [name(view(context, matrix), "result_norm"), name(logits, "result_output")];
  const memory = base.func("void* ggml_backend_cpu_buffer_type()")();
  base.func("void* ggml_backend_alloc_ctx_tensors_from_buft(void*, void*)")(context, memory);
  const set = base.func("void ggml_backend_tensor_set(void*, void*, size_t, size_t)");
  const values = randomDirection(width * LIMITS.rows, "residuals");
  set(matrix, values, 0, values.byteLength);
  // A row for each output, so that none is in the processor's cache. No logit is too small to count.
  const draw = seededDraws("logits");
  const row = Float32Array.from({ length: vocabularySize }, () => 8 * draw()).fill(18, 32, 36);
  for (const output of range(LIMITS.sequences)) set(logits, row, output * row.byteLength, row.byteLength);
  return [...blocks, ...head.map((output) => ({ inner: [], output }))];
}

const blocks = makeGraph();
const math = createCpuMath(libraries, width);
const tap = new Tap(libraries, math, width, layerCount, LIMITS.rows, FACTS.architecture);
// Through C and back, as llama.cpp calls it.
const onNode = koffi.decode(tap.callback, koffi.proto("bool", ["void*", "bool", "void*"]));
const context = {
  editCache() {},
  decode(runs, outputRows) {
    const rows = runs.reduce((total, { tokens }) => total + tokens.length, 0);
    for (const [layer, { inner, output }] of blocks.entries()) {
      koffi.encode(output, ROWS_OFFSET, "int64_t", layer >= layerCount - 1 ? outputRows.length : rows);
      for (const node of inner) onNode(node, true, null);
      if (onNode(output, true, null) && !onNode(output, false, null)) return;
    }
  },
};
const runner = new StepRunner(context, tap, math, new Softmax(libraries, vocabularySize, defaultThreads()), FACTS);
const headRow = randomDirection(width, "head");
runner.head = (normed) => math.dot(normed, headRow);
answerCalls({ open() {}, step: stepMethod((step) => runner.run(step)) });
