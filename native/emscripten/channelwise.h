// Windows that treat each channel on its own, so that vectors run along the channels.
//
// Each result is gathered from the pixels that it depends on, so no two threads write to one place.
// Going forward, those are the taps of its window. Going backward, for a gradient, they are the
// outputs whose windows cover it. An item is one row of one image of the result.
#pragma once

#include "simd.h"
#include "window.h"

// Along one axis, the source pixels of one result, and the taps that they meet it at.
struct Reach {
  u32 count, first_source, first_tap;
};

struct SweepAxis {
  WindowAxis window;
  // From one source pixel of a result to the next, and from its tap to the next's.
  u32 source_step;
  int32_t tap_step;

  Reach forward(u32 at) const {
    const Range taps = window.is_inside(at) ? Range{0, window.size} : window.taps_inside(at);
    return {taps.size(), window.locate(at, taps.begin), taps.begin};
  }

  Reach backward(u32 at) const {
    const u32 padded = at + window.padding, span = (window.size - 1) * window.dilation;
    const u32 end = min(window.output, padded / window.stride + 1);
    for (u32 output = padded > span ? ceil_div(padded - span, window.stride) : 0; output < end;
         output++) {
      const u32 distance = padded - output * window.stride;
      if (distance % window.dilation > 0) continue;
      return {ceil_div(end - output, source_step), output, distance / window.dilation};
    }
    return {0, 0, 0};
  }
};

struct Sweep {
  u32 backward, channels;
  SweepAxis y, x;

  Reach reach(const SweepAxis& axis, u32 at) const {
    return backward ? axis.backward(at) : axis.forward(at);
  }
  u32 sources(const SweepAxis& axis) const {
    return backward ? axis.window.output : axis.window.input;
  }
  u32 results(const SweepAxis& axis) const {
    return backward ? axis.window.input : axis.window.output;
  }
};

// Where a vector of channels is: `skip` elements after `start`.
struct Place {
  u32 start, skip, count;

  u32 index() const { return start + skip; }

  template <class T>
  INLINE Vector<T> load(const T* array) const {
    return load_first(locate(array), count);
  }
  template <class T>
  INLINE void store(T* array, Vector<T> x) const {
    store_first(locate(array), x, count);
  }

 private:
  // `skip` is a constant, which then costs no instruction.
  template <class T>
  INLINE T* locate(T* array) const {
    array += start;
    make_opaque(array);
    return array + skip;
  }
};

// The same channels in each of the arrays.
struct Lanes {
  Place source, weight, result;
};

// The results of one row in `columns`, for `channels`, `VECTORS` vectors at a time. With more than
// one vector, they must all be whole.
//
// A `Fold` has a `State` for each vector, which it gets from `start(lanes)`, passes through
// `add(state, lanes)` for each source pixel, and hands to `finish(state, lanes)`.
template <u32 VECTORS, class T, class Fold>
KERNEL void sweep_row(const Sweep& sweep, const Fold& shared_fold, u32 row, Range columns,
                      const Reach* reaches, Range channels) {
  const Fold fold = shared_fold;  // A copy, which no store can change.
  const u32 pixel = sweep.channels, height = sweep.results(sweep.y);
  const u32 source_row = sweep.sources(sweep.x) * pixel, filter_row = sweep.x.window.size * pixel;
  const u32 source_y = sweep.y.source_step * source_row, source_x = sweep.x.source_step * pixel;
  const u32 weight_y = sweep.y.tap_step * filter_row, weight_x = sweep.x.tap_step * pixel;
  const Reach y = sweep.reach(sweep.y, row % height);
  const u32 top = (row / height * sweep.sources(sweep.y) + y.first_source) * source_row;
  u32 result = (row * sweep.results(sweep.x) + columns.begin) * pixel;

  for (const Reach *x = reaches, *last = x + columns.size(); x < last; x++, result += pixel) {
    const u32 width = x->count, rows = width > 0 ? y.count : 0;
    for (u32 channel = channels.begin; channel < channels.end; channel += VECTORS * LANES<T>) {
      const u32 count = VECTORS > 1 ? LANES<T> : channels.end - channel;
      const auto lanes = [&](u32 source, u32 weight, u32 v) {
        const u32 skip = v * LANES<T>;
        return Lanes{{source, skip, count}, {weight, skip, count}, {result + channel, skip, count}};
      };
      u32 left = top + x->first_source * pixel + channel;
      u32 left_weight = y.first_tap * filter_row + x->first_tap * pixel + channel;
      typename Fold::State states[VECTORS];
      UNROLL for (u32 v = 0; v < VECTORS; v++) states[v] = fold.start(lanes(left, 0, v));
      for (u32 i = rows; i > 0; i--, left += source_y, left_weight += weight_y) {
        u32 source = left, weight = left_weight, j = width;
        do {
          UNROLL for (u32 v = 0; v < VECTORS; v++) fold.add(states[v], lanes(source, weight, v));
          source += source_x;
          weight += weight_x;
        } while (--j > 0);
      }
      UNROLL for (u32 v = 0; v < VECTORS; v++) fold.finish(states[v], lanes(0, 0, v));
    }
  }
}

template <class T, class Fold>
INLINE void sweep_rows(const Sweep& sweep, const Fold& fold, u32 begin, u32 end) {
  constexpr u32 COLUMNS = 1024;
  const u32 split = sweep.channels - sweep.channels % (Fold::VECTORS * LANES<T>);
  const Range wide = {0, split}, narrow = {split, sweep.channels},
              all = {0, sweep.results(sweep.x)};
  Reach reaches[COLUMNS];
  for (u32 start = 0; start < all.end; start += COLUMNS) {
    const Range columns = all.from(start, COLUMNS);
    for (u32 i = 0; i < columns.size(); i++) reaches[i] = sweep.reach(sweep.x, start + i);
    for (u32 row = begin; row < end; row++) {
      if (wide.size() > 0) sweep_row<Fold::VECTORS, T>(sweep, fold, row, columns, reaches, wide);
      if (narrow.size() > 0) sweep_row<1, T>(sweep, fold, row, columns, reaches, narrow);
    }
  }
}

// The base of the folds that add up their sources.
template <class T>
struct Summing {
  static constexpr u32 VECTORS = 4;
  using State = Vector<T>;
  T* result;

  State start(Lanes) const { return State{}; }
  void finish(State sum, Lanes at) const { at.result.store(result, sum); }
};
