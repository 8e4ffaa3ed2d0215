// The math, common and geometric functions of half, which are mostly those of float, rounded.
#include "library.h"

#define UNARY(name)            \
    BUILTIN float name(float); \
    BUILTIN half name(half x) { return name((float)x); }
#define BINARY(name)                  \
    BUILTIN float name(float, float); \
    BUILTIN half name(half x, half y) { return name((float)x, (float)y); }
#define TERNARY(name)                        \
    BUILTIN float name(float, float, float); \
    BUILTIN half name(half x, half y, half z) { return name((float)x, (float)y, (float)z); }
// Functions whose second parameter is the same for every type.
#define WITH(name, type)             \
    BUILTIN float name(float, type); \
    BUILTIN half name(half x, type other) { return name((float)x, other); }

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi)
UNARY(atan) UNARY(atanh) UNARY(atanpi) BINARY(atan2) BINARY(atan2pi)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi)
UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(erf) UNARY(erfc)
UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(logb)
UNARY(tgamma) UNARY(lgamma) WITH(lgamma_r, int *)
UNARY(sqrt) UNARY(rsqrt) UNARY(cbrt) BINARY(hypot)
BINARY(pow) BINARY(powr) WITH(pown, int) WITH(rootn, int)
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(round) UNARY(trunc)
BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(maxmag) BINARY(minmag)
BINARY(fmod) BINARY(remainder) WITH(frexp, int *) WITH(ldexp, int) TERNARY(mad)
BINARY(min) BINARY(max) TERNARY(clamp) TERNARY(mix) BINARY(step) TERNARY(smoothstep)
UNARY(degrees) UNARY(radians) UNARY(sign)
UNARY(length) UNARY(normalize) BINARY(distance) BINARY(dot)

BUILTIN half fabs(half x) { return __builtin_elementwise_abs(x); }
BUILTIN half copysign(half x, half y) { return __builtin_elementwise_copysign(x, y); }
BUILTIN half nan(ushort code) { return as_half((ushort)(0x7e00 | (code & 0x1ff))); }

BUILTIN int ilogb(float);
BUILTIN int ilogb(half x) { return ilogb((float)x); }

BUILTIN float remquo(float, float, int *);
BUILTIN half remquo(half x, half y, int *quotient) { return remquo((float)x, (float)y, quotient); }

// The product is exact in double, and the sum is too wherever it is near a tie between two halves.
BUILTIN half fma(half a, half b, half c) { return convert_half((double)a * b + c); }

BUILTIN half sincos(half x, half *cosine) {
    *cosine = cos(x);
    return sin(x);
}

BUILTIN half modf(half x, half *whole) {
    *whole = trunc(x);
    half fraction = x - trunc(x);
    return copysign(fabs(x) == INFINITY ? 0 : fraction, x);
}

BUILTIN half fract(half x, half *whole) {
    const half below_one = 1 - HALF_EPSILON / 2;
    *whole = floor(x);
    half fraction = min((half)(x - floor(x)), below_one), zero = copysign((half)0, x);
    bool keeps_sign = (x == 0) | (fabs(x) == INFINITY);
    return keeps_sign ? zero : fraction;
}

BUILTIN half nextafter(half x, half y) {
    half next = as_half((short)(as_short(x) + ((x < y) == (x > 0) ? 1 : -1)));
    half least = copysign(as_half((short)1), y), invalid = x + y;
    next = x == 0 ? least : next;
    next = x == y ? y : next;
    return __builtin_isunordered(x, y) ? invalid : next;
}

// No square of a half leaves the range of float.
#define WIDE(n, p) __builtin_convertvector(p, float##n)
#define NARROW(n, p) __builtin_convertvector(p, half##n)
#define GEOMETRIC(n)                                                                             \
    BUILTIN float dot(float##n, float##n), fast_length(float##n);                                \
    BUILTIN float##n normalize(float##n);                                                        \
    BUILTIN half dot(half##n p, half##n q) { return dot(WIDE(n, p), WIDE(n, q)); }               \
    BUILTIN half length(half##n p) { return fast_length(WIDE(n, p)); }                           \
    BUILTIN half distance(half##n p, half##n q) { return fast_length(WIDE(n, p) - WIDE(n, q)); } \
    BUILTIN half##n normalize(half##n p) { return NARROW(n, normalize(WIDE(n, p))); }
#define CROSS(n)                                \
    BUILTIN float##n cross(float##n, float##n); \
    BUILTIN half##n cross(half##n p, half##n q) { return NARROW(n, cross(WIDE(n, p), WIDE(n, q))); }
GEOMETRIC(2) GEOMETRIC(3) GEOMETRIC(4) CROSS(3) CROSS(4)
