// Sine, cosine and tangent, of radians and of half turns.
#pragma once

#include "real.h"

// Angles beyond this are passed on: from float to double, and from double to the host.
#define LARGEST_ANGLE BY_WIDTH(0x1p17f, 0x1p40)
#if REAL_BITS == 32
BUILTIN double sin(double), cos(double), tan(double);
#define OF_LARGE_ANGLE(name, x) ((float)name((double)(x)))
#else
INTRINSIC double __ferrocl_host_sin(double), __ferrocl_host_cos(double), __ferrocl_host_tan(double);
#define OF_LARGE_ANGLE(name, x) __ferrocl_host_##name(x)
#endif

// x - n * unit * pi, where the unit is a power of two.
HELPER real reduce(real x, real n, real unit) {
    real rest = FMA(n, -unit * PI_PART_1, FMA(n, -unit * PI_PART_0, x));
    return MAD(n, -unit * PI_PART_2, rest);
}

// The sine and cosine of the part of an angle that is left after whole quarter turns.
typedef struct {
    real sine, cosine;
    // The whole quarter turns, modulo 4, in the two highest bits.
    word quarters;
} Quadrant;

HELPER Quadrant quadrant(real r, real shifted) {
    real square = r * r;
    word quarters = bits_of(shifted) << (REAL_BITS - 2);
    return (Quadrant){r * QUADRANT_SIN(square), QUADRANT_COS(square), quarters};
}

HELPER Quadrant quadrant_of(real x) {
    real shifted = MAD(x, 2 * INVERSE_PI, SHIFTER);
    return quadrant(reduce(x, shifted - SHIFTER, 0.5f), shifted);
}

HELPER bool is_turned(Quadrant q) { return (signed_word)(q.quarters << 1) < 0; }

HELPER real sine_of(Quadrant q) {
    return times_sign(choose(is_turned(q), q.cosine, q.sine), q.quarters);
}

HELPER real cosine_of(Quadrant q) {
    return times_sign(choose(is_turned(q), q.sine, q.cosine), q.quarters + SIGN_BIT / 2);
}

#if REAL_BITS == 32
// Both work out the whole quadrant, so a kernel that needs both of one angle does that once.
HELPER real moderate_sin(real x) { return sine_of(quadrant_of(x)); }
HELPER real moderate_cos(real x) { return cosine_of(quadrant_of(x)); }
#else
// One polynomial for half a turn is much shorter than the quadrant's two. Rounding could take it
// past 1, which would make a NaN of a later acos or sqrt(1 - s^2).
HELPER real half_turn_sine(real r, real shifted) {
    real square = r * r;
    return within(flip_factor(r, parity(shifted)) * SIN_FACTOR(square), 1);
}

HELPER real moderate_sin(real x) {
    real shifted = MAD(x, INVERSE_PI, SHIFTER);
    return half_turn_sine(reduce(x, shifted - SHIFTER, 1), shifted);
}

HELPER real moderate_cos(real x) {
    real shifted = MAD(x, INVERSE_PI, 0.5f) + SHIFTER;
    return half_turn_sine(reduce(x, (shifted - SHIFTER) - 0.5f, 1), shifted);
}
#endif

BUILTIN real sin(real x) {
    real result = moderate_sin(x);
    if (SELDOM(ABS(x) > LARGEST_ANGLE)) result = OF_LARGE_ANGLE(sin, x);
    return result;
}

BUILTIN real cos(real x) {
    real result = moderate_cos(x);
    if (SELDOM(ABS(x) > LARGEST_ANGLE)) result = OF_LARGE_ANGLE(cos, x);
    return result;
}

BUILTIN real sincos(real x, real *cosine_out) {
    Quadrant q = quadrant_of(x);
    real sine = sine_of(q), cosine = cosine_of(q);
    if (SELDOM(ABS(x) > LARGEST_ANGLE)) {
        sine = OF_LARGE_ANGLE(sin, x);
        cosine = OF_LARGE_ANGLE(cos, x);
    }
    *cosine_out = cosine;
    return sine;
}

HELPER real tangent(Quadrant q) {
    bool odd = is_turned(q);
    return choose(odd, -q.cosine, q.sine) / choose(odd, q.sine, q.cosine);
}

BUILTIN real tan(real x) {
    real result = tangent(quadrant_of(x));
    if (SELDOM(ABS(x) > LARGEST_ANGLE)) result = OF_LARGE_ANGLE(tan, x);
    return result;
}

// |x| less the nearest even number: exact, in [-1, 1], and never -0.
HELPER real less_whole_turns(real x) { return FMA(RINT(ABS(x) * 0.5f), -2, ABS(x)); }

HELPER real half_turn_sinpi(real r) {
    real square = r * r;
    return within(r * SINPI_FACTOR(square), 1);
}

BUILTIN real sinpi(real x) {
    real a = ABS(x);
    // Where a is too large for this sum to have its parity, the rest is zero. Adding 0 keeps it +0.
    real rest = flip_factor(a - RINT(a), parity(a + power_of_two(FRACTION_BITS))) + 0;
    return half_turn_sinpi(flip_factor(rest, loose_bits(x)));
}

BUILTIN real cospi(real x) { return half_turn_sinpi(0.5f - ABS(less_whole_turns(x))); }

#if REAL_BITS == 32
// In float, the product with pi and the quotient would cost over three ulps.
BUILTIN double tanpi(double);
BUILTIN float tanpi(float x) { return tanpi((double)x); }
#else
BUILTIN real tanpi(real x) {
    real y = less_whole_turns(x);
    real shifted = MAD(y, 2, SHIFTER);
    real rest = MAD(shifted - SHIFTER, -0.5f, y);
    // The zeros and poles at 1/2, 1 and -1 take their signs from the angles just below them.
    rest = choose((rest == 0) & ((y > 0) | (y == -1)), -0.0f, rest);
    return times_sign(tangent(quadrant(rest * PI, shifted)), loose_bits(x));
}
#endif
