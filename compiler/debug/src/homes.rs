//! Decides how a debugger finds each variable of a function.

use std::collections::BTreeMap;

use ferrocl_ir::abi::VARIABLE_PREFIX;
use ferrocl_ir::debug::{Home, SourceVariable};
use ferrocl_ir::{Function, Inst, Name, Op, Slot, Space, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::Place;

/// What becomes of the variables that would otherwise live in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalars {
    /// They stay in memory, where a debugger can also change and watch them.
    InMemory,
    /// They are promoted as usual, and a debugger sees copies. Analyses that do not follow values
    /// through memory then find the same as without probes.
    Copied,
}

/// A part of a function's frame for each variable that the work-item has to tell about.
#[derive(Default)]
pub(crate) struct Homes {
    pub places: Vec<Option<Place>>,
    /// The place for each value that is the address of a variable's slot.
    pub slots: FxHashMap<Value, Place>,
    /// The offsets for the addresses that parameters hold.
    pub parameters: Vec<(Value, u64)>,
    /// The offsets for the addresses of local variables.
    pub locals: Vec<(Name, u64)>,
    pub end: u64,
}

pub(crate) fn names_variable(inst: &Inst) -> bool {
    matches!(&inst.op, Op::Call(name) if name.starts_with(VARIABLE_PREFIX))
}

/// Brings a function that is as it was written into the form that it would have without `-g`.
pub fn promote_variables(function: &mut Function) {
    function.blocks.values_mut().for_each(|data| data.insts.retain(|inst| !names_variable(inst)));
    ferrocl_passes::promote(function);
}

/// The slots with which more is done than to load and store at their start.
fn addressed(function: &Function, slots: &FxHashMap<Value, Slot>) -> FxHashSet<Slot> {
    let is_plain = |inst: &Inst, slot: Slot| {
        matches!(inst.op, Op::Load(_) | Op::Store(_))
            && u64::from(function.ty(inst.accessed()).bytes()) <= function.slots[slot].size
    };
    let ends = function.blocks.values().flat_map(|data| data.terminator.uses());
    let mut addressed: FxHashSet<Slot> = ends.filter_map(|it| slots.get(&it).copied()).collect();
    for inst in function.insts().filter(|inst| !names_variable(inst)) {
        for (position, arg) in inst.args.iter().enumerate() {
            addressed.extend(slots.get(arg).filter(|&&it| position > 0 || !is_plain(inst, it)));
        }
    }
    addressed
}

/// The size of the largest vector.
const LARGEST_COPY: u64 = 128;

impl Homes {
    /// Lays out a frame from the offset `start` on. `globals` are the module's variables.
    pub fn new(
        function: &Function,
        variables: &[SourceVariable],
        globals: &BTreeMap<Name, Variable>,
        scalars: Scalars,
        start: u64,
    ) -> Self {
        let addresses = function.insts().filter_map(|inst| match inst.op {
            Op::SlotAddress(slot) => Some((inst.result(), slot)),
            _ => None,
        });
        let addresses: FxHashMap<Value, Slot> = addresses.collect();
        let used: FxHashMap<u32, Slot> = addresses.values().map(|&it| (it.as_u32(), it)).collect();
        let addressed = addressed(function, &addresses);

        let (mut homes, mut slots) = (Self { end: start, ..Self::default() }, FxHashMap::default());
        for variable in variables {
            let place = match variable.home {
                Home::Slot(index) => used.get(&index).map(|&slot| {
                    let bytes = function.slots[slot].size;
                    let is_copied = scalars == Scalars::Copied
                        && bytes <= LARGEST_COPY
                        && !addressed.contains(&slot);
                    *slots.entry(slot).or_insert_with(|| match is_copied {
                        true => Place::Copy { offset: homes.reserve(bytes), bytes },
                        false => Place::Address { offset: homes.reserve(8) },
                    })
                }),
                // A copy of the pointer is the address of the variable.
                Home::Indirect(index) => used.get(&index).and_then(|&slot| {
                    let holds_pointer =
                        function.slots[slot].size == 8 && !addressed.contains(&slot);
                    let copy = || Place::Copy { offset: homes.reserve(8), bytes: 8 };
                    match *holds_pointer.then(|| slots.entry(slot).or_insert_with(copy))? {
                        Place::Copy { offset, .. } => Some(Place::Address { offset }),
                        Place::Address { .. } => None,
                    }
                }),
                Home::Parameter(position) => function.params().get(position as usize).map(|&it| {
                    let offset = homes.reserve(8);
                    homes.parameters.push((it, offset));
                    Place::Address { offset }
                }),
                // The others have one address for all work-items, which the runtime knows.
                Home::Variable(ref name) => {
                    globals.get(name).filter(|it| it.space == Space::Local).map(|_| {
                        let offset = homes.reserve(8);
                        homes.locals.push((name.clone(), offset));
                        Place::Address { offset }
                    })
                }
            };
            homes.places.push(place);
        }
        let place = |(&value, slot)| Some((value, *slots.get(slot)?));
        homes.slots = addresses.iter().filter_map(place).collect();
        // This is for the return address.
        homes.reserve(8);
        homes
    }

    fn reserve(&mut self, bytes: u64) -> u64 {
        let offset = self.end;
        self.end += bytes.next_multiple_of(8);
        offset
    }
}
