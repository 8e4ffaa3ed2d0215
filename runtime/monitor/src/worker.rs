//! Follows the work-groups that one thread runs, one after another.

use ferrocl_instrument::protocol::LOCAL_ID_BITS;
use ferrocl_instrument::{Action, Site};

use crate::barriers::Arrivals;
use crate::findings::{Detail, Finding, Findings, Kind, Party};
use crate::monitor::Monitor;
use crate::objects::{self, Objects};
use crate::order::Order;
use crate::record::COPIER;
use crate::rows;
use crate::shadow::{Access, Span};
use crate::told::{Contents, Row, Told, site_of};
use crate::tracer::Tracer;
use crate::unwritten::{Follower, Shadowed, Unwritten};

/// A work-item that is out of bounds this often is taken to be in a loop that waits for a value
/// which it will never read.
const ENDLESS_STRAYS: u32 = 1 << 17;

/// How many work-items have their strays counted at a time: a whole group.
const COUNTED_ITEMS: u64 = 1 << LOCAL_ID_BITS;

/// Whether the kernel may go on.
#[must_use]
#[derive(PartialEq)]
pub enum Verdict {
    GoOn,
    Leave,
}

pub struct Worker<'a> {
    pub monitor: &'a Monitor<'a>,
    sites: &'a [Site],
    pub objects: Objects<'a>,
    pub order: Order<'a>,
    pub tracer: Option<Tracer<'a>>,
    group: Option<u64>,
    arrivals: Arrivals,
    /// By rank, the latest work-items that strayed, and how often they did.
    strays: Vec<(u64, u32)>,
    unwritten: Unwritten,
    /// For each lane of the latest row that the quick way did not settle, its unwritten bytes.
    masks: [u64; Row::MOST_LANES],
    pub findings: Findings,
    pub counts: Vec<u64>,
    /// What [`leave`](ferrocl_cpu::escape::leave) needs.
    pub stack: usize,
}

impl<'a> Worker<'a> {
    /// Gives `None` for lack of memory.
    pub fn new(monitor: &'a Monitor<'a>) -> Option<Self> {
        let (setup, sites) = (&monitor.setup, &monitor.setup.plan.sites);
        let items =
            if setup.plan.options.watches() { setup.local_size.iter().product() } else { 0 };
        Some(Self {
            monitor,
            sites,
            objects: Objects::new(monitor)?,
            order: Order::new(&monitor.numbering, &monitor.releases, items, setup.sub_group_size),
            tracer: monitor.marks.as_ref().map(|marks| Tracer::new(marks, setup)),
            group: None,
            arrivals: Arrivals::default(),
            strays: Vec::new(),
            unwritten: Unwritten::default(),
            masks: [0; _],
            findings: Findings::default(),
            counts: vec![0; setup.counters()],
            stack: 0,
        })
    }

    /// Goes on to the group of a work-item, and gives its local id.
    #[inline]
    pub fn enter(&mut self, item: u64) -> u64 {
        let group = item >> LOCAL_ID_BITS;
        if self.group != Some(group) {
            self.start(group);
        }
        item & ((1 << LOCAL_ID_BITS) - 1)
    }

    #[cold]
    fn start(&mut self, group: u64) {
        (self.group, self.arrivals) = (Some(group), Arrivals::default());
        self.order.start(group);
        self.objects.forget_local_writes();
        self.unwritten.clear();
    }

    /// Follows the unset values of a work-item.
    pub fn follower(&mut self, item: u64) -> Follower<'_, 'a> {
        self.enter(item);
        let Self { unwritten: state, objects, findings, monitor, .. } = self;
        Follower { state, setup: &monitor.setup, objects, findings, item }
    }

    /// Follows an access of the size that its site gives, for each lane of a row. Gives a mask of the
    /// unwritten bytes that each lane reads.
    ///
    /// # Safety
    /// The kernel is about to make these accesses.
    #[inline(always)]
    pub unsafe fn row(&mut self, mut row: Row) -> &[u64; Row::MOST_LANES] {
        const ALL_WRITTEN: &[u64; Row::MOST_LANES] = &[0; _];
        let Some(first) = row.active().next() else { return ALL_WRITTEN };
        self.enter(row.get(Row::ITEM, first));
        let tag = row.get(Row::TAG, first);
        if let Some(tracer) = &mut self.tracer {
            tracer.row(&self.objects, &row, tag);
        }
        let (site, shadow) = (self.sites[site_of(tag)], &self.objects.get(tag).shadow);
        let is_plain = self.monitor.rules.is_empty() && site.step.is_none();
        if let Some(recent) = self.order.recent(shadow.memory).filter(|_| is_plain) {
            // SAFETY: our objects keep the storage alive, and the caller answers for the rest.
            row.mask = unsafe { rows::settle(row, tag, site, shadow, recent) };
        }
        if row.mask == 0 {
            return ALL_WRITTEN;
        }
        self.masks[..row.lanes].fill(0);
        for lane in row.active() {
            let [item, tag, address, offset] =
                [Row::ITEM, Row::TAG, Row::ADDRESS, Row::OFFSET].map(|it| row.get(it, lane));
            let (address, words) = (
                std::ptr::with_exposed_provenance_mut(address as usize),
                (site.action == Action::Write).then(|| row.words(lane)),
            );
            let contents =
                words.as_ref().map_or(Contents::Unknown, |it| Contents::Bytes(it.as_ptr().cast()));
            // SAFETY: the caller's promise. A write is no larger than its words.
            self.masks[lane] = unsafe {
                self.access(
                    item,
                    Told { tag, address, offset, bytes: site.bytes as usize },
                    contents,
                )
            };
        }
        &self.masks
    }

