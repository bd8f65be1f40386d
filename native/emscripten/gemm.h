// The blocked matrix product that matmul and convolution share.
//
// A block of the right operand is packed into narrow panels, and stays in the L2 cache. The left
// operand passes over it a few rows at a time, which stay in L1 and are read where they lie.
#pragma once

#include "strip.h"
#include "tiling.h"

// Each block's sum starts from zero, which also keeps long sums accurate.
constexpr u32 BLOCK_DEPTH = 256;
template <class T>
constexpr u32 BLOCK_COLUMNS = 512 / sizeof(T);

template <class T>
struct Matrix {
  const T* data;
  u32 row_stride, column_stride;

  const T* at(u32 row, u32 column) const {
    return data + (row * row_stride + column * column_stride);
  }
  Matrix from(u32 row, u32 column) const { return {at(row, column), row_stride, column_stride}; }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

// A block of the right operand, as panels that each lie row after row. Zeros fill the last vector.
template <class T>
struct Panels {
  T* elements;
  // The rows that each panel has room for, and those that belong to this block.
  u32 height, depth;
  u32 columns;

  // The part of a whole operand's panels from a column on that starts a panel.
  static Panels within(T* whole, u32 height, Range depth, Range columns) {
    T* first = whole + columns.begin * height + depth.begin * PANEL_COLUMNS<T>;
    return {first, height, depth.size(), columns.size()};
  }

  // Copies `count` rows of `source` to the rows from `first` on.
  KERNEL void pack(u32 first, Matrix<T> source, u32 count) const {
    constexpr u32 WIDTH = PANEL_COLUMNS<T>, L = LANES<T>;
    const u32 whole = source.column_stride == 1 ? columns / WIDTH * WIDTH : 0;
    if (whole > 0) pack_panels(first, source, count, whole);
    for (u32 column = whole; column < columns; column += L) {
      T* to = elements + column / WIDTH * WIDTH * height + first * WIDTH + column % WIDTH;
      pack_vectors(to, source.from(0, column), count, min(L, columns - column));
    }
  }

  // `find_strip(strip, row)` sets `left` and `result` for `strip.rows` rows from `row` on.
  template <class FindStrip>
  INLINE void multiply(Range rows, RegisterBlock registers, bool accumulates,
                       FindStrip find_strip) const {
    const u32 step = strip_rows<T>(registers);
    Strip<T> strip;
    strip.accumulates = accumulates;
    for (u32 row = rows.begin; row < rows.end; row += step) {
      strip.rows = min(step, rows.end - row);
      find_strip(strip, row);
      strip.repeat_first_row();
      multiply_strip(strip, registers);
    }
  }

 private:
  INLINE void multiply_strip(Strip<T>& strip, RegisterBlock registers) const {
    constexpr u32 TALL = MOST_STRIP_ROWS, WIDTH = PANEL_COLUMNS<T>;
    const bool is_tall = TALL > STRIP_ROWS && strip.rows > STRIP_ROWS;
    u32 column = 0;
    if constexpr (IS_TUNED<T>) {
      if (strip.rows <= 2) column = multiply_whole<2, 4, 4>(strip, 0);
      if constexpr (TALL > STRIP_ROWS) {
        // Its 24 sums fit only where V8 pairs them into 256-bit registers.
        if (strip.rows > 2 && registers.vectors == 4) column = multiply_whole<TALL, 4, 4>(strip, 0);
      }
      if (column + WIDTH <= columns) {
        column = is_tall ? multiply_whole<TALL, 2, 8>(strip, column)
                         : multiply_whole<STRIP_ROWS, 2, 8>(strip, column);
      }
    }
    if (column == columns) return;
    multiply_rest(strip, column);
    if (!is_tall) return;
    strip.rows -= STRIP_ROWS;
    for (u32 r = STRIP_ROWS; r < TALL; r++) {
      strip.left[r - STRIP_ROWS] = strip.left[r];
      strip.result[r - STRIP_ROWS] = strip.result[r];
    }
    multiply_rest(strip, column);
  }

  // Goes on from `column` for as long as whole blocks fit, and says how far that was.
  template <u32 ROWS, u32 VECTORS, u32 STEPS>
  KERNEL u32 multiply_whole(const Strip<T>& strip, u32 column) const {
    for (; column + VECTORS * LANES<T> <= columns; column += VECTORS * LANES<T>) {
      multiply_panels<T, ROWS, VECTORS, STEPS>(strip, elements + column * height,
                                               PANEL_COLUMNS<T> * height, depth)
          .write_whole(strip, column);
    }
    return column;
  }

  KERNEL void multiply_rest(const Strip<T>& strip, u32 column) const {
    for (; column < columns; column += PANEL_COLUMNS<T>) {
      const T* panel = elements + column * height;
      const u32 width = columns - column;
      if (width > LANES<T>) {
        multiply_panels<T, STRIP_ROWS, 2, 4>(strip, panel, 0, depth).write(strip, column, width);
      } else {
        multiply_panels<T, STRIP_ROWS, 1, 4>(strip, panel, 0, depth).write(strip, column, width);
      }
    }
  }

  // Whole panels of contiguous rows. It reads along the rows, as the prefetcher expects, and a few
  // at a time, so that it fills each cache line that it writes to.
  INLINE void pack_panels(u32 first, Matrix<T> source, u32 count, u32 width) const {
    constexpr u32 WIDTH = PANEL_COLUMNS<T>, ROWS = 4;
    const u32 panel_stride = height * WIDTH;
    for (u32 row = 0; row < count; row += ROWS) {
      const u32 rows = count - row;
      T* to = elements + (first + row) * WIDTH;
      for (const T *from = source.at(row, 0), *end = from + width; from < end;
           from += WIDTH, to += panel_stride) {
        make_opaque(to);
        UNROLL for (u32 r = 0; r < ROWS; r++) {
          if (r >= rows) break;
          UNROLL for (u32 i = 0; i < WIDTH; i += LANES<T>) {
            store(to + r * WIDTH + i, load(from + r * source.row_stride + i));
          }
        }
      }
    }
  }

