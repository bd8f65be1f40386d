// How a batch of matrix products is cut into items. `routines/tiling.ts` chooses the sizes.
#pragma once

#include "routine.h"

// One item: a box of one product.
struct Tile {
  u32 batch;
  // Which slice of the depth this is. Each has a result of its own, and `sum_parts` adds them.
  u32 part;
  Range rows, columns, depth;
};

// The largest block of sums that the engine runs well. `routines/registers.ts` chooses it.
struct RegisterBlock {
  u32 rows, vectors;
};

struct Tiling {
  u32 batches, rows, columns, depth;
  u32 tile_rows, tile_columns, tile_depth;
  RegisterBlock registers;

  bool has_parts() const { return tile_depth < depth; }

  // Counts through the tiles instead of dividing for each, since a tile may be a 2 x 2 matrix.
  // Those that lie below each other are visited as one, of up to `most_rows`, which changes no sum.
  template <class Visit>
  INLINE void for_each(u32 begin, u32 end, Visit visit, u32 most_rows = 512) const {
    const u32 down = ceil_div(rows, tile_rows), across = ceil_div(columns, tile_columns);
    const u32 product = begin / (down * across), most_joined = max(1u, most_rows / tile_rows);
    u32 row = begin % down, column = begin / down % across * tile_columns;
    u32 batch = product % batches, part = product / batches;
    for (u32 item = begin, joined; item < end; item += joined) {
      joined = min(most_joined, min(end - item, down - row));
      visit(Tile{batch, part, Range{0, rows}.from(row * tile_rows, joined * tile_rows),
                 Range{0, columns}.from(column, tile_columns),
                 Range{0, depth}.from(part * tile_depth, tile_depth)});
      if ((row += joined) < down) continue;
      row = 0;
      if ((column += tile_columns) < columns) continue;
      column = 0;
      if (++batch < batches) continue;
      batch = 0;
      part++;
    }
  }
};

// The buffers of a routine that multiplies two arrays.
template <class T>
struct ProductBuffers {
  const T* a;
  const T* b;
  T* output;
  T* parts;
  // Whether `b` holds the panels that `pack_right` writes.
  u32 is_packed;

  // The array of the output's shape that a tile writes to.
  T* result(const Tiling& tiling, const Tile& tile) const {
    const u32 size = tiling.batches * tiling.rows * tiling.columns;
    return tiling.has_parts() ? parts + tile.part * size : output;
  }
};
