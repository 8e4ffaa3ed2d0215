// What the work-group and sub-group functions share: their operations, and the group's shape.
#pragma once
#include "library.h"

// Each type with its least and greatest values.
#define EACH_NARROW_RANGE(M)                                  \
    M(char, CHAR_MIN, CHAR_MAX) M(uchar, 0, UCHAR_MAX)        \
    M(short, SHRT_MIN, SHRT_MAX) M(ushort, 0, USHRT_MAX)
#define EACH_WIDE_RANGE(M)                                    \
    M(int, INT_MIN, INT_MAX) M(uint, 0, UINT_MAX)             \
    M(long, LONG_MIN, LONG_MAX) M(ulong, 0, ULONG_MAX)
#define EACH_FLOAT_RANGE(M) \
    M(half, -INFINITY, INFINITY) M(float, -INFINITY, INFINITY) M(double, -INFINITY, INFINITY)

// The operations, as `op_add(a, b)` and so on. Integers wrap, and a NaN loses to a number.
#define INTEGER_OPERATIONS(T, U, BITS)                                       \
    HELPER T op_add(T a, T b) { return (U)a + (U)b; }                        \
    HELPER T op_mul(T a, T b) { return 1u * (U)a * (U)b; }                   \
    HELPER T op_min(T a, T b) { return __builtin_elementwise_min(a, b); }    \
    HELPER T op_max(T a, T b) { return __builtin_elementwise_max(a, b); }    \
    HELPER T op_and(T a, T b) { return a & b; }                              \
    HELPER T op_or(T a, T b) { return a | b; }                               \
    HELPER T op_xor(T a, T b) { return a ^ b; }
EACH_INTEGER(INTEGER_OPERATIONS)

#define FLOAT_OPERATIONS(T, S, U)                                        \
    HELPER T op_add(T a, T b) { return a + b; }                          \
    HELPER T op_mul(T a, T b) { return a * b; }                          \
    HELPER T op_min(T a, T b) { return ((b < a) | (a != a)) ? b : a; }   \
    HELPER T op_max(T a, T b) { return ((b > a) | (a != a)) ? b : a; }
EACH_FLOAT(FLOAT_OPERATIONS)

HELPER uint group_items(void) {
    return __ferrocl_local_size_0() * __ferrocl_local_size_1() * __ferrocl_local_size_2();
}

// A sub-group's most lanes, which is a power of two, and this work-item's lane.
HELPER uint lanes(void) { return __ferrocl_max_sub_group_size(); }
HELPER uint lane(void) { return (uint)__ferrocl_local_linear_id() & (lanes() - 1); }

#define EXCHANGE(T, suffix) \
    HELPER T from_lane(T x, uint source) { return __ferrocl_shuffle_##suffix(x, source); }
EXCHANGE(char, i8) EXCHANGE(short, i16) EXCHANGE(int, i32) EXCHANGE(long, i64)
EXCHANGE(uchar, i8) EXCHANGE(ushort, i16) EXCHANGE(uint, i32) EXCHANGE(ulong, i64)
EXCHANGE(half, f16) EXCHANGE(float, f32) EXCHANGE(double, f64)
