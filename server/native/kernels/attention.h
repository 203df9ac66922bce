// Attention over an f16 cache that many prompts share. A token sees few of its cells, so they are listed once for all
// heads, where ggml reads the whole mask for each head. They are summed in the order of their positions, so the result
// does not depend on which cells of the cache happened to be free.
#pragma once
#include <algorithm>
#include <cmath>

#include "lanes.h"

/** Its strides are in values. */
template <typename Value> struct Heads {
  Value* values;
  int64_t rowStride, headStride;

  Value* at(int64_t row, int64_t head) const { return values + row * rowStride + head * headStride; }
};

struct Attention {
  // Neighbouring tokens mostly see the same cells, which then stay in the processor's cache.
  static constexpr int BLOCK_TOKENS = 16;

  /** `cells` and the two widths are multiples of LANES. */
  int64_t tokens, cells, heads, cacheHeads, keyWidth, valueWidth;
  /** A `softCap` of 0 is none. */
  float scale, softCap;
  Heads<const float> queries;
  Heads<const F16> keys, values, mask;
  Heads<float> out;
  /** For each cell, a number that rises with each write. Along one sequence, that is the order of its positions. */
  const uint64_t* writtenAt;

  int64_t blocks() const { return divideUp(tokens, BLOCK_TOKENS) * cacheHeads; }
  int64_t threadFloats() const { return (2 * BLOCK_TOKENS + 1) * cells; }
};

/** One thread's part. */
class AttentionWorker : Attention {
  // Vectors of a value that are summed at once.
  static constexpr int WIDE = 4;

  float* scratch;
  int64_t listedFrom = -1;
  int counts[BLOCK_TOKENS];

 public:
  /** `scratch` is the thread's own `threadFloats`. */
  AttentionWorker(const Attention& attention, float* scratch) : Attention(attention), scratch(scratch) {}

  void run(int64_t block) {
    const int64_t first = block / cacheHeads * BLOCK_TOKENS, cacheHead = block % cacheHeads, group = heads / cacheHeads;
    const int size = std::min<int64_t>(BLOCK_TOKENS, tokens - first);
    if (listedFrom != first) for (int i = 0; i < size; i++) listSeen(i, mask.at(first + i, 0));
    listedFrom = first;
    for (int i = 0; i < size; i++) {
      for (int64_t head = cacheHead * group; head < (cacheHead + 1) * group; head++) {
        const float total = exponentiate(i, score(i, queries.at(first + i, head), keys.at(0, cacheHead)));
        const float share = counts[i] > 0 ? 1 / total : 0;
        const F16* from = values.at(0, cacheHead);
        float* to = out.at(first + i, head);
        int at = 0;
        for (; at + WIDE * LANES <= valueWidth; at += WIDE * LANES) mix<WIDE>(i, from + at, share, to + at);
        for (; at < valueWidth; at += LANES) mix<1>(i, from + at, share, to + at);
      }
    }
  }

 private:
  float* scores() const { return scratch; }
  int32_t* seen(int i) const { return (int32_t*)scratch + (2 * i + 1) * cells; }
  float* biases(int i) const { return scratch + (2 * i + 2) * cells; }

  void listSeen(int i, const F16* row) {
    int count = 0;
    for (int first = 0; first < cells; first += 8) {
      const __m256 masks = _mm256_cvtph_ps(load<__m128i>(row + first));
      unsigned open = _mm256_movemask_ps(_mm256_cmp_ps(masks, _mm256_set1_ps(-INFINITY), _CMP_NEQ_UQ));
      for (; open; open &= open - 1) seen(i)[count++] = first + __builtin_ctz(open);
    }
    const auto isEarlier = [this](int32_t one, int32_t other) { return writtenAt[one] < writtenAt[other]; };
    // A merge sort, since the list is a few runs that are already in order.
    if (!std::is_sorted(seen(i), seen(i) + count, isEarlier)) std::stable_sort(seen(i), seen(i) + count, isEarlier);
    for (int c = 0; c < count; c++) biases(i)[c] = _cvtsh_ss(row[seen(i)[c]].bits);
    counts[i] = count;
    // The padding names a cell that the token sees, since another may hold anything.
    for (; count % LANES; count++) seen(i)[count] = seen(i)[0], biases(i)[count] = -INFINITY;
  }

