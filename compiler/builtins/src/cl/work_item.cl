// Work-item functions, barriers and fences.
#include "library.h"

#define BY_DIMENSION(name, query, beyond)                            \
    BUILTIN size_t name(uint dimension) {                            \
        size_t x = __ferrocl_##query##_0();                          \
        size_t y = __ferrocl_##query##_1();                          \
        size_t z = __ferrocl_##query##_2();                          \
        size_t last = dimension == 2 ? z : beyond;                   \
        size_t later = dimension == 1 ? y : last;                    \
        return dimension == 0 ? x : later;                           \
    }
BY_DIMENSION(get_global_id, global_id, 0)
BY_DIMENSION(get_global_size, global_size, 1)
BY_DIMENSION(get_global_offset, global_offset, 0)
BY_DIMENSION(get_local_id, local_id, 0)
BY_DIMENSION(get_local_size, local_size, 1)
BY_DIMENSION(get_enqueued_local_size, enqueued_local_size, 1)
BY_DIMENSION(get_group_id, group_id, 0)
BY_DIMENSION(get_num_groups, num_groups, 1)

BUILTIN uint get_work_dim(void) { return __ferrocl_work_dim(); }
BUILTIN size_t get_local_linear_id(void) { return __ferrocl_local_linear_id(); }

BUILTIN size_t get_global_linear_id(void) {
    size_t x = __ferrocl_global_id_0() - __ferrocl_global_offset_0();
    size_t y = __ferrocl_global_id_1() - __ferrocl_global_offset_1();
    size_t z = __ferrocl_global_id_2() - __ferrocl_global_offset_2();
    return (z * __ferrocl_global_size_1() + y) * __ferrocl_global_size_0() + x;
}

// One thread runs a whole group, so only a scope beyond the group needs the CPU to order anything.
HELPER void fence(cl_mem_fence_flags flags, memory_scope scope) {
    bool is_wide = (scope == memory_scope_device) | (scope == memory_scope_all_svm_devices);
    if (is_wide & (flags != CLK_LOCAL_MEM_FENCE)) __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

BUILTIN void barrier(cl_mem_fence_flags flags) { __ferrocl_barrier(); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { __ferrocl_barrier(); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence(flags, scope);
    __ferrocl_barrier();
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) { __ferrocl_ballot(true); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence(flags, scope);
    __ferrocl_ballot(true);
}

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
    if (order != memory_order_relaxed) fence(flags, scope);
}

// Programs for OpenCL 1 use these to publish results to other groups, as GPUs allow.
BUILTIN void mem_fence(cl_mem_fence_flags flags) { fence(flags, memory_scope_device); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { fence(flags, memory_scope_device); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { fence(flags, memory_scope_device); }
