// AVX-512's few instructions that the kernels use, as plain loops. With this, any x64 processor with AVX2 can test the
// kernels' logic for 16 lanes and for bf16 products, though not their speed.
#pragma once
#include <immintrin.h>

#include <cmath>
#include <cstdint>
#include <cstring>

namespace emulated {
typedef float Floats __attribute__((vector_size(64)));
typedef uint32_t Words __attribute__((vector_size(64)));
typedef uint16_t Halves __attribute__((vector_size(64)));
typedef uint16_t FewHalves __attribute__((vector_size(32)));
typedef double Doubles __attribute__((vector_size(64)));

inline float fromBf16(uint16_t bits) { return __builtin_bit_cast(float, uint32_t(bits) << 16); }

inline uint16_t toBf16(float value) {
  const uint32_t bits = __builtin_bit_cast(uint32_t, value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <typename Vector, typename Lane> __attribute__((noinline)) Vector byLane(Lane lane) {
  Vector result;
  for (unsigned i = 0; i < sizeof result / sizeof result[0]; i++) result[i] = lane(i);
  return result;
}

inline Floats widenF16(__m256i x) { return byLane<Floats>([=](int i) { return _cvtsh_ss(((FewHalves)x)[i]); }); }
inline Words extend(__m256i x) { return byLane<Words>([=](int i) { return ((FewHalves)x)[i]; }); }
inline Doubles repeat(double x) { return Doubles{x, x, x, x, x, x, x, x}; }
inline Floats fuse(Floats a, Floats b, Floats c) { return byLane<Floats>([=](int i) { return fmaf(a[i], b[i], c[i]); }); }

inline Halves narrow(Floats high, Floats low) {
  return byLane<Halves>([=](int i) { return toBf16(i < 16 ? low[i] : high[i - 16]); });
}

inline Floats dotPairs(Floats sum, Halves a, Halves b) {
  const auto add = [=](float to, int i) { return fmaf(fromBf16(a[i]), fromBf16(b[i]), to); };
  return byLane<Floats>([=](int i) { return add(add(sum[i], 2 * i + 1), 2 * i); });
}
}  // namespace emulated

#define __AVX512F__ 1
#define __AVX512BF16__ 1
#define __m512bh emulated::Halves
#define _mm512_cvtph_ps emulated::widenF16
#define _mm512_cvtepu16_epi32 emulated::extend
#define _mm512_set1_pd emulated::repeat
#define _mm512_fmadd_ps emulated::fuse
#define _mm512_cvtne2ps_pbh emulated::narrow
#define _mm512_dpbf16_ps emulated::dotPairs
