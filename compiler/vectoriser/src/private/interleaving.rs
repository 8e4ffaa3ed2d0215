//! Finds the private variables whose copies can be interleaved.
//!
//! Pointers that flow into each other, by offsets, selects, block parameters and calls, or that are
//! compared, make a *family*. Its variables can be interleaved if its pointers come from nothing
//! else, null aside, and are used for nothing but loads and stores.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Function, Name, Op, Scalar, Slot, Terminator, Value};
use ferrocl_passes::Replacements;
use rustc_hash::FxHashMap;

pub struct Family {
    /// The sizes in bytes of the lanes that are accessed, as a set of bits.
    sizes: u32,
    /// Each variable, with the position of its function.
    pub slots: Vec<(usize, Slot)>,
    pub is_compared: bool,
}

impl Family {
    pub fn granule(&self) -> u32 {
        crate::interleaved::granule_for(self.sizes)
    }
}

#[derive(Default)]
pub struct Interleaving {
    pub families: Vec<Family>,
    /// For each function, the family that each of its pointers belongs to.
    pub pointers: Vec<SecondaryMap<Value, Option<usize>>>,
}

/// The pointers of several functions, numbered through.
struct Forest<'f> {
    functions: &'f [&'f Function],
    firsts: Vec<u32>,
    /// A union-find forest.
    parents: Replacements,
    /// Whether a pointer comes from a variable, or from other pointers.
    is_explained: SecondaryMap<Value, bool>,
}

impl Forest<'_> {
    fn node(&self, (function, value): (usize, Value)) -> Value {
        Value::from_u32(self.firsts[function] + value.as_u32())
    }

    fn head(&mut self, pointer: (usize, Value)) -> Value {
        self.parents.resolve(self.node(pointer))
    }

    fn is_pointer(&self, (function, value): (usize, Value)) -> bool {
        let function = self.functions[function];
        function.ty(value).scalar == Scalar::Ptr && function.bits(value) != Some(0)
    }

    fn join(&mut self, a: (usize, Value), b: (usize, Value)) {
        if self.is_pointer(a) && self.is_pointer(b) {
            let head = self.head(a);
            self.parents.insert(head, self.node(b));
        }
    }

    fn derive(&mut self, pointer: (usize, Value), source: (usize, Value)) {
        if self.is_pointer(pointer) {
            self.join(pointer, source);
            let node = self.node(pointer);
            self.is_explained[node] = true;
        }
    }

    fn add_function(&mut self, at: usize, positions: &FxHashMap<Name, usize>) {
        let (functions, mut slots) = (self.functions, FxHashMap::default());
        for inst in functions[at].insts() {
            match (&inst.op, &inst.args[..]) {
                (Op::SlotAddress(slot), _) => {
                    let first = *slots.entry(slot).or_insert(inst.result());
                    self.derive((at, inst.result()), (at, first));
                }
                // Null plus an offset is an old way to write a cast.
                (Op::Offset { .. }, &[base, _]) if self.is_pointer((at, base)) => {
                    self.derive((at, inst.result()), (at, base));
                }
                (Op::Select, &[_, a, b]) => {
                    [a, b].into_iter().for_each(|it| self.derive((at, inst.result()), (at, it)));
                }
                (Op::Compare(_), &[a, b]) => self.join((at, a), (at, b)),
                (Op::Call(name), args) if let Some(&callee) = positions.get(name) => {
                    for (&param, &arg) in functions[callee].params().iter().zip(args) {
                        self.derive((callee, param), (at, arg));
                    }
                    let is_pointer = |&it: &Value| functions[at].ty(it).scalar == Scalar::Ptr;
                    let blocks = functions[callee].blocks.values();
                    for data in blocks.take_while(|_| inst.results.iter().any(is_pointer)) {
                        let Terminator::Return(values) = &data.terminator else { continue };
                        for (&result, &value) in inst.results.iter().zip(values) {
                            self.derive((at, result), (callee, value));
                        }
                    }
                }
                _ => {}
            }
        }
        for edge in functions[at].blocks.values().flat_map(|data| data.terminator.edges()) {
            for (&param, &arg) in functions[at].blocks[edge.target].params.iter().zip(&edge.args) {
                self.derive((at, param), (at, arg));
            }
        }
    }
}

impl Interleaving {
    /// `positions` says where in `functions` each callee is.
    pub fn of(functions: &[&Function], positions: &FxHashMap<Name, usize>) -> Self {
        let counts = functions.iter().map(|function| function.values().len() as u32);
        let firsts = counts.scan(0, |next, count| Some(std::mem::replace(next, *next + count)));
        let (parents, is_explained) = Default::default();
        let mut forest = Forest { functions, firsts: firsts.collect(), parents, is_explained };
        (0..functions.len()).for_each(|at| forest.add_function(at, positions));

        let insts = || (0..).zip(functions).flat_map(|(at, it)| it.insts().map(move |it| (at, it)));
        let mut families = FxHashMap::<Value, Family>::default();
        for (at, inst) in insts() {
            if let Op::SlotAddress(slot) = inst.op {
                let new = || Family { sizes: 0, slots: Vec::new(), is_compared: false };
                let head = forest.head((at, inst.result()));
                families.entry(head).or_insert_with(new).slots.push((at, slot));
            }
        }
        let all = (0..).zip(functions).flat_map(|(at, it)| it.values().map(move |it| (at, it)));
        let pointers = Vec::from_iter(all.filter(|&value| forest.is_pointer(value)));
        for &pointer in &pointers {
            if !forest.is_explained[forest.node(pointer)] {
                families.remove(&forest.head(pointer));
            }
        }
        for (at, inst) in insts() {
            for (position, &arg) in inst.args.iter().enumerate() {
                let head = forest.head((at, arg));
                let Some(family) = families.get_mut(&head) else { continue };
                let bytes = || functions[at].ty(inst.accessed()).scalar.bytes();
                match &inst.op {
                    Op::Offset { .. } | Op::Select => {}
                    Op::Call(name) if positions.contains_key(name) => {}
                    Op::Compare(_) => family.is_compared = true,
                    Op::Load(access) | Op::Store(access)
                        if position == 0 && access.align >= bytes() =>
                    {
                        family.sizes |= bytes();
                    }
                    _ => _ = families.remove(&head),
                }
            }
        }

        let (heads, families): (Vec<_>, Vec<_>) = families.into_iter().unzip();
        let numbers: FxHashMap<Value, usize> = heads.into_iter().zip(0..).collect();
        let mut plan = Self { families, pointers: vec![SecondaryMap::new(); functions.len()] };
        for (at, value) in pointers {
            plan.pointers[at][value] = numbers.get(&forest.head((at, value))).copied();
        }
        plan
    }
}
