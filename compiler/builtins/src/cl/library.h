// What every source of the built-in library shares: its markers, intrinsics and type lists.
//
// A built-in is defined once, on scalars, with plain pointers and read_only images. The linker
// ignores address spaces, qualifiers and image access, and derives the vector overloads.
//
// Once a file defines an overload of a name, clang hides its own declarations of that name, so a
// call in that file sees only the overloads that stand above it.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

// A function that programs and the library's other files can call.
#define BUILTIN __attribute__((overloadable))
// A function of one file, which is inlined when the library is built.
#define HELPER static inline __attribute__((overloadable, always_inline))
// A function of one file that is too large to copy into each caller.
#define SHARED static __attribute__((overloadable, noinline))

// The condition of an `if` whose block few work-items run, such as a function's special cases. The
// block is marked as rare, so that it hardly counts when the vectoriser chooses a packet.
#define SELDOM(condition) __ferrocl_expect(condition, false)
// clang drops __builtin_expect unless it optimises.
long __ferrocl_expect(long, long) __asm("llvm.expect.i64");

// Each list applies a macro to its types. Integers come with their unsigned type and their width;
// floats with the signed and unsigned integers of their size.
#define EACH_SIGNED(M) M(char, uchar, 8) M(short, ushort, 16) M(int, uint, 32) M(long, ulong, 64)
#define EACH_UNSIGNED(M) \
    M(uchar, uchar, 8) M(ushort, ushort, 16) M(uint, uint, 32) M(ulong, ulong, 64)
#define EACH_INTEGER(M) EACH_SIGNED(M) EACH_UNSIGNED(M)
#define EACH_FLOAT(M) M(half, short, ushort) M(float, int, uint) M(double, long, ulong)

// Undefined functions that the importer turns into operations of the IR.
#define INTRINSIC __attribute__((const))
#define DIMENSIONS(name)                        \
    INTRINSIC ulong __ferrocl_##name##_0(void); \
    INTRINSIC ulong __ferrocl_##name##_1(void); \
    INTRINSIC ulong __ferrocl_##name##_2(void);
DIMENSIONS(global_id)
DIMENSIONS(global_size)
DIMENSIONS(global_offset)
DIMENSIONS(local_id)
DIMENSIONS(local_size)
DIMENSIONS(enqueued_local_size)
DIMENSIONS(group_id)
DIMENSIONS(num_groups)
INTRINSIC ulong __ferrocl_work_dim(void);
INTRINSIC ulong __ferrocl_local_linear_id(void);
INTRINSIC ulong __ferrocl_max_sub_group_size(void);
INTRINSIC void *__ferrocl_group_scratch(void);
INTRINSIC void *__ferrocl_launch(void);

void __ferrocl_barrier(void);
ulong __ferrocl_ballot(bool);
char __ferrocl_shuffle_i8(char, uint);
short __ferrocl_shuffle_i16(short, uint);
int __ferrocl_shuffle_i32(int, uint);
long __ferrocl_shuffle_i64(long, uint);
half __ferrocl_shuffle_f16(half, uint);
float __ferrocl_shuffle_f32(float, uint);
double __ferrocl_shuffle_f64(double, uint);

INTRINSIC int __ferrocl_smul_high_i32(int, int);
INTRINSIC long __ferrocl_smul_high_i64(long, long);
INTRINSIC uint __ferrocl_umul_high_i32(uint, uint);
INTRINSIC ulong __ferrocl_umul_high_i64(ulong, ulong);
INTRINSIC uint __ferrocl_sdot_i32(uint, uint);
INTRINSIC uint __ferrocl_udot_i32(uint, uint);
INTRINSIC uint __ferrocl_usdot_i32(uint, uint);
INTRINSIC half __ferrocl_mul_add_f16(half, half, half);
INTRINSIC float __ferrocl_mul_add_f32(float, float, float);
INTRINSIC double __ferrocl_mul_add_f64(double, double, double);
INTRINSIC uint __ferrocl_loose_bits_f32(float);
INTRINSIC ulong __ferrocl_loose_bits_f64(double);
INTRINSIC int __ferrocl_to_int_in_range_f32(float);
INTRINSIC int __ferrocl_to_int_in_range_f64(double);
