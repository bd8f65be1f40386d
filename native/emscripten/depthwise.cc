// Depthwise convolution with one output channel for each input channel.
#include "channelwise.h"
#include "tiling.h"

template <class T>
struct DepthwiseArgs {
  const T* source;
  const T* filter;
  T* result;
  void* scratch;
  Sweep sweep;
};

template <class T>
struct WeightedSum : Summing<T> {
  const T* source;
  const T* filter;

  void add(Vector<T>& sum, Lanes at) const {
    sum = mul_add(at.source.load(source), at.weight.load(filter), sum);
  }
};

// Forward it gives the output, and backward the input's gradient.
template <class T>
void depthwise(const DepthwiseArgs<T>& args, u32 begin, u32 end) {
  sweep_rows<T>(args.sweep, WeightedSum<T>{{args.result}, args.source, args.filter}, begin, end);
}

template <class T>
struct FilterGradientArgs {
  ProductBuffers<T> buffers;
  // The rows are taps, the columns are channels, and the depth runs over the rows of the images.
  Tiling tiling;
  Window window;
};

// Adds to each of `channels` of `sums` its dot product over `count` pixels.
template <u32 VECTORS, class T>
KERNEL void add_dot_products(T* sums, Range channels, const T* a, u32 a_step, const T* b,
                             u32 b_step, u32 count) {
  for (u32 channel = channels.begin; channel < channels.end; channel += VECTORS * LANES<T>) {
    const u32 width = VECTORS > 1 ? LANES<T> : channels.end - channel;
    Vector<T> dots[VECTORS];
    UNROLL for (u32 v = 0; v < VECTORS; v++) dots[v] = Vector<T>{};
    const T *left = a + channel, *right = b + channel;
    for (u32 i = count; i > 0; i--, left += a_step, right += b_step) {
      make_opaque(left);
      make_opaque(right);
      UNROLL for (u32 v = 0; v < VECTORS; v++) {
        const u32 skip = v * LANES<T>;
        dots[v] = mul_add(load_first(left + skip, width), load_first(right + skip, width), dots[v]);
      }
    }
    UNROLL for (u32 v = 0; v < VECTORS; v++) {
      T* to = sums + channel + v * LANES<T>;
      store_first(to, load_first(to, width) + dots[v], width);
    }
  }
}

// [input, output's gradient] -> [filter's gradient].
template <class T>
void depthwise_filter_gradient(const FilterGradientArgs<T>& args, u32 begin, u32 end) {
  constexpr u32 VECTORS = 4;
  const WindowAxis &y = args.window.y, &x = args.window.x;
  const u32 pixel = args.tiling.columns, step = x.stride * pixel;
  args.tiling.for_each(begin, end, [&](const Tile& tile) {
    const u32 split = tile.columns.end - tile.columns.size() % (VECTORS * LANES<T>);
    const Range wide = {tile.columns.begin, split}, narrow = {split, tile.columns.end};
    T* result = args.buffers.result(args.tiling, tile);
    for (u32 tap = tile.rows.begin; tap < tile.rows.end; tap++) {
      fill(result + tap * pixel + tile.columns.begin, T{}, tile.columns.size());
    }
    for (u32 row = tile.depth.begin; row < tile.depth.end; row++) {
      for (u32 tap = tile.rows.begin; tap < tile.rows.end; tap++) {
        const u32 input_y = y.locate(row % y.output, tap / x.size), tap_x = tap % x.size;
        if (input_y >= y.input) continue;
        const Range outputs = x.outputs_inside(tap_x);
        const u32 input_row = row / y.output * y.input + input_y;
        const T* input =
            args.buffers.a + (input_row * x.input + x.locate(outputs.begin, tap_x)) * pixel;
        const T* gradient = args.buffers.b + (row * x.output + outputs.begin) * pixel;
        T* sums = result + tap * pixel;
        add_dot_products<VECTORS>(sums, wide, input, step, gradient, pixel, outputs.size());
        add_dot_products<1>(sums, narrow, input, step, gradient, pixel, outputs.size());
      }
    }
  });
}

EXPORT_FLOATS(depthwise, DepthwiseArgs)
EXPORT_FLOATS(depthwise_filter_gradient, FilterGradientArgs)
