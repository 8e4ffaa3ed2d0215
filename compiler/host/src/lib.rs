//! The fixed table of host functions that kernels call.
