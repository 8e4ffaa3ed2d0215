//! The one loop that hands out a command's tiles, and the tree of threads that run them.
//!
//! Each thread has a *seat* with a contiguous share of the tiles. The seats form a tree, whose root
//! is the thread that runs the command. A thread wakes the threads of its children, works through
//! its share, takes over the shares of children whose threads have not come, and then steals from a
//! few other seats. Completion is counted back up the same tree. So waking and joining take
//! logarithmic time, and no word is written by more than a few threads.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::thread::{self, Thread};

use ferrocl_system::process::NeutralFloatMode;
use smallvec::SmallVec;

use super::census::{Census, Deed};
use super::share::Share;
use super::spin::spin_until;
use super::workers::Workers;

/// The children of a seat. Waking a thread takes the waker a few microseconds and the sleeper some
/// tens, so a wide, shallow tree is the quickest.
pub const FAN_OUT: usize = 4;

/// A chunk is at most this fraction of a share, which bounds the harm of uneven tiles.
const CHUNKS_PER_SHARE: u32 = 16;

/// The shape of a command's work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tiles {
    pub count: u64,
    /// The fewest tiles that are worth handing out at once, which is some microseconds of work.
    /// With no more than this in all, no other thread is woken.
    pub grain: u64,
    /// Chunks start at multiples of this, unless it is 0 or tiles may wait.
    pub multiple: u64,
    /// Whether a tile may wait for another. Tiles are then handed out one by one, in order, and
    /// `grain` is not used. If there are no more tiles than compute units, each gets a thread.
    pub may_wait: bool,
    /// How many compute units to leave to other work, such as a compilation.
    pub spared_threads: usize,
}

/// What each thread does: it runs its chunks, and returns a number that is added to the others'.
pub type Body<'a> = dyn Fn(&mut Chunks) -> u64 + Sync + 'a;

/// On cache lines of its own, as its thread writes it for each chunk.
#[repr(align(128))]
struct Seat {
    worker: usize,
    share: Share,
    /// Whether some thread has undertaken to empty the share and see to the seat's children.
    is_claimed: AtomicBool,
    /// One until that is done, one for each child that is open, and one while the seat's own thread
    /// is at work. At zero the seat is closed, and so is everything below it.
    open: AtomicU32,
    /// What the bodies of this seat and of its closed children returned.
    sum: AtomicU64,
}

pub struct Job {
    workers: Arc<Workers>,
    tiles: Tiles,
    /// Shares count in units of this many tiles, so that they fit 32 bits.
    unit: u64,
    /// The smallest and the largest chunk, in units.
    chunk: (u32, u32),
    seats: Box<[Seat]>,
    /// The next tile, where tiles may wait and the shares are empty.
    next_in_order: AtomicU64,
    /// Borrowed from the owner's stack, and so only for threads that hold a seat open.
    body: *const Body<'static>,
    has_lost_tiles: AtomicBool,
    owner: Thread,
    pub census: Census,
}

// SAFETY: the body is `Sync`, and the seats guard its lifetime.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

fn children(seat: usize, seats: usize) -> Range<usize> {
    (FAN_OUT * seat + 1).min(seats)..(FAN_OUT * (seat + 1) + 1).min(seats)
}

impl Job {
    /// Runs all tiles, with one seat for each item of `seating`: the number of its share and of its
    /// worker. The first is the calling thread's. Returns the job, which has ended.
    pub fn run(
        workers: &Arc<Workers>,
        tiles: Tiles,
        seating: impl ExactSizeIterator<Item = (usize, usize)>,
        body: &Body,
    ) -> Arc<Self> {
        let count = seating.len();
        let unit = tiles.count.div_ceil(u32::MAX.into()).next_multiple_of(tiles.multiple.max(1));
        let units = if tiles.may_wait { 0 } else { tiles.count.div_ceil(unit) };
        let boundary = |share: usize| (units * share as u64 / count as u64) as u32;
        let seat = |(at, (share, worker))| Seat {
            worker,
            share: Share::new(boundary(share)..boundary(share + 1)),
            is_claimed: false.into(),
            open: (1 + children(at, count).len() as u32).into(),
            sum: 0.into(),
        };
        let smallest = tiles.grain.div_ceil(unit).clamp(1, u32::MAX.into()) as u32;
        let job = Arc::new(Self {
            workers: Arc::clone(workers),
            tiles,
            unit,
            chunk: (smallest, smallest.max(boundary(1) / CHUNKS_PER_SHARE)),
            seats: seating.enumerate().map(seat).collect(),
            next_in_order: 0.into(),
            // SAFETY: this only hides the lifetime, and we wait below until no seat is open.
            body: unsafe { std::mem::transmute::<*const Body<'_>, *const Body<'static>>(body) },
            has_lost_tiles: false.into(),
            owner: thread::current(),
            census: Census::default(),
        });
        job.attend(0);
        let has_ended = || job.seats[0].open.load(Acquire) == 0;
        if !spin_until(has_ended) {
            while !has_ended() {
                thread::park();
            }
        }
        job
    }

