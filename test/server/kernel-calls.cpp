// The kernels as plain functions, for kernels.test.ts. Threads take turns, each with scratch space of its own.
#include <memory>

#include "../../server/native/kernels/attention.h"
#include "../../server/native/kernels/narrow-product.h"
#include "../../server/native/kernels/vector-product.h"
#ifndef __AVX512F__
#include "../../server/native/kernels/integer-product.h"
#endif
#ifdef __AMX_BF16__
#include "../../server/native/kernels/amx-product.h"
#endif

/** Full of NaN, so that a value which is read before it is written spoils the result. */
static std::unique_ptr<float, void (*)(void*)> spoiled(int64_t floats) {
  const int64_t bytes = roundUp(4 * floats, 64);
  return {(float*)memset(aligned_alloc(64, bytes), 0xff, bytes), free};
}

template <typename Product>
static void multiplyBy(ProductShape shape, const void* weights, int stride, const float* given, float* out, int threads) {
  const auto packed = spoiled(Product::packedFloats(shape)), scratch = spoiled(threads * Product::THREAD_FLOATS);
  const Product product(shape, weights, stride, out, packed.get(), threads);
  for (int thread = 0; thread < threads; thread++) product.pack(given, thread, threads);
  for (int block = product.blocks() - 1; block >= 0; block--) {
    product.run(block, scratch.get() + block % threads * Product::THREAD_FLOATS);
  }
}

template <typename Arithmetic> static auto productFor(int tokens) {
  return tokens <= MOST_NARROW_TOKENS ? multiplyBy<NarrowProduct<Arithmetic>> : multiplyBy<VectorProduct<Arithmetic>>;
}

/** The kinds are f16, bf16, bf16 on AMX, and f32. Gives false for one that this processor lacks. */
extern "C" bool multiply(int kind, int inputs, int rows, int tokens, const void* weights, int stride, const float* given,
                         float* out, int threads) {
  auto* chosen = kind == 0   ? productFor<Widened<F16>>(tokens)
                 : kind == 1 ? productFor<Bf16Arithmetic>(tokens)
                 : kind == 3 ? productFor<Widened<float>>(tokens)
                             : nullptr;
#ifndef __AVX512F__
  if (kind == 0) chosen = multiplyBy<IntegerProduct>;
#endif
#ifdef __AMX_BF16__
  if (kind == 2 && AmxProduct::isAllowed()) chosen = multiplyBy<AmxProduct>;
#endif
  if (chosen) chosen({inputs, rows, tokens}, weights, stride, given, out, threads);
  return chosen;
}

/** Every array is [token or cell][head][width], but for the mask, which is [token][cell]. */
extern "C" void attend(int tokens, int cells, int heads, int cacheHeads, int keyWidth, int valueWidth, float scale,
                       float softCap, const float* queries, const F16* keys, const F16* values, const F16* mask,
                       const uint64_t* writtenAt, float* out, int threads) {
  const Attention attention{tokens, cells, heads, cacheHeads, keyWidth, valueWidth, scale, softCap,
                            {queries, heads * keyWidth, keyWidth}, {keys, cacheHeads * keyWidth, keyWidth},
                            {values, cacheHeads * valueWidth, valueWidth}, {mask, cells, 0},
                            {out, heads * valueWidth, valueWidth}, writtenAt};
  for (int thread = 0; thread < threads; thread++) {
    const auto scratch = spoiled(attention.threadFloats());
    AttentionWorker worker(attention, scratch.get());
    for (int block = thread; block < attention.blocks(); block += threads) worker.run(block);
  }
}
