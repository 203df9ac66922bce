// A vector register of AVX-512 or AVX2, and the few things that the kernels do with one.
#pragma once
#include <immintrin.h>

#include <cstdint>
#include <cstring>

#define UNROLLED _Pragma("GCC unroll 32")
#define INLINE inline __attribute__((always_inline))

#ifdef __AVX512F__
constexpr int LANES = 16;
#else
constexpr int LANES = 8;
#endif

typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Integers __attribute__((vector_size(4 * LANES)));

struct F16 { uint16_t bits; };
struct BF16 { uint16_t bits; };

template <typename Value> INLINE Value load(const void* from) {
  Value value;
  memcpy(&value, from, sizeof value);
  return value;
}

INLINE void store(void* to, Floats value) { memcpy(to, &value, sizeof value); }

// `fuse` multiplies and adds with one rounding. Left to itself, the compiler might fuse one loop and not another.
#ifdef __AVX512F__
INLINE Floats widen(const F16* from) { return _mm512_cvtph_ps(load<__m256i>(from)); }
INLINE Floats widen(const BF16* from) { return (Floats)((Integers)_mm512_cvtepu16_epi32(load<__m256i>(from)) << 16); }
INLINE Floats repeatPair(const float* from) { return (Floats)_mm512_set1_pd(load<double>(from)); }
INLINE Floats fuse(Floats sum, Floats first, Floats second) { return _mm512_fmadd_ps(first, second, sum); }
#else
INLINE Floats widen(const F16* from) { return _mm256_cvtph_ps(load<__m128i>(from)); }
INLINE Floats widen(const BF16* from) { return (Floats)((Integers)_mm256_cvtepu16_epi32(load<__m128i>(from)) << 16); }
INLINE Floats repeatPair(const float* from) { return (Floats)_mm256_set1_pd(load<double>(from)); }
INLINE Floats fuse(Floats sum, Floats first, Floats second) { return _mm256_fmadd_ps(first, second, sum); }
#endif
INLINE Floats widen(const float* from) { return load<Floats>(from); }

/** Lane i of the result is lane `source(i)` of the two vectors laid end to end. */
template <typename Source> INLINE Floats pick(Floats first, Floats second, Source source) {
  Integers lanes;
  UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = source(lane);
  return __builtin_shuffle(first, second, lanes);
}

/** Transposes groups of UNIT lanes: the first group of each vector comes first, then the second of each, and so on. */
template <int UNIT, int COUNT> INLINE void transpose(Floats (&vectors)[COUNT]) {
  UNROLLED for (int round = 1; round < COUNT; round *= 2) {
    Floats zipped[COUNT];
    UNROLLED for (int i = 0; i < COUNT; i++) {
      zipped[i] = pick(vectors[i / 2], vectors[i / 2 + COUNT / 2], [=](int lane) {
        return (lane / UNIT % 2) * LANES + (i % 2) * LANES / 2 + lane / (2 * UNIT) * UNIT + lane % UNIT;
      });
    }
    UNROLLED for (int i = 0; i < COUNT; i++) vectors[i] = zipped[i];
  }
}

/** The sums of neighbouring lanes, of the two vectors laid end to end. */
INLINE Floats addNeighbours(Floats first, Floats second) {
  return pick(first, second, [](int lane) { return 2 * lane; }) +
         pick(first, second, [](int lane) { return 2 * lane + 1; });
}

constexpr int64_t divideUp(int64_t total, int64_t part) { return (total + part - 1) / part; }
constexpr int64_t roundUp(int64_t total, int64_t part) { return divideUp(total, part) * part; }
constexpr int64_t evenPart(int64_t total, int64_t parts, int64_t unit) { return roundUp(divideUp(total, parts), unit); }
