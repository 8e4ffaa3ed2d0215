// The common functions.
#pragma once

#include "real.h"

BUILTIN real min(real x, real y) { return at_most(x, y); }
BUILTIN real max(real x, real y) { return at_least(x, y); }

// As with fmin(fmax(x, low), high), a NaN gives the lower bound.
BUILTIN real clamp(real x, real low, real high) { return at_most(high, at_least(low, x)); }

BUILTIN real degrees(real x) { return x * (real)(180 / M_PI); }
BUILTIN real radians(real x) { return x * (real)(M_PI / 180); }
BUILTIN real mix(real x, real y, real a) { return MAD(y - x, a, x); }
BUILTIN real step(real edge, real x) { return choose(x < edge, 0, 1); }

BUILTIN real smoothstep(real start, real end, real x) {
    real t = clamp((x - start) / (end - start), (real)0, (real)1);
    return t * t * MAD(t, -2, 3);
}

BUILTIN real sign(real x) { return choose(x != x, 0, COPYSIGN(choose(x == 0, 0, 1), x)); }
