// Atomic functions: OpenCL 1's, C11's, and those on floats.
//
// They are sequentially consistent across the machine, which satisfies every order and scope, and
// `orders.rs` weakens them for the calls that ask. A key does not tell an atomic type from its plain
// one, so the pointers here are plain.
#include "library.h"

#define ORDER __ATOMIC_SEQ_CST

#define SWAP_IF(U)                                                             \
    HELPER U swap_if(volatile U *object, U expected, U desired) {               \
        __atomic_compare_exchange_n(object, &expected, desired, false, ORDER, ORDER); \
        return expected;                                                       \
    }
SWAP_IF(ushort) SWAP_IF(uint) SWAP_IF(ulong)

#define OLD_FETCH(T, prefix, op) \
    BUILTIN T prefix##_##op(volatile T *object, T x) { return __atomic_fetch_##op(object, x, ORDER); }

#define OLD(T, U, prefix)                                                                        \
    OLD_FETCH(T, prefix, add) OLD_FETCH(T, prefix, sub) OLD_FETCH(T, prefix, min)                \
    OLD_FETCH(T, prefix, max) OLD_FETCH(T, prefix, and) OLD_FETCH(T, prefix, or)                 \
    OLD_FETCH(T, prefix, xor)                                                                    \
    BUILTIN T prefix##_inc(volatile T *object) { return __atomic_fetch_add(object, 1, ORDER); }    \
    BUILTIN T prefix##_dec(volatile T *object) { return __atomic_fetch_sub(object, 1, ORDER); }    \
    BUILTIN T prefix##_xchg(volatile T *object, T x) { return __atomic_exchange_n(object, x, ORDER); } \
    BUILTIN T prefix##_cmpxchg(volatile T *object, T expected, T x) {                             \
        return swap_if((volatile U *)object, (U)expected, (U)x);                                  \
    }
OLD(int, uint, atomic) OLD(uint, uint, atomic)
OLD(int, uint, atom) OLD(uint, uint, atom) OLD(long, ulong, atom) OLD(ulong, ulong, atom)

BUILTIN float atomic_xchg(volatile float *object, float x) {
    return as_float(__atomic_exchange_n((volatile uint *)object, as_uint(x), ORDER));
}

// The three forms of a C11 function.
#define UNWRAP(...) __VA_ARGS__
#define FORMS(R, name, parameters, orders, ...)                                        \
    BUILTIN R name(UNWRAP parameters) { __VA_ARGS__; }                                 \
    BUILTIN R name##_explicit(UNWRAP parameters, UNWRAP orders) { __VA_ARGS__; }       \
    BUILTIN R name##_explicit(UNWRAP parameters, UNWRAP orders, memory_scope scope) {  \
        __VA_ARGS__;                                                                   \
    }
#define C11(R, name, parameters, ...) FORMS(R, name, parameters, (memory_order order), __VA_ARGS__)

#define COMPARE_EXCHANGE(T, U, name)                                      \
    FORMS(bool, name, (volatile T *object, T *expected, T x),              \
          (memory_order success, memory_order failure),                   \
          return compare_exchange((volatile U *)object, (U *)expected, as_##U(x)))

#define COMPARE_EXCHANGE_BITS(U)                                          \
    HELPER bool compare_exchange(volatile U *object, U *expected, U x) {   \
        U hoped = *expected, found = swap_if(object, hoped, x);            \
        if (found != hoped) *expected = found;                            \
        return found == hoped;                                            \
    }
COMPARE_EXCHANGE_BITS(uint) COMPARE_EXCHANGE_BITS(ulong)

#define ACCESS(T, U)                                                                       \
    BUILTIN void atomic_init(volatile T *object, T x) { *(T *)object = x; }                  \
    C11(T, atomic_load, (volatile T *object),                                               \
        return as_##T(__atomic_load_n((volatile U *)object, ORDER)))                        \
    C11(void, atomic_store, (volatile T *object, T x),                                      \
        __atomic_store_n((volatile U *)object, as_##U(x), ORDER))                           \
    C11(T, atomic_exchange, (volatile T *object, T x),                                      \
        return as_##T(__atomic_exchange_n((volatile U *)object, as_##U(x), ORDER)))

#define ANY_TYPE(T, U)                                       \
    ACCESS(T, U)                                             \
    COMPARE_EXCHANGE(T, U, atomic_compare_exchange_strong)   \
    COMPARE_EXCHANGE(T, U, atomic_compare_exchange_weak)
ANY_TYPE(int, uint) ANY_TYPE(uint, uint) ANY_TYPE(float, uint)
ANY_TYPE(long, ulong) ANY_TYPE(ulong, ulong) ANY_TYPE(double, ulong)
ACCESS(half, ushort)

#define FETCH(T, M, op) \
    C11(T, atomic_fetch_##op, (volatile T *object, M x), return __atomic_fetch_##op(object, x, ORDER))
#define FETCHES(T, M)                                                 \
    FETCH(T, M, add) FETCH(T, M, sub) FETCH(T, M, min) FETCH(T, M, max) \
    FETCH(T, M, and) FETCH(T, M, or) FETCH(T, M, xor)
FETCHES(int, int) FETCHES(uint, uint) FETCHES(long, long) FETCHES(ulong, ulong)
// Atomics as large as a pointer take operands of either sign.
FETCHES(ulong, long) FETCHES(long, ulong)

#define FLOAT_FETCH(T, U, op, update)                                         \
    SHARED T fetch_##op(volatile T *object, T x) {                             \
        U found = __atomic_load_n((volatile U *)object, ORDER), hoped;         \
        do {                                                                  \
            hoped = found;                                                    \
            T old = as_##T(hoped);                                            \
            found = swap_if((volatile U *)object, hoped, as_##U((T)(update))); \
        } while (found != hoped);                                             \
        return as_##T(found);                                                 \
    }                                                                         \
    C11(T, atomic_fetch_##op, (volatile T *object, T x), return fetch_##op(object, x))

// Unlike `fmin` and `fmax`, the atomic forms put -0 below +0.
#define FLOAT_FETCHES(T, S, U)                                                \
    HELPER T pick(bool prefers_x, T old, T x) {                               \
        return ((x == x) & (prefers_x | (old != old))) ? x : old;             \
    }                                                                         \
    HELPER bool is_below(T a, T b) { return (a < b) | ((a == b) & (as_##S(a) < as_##S(b))); } \
    SHARED T fetch_add(volatile T *object, T x) { return __atomic_fetch_add(object, x, ORDER); } \
    C11(T, atomic_fetch_add, (volatile T *object, T x), return fetch_add(object, x)) \
    FLOAT_FETCH(T, U, sub, old - x)                                           \
    FLOAT_FETCH(T, U, min, pick(is_below(x, old), old, x))                    \
    FLOAT_FETCH(T, U, max, pick(is_below(old, x), old, x))
EACH_FLOAT(FLOAT_FETCHES)

C11(bool, atomic_flag_test_and_set, (volatile int *flag), return __atomic_exchange_n(flag, 1, ORDER))
C11(void, atomic_flag_clear, (volatile int *flag), __atomic_store_n(flag, 0, ORDER))
