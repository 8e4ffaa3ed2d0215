// The operations on `long long`, which has 128 bits, that are too long to spell out at each use.
// The importer calls these. Most such numbers fit 64 bits, so each function tries that first.
#include "library.h"

typedef long long Wide;
typedef unsigned long long UnsignedWide;

HELPER ulong high(UnsignedWide x) { return x >> 64; }
HELPER UnsignedWide magnitude(Wide x) { return x < 0 ? -x : x; }
HELPER int length(UnsignedWide x) {
    return high(x) ? 128 - __builtin_clzg(high(x), 64) : 64 - __builtin_clzg((ulong)x, 64);
}

// Long division in base 2.
SHARED UnsignedWide long_division(UnsignedWide a, UnsignedWide b, bool wants_remainder) {
    UnsignedWide quotient = 0;
    int steps = length(a) - length(b);
    for (b <<= steps < 0 ? 0 : steps; steps >= 0; steps--, b >>= 1) {
        bool fits = a >= b;
        a -= fits ? b : 0;
        quotient = quotient << 1 | fits;
    }
    return wants_remainder ? a : quotient;
}

// A divisor of zero counts as one, as it does for the other types.
HELPER UnsignedWide divide(UnsignedWide a, UnsignedWide b, bool wants_remainder) {
    if (!SELDOM(high(a | b) != 0)) return wants_remainder ? (ulong)a % (ulong)b : (ulong)a / (ulong)b;
    return long_division(a, b == 0 ? 1 : b, wants_remainder);
}

UnsignedWide __ferrocl_wide_udiv(UnsignedWide a, UnsignedWide b) { return divide(a, b, false); }
UnsignedWide __ferrocl_wide_urem(UnsignedWide a, UnsignedWide b) { return divide(a, b, true); }

Wide __ferrocl_wide_sdiv(Wide a, Wide b) {
    Wide quotient = divide(magnitude(a), magnitude(b), false);
    return (a ^ b) < 0 ? -quotient : quotient;
}

Wide __ferrocl_wide_srem(Wide a, Wide b) {
    Wide remainder = divide(magnitude(a), magnitude(b), true);
    return a < 0 ? -remainder : remainder;
}

// The top 64 bits round as the whole number does, if the last of them tells whether more follow.
#define FROM_WIDE(T, suffix)                                                  \
    T __ferrocl_wide_unsigned_to_##suffix(UnsignedWide x) {                   \
        if (high(x) == 0) return (ulong)x;                                    \
        int dropped = length(x) - 64;                                         \
        ulong top = (ulong)(x >> dropped) | (x << (128 - dropped) != 0);      \
        return (T)top * (T)(1ul << (dropped - 1)) * 2;                        \
    }                                                                         \
    T __ferrocl_wide_signed_to_##suffix(Wide x) {                             \
        T size = __ferrocl_wide_unsigned_to_##suffix(magnitude(x));           \
        return x < 0 ? -size : size;                                          \
    }
FROM_WIDE(float, f32)
FROM_WIDE(double, f64)

// These saturate and turn a NaN into 0, like the other conversions.
UnsignedWide __ferrocl_wide_to_unsigned(double x) {
    if (x >= 0x1p128) return -1;
    ulong top = x * 0x1p-64;
    return (UnsignedWide)top << 64 | (ulong)(x - top * 0x1p64);
}

Wide __ferrocl_wide_to_signed(double x) {
    const UnsignedWide most = (UnsignedWide)-1 >> 1;
    UnsignedWide size = __ferrocl_wide_to_unsigned(__builtin_elementwise_abs(x));
    if (size > most) return x < 0 ? ~most : most;
    return x < 0 ? -size : size;
}
