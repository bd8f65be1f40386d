// 3 x 3 convolution with stride 1, by Winograd's F(2 x 2, 3 x 3): 16 multiplications give a square
// of four outputs, instead of 36. Each of the 16 is a matrix product over the channels.
//
// Larger squares would save more, but only this one is exact for small whole numbers, and computes
// each output from the inputs of its own window alone.
#include "convolution.h"
#include "gemm.h"

constexpr u32 POINTS = 16;
// One block of the filter, and the points of this many squares, stay in the L2 cache together.
constexpr u32 CHANNELS = 64, SQUARES = 12;

// A matrix for each point. The extra cache line keeps them out of each other's sets.
template <class T, u32 ROWS>
using Planes = T[POINTS][ROWS * CHANNELS + 64 / sizeof(T)];

// The first pixel of a square, and how many of its two rows and columns lie in the output.
struct Square {
  Pixel pixel;
  u32 rows, columns;
};

// Applies a transform of `FROM` values to `TO` along both axes.
template <class T, u32 FROM, u32 TO, class Transform, class Read, class Write>
INLINE void transform_square(Transform transform, Read read, Write write) {
  Vector<T> across[FROM][TO];
  UNROLL for (u32 i = 0; i < FROM; i++) transform([&](u32 j) { return read(i, j); }, across[i]);
  UNROLL for (u32 j = 0; j < TO; j++) {
    Vector<T> down[TO];
    transform([&](u32 i) { return across[i][j]; }, down);
    UNROLL for (u32 i = 0; i < TO; i++) write(i, j, down[i]);
  }
}

// The taps come in the planes of the first three rows and columns of points.
template <class T>
KERNEL void transform_filter(Planes<T, CHANNELS>& planes, u32 size) {
  const auto transform = [](auto tap, Vector<T>* points) {
    const Vector<T> first = tap(0), middle = tap(1), last = tap(2), half = splat<T>(0.5);
    const Vector<T> ends = first + last;
    points[0] = first;
    points[1] = (ends + middle) * half;
    points[2] = (ends - middle) * half;
    points[3] = last;
  };
  constexpr u32 PLANE = sizeof planes[0] / sizeof(T);
  for (T *at = planes[0], *end = at + size; at < end; at += LANES<T>) {
    make_opaque(at);
    transform_square<T, 3, 4>(
        transform, [&](u32 i, u32 j) { return load(at + (4 * i + j) * PLANE); },
        [&](u32 i, u32 j, Vector<T> x) { store(at + (4 * i + j) * PLANE, x); });
  }
}

// `to` is a row of the first plane.
template <class T>
KERNEL void transform_input(const ConvolutionArgs<T>& args, const Square& square, Range channels,
                            const T* zeros, T* to) {
  const auto transform = [](auto input, Vector<T>* points) {
    const Vector<T> a = input(0), b = input(1), c = input(2), d = input(3);
    points[0] = a - c;
    points[1] = b + c;
    points[2] = c - b;
    points[3] = b - d;
  };
  const auto& [y, x] = args.window;
  const u32 top = y.locate(square.pixel.y, 0), left = x.locate(square.pixel.x, 0);
  const u32 step = args.input_channels;
  const T* pixels[4][4];
  for (u32 i = 0; i < 4; i++) {
    u32 at = ((square.pixel.image * y.input + top + i) * x.input + left) * step + channels.begin;
    UNROLL for (u32 j = 0; j < 4; j++, at += step) {
      pixels[i][j] = top + i < y.input && left + j < x.input ? args.buffers.a + at : zeros;
    }
  }
  constexpr u32 PLANE = sizeof(Planes<T, SQUARES>) / POINTS / sizeof(T);
  for (u32 channel = 0; channel < channels.size(); channel += LANES<T>, to += LANES<T>) {
    make_opaque(to);
    transform_square<T, 4, 4>(
        transform, [&](u32 i, u32 j) { return load(pixels[i][j] + channel); },
        [&](u32 i, u32 j, Vector<T> x) { store(to + (4 * i + j) * PLANE, x); });
  }
}

// `from` is a row of the first plane, and `to` has the four outputs. False if any is not finite.
template <class T>
KERNEL bool transform_output(const T* from, u32 channels, T* const (&to)[2][2], bool accumulates) {
  const auto transform = [](auto point, Vector<T>* outputs) {
    const Vector<T> b = point(1), c = point(2);
    outputs[0] = point(0) + b + c;
    outputs[1] = b - c - point(3);
  };
  constexpr u32 PLANE = sizeof(Planes<T, SQUARES>) / POINTS / sizeof(T);
  T* const outputs[2][2] = {{to[0][0], to[0][1]}, {to[1][0], to[1][1]}};
  Vector<T> total = {};
  for (u32 channel = 0; channel < channels; channel += LANES<T>, from += LANES<T>) {
    make_opaque(from);
    transform_square<T, 4, 2>(
        transform, [&](u32 i, u32 j) { return load(from + (4 * i + j) * PLANE); },
        [&](u32 i, u32 j, Vector<T> x) {
          if (accumulates) x += load(outputs[i][j] + channel);
          store(outputs[i][j] + channel, x);
          total += x;
        });
  }
  return is_finite(total);
}

