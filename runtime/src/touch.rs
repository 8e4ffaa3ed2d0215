//! The bytes that a command has touched, and where those of two commands clash.

use std::ops::Range;
use std::sync::Arc;

use ferrocl_monitor::Footprint;
use ferrocl_monitor::allocations::Identity;
use ferrocl_system::sync::Mutex;

use crate::block::Block;
use crate::launch::{Footprints, Kernel};
use crate::views::{Effect, Use};

enum Bytes {
    /// Those of a transfer, a fill or a map.
    Listed(Use),
    Traced(Arc<Kernel>, Footprint),
}

/// The bytes of one object that a command has touched in one way.
pub struct Touch {
    bytes: Bytes,
    /// Their allocation, if they lie in one. Once that is gone, another may have the addresses.
    allocation: Option<Identity>,
}

/// One of the two accesses of a clash.
pub struct Party {
    /// For a kernel, also the object and the site in its plan.
    pub kernel: Option<(Arc<Kernel>, Option<usize>, Option<usize>)>,
    pub is_on_device: bool,
    pub writes: bool,
    pub is_atomic: bool,
    /// Where in its object the clash starts, if that object's start is known.
    pub offset: Option<usize>,
}

impl PartialEq for Touch {
    fn eq(&self, other: &Self) -> bool {
        let shape = |block: &Block| (block.offset(), block.extent(), block.pitches());
        match (&self.bytes, &other.bytes) {
            (Bytes::Listed(a), Bytes::Listed(b)) => {
                (shape(&a.block), a.effect) == (shape(&b.block), b.effect)
            }
            (Bytes::Traced(one, a), Bytes::Traced(other, b)) => Arc::ptr_eq(one, other) && a == b,
            _ => false,
        }
    }
}

impl Touch {
    fn new(bytes: Bytes) -> Self {
        let mut touch = Self { bytes, allocation: None };
        touch.allocation = Identity::of(touch.addresses().start);
        touch
    }

    /// The memory that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.footprint().map_or(0, Footprint::bytes)
    }

    fn footprint(&self) -> Option<&Footprint> {
        if let Bytes::Traced(_, footprint) = &self.bytes { Some(footprint) } else { None }
    }

    fn addresses(&self) -> Range<usize> {
        match &self.bytes {
            Bytes::Listed(used) => used.block.offset()..used.block.end(),
            Bytes::Traced(_, footprint) => footprint.addresses.clone(),
        }
    }

    fn writes(&self) -> bool {
        match &self.bytes {
            Bytes::Listed(used) => used.effect == Effect::Writes,
            Bytes::Traced(_, footprint) => footprint.writes,
        }
    }

    fn is_atomic(&self) -> bool {
        self.footprint().is_some_and(|footprint| footprint.is_atomic)
    }

    fn may_wait(&self) -> bool {
        matches!(&self.bytes, Bytes::Traced(kernel, _) if kernel.traits().is_ok_and(|it| it.may_wait))
    }

    /// What tells its object from the command's others.
    fn object(&self) -> (usize, Option<usize>) {
        match &self.bytes {
            Bytes::Listed(used) => (used.origin, None),
            Bytes::Traced(_, footprint) => (footprint.origin, footprint.object),
        }
    }

    fn stretches(&self) -> Box<dyn Iterator<Item = (Range<usize>, Option<usize>)> + '_> {
        match &self.bytes {
            Bytes::Listed(used) => Box::new(used.block.each_row().map(|row| (row, None))),
            Bytes::Traced(_, footprint) => Box::new(footprint.stretches()),
        }
    }

    fn party(&self, address: usize, site: Option<usize>) -> Party {
        let (kernel, is_on_device) = match &self.bytes {
            Bytes::Listed(used) => (None, used.is_on_device),
            Bytes::Traced(kernel, it) => (Some((kernel.clone(), it.object, site)), true),
        };
        let origin = self.object().0;
        let offset = address.checked_sub(origin).filter(|_| origin != 0);
        Party { kernel, is_on_device, writes: self.writes(), is_atomic: self.is_atomic(), offset }
    }

    /// The accesses to the first byte that the two have in common, if one of them writes.
    fn meets(&self, other: &Self) -> Option<[Party; 2]> {
        let (ours, theirs) = (self.addresses(), other.addresses());
        let is_gone = |it: &Self| it.allocation.as_ref().is_some_and(Identity::is_gone);
        let is_near = ours.start < theirs.end && theirs.start < ours.end;
        if !is_near || !(self.writes() || other.writes()) || is_gone(self) || is_gone(other) {
            return None;
        }
        let (mut ours, mut theirs) = (self.stretches(), other.stretches());
        let (mut one, mut two) = (ours.next()?, theirs.next()?);
        loop {
            if one.0.end <= two.0.start {
                one = ours.next()?;
            } else if two.0.end <= one.0.start {
                two = theirs.next()?;
            } else {
                let address = one.0.start.max(two.0.start);
                return Some([self.party(address, one.1), other.party(address, two.1)]);
            }
        }
    }
}

/// The clashes of two commands that nothing orders: one for each pair of their objects.
pub fn clashes(earlier: &[Touch], later: &[Touch]) -> Vec<[Party; 2]> {
    let pairs = || earlier.iter().flat_map(|one| later.iter().map(move |other| (one, other)));
    let (mut objects, mut found) = (Vec::new(), Vec::new());
    for (one, other) in pairs().filter(|(one, other)| !(one.is_atomic() && other.is_atomic())) {
        let pair = (one.object(), other.object());
        if !objects.contains(&pair)
            && let Some(parties) = one.meets(other)
        {
            objects.push(pair);
            found.push(parties);
        }
    }
    // Kernels that wait for each other through atomics order their accesses themselves.
    let synchronise = |(one, other): (&Touch, &Touch)| {
        let waits = one.may_wait() || other.may_wait();
        waits && one.is_atomic() && other.is_atomic() && one.meets(other).is_some()
    };
    if !found.is_empty() && pairs().any(synchronise) {
        found.clear();
    }
    found
}

/// Collects what a running command touches.
pub struct Trace {
    is_whole: bool,
    touches: Mutex<Vec<Touch>>,
    /// The clashes between parts of the command.
    within: Mutex<Vec<[Party; 2]>>,
}

impl Trace {
    pub(crate) fn new(is_whole: bool) -> Self {
        Self { is_whole, touches: Mutex::default(), within: Mutex::default() }
    }

    /// Adds the uses whose effect is known.
    pub(crate) fn add_uses(&self, uses: Vec<Use>) {
        let known = uses.into_iter().filter(|used| used.effect != Effect::Unknown);
        self.touches.lock().extend(known.map(Bytes::Listed).map(Touch::new));
    }

    /// The number of touches so far.
    pub(crate) fn count(&self) -> usize {
        self.touches.lock().len()
    }

    /// Compares the touches of two parts of the command that nothing orders.
    pub(crate) fn compare(&self, earlier: Range<usize>, later: Range<usize>) {
        let touches = self.touches.lock();
        self.within.lock().extend(clashes(&touches[earlier], &touches[later]));
    }

    pub(crate) fn finish(self) -> (Vec<Touch>, Vec<[Party; 2]>) {
        (self.touches.into_inner(), self.within.into_inner())
    }
}

impl Footprints for Trace {
    fn are_whole(&self) -> bool {
        self.is_whole
    }

    fn add(&self, kernel: &Arc<Kernel>, footprints: Vec<Footprint>) {
        let traced = footprints.into_iter().map(|it| Bytes::Traced(kernel.clone(), it));
        self.touches.lock().extend(traced.map(Touch::new));
    }
}
