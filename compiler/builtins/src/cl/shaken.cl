// The math functions under shaking, which err as far as the specification allows.
//
// `__shaken_NAME` stands in for NAME, and takes a seed as its last argument. It starts from a result
// whose own error is known, and moves that by an amount that depends on the operands and the seed.
#include "library.h"

#define ABS(x) __builtin_elementwise_abs(x)
#define EXPONENT_BITS 0x7FF0000000000000ul

HELPER double lesser(double a, double b) { return a < b ? a : b; }
HELPER double greater(double a, double b) { return a > b ? a : b; }

// The power of two at the start of a number's binade.
HELPER double binade(double x) { return as_double(as_ulong(x) & EXPONENT_BITS); }

// The specification prescribes the results for zeros, infinities and NaNs.
HELPER bool is_special(double x) { return !((ABS(x) > 0) & (ABS(x) < INFINITY)); }
HELPER bool is_power_of_two(double x) { return ABS(x) == binade(x); }

HELPER uint scrambled(uint word) {
    word = (word ^ word >> 16) * 0x9E3779B1u;
    word = (word ^ word >> 15) * 0x85EBCA6Bu;
    return word ^ word >> 13;
}

// It ignores the sign, so that odd and even functions keep their symmetry.
HELPER uint noise_of(double x, uint seed) {
    ulong bits = as_ulong(ABS(x));
    return scrambled(scrambled((uint)(bits >> 32) ^ seed) + (uint)bits);
}

// The part of the allowed error that is used: from a half to all of it, in either direction.
HELPER double share_of(uint noise) {
    double share = 0.5 + (int)(noise >> 8) * 0x1p-25;
    return noise & 1 ? share : -share;
}

// How far a result may be off: by some ulps, or by an absolute amount if that is more.
typedef struct {
    double ulps, absolute;
    // Whether it may end on the other side of 1, which bounds a sine or a cosh.
    bool may_pass_one;
} Limit;
#define ULPS(count) ((Limit){count, 0, false})
#define ULPS_OR(count, amount) ((Limit){count, amount, false})

// For the narrow types, `exact` is so accurate that the whole limit is free, less the final rounding.
#define NARROW_STRAY(T, EPSILON, LEAST, MOST)                                                     \
    HELPER T stray_##T(double exact, bool stays, Limit limit, uint noise) {                       \
        double size = ABS(exact);                                                                 \
        /* At a power of two, the ulp is that of the binade below. */                             \
        double ulp = binade(size * (1 - 0x1p-40)) * EPSILON;                                      \
        double most = greater(limit.ulps * ulp, lesser(limit.absolute, greater(size, 1) / 2));    \
        double room = most * (1 - 0x1p-10) - binade(size + most) * (EPSILON / 2.0);               \
        double moved = size + share_of(noise) * greater(room, 0);                                 \
        double bounded = size < 1 ? lesser(moved, 1) : greater(moved, 1);                         \
        moved = limit.may_pass_one ? moved : bounded;                                             \
        moved = exact < 0 ? -moved : moved;                                                       \
        bool is_normal = (size >= 2.0 * LEAST) & (size + most <= MOST);                           \
        return (float)((is_normal & !stays) ? moved : exact);                                     \
    }
NARROW_STRAY(half, 0x1p-10, 0x1p-14, 65504.0)
NARROW_STRAY(float, FLT_EPSILON, FLT_MIN, FLT_MAX)

// For double, the limit is the whole number of ulps that the error of `near` leaves free. Close to
// a power of two, where the size of an ulp is in doubt, nothing moves.
HELPER double stray_double(double near, bool stays, Limit limit, uint noise) {
    double size = ABS(near), start = binade(size), ulp = start * DBL_EPSILON;
    double moved = size + __builtin_elementwise_roundeven(share_of(noise) * limit.ulps) * ulp;
    bool is_clear = (size - start > 32 * ulp) & (start - (size - start) > 32 * ulp);
    return (is_clear & (size > 0x1p-960) & !stays) ? (near < 0 ? -moved : moved) : near;
}

