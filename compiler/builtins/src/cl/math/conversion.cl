// The convert_ functions, between every two scalar types, with saturation and rounding modes.
//
// A cast from a float to an integer saturates in this library, and gives 0 for a NaN.
#include "library.h"

#define EACH_SOURCE_INTEGER(M, ...)                                                         \
    M(char, __VA_ARGS__) M(uchar, __VA_ARGS__) M(short, __VA_ARGS__) M(ushort, __VA_ARGS__) \
    M(int, __VA_ARGS__) M(uint, __VA_ARGS__) M(long, __VA_ARGS__) M(ulong, __VA_ARGS__)

#define IS_SIGNED(T) ((T)-1 < 0)
#define GREATEST(T) ((T)(ULONG_MAX >> (64 - 8 * sizeof(T) + IS_SIGNED(T))))
#define LEAST(T) ((T)~GREATEST(T))

// Defines a conversion whose result is the same in every rounding mode.
#define IN_EVERY_MODE(To, name, From, result)        \
    BUILTIN To name(From x) { return result; }       \
    BUILTIN To name##_rte(From x) { return result; } \
    BUILTIN To name##_rtz(From x) { return result; } \
    BUILTIN To name##_rtp(From x) { return result; } \
    BUILTIN To name##_rtn(From x) { return result; }

// Integers to integers. Each bound is that of both types, so it fits the source.
#define INTEGER_TO_INTEGER(From, To)                                                           \
    HELPER To saturated_##To(From x) {                                                         \
        const From low = (long)LEAST(To) > (long)LEAST(From) ? (From)LEAST(To) : LEAST(From);  \
        const From high =                                                                      \
            (ulong)GREATEST(To) < (ulong)GREATEST(From) ? (From)GREATEST(To) : GREATEST(From); \
        return (To)__builtin_elementwise_min(__builtin_elementwise_max(x, low), high);         \
    }                                                                                          \
    IN_EVERY_MODE(To, convert_##To, From, (To)x)                                               \
    IN_EVERY_MODE(To, convert_##To##_sat, From, saturated_##To(x))

// Floats to integers. The bounds of a narrow integer are exact floats, and clamping to them is
// cheaper than the cast's saturation.
#define TRUNCATION(From, To, in_range)                         \
    HELPER To truncated_##To(From x) {                         \
        if (sizeof(To) >= sizeof(int)) return (To)x;           \
        const From low = LEAST(To), high = (From)GREATEST(To); \
        if (IS_SIGNED(To)) x = x != x ? 0 : x;                 \
        x = x > low ? x : low;                                 \
        return (To)in_range(x < high ? x : high);              \
    }

#define ROUNDED_TO_INTEGER(From, Wide, To, mode, rounding)                              \
    BUILTIN To convert_##To##mode(From x) { return truncated_##To(rounding((Wide)x)); } \
    BUILTIN To convert_##To##_sat##mode(From x) { return truncated_##To(rounding((Wide)x)); }

#define FLOAT_TO_INTEGER(From, Wide, To)                                      \
    ROUNDED_TO_INTEGER(From, Wide, To, , )                                    \
    ROUNDED_TO_INTEGER(From, Wide, To, _rtz, )                                \
    ROUNDED_TO_INTEGER(From, Wide, To, _rte, __builtin_elementwise_roundeven) \
    ROUNDED_TO_INTEGER(From, Wide, To, _rtp, __builtin_elementwise_ceil)      \
    ROUNDED_TO_INTEGER(From, Wide, To, _rtn, __builtin_elementwise_floor)

#define TO_INTEGER(To, Unsigned, bits)                    \
    EACH_SOURCE_INTEGER(INTEGER_TO_INTEGER, To)           \
    TRUNCATION(float, To, __ferrocl_to_int_in_range_f32)  \
    TRUNCATION(double, To, __ferrocl_to_int_in_range_f64) \
    FLOAT_TO_INTEGER(half, float, To)                     \
    FLOAT_TO_INTEGER(float, float, To)                    \
    FLOAT_TO_INTEGER(double, double, To)
EACH_INTEGER(TO_INTEGER)

// A directed rounding starts from the nearest float, and takes one step if that is on the wrong
// side. Neighbouring floats of one sign have neighbouring bits.
#define STEPS(T, Signed, Unsigned)                                    \
    HELPER T towards_zero(T nearest, bool above, bool below) {        \
        Signed bits = as_##Signed(nearest);                           \
        return as_##T((Signed)(bits - (bits < 0 ? below : above)));   \
    }                                                                 \
    HELPER T upwards(T nearest, bool above, bool below) {             \
        Signed bits = as_##Signed(nearest), step = bits < 0 ? -1 : 1; \
        return as_##T((Signed)(bits + (below ? step : 0)));           \
    }                                                                 \
    HELPER T downwards(T nearest, bool above, bool below) {           \
        return -upwards(-nearest, below, above);                      \
    }
EACH_FLOAT(STEPS)

// `above` and `below` say how `nearest` lies to x.
#define DIRECTED(From, To, mode, direction, above, below) \
    BUILTIN To convert_##To##mode(From x) {               \
        To nearest = (To)x;                               \
        return direction(nearest, above, below);          \
    }

