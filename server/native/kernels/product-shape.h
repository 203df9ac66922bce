// out[token][row] = tokens[token] · weights[row], with weights that stay as they are stored.
#pragma once
#include <algorithm>

#include "lanes.h"

struct ProductShape {
  /** A cache line of 16-bit weights. `inputs` is a multiple of it. */
  static constexpr int LINE = 32;

  int64_t inputs, rows, tokens;
};
