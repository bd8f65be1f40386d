// Batched matrix products, by four methods. `routines/matmul.ts` chooses among them.
#include "gemm.h"

struct Strides {
  u32 row, column;
};

struct BatchAxis {
  u32 size, a_stride, b_stride;
};

template <class T>
struct MatMulArgs {
  ProductBuffers<T> buffers;
  Tiling tiling;
  // Whether the left operand is the routine's second input.
  u32 swapped;
  // Whether all the products have the same right operand, which is then packed only once.
  u32 shares_b;
  // Only `matmul_dots` takes a result whose rows are not contiguous.
  Strides a, b, result;
  u32 batch_rank;
  BatchAxis batch_axes[];  // The innermost first.
};

// The matrices of one product.
template <class T>
struct Product {
  Matrix<T> a, b;
  T* result;
  Strides result_strides;

  INLINE Product(const MatMulArgs<T>& args, const Tile& tile)
      : a{args.swapped ? args.buffers.b : args.buffers.a, args.a.row, args.a.column},
        b{args.swapped ? args.buffers.a : args.buffers.b, args.b.row, args.b.column},
        result_strides(args.result) {
    const Tiling& tiling = args.tiling;
    result = args.buffers.result(tiling, tile) + tile.batch * tiling.rows * tiling.columns;
    for (u32 i = 0, rest = tile.batch; i < args.batch_rank; i++) {
      const BatchAxis& axis = args.batch_axes[i];
      const u32 outer = rest < axis.size ? 0 : rest / axis.size, index = rest - outer * axis.size;
      a.data += index * axis.a_stride;
      b.data += index * axis.b_stride;
      rest = outer;
    }
  }

  T* result_at(u32 row, u32 column) const {
    return result + (row * result_strides.row + column * result_strides.column);
  }
};

// Writes all of `b` to the output as panels. The tiling has one row.
template <class T>
void pack_right(const MatMulArgs<T>& args, u32 begin, u32 end) {
  args.tiling.for_each(begin, end, [&](const Tile& tile) {
    const Matrix<T> source = Product<T>(args, tile).b.from(tile.depth.begin, tile.columns.begin);
    T* panels = args.buffers.output + panels_start(args.tiling, tile.batch, PANEL_COLUMNS<T>);
    Panels<T>::within(panels, args.tiling.depth, tile.depth, tile.columns)
        .pack(0, source, tile.depth.size());
  });
}

// For any strides.
template <class T>
void matmul_packed(const MatMulArgs<T>& args, u32 begin, u32 end) {
  StripReader<T> reader;
  args.tiling.for_each(begin, end, [&](const Tile& tile) {
    const Product<T> product(args, tile);
    multiply_tile<T>(
        args.tiling, tile, panels_of(args.buffers, args.tiling, args.shares_b ? 0 : tile.batch),
        [&](Range depth) {
          reader.start(product.a.from(tile.rows.begin, depth.begin), tile.rows.size(),
                       depth.size());
        },
        [&](const Panels<T>& block, Range depth, u32 column) {
          block.pack(0, product.b.from(depth.begin, column), depth.size());
        },
        [&](Strip<T>& strip, u32 row, u32 column) {
          reader.point_at(strip, row - tile.rows.begin);
          T* first = product.result_at(row, column);
          UNROLL for (u32 r = 0; r < MOST_STRIP_ROWS; r++) {
            strip.result[r] = first + r * args.result.row;
          }
        });
  });
}

// Multiplies `ROWS` rows by `columns` of `b`, `VECTORS` vectors at a time. With more than one
// vector, they must all be whole.
template <class T, u32 ROWS, u32 VECTORS>
KERNEL void multiply_in_place(const Product<T>& product, Range rows, Range columns, Range depth,
                              bool accumulates) {
  constexpr u32 WIDTH = VECTORS * LANES<T>;
  const u32 a_step = product.a.column_stride, b_step = product.b.row_stride;
  Strip<T> strip;
  strip.rows = rows.size();
  strip.accumulates = accumulates;
  UNROLL for (u32 r = 0; r < ROWS; r++) {
    const u32 row = min(rows.begin + r, rows.end - 1);
    strip.left[r] = product.a.at(row, depth.begin);
    strip.result[r] = product.result_at(row, 0);
  }
  for (u32 column = columns.begin; column < columns.end; column += WIDTH) {
    const u32 width = VECTORS > 1 ? WIDTH : columns.end - column;
    const T* right = product.b.at(depth.begin, column);
    Sums<T, ROWS, VECTORS> sums;
    for (u32 steps = depth.size(), i = 0; steps > 0; steps--, i += a_step, right += b_step) {
      make_opaque(right);
      sums.add_product([&](u32 r) { return strip.left[r][i]; },
                       [&](u32 v) { return load_first(right + v * LANES<T>, width); });
    }
    sums.write(strip, column, width);
  }
}

