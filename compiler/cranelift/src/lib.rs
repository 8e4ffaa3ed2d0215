//! The Cranelift back end: the tier for latency.
