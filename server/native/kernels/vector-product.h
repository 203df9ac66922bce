// A product in vector registers. A vector holds two neighbouring inputs of each of SIDE tokens, so only the tokens are
// repacked, and no token's result depends on the others. Each result is two running sums, one of the even lanes and one
// of the odd ones, which are added at the end.
#pragma once
#include "arithmetic.h"
#include "product-shape.h"

template <typename Arithmetic> class VectorProduct : ProductShape {
  // A tile of SIDE rows by WIDE vectors of tokens fills the registers.
  static constexpr int SIDE = LANES / 2, WIDE = 3, PANEL = SIDE * WIDE;
  // A tile's weights fit the first cache at this depth in lanes, and a block's tokens and sums the second.
  static constexpr int DEPTH = 512, BLOCK_ROWS = 128, BLOCK_TOKENS = 240;
  using Weight = typename Arithmetic::Weight;
  static constexpr int PER_LANE = Arithmetic::PER_LANE;
  // The spare line keeps the rows of a tile out of one another's cache sets.
  static constexpr int ROW_FLOATS = DEPTH + 16;
  static constexpr int VECTORS_AHEAD = 24;

  const Weight* weights;
  const int64_t weightStride;
  float* out;
  Floats* packed;
  const int64_t vectors = divideUp(tokens, SIDE);
  const int64_t depth = evenPart(inputs, divideUp(inputs, DEPTH * PER_LANE), LINE);
  const int64_t blockTokens = evenPart(tokens, divideUp(tokens, BLOCK_TOKENS), PANEL);
  const int64_t tokenBlocks = divideUp(tokens, blockTokens);
  const int64_t blockRows;

 public:
  static constexpr int THREAD_FLOATS = 2 * BLOCK_ROWS * BLOCK_TOKENS;
  static int64_t packedFloats(ProductShape shape) { return roundUp(shape.tokens, SIDE) * shape.inputs / PER_LANE; }

  /** `packed` has room for `packedFloats`, and is aligned for vectors. */
  VectorProduct(ProductShape shape, const void* weights, int64_t weightStride, float* out, float* packed, int threads)
      : ProductShape(shape), weights((const Weight*)weights), weightStride(weightStride), out(out),
        packed((Floats*)packed), blockRows(evenPart(rows, roundUp(divideUp(rows, BLOCK_ROWS), threads), SIDE)) {}

  /** Every thread packs its share before any block is run. */
  void pack(const float* given, int thread, int threads) const {
    for (int64_t vector = vectors * thread / threads; vector < vectors * (thread + 1) / threads; vector++) {
      const int64_t panel = vector / WIDE, wide = std::min<int64_t>(WIDE, vectors - panel * WIDE);
      for (int64_t start = 0; start < inputs; start += depth) {
        Floats* to = panelAt(panel, start) + vector % WIDE;
        for (int64_t input = start; input < std::min(start + depth, inputs); input += LANES * PER_LANE) {
          Floats square[SIDE];
          UNROLLED for (int i = 0; i < SIDE; i++) {
            square[i] = Arithmetic::inputs(given + std::min(vector * SIDE + i, tokens - 1) * inputs + input);
          }
          transpose<2>(square);
          UNROLLED for (int i = 0; i < SIDE; i++, to += wide) *to = square[i];
        }
      }
    }
  }

  int64_t blocks() const { return divideUp(rows, blockRows) * tokenBlocks; }

  /** `scratch` is the thread's own THREAD_FLOATS, aligned for vectors. */
  void run(int64_t block, float* scratch) const {
    const int64_t firstRow = block / tokenBlocks * blockRows, endRow = std::min(firstRow + blockRows, rows);
    const int64_t firstToken = block % tokenBlocks * blockTokens;
    const int panels = divideUp(std::min(blockTokens, tokens - firstToken), PANEL);
    const int rowsAhead = divideUp(SIDE, panels);
    alignas(64) float tileWeights[SIDE * ROW_FLOATS];
    for (int64_t start = 0; start < inputs; start += depth) {
      const int length = std::min(depth, inputs - start);
      Floats* sums = (Floats*)scratch;
      for (int64_t row = firstRow; row < endRow; row += SIDE) {
        loadWeights(row, start, length, tileWeights);
        const Weight* next = row + SIDE < endRow      ? weightAt(row + SIDE, start)
                             : start + depth < inputs ? weightAt(firstRow, start + depth)
                                                      : weightAt(endRow, 0);
        for (int panel = 0; panel < panels; panel++, sums += SIDE * WIDE) {
          const int64_t token = firstToken + panel * PANEL;
          const Tile tile{tileWeights, sums, row, token, start, length, next + panel * rowsAhead * weightStride,
                          std::min(rowsAhead, SIDE - panel * rowsAhead)};
          if (tokens - token > 2 * SIDE) runTile<3>(tile);
          else if (tokens - token > SIDE) runTile<2>(tile);
          else runTile<1>(tile);
        }
      }
    }
  }

 private:
  struct Tile {
    const float* weights;
    Floats* sums;
    int64_t row, token, start;
    int length;
    /** Its share of the next tile's weights, which it fetches from memory while it multiplies. */
    const Weight* ahead;
    int rowsAhead;
  };

  const Weight* weightAt(int64_t row, int64_t input) const {
    return weights + std::min(row, rows - 1) * weightStride + input;
  }

  Floats* panelAt(int64_t panel, int64_t start) const {
    return packed + (start * vectors + panel * WIDE * std::min(depth, inputs - start)) / (2 * PER_LANE);
  }

  INLINE void loadWeights(int64_t row, int64_t start, int length, float* to) const {
    const Weight* from[SIDE];
    UNROLLED for (int r = 0; r < SIDE; r++) from[r] = weightAt(row + r, start);
    for (int lane = 0; lane < length / PER_LANE; lane += LANES) {
      UNROLLED for (int r = 0; r < SIDE; r++) {
        store(to + r * ROW_FLOATS + lane, Arithmetic::weights(from[r] + lane * PER_LANE));
      }
    }
  }

  template <int COUNT> INLINE void runTile(const Tile& tile) const {
    const bool isLast = tile.start + depth >= inputs;
    const int64_t endToken = std::min(tile.token + PANEL, tokens);
    if (isLast) for (int64_t t = tile.token; t < endToken; t++) __builtin_prefetch(out + t * rows + tile.row, 1, 2);
    Floats sums[COUNT][SIDE];
    UNROLLED for (int v = 0; v < COUNT; v++) UNROLLED for (int r = 0; r < SIDE; r++) {
      sums[v][r] = tile.start == 0 ? Floats{} : tile.sums[v * SIDE + r];
    }
    const Floats* given = panelAt(tile.token / PANEL, tile.start);
    const float* pairs = tile.weights;
    for (int line = 0; line < tile.length; line += LINE) {
      for (int r = 0; r < tile.rowsAhead; r++) __builtin_prefetch(tile.ahead + r * weightStride + line, 0, 2);
      _Pragma("GCC unroll 2") for (int i = 0; i < LINE / PER_LANE; i += 2, given += COUNT, pairs += 2) {
        for (int v = 0; v < COUNT; v += 16 / LANES) __builtin_prefetch(given + v + VECTORS_AHEAD);
        UNROLLED for (int r = 0; r < SIDE; r++) {
          const Floats pair = repeatPair(pairs + r * ROW_FLOATS);
          UNROLLED for (int v = 0; v < COUNT; v++) sums[v][r] = Arithmetic::multiplyAdd(sums[v][r], pair, given[v]);
        }
      }
    }
    UNROLLED for (int v = 0; v < COUNT; v++) {
      if (isLast) write(sums[v], tile.token + v * SIDE, tile.row);
      else UNROLLED for (int r = 0; r < SIDE; r++) tile.sums[v * SIDE + r] = sums[v][r];
    }
  }

  INLINE void write(const Floats (&sums)[SIDE], int64_t token, int64_t row) const {
    Floats byToken[SIDE / 2];
    UNROLLED for (int r = 0; r < SIDE; r += 2) {
      byToken[r / 2] = pick(sums[r], sums[r + 1], [](int lane) { return lane % 2 * LANES + lane; }) +
                       pick(sums[r], sums[r + 1], [](int lane) { return lane % 2 * LANES + (lane ^ 1); });
    }
    transpose<2>(byToken);
    for (int t = 0; t < std::min<int64_t>(SIDE, tokens - token); t++) {
      float* to = out + (token + t) * rows + row;
      if (row + SIDE <= rows) memcpy(to, (float*)byToken + t * SIDE, 4 * SIDE);
      else memcpy(to, (float*)byToken + t * SIDE, 4 * (rows - row));
    }
  }
};
