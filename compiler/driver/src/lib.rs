//! What the runtime calls to build and run kernels: options, tiers, cache and binaries.

pub mod capabilities;
pub mod limits;
pub mod settings;

pub use ferrocl_host as host;
pub use ferrocl_ir as ir;
