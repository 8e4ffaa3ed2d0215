// The gamma functions, which the host computes in double for each lane, but for tgamma(float).
#pragma once

#include "real.h"

INTRINSIC double __ferrocl_host_tgamma(double), __ferrocl_host_lgamma(double);

#if REAL_BITS == 32
BUILTIN double exp(double), log(double), sinpi(double);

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
#else
BUILTIN double tgamma(double x) { return __ferrocl_host_tgamma(x); }
#endif

BUILTIN real lgamma(real x) { return __ferrocl_host_lgamma(x); }

// The sign alternates between the poles, and is 0 at them.
BUILTIN real lgamma_r(real x, int *sign) {
    bool is_negative = (x < 0) & (FLOOR(x) != 2 * FLOOR(FLOOR(x) / 2));
    bool is_pole = (x <= 0) & (x == FLOOR(x));
    *sign = is_pole ? 0 : is_negative ? -1 : 1;
    return lgamma(x);
}
