// The product of f16 weights on AVX2, in 16-bit integers. The sum over a stretch is exact in any order, and stretches
// are added as floats from first to last, so a token's result has the same bits in any batch.
#pragma once
#include "fixed-point.h"
#include "product-shape.h"

/** It has the same public members as VectorProduct. */
class IntegerProduct : ProductShape {
  static constexpr int STRETCH = fixed::STRETCH, PER_VECTOR = fixed::PER_VECTOR, PAIRS = STRETCH / 2;
  // A tile of two vectors of rows by six tokens fills the registers.
  static constexpr int TILE_ROWS = 2 * LANES, TILE_TOKENS = 6;
  static constexpr int BLOCK_ROWS = 128, BLOCK_TOKENS = 264;
  // Up to this many tokens do not repay the work of transposing the weights.
  static constexpr int MOST_NARROW = 4;
  static constexpr int CACHE_LINE = 64 / sizeof(F16);

  const F16* weights;
  const int64_t weightStride;
  float* out;
  const int64_t stretches = divideUp(inputs, STRETCH);
  const int64_t blockTokens = evenPart(tokens, divideUp(tokens, BLOCK_TOKENS), TILE_TOKENS);
  const int64_t tokenBlocks = divideUp(tokens, blockTokens);
  /** The tokens as [stretch][token][pair], and their steps as [stretch][token]. */
  float *pairs, *steps;
  const int64_t blockRows;

 public:
  static constexpr int THREAD_FLOATS = TILE_ROWS * BLOCK_TOKENS;
  static int64_t packedFloats(ProductShape shape) {
    return roundUp(divideUp(shape.inputs, STRETCH) * shape.tokens * (PAIRS + 1), 16);
  }

  IntegerProduct(ProductShape shape, const void* weights, int64_t weightStride, float* out, float* packed, int threads)
      : ProductShape(shape), weights((const F16*)weights), weightStride(weightStride), out(out), pairs(packed),
        steps(packed + stretches * tokens * PAIRS),
        blockRows(evenPart(rows, roundUp(divideUp(rows, BLOCK_ROWS), threads), TILE_ROWS)) {}

  void pack(const float* given, int thread, int threads) const {
    const int64_t count = tokens * stretches;
    for (int64_t index = count * thread / threads; index < count * (thread + 1) / threads; index++) {
      const int64_t token = index / stretches, stretch = index % stretches, place = stretch * tokens + token;
      const float* from = given + token * inputs + stretch * STRETCH;
      const int length = lengthOf(stretch);
      const fixed::Scale scale = fixed::scaleOfInputs(from, length);
      steps[place] = scale.step;
      for (int i = 0; i < length; i += PER_VECTOR) store(pairs + place * PAIRS + i / 2, (Floats)scale.round(from + i));
    }
  }

  int64_t blocks() const { return divideUp(rows, blockRows) * tokenBlocks; }

  void run(int64_t block, float* scratch) const {
    const int64_t firstRow = block / tokenBlocks * blockRows, endRow = std::min(firstRow + blockRows, rows);
    const int64_t firstToken = block % tokenBlocks * blockTokens;
    if (tokens == 1) runNarrow<1>(firstRow, endRow);
    else if (tokens == 2) runNarrow<2>(firstRow, endRow);
    else if (tokens == 3) runNarrow<3>(firstRow, endRow);
    else if (tokens == MOST_NARROW) runNarrow<MOST_NARROW>(firstRow, endRow);
    else for (int64_t row = firstRow; row < endRow; row += TILE_ROWS) {
      runRows(row, firstToken, std::min(blockTokens, tokens - firstToken), (Floats*)scratch);
    }
  }

 private:
  int lengthOf(int64_t stretch) const { return std::min<int64_t>(STRETCH, inputs - stretch * STRETCH); }

  const F16* weightAt(int64_t row, int64_t stretch) const {
    return weights + std::min(row, rows - 1) * weightStride + stretch * STRETCH;
  }