#define INEXACT(From, To, above, below)                     \
    BUILTIN To convert_##To(From x) { return (To)x; }       \
    BUILTIN To convert_##To##_rte(From x) { return (To)x; } \
    DIRECTED(From, To, _rtz, towards_zero, above, below)    \
    DIRECTED(From, To, _rtp, upwards, above, below)         \
    DIRECTED(From, To, _rtn, downwards, above, below)

#define EXACT(From, To) IN_EVERY_MODE(To, convert_##To, From, (To)x)
#define NARROWING(From, To) INEXACT(From, To, (From)nearest > x, (From)nearest < x)
// The greatest integer rounds up to a float that the cast back would saturate.
#define WIDE_INTEGER(From, To) \
    INEXACT(From, To, ((From)nearest > x) | (nearest == (To)GREATEST(From)), (From)nearest < x)

EXACT(half, half) NARROWING(float, half)
EXACT(half, float) EXACT(float, float) NARROWING(double, float)
EXACT(half, double) EXACT(float, double) EXACT(double, double)
EXACT(char, float) EXACT(uchar, float) EXACT(short, float) EXACT(ushort, float)
WIDE_INTEGER(int, float) WIDE_INTEGER(uint, float)
WIDE_INTEGER(long, float) WIDE_INTEGER(ulong, float)
EXACT(char, double) EXACT(uchar, double) EXACT(short, double) EXACT(ushort, double)
EXACT(int, double) EXACT(uint, double) WIDE_INTEGER(long, double) WIDE_INTEGER(ulong, double)

// The other types reach half through a float that rounds as they would. An integer that float
// cannot hold is far beyond half; an inexact double keeps an odd last bit, which breaks false ties.
#define AS_FLOAT(From, unused) \
    HELPER float as_good_as(From x) { return (float)x; }
EACH_SOURCE_INTEGER(AS_FLOAT, )

HELPER float as_good_as(double x) {
    float truncated = convert_float_rtz(x);
    return as_float(as_int(truncated) | (truncated != x));
}

#define THROUGH_FLOAT(From, mode) \
    BUILTIN half convert_half##mode(From x) { return convert_half##mode(as_good_as(x)); }
#define TO_HALF(From, unused)                                                 \
    THROUGH_FLOAT(From, ) THROUGH_FLOAT(From, _rte) THROUGH_FLOAT(From, _rtz) \
    THROUGH_FLOAT(From, _rtp) THROUGH_FLOAT(From, _rtn)
EACH_SOURCE_INTEGER(TO_HALF, )
TO_HALF(double, )
