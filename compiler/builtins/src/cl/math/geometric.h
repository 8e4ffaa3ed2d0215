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
        if (!is_finite_from(sum, LEAST_SAFE_SUM)) {                                    \
            real rescue = rescue_factor(sum, false);                                   \
            factor = rescue_factor(sum, true);                                         \
            sum = dot(p * rescue, p * rescue);                                         \
        }                                                                              \
        return SQRT(sum) * factor;                                                     \
    }                                                                                  \
    BUILTIN real distance(vector p, vector q) { return length(p - q); }                \
    BUILTIN vector normalize(vector p) {                                               \
        real sum = dot(p, p);                                                          \
        if (!is_finite_from(sum, LEAST_SAFE_SUM)) {                                    \
            p *= rescue_factor(sum, false);                                            \
            vector units = ABS(p) == REAL_INFINITY ? (vector)1 : (vector)0;            \
            vector towards_infinity = __builtin_elementwise_copysign(units, p);        \
            p = dot(p, p) == REAL_INFINITY ? towards_infinity : p;                     \
            /* The zero vector stays as it is, and a NaN spreads to all components. */ \
            sum = choose(dot(p, p) == 0, 1, dot(p, p));                                \
        }                                                                              \
        return p * normal_rsqrt(sum);                                                  \
    }
DEFINE_LENGTHS(real2)
DEFINE_LENGTHS(real3)
DEFINE_LENGTHS(real4)
