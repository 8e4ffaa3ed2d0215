//! The `mapping` check: what the host may see of a context's memory, and the commands that clash.
//!
//! The host's writes are found by comparing digests, so the check needs no signal handler. It
//! cannot see the host's reads.

use std::collections::HashSet;
use std::hash::Hasher;
use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use crate::block::Block;

/// Whether the `mapping` check is on.
#[inline]
pub(crate) fn is_checked() -> bool {
    ferrocl_system::settings::get().checks.mapping
}

/// Whether it matters which memory commands use: for the check, or because the device has its own.
#[inline]
pub fn is_followed() -> bool {
    is_checked() || ferrocl_device::profile::get().has_separate_memory()
}

/// Whether commands must be able to list their memory: as above, or for the `order` check or shaking.
#[inline]
pub(crate) fn is_listed() -> bool {
    let settings = ferrocl_system::settings::get();
    is_followed() || settings.checks.order || settings.shake.is_some()
}

/// What a command does with some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Writes,
    /// It may read or write any of them, as a kernel does with its argument.
    Unknown,
}

/// Bytes that a command uses.
#[derive(Clone)]
pub struct Use {
    /// Their addresses.
    pub(crate) block: Block,
    /// The address at which their object starts.
    pub(crate) origin: usize,
    pub(crate) effect: Effect,
    /// Whether they are the device's, and not the host's end of a transfer.
    pub(crate) is_on_device: bool,
    /// What reports call the user, such as `argument 0 ('x') of kernel 'k'`.
    pub(crate) user: String,
}

impl Use {
    /// The device's bytes that a map or its unmap hands over.
    pub(crate) fn of_map(origin: usize, block: Block, mode: MapMode) -> Self {
        let effect = if mode == MapMode::Read { Effect::Reads } else { Effect::Writes };
        Self { block, origin, effect, is_on_device: true, user: String::new() }
    }

    /// Memory of the host's that a command may change.
    pub(crate) fn of_host(block: Block) -> Self {
        let (origin, effect) = (block.offset(), Effect::Unknown);
        Self { block, origin, effect, is_on_device: false, user: String::new() }
    }

    /// For a command that may change any memory.
    pub(crate) fn anywhere() -> Self {
        Self::of_host(Block::linear(0, isize::MAX as usize).expect("the size is the largest"))
    }
}

/// What a map is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapMode {
    Read,
    Write,
    /// Writing, with no need of the old contents.
    Overwrite,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// There is no rule to check.
    Idle,
    MappedForWriting,
    /// With the digest of the host's bytes, unless something may rightly change those.
    MappedForReading(Option<u64>),
    /// The host has a copy of its own with this digest, and no map is open.
    Unmapped(u64),
}

/// The same bytes at the device's addresses and at the host's, which may be equal.
struct Region {
    device: Block,
    host: Block,
    /// Unless it is [`State::Idle`], both blocks are valid.
    state: Mutex<State>,
}

impl Region {
    fn set(&self, state: State) {
        *self.state.lock() = state;
    }
}

/// # Safety
/// The block's addresses are valid.
pub(crate) unsafe fn digest(block: &Block) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    for row in block.each_row() {
        let start = std::ptr::with_exposed_provenance(row.start);
        // SAFETY: the caller's promise.
        hasher.write(unsafe { std::slice::from_raw_parts(start, row.len()) });
    }
    hasher.finish()
}

/// A region that is watched for as long as this lives.
pub(crate) struct View(Arc<Region>);

impl Drop for View {
    fn drop(&mut self) {
        self.release();
    }
}

impl View {
    /// From now on the host must leave its copy alone.
    pub fn seal(&self) {
        // SAFETY: promised to `Views::add`.
        self.0.set(State::Unmapped(unsafe { digest(&self.0.host) }));
    }

    pub fn release(&self) {
        self.0.set(State::Idle);
    }

    /// Notes that the host gives a map back, after which it may free its memory. Gives a report if
    /// the map was for reading, and the host has written through it.
    pub fn give_back(&self, function: &str) -> Option<String> {
        let mut state = self.0.state.lock();
        let State::MappedForReading(before) = &mut *state else { return None };
        let before = before.take()?;
        // SAFETY: promised to `Views::add`.
        (unsafe { digest(&self.0.host) } != before).then(|| {
            let size = self.0.host.size();
            format!("{function}: the host has written through a map of {size} bytes that is only for reading")
        })
    }
}

