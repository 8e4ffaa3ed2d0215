//! The host's share in following unwritten memory: where each unset value of a group has come from,
//! and what becomes of those that are stored or copied.
//!
//! The kernel knows which bits of its values are unset, and from which reads each value could come.
//! The host remembers which reads did find unwritten bytes, so that a report can name the right one.

use ferrocl_instrument::protocol::{LOCAL_ID_BITS, origin_bit};
use ferrocl_instrument::{Action, Fate};
use rustc_hash::FxHashMap;

use crate::findings::{Detail, Finding, Findings, Kind, Party};
use crate::objects::Objects;
use crate::order::Memory;
use crate::setup::Setup;
use crate::shadow::Span;
use crate::told::{Told, site_of};

/// Origins are kept for each aligned word of local memory.
const WORD_BYTES: usize = 4;

/// The read or the variable that an unset value comes from.
#[derive(Clone, Copy)]
struct Origin {
    finding: Finding,
    /// Whether it is a gap in a buffer that has data elsewhere, as padding is.
    is_gap: bool,
}

impl Origin {
    /// Whether it is a private variable whose value has come straight to a site. Such a value may go to
    /// memory that is not followed, since that may be another private variable.
    fn is_variable_at(&self, site: usize) -> bool {
        matches!(self.finding.detail, Detail::Unset(_)) && self.finding.party.site == site
    }
}

/// Where a value may come from, as the kernel tells.
#[derive(Clone, Copy)]
pub struct Sources {
    pub variables: u64,
    pub reads: u64,
}

/// The end of a copy that is a private variable with a shadow.
#[derive(Clone, Copy)]
pub enum Shadowed {
    Neither,
    Source(*const u8, Sources),
    Destination(*mut u8),
}

/// What is remembered for the running group.
#[derive(Default)]
pub struct Unwritten {
    /// By local id, the sites whose reads have found unwritten bytes, the latest last.
    reads: Vec<Vec<(usize, Origin)>>,
    /// By word of local memory, the unset value that was last put there.
    stored: FxHashMap<usize, Origin>,
    /// By address, the bytes that a store to global memory is to leave unwritten.
    left: FxHashMap<usize, u64>,
}

/// [`Unwritten`] with the rest of the worker that it needs, for one work-item.
pub struct Follower<'w, 'a> {
    pub state: &'w mut Unwritten,
    pub setup: &'a Setup<'a>,
    pub objects: &'w Objects<'a>,
    pub findings: &'w mut Findings,
    pub item: u64,
}

impl Unwritten {
    pub fn clear(&mut self) {
        self.reads.clear();
        self.stored.clear();
        self.left.clear();
    }
}

fn has_bit(mask: u64, bit: usize) -> bool {
    mask >> bit & 1 != 0
}

impl Follower<'_, '_> {
    fn local(&self) -> usize {
        self.item as usize & ((1 << LOCAL_ID_BITS) - 1)
    }

    fn party(&self, site: usize) -> Party {
        Party { site, id: self.setup.global_id(self.item) }
    }

    /// The origin of what a read finds, whose first unwritten byte is so far in.
    fn origin_of_read(&self, told: Told, first: usize) -> Origin {
        let shadow = &self.objects.get(told.tag).shadow;
        let stored = self.state.stored.get(&((told.address.addr() + first) / WORD_BYTES));
        stored.copied().unwrap_or_else(|| {
            let aim = self.objects.aim(told.tag, told.offset, told.bytes as u64);
            let (party, detail) = (self.party(site_of(told.tag)), Detail::Unwritten(aim));
            let is_gap = shadow.memory == Memory::Global && shadow.has_data;
            Origin { finding: Finding { party, detail, user: None }, is_gap }
        })
    }

    /// Notes a read that has found unwritten bytes, the first of them so far in.
    pub fn read(&mut self, told: Told, first: usize) {
        let (local, site) = (self.local(), site_of(told.tag));
        if self.state.reads.len() <= local {
            self.state.reads.resize_with(local + 1, Vec::new);
        }
        if self.state.reads[local].iter().all(|&(known, _)| known != site) {
            let origin = self.origin_of_read(told, first);
            self.state.reads[local].push((site, origin));
        }
    }

    /// Reports an access that uses what it reads at once, as an atomic operation does.
    pub fn read_and_use(&mut self, told: Told, first: usize) {
        self.report(self.origin_of_read(told, first), site_of(told.tag));
    }

    /// The origin of an unset value that has come to a site.
    fn origin_of_value(&self, site: usize, sources: Sources) -> Origin {
        let sites = &self.setup.plan.sites;
        let latest = |reads: &Vec<(usize, Origin)>| {
            let fits =
                |it: &&(usize, Origin)| origin_bit(sites[it.0].location) & sources.reads != 0;
            reads.iter().rfind(fits).map(|it| it.1)
        };
        // A shuffle or a broadcast may have brought the value from another work-item.
        let others = || self.state.reads.iter().filter(|_| sources.variables == 0).find_map(latest);
        self.state.reads.get(self.local()).and_then(latest).or_else(others).unwrap_or_else(|| {
            let (party, detail) = (self.party(site), Detail::Unset(sources.variables));
            Origin { finding: Finding { party, detail, user: None }, is_gap: false }
        })
    }

