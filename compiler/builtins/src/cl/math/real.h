// The type `real`, which is float or double as REAL_BITS says, and the tools that the math
// functions share.
//
// These functions are widened to many lanes, where both sides of a selection cost time and a block
// that no lane enters costs none. So each has one straight main path, and an `if` is for rare
// arguments. Such a block may follow a main path that computed nonsense for them.
#pragma once

#include "library.h"

#if REAL_BITS == 32
typedef float real;
typedef uint word;
typedef int signed_word;
#define BY_WIDTH(single, twice) single
#else
typedef double real;
typedef ulong word;
typedef long signed_word;
#define BY_WIDTH(single, twice) twice
#endif

#define FRACTION_BITS BY_WIDTH(23, 52)
#define BIAS BY_WIDTH(127, 1023)
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define SIGN_BIT ((word)1 << (REAL_BITS - 1))
#define LEAST_NORMAL BY_WIDTH(FLT_MIN, DBL_MIN)
#define REAL_INFINITY ((real)INFINITY)
#define REAL_NAN ((real)__builtin_nanf(""))

#define PI ((real)M_PI)
#define INVERSE_PI ((real)M_1_PI)
#define LN2 ((real)M_LN2)

// MAD may round once or twice, as the CPU prefers. FMA is for products that must stay exact.
#define MAD(a, b, c) BY_WIDTH(__ferrocl_mul_add_f32, __ferrocl_mul_add_f64)(a, b, c)
#define FMA(a, b, c) __builtin_elementwise_fma((real)(a), (real)(b), (real)(c))
#define ABS(x) __builtin_elementwise_abs(x)
#define SQRT(x) __builtin_elementwise_sqrt(x)
#define FLOOR(x) __builtin_elementwise_floor(x)
#define TRUNC(x) __builtin_elementwise_trunc(x)
#define RINT(x) __builtin_elementwise_roundeven(x)
#define COPYSIGN(magnitude, sign) __builtin_elementwise_copysign((real)(magnitude), (real)(sign))

#include "coefficients.h"

HELPER word bits_of(real x) { return __builtin_astype(x, word); }
HELPER real from_bits(word bits) { return __builtin_astype(bits, real); }

// bits_of tests a computed x, to give a NaN the same sign on every CPU. This saves the test. It is
// for callers whose result is the same for every NaN: they do arithmetic on it, or replace it.
HELPER word loose_bits(real x) {
    return BY_WIDTH(__ferrocl_loose_bits_f32, __ferrocl_loose_bits_f64)(x);
}

// Both operands are evaluated before the choice, which keeps it a selection and not a branch.
HELPER real choose(bool condition, real if_true, real if_false) {
    return condition ? if_true : if_false;
}

// These keep a NaN in x.
HELPER real at_most(real x, real limit) { return limit < x ? limit : x; }
HELPER real at_least(real x, real limit) { return limit > x ? limit : x; }
HELPER real within(real x, real limit) { return at_least(at_most(x, limit), -limit); }

HELPER int clamped(int n, int limit) {
    return __builtin_elementwise_max(__builtin_elementwise_min(n, limit), -limit);
}

// x, negated if the top bit of `sign` is set.
HELPER real flip_sign(real x, word sign) { return from_bits(bits_of(x) ^ (sign & SIGN_BIT)); }

// The same for a computed x, whose bits could be taken only after a test for NaN.
HELPER real times_sign(real x, word sign) { return x * flip_sign(1, sign); }

// The same in one step, for an x that goes on into arithmetic.
HELPER real flip_factor(real x, word sign) { return from_bits(loose_bits(x) ^ (sign & SIGN_BIT)); }

// Whether x is finite and no less than the positive `least`, in one comparison.
HELPER bool is_finite_from(real x, real least) {
    return loose_bits(x) - bits_of(least) < bits_of(REAL_INFINITY) - bits_of(least);
}

// 2^n for a normal result.
HELPER real power_of_two(signed_word n) { return from_bits((word)(n + BIAS) << FRACTION_BITS); }

// Adding SHIFTER to a small number rounds it to a whole one, which then lies in the low bits of
// the sum. Such a sum is called "shifted".
#define SHIFTER BY_WIDTH(0x1.8p23f, 0x1.8p52)

// The whole number of a shifted sum, as a change to the bits of a number's exponent.
HELPER word exponent_step(real shifted) { return bits_of(shifted) << FRACTION_BITS; }

// A word whose top bit says whether the whole number of a shifted sum is odd.
HELPER word parity(real shifted) { return bits_of(shifted) << (REAL_BITS - 1); }

// x * 2^n, for a whole n that keeps the result normal.
HELPER real scale_normal(real x, real shifted) {
    return from_bits(bits_of(x) + exponent_step(shifted));
}

// x * 2^n with one rounding, for x in [1/4, 4] and a whole n of any size. If n is far out of range,
// x is ignored; if n is a NaN, x must be one too.
HELPER real scale_anywhere(real x, real n) {
    bool beyond = ABS(n) > BIAS + FRACTION_BITS + 4;
    // Arithmetic that underflows is slow, even where its result is not used.
    real steps = choose(beyond, 0, n);
    real first = MAD(steps, 0.5f, SHIFTER);
    real second = (steps - (first - SHIFTER)) + SHIFTER;
    real scaled = x * scale_normal(1, first) * scale_normal(1, second);
    return choose(beyond, choose(n > 0, REAL_INFINITY, 0), scaled);
}

// The same for x in [1/2, 2], and quick where the result is normal.
HELPER real scale(real x, real shifted) {
    real n = shifted - SHIFTER;
    // Adding to x's exponent instead is no faster.
    real result = x * scale_normal(1, shifted);
    if (SELDOM(!(ABS(n) < BIAS - 1))) result = scale_anywhere(x, n);
    return result;
}

// A number with twice the precision: the sum of its parts.
typedef struct {
    real high, low;
} Pair;

// a * b + c, where c is zero or not much smaller than the product.
HELPER Pair fma_pair(real a, real b, real c) {
    real high = FMA(a, b, c);
    return (Pair){high, FMA(a, b, c - high)};
}