// The transforms turn an infinity into NaN, and may overflow. So whatever is not finite among these
// outputs of one pixel is computed again from the definition.
template <class T>
KERNEL void repair(const ConvolutionArgs<T>& args, Pixel pixel, Range channels) {
  const auto& [y, x] = args.window;
  const FilterStrides& strides = args.filter;
  T* outputs = args.buffers.output + args.result.at(pixel);
  for (u32 output = channels.begin; output < channels.end; output++) {
    if (is_finite(splat(outputs[output]))) continue;
    T total = 0;
    // Nothing changes a NaN, so a network that has diverged is soon done.
    for (u32 tap = 0; tap < 9 && total == total; tap++) {
      const u32 row = y.locate(pixel.y, tap / 3), column = x.locate(pixel.x, tap % 3);
      const bool is_inside = row < y.input && column < x.input;
      const u32 input = ((pixel.image * y.input + row) * x.input + column) * args.input_channels;
      const T* weights = args.buffers.b + (strides.at(tap / 3, tap % 3) + output * strides.output);
      for (u32 i = 0; i < args.input_channels && total == total; i++) {
        total += (is_inside ? args.buffers.a[input + i] : 0) * weights[i * strides.input];
      }
    }
    outputs[output] = total;
  }
}

// Convolves squares with one block of the filter's input and output channels.
template <class T>
class FilterBlock {
 public:
  explicit FilterBlock(const ConvolutionArgs<T>& args) : args_(args) {
    fill(zeros_, T{}, CHANNELS);
  }

  void select(Range inputs, Range outputs) {
    inputs_ = inputs;
    outputs_ = outputs;
    const FilterStrides& strides = args_.filter;
    for (u32 tap = 0; tap < 9; tap++) {
      const Matrix<T> weights = {args_.buffers.b + strides.at(tap / 3, tap % 3), strides.input,
                                 strides.output};
      panels(tap / 3 * 4 + tap % 3)
          .pack(0, weights.from(inputs.begin, outputs.begin), inputs.size());
    }
    transform_filter<T>(filter_, round_up(outputs.size(), PANEL_COLUMNS<T>) * inputs.size());
  }

  void add(const Square& square) {
    transform_input(args_, square, inputs_, zeros_, input_points_[0] + count_ * CHANNELS);
    squares_[count_++] = square;
    if (count_ == SQUARES) finish();
  }

  KERNEL void finish() {
    for (u32 point = 0; point < POINTS; point++) multiply(point);
    for (u32 i = 0; i < count_; i++) write(squares_[i], output_points_[0] + i * CHANNELS);
    count_ = 0;
  }

 private:
  const ConvolutionArgs<T>& args_;
  Range inputs_, outputs_;
  u32 count_ = 0;
  Square squares_[SQUARES];
  alignas(64) T zeros_[CHANNELS], unwanted_[CHANNELS];
  Planes<T, CHANNELS> filter_;
  Planes<T, SQUARES> input_points_, output_points_;

  Panels<T> panels(u32 point) {
    return {filter_[point], inputs_.size(), inputs_.size(), outputs_.size()};
  }

  INLINE void multiply(u32 point) {
    panels(point).multiply({0, count_}, args_.tiling.registers, false,
                           [&](Strip<T>& strip, u32 row) {
                             UNROLL for (u32 r = 0; r < MOST_STRIP_ROWS; r++) {
                               strip.left[r] = input_points_[point] + (row + r) * CHANNELS;
                               strip.result[r] = output_points_[point] + (row + r) * CHANNELS;
                             }
                           });
  }

  INLINE void write(const Square& square, const T* points) {
    const auto [image, y, x] = square.pixel;
    T* const first = args_.buffers.output + outputs_.begin;
    T* to[2][2] = {{unwanted_, unwanted_}, {unwanted_, unwanted_}};
    const auto for_each_wanted = [&](auto visit) {
      for (u32 i = 0; i < square.rows; i++) {
        for (u32 j = 0; j < square.columns; j++) visit(i, j, Pixel{image, y + i, x + j});
      }
    };
    for_each_wanted([&](u32 i, u32 j, Pixel pixel) { to[i][j] = first + args_.result.at(pixel); });
    const bool are_finite = transform_output(points, outputs_.size(), to, inputs_.begin > 0);
    if (are_finite || inputs_.end < args_.input_channels) return;
    for_each_wanted([&](u32, u32, Pixel pixel) { repair(args_, pixel, outputs_); });
  }
};

// [input, filter] -> [output], for one group and whole vectors of channels. The tiling's rows are
// rows of squares.
template <class T>
void convolve_winograd(const ConvolutionArgs<T>& args, u32 begin, u32 end) {
  const u32 height = args.window.y.output, width = args.window.x.output;
  const u32 image_rows = ceil_div(height, 2);
  const Range inputs = {0, args.input_channels};
  const u32 step = round_up(ceil_div(inputs.end, ceil_div(inputs.end, CHANNELS)), LANES<T>);
  FilterBlock<T> block(args);
  args.tiling.for_each(begin, end, [&](const Tile& tile) {
    for (u32 output = tile.columns.begin; output < tile.columns.end; output += CHANNELS) {
      for (u32 input = 0; input < inputs.end; input += step) {
        block.select(inputs.from(input, step), tile.columns.from(output, CHANNELS));
        for (u32 row = tile.rows.begin; row < tile.rows.end; row++) {
          const u32 image = row / image_rows, y = row % image_rows * 2;
          for (u32 x = 0; x < width; x += 2) {
            block.add({{image, y, x}, min(2u, height - y), min(2u, width - x)});
          }
        }
        block.finish();
      }
    }
  });
}

EXPORT(convolve_winograd, ConvolutionArgs, float, float32)