    fn report(&mut self, Origin { finding, .. }: Origin, user: usize) {
        let (site, rank) = (finding.party.site, self.setup.rank(finding.party.id));
        self.findings.add((Kind::Uninitialized, site, site), rank, || Finding {
            user: Some(user),
            ..finding
        });
    }

    /// Makes a byte of local memory unwritten.
    fn spoil(&mut self, byte: Span, address: usize, origin: Origin) {
        byte.set_unwritten();
        self.state.stored.insert(address / WORD_BYTES, origin);
    }

    /// Whether a copy of nothing but unset bytes into global memory is a wrong result. It is not if it
    /// carries a buffer's gap to where nothing is written either.
    fn is_wrong_copy(origin: Origin, destination: Option<Span>) -> bool {
        !(origin.is_gap && destination.is_some_and(Span::is_wholly_unwritten))
    }

    /// Answers [`Hook::Unset`](ferrocl_instrument::protocol::Hook::Unset).
    pub fn value(&mut self, site: usize, sources: Sources, address: usize, shadow: u128) {
        let (objects, site_data) = (self.objects, self.setup.plan.sites[site]);
        let (Action::Unset(fate), bytes) = (site_data.action, site_data.bytes as usize) else {
            return;
        };
        let unset =
            (0..bytes).fold(0, |mask, at| mask | u64::from(shadow.to_le_bytes()[at] != 0) << at);
        let each = |mask: u64| (0..bytes).filter(move |&at| has_bit(mask, at));
        match fate {
            Fate::Branch | Fate::Address | Fate::Result => {
                self.report(self.origin_of_value(site, sources), site);
            }
            _ if unset == 0 => {}
            Fate::Stored => {
                let origin = self.origin_of_value(site, sources);
                match objects.local_span(address, bytes) {
                    Some(span) => {
                        each(unset).for_each(|at| self.spoil(span.byte(at), address + at, origin))
                    }
                    None if origin.is_variable_at(site) => {}
                    None => self.report(origin, site),
                }
            }
            Fate::AboutToBeCopied => {
                let (origin, span) =
                    (self.origin_of_value(site, sources), objects.global_span(address, bytes));
                if unset.count_ones() as usize == bytes && Self::is_wrong_copy(origin, span) {
                    self.report(origin, site);
                } else if let Some(span) = span {
                    self.state.left.insert(address, unset & span.unwritten_bytes());
                }
            }
            Fate::Copied => {
                let left =
                    self.state.left.remove(&address).zip(objects.global_span(address, bytes));
                left.into_iter().for_each(|(mask, span)| {
                    each(mask).for_each(|at| span.byte(at).set_unwritten())
                });
            }
        }
    }

    /// Carries the state of a copy's bytes along. The spans are those of its two ends in shared memory.
    ///
    /// # Safety
    /// A shadow is valid for as many bytes as are copied.
    pub unsafe fn copy(
        &mut self,
        [to, from]: [Told; 2],
        spans: [Option<Span>; 2],
        shadowed: Shadowed,
    ) {
        let [destination, source] = spans;
        let is_unset = |at: usize| match shadowed {
            // SAFETY: the caller's promise.
            Shadowed::Source(shadow, _) => unsafe { shadow.add(at).read() != 0 },
            _ => source.is_some_and(|span| !span.byte(at).is_written()),
        };
        let has_unset = match shadowed {
            Shadowed::Source(..) => (0..to.bytes).fold(false, |any, at| any | is_unset(at)),
            _ => source.is_some_and(|span| !span.is_written()),
        };
        let Some(first) = (0..to.bytes).take_while(|_| has_unset).find(|&at| is_unset(at)) else {
            return destination.into_iter().for_each(Span::set_written);
        };
        let origin = match shadowed {
            Shadowed::Destination(shadow) => {
                // SAFETY: the caller's promise.
                (first..to.bytes)
                    .filter(|&at| is_unset(at))
                    .for_each(|at| unsafe { shadow.add(at).write(u8::MAX) });
                return self.read(from, first);
            }
            Shadowed::Source(_, sources) => self.origin_of_value(site_of(to.tag), sources),
            Shadowed::Neither => self.origin_of_read(from, first),
        };
        if destination.is_none() && origin.is_variable_at(site_of(to.tag)) {
            return;
        }
        let is_local = self.objects.get(to.tag).shadow.memory == Memory::Local;
        if !is_local && (0..to.bytes).all(is_unset) && Self::is_wrong_copy(origin, destination) {
            self.report(origin, site_of(to.tag));
            return destination.into_iter().for_each(Span::set_written);
        }
        let Some(span) = destination else { return };
        for at in 0..to.bytes {
            if !is_unset(at) {
                span.byte(at).set_written();
            } else if is_local {
                self.spoil(span.byte(at), to.address.addr() + at, origin);
            }
        }
    }
}