// In these macros, `value` and `limit` are expressions of the doubles x and y. `limit` may also
// use `exact`, which is the value.
#define UNARY(T, name, value, limit) UNARY_UNLESS(T, name, value, is_power_of_two(exact), limit)
#define UNARY_UNLESS(T, name, value, is_plain, limit)                                 \
    BUILTIN T __shaken_##name(T operand, uint seed) {                                 \
        double x = operand, exact = value;                                            \
        bool stays = is_special(x) | (is_plain);                                      \
        return stray_##T(exact, stays, limit, noise_of(x, seed));                     \
    }
#define BINARY(T, U, name, value, is_plain, limit)                                    \
    BUILTIN T __shaken_##name(T first, U second, uint seed) {                         \
        double x = first, y = second, exact = value;                                  \
        bool stays = is_special(x) | is_special(y) | (is_plain);                      \
        uint noise = scrambled(noise_of(x, seed) + noise_of(y, seed));                \
        return stray_##T(exact, stays, limit, noise);                                 \
    }
#define OF_TWO(T, U, name, value, limit) BINARY(T, U, name, value, ABS(exact) == 1, limit)

// Each function with its limits in ulps for half and for float, and what is free for double.
#define STANDARD(name, for_half, for_float, for_double) \
    UNARY(half, name, name(x), ULPS(for_half))          \
    UNARY(float, name, name(x), ULPS(for_float))        \
    UNARY(double, name, name(x), ULPS(for_double))
STANDARD(acos, 2, 4, 1) STANDARD(acosh, 2, 4, 1) STANDARD(acospi, 2, 5, 1)
STANDARD(asin, 2, 4, 1) STANDARD(asinh, 2, 4, 1) STANDARD(asinpi, 2, 5, 1)
STANDARD(atan, 2, 5, 1) STANDARD(atanh, 2, 5, 2) STANDARD(atanpi, 2, 5, 1)
STANDARD(cos, 2, 4, 1) STANDARD(cosh, 2, 4, 1) STANDARD(cospi, 2, 4, 1)
STANDARD(sin, 2, 4, 1) STANDARD(sinh, 2, 4, 1) STANDARD(sinpi, 2, 4, 1)
STANDARD(tan, 2, 5, 1) STANDARD(tanh, 2, 5, 2) STANDARD(tanpi, 2, 6, 2)
STANDARD(erf, 4, 16, 8) STANDARD(erfc, 4, 16, 8) STANDARD(tgamma, 4, 16, 2) STANDARD(lgamma, 4, 16, 2)

