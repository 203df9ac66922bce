// How a product reads weights and inputs into vectors, and multiplies them.
#pragma once
#include "lanes.h"

/** Sums in float32, from weights that are widened a few rows at a time. */
template <typename Stored> struct Widened {
  using Weight = Stored;
  static constexpr int PER_LANE = 1;
  static INLINE Floats weights(const Weight* from) { return widen(from); }
  static INLINE Floats inputs(const float* from) { return load<Floats>(from); }
  static INLINE Floats multiplyAdd(Floats sum, Floats first, Floats second) { return fuse(sum, first, second); }
};

#ifdef __AVX512BF16__
/** The processor multiplies bf16 itself, two to a lane. */
struct Bf16Arithmetic {
  using Weight = BF16;
  static constexpr int PER_LANE = 2;
  static INLINE Floats weights(const Weight* from) { return load<Floats>(from); }
  static INLINE Floats inputs(const float* from) {
    return (Floats)_mm512_cvtne2ps_pbh(load<Floats>(from + LANES), load<Floats>(from));
  }
  static INLINE Floats multiplyAdd(Floats sum, Floats first, Floats second) {
    return _mm512_dpbf16_ps(sum, (__m512bh)first, (__m512bh)second);
  }
};
#else
using Bf16Arithmetic = Widened<BF16>;
#endif
