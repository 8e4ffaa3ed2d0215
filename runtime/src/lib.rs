//! Objects, memory, the event graph and the scheduler.
//!
//! Objects are shared through `Arc`. The API layer has checked arguments against the
//! specification before they arrive here; flags and command types are only kept for it.

mod block;
mod callback;
pub mod capacity;
mod command;
pub mod command_buffer;
pub mod compiler;
mod context;
mod device;
mod error;
mod event;
pub mod heap;
mod host_event;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod nd_range;
mod object;
pub mod order;
pub mod pool;
pub mod program;
mod queue;
mod queue_list;
mod replay;
mod sampler;
pub mod scheduler;
mod stamp;
mod stopwatch;
mod touch;
pub mod unfinished;
pub mod views;
mod watched;

pub use command::Command;
pub use context::{Context, Listener};
pub use device::Device;
pub use error::{Code, Error, Reason, Result};
pub use event::{Event, Status};
pub use ferrocl_system::{fork, machine, process};
pub use memory::Memory;
pub use object::{Destructors, Header};
pub use queue::{Order, Queue, Request};
pub use sampler::{Addressing, Sampler};
pub use scheduler::Scheduler;
pub use stopwatch::{Stage, Stopwatch};
pub use watched::Watched;
