//! Memory cells that notice data races.
//!
//! Groups run one after the other, and so do the work-items of a group between two barriers. So a
//! cell need only remember the kinds of access that each of those has made.

/// Accesses of one kind may meet without a barrier, unless they are writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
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

#[derive(Clone, Default)]
pub struct Cell {
    /// Absent until something is written.
    pub value: Option<u64>,
    last: Agent,
    by_earlier_groups: u16,
    by_this_group: u16,
    by_earlier_items: u16,
    by_this_item: u16,
}

impl Cell {
    pub fn holding(value: u64) -> Self {
        Self { value: Some(value), ..Self::default() }
    }

    /// Records an access, and returns whether it is free of races.
    pub fn admits(&mut self, agent: Agent, access: Access) -> bool {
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
            Access::Atomic(operation) => 4 << operation,
        };
        self.last = agent;
        self.by_this_item |= kind;
        self.by_this_group |= kind;
        let others = self.by_earlier_groups | self.by_earlier_items;
        others == 0 || (others == kind && access != Access::Write)
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Atomic, Read, Write};
    use super::*;

    #[test]
    fn only_a_barrier_of_one_group_orders_conflicting_accesses() {
        let meets = |first, [group, phase, item]: [u32; 3], second| {
            let mut cell = Cell::default();
            cell.admits(Agent::default(), first)
                && cell.admits(Agent { group, phase, item }, second)
        };
        assert!(meets(Write, [0, 0, 0], Read) && meets(Write, [0, 1, 1], Write));
        assert!(meets(Read, [1, 0, 0], Read) && meets(Atomic(0), [0, 0, 1], Atomic(0)));
        assert!(!meets(Read, [0, 0, 1], Write) && !meets(Write, [1, 1, 0], Read));
        assert!(!meets(Write, [0, 0, 1], Write) && !meets(Atomic(0), [0, 0, 1], Atomic(1)));
    }
}
