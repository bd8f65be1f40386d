// Turns pairs of uniform numbers into pairs of normal ones, four at a time.
//
// The logarithm, sine and cosine are computed in double and then rounded, so that in float they
// agree with the nearly exact ones of the C library that TensorFlow calls.
#pragma once

#include "simd.h"

template <class T>
struct QuadOf {
  typedef T Type __attribute__((vector_size(4 * sizeof(T))));
};

// Four lanes, in one vector or two.
template <class T>
using Quad = typename QuadOf<T>::Type;

template <class To, class From>
INLINE Quad<To> convert(From x) {
  return __builtin_convertvector(x, Quad<To>);
}

constexpr double PI = 3.14159265358979323846;

// 1/1 + x/3 + x²/5 + …, from term `I` on.
template <u32 TERMS, u32 I = 0>
INLINE Quad<double> atanh_series(Quad<double> x) {
  constexpr double coefficient = 1.0 / (2 * I + 1);
  if constexpr (I + 1 == TERMS) return Quad<double>{} + coefficient;
  else return coefficient + x * atanh_series<TERMS, I + 1>(x);
}

constexpr double factorial(u32 n) { return n == 0 ? 1 : n * factorial(n - 1); }

// 1/N! - x/(N + 2)! + x²/(N + 4)! - …
template <u32 TERMS, u32 N>
INLINE Quad<double> alternating_series(Quad<double> x) {
  constexpr double coefficient = 1 / factorial(N);
  if constexpr (TERMS == 1) return Quad<double>{} + coefficient;
  else return coefficient - x * alternating_series<TERMS - 1, N + 2>(x);
}

// For positive normal numbers, to the precision of `T`.
template <class T>
INLINE Quad<double> logarithm(Quad<double> x) {
  constexpr int64_t SQRT_HALF = 0x3fe6a09e667f3bcd;
  const Quad<int64_t> exponent = ((Quad<int64_t>)x - SQRT_HALF) >> 52;
  const Quad<double> mantissa = (Quad<double>)((Quad<int64_t>)x - (exponent << 52));
  const Quad<double> s = (mantissa - 1) / (mantissa + 1);
  const Quad<double> near_one = 2 * s * atanh_series<(sizeof(T) == 4 ? 7 : 11)>(s * s);
  return convert<double>(convert<int32_t>(exponent)) * 0.693147180559945309417 + near_one;
}

// For angles from 0 to 2π, to the precision of `T`.
template <class T>
INLINE void sine_and_cosine(Quad<double> angle, Quad<double>& sine, Quad<double>& cosine) {
  constexpr u32 TERMS = sizeof(T) == 4 ? 7 : 9;
  // Adding this rounds to an integer, and leaves that in the low bits.
  constexpr double ROUNDER = 0x1.8p52;
  constexpr double QUARTER_HIGH = 0x1.921fb544p0, QUARTER_LOW = 0x1.0b4611a626331p-34;
  const Quad<double> shifted = angle * (2 / PI) + ROUNDER, quarters = shifted - ROUNDER;
  const Quad<double> rest = angle - quarters * QUARTER_HIGH - quarters * QUARTER_LOW;
  const auto s = (Quad<int64_t>)(rest * alternating_series<TERMS, 1>(rest * rest));
  const auto c = (Quad<int64_t>)alternating_series<TERMS, 0>(rest * rest);
  const auto turn = (Quad<int64_t>)shifted;
  const Quad<int64_t> swap = (s ^ c) & -(turn & 1);
  sine = (Quad<double>)(s ^ swap ^ (turn >> 1 << 63));
  cosine = (Quad<double>)(c ^ swap ^ ((turn + 1) >> 1 << 63));
}

// Writes two normal numbers for each lane of `u` and `v`, which are uniform in [0, 1).
template <class T>
INLINE void box_muller(Quad<T> u, Quad<T> v, Quad<T>* pair) {
  constexpr T LEAST = 1e-7;
  u = u < LEAST ? Quad<T>{} + LEAST : u;
  const Quad<T> radius =
      __builtin_elementwise_sqrt(-2 * convert<T>(logarithm<T>(convert<double>(u))));
  const Quad<T> angle = convert<T>(2 * PI * convert<double>(v));
  Quad<double> sine, cosine;
  sine_and_cosine<T>(convert<double>(angle), sine, cosine);
  pair[0] = convert<T>(sine) * radius;
  pair[1] = convert<T>(cosine) * radius;
}
