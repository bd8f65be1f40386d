// Convolution as the product of patches, one row for each output pixel, and the filter. Only the
// patches that are about to be multiplied are ever written out. Each group is a product of its own.
#include "gemm.h"
#include "window.h"

struct ImageStrides {
  u32 offset, image, y, x;

  u32 at(Pixel pixel) const { return offset + pixel.image * image + pixel.y * y + pixel.x * x; }
};

struct FilterStrides {
  u32 offset, y, x, input, output, group;
};

template <class T>
struct ConvolutionArgs {
  ProductBuffers<T> buffers;
  Tiling tiling;
  Window window;
  // In each group.
  u32 input_channels;
  // The input's gradient is a convolution too, with other strides here.
  FilterStrides filter;
  ImageStrides result;
};

// Reads one range of the columns of the patches.
template <class T>
class Patches {
 public:
  // `gather` may write up to this many elements past the end of a row.
  static constexpr u32 SLACK = LANES<T>;

  // Consecutive channels of one tap, or several such runs that are neighbours in the input.
  struct Run {
    u32 tap_y, tap_x, channel, length;
    // From the first element of the window.
    u32 offset;
  };

  u32 tap_count;
  Run taps[BLOCK_DEPTH];

  KERNEL void select(const ConvolutionArgs<T>& args, u32 group, Range columns) {
    const u32 channels = args.input_channels;
    window_ = &args.window;
    input_ = args.buffers.a + group * channels;
    pixel_stride_ = args.tiling.batches * channels;
    const auto& [y, x] = args.window;
    tap_count = joined_count_ = 0;
    for (u32 column = columns.begin, end = 0; column < columns.end;) {
      const u32 tap = column / channels, channel = column % channels;
      const u32 tap_y = tap / x.size, tap_x = tap % x.size;
      const u32 length = min(channels - channel, columns.end - column);
      const u32 offset =
          (tap_y * y.dilation * x.input + tap_x * x.dilation) * pixel_stride_ + channel;
      taps[tap_count++] = {tap_y, tap_x, channel, length, offset};
      if (joined_count_ > 0 && offset == end) joined_[joined_count_ - 1].length += length;
      else joined_[joined_count_++] = taps[tap_count - 1];
      end = offset + length;
      column += length;
    }
  }

  // The patch of `pixel`: in the input if it is contiguous there, and otherwise copied to `row`.
  INLINE const T* find(Pixel pixel, T* row) const {
    if (joined_count_ == 1 && is_inside(pixel)) return input_ + (corner(pixel) + joined_[0].offset);
    gather(pixel, row);
    return row;
  }

  INLINE void gather(Pixel pixel, T* to) const {
    const u32 start = corner(pixel);
    if (!is_inside(pixel)) return gather_at_border(pixel.y, pixel.x, start, to);
    for (const Run *run = joined_, *end = run + joined_count_; run < end; to += run++->length) {
      copy_run(to, input_ + (start + run->offset), run->length);
    }
  }

 private:
  const Window* window_;
  const T* input_;
  u32 pixel_stride_;
  u32 joined_count_;
  Run joined_[BLOCK_DEPTH];

  bool is_inside(Pixel pixel) const {
    return window_->y.is_inside(pixel.y) && window_->x.is_inside(pixel.x);
  }

  u32 corner(Pixel pixel) const {
    const auto& [y, x] = *window_;
    const u32 row = pixel.image * y.input + y.locate(pixel.y, 0);
    return (row * x.input + x.locate(pixel.x, 0)) * pixel_stride_;
  }

  static INLINE void copy_run(T* to, const T* from, u32 length) {
    if (length <= LANES<T>) store(to, load_first(from, length));
    else copy(to, from, length);
  }

  KERNEL void gather_at_border(u32 pixel_y, u32 pixel_x, u32 start, T* to) const {
    const auto& [y, x] = *window_;
    for (const Run *run = taps, *end = run + tap_count; run < end; to += run++->length) {
      if (y.locate(pixel_y, run->tap_y) < y.input && x.locate(pixel_x, run->tap_x) < x.input) {
        copy_run(to, input_ + (start + run->offset), run->length);
      } else {
        fill(to, T{}, run->length);
      }
    }
  }
};

