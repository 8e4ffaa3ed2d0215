//! The host functions of `enqueue.cl`, through which a running kernel enqueues others.
//!
//! They only decode their operands. What a launch's children are is up to its [`DeviceQueue`].

use std::panic::{AssertUnwindSafe, catch_unwind};

use ferrocl_device::profile;
use ferrocl_ir::abi;
use ferrocl_monitor::Tracing;
use ferrocl_support::LaunchState;

use super::geometry::Range;

const ENQUEUE_FAILURE: i32 = -101;
const NULL_EVENT: EventHandle = u64::MAX;

/// The bits of a `clk_event_t`. None is used twice, and neither 0 nor `CLK_NULL_EVENT` is used.
pub type EventHandle = u64;

/// A block that a kernel enqueues.
pub struct BlockCall<'a> {
    pub block: u64,
    pub range: Range,
    /// The block's captured values.
    pub literal: &'a [u8],
    pub literal_alignment: u32,
    pub local_sizes: &'a [u64],
}

/// What a running kernel can ask of the device. `None` is a refusal.
pub trait DeviceQueue: Sync {
    /// What `get_default_queue` gives.
    fn default_queue(&self) -> usize;

    /// Enqueues a block, or with `None` a marker. The handle is 0 unless one is wanted.
    fn enqueue(
        &self,
        call: Option<BlockCall>,
        waits: &[EventHandle],
        wants_handle: bool,
    ) -> Option<EventHandle>;

    fn max_group_size(&self, block: u64) -> Option<u64>;

    fn local_size(&self, block: u64, range: &Range) -> Option<[u64; 3]>;

    fn create_user_event(&self) -> Option<EventHandle>;

    /// Changes the number of references to an event.
    fn count(&self, event: EventHandle, change: i32) -> Option<()>;

    fn set_user_event(&self, event: EventHandle, status: i32) -> Option<()>;

    /// Has an event's two durations written to `address` once it is complete.
    ///
    /// # Safety
    /// The address is that of two words of global memory.
    unsafe fn capture_times(&self, event: EventHandle, address: usize) -> Option<()>;
}

/// What [`abi::Launch::host`] points to.
#[repr(C)]
pub struct Host<'a> {
    /// First, as the support library's functions know only this.
    pub state: LaunchState,
    /// There is one if the program has blocks.
    pub queue: Option<&'a dyn DeviceQueue>,
    /// There is one under the `order` check.
    pub tracing: Option<Tracing<'a>>,
}

#[repr(C)]
struct NdRange {
    dimensions: u32,
    offset: [u64; 3],
    global: [u64; 3],
    local: [u64; 3],
}

impl NdRange {
    fn range(&self) -> Option<Range> {
        let dimensions = Some(self.dimensions).filter(|count| (1..=3).contains(count))?;
        let used = |values: [u64; 3], rest| {
            std::array::from_fn(|at| if at < dimensions as usize { values[at] } else { rest })
        };
        let local = (self.local[0] != 0).then(|| used(self.local, 1));
        Some(Range {
            dimensions,
            offset: used(self.offset, 0),
            global: used(self.global, 1),
            local,
        })
    }
}

/// The operands of an enqueue. A marker has no range.
#[repr(C)]
struct Request<'a> {
    queue: usize,
    waits: *const EventHandle,
    event: *mut EventHandle,
    block: u64,
    range: Option<&'a NdRange>,
    literal: *const u8,
    local_sizes: *const u64,
    wait_count: u32,
    literal_size: u32,
    literal_alignment: u32,
    local_count: u32,
}

/// A list, which is null only if it is empty.
///
/// # Safety
/// Unless it is null, `start` leads to `count` items that outlive the result.
unsafe fn items<'a, T>(start: *const T, count: u32) -> Option<&'a [T]> {
    match count {
        0 => Some(&[]),
        _ if start.is_null() => None,
        // SAFETY: the caller's promise.
        _ => Some(unsafe { std::slice::from_raw_parts(start, count as usize) }),
    }
}

