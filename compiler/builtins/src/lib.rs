//! The built-in function library and its linker.