  /** A stretch of TILE_ROWS rows, as [pair][row]. */
  struct Panel {
    __m256i pairs[PAIRS][2];
    Floats steps[2];
  };

  void runRows(int64_t row, int64_t firstToken, int count, Floats* sums) const {
    Panel panel;
    std::fill_n(sums, 2 * count, Floats{});
    const int tiles = divideUp(count, TILE_TOKENS);
    // Memory is fastest when it is read in order, so the next rows are fetched that way while these are multiplied.
    const int linesAhead = divideUp(TILE_ROWS * STRETCH / CACHE_LINE, tiles);
    for (int64_t stretch = 0; stretch < stretches; stretch++) {
      const int length = lengthOf(stretch);
      if (length == STRETCH) loadPanel(row, stretch, STRETCH, panel);
      else loadPanel(row, stretch, length, panel);
      const F16* ahead = weightAt(row + TILE_ROWS, stretch * TILE_ROWS);
      for (int tile = 0; tile < tiles; tile++, ahead += linesAhead * CACHE_LINE) {
        // Tiles of near-equal size, since one of a single token would wait for its own additions.
        const int first = count * tile / tiles, size = count * (tile + 1) / tiles - first;
        const Tile work{panel, length / 2, stretch * tokens + firstToken + first, sums + 2 * first, ahead, linesAhead};
        if (size == 6) runTile<6>(work);
        else if (size == 5) runTile<5>(work);
        else if (size == 4) runTile<4>(work);
        else if (size == 3) runTile<3>(work);
        else if (size == 2) runTile<2>(work);
        else runTile<1>(work);
      }
    }
    for (int t = 0; t < count; t++) {
      float* to = out + (firstToken + t) * rows + row;
      if (row + TILE_ROWS <= rows) memcpy(to, sums + 2 * t, 4 * TILE_ROWS);
      else memcpy(to, sums + 2 * t, 4 * (rows - row));
    }
  }

  INLINE void loadPanel(int64_t row, int64_t stretch, int length, Panel& panel) const {
    for (int half = 0; half < 2; half++) {
      const F16* from[LANES];
      fixed::Scale scales[LANES];
      for (int r = 0; r < LANES; r++) {
        from[r] = weightAt(row + half * LANES + r, stretch);
        scales[r] = fixed::scaleOfWeights(from[r], length);
        panel.steps[half][r] = scales[r].step;
      }
      for (int i = 0; i < length; i += PER_VECTOR) {
        __m256i square[LANES];
        UNROLLED for (int r = 0; r < LANES; r++) square[r] = scales[r].round(from[r] + i);
        transposeLanes(square);
        UNROLLED for (int pair = 0; pair < LANES; pair++) panel.pairs[i / 2 + pair][half] = square[pair];
      }
    }
  }

