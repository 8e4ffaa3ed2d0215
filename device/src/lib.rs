//! What the device is: its capabilities, limits, profiles and image formats.
//!
//! These are facts, kept in tables. Queries, argument checks and the compiler's flags derive from
//! them.

pub mod capabilities;
pub mod image;
pub mod limits;
pub mod profile;
