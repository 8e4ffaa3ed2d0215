//! Runs a kernel's syntax tree, and finds any undefined behaviour in it.
//!
//! Work-items run in linear order, so one that waits for an earlier one never has to stop, and a
//! lock is always free. A kernel that can observe that order is run again in the opposite order,
//! and is refused if its results change.

mod access;
mod collectives;
mod values;

use smallvec::{SmallVec, smallvec};

use crate::arithmetic::is_nan;
use crate::flatten::{Action, Steps, Undefined, flatten};
use crate::memory::{Access, Agent, Location, Memory};
use crate::syntax::{Home, Kernel, Kind, Op, Stmt, statements};

type Lanes = SmallVec<[u64; 4]>;

/// A work-item that takes more steps is taken never to end.
const MAX_STEPS: u32 = 3000;

/// How often one lock may be taken. A lock with a queue counts its turns in 15 bits.
const MAX_ACQUISITIONS: u64 = 5000;

/// What each output holds at the end.
pub fn evaluate(kernel: &Kernel) -> Result<Vec<Vec<u64>>, Undefined> {
    let steps = flatten(&kernel.body)?;
    let mut memory = Memory::new(kernel);
    run(kernel, &steps, &mut memory)?;
    let outputs = memory.outputs();
    if let Some(observer) = statements(&kernel.body).into_iter().position(observes_order) {
        let mut replay = memory.for_replay();
        run(kernel, &steps, &mut replay)?;
        for ((first, second), array) in outputs.iter().zip(replay.outputs()).zip(&kernel.arrays) {
            let agree = |(&a, b)| a == b || (is_nan(array.ty, a) && is_nan(array.ty, b));
            if !first.iter().zip(second).all(agree) {
                return Err(Undefined(observer));
            }
        }
    }
    Ok(outputs)
}

fn observes_order(stmt: &Stmt) -> bool {
    let mut observes = matches!(stmt.kind, Kind::Lock(..));
    for expr in &stmt.exprs {
        expr.visit(&mut |expr| observes |= matches!(expr.op, Op::Fetch(_) | Op::IsLast(..)));
    }
    observes
}

/// The points of a box, with the first axis running fastest.
fn points([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..x * y * z).map(move |index| [index % x, index / x % y, index / x / y])
}

fn run(kernel: &Kernel, steps: &Steps, memory: &mut Memory) -> Result<(), Undefined> {
    let range = &kernel.range;
    let size = range.local.unwrap_or([1; 3]);
    let counts = [0, 1, 2].map(|axis| range.global[axis].div_ceil(size[axis]));
    let mut groups: Vec<_> = (0..).zip(points(counts)).collect();
    if memory.is_replay {
        groups.reverse();
    }
    for (group, group_id) in groups {
        memory.start_group();
        let local_size = [0, 1, 2].map(|a| size[a].min(range.global[a] - group_id[a] * size[a]));
        let items = (0..).zip(points(local_size)).map(|(item, local_id)| {
            Item::new(kernel, Agent { group, phase: 0, item }, [group_id, local_id, local_size])
        });
        run_group(steps, &mut items.collect::<Vec<_>>(), memory)?;
    }
    Ok(())
}

fn run_group(steps: &Steps, items: &mut [Item], memory: &mut Memory) -> Result<(), Undefined> {
    loop {
        match memory.is_replay {
            true => items.iter_mut().rev().try_for_each(|item| item.run(steps, memory))?,
            false => items.iter_mut().try_for_each(|item| item.run(steps, memory))?,
        }
        let step = items.iter().map(|item| item.step).min().unwrap_or(usize::MAX);
        let Some(&(Action::Run(stmt), origin)) = steps.actions.get(step) else { return Ok(()) };
        if items.iter().any(|item| item.step != step || item.lock.is_some()) {
            return Err(origin);
        }
        if let Kind::Collective(name) = stmt.kind {
            collectives::run(name, &stmt.exprs, items, memory).ok_or(origin)?;
        }
        for item in &mut *items {
            item.step += 1;
            item.agent.phase += u32::from(stmt.kind == Kind::Barrier);
        }
    }
}

