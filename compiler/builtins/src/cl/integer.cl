// Integer functions, with the extended bit operations and the integer dot products.
#include "library.h"

#define LARGEST_SIGNED(U) ((U)-1 >> 1)

#define ANY_SIGN(T, U, BITS)                                                            \
    BUILTIN T min(T x, T y) { return __builtin_elementwise_min(x, y); }                 \
    BUILTIN T max(T x, T y) { return __builtin_elementwise_max(x, y); }                 \
    HELPER T least(T x, T y) { return __builtin_elementwise_min(x, y); }                \
    HELPER T most(T x, T y) { return __builtin_elementwise_max(x, y); }                 \
    BUILTIN T clamp(T x, T low, T high) { return least(most(x, low), high); }           \
    BUILTIN U abs_diff(T x, T y) { return (U)most(x, y) - (U)least(x, y); }             \
    BUILTIN T hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); }                       \
    BUILTIN T rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); }                      \
    BUILTIN T clz(T x) { return __builtin_clzg((U)x, BITS); }                           \
    BUILTIN T ctz(T x) { return __builtin_ctzg((U)x, BITS); }                           \
    BUILTIN T popcount(T x) { return __builtin_popcountg((U)x); }                       \
    BUILTIN T rotate(T x, T count) { return __builtin_rotateleft##BITS((U)x, (U)count); }
EACH_INTEGER(ANY_SIGN)

#define SIGNED(T, U, BITS)                                                      \
    BUILTIN U abs(T x) { return most(x, (T)(0 - (U)x)); }                       \
    HELPER T limit_beyond(T x) { return (T)(x >> (BITS - 1)) ^ LARGEST_SIGNED(U); } \
    BUILTIN T add_sat(T x, T y) {                                               \
        T sum = (U)x + (U)y, limit = limit_beyond(x);                           \
        return (T)((sum ^ x) & (sum ^ y)) < 0 ? limit : sum;                    \
    }                                                                           \
    BUILTIN T sub_sat(T x, T y) {                                               \
        T difference = (U)x - (U)y, limit = limit_beyond(x);                    \
        return (T)((x ^ y) & (difference ^ x)) < 0 ? limit : difference;        \
    }
EACH_SIGNED(SIGNED)

#define UNSIGNED(T, U, BITS)                                     \
    BUILTIN T abs(T x) { return x; }                             \
    BUILTIN T add_sat(T x, T y) { return least(x, (T)~y) + y; }  \
    BUILTIN T sub_sat(T x, T y) { return most(x, y) - y; }
EACH_UNSIGNED(UNSIGNED)

// The types that have one of twice their width, which holds any `x * y + z`.
#define NARROW(T, U, BITS, WIDE, UWIDE, LOW, HIGH)                                       \
    BUILTIN WIDE upsample(T high, U low) { return (UWIDE)(U)high << BITS | low; }        \
    BUILTIN T mad_sat(T x, T y, T z) {                                                   \
        return least(most((WIDE)((WIDE)x * y + z), (WIDE)LOW), (WIDE)HIGH);              \
    }
NARROW(char, uchar, 8, short, ushort, CHAR_MIN, CHAR_MAX)
NARROW(uchar, uchar, 8, ushort, ushort, 0, UCHAR_MAX)
NARROW(short, ushort, 16, int, uint, SHRT_MIN, SHRT_MAX)
NARROW(ushort, ushort, 16, uint, uint, 0, USHRT_MAX)
NARROW(int, uint, 32, long, ulong, INT_MIN, INT_MAX)
NARROW(uint, uint, 32, ulong, ulong, 0, UINT_MAX)

BUILTIN ulong mad_sat(ulong x, ulong y, ulong z) {
    ulong sum = least(x * y, ~z) + z;
    return __ferrocl_umul_high_i64(x, y) == 0 ? sum : ULONG_MAX;
}

BUILTIN long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = __ferrocl_smul_high_i64(x, y) + (z >> 63) + (low < (ulong)z);
    long limit = limit_beyond(high);
    return high == (long)low >> 63 ? (long)low : limit;
}

#define HIGH_HALF(T, U, high)                                \
    BUILTIN T mul_hi(T x, T y) { return high; }              \
    BUILTIN T mad_hi(T x, T y, T z) { return (U)(high) + (U)z; }
