//! Tests of the built library through the system's ICD loader.
//!
//! Build first: the tests load `libferrocl.so` and its helper from the same target folder.

#[macro_use]
pub mod harness;

mod buffers;
mod builtins;
mod command_buffers;
mod events;
mod guest;
mod image_objects;
mod lowering;
mod math;
mod platform;
mod shared_memory;
