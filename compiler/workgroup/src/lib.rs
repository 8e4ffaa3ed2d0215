//! Turns a kernel into a function that runs work-groups: barriers and vectorisation.
#![forbid(unsafe_code)]

mod assumptions;

pub use assumptions::{Goal, Specialisation, Target};
