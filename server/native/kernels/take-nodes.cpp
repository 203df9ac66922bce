// Takes large products and attention from ggml's CPU back end, whose source stays unchanged: the linker's --wrap puts
// these two functions in the place of those through which ggml offers each node to its own accelerators.
#include "traits.h"

static bool takesProductsOf[GGML_TYPE_COUNT];

/** No product is taken until this says so. */
extern "C" void faithsteer_take_products(bool ofF16, bool ofBf16) {
  takesProductsOf[GGML_TYPE_F16] = ofF16;
  takesProductsOf[GGML_TYPE_BF16] = ofBf16;
}

extern "C" bool __real_ggml_cpu_extra_work_size(int threads, const ggml_tensor* node, size_t* bytes);
extern "C" bool __real_ggml_cpu_extra_compute_forward(ggml_compute_params* call, ggml_tensor* node);

#if defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#include "attention.h"
#include "vector-product.h"
#ifdef __AMX_BF16__
#include "amx-product.h"
#endif

namespace {

// With fewer, a product only waits for memory, and ggml's reads it well.
constexpr int FEWEST_TOKENS = 5;
constexpr int ALIGNMENT = 64;

ProductShape shapeOf(const ggml_tensor* node) { return {node->src[0]->ne[0], node->ne[0], ggml_nrows(node)}; }

bool takesProduct(const ggml_tensor* node) {
  if (node->op != GGML_OP_MUL_MAT) return false;
  const ggml_tensor *weights = node->src[0], *tokens = node->src[1];
  const ProductShape shape = shapeOf(node);
  return takesProductsOf[weights->type] && ggml_is_matrix(weights) && ggml_is_contiguous_rows(weights) &&
         tokens->type == GGML_TYPE_F32 && ggml_is_contiguous(tokens) && ggml_is_contiguous(node) &&
         shape.inputs % ProductShape::LINE == 0 && shape.tokens >= FEWEST_TOKENS;
}

bool takesAttention(const ggml_tensor* node) {
  if (node->op != GGML_OP_FLASH_ATTN_EXT) return false;
  const ggml_tensor *queries = node->src[0], *keys = node->src[1], *values = node->src[2], *mask = node->src[3];
  const bool hasAlibi = ggml_get_op_params_f32(node, 1) != 0, hasSoftCap = ggml_get_op_params_f32(node, 2) != 0;
  const bool hasSinks = node->src[4];
  return !hasAlibi && !hasSoftCap && !hasSinks && mask && mask->type == GGML_TYPE_F16 && ggml_is_matrix(mask) &&
         queries->type == GGML_TYPE_F32 && queries->ne[3] == 1 && keys->type == GGML_TYPE_F16 &&
         values->type == GGML_TYPE_F16 && keys->ne[2] == values->ne[2] && keys->ne[1] % LANES == 0 &&
         keys->ne[0] % LANES == 0 && values->ne[0] % LANES == 0;
}

template <typename Value> Heads<Value> headsOf(const ggml_tensor* tensor, int rowAxis = 1, int headAxis = 2) {
  const auto stride = [=](int axis) { return int64_t(tensor->nb[axis] / sizeof(Value)); };
  return {(Value*)tensor->data, stride(rowAxis), stride(headAxis)};
}

Attention attentionOf(const ggml_tensor* node) {
  const ggml_tensor *queries = node->src[0], *keys = node->src[1], *values = node->src[2];
  return {queries->ne[1], keys->ne[1], queries->ne[2], keys->ne[2], keys->ne[0], values->ne[0],
          ggml_get_op_params_f32(node, 0), headsOf<const float>(queries), headsOf<const F16>(keys),
          headsOf<const F16>(values), headsOf<const F16>(node->src[3]), headsOf<float>(node, 2, 1)};
}

float* scratchOf(const ggml_compute_params* call) { return (float*)roundUp((intptr_t)call->wdata, ALIGNMENT); }

/** Waits for all threads. Each then takes the next block as it comes free, so a slow one holds none back. */
template <typename Work> void shareBlocks(const ggml_compute_params* call, int64_t blocks, Work work) {
  if (call->ith == 0) ggml_threadpool_chunk_set(call->threadpool, call->nth);
  ggml_barrier(call->threadpool);
  for (int block = call->ith; block < blocks; block = ggml_threadpool_chunk_add(call->threadpool, 1)) work(block);
}

/** Calls `use` with a null pointer of the type of product that suits the node. */
template <typename Use> auto withProduct(const ggml_tensor* node, Use use) {
  if (node->src[0]->type == GGML_TYPE_F16) return use((VectorProduct<Widened<F16>>*)nullptr);
#ifdef __AMX_BF16__
  if (AmxProduct::isAllowed()) return use((AmxProduct*)nullptr);
#endif
  return use((VectorProduct<Bf16Arithmetic>*)nullptr);
}

template <typename Product> int64_t floatsFor(Product*, const ggml_tensor* node, int threads) {
  return Product::packedFloats(shapeOf(node)) + threads * Product::THREAD_FLOATS;
}

template <typename Product> void multiply(Product* kind, const ggml_compute_params* call, ggml_tensor* node) {
  const auto weights = headsOf<const F16>(node->src[0]);
  float* packed = scratchOf(call);
  const Product product(shapeOf(node), weights.values, weights.rowStride, (float*)node->data, packed, call->nth);
  product.pack((const float*)node->src[1]->data, call->ith, call->nth);
  float* own = packed + floatsFor(kind, node, call->ith);
  shareBlocks(call, product.blocks(), [&](int block) { product.run(block, own); });
}

void attend(const ggml_compute_params* call, ggml_tensor* node) {
  const Attention attention = attentionOf(node);
  AttentionWorker worker(attention, scratchOf(call) + call->ith * attention.threadFloats());
  shareBlocks(call, attention.blocks(), [&](int block) { worker.run(block); });
}

size_t bytesFor(const ggml_tensor* node, int threads) {
  if (takesAttention(node)) return 4 * threads * attentionOf(node).threadFloats() + ALIGNMENT;
  if (!takesProduct(node)) return 0;
  return 4 * withProduct(node, [=](auto kind) { return floatsFor(kind, node, threads); }) + ALIGNMENT;
}

bool compute(const ggml_compute_params* call, ggml_tensor* node) {
  if (takesAttention(node)) attend(call, node);
  else if (takesProduct(node)) withProduct(node, [=](auto kind) { multiply(kind, call, node); });
  else return false;
  return true;
}

}  // namespace
#else
static size_t bytesFor(const ggml_tensor*, int) { return 0; }
static bool compute(const ggml_compute_params*, ggml_tensor*) { return false; }
#endif

// Ours come first. ggml's AMX code claims f16 weights too, but keeps their order, and multiplies them in vectors.
extern "C" bool __wrap_ggml_cpu_extra_work_size(int threads, const ggml_tensor* node, size_t* bytes) {
  return (*bytes = bytesFor(node, threads)) > 0 || __real_ggml_cpu_extra_work_size(threads, node, bytes);
}

extern "C" bool __wrap_ggml_cpu_extra_compute_forward(ggml_compute_params* call, ggml_tensor* node) {
  return compute(call, node) || __real_ggml_cpu_extra_compute_forward(call, node);
}