    /// Gives a mask of the unwritten bytes that a plain read finds.
    ///
    /// # Safety
    /// The kernel is about to make this access, and the contents are valid for its size.
    #[inline(never)]
    pub unsafe fn access(&mut self, item: u64, told: Told, contents: Contents) -> u64 {
        let action = self.sites[site_of(told.tag)].action;
        self.enter(item);
        self.check_rules(item, told);
        let shadow = self.objects.get(told.tag).shadow;
        // SAFETY: our objects keep the storage alive.
        let Some(span) = (unsafe { shadow.span(told.address.addr(), told.bytes) }) else {
            return 0;
        };
        let unwritten = if action.reads() { span.unwritten_bytes() } else { 0 };
        match (unwritten.trailing_zeros() as usize, action.writes()) {
            _ if unwritten == 0 => {}
            (first, true) => self.follower(item).read_and_use(told, first),
            (first, false) => self.follower(item).read(told, first),
        }
        if action.writes() {
            span.set_written();
        }
        // SAFETY: the caller's promise.
        unsafe { self.compare(item, told, span, action, contents) };
        unwritten
    }

    /// # Safety
    /// The kernel is about to make this copy, and a shadow is valid for its size.
    pub unsafe fn copy(&mut self, item: u64, to: Told, from: Told, shadowed: Shadowed) {
        self.enter(item);
        [from, to].into_iter().for_each(|told| self.check_rules(item, told));
        [from, to].into_iter().for_each(|told| self.trace(told));
        let [ours, theirs] = [to, from].map(|told| self.objects.get(told.tag).shadow);
        // SAFETY: our objects keep the storage alive.
        let (destination, source) = unsafe {
            (ours.span(to.address.addr(), to.bytes), theirs.span(from.address.addr(), from.bytes))
        };
        if let Some(span) = source {
            // SAFETY: the caller's promise.
            unsafe {
                self.compare(
                    item,
                    from,
                    span,
                    self.sites[site_of(from.tag)].action,
                    Contents::Unknown,
                )
            };
        }
        if self.monitor.setup.plan.options.uninitialized {
            // SAFETY: the caller's promise.
            unsafe { self.follower(item).copy([to, from], [destination, source], shadowed) };
        }
        if let Some(span) = destination {
            let (action, contents) =
                (self.sites[site_of(to.tag)].action, Contents::Bytes(from.address));
            // SAFETY: the caller's promise.
            unsafe { self.compare(item, to, span, action, contents) };
        }
    }

    /// Adds an access that is no part of a row to the launch's footprints.
    pub fn trace(&mut self, Told { tag, address, bytes, .. }: Told) {
        if let Some(tracer) = &mut self.tracer {
            tracer.access(&self.objects, tag, address.addr(), bytes);
        }
    }

    #[inline]
    fn check_rules(&mut self, item: u64, Told { tag, address, offset, bytes }: Told) {
        let (rules, site) = (&self.monitor.rules, site_of(tag));
        if rules.is_empty() {
            return;
        }
        let (accessed, writes) =
            (address.addr()..address.addr() + bytes, self.sites[site].action.writes());
        if let Some(breach) = rules.check(objects::number(tag), accessed, writes) {
            let detail = Detail::Breach(self.objects.aim(tag, offset, bytes as u64), breach);
            self.note(site, self.monitor.setup.global_id(item), detail);
        }
    }

    /// Looks for a race, and remembers the access.
    ///
    /// # Safety
    /// As for [`Self::access`].
    #[inline(always)]
    unsafe fn compare(
        &mut self,
        item: u64,
        told: Told,
        span: Span,
        action: Action,
        contents: Contents,
    ) {
        if !span.has_records() || self.order.is_exhausted() {
            return;
        }
        let step = self.sites[site_of(told.tag)].step;
        // SAFETY: the span lies in an object, and the caller answers for the contents.
        let write = || unsafe { contents.write(told.address, told.bytes) };
        if matches!(action, Action::Read | Action::Write)
            && step.is_none()
            && let Some(recent) = self.order.recent(span.shadow.memory)
            && rows::settle_span(
                span,
                recent,
                recent.record(item, told.tag),
                action.writes().then_some(write),
            )
        {
            return;
        }
        let local = if action.is_async() { COPIER } else { item & (COPIER - 1) };
        let record = self.order.record(site_of(told.tag), local, action.is_atomic());
        let access = Access { action, local, record, step };
        if step.is_some() {
            self.order.step(local);
        }
        // SAFETY: as above.
        let is_redundant = || unsafe { contents.are_at(told.address, told.bytes) };
        if let Some(earlier) = span.race(&self.order, self.sites, access, is_redundant) {
            self.race(item, told, earlier);
        }
        write();
        span.remember(&self.order, access);
    }

