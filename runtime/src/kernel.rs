//! Kernels and their arguments.
