// Relational functions on scalars. The linker makes `any`, `all` and the vector forms.
#include "library.h"

#define SELECT(T, S, U)                                                \
    BUILTIN T select(T a, T b, S choice) { return choice ? b : a; }    \
    BUILTIN T select(T a, T b, U choice) { return choice ? b : a; }    \
    BUILTIN T bitselect(T a, T b, T mask) {                            \
        U x = as_##U(a), y = as_##U(b), bits = as_##U(mask);           \
        return as_##T((U)((x & ~bits) | (y & bits)));                  \
    }
#define SELECT_INTEGERS(S, U, BITS) SELECT(S, S, U) SELECT(U, S, U)
EACH_SIGNED(SELECT_INTEGERS)
EACH_FLOAT(SELECT)

#define RELATIONS(T, S, U, LEAST_NORMAL)                                    \
    BUILTIN int isequal(T x, T y) { return x == y; }                        \
    BUILTIN int isnotequal(T x, T y) { return x != y; }                     \
    BUILTIN int isgreater(T x, T y) { return x > y; }                       \
    BUILTIN int isgreaterequal(T x, T y) { return x >= y; }                 \
    BUILTIN int isless(T x, T y) { return x < y; }                          \
    BUILTIN int islessequal(T x, T y) { return x <= y; }                    \
    BUILTIN int islessgreater(T x, T y) { return (x < y) | (x > y); }       \
    BUILTIN int isordered(T x, T y) { return !__builtin_isunordered(x, y); } \
    BUILTIN int isunordered(T x, T y) { return __builtin_isunordered(x, y); } \
    BUILTIN int isnan(T x) { return x != x; }                               \
    BUILTIN int isinf(T x) { return __builtin_elementwise_abs(x) == (T)INFINITY; }   \
    BUILTIN int isfinite(T x) { return __builtin_elementwise_abs(x) < (T)INFINITY; } \
    BUILTIN int signbit(T x) { return as_##S(x) < 0; }                      \
    BUILTIN int isnormal(T x) {                                             \
        T size = __builtin_elementwise_abs(x);                              \
        return (size >= LEAST_NORMAL) & (size < (T)INFINITY);               \
    }
RELATIONS(half, short, ushort, HALF_MIN)
RELATIONS(float, int, uint, FLT_MIN)
RELATIONS(double, long, ulong, DBL_MIN)