HIGH_HALF(char, uchar, x * y >> 8)
HIGH_HALF(uchar, uchar, x * y >> 8)
HIGH_HALF(short, ushort, x * y >> 16)
HIGH_HALF(ushort, ushort, (uint)x * y >> 16)
HIGH_HALF(int, uint, __ferrocl_smul_high_i32(x, y))
HIGH_HALF(uint, uint, __ferrocl_umul_high_i32(x, y))
HIGH_HALF(long, ulong, __ferrocl_smul_high_i64(x, y))
HIGH_HALF(ulong, ulong, __ferrocl_umul_high_i64(x, y))

// A product of 24-bit numbers may overflow, so these wrap.
BUILTIN int mul24(int x, int y) { return (uint)x * (uint)y; }
BUILTIN uint mul24(uint x, uint y) { return x * y; }
BUILTIN int mad24(int x, int y, int z) { return (uint)x * (uint)y + (uint)z; }
BUILTIN uint mad24(uint x, uint y, uint z) { return x * y + z; }

// Swaps the bits under a mask, which repeats through the word, with those `width` above them.
#define SWAP_BITS(U, x, mask, width) (U)((x & (U)mask) << width | (x >> width & (U)mask))

#define BIT_FIELDS(S, U, BITS)                                                           \
    HELPER U reversed(U x) {                                                             \
        x = SWAP_BITS(U, x, 0x5555555555555555, 1);                                      \
        x = SWAP_BITS(U, x, 0x3333333333333333, 2);                                      \
        x = SWAP_BITS(U, x, 0x0F0F0F0F0F0F0F0F, 4);                                      \
        if (BITS > 8) x = SWAP_BITS(U, x, 0x00FF00FF00FF00FF, 8 % BITS);                 \
        if (BITS > 16) x = SWAP_BITS(U, x, 0x0000FFFF0000FFFF, 16 % BITS);               \
        if (BITS > 32) x = SWAP_BITS(U, x, 0x00000000FFFFFFFF, 32 % BITS);               \
        return x;                                                                        \
    }                                                                                    \
    BIT_FIELDS_OF(S, S, U, BITS)                                                         \
    BIT_FIELDS_OF(U, S, U, BITS)

#define EXTRACT(name, T, R, U, BITS)                                  \
    BUILTIN R name(T base, uint offset, uint count) {                 \
        R field = (R)((U)base << (BITS - offset - count)) >> (BITS - count); \
        return count == 0 ? (R)0 : field;                             \
    }

#define BIT_FIELDS_OF(T, S, U, BITS)                                  \
    BUILTIN T bit_reverse(T x) { return reversed((U)x); }             \
    EXTRACT(bitfield_extract_signed, T, S, U, BITS)                   \
    EXTRACT(bitfield_extract_unsigned, T, U, U, BITS)                 \
    BUILTIN T bitfield_insert(T base, T bits, uint offset, uint count) { \
        U field = (U)((U)-1 >> (BITS - count)) << offset;             \
        U mask = count == 0 ? (U)0 : field;                           \
        return ((U)base & ~mask) | ((U)bits << offset & mask);        \
    }
EACH_SIGNED(BIT_FIELDS)

#define DOT(R, A, B, signs, products)                                                \
    HELPER R dot_##signs(uint x, uint y) { return products; }                        \
    BUILTIN R dot(A x, B y) { return dot_##signs(as_uint(x), as_uint(y)); }          \
    BUILTIN R dot_acc_sat(A x, B y, R sum) { return add_sat(dot_##signs(as_uint(x), as_uint(y)), sum); } \
    BUILTIN R dot_4x8packed_##signs##_##R(uint x, uint y) { return dot_##signs(x, y); } \
    BUILTIN R dot_acc_sat_4x8packed_##signs##_##R(uint x, uint y, R sum) {           \
        return add_sat(dot_##signs(x, y), sum);                                      \
    }
DOT(uint, uchar4, uchar4, uu, __ferrocl_udot_i32(x, y))
DOT(int, char4, char4, ss, __ferrocl_sdot_i32(x, y))
DOT(int, uchar4, char4, us, __ferrocl_usdot_i32(x, y))
DOT(int, char4, uchar4, su, __ferrocl_usdot_i32(y, x))
