// Square and cube roots. A number's bits are nearly its logarithm, which gives the first guesses.
#pragma once

#include "real.h"

BUILTIN real sqrt(real x) { return SQRT(x); }

// Within 3.5% of 1 / sqrt(x), for a positive normal x.
HELPER real guess_rsqrt(real x) {
    const word offset = (word)((1.5 * BIAS - 0.06757) * (FRACTION_MASK + 1));
    return from_bits(offset - (loose_bits(x) >> 1));
}

// Several times as fast as a vector square root and division.
HELPER real normal_rsqrt(real x) {
    real y = guess_rsqrt(x);
    real error = FMA(x * y, -y, 1);
    y = MAD(y * error, RSQRT_STEP(error), y);
#if REAL_BITS == 64
    error = FMA(x * y, -y, 1);
    y = MAD(y * error, MAD(error, 0.375, 0.5), y);
#endif
    return y;
}

// For any x that is not a positive normal number. `1 / sqrt(x)` would look so cheap to the
// optimiser that every lane would run it.
HELPER real special_rsqrt(real x) {
    bool tiny = x < LEAST_NORMAL;
    real scaled = normal_rsqrt(x * choose(tiny, power_of_two(64), 1));
    real special = choose(x == 0, COPYSIGN(INFINITY, x), choose(x > 0, 0, REAL_NAN));
    return choose(tiny & (x > 0), scaled * power_of_two(32), special);
}

BUILTIN real rsqrt(real x) {
    real result = normal_rsqrt(x);
    if (SELDOM(!is_finite_from(x, LEAST_NORMAL))) result = special_rsqrt(x);
    return result;
}

// Within 3.5% of 1 / cbrt(x). The division of x's bits by three is done on a shifted number.
HELPER real guess_inverse_cbrt(real x) {
    const int dropped = REAL_BITS - FRACTION_BITS;
    const real unit = power_of_two(FRACTION_BITS);
    const real offset = (real)(4.0 / 3 * BIAS - 0.0662) * power_of_two(FRACTION_BITS - dropped);
    real shifted = from_bits(loose_bits(x) >> dropped | bits_of(unit));
    return from_bits(bits_of(MAD(shifted, (real)(-1.0 / 3), offset + unit + unit / 3)) << dropped);
}

// For zero, and for a finite x so large that the last step's remainder does not underflow.
HELPER real moderate_cbrt(real x) {
    const real third = 1.0 / 3;
    real a = ABS(x);
    real y = guess_inverse_cbrt(a);
    real error = MAD(a * y, -(y * y), 1);
    y = MAD(y * error, CBRT_STEP(error), y);
#if REAL_BITS == 64
    y = MAD(y * third, MAD(a * y, -(y * y), 1), y);
#endif
    real square = y * y;
    real root = x * square;
    // With the signs this way round, -0 stays -0.
    return MAD(FMA(root * root, root, -x), square * -third, root);
}

BUILTIN real cbrt(real x) {
    real result = moderate_cbrt(x);
    if (SELDOM(!is_finite_from(ABS(x), LEAST_NORMAL * power_of_two(60)) & (x != 0))) {
        real scaled = moderate_cbrt(x * power_of_two(120)) * power_of_two(-40);
        result = choose(ABS(x) < 1, scaled, x + x);
    }
    return result;
}

// A sum of squares from here up has lost nothing that matters to underflow.
#define LEAST_SAFE_SUM (LEAST_NORMAL * power_of_two(FRACTION_BITS + 2))

// For a sum of squares, a factor for its terms that avoids overflow and underflow, or its inverse.
// Other lanes get 1, or they might underflow, which is slow.
HELPER real rescue_factor(real sum, bool inverse) {
    const int octaves = inverse ? -BY_WIDTH(100, 600) : BY_WIDTH(100, 600);
    real shrink = choose(sum == REAL_INFINITY, power_of_two(-octaves), 1);
    return choose(sum < LEAST_SAFE_SUM, power_of_two(octaves), shrink);
}

// The square root of a positive normal x. In double, the CPU's own instruction takes longer.
HELPER real normal_sqrt(real x) {
    real inverse = normal_rsqrt(x), root = x * inverse;
    // This step makes the root of a square exact.
    return BY_WIDTH(SQRT(x), MAD(FMA(-root, root, x), 0.5 * inverse, root));
}

BUILTIN real hypot(real x, real y) {
    real sum = MAD(x, x, y * y);
    real result = normal_sqrt(sum);
    if (SELDOM(!is_finite_from(sum, LEAST_SAFE_SUM))) {
        real rescue = rescue_factor(sum, false);
        real factor = rescue_factor(sum, true);
        bool infinite = (ABS(x) == REAL_INFINITY) | (ABS(y) == REAL_INFINITY);
        x *= rescue;
        y *= rescue;
        result = SQRT(choose(infinite, REAL_INFINITY, MAD(x, x, y * y))) * factor;
    }
    return result;
}