/// A region that is mapped for reading and that a kernel may write, with its digest beforehand.
pub(crate) struct Suspect<'a>(Arc<Region>, u64, &'a Use);

impl Suspect<'_> {
    /// Gives a report if the kernel has written to the region.
    pub fn verdict(self) -> Option<String> {
        let Self(region, before, Use { user, .. }) = self;
        let mut state = region.state.lock();
        // SAFETY: the region is not idle.
        let has_changed = *state != State::Idle && unsafe { digest(&region.device) } != before;
        has_changed.then(|| {
            *state = State::MappedForReading(None);
            format!("{user} is written while it is mapped for reading")
        })
    }
}

/// The watched regions of one context.
#[derive(Default)]
pub struct Views {
    regions: Mutex<Vec<Weak<Region>>>,
    reported: Mutex<HashSet<(u32, String)>>,
}

impl Views {
    /// Starts to watch a region, if the check is on.
    ///
    /// # Safety
    /// Both blocks hold addresses that stay valid while the view is mapped or sealed.
    pub(crate) unsafe fn add(&self, device: Block, host: Block) -> Option<View> {
        is_checked().then(|| {
            let region = Arc::new(Region { device, host, state: Mutex::new(State::Idle) });
            let mut regions = self.regions.lock();
            regions.retain(|region| region.strong_count() > 0);
            regions.push(Arc::downgrade(&region));
            View(region)
        })
    }

    fn all(&self) -> Vec<Arc<Region>> {
        self.regions.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Whether this is the first time in this round that a report is made.
    pub(crate) fn is_new(&self, report: &str) -> bool {
        self.reported.lock().insert((ferrocl_system::report::round(), report.into()))
    }

    /// Notes that a map has been made, and its bytes are the host's.
    pub(crate) fn begin_map(&self, View(own): &View, mode: MapMode) {
        let mut is_written = mode != MapMode::Read;
        for other in self.all().iter().filter(|other| other.host.overlaps(&own.host)) {
            let mut state = other.state.lock();
            match *state {
                State::MappedForWriting => is_written = true,
                State::MappedForReading(_) if mode != MapMode::Read => {
                    *state = State::MappedForReading(None);
                }
                _ => {}
            }
        }
        own.set(match mode {
            MapMode::Read => {
                // SAFETY: promised to `add`.
                State::MappedForReading((!is_written).then(|| unsafe { digest(&own.host) }))
            }
            _ => State::MappedForWriting,
        });
    }

    /// Checks a command that is about to run. Gives its reports, and what to check once it has run.
    pub(crate) fn check<'a>(&self, uses: &'a [Use]) -> (Vec<String>, Vec<Suspect<'a>>) {
        let (mut reports, mut suspects) = (Vec::new(), Vec::new());
        for region in self.all() {
            for used @ Use { block, effect, is_on_device, user, .. } in uses {
                if !block.overlaps(if *is_on_device { &region.device } else { &region.host }) {
                    continue;
                }
                let mut state = region.state.lock();
                match (*state, is_on_device, effect) {
                    (State::MappedForWriting, true, _) => {
                        reports.push(format!("{user} is used while it is mapped for writing"));
                    }
                    (State::MappedForReading(_), true, Effect::Writes) => {
                        *state = State::MappedForReading(None);
                        reports.push(format!("{user} is written while it is mapped for reading"));
                    }
                    (State::MappedForReading(_), true, Effect::Unknown) => {
                        // SAFETY: the region is not idle.
                        let before = unsafe { digest(&region.device) };
                        suspects.push(Suspect(region.clone(), before, used));
                    }
                    (State::Unmapped(before), true, Effect::Unknown)
                        // SAFETY: the region is not idle.
                        if unsafe { digest(&region.host) } != before =>
                    {
                        *state = State::Idle;
                        reports.push(format!(
                            "{user} lacks what the host has written to its memory while that was not mapped"
                        ));
                    }
                    // A map is the usual way to get pinned memory for a transfer, and a transfer
                    // to or from `host_ptr` is the other way to bring the two copies into line.
                    (State::MappedForReading(_), false, Effect::Writes) => {
                        *state = State::MappedForReading(None);
                    }
                    (State::Unmapped(_), false, _) => *state = State::Idle,
                    _ => {}
                }
            }
        }
        (reports, suspects)
    }
}