// [input, filter] -> [output]. The rows are pixels, and the depth runs over taps and channels.
template <class T>
void convolve(const ConvolutionArgs<T>& args, u32 begin, u32 end) {
  const Tiling& tiling = args.tiling;
  const FilterStrides& strides = args.filter;
  Patches<T> patches;
  alignas(64) T rows[STRIP_ROWS][BLOCK_DEPTH + Patches<T>::SLACK];
  tiling.for_each(begin, end, [&](const Tile& tile) {
    const u32 group = tile.batch, channel = tile.columns.begin;
    const T* filter = args.buffers.b + group * strides.group + channel * strides.output;
    T* result = args.buffers.result(tiling, tile) + group * tiling.columns + channel;
    Pixel pixel;
    multiply_tile<T>(
        tile,
        [&](PackedBlock<T>& block, Range depth) {
          pixel = Pixel::at(args.window, tile.rows.begin);
          patches.select(args, group, depth);
          for (u32 i = 0, row = 0; i < patches.tap_count; row += patches.taps[i++].length) {
            const auto& run = patches.taps[i];
            const u32 tap = strides.offset + run.tap_y * strides.y + run.tap_x * strides.x;
            const Matrix<T> weights = {filter + tap, strides.input, strides.output};
            block.pack(row, weights.from(run.channel, 0), run.length);
          }
        },
        [&](Strip<T>& strip, u32, Range) {
          for (u32 r = 0; r < strip.rows; r++, pixel.advance(args.window)) {
            strip.left[r] = patches.find(pixel, rows[r]);
            strip.result[r] = result + args.result.at(pixel);
          }
        });
  });
}

// `routines/convolution.ts` makes no tile of the filter's gradient taller than this.
constexpr u32 MOST_FILTER_ROWS = 160;

// [input, output's gradient] -> [filter's gradient]: the transposed patches times the gradient. The
// rows are taps and channels, and the depth runs over pixels.
template <class T>
void convolve_filter_gradient(const ConvolutionArgs<T>& args, u32 begin, u32 end) {
  constexpr u32 WIDTH = MOST_FILTER_ROWS + Patches<T>::SLACK;
  const Tiling& tiling = args.tiling;
  const u32 output_channels = tiling.batches * tiling.columns;
  Patches<T> patches;
  StripBuffer<T> buffer;
  alignas(64) T gathered[BLOCK_DEPTH][WIDTH];
  const Matrix<T> transposed = {gathered[0], 1, WIDTH};
  const Matrix<T> gradient = {args.buffers.b, output_channels, 1};
  tiling.for_each(begin, end, [&](const Tile& tile) {
    const u32 channel = tile.batch * tiling.columns + tile.columns.begin;
    T* result = args.buffers.result(tiling, tile) + channel;
    patches.select(args, tile.batch, tile.rows);
    multiply_tile<T>(
        tile,
        [&](PackedBlock<T>& block, Range depth) {
          block.pack(0, gradient.from(depth.begin, channel), depth.size());
          Pixel pixel = Pixel::at(args.window, depth.begin);
          for (u32 i = 0; i < depth.size(); i++, pixel.advance(args.window)) {
            patches.gather(pixel, gathered[i]);
          }
        },
        [&](Strip<T>& strip, u32 row, Range depth) {
          buffer.point_at(strip, transposed.from(row - tile.rows.begin, 0), depth.size());
          for (u32 r = 0; r < strip.rows; r++)
            strip.result[r] = result + (row + r) * output_channels;
        });
  });
}

EXPORT_FLOATS(convolve, ConvolutionArgs)
EXPORT(convolve, ConvolutionArgs, int32_t, int32)
EXPORT_FLOATS(convolve_filter_gradient, ConvolutionArgs)
EXPORT(convolve_filter_gradient, ConvolutionArgs, int32_t, int32)
