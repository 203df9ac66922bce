// Turns a stretch of f16 weights or float32 inputs into 16-bit integers that share one power of two as their step.
// AVX2 multiplies twice as many of those in a cycle as it does floats, and the rounding is no coarser than f16's.
#pragma once
#include "lanes.h"

namespace fixed {

/** The inputs that share a step. Weights stay under 2¹² and the inputs' length under 2¹⁵, so no sum passes 2³¹. */
constexpr int STRETCH = 256;
/** A vector holds this many integers: lane i has value i and value i + 8. */
constexpr int PER_VECTOR = 2 * LANES;

INLINE float powerOfTwo(int exponent) {
  const int32_t bits = (exponent + 127) << 23;
  return load<float>(&bits);
}

struct Scale {
  /** What an integer's 1 stands for. It is NaN if a value is not finite, so that the product is too. */
  float step;
  Floats inverse;

  Scale() = default;
  INLINE Scale(int exponent, bool isFinite)
      : step(isFinite ? powerOfTwo(exponent) : __builtin_nanf("")), inverse(_mm256_set1_ps(powerOfTwo(-exponent))) {}

  template <typename Value> INLINE __m256i round(const Value* from) const {
    // Adding 1.5 × 2²³ rounds a float to an integer, and leaves that integer in the low bits.
    const Floats rounding = _mm256_set1_ps(12582912.0f);
    const __m256i low = (__m256i)fuse(rounding, widen(from), inverse);
    const __m256i high = (__m256i)fuse(rounding, widen(from + LANES), inverse);
    return _mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xaa);
  }
};

INLINE Scale scaleOfWeights(const F16* from, int length) {
  // The processor finds a minimum in one instruction, so the exponents are inverted.
  const __m256i exponents = _mm256_set1_epi16(0x7c00);
  __m256i least = exponents;
  _Pragma("GCC unroll 16") for (int i = 0; i < length; i += PER_VECTOR) {
    least = _mm256_min_epu16(least, _mm256_andnot_si256(load<__m256i>(from + i), exponents));
  }
  const __m128i halves = _mm_min_epu16(_mm256_castsi256_si128(least), _mm256_extracti128_si256(least, 1));
  const int largest = 31 - (uint16_t(_mm_cvtsi128_si32(_mm_minpos_epu16(halves))) >> 10);
  return {largest - 26, largest < 31};
}

INLINE Scale scaleOfInputs(const float* from, int length) {
  Floats squares = {};
  for (int i = 0; i < length; i += LANES) squares = fuse(squares, widen(from + i), widen(from + i));
  float sum = 1e-30f;
  UNROLLED for (int lane = 0; lane < LANES; lane++) sum += squares[lane];
  // The margin leaves room for values that round up.
  const float bound = 1.001f * __builtin_sqrtf(sum);
  const int exponent = (load<uint32_t>(&bound) >> 23 & 0xff) - 127;
  return {exponent - 14, exponent < 128};
}

INLINE __m256i multiplyAdd(__m256i sum, __m256i first, __m256i second) {
  return _mm256_add_epi32(sum, _mm256_madd_epi16(first, second));
}

/** Multiplies two vectors by one pair of integers. With intrinsics, GCC takes a third register and spills a sum. */
INLINE void multiplyAddBoth(__m256i (&sums)[2], __m256i first, __m256i second, const float& pair) {
  __m256i product, repeated;
  asm volatile(
      "vbroadcastss %6, %3\n vpmaddwd %4, %3, %2\n vpmaddwd %5, %3, %3\n vpaddd %2, %0, %0\n vpaddd %3, %1, %1"
      : "+x"(sums[0]), "+x"(sums[1]), "=&x"(product), "=&x"(repeated)
      : "x"(first), "x"(second), "m"(pair));
}

}  // namespace fixed
