// Device-side enqueue. The driver keeps the commands and events, and runs a kernel's children
// after it, which satisfies every flag.
//
// In place of the address of a block's kernel, the importers pass the number in its name.
#include "library.h"

typedef void *Kernel;
typedef struct { uint size, alignment; } Literal;

// As `Request` in the driver.
typedef struct {
    queue_t queue;
    const clk_event_t *waits;
    clk_event_t *event;
    Kernel block;
    const ndrange_t *range;
    const void *literal;
    const size_t *local_sizes;
    uint wait_count, literal_size, literal_alignment, local_count;
} Request;

queue_t __ferrocl_host_enqueue_default_queue(void *launch);
int __ferrocl_host_enqueue_command(void *launch, const Request *request);
uint __ferrocl_host_enqueue_block_group_size(void *launch, Kernel block);
ulong __ferrocl_host_enqueue_block_group_items(void *launch, Kernel block, const ndrange_t *range);
clk_event_t __ferrocl_host_enqueue_event_create(void *launch);
uint __ferrocl_host_enqueue_event_count(void *launch, clk_event_t event, int change);
void __ferrocl_host_enqueue_event_set(void *launch, clk_event_t event, int status);
void __ferrocl_host_enqueue_event_profile(void *launch, clk_event_t event, void *times);

BUILTIN queue_t get_default_queue(void) { return __ferrocl_host_enqueue_default_queue(__ferrocl_launch()); }

// SPIR-V's instruction, of which the others are cases.
int __ferrocl_enqueue(queue_t queue, const ndrange_t *range, uint wait_count,
                      const clk_event_t *waits, clk_event_t *event, Kernel block,
                      const void *literal, uint size, uint alignment, uint local_count,
                      const size_t *local_sizes) {
    Request request = {queue, waits, event, block, range, literal, local_sizes,
                       wait_count, size, alignment, local_count};
    return __ferrocl_host_enqueue_command(__ferrocl_launch(), &request);
}

#define HEAD queue_t queue, int flags, const ndrange_t *range
#define EVENTS uint wait_count, const clk_event_t *waits, clk_event_t *event
#define BLOCK Kernel block, const Literal *literal
#define LOCALS uint local_count, const size_t *local_sizes
#define ENQUEUE(wait_count, waits, event, ...)                                       \
    return __ferrocl_enqueue(queue, range, wait_count, waits, event, block, literal, \
                             literal->size, literal->alignment, __VA_ARGS__);

int __enqueue_kernel_basic(HEAD, BLOCK) { ENQUEUE(0, NULL, NULL, 0, NULL) }
int __enqueue_kernel_varargs(HEAD, BLOCK, LOCALS) { ENQUEUE(0, NULL, NULL, local_count, local_sizes) }
int __enqueue_kernel_basic_events(HEAD, EVENTS, BLOCK) { ENQUEUE(wait_count, waits, event, 0, NULL) }
int __enqueue_kernel_events_varargs(HEAD, EVENTS, BLOCK, LOCALS) {
    ENQUEUE(wait_count, waits, event, local_count, local_sizes)
}

BUILTIN int enqueue_marker(queue_t queue, EVENTS) {
    return __ferrocl_enqueue(queue, NULL, wait_count, waits, event, NULL, NULL, 0, 1, 0, NULL);
}

// A block cannot require a sub-group size, so it has the default one.
uint __ferrocl_host_enqueue_block_group_multiple(void);
uint __ferrocl_host_enqueue_block_sub_group_size(void);

uint __get_kernel_work_group_size_impl(BLOCK) {
    return __ferrocl_host_enqueue_block_group_size(__ferrocl_launch(), block);
}
uint __get_kernel_preferred_work_group_size_multiple_impl(BLOCK) {
    return __ferrocl_host_enqueue_block_group_multiple();
}
uint __get_kernel_max_sub_group_size_for_ndrange_impl(const ndrange_t *range, BLOCK) {
    return __ferrocl_host_enqueue_block_sub_group_size();
}
uint __get_kernel_sub_group_count_for_ndrange_impl(const ndrange_t *range, BLOCK) {
    uint size = __ferrocl_host_enqueue_block_sub_group_size();
    return (__ferrocl_host_enqueue_block_group_items(__ferrocl_launch(), block, range) + size - 1) / size;
}

BUILTIN clk_event_t create_user_event(void) { return __ferrocl_host_enqueue_event_create(__ferrocl_launch()); }
BUILTIN void retain_event(clk_event_t event) { __ferrocl_host_enqueue_event_count(__ferrocl_launch(), event, 1); }
BUILTIN void release_event(clk_event_t event) { __ferrocl_host_enqueue_event_count(__ferrocl_launch(), event, -1); }
BUILTIN bool is_valid_event(clk_event_t event) {
    return __ferrocl_host_enqueue_event_count(__ferrocl_launch(), event, 0) != 0;
}
BUILTIN void set_user_event_status(clk_event_t event, int status) {
    __ferrocl_host_enqueue_event_set(__ferrocl_launch(), event, status);
}
BUILTIN void capture_event_profiling_info(clk_event_t event, clk_profiling_info name, void *times) {
    __ferrocl_host_enqueue_event_profile(__ferrocl_launch(), event, times);
}

// A local size of 0 leaves the choice to the device.
#define RANGE(N, offset, size, group)                             \
    ndrange_t range = {N};                                        \
    for (int at = 0; at < N; at++) {                              \
        range.globalWorkOffset[at] = offset;                      \
        range.globalWorkSize[at] = size;                          \
        range.localWorkSize[at] = group;                          \
    }                                                             \
    return range;
#define RANGES(N, T, AT)                                                              \
    BUILTIN ndrange_t ndrange_##N##D(T size) { RANGE(N, 0, size AT, 0) }              \
    BUILTIN ndrange_t ndrange_##N##D(T size, T group) { RANGE(N, 0, size AT, group AT) } \
    BUILTIN ndrange_t ndrange_##N##D(T offset, T size, T group) {                     \
        RANGE(N, offset AT, size AT, group AT)                                        \
    }
RANGES(1, size_t, )
RANGES(2, const size_t *, [at])
RANGES(3, const size_t *, [at])