    /// The sum of what the bodies returned, unless one panicked or left tiles undone.
    pub fn outcome(&self) -> Option<u64> {
        (!self.has_lost_tiles.load(Relaxed)).then(|| self.seats[0].sum.load(Relaxed))
    }

    /// Offers their seats to the threads of a seat's children. A thread that is busy or missing
    /// cannot pass the job on, so its children are woken from here.
    fn wake_children(self: &Arc<Self>, waker: usize, seat: usize) {
        for child in children(seat, self.seats.len()) {
            let (job, worker) = (Arc::clone(self), self.seats[child].worker);
            self.census.note(waker, Deed::Wake(child));
            let is_coming = self.workers.offer(worker, move || {
                job.attend(child);
                job.workers.end_job(worker);
            });
            if !is_coming {
                self.wake_children(waker, child);
            }
        }
    }

    /// All that the thread of a seat does. It may be called again, and at any time after the end.
    fn attend(self: &Arc<Self>, at: usize) {
        let seat = &self.seats[at];
        let join = |open| (open != 0).then_some(open + 1);
        if seat.open.fetch_update(Acquire, Relaxed, join).is_err() {
            return;
        }
        self.census.note(at, Deed::Count(at));
        self.wake_children(at, at);
        let set_working = |is_working| {
            if at != 0 {
                self.workers.set_working(seat.worker, is_working);
            }
        };
        set_working(true);
        let mut chunks = Chunks(Source::Job(Cursor::new(self, at)));
        let _mode = NeutralFloatMode::enter();
        // SAFETY: the owner does not return while this seat is open.
        let sum = catch_unwind(AssertUnwindSafe(|| unsafe { (*self.body)(&mut chunks) }));
        // A worker may decline before its first chunk. After that, others rely on it.
        let has_duties = at == 0 || matches!(&chunks.0, Source::Job(it) if it.has_started);
        if has_duties && (chunks.count() > 0 || sum.is_err()) {
            self.has_lost_tiles.store(true, Relaxed);
        }
        seat.sum.fetch_add(sum.unwrap_or(0), Relaxed);
        set_working(false);
        self.release(at, at);
    }

    /// Counts off one of the things that hold a seat open, and closes its ancestors as far as
    /// that was their last.
    fn release(&self, thread: usize, mut at: usize) {
        loop {
            self.census.note(thread, Deed::Count(at));
            if self.seats[at].open.fetch_sub(1, AcqRel) != 1 {
                return;
            }
            if at == 0 {
                return if thread != 0 {
                    self.owner.unpark()
                };
            }
            let sum = self.seats[at].sum.load(Relaxed);
            at = (at - 1) / FAN_OUT;
            self.seats[at].sum.fetch_add(sum, Relaxed);
        }
    }
}

/// Where one thread stands in a job.
struct Cursor<'a> {
    job: &'a Job,
    seat: usize,
    has_started: bool,
    /// The seat whose share this thread has claimed and is emptying.
    claimed: Option<usize>,
    /// Seats that this thread must claim unless another thread has.
    unchecked: SmallVec<[usize; 16]>,
    /// How many attempts to steal have failed in a row.
    misses: u32,
    attempts: u32,
}

