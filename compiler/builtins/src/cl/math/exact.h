// Math functions with exact results: rounding, the parts of a number, comparisons and remainders.
#pragma once

#include "real.h"

#define BELOW_ONE (1 - BY_WIDTH(FLT_EPSILON, DBL_EPSILON) / 2)

BUILTIN real fabs(real x) { return ABS(x); }
BUILTIN real copysign(real x, real y) { return COPYSIGN(x, y); }
BUILTIN real fma(real a, real b, real c) { return FMA(a, b, c); }
BUILTIN real mad(real a, real b, real c) { return MAD(a, b, c); }

BUILTIN real floor(real x) { return FLOOR(x); }
BUILTIN real ceil(real x) { return __builtin_elementwise_ceil(x); }
BUILTIN real trunc(real x) { return TRUNC(x); }
BUILTIN real rint(real x) { return RINT(x); }
// A whole half would carry the number just below one half up to 1.
BUILTIN real round(real x) { return TRUNC(x + COPYSIGN(BELOW_ONE / 2, x)); }

// In this order, the test for a NaN folds away where the second operand is a constant.
BUILTIN real fmin(real x, real y) { return choose(y != y, x, at_most(y, x)); }
BUILTIN real fmax(real x, real y) { return choose(y != y, x, at_least(y, x)); }
BUILTIN real fdim(real x, real y) { return choose(x <= y, 0, x - y); }

BUILTIN real minmag(real x, real y) {
    return choose(ABS(x) < ABS(y), x, choose(ABS(y) < ABS(x), y, fmin(x, y)));
}

BUILTIN real maxmag(real x, real y) {
    return choose(ABS(x) > ABS(y), x, choose(ABS(y) > ABS(x), y, fmax(x, y)));
}

BUILTIN real modf(real x, real *whole) {
    *whole = TRUNC(x);
    return COPYSIGN(choose(ABS(x) == REAL_INFINITY, 0, x - TRUNC(x)), x);
}

BUILTIN real fract(real x, real *whole) {
    *whole = FLOOR(x);
    bool keeps_sign = (x == 0) | (ABS(x) == REAL_INFINITY);
    return choose(keeps_sign, COPYSIGN(0, x), at_most(x - FLOOR(x), BELOW_ONE));
}

BUILTIN real nan(word code) { return from_bits(bits_of(REAL_NAN) | (code & FRACTION_MASK)); }

BUILTIN real nextafter(real x, real y) {
    word step = (x < y) == (x > 0) ? 1 : -1;
    real next = choose(x == 0, COPYSIGN(from_bits(1), y), from_bits(bits_of(x) + step));
    return choose(__builtin_isunordered(x, y), x + y, choose(x == y, y, next));
}

// x = fraction * 2^exponent, with the fraction's size in [1/2, 1). Zero, infinity and NaN stay as
// they are, with the exponent 0.
typedef struct {
    real fraction;
    signed_word exponent;
} Fraction;

HELPER Fraction fraction_of(real x) {
    bool tiny = ABS(x) < LEAST_NORMAL;
    word bits = bits_of(x * choose(tiny, power_of_two(64), 1));
    int exponent = (int)((bits & ~SIGN_BIT) >> FRACTION_BITS) - (tiny ? BIAS + 63 : BIAS - 1);
    real fraction = from_bits((bits & (SIGN_BIT | FRACTION_MASK)) | bits_of(0.5f));
    bool ordinary = (x != 0) & (ABS(x) < REAL_INFINITY);
    return (Fraction){choose(ordinary, fraction, x), ordinary ? exponent : 0};
}

BUILTIN real frexp(real x, int *exponent) {
    Fraction parts = fraction_of(x);
    *exponent = parts.exponent;
    return parts.fraction;
}

BUILTIN int ilogb(real x) {
    int exponent = fraction_of(x).exponent - 1;
    exponent = x == 0 ? FP_ILOGB0 : exponent;
    exponent = ABS(x) == REAL_INFINITY ? INT_MAX : exponent;
    return x != x ? FP_ILOGBNAN : exponent;
}

BUILTIN real logb(real x) {
    real exponent = choose(x == 0, -REAL_INFINITY, (int)fraction_of(x).exponent - 1);
    return choose(ABS(x) < REAL_INFINITY, exponent, ABS(x));
}

BUILTIN real ldexp(real x, int n) {
    if (SELDOM((uint)n + (BIAS - 1) >= 2 * BIAS)) {
        // Only the second of two steps may round.
        Fraction parts = fraction_of(x);
        int total = clamped((int)parts.exponent + clamped(n, 4 * BIAS), 2 * BIAS - 8);
        x = parts.fraction * power_of_two(total >> 1);
        n = total - (total >> 1);
    }
    return x * power_of_two(n);
}

// Every float is a double, and so is each remainder of two.
INTRINSIC double __ferrocl_host_fmod(double, double), __ferrocl_host_remainder(double, double);
INTRINSIC int __ferrocl_host_quotient(double, double);

// Below this, a rounded quotient leads to the right whole number or to its neighbour.
#define LARGEST_QUOTIENT BY_WIDTH(0x1p22f, 0x1p51)

BUILTIN real fmod(real x, real y) {
    real quotient = TRUNC(ABS(x) / ABS(y));
    real rest = FMA(-quotient, ABS(y), ABS(x));
    real result = COPYSIGN(choose(rest < 0, rest + ABS(y), rest), x);
    if (SELDOM(!(quotient < LARGEST_QUOTIENT) | (rest != rest))) result = __ferrocl_host_fmod(x, y);
    return result;
}

// The nearest quotient of |x| by |y|, shifted, and the remainder of x. The remainder is a NaN
// where the host must be asked.
typedef struct {
    real shifted, rest;
} Division;

HELPER Division divide_to_nearest(real x, real y) {
    real quotient = RINT(ABS(x) / ABS(y));
    real rest = FMA(-quotient, ABS(y), ABS(x));
    real step = choose(ABS(rest) > ABS(y) - ABS(rest), COPYSIGN(1, rest), 0);
    rest = flip_sign(MAD(-step, ABS(y), rest), bits_of(x));
    rest = choose(quotient < LARGEST_QUOTIENT, rest, REAL_NAN);
    return (Division){quotient + step + SHIFTER, rest};
}

BUILTIN real remainder(real x, real y) {
    Division division = divide_to_nearest(x, y);
    real result = division.rest;
    if (SELDOM(result != result)) result = __ferrocl_host_remainder(x, y);
    return result;
}

BUILTIN real remquo(real x, real y, int *quotient) {
    Division division = divide_to_nearest(x, y);
    real result = division.rest;
    int low_bits = (int)bits_of(division.shifted);
    if (SELDOM(result != result)) {
        result = __ferrocl_host_remainder(x, y);
        low_bits = __ferrocl_host_quotient(ABS(x), ABS(y));
    }
    low_bits &= 127;
    int negated = -low_bits;
    *quotient = (signed_word)(bits_of(x) ^ bits_of(y)) < 0 ? negated : low_bits;
    return result;
}
