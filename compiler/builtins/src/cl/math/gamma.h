// The gamma functions: a small argument is stepped to within 1/2 of 2, a large one takes Stirling's
// series, and a negative one is reflected.
#pragma once

#include "power.h"
#include "trigonometric.h"

#define LEAST_STIRLING BY_WIDTH(4.5f, 8.5)

// Nearer to zero, gamma(x) is 1 / x, and the reflection would leave the range.
#define LEAST_REFLECTED 0x1p-60f

// gamma(a) is gamma(2 + offset) divided by the product if a is below 2, and else multiplied by it.
typedef struct {
    real offset, product;
    bool is_below;
} Steps;

HELPER real step_down(real a, real whole, int steps) {
    return choose(whole >= steps + 2, a - steps, 1);
}

HELPER Steps steps_to_two(real a) {
    real whole = RINT(a);
    real falling = step_down(a, whole, 1) * step_down(a, whole, 2);
#if REAL_BITS == 64
    falling *= step_down(a, whole, 3) * step_down(a, whole, 4);
    falling *= step_down(a, whole, 5) * step_down(a, whole, 6);
#endif
    real rising = choose(whole == 0, MAD(a, a, a), a);
    return (Steps){a - whole, choose(whole < 2, rising, falling), whole < 2};
}

// Of a number that is not negative.
HELPER real log_gamma(real a) {
    Steps steps = steps_to_two(a);
    bool is_large = a > LEAST_STIRLING;
    real logarithm = log(choose(is_large, a, steps.product));
    real stepped = choose(steps.is_below, 0 - logarithm, logarithm);
    real result = MAD(steps.offset, LGAMMA_FACTOR(steps.offset), stepped);
    if (is_large) {
        const real constant_term = 0.4189385332046727;  // (log(2 pi) - 1) / 2
        real inverse = 1 / a;
        real series = MAD(inverse, LGAMMA_SERIES(inverse * inverse), constant_term);
        result = MAD(a - 0.5f, logarithm - 1, series);
    }
    return result;
}

#if REAL_BITS == 32
BUILTIN double exp(double), log(double), sinpi(double), lgamma(double);

// Stirling's series for gamma(a + 7), divided by a (a + 1) ... (a + 6), and reflected if x < 0.
BUILTIN float tgamma(float x) {
    const double log_sqrt_two_pi = 0.9189385332046727;
    double a = at_most(ABS(x), 64);
    double z = a + 7, inverse = 1 / z, square = inverse * inverse;
    double series = inverse * (1.0 / 12 + square * (-1.0 / 360 + square * (1.0 / 1260)));
    double shifted = exp((z - 0.5) * log(z) - z + (series + log_sqrt_two_pi));
    double pair = a * (a + 6);
    double rising = pair * (pair + 5) * (pair + 8) * (a + 3);
    double above = M_PI * rising, below = a * sinpi((double)x) * shifted;
    float result = (x < 0 ? above : shifted) / (x < 0 ? below : rising);
    result = choose((x < 0) & (x == FLOOR(x)), REAL_NAN, result);
    return choose(x == 0, COPYSIGN(INFINITY, x), result);
}

// The reflection's terms cancel near the zeros between the poles, so it is done in double.
BUILTIN float lgamma(float x) {
    float result = log_gamma(ABS(x));
    if (x < 0) result = lgamma((double)x);
    return result;
}
#else
INTRINSIC double __ferrocl_host_tgamma(double);

// Up to here, the factorials are exact in a double.
#define LAST_EXACT_GAMMA 23

// Below this, gamma(-x) overflows although gamma(x) need not be zero.
#define LOWEST_REFLECTED (-170)

// (a / e)^(a - 1/2) is a little less than gamma(a), so it does not overflow too early.
HELPER double stirling(double a) {
    Pair logarithm = precise_log2(split_normal(a, SQRT_HALF));
    Pair less_one = fma_pair(-1, LOG2_E, logarithm.high);
    less_one.low += logarithm.low - LOG2_E_REST;
    double inverse = 1 / a;
    return raise(less_one, a - 0.5, NO_EXTRA) * GAMMA_SERIES(inverse);
}

BUILTIN double tgamma(double x) {
    double a = at_most(ABS(x), 200);
    Steps steps = steps_to_two(a);
    double divisor = INVERSE_GAMMA(steps.offset) * choose(steps.is_below, steps.product, 1);
    double result = choose(steps.is_below, 1, steps.product) / divisor;
    if (a > LEAST_STIRLING) {
        result = stirling(a);
        if ((steps.offset == 0) & (a <= LAST_EXACT_GAMMA)) {
            result = 1;
#pragma nounroll
            for (double factor = 2; factor < a; factor++) result *= factor;
        }
    }
    result = COPYSIGN(result, x);
    if (x < -LEAST_REFLECTED) {
        result = choose(x == FLOOR(x), REAL_NAN, PI / (x * result * sinpi(x)));
        if (SELDOM(x < LOWEST_REFLECTED)) result = __ferrocl_host_tgamma(x);
    }
    return result;
}

BUILTIN double lgamma(double x) {
    double result = log_gamma(ABS(x));
    if (x < -LEAST_REFLECTED) {
        result = choose(x == FLOOR(x), REAL_INFINITY, log(PI / ABS(x * sinpi(x))) - result);
    }
    return result;
}
#endif

// The sign alternates between the poles, and is 0 at them.
BUILTIN real lgamma_r(real x, int *sign) {
    bool is_negative = (x < 0) & (FLOOR(x) != 2 * FLOOR(FLOOR(x) / 2));
    bool is_pole = (x <= 0) & (x == FLOOR(x));
    *sign = is_pole ? 0 : is_negative ? -1 : 1;
    return lgamma(x);
}
