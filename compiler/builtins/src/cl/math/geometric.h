// The geometric functions.
#pragma once

#include "common.h"
#include "root.h"

typedef real real2 __attribute__((ext_vector_type(2)));
typedef real real3 __attribute__((ext_vector_type(3)));
typedef real real4 __attribute__((ext_vector_type(4)));

BUILTIN real dot(real p, real q) { return p * q; }
BUILTIN real dot(real2 p, real2 q) { return MAD(p.y, q.y, p.x * q.x); }
BUILTIN real dot(real3 p, real3 q) { return MAD(p.z, q.z, dot(p.xy, q.xy)); }
BUILTIN real dot(real4 p, real4 q) { return MAD(p.w, q.w, dot(p.xyz, q.xyz)); }

// Both products are rounded, so that a vector's product with itself is zero.
BUILTIN real3 cross(real3 p, real3 q) { return p.yzx * q.zxy - p.zxy * q.yzx; }
BUILTIN real4 cross(real4 p, real4 q) { return (real4)(cross(p.xyz, q.xyz), 0); }

BUILTIN real length(real p) { return ABS(p); }
BUILTIN real distance(real p, real q) { return ABS(p - q); }
BUILTIN real normalize(real p) { return choose(p != p, p, sign(p)); }

#define DEFINE_LENGTHS(vector)                                                         \
    BUILTIN real length(vector p) {                                                    \
        real sum = dot(p, p);                                                          \
        real factor = 1;                                                               \
        if (SELDOM(!is_finite_from(sum, LEAST_SAFE_SUM))) {                            \
            real rescue = rescue_factor(sum, false);                                   \
            factor = rescue_factor(sum, true);                                         \
            sum = dot(p * rescue, p * rescue);                                         \
        }                                                                              \
        return SQRT(sum) * factor;                                                     \
    }                                                                                  \
    BUILTIN real distance(vector p, vector q) { return length(p - q); }                \
    BUILTIN vector normalize(vector p) {                                               \
        real sum = dot(p, p);                                                          \
        real factor = 1;                                                               \
        if (SELDOM(!is_finite_from(sum, LEAST_SAFE_SUM))) {                            \
            real rescue = rescue_factor(sum, false);                                   \
            sum = dot(p * rescue, p * rescue);                                         \
            bool infinite = sum == REAL_INFINITY;                                      \
            vector units = ABS(p) == REAL_INFINITY ? (vector)1 : (vector)0;            \
            vector towards_infinity = __builtin_elementwise_copysign(units, p);        \
            /* Shrinking p all the way would lose its small components. */             \
            vector scaled = p * at_least(rescue, 1.0f / 16);                           \
            factor = choose((rescue < 1) & !infinite, 16 * rescue, 1);                 \
            p = infinite ? towards_infinity : scaled;                                  \
            /* The zero vector stays as it is, and a NaN spreads to all components. */ \
            sum = choose(infinite, dot(units, units), choose(sum == 0, 1, sum));       \
        }                                                                              \
        return p * (normal_rsqrt(sum) * factor);                                       \
    }
DEFINE_LENGTHS(real2)
DEFINE_LENGTHS(real3)
DEFINE_LENGTHS(real4)