  /** AVX2 is slow to move lanes between halves, so only the last round does. */
  static INLINE void transposeLanes(__m256i (&square)[LANES]) {
    __m256i twos[LANES], fours[LANES];
    UNROLLED for (int i = 0; i < LANES; i += 2) {
      twos[i] = _mm256_unpacklo_epi32(square[i], square[i + 1]);
      twos[i + 1] = _mm256_unpackhi_epi32(square[i], square[i + 1]);
    }
    UNROLLED for (int i = 0; i < LANES; i += 2) {
      const int first = i / 4 * 4 + i / 2 % 2;
      fours[i] = _mm256_unpacklo_epi64(twos[first], twos[first + 2]);
      fours[i + 1] = _mm256_unpackhi_epi64(twos[first], twos[first + 2]);
    }
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      square[i] = _mm256_permute2x128_si256(fours[i], fours[i + 4], 0x20);
      square[i + 4] = _mm256_permute2x128_si256(fours[i], fours[i + 4], 0x31);
    }
  }

  struct Tile {
    const Panel& panel;
    int pairs;
    /** The first token's place in `pairs` and `steps`. */
    int64_t place;
    Floats* sums;
    const F16* ahead;
    int linesAhead;
  };

  template <int TOKENS> INLINE void runTile(const Tile& tile) const {
    constexpr int RUN = 16;
    __m256i sums[TOKENS][2] = {};
    const float* given = pairs + tile.place * PAIRS;
    const int linesPerRun = divideUp(tile.linesAhead, PAIRS / RUN);
    for (int start = 0, line = 0; start < tile.pairs; start += RUN) {
      for (const int end = std::min(line + linesPerRun, tile.linesAhead); line < end; line++) {
        __builtin_prefetch(tile.ahead + line * CACHE_LINE, 0, 2);
      }
      UNROLLED for (int t = 0; t < TOKENS; t++) __builtin_prefetch(given + TOKENS * (PAIRS + start) + t * RUN);
      UNROLLED for (int i = 0; i < RUN; i++) {
        const __m256i first = tile.panel.pairs[start + i][0], second = tile.panel.pairs[start + i][1];
        UNROLLED for (int t = 0; t < TOKENS; t++) {
          fixed::multiplyAddBoth(sums[t], first, second, given[t * PAIRS + start + i]);
        }
      }
    }
    UNROLLED for (int t = 0; t < TOKENS; t++) UNROLLED for (int half = 0; half < 2; half++) {
      Floats& sum = tile.sums[2 * t + half];
      sum = fuse(sum, _mm256_cvtepi32_ps(sums[t][half]), tile.panel.steps[half] * steps[tile.place + t]);
    }
  }

  /** Reads each row from start to end, and multiplies its weights as they are rounded. */
  template <int TOKENS> void runNarrow(int64_t firstRow, int64_t endRow) const {
    constexpr int BYTES_AHEAD = 8192;
    for (int64_t row = firstRow; row < endRow; row++) {
      __m128 totals = {};
      // The next stretch's scale is found first, so that the multiplications do not wait for it.
      fixed::Scale next = fixed::scaleOfWeights(weightAt(row, 0), lengthOf(0));
      for (int64_t stretch = 0; stretch < stretches; stretch++) {
        const F16* from = weightAt(row, stretch);
        const fixed::Scale scale = next;
        if ((stretch + 2) * STRETCH <= inputs) next = fixed::scaleOfWeights(from + STRETCH, STRETCH);
        else if (stretch + 1 < stretches) next = fixed::scaleOfWeights(from + STRETCH, lengthOf(stretch + 1));
        const float* given = pairs + stretch * TOKENS * PAIRS;
        __m256i sums[MOST_NARROW] = {};
        for (int line = 0, length = lengthOf(stretch); line < length; line += CACHE_LINE) {
          __builtin_prefetch((const char*)(from + line) + BYTES_AHEAD, 0, 2);
          UNROLLED for (int i = line; i < line + CACHE_LINE; i += PER_VECTOR) {
            const __m256i rounded = scale.round(from + i);
            UNROLLED for (int t = 0; t < TOKENS; t++) {
              sums[t] = fixed::multiplyAdd(sums[t], rounded, load<__m256i>(given + t * PAIRS + i / 2));
            }
          }
        }
        __m128 tokenSteps = {};
        UNROLLED for (int t = 0; t < TOKENS; t++) tokenSteps[t] = steps[stretch * TOKENS + t];
        totals = _mm_fmadd_ps(_mm_cvtepi32_ps(addLanes(sums)), scale.step * tokenSteps, totals);
      }
      UNROLLED for (int t = 0; t < TOKENS; t++) out[t * rows + row] = totals[t];
    }
  }

  /** The sum of each vector's lanes. */
  static INLINE __m128i addLanes(const __m256i (&sums)[MOST_NARROW]) {
    const __m256i both = _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
    return _mm_add_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
  }
};
