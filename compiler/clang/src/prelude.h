// What OpenCL C has beyond clang's base header and its table of built-in functions.

#if __OPENCL_C_VERSION__ < CL_VERSION_1_2 && !defined(__OPENCL_CPP_VERSION__)
int printf(__constant const char *, ...);
#endif
