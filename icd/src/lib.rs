//! The OpenCL C API.
