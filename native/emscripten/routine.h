// What all routines share. `src/wasm-kernels/routines/schedule.ts` describes how they are called.
//
// A routine has no static data, calls no library and makes no indirect call, so a thread needs
// only a stack of its own to run it. `scripts/build-native.js` holds the modules to that.
#pragma once

#include <stdint.h>

using u32 = uint32_t;

#define INLINE inline __attribute__((always_inline))
// V8 optimises a function only for its next call, so hot loops go in functions that return often.
#define KERNEL __attribute__((noinline))
#define UNROLL _Pragma("clang loop unroll(full)")

// Exports `name<T>(args, begin, end)` as `name_dtype`.
#define EXPORT(name, Args, T, dtype)                                             \
  extern "C" __attribute__((export_name(#name "_" #dtype))) void name##_##dtype( \
      const Args<T>* args, u32 begin, u32 end) {                                 \
    name<T>(*args, begin, end);                                                  \
  }

#define EXPORT_FLOATS(name, Args)    \
  EXPORT(name, Args, float, float32) \
  EXPORT(name, Args, double, float64)

// Integer arithmetic wraps: the build passes -fwrapv.
#define EXPORT_NUMBERS(name, Args)   \
  EXPORT_FLOATS(name, Args)          \
  EXPORT(name, Args, int32_t, int32) \
  EXPORT(name, Args, int64_t, int64)

template <class T>
INLINE T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
INLINE T max(T a, T b) {
  return a < b ? b : a;
}

INLINE u32 ceil_div(u32 a, u32 b) { return (a + b - 1) / b; }
INLINE u32 round_up(u32 a, u32 b) { return ceil_div(a, b) * b; }

// The indices from `begin` up to, but without, `end`.
struct Range {
  u32 begin, end;

  u32 size() const { return end - begin; }
  // The part that starts at `start` and has at most `limit` indices.
  Range from(u32 start, u32 limit) const { return {start, start + min(limit, end - start)}; }
};
