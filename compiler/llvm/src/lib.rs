//! Checked wrappers of LLVM's C API, for the importer and the optimising back end.
//!
//! A release build of LLVM checks nothing, so these wrappers do. A safe function panics where LLVM
//! would have undefined behaviour:
//!
//! - [`Val`], [`Ty`] and [`BasicBlock`] are handles that cannot leave their thread. All of them
//!   expire when something may have been freed: when instructions are deleted, passes run or the
//!   [`Context`] is dropped. A thread has one context at a time.
//! - A method that applies to one class of value or type checks the class.
//! - The [`Builder`] checks the types of operands.
//! - Code generation runs LLVM's verifier first. Running passes does not, and is `unsafe`.

/// Calls LLVM with checked handles and with slices.
macro_rules! llvm {
    ($($body:tt)*) => {
        // SAFETY: a handle gives its pointer only while it is live, the code before has checked the
        // classes and ranges that the call needs, and each pointer with a length is from a slice.
        unsafe { $($body)* }
    };
}

mod attribute;
mod builder;
mod debug;
mod edit;
mod handle;
mod instruction;
mod machine;
mod types;
mod unit;
mod value;

pub use attribute::Attribute;
pub use builder::Builder;
pub use debug::DebugInfo;
pub use handle::{BasicBlock, Ty, Val};
pub use machine::{TargetMachine, initialise};
pub use types::Shape;
pub use unit::{Context, Unit};
pub use value::constant_vector;

/// The shared library of LLVM that this crate was built against.
pub const LIBRARY: &str = env!("LLVM_LIBRARY");

/// The major, minor and patch numbers of the LLVM in this process.
pub fn version() -> [u32; 3] {
    let [mut major, mut minor, mut patch] = [0; 3];
    llvm!(llvm_sys::core::LLVMGetVersion(&mut major, &mut minor, &mut patch));
    [major, minor, patch]
}
