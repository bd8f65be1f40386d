// Philox 4x32-10 (Salmon et al., 2011), laid out as TensorFlow does. Each counter gives a block of
// 16 bytes, and each block of the output depends only on its own position.
#include "box-muller.h"

template <class T>
struct RandomArgs {
  const uint64_t* key;
  // 128 bits, the low half first.
  const uint64_t* counter;
  T* output;
  void* scratch;
  u32 count;
  // An item is this many blocks, a multiple of four.
  u32 item_blocks;
};

using Words = Quad<u32>;

// Four blocks, one in each lane.
template <class T>
struct Blocks {
  Quad<T> elements[LANES<T>];
};

// The upper halves of the 64-bit products.
INLINE Words multiply_high(Words x, u32 factor) {
  v128_t factors = wasm_u32x4_splat(factor);
  // LLVM would widen a constant beforehand, and multiply all 64 bits at three times the cost.
  asm volatile("" : "+r"(factors));
  const Words first = (Words)wasm_u64x2_extmul_low_u32x4((v128_t)x, factors);
  const Words second = (Words)wasm_u64x2_extmul_high_u32x4((v128_t)x, factors);
  return __builtin_shufflevector(first, second, 1, 3, 5, 7);
}

struct Philox {
  uint64_t key, low, high;

  // The blocks at `first`, `first + step` and so on, counted from the generator's counter.
  INLINE Blocks<u32> at(uint64_t first, u32 step) const {
    const uint64_t start = low + first, upper = high + (start < first);
    Words a = u32(start) + Words{0, 1, 2, 3} * step;
    Words carry = (Words)(a < u32(start));
    Words b = u32(start >> 32) - carry;
    Words c = u32(upper) - (carry &= (Words)(b == 0));
    Words d = u32(upper >> 32) - (carry & (Words)(c == 0));
    Words key_low = splat(u32(key)), key_high = splat(u32(key >> 32));
    UNROLL for (u32 round = 0; round < 10; round++) {
      constexpr u32 A_FACTOR = 0xd2511f53, C_FACTOR = 0xcd9e8d57;
      const Words next_a = multiply_high(c, C_FACTOR) ^ (b ^ key_low);
      const Words next_c = multiply_high(a, A_FACTOR) ^ (d ^ key_high);
      b = c * C_FACTOR;
      d = a * A_FACTOR;
      a = next_a;
      c = next_c;
      key_low += 0x9e3779b9;
      key_high += 0xbb67ae85;
    }
    return {{a, b, c, d}};
  }
};

INLINE Quad<float> unit_float(Words bits) {
  return (Quad<float>)((bits & 0x7fffff) | 0x3f800000) - 1;
}

INLINE Quad<double> unit_double(Words high, Words low) {
  const Words top = (high & 0xfffff) | 0x3ff00000;
  return (Quad<double>)__builtin_shufflevector(low, top, 0, 4, 1, 5, 2, 6, 3, 7) - 1;
}

template <class T>
INLINE Blocks<T> to_normal(const Blocks<u32>& bits) {
  const auto& [a, b, c, d] = bits.elements;
  Blocks<T> normal;
  if constexpr (LANES<T> == 4) {
    box_muller<T>(unit_float(a), unit_float(b), normal.elements);
    box_muller<T>(unit_float(c), unit_float(d), normal.elements + 2);
  } else {
    box_muller<T>(unit_double(a, b), unit_double(c, d), normal.elements);
  }
  return normal;
}

// Writes the blocks one after the other.
template <class T>
INLINE void store_blocks(T* to, const Blocks<T>& blocks) {
  const T* from = reinterpret_cast<const T*>(blocks.elements);
  for (u32 lane = 0; lane < 4; lane += LANES<T>) {
    transpose_square(to + lane * LANES<T>, LANES<T>, from + lane, 4);
  }
}

// Each block of the output passes over the numbers that are 2 or more from 0. So that the next
// block need not know how many those were, each has 64 counters for every element to itself.
template <class T>
INLINE void store_truncated(T* to, const Philox& philox, u32 block) {
  constexpr u32 SPACING = 64 * LANES<T>;
  T drawn[4][LANES<T>], kept[4][2 * LANES<T>];
  u32 counts[4] = {};
  for (uint64_t next = uint64_t(block) * SPACING, is_short = true; is_short; next++) {
    store_blocks(drawn[0], to_normal<T>(philox.at(next, SPACING)));
    is_short = false;
    for (u32 lane = 0; lane < 4; lane++) {
      u32 count = min(counts[lane], LANES<T>);
      UNROLL for (const T x : drawn[lane]) {
        kept[lane][count] = x;
        count += __builtin_elementwise_abs(x) < 2;
      }
      counts[lane] = count;
      is_short |= count < LANES<T>;
    }
  }
  for (u32 lane = 0; lane < 4; lane++) store(to + lane * LANES<T>, load(kept[lane]));
}

enum class Draw { BITS, NORMAL, TRUNCATED };

template <Draw DRAW, class T>
KERNEL void draw_item(const RandomArgs<T>& args, u32 item) {
  const Philox philox = {*args.key, args.counter[0], args.counter[1]};
  const Range blocks =
      Range{0, ceil_div(args.count, LANES<T>)}.from(item * args.item_blocks, args.item_blocks);
  for (u32 block = blocks.begin; block < blocks.end; block += 4) {
    T* const output = args.output + block * LANES<T>;
    const u32 room = args.count - block * LANES<T>;
    T last[4 * LANES<T>];
    T* const to = room < 4 * LANES<T> ? last : output;
    if constexpr (DRAW == Draw::BITS) store_blocks(to, philox.at(block, 1));
    else if constexpr (DRAW == Draw::NORMAL) store_blocks(to, to_normal<T>(philox.at(block, 1)));
    else store_truncated(to, philox, block);
    if (to == last) copy(output, last, room);
  }
}

template <class T>
void random_bits(const RandomArgs<T>& args, u32 begin, u32 end) {
  for (u32 item = begin; item < end; item++) draw_item<Draw::BITS>(args, item);
}

template <class T>
void random_normal(const RandomArgs<T>& args, u32 begin, u32 end) {
  for (u32 item = begin; item < end; item++) draw_item<Draw::NORMAL>(args, item);
}

template <class T>
void random_truncated(const RandomArgs<T>& args, u32 begin, u32 end) {
  for (u32 item = begin; item < end; item++) draw_item<Draw::TRUNCATED>(args, item);
}

EXPORT(random_bits, RandomArgs, u32, uint32)
EXPORT_FLOATS(random_normal, RandomArgs)
EXPORT_FLOATS(random_truncated, RandomArgs)
