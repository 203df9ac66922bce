// Takes products and attention from ggml's CPU back end, whose source stays unchanged: the linker's --wrap puts these
// two functions in the place of those through which ggml offers each node to its own accelerators.
#include <atomic>

#include "traits.h"

extern "C" bool __real_ggml_cpu_extra_work_size(int threads, const ggml_tensor* node, size_t* bytes);
extern "C" bool __real_ggml_cpu_extra_compute_forward(ggml_compute_params* call, ggml_tensor* node);

/** The tap's own small graphs have no buffers. */
static bool isOfModel(const ggml_tensor* node) { return node->src[0]->buffer; }

/** The processor's bf16 products round their inputs to bf16. While this is set, those products are not used. */
static bool isExact;

#if defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#include <string_view>
#include <unordered_map>
#include <vector>

#include "attention.h"
#include "narrow-product.h"
#include "vector-product.h"
#ifndef __AVX512F__
#include "integer-product.h"
#endif
#ifdef __AMX_BF16__
#include "amx-product.h"
#endif

namespace {

constexpr int ALIGNMENT = 64;

/** For each block's cache of keys, when each of its cells was last written. Only thread 0 changes it. */
std::unordered_map<const ggml_tensor*, std::vector<uint64_t>> cellsWrittenAt;

bool viewsKeyCache(const ggml_tensor* tensor) {
  return tensor->view_src && std::string_view(tensor->view_src->name).rfind("cache_k_", 0) == 0;
}

/** A batch holds each sequence's tokens in order, after those that the cache already has. */
void noteWrites(const ggml_tensor* node) {
  static uint64_t writes = 0;
  std::vector<uint64_t>& writtenAt = cellsWrittenAt[node->view_src];
  writtenAt.resize(node->ne[1]);
  const ggml_tensor* cells = node->src[1];
  for (int64_t row = 0; row < cells->ne[0]; row++) writtenAt[((const int64_t*)cells->data)[row]] = ++writes;
}

ProductShape shapeOf(const ggml_tensor* node) { return {node->src[0]->ne[0], node->ne[0], ggml_nrows(node)}; }

bool takesProduct(const ggml_tensor* node) {
  if (node->op != GGML_OP_MUL_MAT || !isOfModel(node)) return false;
  const ggml_tensor *weights = node->src[0], *tokens = node->src[1];
  const bool isFloat = weights->type == GGML_TYPE_F16 || weights->type == GGML_TYPE_BF16 || weights->type == GGML_TYPE_F32;
  return isFloat && ggml_is_matrix(weights) && ggml_is_contiguous_rows(weights) &&
         tokens->type == GGML_TYPE_F32 && ggml_is_contiguous(tokens) && ggml_is_contiguous(node) &&
         shapeOf(node).inputs % ProductShape::LINE == 0;
}

bool takesAttention(const ggml_tensor* node) {
  if (node->op != GGML_OP_FLASH_ATTN_EXT) return false;
  const ggml_tensor *queries = node->src[0], *keys = node->src[1], *values = node->src[2], *mask = node->src[3];
  const bool hasAlibi = ggml_get_op_params_f32(node, 1) != 0, hasSinks = node->src[4];
  return !hasAlibi && !hasSinks && viewsKeyCache(keys) && mask && mask->type == GGML_TYPE_F16 && ggml_is_matrix(mask) &&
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
          ggml_get_op_params_f32(node, 0), ggml_get_op_params_f32(node, 2), headsOf<const float>(queries),
          headsOf<const F16>(keys), headsOf<const F16>(values), headsOf<const F16>(node->src[3]),
          headsOf<float>(node, 2, 1), nullptr};
}

float* scratchOf(const ggml_compute_params* call) { return (float*)roundUp((intptr_t)call->wdata, ALIGNMENT); }

/** Waits for all threads. Each then takes the next block as it comes free, so a slow one holds none back. */
template <typename Work> void shareBlocks(const ggml_compute_params* call, int64_t blocks, Work work) {
  if (call->ith == 0) ggml_threadpool_chunk_set(call->threadpool, call->nth);
  ggml_barrier(call->threadpool);
  for (int block = call->ith; block < blocks; block = ggml_threadpool_chunk_add(call->threadpool, 1)) work(block);
}

template <typename Arithmetic, typename Use> auto withVectors(const ggml_tensor* node, Use use) {
  if (shapeOf(node).tokens <= MOST_NARROW_TOKENS) return use((NarrowProduct<Arithmetic>*)nullptr);
  return use((VectorProduct<Arithmetic>*)nullptr);
}