impl<'a> Cursor<'a> {
    fn new(job: &'a Job, seat: usize) -> Self {
        let unchecked = SmallVec::new();
        Self { job, seat, has_started: false, claimed: None, unchecked, misses: 0, attempts: 0 }
    }

    /// Chunks shrink towards the end of a share, so that threads finish together.
    fn take(&self, from: usize) -> Option<Range<u64>> {
        let Job { seats, tiles, unit, chunk: (smallest, largest), census, .. } = self.job;
        if tiles.may_wait {
            let advance = |next| (next < tiles.count).then(|| next + 1);
            let tile = self.job.next_in_order.fetch_update(Relaxed, Relaxed, advance).ok()?;
            return Some(tile..tile + 1);
        }
        let units = seats[from].share.take_front(|left| (left / 4).clamp(*smallest, *largest))?;
        census.note(self.seat, Deed::Take(from));
        let tile = |units: u32| u64::from(units).saturating_mul(*unit).min(tiles.count);
        Some(tile(units.start)..tile(units.end))
    }

    /// Moves half of another share into this thread's own, where others can steal from it in turn.
    ///
    /// The victims are the seats at distances 1, 2, 4 and so on. Work in a single share reaches
    /// every thread in one round of those, and a second round allows for threads that are not in step.
    fn steal(&mut self) -> bool {
        let Job { seats, chunk: (smallest, _), census, .. } = self.job;
        let distances = seats.len().next_power_of_two().ilog2();
        while self.misses < 2 * distances {
            let victim = (self.seat + (1 << (self.attempts % distances))) % seats.len();
            self.attempts += 1;
            census.note(self.seat, Deed::Probe);
            if let Some(stolen) = seats[victim].share.take_back(*smallest) {
                census.note(self.seat, Deed::Take(victim));
                seats[self.seat].share.refill(stolen);
                self.misses = 0;
                return true;
            }
            self.misses += 1;
        }
        false
    }

    fn claim(&mut self, seat: usize) {
        let is_claimed = &self.job.seats[seat].is_claimed;
        let is_ours = !is_claimed.load(Relaxed) && !is_claimed.swap(true, Relaxed);
        self.claimed = is_ours.then_some(seat);
    }

    fn next(&mut self) -> Option<Range<u64>> {
        let seats = &self.job.seats;
        if !std::mem::replace(&mut self.has_started, true) {
            self.claim(self.seat);
        }
        loop {
            if let Some(chunk) = self.take(self.claimed.unwrap_or(self.seat)) {
                return Some(chunk);
            }
            if let Some(emptied) = self.claimed.take() {
                self.unchecked.extend(children(emptied, seats.len()));
                self.job.release(self.seat, emptied);
            } else if let Some(seat) = self.unchecked.pop() {
                self.claim(seat);
            } else if !self.steal() {
                return None;
            }
        }
    }
}

enum Source<'a> {
    Alone(Range<u64>),
    Job(Cursor<'a>),
}

/// The ranges of tiles that one thread is to run. None is empty.
pub struct Chunks<'a>(Source<'a>);

impl Chunks<'_> {
    pub(super) fn alone(count: u64) -> Self {
        Self(Source::Alone(0..count))
    }

    /// Whether this is the thread that runs the command. It cannot decline the work.
    pub fn is_owner(&self) -> bool {
        !matches!(&self.0, Source::Job(cursor) if cursor.seat != 0)
    }

    /// How many threads the work is shared among.
    pub fn threads(&self) -> u64 {
        match &self.0 {
            Source::Alone(_) => 1,
            Source::Job(cursor) => cursor.job.seats.len() as u64,
        }
    }

    /// About how many tiles this thread has yet to take.
    pub fn left(&self) -> u64 {
        let Source::Job(Cursor { job, seat, claimed, .. }) = &self.0 else { return 0 };
        if job.tiles.may_wait {
            return (job.tiles.count - job.next_in_order.load(Relaxed)) / self.threads();
        }
        u64::from(job.seats[claimed.unwrap_or(*seat)].share.left()).saturating_mul(job.unit)
    }
}

impl Iterator for Chunks<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        match &mut self.0 {
            Source::Alone(all) => Some(std::mem::take(all)).filter(|all| !all.is_empty()),
            Source::Job(cursor) => cursor.next(),
        }
    }
}
