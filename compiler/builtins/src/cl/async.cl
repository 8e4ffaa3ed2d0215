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

// The distances between lines and between planes count elements.
void __ferrocl_async_box_copy(char *to, const char *from, size_t size, size_t columns, size_t lines,
                              size_t planes, size_t from_line, size_t from_plane, size_t to_line,
                              size_t to_plane) {
    if (!SELDOM(__ferrocl_local_linear_id() == 0)) return;
    for (size_t plane = 0; plane < planes; plane++)
        for (size_t line = 0; line < lines; line++)
            __builtin_memcpy(to + (plane * to_plane + line * to_line) * size,
                             from + (plane * from_plane + line * from_line) * size, columns * size);
}

BUILTIN event_t async_work_group_copy_3D3D(void *to, size_t to_offset, const void *from,
                                           size_t from_offset, size_t size, size_t columns,
                                           size_t lines, size_t planes, size_t from_line,
                                           size_t from_plane, size_t to_line, size_t to_plane,
                                           event_t event) {
    __ferrocl_async_box_copy((char *)to + to_offset * size, (const char *)from + from_offset * size,
                             size, columns, lines, planes, from_line, from_plane, to_line, to_plane);
    return event;
}

BUILTIN event_t async_work_group_copy_2D2D(void *to, size_t to_offset, const void *from,
                                           size_t from_offset, size_t size, size_t columns,
                                           size_t lines, size_t from_line, size_t to_line,
                                           event_t event) {
    return async_work_group_copy_3D3D(to, to_offset, from, from_offset, size, columns, lines, 1,
                                      from_line, 0, to_line, 0, event);
}

// One work-item makes all the copies, so they are in order already.
BUILTIN void async_work_group_copy_fence(cl_mem_fence_flags flags) {}

BUILTIN void wait_group_events(int count, event_t *events) { __ferrocl_barrier(); }