// The library's double functions use up most of these limits, so the host rounds correctly instead.
#define TIGHT(name, for_half, for_float)           \
    INTRINSIC double __ferrocl_host_##name(double); \
    UNARY(half, name, name(x), ULPS(for_half))     \
    UNARY(float, name, name(x), ULPS(for_float))   \
    UNARY(double, name, __ferrocl_host_##name(x), ULPS(for_float - 1))
TIGHT(exp, 2, 3) TIGHT(exp2, 2, 3) TIGHT(exp10, 2, 3) TIGHT(expm1, 2, 3)
TIGHT(log, 2, 3) TIGHT(log2, 2, 3) TIGHT(log10, 2, 3) TIGHT(log1p, 2, 2)
TIGHT(cbrt, 2, 2) TIGHT(rsqrt, 1, 2)

#define STANDARD_OF_TWO(T, of_angles, of_powers, of_hypot)     \
    OF_TWO(T, T, atan2, atan2(x, y), ULPS(of_angles))          \
    OF_TWO(T, T, atan2pi, atan2pi(x, y), ULPS(of_angles))      \
    OF_TWO(T, T, pow, pow(x, y), ULPS(of_powers))              \
    OF_TWO(T, T, powr, powr(x, y), ULPS(of_powers))            \
    OF_TWO(T, int, pown, pown(x, second), ULPS(of_powers))     \
    OF_TWO(T, int, rootn, rootn(x, second), ULPS(of_powers))   \
    OF_TWO(T, T, hypot, hypot(x, y), ULPS(of_hypot))           \
    BUILTIN T __shaken_sincos(T x, T *cosine, uint seed) {     \
        *cosine = __shaken_cos(x, seed);                       \
        return __shaken_sin(x, seed);                          \
    }
STANDARD_OF_TWO(half, 2, 4, 2)
STANDARD_OF_TWO(float, 6, 16, 4)
STANDARD_OF_TWO(double, 2, 6, 2)

// Only float may divide and take roots inexactly. GPUs divide by a power of two exactly, and find the
// root of a square, which libraries such as clFFT rely on to turn an index into a row.
#define ROOT(name, ulps) UNARY_UNLESS(float, name, sqrt(x), exact == (float)exact, ULPS(ulps))
#define DIVISION(name, ulps) \
    BINARY(float, float, name, x / y, is_power_of_two(y), ((Limit){ulps, 0, true}))
DIVISION(divide, 2.5)
ROOT(sqrt, 3)

#define HALF_ULPS 8192
#define HALF_FORM(name) UNARY(float, half_##name, name(x), ULPS(HALF_ULPS))
HALF_FORM(cos) HALF_FORM(sin) HALF_FORM(tan) HALF_FORM(rsqrt) HALF_FORM(sqrt)
HALF_FORM(exp) HALF_FORM(exp2) HALF_FORM(exp10) HALF_FORM(log) HALF_FORM(log2) HALF_FORM(log10)
UNARY(float, half_recip, 1 / x, ULPS(HALF_ULPS))
DIVISION(half_divide, HALF_ULPS)
OF_TWO(float, float, half_powr, powr(x, y), ULPS(HALF_ULPS))

// The specification sets no limits for the native forms. These are the errors of an NVIDIA H100.
#define OF_ANGLE (4e-7 + 1.4e-7 * ABS(x))
#define OF_TANGENT ULPS_OR(5, OF_ANGLE * (1 + exact * exact))
#define OF_POWER ULPS(lesser(3 + ABS(y) * (1 + ABS(log2(ABS(x)))), HALF_ULPS))
UNARY(float, native_sin, sin(x), ULPS_OR(2, OF_ANGLE))
UNARY(float, native_cos, cos(x), ULPS_OR(2, OF_ANGLE))
UNARY(float, native_tan, tan(x), OF_TANGENT)
UNARY(float, native_exp, exp(x), ULPS(2.5 + ABS(x)))
UNARY(float, native_exp2, exp2(x), ULPS(2.5))
UNARY(float, native_exp10, exp10(x), ULPS(2.5 + 3 * ABS(x)))
UNARY(float, native_log, log(x), ULPS_OR(3, 2e-7))
UNARY(float, native_log2, log2(x), ULPS_OR(2, 2.4e-7))
UNARY(float, native_log10, log10(x), ULPS_OR(3, 1e-7))
ROOT(native_sqrt, 2)
UNARY(float, native_rsqrt, rsqrt(x), ULPS(2))
UNARY(float, native_recip, 1 / x, ULPS(2))
OF_TWO(float, float, native_powr, powr(x, y), OF_POWER)

// A GPU multiplies by the reciprocal, which it takes for zero if it is subnormal.
BUILTIN float __shaken_native_divide(float x, float y, uint seed) {
    float quotient = __shaken_divide(x, y, seed), flushed = x * __builtin_elementwise_copysign(0.0f, y);
    return ((ABS(y) > 0x1p126f) & !is_special(x)) ? flushed : quotient;
}

// Relaxed math has wider limits. Where it lets one function be derived from others, the native
// form's error stands in for them.
#define OF_RELAXED_ANGLE ULPS_OR(4, greater(0x1p-11, OF_ANGLE))
#define OF_RELAXED_EXPONENTIAL ULPS(greater(3, 2 + 2 * ABS(x)))
#define OF_RELAXED_LOGARITHM ULPS_OR(3, ((x >= 0.5) & (x <= 2)) ? 0x1p-21 : 0)
#define RELAXED(name, limit) UNARY(float, relaxed_##name, name(x), limit)
RELAXED(sin, OF_RELAXED_ANGLE) RELAXED(cos, OF_RELAXED_ANGLE) RELAXED(tan, OF_TANGENT)
RELAXED(sinpi, ULPS_OR(4, 0x1p-11)) RELAXED(cospi, ULPS_OR(4, 0x1p-11))
RELAXED(asin, ULPS(4096)) RELAXED(acos, ULPS(4096)) RELAXED(atan, ULPS(4096))
RELAXED(exp, OF_RELAXED_EXPONENTIAL) RELAXED(exp2, OF_RELAXED_EXPONENTIAL)
RELAXED(exp10, ULPS(3 + 3 * ABS(x)))
RELAXED(log, OF_RELAXED_LOGARITHM) RELAXED(log2, OF_RELAXED_LOGARITHM)
OF_TWO(float, float, relaxed_pow, pow(x, y), OF_POWER)
OF_TWO(float, float, relaxed_powr, powr(x, y), OF_POWER)

BUILTIN float __shaken_relaxed_divide(float x, float y, uint seed) {
    return __shaken_native_divide(x, y, seed);
}

BUILTIN float __shaken_relaxed_sincos(float x, float *cosine, uint seed) {
    *cosine = __shaken_relaxed_cos(x, seed);
    return __shaken_relaxed_sin(x, seed);
}

// `mad` may round once or twice.
#define MAD(T)                                                                    \
    BUILTIN T __shaken_mad(T a, T b, T c, uint seed) {                            \
        T once = __builtin_elementwise_fma(a, b, c), twice = a * b + c;           \
        uint noise = noise_of(c, noise_of(a, seed) + noise_of(b, seed));          \
        return noise & 1 ? once : twice;                                          \
    }
MAD(float) MAD(double)

// The geometric functions of float, whose squares all fit in double.
HELPER float stray_part(double exact, double ulps, uint seed) {
    return stray_float(exact, is_power_of_two(exact), ULPS(ulps), noise_of(exact, seed));
}

#define LANE(name, ulps) stray_part(exact.name, ulps, seed)
#define LANES_2(ulps) LANE(x, ulps), LANE(y, ulps)
#define LANES_3(ulps) LANES_2(ulps), LANE(z, ulps)
#define LANES_4(ulps) LANES_3(ulps), LANE(w, ulps)
#define WIDE(n, p) __builtin_convertvector(p, double##n)
#define GEOMETRIC(n, form, ulps)                                                            \
    BUILTIN float __shaken_##form##length(float##n p, uint seed) {                          \
        return stray_part(length(WIDE(n, p)), ulps, seed);                                \
    }                                                                                       \
    BUILTIN float __shaken_##form##distance(float##n p, float##n q, uint seed) {            \
        return stray_part(distance(WIDE(n, p), WIDE(n, q)), ulps, seed);                  \
    }                                                                                       \
    BUILTIN float##n __shaken_##form##normalize(float##n p, uint seed) {                    \
        double##n exact = normalize(WIDE(n, p));                                            \
        return (float##n)(LANES_##n(ulps));                                                 \
    }
#define GEOMETRIC_FORMS(n) GEOMETRIC(n, , 3) GEOMETRIC(n, fast_, HALF_ULPS)
GEOMETRIC_FORMS(2) GEOMETRIC_FORMS(3) GEOMETRIC_FORMS(4)
