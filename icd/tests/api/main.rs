//! Tests of the built library through the system's ICD loader.
//!
//! Build first: the tests load `libferrocl.so` and its helper from the same target folder.

#[macro_use]
pub mod harness;

mod back_ends;
mod binary;
mod buffers;
mod builtins;
mod cache;
mod checks;
mod command_buffers;
mod cxx;
mod device_enqueue;
mod events;
mod generic_pointers;
mod guest;
mod habits;
mod image_objects;
mod kernel;
mod languages;
mod launch;
mod launch_facts;
mod lowering;
mod math;
mod misuse;
mod pitfalls;
mod platform;
mod profiles;
mod program;
mod rules;
mod scheduling;
mod semantics;
mod separate_memory;
mod shaking;
mod shared_memory;
mod spirv;
mod tiers;
mod warps;
