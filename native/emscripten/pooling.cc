// Pooling. The padding takes no part in any of it.
#include <limits>
#include <type_traits>

#include "channelwise.h"

// An integer as wide as `T`, so that the two have the same lanes.
template <class T>
using Position = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

template <class T>
INLINE Vector<Position<T>> positions_from(u32 first) {
  if constexpr (LANES<T> == 4) return splat<int32_t>(first) + Vector<int32_t>{0, 1, 2, 3};
  else return splat<int64_t>(first) + Vector<int64_t>{0, 1};
}

// `best < x ? x : best`, which is one instruction where a `max` that passes NaN on is several.
template <class V>
INLINE V greater_of(V best, V x) {
  if constexpr (__is_same(V, Vector<float>)) return __builtin_wasm_pmax_f32x4(best, x);
  else if constexpr (__is_same(V, Vector<double>)) return __builtin_wasm_pmax_f64x2(best, x);
  else return best < x ? x : best;
}

template <class T, class Result = T>
struct PoolArgs {
  const T* source;
  Result* result;
  void* scratch;
  Sweep sweep;
};

template <class T>
struct Sum : Summing<T> {
  const T* source;

  void add(Vector<T>& sum, Lanes at) const { sum += at.source.load(source); }
};

// Backward, it is its own gradient.
template <class T>
void sum_pool(const PoolArgs<T>& args, u32 begin, u32 end) {
  sweep_rows<T>(args.sweep, Sum<T>{{args.result}, args.source}, begin, end);
}

// As in TensorFlow, it starts from the least finite number and passes over NaN.
template <class T>
struct Maximum {
  static constexpr u32 VECTORS = 4;
  using State = Vector<T>;
  const T* source;
  T* result;

  State start(Lanes) const { return splat(std::numeric_limits<T>::lowest()); }
  void add(State& best, Lanes at) const { best = greater_of(best, at.source.load(source)); }
  void finish(State best, Lanes at) const { at.result.store(result, best); }
};

template <class T>
void max_pool(const PoolArgs<T>& args, u32 begin, u32 end) {
  sweep_rows<T>(args.sweep, Maximum<T>{args.source, args.result}, begin, end);
}

// As in TensorFlow, it starts from the first tap, even a NaN, and moves only to a greater one.
template <class T>
struct Winner {
  static constexpr u32 VECTORS = 2;
  struct State {
    Vector<T> best;
    Vector<Position<T>> position;
  };
  const T* source;
  Position<T>* result;

  State start(Lanes at) const {
    return {at.source.load(source), positions_from<T>(at.source.index())};
  }
  void add(State& state, Lanes at) const {
    const Vector<T> x = at.source.load(source);
    state.position = state.best < x ? positions_from<T>(at.source.index()) : state.position;
    state.best = greater_of(state.best, x);
  }
  void finish(State state, Lanes at) const { at.result.store(result, state.position); }
};

template <class T>
using WinnersArgs = PoolArgs<T, Position<T>>;

template <class T>
void max_pool_winners(const WinnersArgs<T>& args, u32 begin, u32 end) {
  sweep_rows<T>(args.sweep, Winner<T>{args.source, args.result}, begin, end);
}

template <class T>
struct MaxPoolGradientArgs {
  const T* gradient;
  const Position<T>* winners;
  T* result;
  void* scratch;
  Sweep sweep;
};

template <class T>
struct SumOfWins : Summing<T> {
  const T* gradient;
  const Position<T>* winners;

  void add(Vector<T>& sum, Lanes at) const {
    const auto wins = at.source.load(winners) == positions_from<T>(at.result.index());
    sum += wins ? at.source.load(gradient) : Vector<T>{};
  }
};

template <class T>
void max_pool_gradient(const MaxPoolGradientArgs<T>& args, u32 begin, u32 end) {
  sweep_rows<T>(args.sweep, SumOfWins<T>{{args.result}, args.gradient, args.winners}, begin, end);
}

EXPORT_FLOATS(sum_pool, PoolArgs)
EXPORT_NUMBERS(max_pool, PoolArgs)
EXPORT_NUMBERS(max_pool_winners, WinnersArgs)
EXPORT_NUMBERS(max_pool_gradient, MaxPoolGradientArgs)
