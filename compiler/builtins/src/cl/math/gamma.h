// The gamma functions, which the host computes in double for each lane.
#pragma once

#include "real.h"

INTRINSIC double __ferrocl_host_tgamma(double), __ferrocl_host_lgamma(double);

BUILTIN real tgamma(real x) { return __ferrocl_host_tgamma(x); }
BUILTIN real lgamma(real x) { return __ferrocl_host_lgamma(x); }

// The sign alternates between the poles, and is 0 at them.
BUILTIN real lgamma_r(real x, int *sign) {
    bool is_negative = (x < 0) & (FLOOR(x) != 2 * FLOOR(FLOOR(x) / 2));
    bool is_pole = (x <= 0) & (x == FLOOR(x));
    *sign = is_pole ? 0 : is_negative ? -1 : 1;
    return lgamma(x);
}
