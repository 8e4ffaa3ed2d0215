// Sub-group reductions and scans.
#include "collective.h"

// When the whole sub-group takes part, its active lanes are the first ones, and a tree works.
#define UNIFORM(T, op, identity)                                                \
    BUILTIN T sub_group_reduce_##op(T x) {                                      \
        uint size = get_sub_group_size();                                       \
        for (uint step = lanes() / 2; step > 0; step /= 2) {                    \
            T both = op_##op(x, from_lane(x, lane() ^ step));                   \
            x = (lane() ^ step) < size ? both : x;                              \
        }                                                                       \
        return from_lane(x, 0);                                                 \
    }                                                                           \
    BUILTIN T sub_group_scan_inclusive_##op(T x) {                              \
        for (uint step = 1; step < lanes(); step *= 2) {                        \
            T both = op_##op(from_lane(x, lane() - step), x);                   \
            x = lane() >= step ? both : x;                                      \
        }                                                                       \
        return x;                                                               \
    }                                                                           \
    BUILTIN T sub_group_scan_exclusive_##op(T x) {                              \
        T before = from_lane(sub_group_scan_inclusive_##op(x), lane() - 1);     \
        return lane() == 0 ? (T)identity : before;                              \
    }

// Otherwise each lane combines, in order, the active lanes from `first` up to `end`.
#define FOLD(T, op, identity)                                                   \
    SHARED T fold_##op(T x, uint first, uint end) {                             \
        ulong active = __ferrocl_ballot(true);                                  \
        T total = identity;                                                     \
        for (uint source = 0; source < lanes(); source++) {                     \
            T both = op_##op(total, from_lane(x, source));                      \
            bool counts = (active >> source & 1) & (source >= first) & (source < end); \
            total = counts ? both : total;                                      \
        }                                                                       \
        return total;                                                           \
    }

#define RANGES(T, name, op, value)                                                                \
    BUILTIN T sub_group_non_uniform_reduce_##name(T x) { return fold_##op(value, 0, lanes()); }   \
    BUILTIN T sub_group_non_uniform_scan_inclusive_##name(T x) {                                  \
        return fold_##op(value, 0, lane() + 1);                                                   \
    }                                                                                             \
    BUILTIN T sub_group_non_uniform_scan_exclusive_##name(T x) {                                  \
        return fold_##op(value, 0, lane());                                                       \
    }                                                                                             \
    BUILTIN T sub_group_clustered_reduce_##name(T x, uint size) {                                 \
        return fold_##op(value, lane() & -size, (lane() & -size) + size);                         \
    }

#define NON_UNIFORM(T, op, identity) FOLD(T, op, identity) RANGES(T, op, op, x)

#define ARITHMETIC(T, LEAST, MOST)                                               \
    UNIFORM(T, add, 0) UNIFORM(T, min, MOST) UNIFORM(T, max, LEAST)              \
    NON_UNIFORM(T, add, 0) NON_UNIFORM(T, min, MOST) NON_UNIFORM(T, max, LEAST)  \
    NON_UNIFORM(T, mul, 1)
EACH_NARROW_RANGE(ARITHMETIC)
EACH_WIDE_RANGE(ARITHMETIC)
EACH_FLOAT_RANGE(ARITHMETIC)

#define INTEL_FORM(T, name) BUILTIN T intel_sub_group_##name(T x) { return sub_group_##name(x); }
#define INTEL_FORMS(T, op) \
    INTEL_FORM(T, reduce_##op) INTEL_FORM(T, scan_inclusive_##op) INTEL_FORM(T, scan_exclusive_##op)
#define INTEL_ARITHMETIC(T, ...) INTEL_FORMS(T, add) INTEL_FORMS(T, min) INTEL_FORMS(T, max)
EACH_NARROW_RANGE(INTEL_ARITHMETIC)

#define BITWISE(T, ...) NON_UNIFORM(T, and, (T)-1) NON_UNIFORM(T, or, 0) NON_UNIFORM(T, xor, 0)
EACH_INTEGER(BITWISE)

HELPER int fold_truth(int x, uint first, uint end) { return fold_and(x, first, end) & 1; }
RANGES(int, logical_and, truth, (int)(x != 0))
RANGES(int, logical_or, or, (int)(x != 0))
RANGES(int, logical_xor, xor, (int)(x != 0))
