// Logarithms, and the inverse hyperbolic functions that are built on them.
#pragma once

#include "root.h"

// x = significand * 2^exponent.
typedef struct {
    real significand, exponent;
} Binade;

// Splits a positive normal x so that its significand is in [least, 2 least), around 1.
HELPER Binade split_normal(real x, real least) {
#if REAL_BITS == 32
    word offset = loose_bits(x) - bits_of(least);
    real exponent = (signed_word)offset >> FRACTION_BITS;
#else
    // Few CPUs convert vectors of 64-bit integers.
    word offset = loose_bits(x) + (bits_of(1) - bits_of(least));
    real exponent = from_bits(offset >> FRACTION_BITS | bits_of(SHIFTER)) - (SHIFTER + BIAS);
#endif
    return (Binade){from_bits((offset & FRACTION_MASK) + bits_of(least)), exponent};
}

#define SQRT_HALF ((real)M_SQRT1_2)

// log(x) for an x that is not both positive and finite.
HELPER real special_log(real x) {
    return choose(x == 0, -REAL_INFINITY, choose(x > 0, x, REAL_NAN));
}

HELPER bool has_finite_log(real x) { return (x > 0) & (x < REAL_INFINITY); }

// Splits any x. Where log(x) is infinite or a NaN, so is the exponent.
HELPER Binade split_anything(real x) {
    bool tiny = x < LEAST_NORMAL;
    Binade parts = split_normal(x * choose(tiny, power_of_two(64), 1), SQRT_HALF);
    real exponent = parts.exponent - choose(tiny, 64, 0);
    return (Binade){parts.significand, choose(has_finite_log(x), exponent, special_log(x))};
}

HELPER Binade split(real x) {
    Binade parts = split_normal(x, SQRT_HALF);
    if (SELDOM(!is_finite_from(x, LEAST_NORMAL))) parts = split_anything(x);
    return parts;
}

// log(1 + f) = f + left * right. A series in f would be too long for double, which divides first.
typedef struct {
    real left, right;
} Excess;

#if REAL_BITS == 32
#define DEFINE_EXCESS(name, TAIL) \
    HELPER Excess name(real f) { return (Excess){f * f, TAIL(f)}; }
#else
#define DEFINE_EXCESS(name, TAIL)                          \
    HELPER Excess name(real f) {                           \
        real s = f / (f + 2);                              \
        real square = s * s;                               \
        return (Excess){s, MAD(square, TAIL(square), -f)}; \
    }
#endif
DEFINE_EXCESS(log_excess, LOG_TAIL)
DEFINE_EXCESS(log1p_excess, LOG1P_TAIL)

BUILTIN real log(real x) {
    Binade parts = split(x);
    real f = parts.significand - 1;
    Excess excess = log_excess(f);
    return MAD(parts.exponent, LN2, MAD(excess.left, excess.right, f));
}

HELPER real log2_of(Binade parts) {
    real f = parts.significand - 1;
    Excess excess = log_excess(f);
    return MAD(f, LOG2_E, MAD(excess.left * excess.right, LOG2_E, parts.exponent));
}

BUILTIN real log2(real x) { return log2_of(split(x)); }

// The large terms are added last, which makes the logarithms of powers of ten whole.
BUILTIN real log10(real x) {
    Binade parts = split(x);
    real f = parts.significand - 1;
    Excess excess = log_excess(f);
    real rest = within(parts.exponent, 2 * BIAS) * LOG10_2_SHORT_REST;
    rest = MAD(f, LOG10_E, MAD(excess.left * excess.right, LOG10_E, rest));
    return MAD(parts.exponent, LOG10_2_SHORT, rest);
}

BUILTIN real log1p(real x) {
    // In this range of significands, f is exact unless the exponent dwarfs its error.
    const real least = 0.75f;
    real sum = x + 1;
    real exponent = split_normal(sum, least).exponent;
    // 2^-exponent, which may be subnormal.
    word octaves = (loose_bits(sum) - bits_of(least)) & ~FRACTION_MASK;
    real shrink = from_bits(bits_of(4) - octaves) * 0.25f;
    real f = MAD(x, shrink, shrink - 1);
    Excess excess = log1p_excess(f);
    real result = COPYSIGN(MAD(exponent, LN2, MAD(excess.left, excess.right, f)), x);
    return choose(has_finite_log(sum), result, special_log(sum));
}

// From here on, x + 1 is x, and the inverse hyperbolic functions are log(2x).
#define HYPERBOLA_IS_STRAIGHT 0x1p60f

BUILTIN real asinh(real x) {
    real a = ABS(x);
    bool large = a > HYPERBOLA_IS_STRAIGHT;
    // The CPU's divider has enough to do without the square root.
    real square = MAD(a, a, 1);
    real excess = MAD(a, a / MAD(square, normal_rsqrt(square), 1), a);
    return COPYSIGN(log1p(choose(large, a, excess)) + choose(large, LN2, 0), x);
}

BUILTIN real acosh(real x) {
    bool large = x > HYPERBOLA_IS_STRAIGHT;
    real t = choose(x < 1, REAL_NAN, x - 1);
    real excess = t + SQRT(MAD(t, t, t + t));
    return log1p(choose(large, x, excess)) + choose(large, LN2, 0);
}

BUILTIN real atanh(real x) {
    real a = ABS(x);
#if REAL_BITS == 32
    return COPYSIGN(0.5f * log1p((a + a) / (1 - a)), x);
#else
    // With (1 + a) / (1 - a) = 2^n (1 + s) / (1 - s), one division gives the s of the series.
    real guess = from_bits(loose_bits(1 + a) - loose_bits(1 - a) + bits_of(1.5));
    real power = from_bits(bits_of(guess) & ~FRACTION_MASK);
    real scaled = FMA(-a, power, power);
    real s = (choose(power == 1, a, 1 - scaled) + a) / (1 + scaled + a);
    real square = s * s;
    real series = MAD(s * square, 0.5 * LOG1P_TAIL(square), s);
    real result = MAD(split_normal(power, 1).exponent, LN2 / 2, series);
    return COPYSIGN(choose(a < 1, result, -special_log(1 - a)), x);
#endif
}
