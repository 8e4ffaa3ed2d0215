// Exponentials, and the hyperbolic and error functions that are built on them.
#pragma once

#include "real.h"

// x = n log(2) + rest, with n shifted and the rest within log(2) / 2 of zero.
typedef struct {
    real shifted, rest;
} Octaves;

HELPER Octaves octaves_of(real x) {
    real shifted = MAD(x, LOG2_E, SHIFTER);
    real n = shifted - SHIFTER;
    return (Octaves){shifted, MAD(n, -LN2_SHORT_REST, MAD(n, -LN2_SHORT, x))};
}

BUILTIN real exp(real x) {
    Octaves parts = octaves_of(x);
    return scale(EXP(parts.rest), parts.shifted);
}

BUILTIN real exp2(real x) {
    real shifted = x + SHIFTER;
    real rest = x - (shifted - SHIFTER);
    return scale(EXP2(rest), shifted);
}

BUILTIN real exp10(real x) {
    real shifted = MAD(x, (real)(M_LN10 / M_LN2), SHIFTER);
    real n = shifted - SHIFTER;
    real rest = MAD(n, -LOG10_2_SHORT_REST, MAD(n, -LOG10_2_SHORT, x));
    return scale(EXP10(rest), shifted);
}

// e^x - 1, where e^x is normal. A zero loses its sign.
HELPER real moderate_expm1(real x) {
    Octaves parts = octaves_of(x);
    real rest = parts.rest;
    real power = scale_normal(1, parts.shifted);
    return MAD(power, MAD(rest * rest, EXPM1_TAIL(rest), rest), power - 1);
}

BUILTIN real expm1(real x) {
    real result = COPYSIGN(moderate_expm1(at_least(x, -64)), x);
    if (SELDOM(x > BY_WIDTH(88, 709))) result = exp(x);
    return result;
}

// With a = n log(2) + r, sinh(a) and cosh(a) follow from the addition theorems, with no division.
HELPER real hyperbolic(real a, bool is_sine) {
    Octaves parts = octaves_of(a);
    real r = parts.rest;
    real square = r * r;
    real odd = MAD(r * square, SINH_TAIL(square), r);
    real even = square * COSH_TAIL(square);
    real up = scale_normal(0.5f, parts.shifted);
    real down = from_bits(bits_of(0.5f) - exponent_step(parts.shifted));
    real sum = up + down, difference = up - down;
    real major = choose(is_sine, difference, sum), minor = choose(is_sine, sum, difference);
    real result = MAD(minor, odd, MAD(major, even, major));
    real n = parts.shifted - SHIFTER;
    if (SELDOM(n > BIAS - 3)) result = scale_anywhere(odd + even + 1, n - 1);
    return result;
}

BUILTIN real sinh(real x) { return COPYSIGN(hyperbolic(ABS(x), true), x); }
BUILTIN real cosh(real x) { return hyperbolic(ABS(x), false); }

BUILTIN real tanh(real x) {
    real growth = moderate_expm1(2 * at_most(ABS(x), 20));
    return COPYSIGN(growth / (growth + 2), x);
}

#if REAL_BITS == 32
BUILTIN real erf(real x) {
    real a = at_most(ABS(x), 4);
    return COPYSIGN(moderate_expm1(a * ERF_EXPONENT(a)), x);
}
#else
// Beyond the limit, the unclamped factor x takes the product past 1.
BUILTIN real erf(real x) {
    real square = at_most(x * x, 36);
    return within(x * ERF_QUOTIENT(square), 1);
}
#endif

BUILTIN real erfc(real x) {
    // The result is computed this many octaves too large, so that only the last product underflows.
    const int headroom = BY_WIDTH(64, 192);
    // At this limit the result is so far below the subnormals that its underflow is quick.
    real a = at_most(ABS(x), BY_WIDTH(11.25f, 28.5));
    real shifted = MAD(a * a, -LOG2_E, SHIFTER + headroom);
    real n = shifted - (SHIFTER + headroom);
    real rest = MAD(n, -LN2_SHORT_REST, FMA(-a, a, n * -LN2_SHORT));
    real factor = ERFC_QUOTIENT(a) * scale_normal(1, shifted);
    real tail = EXP(rest) * factor * power_of_two(-headroom);
    return choose(x < 0, 2 - tail, tail);
}
