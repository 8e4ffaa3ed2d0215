// Powers: 2^(y log2(x)), with the logarithm in two parts because y magnifies its error.
#pragma once

#include "logarithm.h"

// From log(m) = 2 atanh(s), where s = (m - 1) / (m + 1).
HELPER Pair precise_log2(Binade parts) {
    real f = parts.significand - 1;
    real inverse = 1 / (parts.significand + 1);
    real s = f * inverse;
    real s_low = FMA(-s, f, MAD(s, -2, f)) * inverse;
    real square = s * s;
    real cube = square * s;
    // What s_low adds to the logarithm, halved.
    real drift = MAD(s_low, square, s_low);
#if REAL_BITS == 32
    real half_log = s;
    real low = MAD(cube, POW_LOG_TAIL(square), drift + drift);
#else
    // Exponents reach further here, so the cubic term needs two parts as well.
    real cube_low = MAD(FMA(s, s, -square), s, FMA(square, s, -cube));
    Pair head = fma_pair(cube, TWO_THIRDS / 2, s);
    real half_log = head.high;
    real low = MAD(cube_low, TWO_THIRDS, 2 * (drift + head.low));
    low = MAD(cube, MAD(square, POW_LOG_TAIL(square), TWO_THIRDS_REST), low);
#endif
    Pair sum = fma_pair(half_log, 2 * LOG2_E, parts.exponent);
    return (Pair){sum.high, MAD(low, LOG2_E, MAD(half_log, 2 * LOG2_E_REST, sum.low))};
}

// 2^(y * logarithm + extra), where extra is tiny.
HELPER real raise(Pair logarithm, real y, real extra) {
    real shifted = MAD(y, logarithm.high + logarithm.low, SHIFTER);
    real rest = MAD(y, logarithm.low, FMA(y, logarithm.high, SHIFTER - shifted)) + extra;
    return scale(POW_EXP2(rest), shifted);
}

// Adding this changes no number, so the compiler drops the addition.
#define NO_EXTRA (-0.0f)

// A power's operands, with special cases turned into ordinary ones that give the same result.
typedef struct {
    Binade base;
    real y;
    word sign;
} Power;

HELPER Power ordinary_power(real x, real y) { return (Power){split_normal(x, SQRT_HALF), y, 0}; }

// |x|^y for any operands. Zero, infinity and NaN become 2, with an infinite or NaN y.
HELPER Power unusual_power(real x, real y, bool is_one, bool is_invalid, bool is_odd) {
    Binade base = split_anything(ABS(x));
    bool finite = ABS(base.exponent) < REAL_INFINITY;
    real exponent = choose(finite, y, y * base.exponent);
    exponent = choose(is_one, 0, choose(is_invalid, REAL_NAN, exponent));
    base = (Binade){choose(finite, base.significand, 1), choose(finite, base.exponent, 1)};
    return (Power){base, exponent, bits_of(choose(is_odd, x, 0))};
}

HELPER bool is_ordinary(real x, real y) {
    return is_finite_from(x, LEAST_NORMAL) & (ABS(y) < REAL_INFINITY);
}

// Exponents below 16 are nearly always constants, for which only a few products remain.
#define SMALL_EXPONENTS 15

HELPER real small_power(real x, word n) {
    real x2 = x * x, x4 = x2 * x2;
    real low = choose(n & 1, x, 1) * choose(n & 2, x2, 1);
    return low * (choose(n & 4, x4, 1) * choose(n & 8, x4 * x4, 1));
}

// The low bits of y, shifted. Less SHIFTER, this equals y only if y is a small whole exponent.
HELPER real small_exponent(real y) {
    return from_bits((bits_of(y + SHIFTER) & SMALL_EXPONENTS) | bits_of(SHIFTER));
}

HELPER bool is_odd(real y) { return ABS(MAD(RINT(y * 0.5f), -2, y)) == 1; }

BUILTIN real pow(real x, real y) {
    real small = small_exponent(y);
    if (small - SHIFTER == y) return small_power(x, bits_of(small));
    Power power = ordinary_power(x, y);
    if (SELDOM(!is_ordinary(x, y))) {
        bool is_one = (x == 1) | ((x == -1) & (ABS(y) == REAL_INFINITY));
        bool is_invalid = (x < 0) & (x > -REAL_INFINITY) & (RINT(y) != y);
        power = unusual_power(x, y, is_one, is_invalid, is_odd(y));
    }
    return times_sign(raise(precise_log2(power.base), power.y, NO_EXTRA), power.sign);
}

BUILTIN real powr(real x, real y) {
    Power power = ordinary_power(x, y);
    if (SELDOM(!is_ordinary(x, y))) power = unusual_power(x, y, false, x < 0, false);
    return raise(precise_log2(power.base), power.y, NO_EXTRA);
}

BUILTIN real pown(real x, int n) {
    if ((uint)n <= SMALL_EXPONENTS) return small_power(x, n);
    real y = n;
    Power power = ordinary_power(x, y);
    if (SELDOM(!is_finite_from(x, LEAST_NORMAL))) power = unusual_power(x, y, false, false, n & 1);
    Pair logarithm = precise_log2(power.base);
    // A float may not hold all of n.
    real extra = BY_WIDTH((((real)(n & ~255) - y) + (n & 255)) * logarithm.high, NO_EXTRA);
    return times_sign(raise(logarithm, power.y, extra), power.sign);
}

BUILTIN real rootn(real x, int n) {
    real y = 1 / (real)n;
    Power power = ordinary_power(x, y);
    if (SELDOM(!is_ordinary(x, y))) {
        bool is_invalid = (n == 0) | ((x < 0) & ((n & 1) == 0));
        power = unusual_power(x, y, false, is_invalid, n & 1);
    }
    Pair logarithm = precise_log2(power.base);
    real extra = FMA(-y, n, 1) * y * logarithm.high;
    return times_sign(raise(logarithm, power.y, extra), power.sign);
}