// For too few rows to pay for packing `b`, whose rows must be contiguous.
template <class T>
void matmul_direct(const MatMulArgs<T>& args, u32 begin, u32 end) {
  // Rows of `b` that lie far apart are read only as many at a time as the prefetcher can follow.
  const u32 step = args.b.row * sizeof(T) > 1024 ? 16 : 64;
  constexpr u32 VECTORS = 4;
  args.tiling.for_each(begin, end, [&](const Tile& tile) {
    const Product<T> product(args, tile);
    const u32 split = tile.columns.end - tile.columns.size() % (VECTORS * LANES<T>);
    const Range wide = {tile.columns.begin, split}, narrow = {split, tile.columns.end};
    for (u32 start = tile.depth.begin; start < tile.depth.end; start += step) {
      const Range depth = tile.depth.from(start, step);
      const bool accumulates = start > tile.depth.begin;
      for (u32 row = tile.rows.begin; wide.size() > 0 && row < tile.rows.end; row += 2) {
        const Range rows = tile.rows.from(row, 2);
        if (rows.size() == 2)
          multiply_in_place<T, 2, VECTORS>(product, rows, wide, depth, accumulates);
        else multiply_in_place<T, 1, VECTORS>(product, rows, wide, depth, accumulates);
      }
      for (u32 row = tile.rows.begin; narrow.size() > 0 && row < tile.rows.end; row += STRIP_ROWS) {
        const Range rows = tile.rows.from(row, STRIP_ROWS);
        if (rows.size() == 1) multiply_in_place<T, 1, 1>(product, rows, narrow, depth, accumulates);
        else multiply_in_place<T, STRIP_ROWS, 1>(product, rows, narrow, depth, accumulates);
      }
    }
  });
}

// Adds `DEPTH` rows of `b` from `first` on, each times its factor, to `ROWS` rows of the result.
template <class T, u32 ROWS, u32 DEPTH>
KERNEL void add_rows(const Product<T>& product, u32 row, Range columns, u32 first) {
  constexpr u32 STEPS = 4;
  Vector<T> factors[ROWS][DEPTH];
  const T* right[DEPTH];
  T* result[ROWS];
  UNROLL for (u32 i = 0; i < DEPTH; i++) {
    right[i] = product.b.at(first + i, columns.begin);
    UNROLL for (u32 r = 0; r < ROWS; r++) factors[r][i] = splat(*product.a.at(row + r, first + i));
  }
  UNROLL for (u32 r = 0; r < ROWS; r++) result[r] = product.result_at(row + r, columns.begin);
  for (u32 vectors = columns.size() / LANES<T>;; vectors -= STEPS) {
    UNROLL for (u32 i = 0; i < DEPTH; i++) make_opaque(right[i]);
    UNROLL for (u32 r = 0; r < ROWS; r++) make_opaque(result[r]);
    UNROLL for (u32 step = 0; step < STEPS; step++) {
      Vector<T> values[DEPTH];
      UNROLL for (u32 i = 0; i < DEPTH; i++) values[i] = load(right[i] + step * LANES<T>);
      UNROLL for (u32 r = 0; r < ROWS; r++) {
        Vector<T> sum = factors[r][0] * values[0];
        UNROLL for (u32 i = 1; i < DEPTH; i++) sum = mul_add(factors[r][i], values[i], sum);
        store(result[r] + step * LANES<T>, load(result[r] + step * LANES<T>) + sum);
      }
      if (vectors == step + 1) return;
    }
    UNROLL for (u32 i = 0; i < DEPTH; i++) right[i] += STEPS * LANES<T>;
    UNROLL for (u32 r = 0; r < ROWS; r++) result[r] += STEPS * LANES<T>;
  }
}

