// The arguments of the convolutions that are computed as matrix products.
#pragma once

#include "tiling.h"
#include "window.h"

struct ImageStrides {
  u32 offset, image, y, x;

  u32 at(Pixel pixel) const { return offset + pixel.image * image + pixel.y * y + pixel.x * x; }
};

struct FilterStrides {
  u32 offset, y, x, input, output, group;

  u32 at(u32 tap_y, u32 tap_x) const { return offset + tap_y * y + tap_x * x; }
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