/** Calls `use` with a null pointer of the type of product that suits the node. */
template <typename Use> auto withProduct(const ggml_tensor* node, Use use) {
  if (node->src[0]->type == GGML_TYPE_F32) return withVectors<Widened<float>>(node, use);
#ifdef __AVX512F__
  if (node->src[0]->type == GGML_TYPE_F16) return withVectors<Widened<F16>>(node, use);
#else
  if (node->src[0]->type == GGML_TYPE_F16) return use((IntegerProduct*)nullptr);
#endif
  if (isExact) return withVectors<Widened<BF16>>(node, use);
#ifdef __AMX_BF16__
  if (AmxProduct::isAllowed()) return use((AmxProduct*)nullptr);
#endif
  return withVectors<Bf16Arithmetic>(node, use);
}

const char* kernelName() {
#ifdef __AMX_BF16__
  if (AmxProduct::isAllowed()) return "amx";
#endif
  return Bf16Arithmetic::PER_LANE == 2 ? "avx512-bf16" : LANES == 16 ? "avx512" : "avx2";
}

template <typename Product> int64_t floatsFor(Product*, const ggml_tensor* node, int threads) {
  return Product::packedFloats(shapeOf(node)) + threads * Product::THREAD_FLOATS;
}

template <typename Product> void multiply(Product* kind, const ggml_compute_params* call, ggml_tensor* node) {
  const ggml_tensor* weights = node->src[0];
  const int64_t stride = weights->nb[1] / weights->nb[0];
  float* packed = scratchOf(call);
  const Product product(shapeOf(node), weights->data, stride, (float*)node->data, packed, call->nth);
  product.pack((const float*)node->src[1]->data, call->ith, call->nth);
  float* own = packed + floatsFor(kind, node, call->ith);
  shareBlocks(call, product.blocks(), [&](int block) { product.run(block, own); });
}

void attend(const ggml_compute_params* call, ggml_tensor* node) {
  Attention attention = attentionOf(node);
  attention.writtenAt = cellsWrittenAt.at(node->src[1]->view_src).data();
  AttentionWorker worker(attention, scratchOf(call) + call->ith * attention.threadFloats());
  shareBlocks(call, attention.blocks(), [&](int block) { worker.run(block); });
}

size_t bytesFor(const ggml_tensor* node, int threads) {
  if (takesAttention(node)) return 4 * threads * attentionOf(node).threadFloats() + ALIGNMENT;
  if (!takesProduct(node)) return 0;
  return 4 * withProduct(node, [=](auto kind) { return floatsFor(kind, node, threads); }) + ALIGNMENT;
}

bool compute(const ggml_compute_params* call, ggml_tensor* node) {
  if (node->op == GGML_OP_SET_ROWS && call->ith == 0 && viewsKeyCache(node)) noteWrites(node);
  if (takesAttention(node)) attend(call, node);
  else if (takesProduct(node)) withProduct(node, [=](auto kind) { multiply(kind, call, node); });
  else return false;
  return true;
}

}  // namespace
#else
static const char* kernelName() { return "native"; }
static size_t bytesFor(const ggml_tensor*, int) { return 0; }
static bool compute(const ggml_compute_params*, ggml_tensor*) { return false; }
#endif

static std::atomic<bool> hasLeftSums;

/** The instructions that the kernels use. They follow from the processor alone. */
extern "C" const char* faithsteer_kernel() { return kernelName(); }

extern "C" void faithsteer_set_exact(bool exact) { isExact = exact; }

/** Whether ggml has computed one of a model's products or attentions. Its order of sums depends on the batch. */
extern "C" bool faithsteer_has_left_sums() { return hasLeftSums; }

// Ours come first. ggml's AMX code claims f16 weights too, but keeps their order, and multiplies them in vectors.
extern "C" bool __wrap_ggml_cpu_extra_work_size(int threads, const ggml_tensor* node, size_t* bytes) {
  return (*bytes = bytesFor(node, threads)) > 0 || __real_ggml_cpu_extra_work_size(threads, node, bytes);
}

extern "C" bool __wrap_ggml_cpu_extra_compute_forward(ggml_compute_params* call, ggml_tensor* node) {
  if (compute(call, node)) return true;
  const bool isSum = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID || node->op == GGML_OP_FLASH_ATTN_EXT;
  if (isSum && isOfModel(node)) hasLeftSums = true;
  return __real_ggml_cpu_extra_compute_forward(call, node);
}
