//! Tests of the built library through the system's ICD loader.
//!
//! Build first: the tests load `libferrocl.so` and its helper from the same target folder.

#[macro_use]
pub mod harness;

mod builtins;
mod lowering;
mod platform;
