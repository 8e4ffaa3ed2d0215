//! Who calls whom, and how large functions become when calls are inlined. Sizes are told without
//! inlining anything, since a few lines of source can ask for more copies than memory holds.

use ferrocl_ir::{Function, Module, Name, Op};
use rustc_hash::{FxHashMap, FxHashSet};

/// The functions of a module that some roots reach. Each is known by its position, and comes after
/// all that it calls. A recursive call is left out.
pub struct CallGraph {
    pub names: Vec<Name>,
    /// For each function, the callee of each of its calls.
    pub callees: Vec<Vec<usize>>,
    /// For each function, how many instructions call it.
    pub calls: Vec<u64>,
    /// For each function, its own instructions.
    pub sizes: Vec<u64>,
    positions: FxHashMap<Name, usize>,
}

/// A choice of the functions whose calls are inlined.
pub struct InlinePlan {
    pub is_inlined: Vec<bool>,
    /// Each function's instructions, with those of the chosen callees.
    pub sizes: Vec<u64>,
    /// The instructions of all the functions that remain.
    pub total: u64,
}

/// The names that a function calls, with repeats.
pub fn called(function: &Function) -> impl Iterator<Item = &Name> {
    function.insts().filter_map(|inst| match &inst.op {
        Op::Call(name) => Some(name),
        _ => None,
    })
}

impl CallGraph {
    pub fn new<'m>(module: &'m Module, roots: impl IntoIterator<Item = &'m Name>) -> Self {
        let (names, callees, calls, sizes, positions) = Default::default();
        let mut graph = Self { names, callees, calls, sizes, positions };
        let mut work: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        let mut seen = FxHashSet::default();
        while let Some((name, callees_done)) = work.pop() {
            let Some(function) = module.functions.get(name) else { continue };
            if callees_done {
                let callees = Vec::from_iter(called(function).filter_map(|it| graph.position(it)));
                callees.iter().for_each(|&callee| graph.calls[callee] += 1);
                graph.positions.insert(name.clone(), graph.names.len());
                graph.names.push(name.clone());
                graph.callees.push(callees);
                graph.calls.push(0);
                graph.sizes.push(function.insts().count() as u64);
            } else if seen.insert(name) {
                work.push((name, true));
                work.extend(called(function).map(|callee| (callee, false)));
            }
        }
        graph
    }

    /// The graph of a module's first kernel, whose function comes last.
    pub fn of_kernel(module: &Module) -> Self {
        Self::new(module, [&module.kernels[0].name])
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// For each function, whether a test holds for it or for one that it reaches.
    pub fn reaches(&self, module: &Module, test: impl Fn(&Function) -> bool) -> Vec<bool> {
        let mut holds = Vec::<bool>::new();
        for (name, callees) in self.names.iter().zip(&self.callees) {
            holds.push(callees.iter().any(|&it| holds[it]) || test(&module.functions[name]));
        }
        holds
    }

    /// Asks for each function that is called, given its position and its size by then, whether its
    /// calls are inlined.
    pub fn plan(&self, mut inlines: impl FnMut(usize, u64) -> bool) -> InlinePlan {
        let mut plan = InlinePlan { is_inlined: Vec::new(), sizes: Vec::new(), total: 0 };
        for (position, callees) in self.callees.iter().enumerate() {
            let copies = callees.iter().filter(|&&it| plan.is_inlined[it]);
            let size =
                copies.map(|&it| plan.sizes[it]).fold(self.sizes[position], u64::saturating_add);
            let is_inlined = self.calls[position] > 0 && inlines(position, size);
            plan.total = plan.total.saturating_add(if is_inlined { 0 } else { size });
            plan.is_inlined.push(is_inlined);
            plan.sizes.push(size);
        }
        plan
    }
}
