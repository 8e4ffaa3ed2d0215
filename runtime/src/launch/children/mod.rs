//! Device-side enqueue: the host functions of `enqueue.cl`, and the loop that runs child kernels.
//!
//! Children run one after another once their parent has run, each on all threads, and the host's
//! command ends with the last of them. So all device queues are alike, and are only told from null.

mod graph;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use ferrocl_device::limits;
use ferrocl_ir::abi;
use ferrocl_support::LaunchState;
use ferrocl_system::log;
use ferrocl_system::sync::{Mutex, MutexGuard};
use graph::{Event, Graph};
use rustc_hash::FxHashMap;

use crate::launch::{Arguments, Dispatch, Kernel, LaunchError, Range, Reach, Threads};
use ferrocl_monitor::Report;

const ENQUEUE_FAILURE: i32 = -101;
const NULL_EVENT: Event = u64::MAX;

/// The kernels of a program's blocks, by the numbers in their names.
pub type Blocks = FxHashMap<u64, Arc<Kernel>>;

/// What [`abi::Launch::host`] points to.
#[repr(C)]
pub struct Host<'a> {
    /// First, as the host crate's functions know only this.
    pub state: LaunchState,
    /// The running command, if its program has blocks.
    command: Option<(&'a Family<'a>, Event)>,
}

impl Default for Host<'_> {
    fn default() -> Self {
        let state = LaunchState::new(ferrocl_device::profile::get().limits.printf_bytes as usize);
        Self { state, command: None }
    }
}

/// A launch from the host, and its descendants.
struct Family<'a> {
    blocks: &'a Blocks,
    default_queue: usize,
    threads: usize,
    graph: Mutex<Graph<Child>>,
}

struct Child {
    launch: Dispatch,
    /// Holds the copy of the block's captured values that the launch points to.
    _literal: Vec<u8>,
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
    waits: *const Event,
    event: *mut Event,
    block: u64,
    range: Option<&'a NdRange>,
    literal: *const u8,
    local_sizes: *const u64,
    wait_count: u32,
    literal_size: u32,
    literal_alignment: u32,
    local_count: u32,
}

/// Runs a launch and all that it enqueues.
///
/// # Safety
/// As for [`Dispatch::run`].
pub unsafe fn run(
    root: &Dispatch,
    blocks: &Blocks,
    threads: &dyn Threads,
    report: &Report,
) -> Result<(), LaunchError> {
    let graph = Mutex::new(Graph::new());
    let family = Family { blocks, default_queue: root.default_queue, threads: root.threads, graph };
    let run = |launch: &Dispatch, event| {
        let (host, started) =
            (Host { command: Some((&family, event)), ..Host::default() }, Instant::now());
        // SAFETY: a child reaches only what the root could, and its own literal.
        let result = unsafe { launch.run_alone(threads, &host, report) };
        family.change(|graph| graph.finish(event, result.is_err(), Some(started)));
        result
    };
    run(root, Graph::<Child>::ROOT)?;
    let mut result = Ok(());
    while let Some((event, child)) = family.change(Graph::take_ready) {
        result = result.and(run(&child.launch, event));
    }
    result?;
    if family.graph().has_succeeded() { Ok(()) } else { Err(LaunchError::Child) }
}

impl Family<'_> {
    fn graph(&self) -> MutexGuard<'_, Graph<Child>> {
        self.graph.lock()
    }

    /// Changes the graph, and writes the profiling times that this makes known.
    fn change<T>(&self, change: impl FnOnce(&mut Graph<Child>) -> T) -> T {
        let mut graph = self.graph();
        let result = change(&mut graph);
        for (address, durations) in graph.captured.drain(..) {
            // SAFETY: a kernel gave the address of global memory for two words.
            unsafe {
                std::ptr::with_exposed_provenance_mut::<[u64; 2]>(address)
                    .write_unaligned(durations)
            };
        }
        result
    }

    /// The arguments of a block's kernel: the address of its literal, and local memory.
    fn arguments(&self, block: u64, literal: usize, local_sizes: &[u64]) -> Option<Arguments> {
        let kernel = self.blocks.get(&block)?;
        let mut arguments = Arguments::new(kernel.clone());
        arguments.set_pointer(0, literal, Reach::Shared(None));
        for position in 1..kernel.signature().arguments.len() {
            arguments.set_local(position, local_sizes.get(position - 1).copied().unwrap_or(0));
        }
        Some(arguments)
    }

    /// # Safety
    /// The request's pointers lead to as many items as it says.
    unsafe fn child(&self, request: &Request, range: &NdRange) -> Option<Child> {
        // SAFETY: the caller's promise.
        let (bytes, local_sizes) = unsafe {
            (
                items(request.literal, request.literal_size)?,
                items(request.local_sizes, request.local_count)?,
            )
        };
        let align = request.literal_alignment.checked_next_power_of_two()? as usize;
        let mut literal = vec![0; bytes.len() + align];
        let start = literal.as_ptr().align_offset(align);
        literal[start..][..bytes.len()].copy_from_slice(bytes);
        let address = literal[start..].as_ptr().expose_provenance();
        let mut arguments = self.arguments(request.block, address, local_sizes)?;
        let launch = Dispatch::new(&mut arguments, &range.range()?, self.threads);
        let launch = launch.inspect_err(|error| log!("a child kernel is refused: {error}")).ok()?;
        (!local_sizes.contains(&0)).then_some(Child { launch, _literal: literal })
    }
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

