// Async copies. The group's first work-item copies at once, and waiting is a barrier.
#include "library.h"

void __ferrocl_async_copy(char *to, const char *from, size_t count, size_t size) {
    if (SELDOM(__ferrocl_local_linear_id() == 0)) __builtin_memcpy(to, from, count * size);
}

void __ferrocl_async_strided_copy(char *to, const char *from, size_t count, size_t size,
                                  size_t to_stride, size_t from_stride) {
    if (!SELDOM(__ferrocl_local_linear_id() == 0)) return;
    for (size_t index = 0; index < count; index++)
        __builtin_memcpy(to + index * to_stride * size, from + index * from_stride * size, size);
}

BUILTIN void wait_group_events(int count, event_t *events) { __ferrocl_barrier(); }
