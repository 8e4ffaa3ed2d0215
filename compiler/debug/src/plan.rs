//! The stubs and frames that a kernel's probes refer to.

use std::ops::Range;

use ferrocl_cpu::stubs;
use ferrocl_ir::abi::PROBE_PREFIX;
use ferrocl_ir::{Location, Name};
use serde::{Deserialize, Serialize};

/// The host functions. Each is the method of that name in [`stubs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// `(local linear id, global ids, local ids, group ids) -> record`
    Begin,
    /// `(record, stub, frame end)`
    Enter,
    /// `(record, stub)`
    Line,
    /// `(record, frame end, result)`
    Leave,
    /// `(record, offset, word, bytes)`
    Keep,
}

impl Probe {
    const ALL: [Self; 5] = [Self::Begin, Self::Enter, Self::Line, Self::Leave, Self::Keep];

    fn name(self) -> &'static str {
        match self {
            Self::Begin => "begin",
            Self::Enter => "enter",
            Self::Line => "line",
            Self::Leave => "leave",
            Self::Keep => "keep",
        }
    }

    pub(crate) fn symbol(self) -> Name {
        format!("{PROBE_PREFIX}{}", self.name()).into()
    }

    pub fn of_symbol(symbol: &str) -> Option<Self> {
        let name = symbol.strip_prefix(PROBE_PREFIX)?;
        Self::ALL.into_iter().find(|probe| probe.name() == name)
    }
}

/// What a work-item's record holds of a variable, and at which offset.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Place {
    Address { offset: u64 },
    Copy { offset: u64, bytes: u64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub function: Name,
    /// The indices of the function's stubs. It enters at the first.
    pub stubs: Range<usize>,
    /// The offset in the record at which the frame ends.
    pub end: u64,
    /// Whether the result is in a register when the function returns.
    pub shows_result: bool,
    /// For each variable that the debug information lists for the function.
    pub places: Vec<Option<Place>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The location of each stub. The first has none, and stands for the caller of the kernel.
    pub(crate) stubs: Vec<Location>,
    /// The functions that have stubs, in the order of those. The kernel comes last.
    pub(crate) frames: Vec<Frame>,
    /// The size of one work-item's record with all its frames.
    pub record_bytes: u64,
}

/// The bytes that some stubs have in the code.
pub(crate) fn bytes_of(indices: &Range<usize>) -> Range<usize> {
    indices.start * stubs::CODE.len()..indices.end * stubs::CODE.len()
}

impl Plan {
    /// The machine code of all stubs.
    pub fn code(&self) -> Vec<u8> {
        stubs::CODE.repeat(self.stubs.len())
    }

    /// The name of each function, and its bytes in the code.
    pub fn symbols(&self) -> Vec<(String, Range<usize>)> {
        let own = self.frames.iter().map(|it| (it.function.to_string(), bytes_of(&it.stubs)));
        [("ferrocl_work_item".into(), bytes_of(&(0..1)))].into_iter().chain(own).collect()
    }
}
