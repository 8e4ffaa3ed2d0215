//! Finds the accesses whose outcome may depend on how far the other work-items of a warp have come.
//!
//! Two accesses *conflict* if they may touch one object, one of them writes, and some path leads from
//! one to the other without a barrier. Plain accesses to global memory count only in a kernel with a
//! fence, since a GPU's compiler keeps them in no order otherwise.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    ArgumentKind, AtomicOp, Block, Conversion, Function, Inst, Module, Op, Space, Type, Value,
};
use ferrocl_passes::Cfg;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::definitions::Definitions;

/// A set of objects. All global memory is one, and local objects share the other bits.
type Objects = u64;

const GLOBAL: Objects = 1 << 63;
const LOCAL: Objects = !GLOBAL;

/// The objects that some accesses touch, by how they do.
#[derive(Clone, Copy, Default, PartialEq)]
struct Touched {
    reads: Objects,
    writes: Objects,
    atomics: Objects,
}

impl Touched {
    fn join(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            atomics: self.atomics | other.atomics,
        }
    }

    /// Other groups change an atomic in global memory at any time, so a read of it relies on no order.
    fn disturbs(self, other: Self) -> bool {
        self.writes & (other.reads | other.writes | other.atomics) != 0
            || self.atomics & other.reads & LOCAL != 0
    }
}

/// Which of the memory that work-items share a kernel's pointers may lead to.
pub struct SharedMemory<'a> {
    module: &'a Module,
    function: &'a Function,
    definitions: Definitions<'a>,
    /// The objects of the parameters, and of the addresses of variables.
    roots: FxHashMap<Value, Objects>,
    /// What a pointer may lead to that is loaded, returned by a call or made of a number.
    unknown: Objects,
    has_fence: bool,
}

impl<'a> SharedMemory<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Self {
        let arguments = &module.kernels[0].arguments;
        let objects = |space, number: usize| match space {
            Some(Space::Local) => 1 << (number % 63),
            Some(Space::Global) => GLOBAL,
            _ => 0,
        };
        let mut roots = FxHashMap::default();
        for (number, (argument, &param)) in arguments.iter().zip(function.params()).enumerate() {
            let space =
                if let ArgumentKind::Pointer(space) = argument.kind { Some(space) } else { None };
            roots.insert(param, objects(space, number));
        }
        let numbers: FxHashMap<_, _> = module.variables.keys().zip(arguments.len()..).collect();
        for inst in function.insts() {
            let own = match &inst.op {
                Op::Address(name) => module
                    .variables
                    .get(name)
                    .map_or(0, |it| objects(Some(it.space), numbers[name])),
                // The library's work-group functions keep their scratch memory in order by barriers.
                Op::SlotAddress(_) | Op::Query(_) => 0,
                _ => continue,
            };
            roots.insert(inst.result(), own);
        }
        let (definitions, has_fence) =
            (Definitions::new(function), function.insts().any(|inst| inst.op == Op::Fence));
        let mut memory = Self { module, function, definitions, roots, unknown: GLOBAL, has_fence };
        let escaping = function.insts().flat_map(|inst| match inst.op {
            Op::Store(_) | Op::Atomic(..) => &inst.args[1..],
            Op::Convert(Conversion::Bitcast, _) => &inst.args[..],
            _ => &[],
        });
        memory.unknown |= memory.objects_of(escaping);
        memory
    }

    /// What the pointers among some values may lead to.
    fn objects_of<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Objects {
        let pointers = values.into_iter().filter(|&&value| self.function.ty(value) == Type::PTR);
        let roots = pointers.flat_map(|&pointer| self.definitions.roots(pointer));
        roots.fold(0, |all, root| all | self.roots.get(&root).copied().unwrap_or(self.unknown))
    }

    /// Whether a call is given a pointer to local memory, or may find one through those it is given.
    pub fn may_pass_local_memory(&self, call: &Inst) -> bool {
        let has_pointer = call.args.iter().any(|&arg| self.function.ty(arg) == Type::PTR);
        has_pointer && (self.objects_of(&call.args) | self.unknown) & LOCAL != 0
    }

    fn touched(&self, inst: &Inst) -> Touched {
        let of = |pointers: &[Value], is_ordered: bool| {
            self.objects_of(pointers) & if is_ordered || self.has_fence { !0 } else { LOCAL }
        };
        let (args, none) = (&inst.args[..], Touched::default());
        match &inst.op {
            Op::Load(access) => Touched { reads: of(&args[..1], access.volatile), ..none },
            Op::Store(access) | Op::Fill(access) => {
                Touched { writes: of(&args[..1], access.volatile), ..none }
            }
            Op::Copy(access) => {
                let [writes, reads] = [0, 1].map(|at| of(&args[at..=at], access.volatile));
                Touched { reads, writes, ..none }
            }
            Op::Atomic(AtomicOp::Load, _) => Touched { reads: of(&args[..1], true), ..none },
            Op::Atomic(..) => Touched { atomics: of(&args[..1], true), ..none },
            Op::Call(name) if self.module.functions.contains_key(name) => {
                let objects = of(args, false);
                Touched { reads: objects, writes: objects, ..none }
            }
            _ => none,
        }
    }
}

/// The accesses and barriers of a block, with their positions. A barrier has nothing touched.
type Events = Vec<(usize, Option<Touched>)>;

/// The blocks and positions of the accesses in a kernel's function that conflict with another.
pub fn find(module: &Module, function: &Function) -> FxHashSet<(Block, usize)> {
    let (memory, cfg) = (SharedMemory::new(module, function), Cfg::new(function));
    let mut events = SecondaryMap::<Block, Events>::new();
    for &block in cfg.order() {
        let insts = function.blocks[block].insts.iter();
        let all = insts.map(|inst| (inst.op != Op::Barrier).then(|| memory.touched(inst)));
        events[block] = all.enumerate().filter(|it| it.1 != Some(Touched::default())).collect();
    }
    let successors = |block: Block| function.blocks[block].terminator.successors().collect();
    let mut found = after_others(cfg.order().iter().copied(), &events, successors);
    events.values_mut().for_each(|events| events.reverse());
    let predecessors = |block| cfg.predecessors(block).to_vec();
    found.extend(after_others(cfg.order().iter().rev().copied(), &events, predecessors));
    found
}

/// The accesses that conflict with an earlier one, where `next` gives the direction of time.
fn after_others(
    order: impl Iterator<Item = Block> + Clone,
    events: &SecondaryMap<Block, Events>,
    next: impl Fn(Block) -> Vec<Block>,
) -> FxHashSet<(Block, usize)> {
    let (mut entering, mut found) = (SecondaryMap::<Block, Touched>::new(), FxHashSet::default());
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for block in order.clone() {
            let mut earlier = entering[block];
            for &(position, touched) in &events[block] {
                if touched.is_some_and(|it| it.disturbs(earlier) || earlier.disturbs(it)) {
                    found.insert((block, position));
                }
                earlier = touched.map_or(Touched::default(), |it| earlier.join(it));
            }
            for target in next(block) {
                let joined = entering[target].join(earlier);
                has_grown |= std::mem::replace(&mut entering[target], joined) != joined;
            }
        }
    }
    found
}
