// The math, common and geometric functions of float, and the less accurate forms that it alone has.
#define REAL_BITS 32
#include "functions.h"

// 2^x. Results below the normal range are zero, and those of the last half octave infinite.
HELPER float quick_exp2(float x) {
    x = at_least(at_most(x, BIAS + 1), -BIAS);
    float shifted = x + (SHIFTER + BIAS);
    float rest = x - (shifted - (SHIFTER + BIAS));
    return EXP2(rest) * from_bits(exponent_step(shifted));
}

HELPER float quick_log(float x, float per_octave, float per_unit) {
    Binade parts = split(x);
    float f = parts.significand - 1;
    return MAD(MAD(f * f, NATIVE_LOG_TAIL(f), f), per_unit, parts.exponent * per_octave);
}

// sin(x - n pi), with the sign for a shifted count of half turns. Its error is absolute, and grows
// with the angle.
HELPER float quick_sine(float x, float n, float shifted) {
    float r = MAD(n, -PI_PART_1, MAD(n, -PI_PART_0, x));
    float square = r * r;
    return within(flip_factor(r, parity(shifted)) * NATIVE_SIN_FACTOR(square), 1);
}

// For positive normal numbers.
HELPER float quick_rsqrt(float x) {
    float y = guess_rsqrt(x);
    float error = MAD(x * y, -y, 1);
    return MAD(y * error, NATIVE_RSQRT_STEP(error), y);
}

BUILTIN float native_exp(float x) { return quick_exp2(x * LOG2_E); }
BUILTIN float native_exp2(float x) { return quick_exp2(x); }
BUILTIN float native_exp10(float x) { return quick_exp2(x * (float)(M_LN10 / M_LN2)); }
BUILTIN float native_log2(float x) { return quick_log(x, 1, LOG2_E); }
BUILTIN float native_log(float x) { return quick_log(x, LN2, 1); }
BUILTIN float native_log10(float x) { return quick_log(x, M_LN2 / M_LN10, LOG10_E); }
BUILTIN float native_sqrt(float x) { return SQRT(x); }
BUILTIN float native_tan(float x) { return tangent(quadrant_of(x)); }

// These two make no subnormal number out of normal ones, since all later arithmetic on it could be slow.
BUILTIN float native_recip(float x) {
    return 1 / choose(ABS(x) > 1 / LEAST_NORMAL, COPYSIGN(REAL_INFINITY, x), x);
}

BUILTIN float native_divide(float x, float y) {
    float quotient = x / y;
    bool underflows = (ABS(quotient) < LEAST_NORMAL) & (ABS(x) >= LEAST_NORMAL);
    return choose(underflows, flip_sign(0, bits_of(x) ^ bits_of(y)), quotient);
}

BUILTIN float native_powr(float x, float y) {
    float result = quick_exp2(y * log2_of(split_normal(x, SQRT_HALF)));
    if (SELDOM(!is_finite_from(x, LEAST_NORMAL))) {
        float power = y * log2_of(split_anything(x)), whole = RINT(power);
        result = scale_anywhere(EXP2(power - whole), whole);
    }
    return result;
}

BUILTIN float native_rsqrt(float x) {
    float result = quick_rsqrt(x);
    if (SELDOM(!is_finite_from(x, LEAST_NORMAL))) result = special_rsqrt(x);
    return result;
}

BUILTIN float native_sin(float x) {
    float shifted = MAD(x, INVERSE_PI, SHIFTER);
    return quick_sine(x, shifted - SHIFTER, shifted);
}

BUILTIN float native_cos(float x) {
    float shifted = MAD(x, INVERSE_PI, 0.5f) + SHIFTER;
    return quick_sine(x, (shifted - SHIFTER) - 0.5f, shifted);
}

// The half_ forms keep every edge case, so little could be saved on them.
#define HALF_FORM(name) \
    BUILTIN float half_##name(float x) { return name(x); }
HALF_FORM(cos)
HALF_FORM(exp)
HALF_FORM(exp2)
HALF_FORM(exp10)
HALF_FORM(log)
HALF_FORM(log2)
HALF_FORM(log10)
HALF_FORM(rsqrt)
HALF_FORM(sin)
HALF_FORM(sqrt)
HALF_FORM(tan)
BUILTIN float half_divide(float x, float y) { return x / y; }
BUILTIN float half_recip(float x) { return 1 / x; }
BUILTIN float half_powr(float x, float y) { return exp2(y * log2(x)); }

BUILTIN float __relaxed_sin(float x) { return native_sin(x); }
BUILTIN float __relaxed_cos(float x) { return native_cos(x); }
BUILTIN float __relaxed_tan(float x) { return native_tan(x); }
BUILTIN float __relaxed_exp(float x) { return exp2(x * LOG2_E); }
BUILTIN float __relaxed_powr(float x, float y) { return half_powr(x, y); }

BUILTIN float __relaxed_sincos(float x, float *cosine) {
    Quadrant q = quadrant_of(x);
    *cosine = cosine_of(q);
    return sine_of(q);
}

BUILTIN float __relaxed_pow(float x, float y) {
    float small = small_exponent(y);
    if (small - SHIFTER == y) return small_power(x, bits_of(small));
    return times_sign(half_powr(ABS(x), y), bits_of(choose(is_odd(y), x, 0)));
}

// Where the squares underflow, the zero vector among them, the specification takes the vector itself.
HELPER float normalising_factor(float square) {
    return choose(square < LEAST_NORMAL, 1, quick_rsqrt(square));
}

#define DEFINE_FAST_LENGTHS(vector)                                                \
    BUILTIN float fast_length(vector p) { return SQRT(dot(p, p)); }                \
    BUILTIN float fast_distance(vector p, vector q) { return fast_length(p - q); } \
    BUILTIN vector fast_normalize(vector p) { return p * normalising_factor(dot(p, p)); }
DEFINE_FAST_LENGTHS(float)
DEFINE_FAST_LENGTHS(float2)
DEFINE_FAST_LENGTHS(float3)
DEFINE_FAST_LENGTHS(float4)
