// Built-ins whose work the host does: printf, clocks, address spaces and pipes.
#include "collective.h"

int __ferrocl_host_printf(void *launch, constant char *format, const void *arguments, uint count);
ulong __ferrocl_host_clock(void);
uint __ferrocl_host_space(const void *pointer);

int __ferrocl_printf(constant char *format, const void *arguments, uint count) {
    return __ferrocl_host_printf(__ferrocl_launch(), format, arguments, count);
}

void __ferrocl_host_assert_fail(void *launch, const char *condition, const char *file, uint line,
                                const char *function, const size_t *global_id);

void __ferrocl_assert_fail(const char *condition, const char *file, uint line, const char *function) {
    size_t id[3] = {__ferrocl_global_id_0(), __ferrocl_global_id_1(), __ferrocl_global_id_2()};
    __ferrocl_host_assert_fail(__ferrocl_launch(), condition, file, line, function, id);
}

#define CLOCK(scope)                                                            \
    BUILTIN ulong clock_read_##scope(void) { return __ferrocl_host_clock(); }   \
    BUILTIN uint2 clock_read_hilo_##scope(void) { return as_uint2(__ferrocl_host_clock()); }
CLOCK(device) CLOCK(work_group) CLOCK(sub_group)

// As `Space` in `ferrocl_support`.
enum { GLOBAL, LOCAL, PRIVATE };

void *__to_global(void *pointer) { return __ferrocl_host_space(pointer) == GLOBAL ? pointer : NULL; }
void *__to_local(void *pointer) { return __ferrocl_host_space(pointer) == LOCAL ? pointer : NULL; }
void *__to_private(void *pointer) { return __ferrocl_host_space(pointer) == PRIVATE ? pointer : NULL; }

BUILTIN cl_mem_fence_flags get_fence(void *pointer) {
    return __ferrocl_host_space(pointer) == LOCAL ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}

// A reservation is the position of its first packet, or all ones. Clang passes the packet's size
// and alignment to every function.
typedef struct ocl_reserveid *Reservation;
#define PACKET uint size, uint alignment

// As `End` in `ferrocl_support`.
enum { END_read, END_write };

ulong __ferrocl_host_pipe_reserve(void *queue, uint end, uint count);
void __ferrocl_host_pipe_commit(void *queue, uint end, ulong reservation);
int __ferrocl_host_pipe_move(void *queue, uint end, ulong reservation, uint index, void *packet,
                             uint size);
uint __ferrocl_host_pipe_length(void *queue);
uint __ferrocl_host_pipe_capacity(void *queue);

BUILTIN bool is_valid_reserve_id(Reservation id) { return (ulong)id != ULONG_MAX; }

// The first work-item of a work-group or sub-group acts for all of it.
#define SHARED_END(end, group, id, wait)                                                 \
    Reservation __##group##_reserve_##end##_pipe(void *queue, uint count, PACKET) {      \
        ulong first = 0;                                                                 \
        if (id == 0) first = __ferrocl_host_pipe_reserve(queue, END_##end, count);       \
        return (Reservation)group##_broadcast(first, 0);                                 \
    }                                                                                    \
    void __##group##_commit_##end##_pipe(void *queue, Reservation first, PACKET) {       \
        wait;                                                                            \
        if (id == 0) __ferrocl_host_pipe_commit(queue, END_##end, (ulong)first);         \
    }

#define PIPE_END(end, access)                                                                     \
    Reservation __reserve_##end##_pipe(void *queue, uint count, PACKET) {                         \
        return (Reservation)__ferrocl_host_pipe_reserve(queue, END_##end, count);                 \
    }                                                                                             \
    void __commit_##end##_pipe(void *queue, Reservation first, PACKET) {                          \
        __ferrocl_host_pipe_commit(queue, END_##end, (ulong)first);                               \
    }                                                                                             \
    int __##end##_pipe_4(void *queue, Reservation first, uint index, void *packet, PACKET) {      \
        return __ferrocl_host_pipe_move(queue, END_##end, (ulong)first, index, packet, size);     \
    }                                                                                             \
    int __##end##_pipe_2(void *queue, void *packet, PACKET) {                                     \
        ulong first = __ferrocl_host_pipe_reserve(queue, END_##end, 1);                           \
        int status = __ferrocl_host_pipe_move(queue, END_##end, first, 0, packet, size);          \
        __ferrocl_host_pipe_commit(queue, END_##end, first);                                      \
        return status;                                                                            \
    }                                                                                             \
    uint __get_pipe_num_packets_##access(void *queue, PACKET) {                                   \
        return __ferrocl_host_pipe_length(queue);                                                 \
    }                                                                                             \
    uint __get_pipe_max_packets_##access(void *queue, PACKET) {                                   \
        return __ferrocl_host_pipe_capacity(queue);                                               \
    }                                                                                             \
    SHARED_END(end, work_group, __ferrocl_local_linear_id(), __ferrocl_barrier())                 \
    SHARED_END(end, sub_group, lane(), __ferrocl_ballot(true))
PIPE_END(read, ro)
PIPE_END(write, wo)