  static INLINE void pack_vectors(T* to, Matrix<T> source, u32 rows, u32 width) {
    constexpr u32 WIDTH = PANEL_COLUMNS<T>, L = LANES<T>;
    u32 row = 0;
    if (source.column_stride == 1) {
      for (; row < rows; row++) store(to + row * WIDTH, load_first(source.at(row, 0), width));
    } else if (width == L && source.row_stride == 1) {
      for (; row + L <= rows; row += L) {
        transpose_square(to + row * WIDTH, WIDTH, source.at(row, 0), source.column_stride);
      }
    }
    for (; row < rows; row++) {
      store(to + row * WIDTH, Vector<T>{});
      for (u32 i = 0; i < width; i++) to[row * WIDTH + i] = *source.at(row, i);
    }
  }
};

// Finds the strips of a block of the left operand, and copies those whose rows are not contiguous.
template <class T>
class StripReader {
 public:
  // `block` has `rows` rows, and a column for each step of the depth.
  void start(Matrix<T> block, u32 rows, u32 depth) {
    block_ = block;
    rows_ = rows;
    depth_ = depth;
  }

  // The strips must be asked for in order.
  INLINE void point_at(Strip<T>& strip, u32 row) {
    const bool in_place = block_.column_stride == 1;
    if (!in_place && row % COPIED_ROWS == 0) copy_rows(row);
    const T* first = in_place ? block_.at(row, 0) : copies_[row % COPIED_ROWS];
    const u32 stride = in_place ? block_.row_stride : WIDTH;
    UNROLL for (u32 r = 0; r < MOST_STRIP_ROWS; r++) strip.left[r] = first + r * stride;
  }

 private:
  // Whole strips of either height, and over a cache line of each column of a transposed operand.
  static constexpr u32 COPIED_ROWS = 96 / sizeof(T);
  // Not a power of two, which would crowd the rows into a few sets of the cache.
  static constexpr u32 WIDTH = BLOCK_DEPTH + 64 / sizeof(T);

  Matrix<T> block_;
  u32 rows_, depth_;
  alignas(64) T copies_[COPIED_ROWS][WIDTH];

  KERNEL void copy_rows(u32 first) {
    constexpr u32 L = LANES<T>;
    const Matrix<T> source = block_.from(first, 0);
    const u32 rows = min(COPIED_ROWS, rows_ - first), depth = depth_;
    const u32 whole_rows = source.row_stride == 1 ? rows / L * L : 0, whole_depth = depth / L * L;
    for (u32 i = 0; i < whole_depth; i += L) {
      for (u32 r = 0; r < whole_rows; r += L) {
        transpose_square(&copies_[r][i], WIDTH, source.at(0, i) + r, source.column_stride);
      }
    }
    for (u32 r = 0; r < rows; r++) {
      for (u32 i = r < whole_rows ? whole_depth : 0; i < depth; i++)
        copies_[r][i] = *source.at(r, i);
    }
  }
};

// Where the panels of one product start among those of a batch.
INLINE u32 panels_start(const Tiling& tiling, u32 batch, u32 panel_columns) {
  return batch * round_up(tiling.columns, panel_columns) * tiling.depth;
}

// The panels of one product, or null if the right operand is not packed.
template <class T>
INLINE T* panels_of(const ProductBuffers<T>& buffers, const Tiling& tiling, u32 batch) {
  if (!buffers.is_packed) return nullptr;
  return const_cast<T*>(buffers.b) + panels_start(tiling, batch, PANEL_COLUMNS<T>);
}

// Computes one tile, whose depth is not zero. `packed` is null, or holds the whole right operand.
// The caller says where the operands are:
// - `start_block(depth)` comes before the strips of each block;
// - `pack(block, depth, column)` packs those rows of the right operand, from that column on;
// - `find_strip(strip, row, column)` is as for `Panels::multiply`.
template <class T, class StartBlock, class Pack, class FindStrip>
INLINE void multiply_tile(const Tiling& tiling, const Tile& tile, T* packed, StartBlock start_block,
                          Pack pack, FindStrip find_strip) {
  alignas(64) T room[BLOCK_DEPTH * BLOCK_COLUMNS<T>];
  // Blocks of equal depth, so that the last is not too shallow to pay for its stores.
  const u32 step = ceil_div(tile.depth.size(), ceil_div(tile.depth.size(), BLOCK_DEPTH));
  for (u32 column = tile.columns.begin; column < tile.columns.end; column += BLOCK_COLUMNS<T>) {
    const Range columns = tile.columns.from(column, BLOCK_COLUMNS<T>);
    for (u32 start = tile.depth.begin; start < tile.depth.end; start += step) {
      const Range depth = tile.depth.from(start, step);
      const Panels<T> block = packed ? Panels<T>::within(packed, tiling.depth, depth, columns)
                                     : Panels<T>{room, depth.size(), depth.size(), columns.size()};
      start_block(depth);
      if (!packed) pack(block, depth, column);
      block.multiply(tile.rows, tiling.registers, start > tile.depth.begin,
                     [&](Strip<T>& strip, u32 row) { find_strip(strip, row, column); });
    }
  }
}