    #[cold]
    #[inline(never)]
    fn race(&mut self, item: u64, told: Told, earlier: u64) {
        let (site, setup, format) = (site_of(told.tag), &self.monitor.setup, self.order.format);
        self.findings.add((Kind::DataRace, site, format.site(earlier)), item, || {
            let theirs = self.order.group_of(earlier) << LOCAL_ID_BITS
                | format.local(earlier) & (COPIER - 1);
            let detail = Detail::Race {
                aim: self.objects.aim(told.tag, told.offset, told.bytes as u64),
                other: Party { site: format.site(earlier), id: setup.global_id(theirs) },
                is_same_group: self.order.is_of_group(earlier),
                lacks_flag: self.order.lacks_flag(earlier),
            };
            Finding { party: Party { site, id: setup.global_id(item) }, detail, user: None }
        });
    }

    pub fn stray(&mut self, tag: u64, offset: u64, bytes: u64, id: [u64; 3]) -> Verdict {
        let (site, rank) = (site_of(tag), self.monitor.setup.rank(id));
        self.strays.resize(COUNTED_ITEMS as usize, (0, 0));
        let mixed = id
            .into_iter()
            .zip([1, 33, 677])
            .fold(0u64, |all, (id, by)| all.wrapping_add(id.wrapping_mul(by)));
        let count = &mut self.strays[(mixed % COUNTED_ITEMS) as usize];
        *count = (rank, if count.0 == rank { count.1 + 1 } else { 1 });
        let is_image = self.sites[site].action == Action::ImageWrite;
        let is_endless = count.1 >= ENDLESS_STRAYS && self.sites[site].action.reads();
        self.findings.add((Kind::OutOfBounds, site, site), rank, || {
            let coordinates = [offset, offset >> 32, bytes].map(|coordinate| coordinate as i32);
            let detail = match is_image {
                true => Detail::Image { object: (tag >> 32) as usize, coordinates },
                false => Detail::Stray(self.objects.aim(tag, offset, bytes)),
            };
            Finding { party: Party { site, id }, detail, user: None }
        });
        if is_endless { self.give_up(Kind::OutOfBounds) } else { Verdict::GoOn }
    }

    pub fn misaligned(&mut self, tag: u64, offset: u64, alignment: u64, id: [u64; 3]) {
        let aim = self.objects.aim(tag, offset, self.sites[site_of(tag)].bytes.into());
        self.note(site_of(tag), id, Detail::Misaligned { aim, alignment });
    }

    pub fn fault(&mut self, site: usize, operands: [u64; 2], id: [u64; 3]) {
        let Action::Fault(fault) = self.sites[site].action else { return };
        self.note(site, id, Detail::Fault(fault, operands));
    }

    fn give_up(&self, cause: Kind) -> Verdict {
        self.monitor.cause.get_or_init(|| cause);
        self.monitor.setup.stop.give_up();
        Verdict::Leave
    }

    pub fn note(&mut self, site: usize, id: [u64; 3], detail: Detail) {
        let finding = Finding { party: Party { site, id }, detail, user: None };
        self.findings.add((finding.kind(), site, site), self.monitor.setup.rank(id), || finding);
    }

    pub fn arrive(&mut self, item: u64, site: usize, flags: u64) {
        let local = self.enter(item);
        self.arrivals.add(local, site, flags);
    }

    /// The first work-item to go on ends the barrier. The others find only those that have come to
    /// the next. Work-items at different barriers cannot go on, since a group runs one region at a time.
    pub fn resume(&mut self, local: u64) -> Verdict {
        let Some(group) = self.group.filter(|_| self.arrivals.has(local)) else {
            return Verdict::GoOn;
        };
        let (arrivals, setup) = (std::mem::take(&mut self.arrivals), &self.monitor.setup);
        self.order.barrier(arrivals.flags);
        let items = setup.group(group).1.iter().product();
        let Some(parting) = arrivals.parting(items).filter(|_| setup.plan.options.barrier) else {
            return Verdict::GoOn;
        };
        let id = |local| setup.global_id(group << LOCAL_ID_BITS | local);
        let ((local, site), (absent, other_site)) = (parting.first, parting.absent);
        let detail =
            Detail::Parted { present: parting.present, items, other: (other_site, id(absent)) };
        self.note(site, id(local), detail);
        if other_site.is_some() { self.give_up(Kind::BarrierDivergence) } else { Verdict::GoOn }
    }
}
