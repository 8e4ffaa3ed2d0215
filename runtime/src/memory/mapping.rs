//! Maps of buffers and images: those that are open, and the commands that begin and end them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use super::{Block, HostPointer, Memory, Place, Transfer};
use crate::views::{self, MapMode, Use, View};
use crate::{Command, Result, Scheduler, error};

#[derive(Default)]
pub(super) struct Mappings {
    open: Mutex<Vec<Mapping>>,
    /// In an object that has no parent: the claims of its maps and of those of the objects on it.
    claims: Mutex<Vec<Weak<Block>>>,
}

/// A map whose unmap has not been enqueued.
struct Mapping {
    address: usize,
    /// The addresses that it has to itself, until it is unmapped or its object is gone.
    claim: Option<Arc<Block>>,
    /// Its own region, and those of other maps at this address that end with it.
    regions: Vec<Arc<MappedRegion>>,
}

/// What the commands of one map share, if they have anything to copy or to check.
struct MappedRegion {
    /// Within the object.
    block: Block,
    mode: MapMode,
    /// Where the host sees the object's first byte.
    host: HostPointer,
    view: Option<View>,
    /// Whether the map has run and has not been ended. A cancelled map has nothing to copy back.
    is_active: AtomicBool,
}

impl MappedRegion {
    fn host_addresses(&self) -> Block {
        self.block.shifted(self.host.0.expose_provenance())
    }

    /// Lists the region for a command that hands it over. The host's copy may change meanwhile.
    fn list(&self, memory: &Memory, hands_over: bool, uses: &mut Vec<Use>) {
        let origin = memory.address().addr();
        uses.extend(hands_over.then(|| Use::of_map(origin, self.block.shifted(origin), self.mode)));
        uses.push(Use::of_host(self.host_addresses()));
    }

    /// The region in the device's copy, and in the host's.
    fn places(&self, memory: &Arc<Memory>) -> Result<(Place, Place)> {
        // SAFETY: the host's copy is as large as the device's, and lives as long as the object.
        Ok((Place::within(memory, self.block)?, unsafe {
            Place::in_host(self.host.0, self.block)
        }?))
    }
}

/// What enqueueing a map gives.
pub struct NewMap {
    pub address: *mut u8,
    /// Whether it and another open map have a byte in common and are both exclusive.
    pub clashes: bool,
    pub command: Option<MapCommand>,
}

pub struct MapCommand {
    region: Arc<MappedRegion>,
    memory: Arc<Memory>,
}

impl Command for MapCommand {
    fn reach(&self, uses: &mut Vec<Use>) {
        self.region.list(&self.memory, true, uses);
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let Self { region, memory } = self;
        let separate = memory.separate();
        separate.inspect(|(separate, _)| separate.begin_map());
        region.is_active.store(true, Ordering::Relaxed);
        match (separate, region.mode) {
            (None, _) => {}
            // SAFETY: the region lies in the host's copy, and its contents are undefined.
            (Some((separate, _)), MapMode::Overwrite) => unsafe {
                separate.spoil(&region.host_addresses())
            },
            (Some(_), _) => {
                let (device, host) = region.places(memory)?;
                Transfer::new(device, host)?.run(scheduler)?;
            }
        }
        region.view.iter().for_each(|view| memory.context.views.begin_map(view, region.mode));
        Ok(())
    }
}

pub struct UnmapCommand {
    regions: Vec<Arc<MappedRegion>>,
    /// Whether no other map is open at this address.
    is_last: bool,
    memory: Arc<Memory>,
}

impl UnmapCommand {
    fn active(&self) -> impl Iterator<Item = &Arc<MappedRegion>> {
        self.regions.iter().filter(|region| region.is_active.load(Ordering::Relaxed))
    }

