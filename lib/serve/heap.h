/* The best matches so far, in a heap with the worst of them at its root. */
#ifndef QUERN_SERVE_HEAP_H
#define QUERN_SERVE_HEAP_H

#include <quern/recommend.h>

/* Whether `a` comes before `b` in a list. */
static inline bool quern_match_before(quern_match a, quern_match b)
{
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

static inline void quern_heap_replace_root(quern_match *heap, size_t count, quern_match match)
{
    size_t at = 0;
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count && quern_match_before(heap[child], heap[child + 1])) child++;
        if (!quern_match_before(match, heap[child])) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = match;
}

static inline void quern_heap_offer(quern_match *heap, size_t *count, size_t top, quern_match match)
{
    if (*count < top) {
        size_t at = (*count)++;
        for (; at > 0 && quern_match_before(heap[(at - 1) / 2], match); at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
        heap[at] = match;
    } else if (top > 0 && quern_match_before(match, heap[0])) {
        quern_heap_replace_root(heap, *count, match);
    }
}

/* Puts the best first, after which it is no heap. */
static inline void quern_heap_sort(quern_match *heap, size_t count)
{
    for (; count > 1; count--) {
        const quern_match worst = heap[0];
        quern_heap_replace_root(heap, count - 1, heap[count - 1]);
        heap[count - 1] = worst;
    }
}

#endif
