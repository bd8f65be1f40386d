// The last pass of a product whose depth was cut into parts.
#include "tiling.h"

#include "simd.h"

template <class T>
struct SumPartsArgs {
  ProductBuffers<T> buffers;
  u32 size, count;
};

// An item is one vector of the output. With no parts it writes zeros: the product of no depth.
template <class T>
void sum_parts(const SumPartsArgs<T>& args, u32 begin, u32 end) {
  constexpr u32 BLOCK = 64;
  const auto [buffers, size, count] = args;
  for (u32 at = begin * LANES<T>; at < end * LANES<T>; at += LANES<T>) {
    Vector<T> total = {};
    for (u32 first = 0; first < count; first += BLOCK) {
      Vector<T> sum = {};
      for (u32 part = first; part < min(first + BLOCK, count); part++) {
        sum += load_first(buffers.parts + part * size + at, size - at);
      }
      total += sum;
    }
    store_first(buffers.output + at, total, size - at);
  }
}

EXPORT_NUMBERS(sum_parts, SumPartsArgs)