// For few rows and a wide `b`, whose rows must be contiguous. Memory is the limit then, so it reads
// `b` once and straight along a few rows at a time, while the sums stay in the cache.
template <class T>
void matmul_streaming(const MatMulArgs<T>& args, u32 begin, u32 end) {
  constexpr u32 DEPTH = 4;
  args.tiling.for_each(begin, end, [&](const Tile& tile) {
    const Product<T> product(args, tile);
    const u32 split = tile.columns.end - tile.columns.size() % LANES<T>;
    const u32 whole_depth = tile.depth.end - tile.depth.size() % DEPTH;
    const Range wide = {tile.columns.begin, split}, narrow = {split, tile.columns.end};
    for (u32 row = tile.rows.begin; row < tile.rows.end; row++) {
      fill(product.result_at(row, wide.begin), T{}, tile.columns.size());
    }
    for (u32 i = tile.depth.begin; wide.size() > 0 && i < tile.depth.end;) {
      for (u32 row = tile.rows.begin; row < tile.rows.end; row++) {
        if (i >= whole_depth) add_rows<T, 1, 1>(product, row, wide, i);
        else if (row + 1 == tile.rows.end) add_rows<T, 1, DEPTH>(product, row, wide, i);
        else add_rows<T, 2, DEPTH>(product, row++, wide, i);
      }
      i += i < whole_depth ? DEPTH : 1;
    }
    for (u32 i = tile.depth.begin; narrow.size() > 0 && i < tile.depth.end; i += BLOCK_DEPTH) {
      for (u32 row = tile.rows.begin; row < tile.rows.end; row += STRIP_ROWS) {
        multiply_in_place<T, STRIP_ROWS, 1>(product, tile.rows.from(row, STRIP_ROWS), narrow,
                                            tile.depth.from(i, BLOCK_DEPTH), true);
      }
    }
  });
}

// The dot products of up to `STRIP_ROWS` rows of `a` with one column of `b`.
template <class T>
KERNEL void multiply_column(const Product<T>& product, Range rows, u32 column, Range depth) {
  const T* right = product.b.at(0, column);
  const T* left[STRIP_ROWS];
  Vector<T> totals[STRIP_ROWS];
  UNROLL for (u32 r = 0; r < STRIP_ROWS; r++) {
    left[r] = product.a.at(min(rows.begin + r, rows.end - 1), 0);
    totals[r] = Vector<T>{};
  }
  u32 i = depth.begin;
  for (const u32 whole = depth.end - depth.size() % LANES<T>; i < whole;) {
    Vector<T> sums[STRIP_ROWS];
    UNROLL for (u32 r = 0; r < STRIP_ROWS; r++) sums[r] = Vector<T>{};
    for (const u32 stop = min(whole, i + BLOCK_DEPTH * LANES<T>); i < stop; i += LANES<T>) {
      const Vector<T> factor = load(right + i);
      UNROLL for (u32 r = 0; r < STRIP_ROWS; r++) sums[r] =
          mul_add(load(left[r] + i), factor, sums[r]);
    }
    UNROLL for (u32 r = 0; r < STRIP_ROWS; r++) totals[r] += sums[r];
  }
  UNROLL for (u32 r = 0; r < STRIP_ROWS; r++) {
    if (r >= rows.size()) return;
    T total = sum_lanes<T>(totals[r]);
    for (u32 rest = i; rest < depth.end; rest++) total += left[r][rest] * right[rest];
    *product.result_at(rows.begin + r, column) = total;
  }
}

// For very few columns, where the rows of `a` and the columns of `b` are contiguous.
template <class T>
void matmul_dots(const MatMulArgs<T>& args, u32 begin, u32 end) {
  args.tiling.for_each(begin, end, [&](const Tile& tile) {
    const Product<T> product(args, tile);
    for (u32 row = tile.rows.begin; row < tile.rows.end; row += STRIP_ROWS) {
      for (u32 column = tile.columns.begin; column < tile.columns.end; column++) {
        multiply_column(product, tile.rows.from(row, STRIP_ROWS), column, tile.depth);
      }
    }
  });
}

EXPORT_NUMBERS(pack_right, MatMulArgs)
EXPORT_NUMBERS(matmul_packed, MatMulArgs)
EXPORT_NUMBERS(matmul_direct, MatMulArgs)
EXPORT_FLOATS(matmul_streaming, MatMulArgs)
EXPORT_NUMBERS(matmul_dots, MatMulArgs)
