//! The state that the passes work on, between a kernel and its entry function.

use ferrocl_ir::abi::Frame;
use ferrocl_ir::{Function, Module, Name};
use serde::{Deserialize, Serialize};

use crate::assumptions::{Goal, Rival, Specialisation, Target};
use crate::entry::Resumption;
use crate::item::{ItemFunction, KeptFunction};
use crate::remark::Remark;
use crate::vector::{Choice, Geometry, Widened};
use crate::versions::Version;

/// A kernel on its way to an entry function.
///
/// At first the kernel is a function of the module. Then it is taken out, and becomes one or more
/// candidates, which are different ways to run it. One of those is chosen, and its regions go back
/// into the module with the entry function that calls them.
pub struct Lowering {
    pub module: Module,
    pub facts: Specialisation,
    pub target: Target,
    pub goal: Goal,
    pub(crate) kernel: Option<TakenKernel>,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) layout: Layout,
    pub(crate) remarks: Vec<Remark>,
}

/// The kernel's function as it was taken out of the module. Each candidate starts as a copy.
pub(crate) struct TakenKernel {
    pub item: ItemFunction,
    pub callees: Vec<KeptFunction>,
    /// The size of a sub-group, if the kernel uses sub-group functions.
    pub sub_group: Option<u16>,
    pub has_barriers: bool,
    pub may_wait: bool,
    /// The private variables of the kernel's own function.
    pub private_bytes: u64,
    /// What its callees add to those at most.
    pub nested_bytes: u64,
}

impl TakenKernel {
    /// Whether a work-item may stop before its end, so that each needs private memory of its own.
    pub fn keeps_work_items(&self) -> bool {
        self.has_barriers || self.may_wait
    }
}

/// How a candidate treats work-items and the source's vector types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// One work-item at a time, with the vector types as they are.
    Scalar,
    /// Packets, with a wide vector for each component of a vector type.
    Split,
    /// Packets, with the work-items' vectors one after another. The widest has this many bits.
    Whole { record_bits: u32 },
}

/// One way to run the kernel.
pub(crate) struct Candidate {
    pub style: Style,
    /// There is only one until the candidate is cut at its barriers.
    pub regions: Vec<Region>,
    pub is_cut: bool,
    pub callees: Vec<KeptFunction>,
    /// The versions of those for packets, until they are written.
    pub versions: Vec<Version>,
    /// Further functions that the regions may call.
    pub outlined: Vec<(Name, Function)>,
    pub geometry: Geometry,
    pub private_bytes: u64,
    pub kept_bytes: u64,
    pub shared_bytes: u64,
}

pub(crate) struct Region {
    pub item: ItemFunction,
    /// The regions that may follow; 0 stands for the end.
    pub successors: Vec<u32>,
    /// How the work-items that yield in this region go on, if any can.
    pub resumption: Option<Resumption>,
    /// Whether the region only resumes the work-items of another. Estimates leave it out.
    pub is_resumer: bool,
    /// Whether it must run one work-item at a time.
    pub takes_turns: bool,
    /// The function before the changes that only help packets, in case it gets width 1.
    pub plain: Option<ItemFunction>,
    pub choice: Option<Choice>,
    /// The versions for packets. With neither, `item` runs one work-item at a time.
    pub fast: Option<Widened>,
    pub general: Option<Widened>,
    /// For each axis of the loops, what tells how far along it the work-items [have work](crate::reach).
    pub reach: [Option<ItemFunction>; 3],
}

/// What the caller of a lowered kernel needs to know about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub frame: Frame,
    /// The most work-items that run together.
    pub width: u32,
    /// The dimensions in the order of the loops, innermost first. Tiles should be long in that order.
    pub axes: [u8; 3],
    /// The other packings, the likeliest to win first.
    pub rivals: Vec<Rival>,
}

pub struct Lowered {
    /// It defines the entry function, and has no kernel, query, barrier or local variable.
    pub module: Module,
    pub layout: Layout,
    /// What the vectoriser did and declined to do, for the kernel's author.
    pub remarks: Vec<Remark>,
}

impl Lowering {
    pub fn new(module: Module, facts: Specialisation, target: Target, goal: Goal) -> Self {
        let layout =
            Layout { frame: Frame::default(), width: 1, axes: [0, 1, 2], rivals: Vec::new() };
        let (candidates, remarks) = (Vec::new(), Vec::new());
        Self { module, facts, target, goal, kernel: None, candidates, layout, remarks }
    }

    /// The result, once all passes have run.
    pub fn finish(self) -> Lowered {
        Lowered { module: self.module, layout: self.layout, remarks: self.remarks }
    }

    /// Whether the kernel's function has left the module.
    pub fn is_kernel_taken(&self) -> bool {
        self.kernel.is_some()
    }

    /// The functions that are outside the module, each with a name for messages.
    pub fn detached_functions(&self) -> Vec<(String, &Function)> {
        let taken = self.kernel.iter().filter(|_| self.candidates.is_empty());
        let mut all = Vec::from_iter(taken.map(|it| ("the kernel".into(), &it.item.function)));
        let taken = self.kernel.iter().filter(|_| self.candidates.is_empty()).map(|it| &it.callees);
        let callees = taken.chain(self.candidates.iter().map(|it| &it.callees)).flatten();
        all.extend(callees.map(|it| (format!("@{}", it.name), &it.item.function)));
        for Candidate { style, regions, outlined, .. } in &self.candidates {
            all.extend(outlined.iter().map(|(name, function)| (format!("@{name}"), function)));
            for (index, Region { item, fast, general, reach, .. }) in regions.iter().enumerate() {
                let versions = fast.iter().chain(general).map(|version| &version.function);
                let name = format!("region {index} of the candidate {style:?}");
                let items = reach.iter().flatten().chain([item]).map(|it| &it.function);
                all.extend(versions.chain(items).map(|it| (name.clone(), it)));
            }
        }
        all
    }
}

impl Candidate {
    pub fn new(style: Style, kernel: &TakenKernel, item: ItemFunction, geometry: Geometry) -> Self {
        Self {
            style,
            regions: vec![Region::new(item, vec![0])],
            is_cut: false,
            callees: kernel.callees.clone(),
            versions: Vec::new(),
            outlined: Vec::new(),
            geometry,
            private_bytes: 0,
            kept_bytes: 0,
            shared_bytes: 0,
        }
    }
}

impl Region {
    pub fn new(item: ItemFunction, successors: Vec<u32>) -> Self {
        Self {
            item,
            successors,
            resumption: None,
            is_resumer: false,
            takes_turns: false,
            plain: None,
            choice: None,
            fast: None,
            general: None,
            reach: Default::default(),
        }
    }

    pub fn is_wide(&self) -> bool {
        self.fast.is_some() || self.general.is_some()
    }
}
