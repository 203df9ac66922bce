// A product of bf16 weights in Intel's matrix registers, which are squares of 16 lanes. Its members are VectorProduct's.
#pragma once
#include <sys/syscall.h>
#include <unistd.h>

#include "vector-product.h"

/** GCC 12 does not know that these registers' loads and stores touch memory. */
INLINE void fenceCompiler() { asm volatile("" ::: "memory"); }

/** Makes every register a full square while it lives. ggml sets shapes of its own once, and counts on them to stay. */
class SquareRegisters {
  struct alignas(64) Shapes {
    uint8_t palette, unused[15];
    uint16_t rowBytes[16];
    uint8_t rows[16];
  };
  static constexpr Shapes SQUARES = {1, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  Shapes before;

  static void set(const Shapes& shapes) { asm volatile("ldtilecfg %0" ::"m"(shapes)); }

 public:
  SquareRegisters() {
    asm volatile("sttilecfg %0" : "=m"(before));
    set(SQUARES);
  }
  ~SquareRegisters() { set(before); }
};

class AmxProduct : ProductShape {
  // A tile is two squares of rows by two of tokens.
  static constexpr int SIDE = 2 * LANES;
  static constexpr int DEPTH = 512, BLOCK_ROWS = 256, BLOCK_TOKENS = 256;

  const BF16* weights;
  const int64_t weightStride;
  float* out;
  Floats* packed;
  const int64_t lines = inputs / LINE;
  const int64_t depth = evenPart(lines, divideUp(inputs, DEPTH), 1);
  const int64_t blockTokens = evenPart(tokens, divideUp(tokens, BLOCK_TOKENS), SIDE);
  const int64_t tokenBlocks = divideUp(tokens, blockTokens);
  const int64_t blockRows;

 public:
  /** Linux lends the registers only to a process that asks. */
  static bool isAllowed() {
    constexpr int REQUEST_PERMISSION = 0x1023, TILE_DATA = 18;
    static const bool allowed = syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
    return allowed;
  }

  static constexpr int THREAD_FLOATS = BLOCK_ROWS * BLOCK_TOKENS;
  static int64_t packedFloats(ProductShape shape) { return roundUp(shape.tokens, LANES) * shape.inputs / 2; }

  AmxProduct(ProductShape shape, const void* weights, int64_t weightStride, float* out, float* packed, int threads)
      : ProductShape(shape), weights((const BF16*)weights), weightStride(weightStride), out(out),
        packed((Floats*)packed), blockRows(evenPart(rows, roundUp(divideUp(rows, BLOCK_ROWS), threads), SIDE)) {}

  void pack(const float* given, int thread, int threads) const {
    const int64_t squares = divideUp(tokens, LANES) * lines;
    for (int64_t at = squares * thread / threads; at < squares * (thread + 1) / threads; at++) {
      Floats square[LANES];
      UNROLLED for (int i = 0; i < LANES; i++) {
        const int64_t token = std::min(at / lines * LANES + i, tokens - 1);
        square[i] = Bf16Arithmetic::inputs(given + token * inputs + at % lines * LINE);
      }
      transpose<1>(square);
      UNROLLED for (int i = 0; i < LANES; i++) packed[at * LANES + i] = square[i];
    }
  }

  int64_t blocks() const { return divideUp(rows, blockRows) * tokenBlocks; }

