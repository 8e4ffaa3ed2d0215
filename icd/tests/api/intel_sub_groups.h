// The functions of cl_intel_subgroups, for the clang that makes SPIR-V of the tests' sources.
#ifdef cl_intel_subgroups
#define __DECLARE __attribute__((overloadable, convergent))

#define __SHUFFLES(T)                                    \
    __DECLARE T intel_sub_group_shuffle(T, uint);        \
    __DECLARE T intel_sub_group_shuffle_xor(T, uint);    \
    __DECLARE T intel_sub_group_shuffle_up(T, T, uint);  \
    __DECLARE T intel_sub_group_shuffle_down(T, T, uint);
#define __WIDTHS(T) \
    __SHUFFLES(T) __SHUFFLES(T##2) __SHUFFLES(T##3) __SHUFFLES(T##4) __SHUFFLES(T##8) __SHUFFLES(T##16)
__WIDTHS(int) __WIDTHS(uint) __WIDTHS(float) __SHUFFLES(long) __SHUFFLES(ulong)
#ifdef cl_khr_fp64
__SHUFFLES(double)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__SHUFFLES(half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif

#ifdef __opencl_c_read_write_images
#define __READ_WRITE(N)                                                                 \
    __DECLARE uint##N intel_sub_group_block_read##N(read_write image2d_t, int2);        \
    __DECLARE void intel_sub_group_block_write##N(read_write image2d_t, int2, uint##N);
#else
#define __READ_WRITE(N)
#endif
#define __BLOCKS(N)                                                                     \
    __DECLARE uint##N intel_sub_group_block_read##N(const global uint *);               \
    __DECLARE uint##N intel_sub_group_block_read##N(read_only image2d_t, int2);         \
    __DECLARE void intel_sub_group_block_write##N(global uint *, uint##N);              \
    __DECLARE void intel_sub_group_block_write##N(write_only image2d_t, int2, uint##N); \
    __READ_WRITE(N)
__BLOCKS() __BLOCKS(2) __BLOCKS(4) __BLOCKS(8)

#undef __BLOCKS
#undef __READ_WRITE
#undef __WIDTHS
#undef __SHUFFLES
#undef __DECLARE
#endif
