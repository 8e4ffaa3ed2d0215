//! Shared memory that notices data races.
//!
//! Groups run one after the other, and so do the work-items of a group between two barriers. So a
//! cell need only remember the kinds of access that each of those has made.

use std::collections::BTreeMap;

use crate::syntax::{Home, Kernel};

/// Accesses of one kind may meet without a barrier, unless they are writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// A read or a write by the holder of the cell's lock.
    Locked,
    /// One of the atomic operations, each of which commutes with itself.
    Atomic(u8),
}

/// Who makes an access. The phase counts barriers.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Agent {
    pub group: u32,
    pub phase: u32,
    pub item: u32,
}

/// An array and an index into it.
pub type Location = (usize, usize);

#[derive(Clone, Default)]
struct Cell {
    /// Absent until something is written.
    value: Option<u64>,
    last: Agent,
    by_earlier_groups: u16,
    by_this_group: u16,
    by_earlier_items: u16,
    by_this_item: u16,
}

impl Cell {
    /// Records an access, and returns whether it is free of races.
    fn admits(&mut self, agent: Agent, access: Access) -> bool {
        if agent.group != self.last.group {
            self.by_earlier_groups |= std::mem::take(&mut self.by_this_group);
        }
        if (agent.group, agent.phase) != (self.last.group, self.last.phase) {
            (self.by_earlier_items, self.by_this_item) = (0, 0);
        } else if agent.item != self.last.item {
            self.by_earlier_items |= std::mem::take(&mut self.by_this_item);
        }
        let kind = match access {
            Access::Read => 1,
            Access::Write => 2,
            Access::Locked => 4,
            Access::Atomic(operation) => 8 << operation,
        };
        self.last = agent;
        self.by_this_item |= kind;
        self.by_this_group |= kind;
        let others = self.by_earlier_groups | self.by_earlier_items;
        others == 0 || (others == kind && access != Access::Write)
    }
}

/// The global and local memory that a kernel may write. `None` from a method means a data race, or
/// a read of memory that nothing has written.
pub struct Memory<'k> {
    kernel: &'k Kernel,
    arrays: Vec<Vec<Cell>>,
    /// The cells that their writers have handed on with a flag, and that nobody may write again.
    /// Those in local memory have their group's number.
    messages: BTreeMap<(Option<u32>, Location), u64>,
    /// Whether this is the run in the opposite order, where a message is read before it is sent.
    pub is_replay: bool,
}

impl<'k> Memory<'k> {
    pub fn new(kernel: &'k Kernel) -> Self {
        let cell = |&value| Cell { value: Some(value), ..Cell::default() };
        let arrays = kernel.arrays.iter().map(|array| match array.home {
            home if home.is_output() || home == Home::Flags => {
                array.data.iter().map(cell).collect()
            }
            _ => Vec::new(),
        });
        Self { kernel, arrays: arrays.collect(), messages: BTreeMap::new(), is_replay: false }
    }

    /// Memory as it was at first, but with every message sent already.
    pub fn for_replay(&self) -> Self {
        Self { messages: self.messages.clone(), is_replay: true, ..Self::new(self.kernel) }
    }

    pub fn start_group(&mut self) {
        let arrays = self.arrays.iter_mut().zip(&self.kernel.arrays);
        for (cells, array) in arrays.filter(|(_, array)| array.home.is_local()) {
            *cells = vec![Cell::default(); array.data.len()];
        }
    }

    /// What each array holds, if it is an output.
    pub fn outputs(&self) -> Vec<Vec<u64>> {
        let arrays = self.arrays.iter().zip(&self.kernel.arrays);
        let values = arrays.map(|(cells, array)| match array.home.is_output() {
            true => cells.iter().filter_map(|cell| cell.value).collect(),
            false => Vec::new(),
        });
        values.collect()
    }

    fn key(&self, agent: Agent, at: Location) -> (Option<u32>, Location) {
        (self.kernel.arrays[at.0].home.is_local().then_some(agent.group), at)
    }

    pub fn message(&self, agent: Agent, at: Location) -> Option<u64> {
        self.messages.get(&self.key(agent, at)).copied()
    }

    /// Makes a cell that only this agent has used into a message.
    pub fn send(&mut self, agent: Agent, at: Location) -> Option<()> {
        let value = (*self.cell(agent, at, Access::Write)?)?;
        self.messages.insert(self.key(agent, at), value);
        Some(())
    }

    pub fn cell(&mut self, agent: Agent, at: Location, access: Access) -> Option<&mut Option<u64>> {
        let is_sent = self.message(agent, at).is_some();
        let cell = self.arrays.get_mut(at.0)?.get_mut(at.1)?;
        (self.is_replay || (!is_sent && cell.admits(agent, access))).then_some(&mut cell.value)
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Atomic, Locked, Read, Write};
    use super::*;

    #[test]
    fn only_a_lock_or_a_barrier_of_one_group_orders_conflicting_accesses() {
        let meets = |first, [group, phase, item]: [u32; 3], second| {
            let mut cell = Cell::default();
            cell.admits(Agent::default(), first)
                && cell.admits(Agent { group, phase, item }, second)
        };
        assert!(meets(Write, [0, 0, 0], Read) && meets(Write, [0, 1, 1], Write));
        assert!(meets(Read, [1, 0, 0], Read) && meets(Atomic(0), [0, 0, 1], Atomic(0)));
        assert!(!meets(Read, [0, 0, 1], Write) && !meets(Write, [1, 1, 0], Read));
        assert!(!meets(Write, [0, 0, 1], Write) && !meets(Atomic(0), [0, 0, 1], Atomic(1)));
        assert!(meets(Locked, [1, 0, 0], Locked) && !meets(Locked, [0, 0, 1], Read));
    }
}