/// Calls `body` with the running command and its family, if there is one. A panic gives `None`.
fn with_family<T>(launch: &Running, body: impl FnOnce(&Family, Event) -> Option<T>) -> Option<T> {
    // SAFETY: as `Running` says.
    let (family, event) = unsafe { &*launch.0.host.cast::<Host>() }.command?;
    catch_unwind(AssertUnwindSafe(|| body(family, event))).ok().flatten()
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
    with_family(launch, |family, _| Some(family.default_queue)).unwrap_or(0)
}

/// # Safety
/// The request's pointers are null, or lead to as many items as it says.
unsafe extern "C" fn enqueue(launch: &Running, request: &Request) -> i32 {
    let enqueue = |family: &Family, parent| {
        (request.queue != 0).then_some(())?;
        // SAFETY: the caller's promise.
        let (waits, child) = unsafe {
            let child =
                request.range.map_or(Some(None), |range| family.child(request, range).map(Some));
            (items(request.waits, request.wait_count)?, child?)
        };
        let mut graph = family.graph();
        (graph.events() < limits::MAX_DEVICE_EVENTS).then_some(())?;
        let event = graph.enqueue(parent, child, waits)?;
        if !request.event.is_null() {
            graph.count(event, 1);
            // SAFETY: the caller's promise. The list of events, which may overlap, is done with.
            unsafe { request.event.write(event) };
        }
        Some(0)
    };
    with_family(launch, enqueue).unwrap_or(ENQUEUE_FAILURE)
}

extern "C" fn block_group_size(launch: &Running, block: u64) -> u32 {
    with_family(launch, |family, _| family.blocks.get(&block)?.max_group_size().ok()).unwrap_or(0)
        as u32
}

extern "C" fn block_group_items(launch: &Running, block: u64, range: &NdRange) -> u64 {
    let size = with_family(launch, |family, _| {
        family.arguments(block, 0, &[])?.local_size(&range.range()?, family.threads).ok()
    });
    size.map_or(0, |size| size.iter().product())
}

extern "C" fn block_group_multiple() -> u32 {
    limits::PREFERRED_GROUP_MULTIPLE as u32
}

extern "C" fn block_sub_group_size() -> u32 {
    abi::SUB_GROUP_SIZE
}

extern "C" fn event_create(launch: &Running) -> Event {
    let create = |family: &Family, _| {
        let mut graph = family.graph();
        (graph.events() < limits::MAX_DEVICE_EVENTS).then(|| graph.create_user_event())
    };
    with_family(launch, create).unwrap_or(NULL_EVENT)
}

extern "C" fn event_count(launch: &Running, event: Event, change: i32) -> u32 {
    with_family(launch, |family, _| Some(family.graph().count(event, change).into())).unwrap_or(0)
}

extern "C" fn event_set(launch: &Running, event: Event, status: i32) {
    with_family(launch, |family, _| {
        (status <= 0).then(|| family.change(|graph| graph.set_user_event(event, status < 0)))
    });
}

/// # Safety
/// `times` is the address of two words of global memory.
unsafe extern "C" fn event_profile(launch: &Running, event: Event, times: usize) {
    with_family(launch, |family, _| {
        (times != 0).then(|| family.change(|graph| graph.capture(event, times)))
    });
}