  void run(int64_t block, float* scratch) const {
    const SquareRegisters registers;
    const int64_t firstRow = block / tokenBlocks * blockRows, endRow = std::min(firstRow + blockRows, rows);
    const int64_t firstToken = block % tokenBlocks * blockTokens;
    const int panels = divideUp(std::min(blockTokens, tokens - firstToken), SIDE);
    const int rowsAhead = divideUp(SIDE, panels);
    Floats tileWeights[SIDE * DEPTH / LINE];
    for (int64_t start = 0; start < lines; start += depth) {
      const int length = std::min(depth, lines - start);
      Floats* sums = (Floats*)scratch;
      for (int64_t row = firstRow; row < endRow; row += SIDE) {
        for (int r = 0; r < SIDE; r++) {
          const BF16* from = weightAt(row + r, start);
          for (int line = 0; line < length; line++) tileWeights[line * SIDE + r] = load<Floats>(from + line * LINE);
        }
        const BF16* next = row + SIDE < endRow     ? weightAt(row + SIDE, start)
                           : start + depth < lines ? weightAt(firstRow, start + depth)
                                                   : weightAt(endRow, 0);
        for (int panel = 0; panel < panels; panel++, sums += 4 * LANES) {
          const int64_t token = firstToken + panel * SIDE;
          const Tile tile{tileWeights, sums, token, start, length, next + panel * rowsAhead * weightStride,
                          std::min(rowsAhead, SIDE - panel * rowsAhead)};
          const bool isLast = start + depth >= lines;
          for (int64_t t = token; isLast && t < std::min(token + SIDE, tokens); t++) {
            for (int r = 0; r < SIDE; r += LANES) __builtin_prefetch(out + t * rows + row + r, 1);
          }
          if (tokens - token > LANES) runTile<true>(tile);
          else runTile<false>(tile);
          if (isLast) write(sums, token, row);
        }
      }
    }
  }

 private:
  struct Tile {
    const Floats* weights;
    Floats* sums;
    int64_t token, start;
    int length;
    const BF16* ahead;
    int rowsAhead;
  };

  const BF16* weightAt(int64_t row, int64_t line) const {
    return weights + std::min(row, rows - 1) * weightStride + line * LINE;
  }

  /** Registers 0 to 3 are sums, 4 and 5 weights, 6 and 7 tokens. */
  template <bool IS_WIDE> INLINE void runTile(const Tile& tile) const {
    constexpr int STRIDE = sizeof(Floats);
    fenceCompiler();
#define EACH_SUM(step) step(0); step(1); if (IS_WIDE) { step(2); step(3); }
#define RESUME(square) _tile_loadd(square, tile.sums + square * LANES, STRIDE)
#define KEEP(square) _tile_stored(square, tile.sums + square * LANES, STRIDE)
    if (tile.start == 0) { EACH_SUM(_tile_zero) } else { EACH_SUM(RESUME) }
    const Floats* given = packed + tile.token * lines + tile.start * LANES;
    for (int line = 0; line < tile.length; line++, given += LANES) {
      _tile_loadd(4, tile.weights + line * SIDE, STRIDE);
      _tile_stream_loadd(6, given, STRIDE);
      _tile_dpbf16ps(0, 4, 6);
      _tile_loadd(5, tile.weights + line * SIDE + LANES, STRIDE);
      _tile_dpbf16ps(1, 5, 6);
      if (IS_WIDE) {
        _tile_stream_loadd(7, given + lines * LANES, STRIDE);
        _tile_dpbf16ps(2, 4, 7);
        _tile_dpbf16ps(3, 5, 7);
      }
      for (int r = 0; r < tile.rowsAhead; r++) __builtin_prefetch(tile.ahead + r * weightStride + line * LINE, 0, 2);
    }
    EACH_SUM(KEEP)
    fenceCompiler();
  }

  INLINE void write(const Floats* sums, int64_t firstToken, int64_t firstRow) const {
    for (int at = 0; at < 4; at++) {
      const int64_t token = firstToken + at / 2 * LANES, row = firstRow + at % 2 * LANES;
      if (token >= tokens || row >= rows) continue;
      Floats square[LANES];
      UNROLLED for (int i = 0; i < LANES; i++) square[i] = sums[at * LANES + i];
      transpose<1>(square);
      const __mmask16 within = (1 << std::min<int64_t>(LANES, rows - row)) - 1;
      UNROLLED for (int t = 0; t < LANES; t++) {
        if (token + t < tokens) _mm512_mask_storeu_ps(out + (token + t) * rows + row, within, square[t]);
      }
    }
  }
};
