// Depthwise convolution for the common filters, whose weights fit in registers. One vector of
// channels slides along a row: each input is read once, and added to all the sums that it is in.
#include "simd.h"
#include "window.h"

template <class T>
struct SlidingArgs {
  const T* source;
  const T* filter;
  T* result;
  void* scratch;
  // Whole vectors of them.
  u32 channels;
  // The input's gradient is a convolution with the taps in reverse.
  u32 first_tap;
  int32_t tap_step;
  Window window;
};

// One row of the filter, and the row of the image that it meets.
template <class T>
struct FilterRow {
  const T *source, *weights;
  // All ones. In the padding it is zero, and so are the vectors that both pointers then stay at.
  u32 mask;
};

// Adds up `ROWS` rows of a filter of `WIDTH` columns, for one row of the result.
template <class T, u32 ROWS, u32 WIDTH, u32 STRIDE>
KERNEL void slide(const SlidingArgs<T>& args, const FilterRow<T>* rows, T* result,
                  bool accumulates) {
  // How many outputs an input takes part in. Each is complete that many turns after its first.
  constexpr u32 OPEN = (WIDTH + STRIDE - 1) / STRIDE;
  const u32 pixel = args.channels, inputs = args.window.x.input, tap = args.tap_step * pixel;
  const u32 left = -args.window.x.padding;
  const u32 first_complete = left + OPEN * STRIDE;
  const u32 right = first_complete + (args.window.x.output - 1) * STRIDE;
  for (u32 channel = 0; channel < pixel; channel += LANES<T>) {
    Vector<T> weights[ROWS][WIDTH], sums[OPEN];
    const T* sources[ROWS];
    u32 steps[ROWS];
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      const u32 mask = ROWS == 1 ? ~0u : rows[r].mask;
      UNROLL for (u32 t = 0; t < WIDTH; t++) {
        weights[r][t] = load(rows[r].weights + ((channel + t * tap) & mask));
      }
      sources[r] = rows[r].source + (channel & mask);
      steps[r] = pixel & mask;
    }
    UNROLL for (u32 i = 0; i < OPEN; i++) sums[i] = Vector<T>{};
    T* to = result + channel;
    for (u32 column = left; column != right;) {
      UNROLL for (u32 phase = 0; phase < STRIDE; phase++, column++) {
        if (column >= inputs) continue;
        UNROLL for (u32 r = 0; r < ROWS; r++) {
          const Vector<T> input = load(sources[r]);
          sources[r] += steps[r];
          UNROLL for (u32 t = phase; t < WIDTH; t += STRIDE) {
            sums[t / STRIDE] = mul_add(input, weights[r][t], sums[t / STRIDE]);
          }
        }
      }
      if (int32_t(column) >= int32_t(first_complete)) {
        store(to, ROWS < WIDTH && accumulates ? load(to) + sums[OPEN - 1] : sums[OPEN - 1]);
        to += pixel;
      }
      UNROLL for (u32 i = OPEN - 1; i > 0; i--) sums[i] = sums[i - 1];
      sums[0] = Vector<T>{};
    }
  }
}

// An item is one row of one image of the result. The filter is a square of 3, 5 or 7 with no
// dilation, its stride along a row is 1 or 2 (1 for 7), and the padding is not negative.
template <class T>
void depthwise_sliding(const SlidingArgs<T>& args, u32 begin, u32 end) {
  const auto& [y, x] = args.window;
  const T zeros[LANES<T>] = {};
  for (u32 item = begin; item < end; item++) {
    const u32 image = item / y.output, output = item % y.output;
    T* result = args.result + item * x.output * args.channels;
    const auto row = [&](u32 tap) -> FilterRow<T> {
      const u32 input = y.locate(output, tap);
      if (input >= y.input) return {zeros, zeros, 0};
      return {args.source + (image * y.input + input) * x.input * args.channels,
              args.filter + (args.first_tap + tap * x.size * args.tap_step) * args.channels, ~0u};
    };
    if (x.size == 3) {
      const FilterRow<T> rows[] = {row(0), row(1), row(2)};
      if (x.stride == 1) slide<T, 3, 3, 1>(args, rows, result, false);
      else slide<T, 3, 3, 2>(args, rows, result, false);
      continue;
    }
    const Range taps = y.taps_inside(output);
    if (taps.size() == 0) fill(result, T{}, x.output * args.channels);
    for (u32 tap = taps.begin; tap < taps.end; tap++) {
      const FilterRow<T> one = row(tap);
      if (x.size == 7) slide<T, 1, 7, 1>(args, &one, result, tap > taps.begin);
      else if (x.stride == 1) slide<T, 1, 5, 1>(args, &one, result, tap > taps.begin);
      else slide<T, 1, 5, 2>(args, &one, result, tap > taps.begin);
    }
  }
}

EXPORT(depthwise_sliding, SlidingArgs, float, float32)
