// Convolution as the product of patches, one row for each output pixel, and the filter. Only the
// patches that are about to be multiplied are ever written out. Each group is a product of its own.
#include "convolution.h"

#include "gemm.h"
#include "patches.h"

// [input, filter] -> [output]. The rows are pixels, and the depth runs over taps and channels.
template <class T>
void convolve(const ConvolutionArgs<T>& args, u32 begin, u32 end) {
  const Tiling& tiling = args.tiling;
  const FilterStrides& strides = args.filter;
  // Shallow patches are gathered many strips at a time: as many as fit in a corner of the L1 cache.
  constexpr u32 SLACK = Patches<T, BLOCK_DEPTH>::SLACK,
                ROOM = 2 * MOST_STRIP_ROWS * (BLOCK_DEPTH + SLACK);
  alignas(64) T gathered[ROOM];
  const u32 height = strip_rows<T>(tiling.registers);
  Patches<T, BLOCK_DEPTH> patches(args.window, args.input_channels,
                                  tiling.batches * args.input_channels);
  tiling.for_each(begin, end, [&](const Tile& tile) {
    const u32 group = tile.batch;
    const T* filter = args.buffers.b + group * strides.group;
    T* result = args.buffers.result(tiling, tile) + group * tiling.columns;
    Pixel pixel;
    u32 width, gathered_end;
    const T* patch;
    multiply_tile<T>(
        tiling, tile, panels_of(args.buffers, tiling, group),
        [&](Range depth) {
          pixel = Pixel::at(args.window, tile.rows.begin);
          width = round_up(depth.size(), LANES<T>) + SLACK;
          gathered_end = tile.rows.begin;
          patches.select(args.buffers.a + group * args.input_channels, depth);
        },
        [&](const Panels<T>& block, Range, u32 channel) {
          for (u32 i = 0, row = 0; i < patches.tap_count; row += patches.taps[i++].length) {
            const auto& run = patches.taps[i];
            const u32 tap = strides.at(run.tap_y, run.tap_x);
            const Matrix<T> weights = {filter + tap, strides.input, strides.output};
            block.pack(row, weights.from(run.channel, channel), run.length);
          }
        },
        [&](Strip<T>& strip, u32 row, u32 channel) {
          if (row == gathered_end) {
            gathered_end = tile.rows.from(row, ROOM / (width * height) * height).end;
            patches.gather(pixel, gathered_end - row, gathered, width);
            patch = gathered;
          }
          // Most strips lie in one row of the image, where their results are evenly spaced.
          const bool even = pixel.x + strip.rows <= args.window.x.output;
          T* first = result + channel + args.result.at(pixel);
          UNROLL for (u32 r = 0; r < MOST_STRIP_ROWS; r++) {
            strip.left[r] = patch + r * width;
            strip.result[r] = first + r * args.result.x;
          }
          patch += height * width;
          if (even) return pixel.advance(args.window, strip.rows);
          for (u32 r = 0; r < strip.rows; r++, pixel.advance(args.window, 1)) {
            strip.result[r] = result + channel + args.result.at(pixel);
          }
        });
  });
}

// `routines/convolution.ts` makes no tile of the filter's gradient taller than this.
constexpr u32 MOST_FILTER_ROWS = 168;

// [input, output's gradient] -> [filter's gradient]: the transposed patches times the gradient. The
// rows are taps and channels, and the depth runs over pixels.
template <class T>
void convolve_filter_gradient(const ConvolutionArgs<T>& args, u32 begin, u32 end) {
  constexpr u32 SLACK = Patches<T, MOST_FILTER_ROWS>::SLACK;
  const Tiling& tiling = args.tiling;
  const u32 output_channels = tiling.batches * tiling.columns;
  Patches<T, MOST_FILTER_ROWS> patches(args.window, args.input_channels,
                                       tiling.batches * args.input_channels);
  StripReader<T> reader;
  alignas(64) T gathered[BLOCK_DEPTH * (MOST_FILTER_ROWS + SLACK)];
  const Matrix<T> gradient = {args.buffers.b, output_channels, 1};
  const auto multiply = [&](const Tile& tile) {
    const u32 first_channel = tile.batch * tiling.columns;
    T* result = args.buffers.result(tiling, tile) + first_channel;
    const Matrix<T> transposed = {gathered, 1, tile.rows.size() + SLACK};
    patches.select(args.buffers.a + tile.batch * args.input_channels, tile.rows);
    multiply_tile<T>(
        tiling, tile, nullptr,
        [&](Range depth) {
          patches.gather(Pixel::at(args.window, depth.begin), depth.size(), gathered,
                         transposed.column_stride);
          reader.start(transposed, tile.rows.size(), depth.size());
        },
        [&](const Panels<T>& block, Range depth, u32 column) {
          block.pack(0, gradient.from(depth.begin, first_channel + column), depth.size());
        },
        [&](Strip<T>& strip, u32 row, u32 column) {
          reader.point_at(strip, row - tile.rows.begin);
          for (u32 r = 0; r < strip.rows; r++)
            strip.result[r] = result + (row + r) * output_channels + column;
        });
  };
  tiling.for_each(begin, end, multiply, MOST_FILTER_ROWS);
}

EXPORT_FLOATS(convolve, ConvolutionArgs)
EXPORT(convolve, ConvolutionArgs, int32_t, int32)
EXPORT_FLOATS(convolve_filter_gradient, ConvolutionArgs)
EXPORT(convolve_filter_gradient, ConvolutionArgs, int32_t, int32)
