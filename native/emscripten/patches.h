// The matrix that has a row for each output pixel of a convolution, and in it the inputs under that
// pixel's window, tap after tap. It is only ever written out a block at a time.
#pragma once

#include "simd.h"
#include "window.h"

// Reads up to `MOST_COLUMNS` neighbouring columns of the patches.
template <class T, u32 MOST_COLUMNS>
class Patches {
 public:
  // `gather` may write this many elements past the end of a row.
  static constexpr u32 SLACK = LANES<T>;

  // Consecutive channels of one tap, or of neighbouring taps where they touch in the input.
  struct Run {
    u32 tap_y, tap_x, channel, length;
    // From the first element of the window.
    u32 offset;
  };

  // The selected columns, with a run for each tap.
  u32 tap_count;
  Run taps[MOST_COLUMNS];

  // A patch takes `channels` of each pixel's `pixel_stride`.
  Patches(const Window& window, u32 channels, u32 pixel_stride)
      : window_(window),
        channels_(channels),
        pixel_stride_(pixel_stride),
        interior_{window.x.outputs_inside(0).begin,
                  window.x.outputs_inside(window.x.size - 1).end} {}

  KERNEL void select(const T* input, Range columns) {
    const auto& [y, x] = window_;
    input_ = input;
    tap_count = joined_count_ = 0;
    for (u32 column = columns.begin, end = 0; column < columns.end;) {
      const u32 tap = column / channels_, channel = column % channels_;
      const u32 tap_y = tap / x.size, tap_x = tap % x.size;
      const u32 length = min(channels_ - channel, columns.end - column);
      const u32 offset =
          (tap_y * y.dilation * x.input + tap_x * x.dilation) * pixel_stride_ + channel;
      taps[tap_count++] = {tap_y, tap_x, channel, length, offset};
      if (joined_count_ > 0 && tap_x > 0 && offset == end)
        joined_[joined_count_ - 1].length += length;
      else joined_[joined_count_++] = taps[tap_count - 1];
      end = offset + length;
      column += length;
    }
  }

  // Writes the rows of `count` pixels from `pixel` on, `stride` apart.
  KERNEL void gather(Pixel pixel, u32 count, T* to, u32 stride) const {
    while (count > 0) {
      const bool inside = pixel.x >= interior_.begin && pixel.x < interior_.end;
      const u32 span = inside ? min(count, interior_.end - pixel.x) : 1;
      if (inside) gather_span(pixel, span, joined_, joined_count_, to, stride);
      else gather_span(pixel, 1, taps, tap_count, to, stride);
      pixel.advance(window_, span);
      to += span * stride;
      count -= span;
    }
  }

 private:
  const Window& window_;
  const u32 channels_, pixel_stride_;
  // The columns of the output whose windows reach into the padding on neither side.
  const Range interior_;
  const T* input_;
  u32 joined_count_;
  Run joined_[MOST_COLUMNS];

  // For pixels of one row. Each run must lie in the input for all of them, or in the padding.
  INLINE void gather_span(Pixel pixel, u32 span, const Run* runs, u32 count, T* row,
                          u32 stride) const {
    const WindowAxis y = window_.y, x = window_.x;
    const u32 top = y.locate(pixel.y, 0), left = x.locate(pixel.x, 0),
              step = x.stride * pixel_stride_;
    // It wraps where the window starts in the padding.
    const u32 corner = ((pixel.image * y.input + top) * x.input + left) * pixel_stride_;
    for (const Run *run = runs, *last = runs + count; run < last; row += run++->length) {
      const u32 length = run->length;
      const T* from = input_ + (corner + run->offset);
      T *to = row, *end = row + span * stride;
      if (top + run->tap_y * y.dilation >= y.input || left + run->tap_x * x.dilation >= x.input) {
        for (; to < end; to += stride) {
          for (u32 i = 0; i < length; i += LANES<T>) store(to + i, Vector<T>{});
        }
      } else if (length <= LANES<T>) {
        for (; to < end; to += stride, from += step) store(to, load_first(from, length));
      } else {
        for (; to < end; to += stride, from += step) copy(to, from, length);
      }
    }
  }
};