  /** Fills `scores`, and gives the largest. */
  INLINE float score(int i, const float* query, const F16* from) const {
    Floats largest = Floats{} - INFINITY;
    for (int first = 0; first < counts[i]; first += LANES) {
      const int32_t* listed = seen(i) + first;
      const Floats dots = addNeighbours(dotHalf(query, from, listed), dotHalf(query, from, listed + LANES / 2));
      const Floats capped = softCap == 0 ? dots * scale : softCap * tangent(dots * (scale / softCap));
      const Floats scored = capped + load<Floats>(biases(i) + first);
      largest = scored > largest ? scored : largest;
      store(scores() + first, scored);
    }
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
      const Floats other = pick(largest, largest, [=](int lane) { return lane ^ half; });
      largest = other > largest ? other : largest;
    }
    return largest[0];
  }

  /** The query times each of LANES / 2 keys, spread over two lanes. */
  INLINE Floats dotHalf(const float* query, const F16* from, const int32_t* listed) const {
    Floats sums[LANES / 2] = {};
    for (int at = 0; at < keyWidth; at += LANES) {
      const Floats part = load<Floats>(query + at);
      UNROLLED for (int c = 0; c < LANES / 2; c++) sums[c] += part * widen(from + listed[c] * keys.rowStride + at);
    }
    UNROLLED for (int left = LANES / 4; left > 0; left /= 2) {
      UNROLLED for (int c = 0; c < left; c++) sums[c] = addNeighbours(sums[2 * c], sums[2 * c + 1]);
    }
    return sums[0];
  }

  /** Turns `scores` into the softmax's numerators, and gives their total. */
  INLINE float exponentiate(int i, float largest) const {
    Floats total = {};
    for (int first = 0; first < counts[i]; first += LANES) {
      const Floats weights = exponential(load<Floats>(scores() + first) - largest);
      store(scores() + first, weights);
      total += weights;
    }
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) total = addNeighbours(total, total);
    return total[0];
  }

  /** For x ≤ 0, as 2ⁿ·eʳ with Taylor's series for |r| ≤ ln 2 / 2. A NaN stays one. */
  static INLINE Floats exponential(Floats x) {
    // Anything lower would be lost in the total, and would make products that are denormal, and so slow.
    constexpr float LOWEST = -50;
    const Integers n = __builtin_convertvector((x < LOWEST ? 0 : x) * float(M_LOG2E) - 0.5f, Integers);
    const Floats r = x - __builtin_convertvector(n, Floats) * float(M_LN2);
    Floats series = Floats{} + 1;
    UNROLLED for (int term = 6; term > 0; term--) series = 1 + series * (r * (1.0f / term));
    return x < LOWEST ? 0 : series * (Floats)((n + 127) << 23);
  }

  /** The hyperbolic tangent. */
  static INLINE Floats tangent(Floats x) {
    const Floats small = exponential(x < 0 ? 2 * x : -2 * x), size = (1 - small) / (1 + small);
    return x < 0 ? -size : size;
  }

  template <int COUNT> INLINE void mix(int i, const F16* from, float share, float* to) const {
    Floats sums[COUNT] = {};
    for (int c = 0; c < counts[i]; c++) {
      const F16* value = from + seen(i)[c] * values.rowStride;
      UNROLLED for (int v = 0; v < COUNT; v++) sums[v] += scores()[c] * widen(value + v * LANES);
    }
    UNROLLED for (int v = 0; v < COUNT; v++) store(to + v * LANES, sums[v] * share);
  }
};
