// Non-maximum suppression, hard or soft, in TensorFlow's order. It is one item: each choice depends
// on those before it.
#include "heap.h"
#include "simd.h"

template <class T>
struct SuppressionArgs {
  const T *boxes, *scores, *iou_threshold, *score_threshold, *sigma;
  u32* indices;
  T* chosen_scores;
  u32* chosen_count;
  // Room for `count` candidates, after the groups for all the boxes that can be chosen.
  uint8_t* scratch;
  u32 count, limit, group_bytes;
};

using Floats = Vector<float>;

// Four boxes, one in each lane.
struct Group {
  Floats top, left, bottom, right;
};

struct Candidate {
  float score;
  u32 index;
  // How many of the chosen boxes `score` has been lowered for.
  u32 compared;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

INLINE Floats least(Floats a, Floats b) { return b < a ? b : a; }
INLINE Floats most(Floats a, Floats b) { return a < b ? b : a; }

// The box in every lane, with its corners in order.
INLINE Group spread(const float* box) {
  const Floats y1 = splat(box[0]), x1 = splat(box[1]), y2 = splat(box[2]), x2 = splat(box[3]);
  return {least(y1, y2), least(x1, x2), most(y1, y2), most(x1, x2)};
}

INLINE Floats intersection_over_union(const Group& a, const Group& b) {
  const Floats zero = {};
  const Floats area_a = (a.bottom - a.top) * (a.right - a.left);
  const Floats area_b = (b.bottom - b.top) * (b.right - b.left);
  const Floats both = most(least(a.bottom, b.bottom) - most(a.top, b.top), zero) *
                      most(least(a.right, b.right) - most(a.left, b.left), zero);
  return ((area_a <= 0) | (area_b <= 0)) ? zero : both / (area_a + area_b - both);
}

// For `x` that is not positive: the series of a 2^12th of it, squared 12 times.
INLINE float exponential(float x) {
  const double small = max(x, -110.0f) * 0x1p-12;
  double result = 1;
  UNROLL for (u32 n = 7; n > 0; n--) result = 1 + result * small * (1.0 / n);
  UNROLL for (u32 i = 0; i < 12; i++) result *= result;
  return result;
}

// The boxes so far. The lanes past the last hold empty boxes, which overlap nothing.
struct Chosen {
  Group* groups;
  u32 count;

  INLINE void add(const Group& box) {
    Group& group = groups[count / 4];
    if (count % 4 == 0) group = {};
    const auto is_next = Vector<u32>{0, 1, 2, 3} == count++ % 4;
    group = {is_next ? box.top : group.top, is_next ? box.left : group.left,
             is_next ? box.bottom : group.bottom, is_next ? box.right : group.right};
  }

  INLINE bool overlaps(const Group& box, float threshold) const {
    for (u32 i = ceil_div(count, 4); i-- > 0;) {
      const auto is_over = intersection_over_union(box, groups[i]) > threshold;
      if (wasm_v128_any_true((v128_t)is_over)) return true;
    }
    return false;
  }

  // Lowers the score for each box that is new to it, the last first, until it is down to `floor`.
  INLINE void lower(Candidate& candidate, const Group& box, float rate, float floor) const {
    Floats overlaps = {};
    for (u32 i = count; i-- > candidate.compared && candidate.score > floor;) {
      if (i + 1 == count || i % 4 == 3) overlaps = intersection_over_union(box, groups[i / 4]);
      const float overlap = overlaps[i % 4];
      if (overlap != 0) candidate.score *= exponential(rate * overlap * overlap);
    }
    candidate.compared = count;
  }
};

// Settles the best candidate, and gives how many are left.
KERNEL u32 settle_best(const SuppressionArgs<float>& args, Chosen& chosen, Candidate* heap,
                       u32 waiting) {
  Candidate best = heap[0];
  const Group box = spread(args.boxes + 4 * best.index);
  const bool is_soft = *args.sigma > 0;
  if (is_soft) chosen.lower(best, box, -0.5f / *args.sigma, *args.score_threshold);
  if (is_soft ? best.score == heap[0].score : !chosen.overlaps(box, *args.iou_threshold)) {
    args.indices[chosen.count] = best.index;
    args.chosen_scores[chosen.count] = best.score;
    chosen.add(box);
  } else if (is_soft && best.score > *args.score_threshold) {
    sift_down(heap, waiting, 0, best);
    return waiting;
  }
  sift_down(heap, waiting - 1, 0, heap[waiting - 1]);
  return waiting - 1;
}

template <class T>
void suppression(const SuppressionArgs<T>& args, u32, u32) {
  Chosen chosen = {reinterpret_cast<Group*>(args.scratch), 0};
  Candidate* heap = reinterpret_cast<Candidate*>(args.scratch + args.group_bytes);
  u32 waiting = 0;
  for (u32 i = 0; i < args.count; i++) {
    if (args.scores[i] > *args.score_threshold) heap[waiting++] = {args.scores[i], i, 0};
  }
  make_heap(heap, waiting);
  while (waiting > 0 && chosen.count < args.limit) {
    waiting = settle_best(args, chosen, heap, waiting);
  }
  fill(args.indices + chosen.count, 0u, args.limit - chosen.count);
  fill(args.chosen_scores + chosen.count, T(0), args.limit - chosen.count);
  *args.chosen_count = chosen.count;
}

EXPORT(suppression, SuppressionArgs, float, float32)
