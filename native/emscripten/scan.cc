// Running sums and products along the middle axis of [outer, length, inner], in TensorFlow's order:
// one element after the other.
#include "simd.h"

template <class T>
struct ScanArgs {
  const T* input;
  T* output;
  void* scratch;
  u32 length, inner;
  // An item is this many columns of one outer index.
  u32 item_columns;
  u32 multiplies, exclusive, reverse;
};

// Scans `steps` rows, `stride` apart, of a few columns. `total` is one element or one vector.
template <bool MULTIPLIES, class T, class Total>
INLINE Total scan_column(const T* from, T* to, u32 steps, int32_t stride, bool exclusive,
                         Total total) {
  constexpr bool SCALAR = __is_same(T, Total);
  for (; steps > 0; steps--, from += stride, to += stride) {
    const Total before = total;
    Total x;
    if constexpr (SCALAR) x = *from;
    else x = load(from);
    total = MULTIPLIES ? total * x : total + x;
    if constexpr (SCALAR) *to = exclusive ? before : total;
    else store(to, exclusive ? before : total);
  }
  return total;
}

// `routines/rows.ts` makes no item wider than this.
constexpr u32 MOST_COLUMNS = 1024;

template <bool MULTIPLIES, class T>
KERNEL void scan_item(const ScanArgs<T>& args, u32 start, u32 columns) {
  const bool exclusive = args.exclusive;
  const int32_t stride = args.reverse ? -args.inner : args.inner;
  if (args.reverse) start += (args.length - 1) * args.inner;
  T totals[MOST_COLUMNS];
  fill(totals, T(MULTIPLIES), columns);
  // A few rows at a time, so that the cache lines that one column fetches serve the next.
  const u32 group = columns == 1 ? args.length : 8;
  for (u32 row = 0; row < args.length; row += group, start += group * stride) {
    const u32 steps = min(group, args.length - row);
    const T* from = args.input + start;
    T* to = args.output + start;
    u32 i = 0;
    for (; i + LANES<T> <= columns; i += LANES<T>) {
      store(totals + i,
            scan_column<MULTIPLIES>(from + i, to + i, steps, stride, exclusive, load(totals + i)));
    }
    for (; i < columns; i++) {
      totals[i] = scan_column<MULTIPLIES>(from + i, to + i, steps, stride, exclusive, totals[i]);
    }
  }
}

template <class T>
void scan(const ScanArgs<T>& args, u32 begin, u32 end) {
  const u32 across = ceil_div(args.inner, args.item_columns);
  for (u32 item = begin; item < end; item++) {
    const Range columns =
        Range{0, args.inner}.from(item % across * args.item_columns, args.item_columns);
    const u32 start = item / across * args.length * args.inner + columns.begin;
    if (args.multiplies) scan_item<true>(args, start, columns.size());
    else scan_item<false>(args, start, columns.size());
  }
}

EXPORT_NUMBERS(scan, ScanArgs)
