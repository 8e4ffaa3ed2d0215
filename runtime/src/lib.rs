//! Objects, memory, the event graph and the scheduler.
