//! Numbers the objects of a kernel, and tells which of them a pointer may be derived from.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{ArgumentKind, Function, Module, Name, Op, Query, Scalar, Slot, Space, Value};
use ferrocl_vectoriser::Definitions;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Object, ObjectKind, Usage};

/// The objects that a pointer may be derived from. `None` is one that only a running kernel knows.
pub type Origins = SmallVec<[Option<usize>; 2]>;

pub struct Objects {
    pub all: Vec<Object>,
    pub trusted: usize,
    null: usize,
    first_slot: usize,
    variables: FxHashMap<Name, usize>,
    /// The object of each pointer parameter.
    parameters: FxHashMap<Value, usize>,
    foreign: Usage,
}

/// A variable's name in the source. Clang puts that of its function first, and a clash adds a number.
fn source_name(symbol: &str) -> String {
    let is_word = |part: &&str| !part.starts_with(|first: char| first.is_ascii_digit());
    let name = symbol.rsplit('.').find(is_word).filter(|_| !symbol.starts_with('.'));
    name.unwrap_or_default().to_owned()
}

impl Objects {
    pub fn new(
        module: &Module,
        own: &BTreeSet<Name>,
        function: &Function,
        slot_names: SecondaryMap<Slot, String>,
    ) -> Self {
        let mut all = Vec::new();
        let mut add = |kind, name: String, space, size| {
            all.push(Object {
                kind,
                name,
                space,
                size,
                usage: Usage::default(),
                is_restrict: false,
            });
            all.len() - 1
        };
        let mut parameters = FxHashMap::default();
        for (argument, &param) in module.kernels[0].arguments.iter().zip(function.params()) {
            let (kind, space, size) = match argument.kind {
                ArgumentKind::Pointer(space) => (ObjectKind::Argument, space, None),
                ArgumentKind::Aggregate { size, .. } => {
                    (ObjectKind::Argument, Space::Private, Some(size.into()))
                }
                _ => (ObjectKind::Trusted, Space::Private, None),
            };
            parameters.insert(param, add(kind, argument.name.clone(), space, size));
        }
        let trusted = add(ObjectKind::Trusted, String::new(), Space::Private, None);
        let null = add(ObjectKind::Null, String::new(), Space::Private, Some(0));
        let variables = module.variables.iter().filter(|(symbol, _)| own.contains(*symbol));
        let variables = variables.map(|(symbol, variable)| {
            let kind = ObjectKind::Variable(symbol.clone());
            (symbol.clone(), add(kind, source_name(symbol), variable.space, Some(variable.size)))
        });
        let variables: FxHashMap<_, _> = variables.collect();
        let first_slot = null + 1 + variables.len();
        for (slot, data) in &function.slots {
            add(ObjectKind::Slot, slot_names[slot].clone(), Space::Private, Some(data.size));
        }
        function.restrict.iter().for_each(|&position| all[position as usize].is_restrict = true);
        Self { all, trusted, null, first_slot, variables, parameters, foreign: Usage::default() }
    }

    pub fn slot(&self, object: usize) -> Option<Slot> {
        Some(Slot::from_u32(object.checked_sub(self.first_slot)? as u32))
    }

    /// The object of a pointer that is not derived from another, given the operation that makes it.
    pub fn of_root(&self, function: &Function, root: Value, op: Option<&Op>) -> Option<usize> {
        match op {
            Some(Op::SlotAddress(slot)) => Some(self.first_slot + slot.as_u32() as usize),
            Some(Op::Address(name)) => Some(*self.variables.get(name).unwrap_or(&self.trusted)),
            Some(Op::Query(Query::GroupScratch | Query::Launch)) => Some(self.trusted),
            Some(_) => None,
            None => match function.bits(root) {
                // A small number is a null pointer with the offset of a member or an element.
                Some(address) if (address as i64).unsigned_abs() < 1 << 20 => Some(self.null),
                _ => Some(*self.parameters.get(&root).unwrap_or(&self.trusted)),
            },
        }
    }

    pub fn origins(
        &self,
        function: &Function,
        definitions: &Definitions,
        pointer: Value,
    ) -> Origins {
        let object = |root| self.of_root(function, root, definitions.inst(root).map(|it| &it.op));
        definitions.roots(pointer).into_iter().map(object).collect()
    }

    /// Whether one of these objects, or an unknown one, passes a test.
    pub fn may_be(&self, origins: &Origins, test: impl Fn(&Object) -> bool) -> bool {
        origins.iter().any(|origin| origin.is_none_or(|object| test(&self.all[object])))
    }

    /// Whether an address in private memory may be stored, or become a number or a vector's lane.
    pub fn leaks_private_memory(&self, function: &Function) -> bool {
        let definitions = Definitions::new(function);
        let escaping = function.insts().flat_map(|inst| match inst.op {
            Op::Store(_) | Op::Atomic(..) => &inst.args[1..],
            Op::Convert(..) | Op::Build | Op::Insert(_) => &inst.args[..],
            _ => &[],
        });
        escaping
            .filter(|&&value| function.ty(value).scalar == Scalar::Ptr)
            .flat_map(|&pointer| self.origins(function, &definitions, pointer))
            .flatten()
            .any(|object| object != self.null && self.all[object].space == Space::Private)
    }

    pub fn note(&mut self, origins: &Origins, usage: Usage) {
        for &origin in origins {
            let known = origin.map_or(&mut self.foreign, |object| &mut self.all[object].usage);
            *known = known.join(usage);
        }
    }

    /// The objects, and what is done to unknown ones.
    pub fn finish(self) -> (Vec<Object>, Usage) {
        (self.all, self.foreign)
    }
}
