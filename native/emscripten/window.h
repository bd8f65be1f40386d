// The geometry of a window that slides over NHWC images.
#pragma once

#include "routine.h"

struct WindowAxis {
  u32 input, output, size, stride, dilation;
  int32_t padding;

  // Where a tap of the window of an output lies in the input. In the padding it is not below
  // `input`, since a negative number wraps.
  u32 locate(u32 at, u32 tap) const { return at * stride + tap * dilation - padding; }
  bool is_inside(u32 at) const { return locate(at, 0) < input && locate(at, size - 1) < input; }

  // The taps of one output that lie in the input.
  Range taps_inside(u32 at) const { return inside(locate(at, 0), dilation, size); }
  // The outputs for which one tap lies in the input.
  Range outputs_inside(u32 tap) const { return inside(locate(0, tap), stride, output); }

 private:
  Range inside(int32_t start, u32 step, u32 count) const {
    const u32 end = start >= int32_t(input) ? 0 : min(count, ceil_div(input - start, step));
    return {start < 0 ? min(end, ceil_div(-start, step)) : 0, end};
  }
};

struct Window {
  WindowAxis y, x;
};

// Counts through the output pixels of a batch.
struct Pixel {
  u32 image, y, x;

  static Pixel at(const Window& window, u32 index) {
    const u32 row = index / window.x.output;
    return {row / window.y.output, row % window.y.output, index % window.x.output};
  }

  // Moves on by `count` pixels, at most to the start of the next row.
  void advance(const Window& window, u32 count) {
    if ((x += count) < window.x.output) return;
    x = 0;
    if (++y < window.y.output) return;
    y = 0;
    image++;
  }
};
