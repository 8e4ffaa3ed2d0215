// Inverse trigonometric functions. Each takes the size of a half turn: pi, or 1 for the `pi` forms.
#pragma once

#include "real.h"

HELPER real in_units(real radians, real half_turn) {
    return radians * choose(half_turn == 1, INVERSE_PI, 1);
}

// asin(a) for a below 1/2, and half of acos(a) for the rest.
HELPER real folded_arcsine(real a, real half_turn) {
    bool small = a < 0.5f;
    real square = choose(small, a * a, MAD(a, -0.5f, 0.5f));
    real s = choose(small, a, SQRT(square));
    return in_units(MAD(s * square, ASIN_TAIL(square), s), half_turn);
}

HELPER real arcsine(real x, real half_turn) {
    real angle = folded_arcsine(ABS(x), half_turn);
    return COPYSIGN(choose(ABS(x) < 0.5f, angle, MAD(angle, -2, half_turn / 2)), x);
}

HELPER real arccosine(real x, real half_turn) {
    real angle = COPYSIGN(folded_arcsine(ABS(x), half_turn), x);
    real steep = MAD(angle, 2, choose(x < 0, half_turn, 0));
    return choose(ABS(x) < 0.5f, half_turn / 2 - angle, steep);
}

// The angle of a point in the first quadrant, unless both coordinates are zero or infinite.
HELPER real first_quadrant(real y, real x, real half_turn) {
    bool steep = y > x;
    real t = choose(steep, x, y) / choose(steep, y, x);
    real square = t * t;
    real angle = in_units(MAD(t * square, ATAN_TAIL(square), t), half_turn);
    // A right angle in one part would shift every steep result by a third of an ulp.
    real complement = PI_PART_0 / 2 + (PI_PART_1 / 2 - angle);
    return choose(steep, choose(half_turn == 1, 0.5f - angle, complement), angle);
}

HELPER real arctangent(real x, real half_turn) {
    return COPYSIGN(first_quadrant(ABS(x), 1, half_turn), x);
}

HELPER real direction(real y, real x, real half_turn) {
    real angle = first_quadrant(ABS(y), ABS(x), half_turn);
    angle = choose(ABS(y) == ABS(x), choose(x == 0, 0, half_turn / 4), angle);
    return COPYSIGN(choose((signed_word)bits_of(x) < 0, half_turn - angle, angle), y);
}

BUILTIN real asin(real x) { return arcsine(x, PI); }
BUILTIN real asinpi(real x) { return arcsine(x, 1); }
BUILTIN real acos(real x) { return arccosine(x, PI); }
BUILTIN real acospi(real x) { return arccosine(x, 1); }
BUILTIN real atan(real x) { return arctangent(x, PI); }
BUILTIN real atanpi(real x) { return arctangent(x, 1); }
BUILTIN real atan2(real y, real x) { return direction(y, x, PI); }
BUILTIN real atan2pi(real y, real x) { return direction(y, x, 1); }
