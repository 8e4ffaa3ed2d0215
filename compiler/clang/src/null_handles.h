
// clang 22 crashes when it turns a number into an opaque type, so the importer does that.
#ifdef __opencl_c_device_enqueue
__attribute__((const)) queue_t __ferrocl_handle_queue(ulong) __asm__("__ferrocl_handle_queue");
__attribute__((const)) clk_event_t __ferrocl_handle_event(ulong) __asm__("__ferrocl_handle_event");
#undef CLK_NULL_QUEUE
#undef CLK_NULL_EVENT
#define CLK_NULL_QUEUE __ferrocl_handle_queue(0)
#define CLK_NULL_EVENT __ferrocl_handle_event(ULONG_MAX)
#endif
#ifdef __opencl_c_pipes
__attribute__((const)) reserve_id_t __ferrocl_handle_id(ulong) __asm__("__ferrocl_handle_id");
#undef CLK_NULL_RESERVE_ID
#define CLK_NULL_RESERVE_ID __ferrocl_handle_id(ULONG_MAX)
#endif
