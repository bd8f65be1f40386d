// The micro-kernels of a matrix product: a few rows of the left operand times panels of the right
// one. They differ in how many sums they hold in registers, and all give the same bits.
#pragma once

#include "simd.h"
#include "tiling.h"

// V8 has 15 vector registers on x64. Before version 13 it does all of a step's loads ahead of its
// arithmetic, so 4 x 2 sums, 4 + 2 operands and one product fill them.
constexpr u32 STRIP_ROWS = 4;
constexpr u32 PANEL_VECTORS = 2;
template <class T>
constexpr u32 PANEL_COLUMNS = PANEL_VECTORS * LANES<T>;

// Later versions load an operand when it is needed, and a fused multiply-add has no product to
// hold.
#ifdef __wasm_relaxed_simd__
constexpr u32 MOST_STRIP_ROWS = 6;
#else
constexpr u32 MOST_STRIP_ROWS = STRIP_ROWS;
#endif

// Integer products are rare, and make do with the one kernel that takes any block.
template <class T>
constexpr bool IS_TUNED = __is_floating_point(T);

template <class T>
INLINE u32 strip_rows(RegisterBlock registers) {
  return IS_TUNED<T> && MOST_STRIP_ROWS > STRIP_ROWS ? registers.rows : STRIP_ROWS;
}

// A few rows of the left operand, and the rows of the result that they give.
template <class T>
struct Strip {
  // Those past `rows` repeat an earlier one, so that kernels need no variant for each count.
  const T* left[MOST_STRIP_ROWS];
  T* result[MOST_STRIP_ROWS];
  u32 rows;
  // Whether the result holds the sum of earlier blocks.
  bool accumulates;

  INLINE void repeat_first_row() {
    for (u32 r = rows; r < MOST_STRIP_ROWS; r++) left[r] = left[0], result[r] = result[0];
  }
};

// A block of the result, held in registers.
template <class T, u32 ROWS, u32 VECTORS>
struct Sums {
  Vector<T> sums[ROWS][VECTORS];

  INLINE Sums() {
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      UNROLL for (u32 v = 0; v < VECTORS; v++) sums[r][v] = Vector<T>{};
    }
  }

  // Adds the outer product of the column `left(r)` and the row `right(v)`.
  template <class Left, class Right>
  INLINE void add_product(Left left, Right right) {
    Vector<T> row[VECTORS];
    UNROLL for (u32 v = 0; v < VECTORS; v++) row[v] = right(v);
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      const Vector<T> factor = splat<T>(left(r));
      UNROLL for (u32 v = 0; v < VECTORS; v++) sums[r][v] = mul_add(factor, row[v], sums[r][v]);
    }
  }

  // All loads come before all stores, which lets rows repeat, and lets V8 pair the vectors.
  INLINE void write_whole(const Strip<T>& strip, u32 column) {
    T* to[ROWS];
    UNROLL for (u32 r = 0; r < ROWS; r++) make_opaque(to[r] = strip.result[r] + column);
    if (strip.accumulates) {
      UNROLL for (u32 r = 0; r < ROWS; r++) {
        UNROLL for (u32 v = 0; v < VECTORS; v++) sums[r][v] += load(to[r] + v * LANES<T>);
      }
    }
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      UNROLL for (u32 v = 0; v < VECTORS; v++) store(to[r] + v * LANES<T>, sums[r][v]);
    }
  }

  // Only the last vector may reach past `columns`.
  INLINE void write(const Strip<T>& strip, u32 column, u32 columns) const {
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      if (r > 0 && r >= strip.rows) return;
      T* to = strip.result[r] + column;
      UNROLL for (u32 v = 0; v < VECTORS; v++, to += LANES<T>) {
        const u32 count = v + 1 < VECTORS ? LANES<T> : columns - v * LANES<T>;
        store_first(to, strip.accumulates ? load_first(to, count) + sums[r][v] : sums[r][v], count);
      }
    }
  }
};

// The first `ROWS` of a strip times `VECTORS` of the panels from `first` on, which lie `stride`
// apart. The loop is unrolled to `STEPS`.
template <class T, u32 ROWS, u32 VECTORS, u32 STEPS>
INLINE Sums<T, ROWS, VECTORS> multiply_panels(const Strip<T>& strip, const T* first, u32 stride,
                                              u32 depth) {
  constexpr u32 PANELS = (VECTORS + PANEL_VECTORS - 1) / PANEL_VECTORS;
  Sums<T, ROWS, VECTORS> sums;
  const T *left[ROWS], *panels[PANELS];
  UNROLL for (u32 r = 0; r < ROWS; r++) left[r] = strip.left[r];
  UNROLL for (u32 p = 0; p < PANELS; p++) panels[p] = first + p * stride;
  for (;; depth -= STEPS) {
    UNROLL for (u32 p = 0; p < PANELS; p++) make_opaque(panels[p]);
    UNROLL for (u32 r = 0; r < ROWS; r++) make_opaque(left[r]);
    UNROLL for (u32 step = 0; step < STEPS; step++) {
      sums.add_product([&](u32 r) { return left[r][step]; },
                       [&](u32 v) {
                         const u32 skip = step * PANEL_COLUMNS<T> + v % PANEL_VECTORS * LANES<T>;
                         return load(panels[v / PANEL_VECTORS] + skip);
                       });
      // Without a branch here, V8 would hoist the loads of all the steps, and spill them.
      if (depth == step + 1) return sums;
    }
    UNROLL for (u32 p = 0; p < PANELS; p++) panels[p] += STEPS * PANEL_COLUMNS<T>;
    UNROLL for (u32 r = 0; r < ROWS; r++) left[r] += STEPS;
  }
}