/// One work-item. `None` from a method means undefined behaviour.
struct Item<'k> {
    kernel: &'k Kernel,
    agent: Agent,
    /// The group's id, the local id and the group's size.
    position: [[usize; 3]; 3],
    variables: Vec<Lanes>,
    private: Vec<Vec<u64>>,
    /// The lock that it holds.
    lock: Option<Location>,
    /// The messages that it may read, since it has sent them or seen their flags.
    received: Vec<Location>,
    step: usize,
    steps_taken: u32,
}

impl<'k> Item<'k> {
    fn new(kernel: &'k Kernel, agent: Agent, position: [[usize; 3]; 3]) -> Self {
        let variables = kernel.variables.iter();
        let variables = variables.map(|v| smallvec![v.argument.unwrap_or(0); v.ty.lanes.into()]);
        let arrays = kernel.arrays.iter();
        let private = arrays.map(|a| vec![0; if a.home.is_private() { a.data.len() } else { 0 }]);
        let (variables, private) = (variables.collect(), private.collect());
        let (lock, received) = (None, Vec::new());
        Self {
            kernel,
            agent,
            position,
            variables,
            private,
            lock,
            received,
            step: 0,
            steps_taken: 0,
        }
    }

    /// Runs up to a statement that the whole group must meet, or to the end.
    fn run(&mut self, steps: &Steps, memory: &mut Memory) -> Result<(), Undefined> {
        while let Some(&(ref action, origin)) = steps.actions.get(self.step) {
            let label = match action {
                Action::Run(Stmt { kind: Kind::Barrier | Kind::Collective(_), .. }) => break,
                Action::Run(stmt) => self.statement(stmt, memory).map(|()| None).ok_or(origin)?,
                Action::Unlock => self.lock.take().map(|_| None).ok_or(origin)?,
                Action::Jump(label) => Some(*label),
                Action::JumpUnless(condition, label) => {
                    (self.value(condition, memory).ok_or(origin)?[0] == 0).then_some(*label)
                }
                Action::Select(value, cases, default) => {
                    let value = self.value(value, memory).ok_or(origin)?[0];
                    let case = cases.iter().find(|case| u64::from(case.0) == value);
                    Some(case.map_or(*default, |case| case.1))
                }
            };
            let next = label.and_then(|label| steps.labels[label]).unwrap_or(self.step + 1);
            self.steps_taken += 1;
            if next <= self.step && self.steps_taken > MAX_STEPS {
                return Err(origin);
            }
            self.step = next;
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt, memory: &mut Memory) -> Option<()> {
        let first = &stmt.exprs[0];
        let Some(second) = stmt.exprs.get(1) else { return self.synchronise(stmt, memory) };
        let second = self.value(second, memory)?;
        match stmt.kind {
            Kind::Atomic(name) => self.fetch(name, first, second[0], memory).map(drop),
            Kind::CopyRecord => {
                let to = self.value(first, memory)?[0] as usize;
                let arrays = self.private.iter_mut().zip(&self.kernel.arrays);
                arrays.filter(|(_, array)| array.home == Home::Field).try_for_each(|(field, _)| {
                    *field.get_mut(to)? = *field.get(second[0] as usize)?;
                    Some(())
                })
            }
            _ => self.assign(first, second, memory),
        }
    }

    /// Takes a lock, sets a flag or waits for one.
    fn synchronise(&mut self, stmt: &Stmt, memory: &mut Memory) -> Option<()> {
        let (at, is_replay) = (self.locate(&stmt.exprs[0], memory)?, memory.is_replay);
        let word = memory.cell(self.agent, at, Access::Atomic(0))?.as_mut()?;
        let message = (at.0 + 1, at.1);
        match stmt.kind {
            Kind::Lock(..) => {
                *word += 1;
                (*word < MAX_ACQUISITIONS && self.lock.replace(at).is_none()).then_some(())
            }
            Kind::Signal(_) => {
                *word = 1;
                self.received.push(message);
                memory.send(self.agent, message)
            }
            _ => (*word == 1 || is_replay).then(|| self.received.push(message)),
        }
    }
}
