//! SPIR-V to our IR.
