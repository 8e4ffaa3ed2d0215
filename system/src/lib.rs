//! What Ferrocl needs of the process that it lives in: settings, the log, reports, traces, threads
//! and forks. Every other crate may use it, and it knows none of them.

mod address_space;
pub mod append_map;
pub mod debugger;
pub mod fork;
pub mod helper;
pub mod library;
pub mod machine;
pub mod pattern;
pub mod process;
pub mod report;
pub mod running;
pub mod seed_notice;
pub mod settings;
pub mod shaking;
pub mod stdout;
pub mod supervise;
pub mod suppress;
pub mod suppression_file;
pub mod symbols;
pub mod sync;
pub mod tally;
pub mod trace;

pub use ferrocl_cpu as cpu;
