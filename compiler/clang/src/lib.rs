//! OpenCL C to our IR, through clang and LLVM IR.
