// Binary heaps of any entries that have `<`.
#pragma once

#include "routine.h"

// Puts `entry` at or below `hole` in a heap whose greatest entry is first.
template <class Entry>
KERNEL void sift_down(Entry* heap, u32 count, u32 hole, Entry entry) {
  for (u32 child; (child = 2 * hole + 1) < count; hole = child) {
    if (child + 1 < count) child += heap[child] < heap[child + 1];
    if (heap[child] < entry) break;
    heap[hole] = heap[child];
  }
  heap[hole] = entry;
}

template <class Entry>
INLINE void make_heap(Entry* entries, u32 count) {
  for (u32 i = count / 2; i-- > 0;) sift_down(entries, count, i, entries[i]);
}
