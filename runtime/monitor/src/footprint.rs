//! Which bytes of global memory a launch has touched, for the `order` check.
//!
//! While the kernel runs, each cell that it touches gets the number of a site. Afterwards the cells
//! are packed into stretches. A footprint may lack bytes that were touched, and never has others.

use std::ops::Range;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_instrument::Action;
use ferrocl_system::append_map::AppendMap;

/// Cells are allocated in pages of this many.
const PAGE_CELLS: usize = 1024;

/// The mark of a cell that nothing has touched, and that of any site whose number is too high.
const UNTOUCHED: u16 = 0;
const UNKNOWN_SITE: u16 = u16::MAX;

/// What a launch is to find out about the bytes that it touches.
pub struct Tracing<'a> {
    /// Whether every access counts. If not, the first of each site that the host hears of does.
    pub is_whole: bool,
    pub keep: &'a dyn Fn(Vec<Footprint>),
}

/// An object, with the size of its cells.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Target {
    pub object: Option<usize>,
    pub origin: usize,
    pub shift: u32,
}

/// The bytes of one object that a launch has touched in one way.
#[derive(PartialEq)]
pub struct Footprint {
    /// The object of the plan, unless it is an allocation that a pointer from memory has led to.
    pub object: Option<usize>,
    /// The address at which the object starts.
    pub origin: usize,
    pub writes: bool,
    pub is_atomic: bool,
    /// From the first byte that is touched to the last.
    pub addresses: Range<usize>,
    /// The length and the mark of each stretch, including those between the touched ones.
    stretches: Vec<(u32, u16)>,
}

impl Footprint {
    /// The stretches that are touched, in rising order, each with its site if that is known.
    pub fn stretches(&self) -> impl Iterator<Item = (Range<usize>, Option<usize>)> {
        let mut end = self.addresses.start;
        self.stretches.iter().filter_map(move |&(bytes, mark)| {
            let addresses = end..end + bytes as usize;
            end = addresses.end;
            let site = usize::from(mark).checked_sub(1)?;
            Some((addresses, (mark != UNKNOWN_SITE).then_some(site)))
        })
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.stretches[..])
    }

    fn extend_to(&mut self, end: usize, mark: u16) {
        while self.addresses.end < end {
            let wanted = u32::try_from(end - self.addresses.end).unwrap_or(u32::MAX);
            match self.stretches.last_mut() {
                Some((bytes, last)) if *last == mark && bytes.checked_add(wanted).is_some() => {
                    *bytes += wanted;
                }
                _ => self.stretches.push((wanted, mark)),
            }
            self.addresses.end += wanted as usize;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct PageKey {
    /// It comes first, so that footprints of writes do.
    only_reads: bool,
    is_atomic: bool,
    target: Target,
    number: usize,
}

type Page = [AtomicU16; PAGE_CELLS];

/// The cells that the threads of a launch share.
pub(crate) struct Marks {
    pub is_whole: bool,
    pages: AppendMap<PageKey, Page>,
}

impl Marks {
    pub fn new(is_whole: bool) -> Self {
        Self { is_whole, pages: AppendMap::default() }
    }

    pub fn footprints(&self) -> Vec<Footprint> {
        let mut pages = Vec::from_iter(self.pages.iter());
        pages.sort_unstable_by_key(|&(key, _)| key);
        let kind = |key: &PageKey| PageKey { number: 0, ..*key };
        let pack = |pages: &[(&PageKey, &Page)]| {
            let PageKey { only_reads, is_atomic, target: Target { object, origin, shift }, .. } =
                *pages[0].0;
            let cells = pages.iter().flat_map(|(key, page)| {
                (key.number * PAGE_CELLS..).zip(page.iter().map(|cell| cell.load(Relaxed)))
            });
            let mut cells = cells.filter(|&(_, mark)| mark != UNTOUCHED).peekable();
            let start = cells.peek()?.0 << shift;
            let (writes, addresses, stretches) = (!only_reads, start..start, Vec::new());
            let mut footprint =
                Footprint { object, origin, writes, is_atomic, addresses, stretches };
            for (cell, mark) in cells {
                footprint.extend_to(cell << shift, UNTOUCHED);
                footprint.extend_to((cell + 1) << shift, mark);
            }
            footprint.stretches.shrink_to_fit();
            Some(footprint)
        };
        pages.chunk_by(|a, b| kind(a.0) == kind(b.0)).filter_map(pack).collect()
    }
}

/// One thread's way to the marks.
pub(crate) struct Marker<'a> {
    marks: &'a Marks,
    /// For each site, the page that it last marked.
    recent: Vec<Option<(PageKey, &'a Page)>>,
    /// For each site, whether it has had the one turn that it gets unless all accesses count.
    is_sampled: Vec<bool>,
}

impl<'a> Marker<'a> {
    pub fn new(marks: &'a Marks, sites: usize) -> Self {
        Self { marks, recent: vec![None; sites], is_sampled: vec![false; sites] }
    }

    /// Whether this access of a site is to be marked.
    #[inline]
    pub fn takes(&mut self, site: usize) -> bool {
        self.marks.is_whole || !std::mem::replace(&mut self.is_sampled[site], true)
    }

    /// Marks the cells that lie wholly within some addresses.
    #[inline]
    pub fn mark(&mut self, site: usize, action: Action, target: Target, addresses: Range<usize>) {
        let mark = u16::try_from(site + 1).unwrap_or(UNKNOWN_SITE);
        let (only_reads, is_atomic) = (!action.writes(), action.is_atomic());
        let mut cell = (addresses.start + (1 << target.shift) - 1) >> target.shift;
        let end = addresses.end >> target.shift;
        while cell < end {
            let key = PageKey { only_reads, is_atomic, target, number: cell / PAGE_CELLS };
            let page = match self.recent[site] {
                Some((known, page)) if known == key => page,
                _ => self.turn_to(site, key),
            };
            let cells = &page[cell % PAGE_CELLS..];
            for own in cells.iter().take(end - cell) {
                // Threads that read the same bytes do not write to each other's cache lines.
                if own.load(Relaxed) == UNTOUCHED {
                    own.store(mark, Relaxed);
                }
            }
            cell += cells.len();
        }
    }

    #[inline(never)]
    fn turn_to(&mut self, site: usize, key: PageKey) -> &'a Page {
        let blank = || [const { AtomicU16::new(UNTOUCHED) }; PAGE_CELLS];
        let page = self.marks.pages.get_or_insert_with(&key, blank);
        self.recent[site] = Some((key, page));
        page
    }
}
