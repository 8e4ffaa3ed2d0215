//! The memory that line stubs, their assembly code and debuggers share.

/// What an unwinder finds as the caller of the kernel's real code: the stub of the latest probe.
#[repr(C)]
pub(crate) struct Link {
    pub(crate) record: *mut Record,
    pub(crate) return_address: usize,
}

/// The start of a work-item's memory. The frames of its functions follow, callees before their
/// callers, and each ends with a return address.
#[repr(C)]
pub struct Record {
    pub(crate) link: *mut Link,
    /// The top of the frame of `call_kernel`.
    pub outer_frame: usize,
    pub(crate) stubs: usize,
    /// The second jump of the stub where the work-item is, and the return address of `run_line`.
    /// lldb would ignore that function's unwind table if this were one of the first two words.
    pub(crate) position: usize,
    /// The global, local and group ids.
    pub ids: [u64; 9],
}

/// A call of a kernel's entry function, with the records of one work-group on the stack.
#[repr(C)]
pub struct Call {
    pub(crate) entry: *const u8,
    pub(crate) stubs: usize,
    pub(crate) record_bytes: usize,
    pub(crate) stack_bytes: usize,
    pub(crate) link: *mut Link,
    pub(crate) outer_frame: usize,
}
