// 128-bit vectors of any element type. None needs more alignment than its elements.
#pragma once

#include <wasm_simd128.h>

#include "routine.h"

template <class T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(16)));
  struct __attribute__((packed, may_alias)) Unaligned {
    Type value;
  };
};

template <class T>
using Vector = typename VectorOf<T>::Type;

template <class T>
constexpr u32 LANES = 16 / sizeof(T);

template <class T>
INLINE Vector<T> splat(T x) {
  if constexpr (LANES<T> == 4) return Vector<T>{x, x, x, x};
  else return Vector<T>{x, x};
}

template <class T>
INLINE Vector<T> load(const T* from) {
  return reinterpret_cast<const typename VectorOf<T>::Unaligned*>(from)->value;
}

template <class T>
INLINE void store(T* to, Vector<T> x) {
  reinterpret_cast<typename VectorOf<T>::Unaligned*>(to)->value = x;
}

// Reads `count` elements, at least one and at most a vector's. The other lanes are zero.
template <class T>
INLINE Vector<T> load_first(const T* from, u32 count) {
  if (count >= LANES<T>) return load(from);
  if (LANES<T> == 2 || count == 2) return (Vector<T>)wasm_v128_load64_zero(from);
  if (count == 1) return (Vector<T>)wasm_v128_load32_zero(from);
  return (Vector<T>)wasm_v128_load32_lane(from + 2, wasm_v128_load64_zero(from), 2);
}

// Writes `count` elements, at least one and at most a vector's.
template <class T>
INLINE void store_first(T* to, Vector<T> x, u32 count) {
  if (count >= LANES<T>) return store(to, x);
  to[0] = x[0];
  if constexpr (LANES<T> == 4) {
    if (count > 1) to[1] = x[1];
    if (count > 2) to[2] = x[2];
  }
}

// `a * b + c`, rounded once where the module is built with relaxed SIMD and the processor can.
template <class V>
INLINE V mul_add(V a, V b, V c) {
#ifdef __wasm_relaxed_simd__
  if constexpr (__is_same(V, Vector<float>)) return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
  if constexpr (__is_same(V, Vector<double>)) return __builtin_wasm_relaxed_madd_f64x2(a, b, c);
#endif
  return a * b + c;
}

template <class T>
INLINE T sum_lanes(Vector<T> x) {
  if constexpr (LANES<T> == 4) return (x[0] + x[1]) + (x[2] + x[3]);
  else return x[0] + x[1];
}

template <class V>
INLINE bool is_finite(V x) {
  return wasm_i32x4_all_true((v128_t)(x - x == V{}));
}

// Copies a square of `LANES<T>` rows and columns, transposed.
template <class T>
INLINE void transpose_square(T* to, u32 to_stride, const T* from, u32 from_stride) {
  Vector<T> a = load(from), b = load(from + from_stride);
  if constexpr (LANES<T> == 2) {
    store(to, __builtin_shufflevector(a, b, 0, 2));
    store(to + to_stride, __builtin_shufflevector(a, b, 1, 3));
  } else {
    Vector<T> c = load(from + 2 * from_stride), d = load(from + 3 * from_stride);
    Vector<T> ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    Vector<T> cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    Vector<T> ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    Vector<T> cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    store(to, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
    store(to + to_stride, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
    store(to + 2 * to_stride, __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
    store(to + 3 * to_stride, __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
  }
}

// These two stand in for memcpy and memset, which leave WASM for a slow call on shared memory.
template <class T>
INLINE void copy(T* to, const T* from, u32 count) {
  if (count < LANES<T>) {
    for (u32 i = 0; i < count; i++) to[i] = from[i];
    return;
  }
  const u32 last = count - LANES<T>;
  for (u32 i = 0; i < last; i += LANES<T>) store(to + i, load(from + i));
  store(to + last, load(from + last));
}

template <class T>
INLINE void fill(T* to, T value, u32 count) {
  u32 i = 0;
  for (; i + LANES<T> <= count; i += LANES<T>) store(to + i, splat(value));
  for (; i < count; i++) to[i] = value;
}

// Hides where a pointer came from. LLVM then addresses by constant offsets from it, which cost
// nothing, instead of deriving each address from a loop counter.
template <class T>
INLINE void make_opaque(T*& pointer) {
  asm("" : "+r"(pointer));
}