    /// Ends the map without copying anything back.
    pub fn end(&self) {
        for region in self.active().filter(|_| self.is_last) {
            region.view.iter().for_each(View::release);
            region.is_active.store(false, Ordering::Relaxed);
            if let Some((separate, _)) = self.memory.separate() {
                // SAFETY: the region lies in the host's copy.
                unsafe { separate.end_map(&region.host_addresses(), self.memory.is_released()) };
            }
        }
    }
}

impl Command for UnmapCommand {
    fn reach(&self, uses: &mut Vec<Use>) {
        self.active().for_each(|it| it.list(&self.memory, it.mode != MapMode::Read, uses));
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let is_separate = self.memory.separate().is_some();
        for region in self.active().filter(|region| is_separate && region.mode != MapMode::Read) {
            let (device, host) = region.places(&self.memory)?;
            Transfer::new(host, device)?.run(scheduler)?;
        }
        self.end();
        Ok(())
    }
}

impl Memory {
    /// Notes that a block within the object is mapped.
    pub fn map(self: &Arc<Self>, block: Block, mode: MapMode, exclusive: bool) -> Result<NewMap> {
        block.check_within(self.addressable_bytes())?;
        let host = match self.separate() {
            Some((separate, offset)) => {
                HostPointer(separate.host(&self.context)?.0.wrapping_add(offset))
            }
            None => self.address,
        };
        let [on_device, on_host] =
            [self.address, host].map(|it| block.shifted(it.0.expose_provenance()));
        let region = views::is_listed().then(|| {
            // SAFETY: the block lies in both copies. The object and its commands own the view.
            let view = unsafe { self.context.views.add(on_device, on_host) };
            Arc::new(MappedRegion { block, mode, host, view, is_active: false.into() })
        });
        let address = host.0.wrapping_add(block.offset());
        let claim = exclusive.then(|| Arc::new(on_device));
        let clashes = claim.as_ref().is_some_and(|claim| self.add_claim(claim));
        let regions = Vec::from_iter(region.clone());
        self.mappings.open.lock().push(Mapping { address: address.addr(), claim, regions });
        let command = region.map(|region| MapCommand { region, memory: self.clone() });
        Ok(NewMap { address, clashes, command })
    }

    /// Tells whether the claim overlaps one that stands.
    fn add_claim(&self, claim: &Arc<Block>) -> bool {
        let mut claims = self.root().0.mappings.claims.lock();
        claims.retain(|other| other.strong_count() > 0);
        let clashes = claims.iter().filter_map(Weak::upgrade).any(|other| other.overlaps(claim));
        claims.push(Arc::downgrade(claim));
        clashes
    }

    /// Takes back a map, and gives the command that ends it, if there is anything to do.
    ///
    /// An address does not tell which of several maps is meant. So an exclusive claim goes first,
    /// each unmap copies back what any of them has written, and their regions all end with the last.
    pub fn unmap(self: &Arc<Self>, address: *mut u8) -> Result<Option<UnmapCommand>> {
        let mut open = self.mappings.open.lock();
        let is_here = |mapping: &Mapping| mapping.address == address.addr();
        let last = open.iter().rposition(is_here).ok_or_else(|| {
            error!(InvalidValue, "mapped_ptr ({address:p}) is no open mapping of memobj")
        })?;
        let exclusive = open.iter().rposition(|it| is_here(it) && it.claim.is_some());
        let mut regions = open.swap_remove(exclusive.unwrap_or(last)).regions;
        open.iter_mut().filter(|it| is_here(it)).for_each(|it| regions.append(&mut it.regions));
        let heir = open.iter_mut().find(|it| is_here(it));
        let is_last = heir.map(|heir| heir.regions.clone_from(&regions)).is_none();
        drop(open);
        let views = regions.iter().filter(|_| is_last).flat_map(|region| &region.view);
        self.context.report_mapping(views.filter_map(|it| it.give_back("clEnqueueUnmapMemObject")));
        Ok((!regions.is_empty()).then(|| UnmapCommand { regions, is_last, memory: self.clone() }))
    }

    pub fn map_count(&self) -> usize {
        self.mappings.open.lock().len()
    }
}
