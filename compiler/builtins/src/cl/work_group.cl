// Work-group functions. Each work-item posts its value, and between two barriers the first one
// combines them.
//
// A reduction's result is read after its last barrier, so it has a word that nothing else writes
// before the next barrier. The other functions end with one.
#include "collective.h"

#define SCRATCH(T, offset) ((T *)((char *)__ferrocl_group_scratch() + offset))
#define REDUCED(T) SCRATCH(T, 0)
#define BROADCAST(T) SCRATCH(T, 8)
#define POSTED(T) SCRATCH(T, 128)

// Several partial results hide the latency of the operation.
#define REDUCE(T, op, identity)                                                 \
    BUILTIN T work_group_reduce_##op(T x) {                                     \
        T *posted = POSTED(T);                                                  \
        posted[__ferrocl_local_linear_id()] = x;                                \
        __ferrocl_barrier();                                                    \
        if (SELDOM(__ferrocl_local_linear_id() == 0)) {                         \
            T a = identity, b = a, c = a, d = a, e = a, f = a, g = a, h = a;    \
            size_t index = 0, count = group_items();                            \
            for (; index + 8 <= count; index += 8) {                            \
                const T *next = posted + index;                                 \
                a = op_##op(a, next[0]), b = op_##op(b, next[1]);               \
                c = op_##op(c, next[2]), d = op_##op(d, next[3]);               \
                e = op_##op(e, next[4]), f = op_##op(f, next[5]);               \
                g = op_##op(g, next[6]), h = op_##op(h, next[7]);               \
            }                                                                   \
            for (; index < count; index++) a = op_##op(a, posted[index]);       \
            a = op_##op(op_##op(a, b), op_##op(c, d));                          \
            *REDUCED(T) = op_##op(a, op_##op(op_##op(e, f), op_##op(g, h)));    \
        }                                                                       \
        __ferrocl_barrier();                                                    \
        return *REDUCED(T);                                                     \
    }

#define SCAN(T, op, identity)                                                          \
    BUILTIN T work_group_scan_exclusive_##op(T x) {                                    \
        T *posted = POSTED(T);                                                         \
        posted[__ferrocl_local_linear_id()] = x;                                       \
        __ferrocl_barrier();                                                           \
        if (SELDOM(__ferrocl_local_linear_id() == 0)) {                                \
            T total = identity;                                                        \
            for (size_t index = 0, count = group_items(); index < count; index++) {    \
                T next = op_##op(total, posted[index]);                                \
                posted[index] = total;                                                 \
                total = next;                                                          \
            }                                                                          \
        }                                                                              \
        __ferrocl_barrier();                                                           \
        T before = posted[__ferrocl_local_linear_id()];                                \
        __ferrocl_barrier();                                                           \
        return before;                                                                 \
    }                                                                                  \
    BUILTIN T work_group_scan_inclusive_##op(T x) {                                    \
        return op_##op(work_group_scan_exclusive_##op(x), x);                          \
    }

#define COLLECTIVES(T, LEAST, MOST)                                                    \
    REDUCE(T, add, 0) REDUCE(T, min, MOST) REDUCE(T, max, LEAST)                       \
    SCAN(T, add, 0) SCAN(T, min, MOST) SCAN(T, max, LEAST)                             \
    REDUCE(T, mul, 1) SCAN(T, mul, 1)                                                  \
    BUILTIN T work_group_broadcast(T value, size_t id) {                               \
        if (SELDOM(__ferrocl_local_linear_id() == id)) *BROADCAST(T) = value;          \
        __ferrocl_barrier();                                                           \
        value = *BROADCAST(T);                                                         \
        __ferrocl_barrier();                                                           \
        return value;                                                                  \
    }                                                                                  \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y) {                      \
        return work_group_broadcast(value, y * __ferrocl_local_size_0() + x);          \
    }                                                                                  \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) {            \
        return work_group_broadcast(value, x, z * __ferrocl_local_size_1() + y);       \
    }
EACH_WIDE_RANGE(COLLECTIVES)
EACH_FLOAT_RANGE(COLLECTIVES)

#define BITWISE(T, ...)                                    \
    REDUCE(T, and, -1) REDUCE(T, or, 0) REDUCE(T, xor, 0)  \
    SCAN(T, and, -1) SCAN(T, or, 0) SCAN(T, xor, 0)
EACH_WIDE_RANGE(BITWISE)

#define LOGICAL(form, op) \
    BUILTIN int work_group_##form##_logical_##op(int x) { return work_group_##form##_##op((int)(x != 0)) & 1; }
#define LOGICAL_FORMS(op) LOGICAL(reduce, op) LOGICAL(scan_inclusive, op) LOGICAL(scan_exclusive, op)
LOGICAL_FORMS(and) LOGICAL_FORMS(or) LOGICAL_FORMS(xor)

BUILTIN int work_group_any(int predicate) { return work_group_reduce_max((uint)(predicate != 0)); }
BUILTIN int work_group_all(int predicate) { return work_group_reduce_min((uint)(predicate != 0)); }