/// Calls `body` with the running kernel's queue, if it has one. A panic gives `None`.
fn with_queue<T>(launch: &Running, body: impl FnOnce(&dyn DeviceQueue) -> Option<T>) -> Option<T> {
    // SAFETY: as `Running` says.
    let queue = unsafe { &*launch.0.host.cast::<Host>() }.queue?;
    catch_unwind(AssertUnwindSafe(|| body(queue))).ok().flatten()
}

/// A launch that is calling us, and whose `host` is therefore a live [`Host`].
#[repr(transparent)]
struct Running(abi::Launch);

/// The address of a host function of this module, by its whole name.
pub fn lookup(name: &str) -> Option<usize> {
    let address = match name.strip_prefix(abi::HOST_PREFIX)?.strip_prefix("enqueue_")? {
        "block_group_items" => block_group_items as *const u8,
        "block_group_multiple" => block_group_multiple as *const u8,
        "block_group_size" => block_group_size as *const u8,
        "block_sub_group_size" => block_sub_group_size as *const u8,
        "command" => enqueue as *const u8,
        "default_queue" => default_queue as *const u8,
        "event_count" => event_count as *const u8,
        "event_create" => event_create as *const u8,
        "event_profile" => event_profile as *const u8,
        "event_set" => event_set as *const u8,
        _ => return None,
    };
    Some(address as usize)
}

extern "C" fn default_queue(launch: &Running) -> usize {
    with_queue(launch, |queue| Some(queue.default_queue())).unwrap_or(0)
}

/// # Safety
/// The request's pointers are null, or lead to as many items as it says.
unsafe extern "C" fn enqueue(launch: &Running, request: &Request) -> i32 {
    let call = |range: &NdRange| {
        Some(BlockCall {
            block: request.block,
            range: range.range()?,
            // SAFETY: the caller's promise.
            literal: unsafe { items(request.literal, request.literal_size) }?,
            literal_alignment: request.literal_alignment,
            // SAFETY: the caller's promise.
            local_sizes: unsafe { items(request.local_sizes, request.local_count) }?,
        })
    };
    let enqueue = |queue: &dyn DeviceQueue| {
        // All device queues are alike, and are only told from null.
        (request.queue != 0).then_some(())?;
        let call = request.range.map_or(Some(None), |range| call(range).map(Some))?;
        // SAFETY: the caller's promise.
        let waits = unsafe { items(request.waits, request.wait_count) }?;
        let handle = queue.enqueue(call, waits, !request.event.is_null())?;
        if !request.event.is_null() {
            // SAFETY: the caller's promise. The list of events, which may overlap, is done with.
            unsafe { request.event.write(handle) };
        }
        Some(0)
    };
    with_queue(launch, enqueue).unwrap_or(ENQUEUE_FAILURE)
}

extern "C" fn block_group_size(launch: &Running, block: u64) -> u32 {
    with_queue(launch, |queue| queue.max_group_size(block)).unwrap_or(0) as u32
}

extern "C" fn block_group_items(launch: &Running, block: u64, range: &NdRange) -> u64 {
    let size = with_queue(launch, |queue| queue.local_size(block, &range.range()?));
    size.map_or(0, |size| size.iter().product())
}

extern "C" fn block_group_multiple() -> u32 {
    profile::get().limits.group_multiple as u32
}

extern "C" fn block_sub_group_size() -> u32 {
    profile::get().warps.map_or(abi::SUB_GROUP_SIZE, |warps| warps.size)
}

extern "C" fn event_create(launch: &Running) -> EventHandle {
    with_queue(launch, |queue| queue.create_user_event()).unwrap_or(NULL_EVENT)
}

extern "C" fn event_count(launch: &Running, event: EventHandle, change: i32) -> u32 {
    with_queue(launch, |queue| queue.count(event, change)).is_some().into()
}

extern "C" fn event_set(launch: &Running, event: EventHandle, status: i32) {
    with_queue(launch, |queue| queue.set_user_event(event, status));
}

/// # Safety
/// `times` is null, or the address of two words of global memory.
unsafe extern "C" fn event_profile(launch: &Running, event: EventHandle, times: usize) {
    if times != 0 {
        // SAFETY: the caller's promise.
        with_queue(launch, |queue| unsafe { queue.capture_times(event, times) });
    }
}
