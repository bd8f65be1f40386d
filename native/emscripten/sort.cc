// The first `k` elements of each row in sorted order, and their indices. Equal elements keep their
// order, the two zeros are equal, and NaN is greater than any number. An item is one row.
#include "heap.h"

template <class T>
struct SortArgs {
  const T* input;
  T* values;
  u32* indices;
  uint8_t* scratch;
  u32 length, k, descending;
  // Whether to pass the row through a heap of `k` entries instead of sorting all of it.
  u32 selects;
  // For each row. Zero where the entries fit on the stack.
  u32 scratch_bytes;
};

// `routines/rows.ts` gives scratch space to a row that needs more than this.
constexpr u32 STACK_BYTES = 512 * 1024;
// Up to this length, insertion beats the fixed cost of a radix sort's tables.
constexpr u32 MOST_TO_INSERT = 80;

// Unsigned integers in the order of the numbers that they stand for.
INLINE u32 key_of(int32_t x) { return u32(x) ^ (1u << 31); }
INLINE uint64_t key_of(int64_t x) { return uint64_t(x) ^ (1ull << 63); }

template <class Signed, class Float>
INLINE auto float_key(Float x) {
  const Signed bits = __builtin_bit_cast(Signed, x),
               magnitude = __builtin_bit_cast(Signed, __builtin_elementwise_abs(x));
  const auto key = key_of(bits < 0 ? -magnitude : magnitude);
  return x == x ? key : ~decltype(key){0};
}

INLINE u32 key_of(float x) { return float_key<int32_t>(x); }
INLINE uint64_t key_of(double x) { return float_key<int64_t>(x); }

template <class Key>
struct Entry {
  Key key;
  u32 index;

  bool operator<(const Entry& other) const {
    return (key < other.key) | ((key == other.key) & (index < other.index));
  }
};

template <class Key>
KERNEL void insertion_sort(Entry<Key>* entries, u32 count) {
  for (u32 i = 1; i < count; i++) {
    const Entry<Key> entry = entries[i];
    Entry<Key>* hole = entries + i;
    for (; hole > entries && entry.key < hole[-1].key; hole--) hole[0] = hole[-1];
    *hole = entry;
  }
}

// Copies the entries in the stable order of one byte of their keys, unless all have the same one.
template <class Key>
KERNEL bool sort_by_byte(Entry<Key>* to, const Entry<Key>* from, u32 count, u32 shift) {
  const auto digit = [&](u32 i) { return u32(from[i].key >> shift) & 255; };
  u32 starts[256];
  for (u32& start : starts) start = 0;
  for (u32 i = 0; i < count; i++) starts[digit(i)]++;
  if (starts[digit(0)] == count) return false;
  for (u32 total = 0; u32& start : starts) {
    const u32 size = start;
    start = total;
    total += size;
  }
  for (u32 i = 0; i < count; i++) to[starts[digit(i)]++] = from[i];
  return true;
}

// Needs room for as many entries again after the last. Gives the half that holds the result.
template <class Key>
Entry<Key>* stable_sort(Entry<Key>* entries, u32 count) {
  if (count <= MOST_TO_INSERT) {
    insertion_sort(entries, count);
    return entries;
  }
  Entry<Key>* halves[] = {entries, entries + count};
  u32 current = 0;
  for (u32 shift = 0; shift < 8 * sizeof(Key); shift += 8) {
    if (sort_by_byte(halves[1 - current], halves[current], count, shift)) current = 1 - current;
  }
  return halves[current];
}

// Leaves the least `k` of `length` entries in `heap`, sorted. It starts with the first `k` there.
template <class Key, class EntryAt>
INLINE void select(Entry<Key>* heap, u32 k, u32 length, EntryAt entry_at) {
  make_heap(heap, k);
  for (u32 i = k; i < length; i++) {
    const Entry<Key> entry = entry_at(i);
    if (entry.key < heap[0].key) sift_down(heap, k, 0, entry);
  }
  for (u32 last = k - 1; last > 0; last--) {
    const Entry<Key> entry = heap[last];
    heap[last] = heap[0];
    sift_down(heap, last, 0, entry);
  }
}

template <class T>
KERNEL void sort_row(const SortArgs<T>& args, u32 row, uint8_t* memory) {
  using Key = decltype(key_of(T{}));
  const u32 length = args.length, k = args.k;
  const T* input = args.input + row * length;
  const Key flip = args.descending ? ~Key{0} : 0;
  const auto entry_at = [&](u32 i) { return Entry<Key>{key_of(input[i]) ^ flip, i}; };

  Entry<Key>* entries = reinterpret_cast<Entry<Key>*>(memory);
  for (u32 i = 0, count = args.selects ? k : length; i < count; i++) entries[i] = entry_at(i);
  if (args.selects) select(entries, k, length, entry_at);
  else entries = stable_sort(entries, length);

  T* values = args.values + row * k;
  u32* indices = args.indices + row * k;
  for (u32 i = 0; i < k; i++) values[i] = input[indices[i] = entries[i].index];
}

template <class T>
void sort(const SortArgs<T>& args, u32 begin, u32 end) {
  alignas(16) uint8_t stack[STACK_BYTES];
  for (u32 row = begin; row < end; row++) {
    sort_row(args, row, args.scratch_bytes ? args.scratch + row * args.scratch_bytes : stack);
  }
}

EXPORT_NUMBERS(sort, SortArgs)
