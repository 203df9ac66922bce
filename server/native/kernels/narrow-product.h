// The product for very few tokens, which would leave most of VectorProduct's lanes empty. Here a vector holds two
// neighbouring weights of each of SIDE rows. The sums run in VectorProduct's order, so the results have the same bits.
#pragma once
#include "arithmetic.h"
#include "product-shape.h"

constexpr int MOST_NARROW_TOKENS = 4;

/** It has the same public members as VectorProduct. */
template <typename Arithmetic> class NarrowProduct : ProductShape {
  using Weight = typename Arithmetic::Weight;
  static constexpr int PER_LANE = Arithmetic::PER_LANE;
  static constexpr int SIDE = LANES / 2, BLOCKS_PER_THREAD = 4;
  // Each sum waits for its last addition, so a tile has two groups of SIDE rows whose sums run side by side.
  static constexpr int TILE_GROUPS = 2, TILE_ROWS = TILE_GROUPS * SIDE;
  // The weights that one vector holds as they are stored, and the vectors that they fill when they are multiplied.
  static constexpr int STORED = sizeof(Floats) / sizeof(Weight), PARTS = STORED / (LANES * PER_LANE);
  static constexpr int CACHE_LINE = 64 / sizeof(Weight);

  const Weight* weights;
  const int64_t weightStride;
  float* out;
  float* packed;
  const int64_t blockRows;

 public:
  static constexpr int THREAD_FLOATS = 0;
  static int64_t packedFloats(ProductShape shape) { return shape.tokens * shape.inputs / PER_LANE; }

  NarrowProduct(ProductShape shape, const void* weights, int64_t weightStride, float* out, float* packed, int threads)
      : ProductShape(shape), weights((const Weight*)weights), weightStride(weightStride), out(out), packed(packed),
        blockRows(evenPart(rows, threads == 1 ? 1 : BLOCKS_PER_THREAD * threads, TILE_ROWS)) {}

  void pack(const float* given, int thread, int threads) const {
    const int64_t vectors = packedFloats(*this) / LANES;
    for (int64_t vector = vectors * thread / threads; vector < vectors * (thread + 1) / threads; vector++) {
      store(packed + vector * LANES, Arithmetic::inputs(given + vector * LANES * PER_LANE));
    }
  }

  int64_t blocks() const { return divideUp(rows, blockRows); }

  void run(int64_t block, float*) const {
    const int64_t firstRow = block * blockRows, endRow = std::min(firstRow + blockRows, rows);
    if (tokens == 1) runRows<1>(firstRow, endRow);
    else if (tokens == 2) runRows<2>(firstRow, endRow);
    else if (tokens == 3) runRows<3>(firstRow, endRow);
    else runRows<MOST_NARROW_TOKENS>(firstRow, endRow);
  }

 private:
  template <int TOKENS> void runRows(int64_t firstRow, int64_t endRow) const {
    int64_t row = firstRow;
    for (; row + TILE_ROWS <= endRow; row += TILE_ROWS) runTile<TOKENS, TILE_GROUPS>(row, weightStride, SIDE);
    // The rows that are left go one at a time. With a stride of 0, every pair of lanes holds the same row.
    for (; row < endRow; row++) runTile<TOKENS, 1>(row, 0, 1);
  }

  template <int TOKENS, int GROUPS> INLINE void runTile(int64_t row, int64_t stride, int written) const {
    Floats sums[GROUPS][TOKENS] = {};
    const Weight* first = weights + row * weightStride;
    // Memory is fastest when it is read in order, so the next tile is fetched that way while this one is multiplied.
    const Weight* ahead = first + GROUPS * SIDE * stride;
    for (int64_t line = 0; line < inputs; line += LINE) {
      UNROLLED for (int group = 0; group < GROUPS; group++) {
        UNROLLED for (int r = 0; r < SIDE * LINE; r += CACHE_LINE, ahead += CACHE_LINE) __builtin_prefetch(ahead, 0, 2);
        UNROLLED for (int offset = 0; offset < LINE; offset += STORED) {
          multiplySquare(first + group * SIDE * stride + line + offset, stride, line + offset, sums[group]);
        }
      }
    }
    UNROLLED for (int group = 0; group < GROUPS; group++) UNROLLED for (int token = 0; token < TOKENS; token++) {
      const Floats byRow = addNeighbours(sums[group][token], sums[group][token]);
      memcpy(out + token * rows + row + group * SIDE, &byRow, 4 * written);
    }
  }

  /** Takes one stored vector from each of SIDE rows. */
  template <int TOKENS>
  INLINE void multiplySquare(const Weight* from, int64_t stride, int64_t input, Floats (&sums)[TOKENS]) const {
    Floats square[SIDE];
    UNROLLED for (int r = 0; r < SIDE; r++) square[r] = load<Floats>(from + r * stride);
    constexpr bool BY_HALVES = LANES == 8 && PARTS == 2;
    if constexpr (BY_HALVES) transposeHalves(square);
    else transpose<2 / PARTS>(square);
    UNROLLED for (int pair = 0; pair < SIDE * PARTS; pair++) {
      const int place = BY_HALVES ? pair % SIDE * 2 + pair / SIDE : pair;
      const Floats across = Arithmetic::weights((const Weight*)square + place * LANES * PER_LANE);
      UNROLLED for (int token = 0; token < TOKENS; token++) {
        const Floats given = repeatPair(packed + (token * inputs + input) / PER_LANE + 2 * pair);
        sums[token] = Arithmetic::multiplyAdd(sums[token], across, given);
      }
    }
  }

  /** Transposes the low halves of four vectors, and the high halves. AVX2 is slow to move lanes between halves. */
  static INLINE void transposeHalves(Floats (&vectors)[SIDE]) {
    UNROLLED for (int round = 0; round < 2; round++) {
      Floats zipped[SIDE];
      UNROLLED for (int i = 0; i < SIDE; i++) {
        zipped[i] = pick(vectors[i / 2], vectors[i / 2 + SIDE / 2], [=](int lane) {
          return lane % 2 * LANES + lane / 4 * 4 + i % 2 * 2 + lane % 4 / 2;
        });
      }
      UNROLLED for (int i = 0; i < SIDE; i++) vectors[i] = zipped[i];
    }
  }
};
