//! The kernels that run the blocks of device-side enqueue.
//!
//! Our IR has no addresses of functions. Such a kernel has a number instead, which is in its name
//! and which the code that enqueues it passes as a pointer. The host API does not list it.

use std::hash::{DefaultHasher, Hash, Hasher};

use ferrocl_ir::{Argument, ArgumentKind, Kernel, Name, Space};

const PREFIX: &str = "__ferrocl_block_";

/// The name for a block. `identity` must tell it from the blocks of other translation units too.
pub fn name(identity: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    format!("{PREFIX}{:016x}", hasher.finish())
}

/// The number of a block's kernel; `None` for any other name.
pub fn number(name: &str) -> Option<u64> {
    u64::from_str_radix(name.strip_prefix(PREFIX)?, 16).ok()
}

/// A kernel whose parameters are the address of the captured values and then local memory.
pub fn kernel(name: Name, parameters: usize) -> Kernel {
    let argument = |position| Argument {
        name: String::new(),
        type_name: "void*".into(),
        aliased_type: None,
        kind: ArgumentKind::Pointer(if position == 0 { Space::Global } else { Space::Local }),
        access: Default::default(),
        qualifiers: Default::default(),
        max_byte_offset: None,
    };
    Kernel { name, arguments: (0..parameters).map(argument).collect(), ..Kernel::default() }
}
