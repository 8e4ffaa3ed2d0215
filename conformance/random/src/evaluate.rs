//! Runs a kernel's syntax tree, and finds any undefined behaviour in it.

use smallvec::{SmallVec, smallvec};

use crate::arithmetic::{self, apply, integer};
use crate::flatten::{Action, Steps, Undefined, flatten};
use crate::memory::{Access, Agent, Cell};
use crate::syntax::{Expr, Home, Kernel, Kind, Op, Stmt, Style, Type};

type Lanes = SmallVec<[u64; 4]>;

/// A work-item that takes more steps is taken never to end.
const MAX_STEPS: u32 = 3000;

/// The atomic functions, and the operator or function that each applies.
pub const ATOMICS: [(&str, &str); 7] = [
    ("add", "+"),
    ("sub", "-"),
    ("and", "&"),
    ("or", "|"),
    ("xor", "^"),
    ("min", "min"),
    ("max", "max"),
];

/// What each array holds at the end.
pub fn evaluate(kernel: &Kernel) -> Result<Vec<Vec<u64>>, Undefined> {
    let steps = flatten(&kernel.body)?;
    let range = &kernel.range;
    let cells = |home, data: &[u64]| match home {
        Home::Output | Home::Loose => data.iter().copied().map(Cell::holding).collect(),
        _ => Vec::new(),
    };
    let mut shared: Vec<Vec<_>> = kernel.arrays.iter().map(|a| cells(a.home, &a.data)).collect();
    let size = range.local.unwrap_or([1; 3]);
    let groups = points([0, 1, 2].map(|axis| range.global[axis].div_ceil(size[axis])));
    for (group, group_id) in (0..).zip(groups) {
        for (cells, array) in
            shared.iter_mut().zip(&kernel.arrays).filter(|(_, a)| a.home.is_local())
        {
            *cells = vec![Cell::default(); array.data.len()];
        }
        let local_size = [0, 1, 2].map(|a| size[a].min(range.global[a] - group_id[a] * size[a]));
        let items = (0..).zip(points(local_size)).map(|(item, local_id)| {
            Item::new(kernel, Agent { group, phase: 0, item }, [group_id, local_id, local_size])
        });
        run_group(&steps, &mut items.collect::<Vec<_>>(), &mut shared)?;
    }
    Ok(shared.iter().map(|cells| cells.iter().filter_map(|cell| cell.value).collect()).collect())
}

/// The points of a box, with the first axis running fastest.
fn points([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..x * y * z).map(move |index| [index % x, index / x % y, index / x / y])
}

fn run_group(steps: &Steps, items: &mut [Item], shared: &mut [Vec<Cell>]) -> Result<(), Undefined> {
    loop {
        items.iter_mut().try_for_each(|item| item.run(steps, shared))?;
        let step = items.iter().map(|item| item.step).min().unwrap_or(usize::MAX);
        let Some(&(Action::Run(stmt), origin)) = steps.actions.get(step) else { return Ok(()) };
        if items.iter().any(|item| item.step != step) {
            return Err(origin);
        }
        if let Kind::Collective(name) = stmt.kind {
            collective(name, stmt, items, shared).ok_or(origin)?;
        }
        for item in &mut *items {
            item.step += 1;
            item.agent.phase += u32::from(stmt.kind == Kind::Barrier);
        }
    }
}

fn collective(name: &str, stmt: &Stmt, items: &mut [Item], shared: &mut [Vec<Cell>]) -> Option<()> {
    let (place, value) = (&stmt.exprs[0], &stmt.exprs[1]);
    let (form, operation) = name.rsplit_once('_')?;
    let (_, operator) = ATOMICS.into_iter().find(|&(known, _)| known == operation)?;
    let mut totals: Vec<u64> = Vec::new();
    for item in &*items {
        let own = item.value(value, shared)?[0];
        let combine = |&total| apply(operator, value.ty, value.ty, &[total, own]);
        totals.push(totals.last().map_or(Some(own), combine)?);
    }
    items.iter_mut().enumerate().try_for_each(|(index, item)| {
        let total = if form == "reduce" { *totals.last()? } else { totals[index] };
        item.assign(place, smallvec![total], shared)
    })
}

struct Item<'k> {
    kernel: &'k Kernel,
    agent: Agent,
    /// The group's id, the local id and the group's size.
    position: [[usize; 3]; 3],
    variables: Vec<Lanes>,
    private: Vec<Vec<u64>>,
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
        Self { kernel, agent, position, variables, private, step: 0, steps_taken: 0 }
    }

    /// Runs up to a statement that the whole group must meet, or to the end.
    fn run(&mut self, steps: &Steps, shared: &mut [Vec<Cell>]) -> Result<(), Undefined> {
        while let Some((action, origin)) = steps.actions.get(self.step) {
            let label = match action {
                Action::Run(Stmt { kind: Kind::Barrier | Kind::Collective(_), .. }) => break,
                Action::Run(stmt) => self.statement(stmt, shared).map(|()| None).ok_or(*origin)?,
                Action::Jump(label) => Some(*label),
                Action::JumpUnless(condition, label) => {
                    (self.value(condition, shared).ok_or(*origin)?[0] == 0).then_some(*label)
                }
                Action::Select(value, cases, default) => {
                    let value = self.value(value, shared).ok_or(*origin)?[0];
                    Some(
                        cases
                            .iter()
                            .find(|case| u64::from(case.0) == value)
                            .map_or(*default, |c| c.1),
                    )
                }
            };
            let next = label.and_then(|label| steps.labels[label]).unwrap_or(self.step + 1);
            self.steps_taken += 1;
            if next <= self.step && self.steps_taken > MAX_STEPS {
                return Err(*origin);
            }
            self.step = next;
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt, shared: &mut [Vec<Cell>]) -> Option<()> {
        let (first, second) = (&stmt.exprs[0], self.value(&stmt.exprs[1], shared)?);
        match stmt.kind {
            Kind::Atomic(name) => {
                let (array, index) = self.locate(first, shared)?;
                let operation = ATOMICS.iter().position(|&(known, _)| known == name)?;
                self.update(&mut shared[array][index], first.ty, operation, second[0]).map(drop)
            }
            Kind::CopyRecord => {
                let to = self.value(first, shared)?[0] as usize;
                let arrays = self.private.iter_mut().zip(&self.kernel.arrays);
                arrays.filter(|(_, array)| array.home == Home::Field).try_for_each(|(field, _)| {
                    *field.get_mut(to)? = *field.get(second[0] as usize)?;
                    Some(())
                })
            }
            _ => self.assign(first, second, shared),
        }
    }

    /// Applies an atomic function, whose sums wrap, and gives the old value.
    fn update(&self, cell: &mut Cell, ty: Type, operation: usize, operand: u64) -> Option<u64> {
        let old =
            cell.value.filter(|_| cell.admits(self.agent, Access::Atomic(operation as u8)))?;
        let (_, operator) = ATOMICS[operation];
        let ty = if matches!(operator, "+" | "-") { Type::UINT } else { ty };
        cell.value = apply(operator, ty, ty, &[old, operand]);
        Some(old)
    }

    fn assign(&mut self, place: &Expr, value: Lanes, shared: &mut [Vec<Cell>]) -> Option<()> {
        match (&place.op, place.args.first().map(|arg| &arg.op)) {
            (&Op::Variable(variable), _) => self.variables[variable] = value,
            (Op::Swizzle(lanes), Some(&Op::Variable(variable))) => {
                for (&lane, bits) in lanes.iter().zip(value) {
                    self.variables[variable][usize::from(lane)] = bits;
                }
            }
            _ => {
                let (array, first) = self.locate(place, shared)?;
                for (index, bits) in (first..).zip(value) {
                    match shared[array].get_mut(index) {
                        Some(cell) => {
                            cell.value =
                                Some(cell.admits(self.agent, Access::Write).then_some(bits)?)
                        }
                        None => self.private[array][index] = bits,
                    }
                }
            }
        }
        Some(())
    }

    /// The array of an element, and the index of its first lane.
    fn locate(&self, element: &Expr, shared: &mut [Vec<Cell>]) -> Option<(usize, usize)> {
        let Op::Element(mut array, style) = element.op else { return None };
        if let Some(choice) = element.args.get(1) {
            array += usize::from(self.value(choice, shared)?[0] == 0);
        }
        let lanes = usize::from(element.ty.lanes);
        let index = integer(element.args[0].ty, self.value(&element.args[0], shared)?[0]);
        let stride = if style == Style::Unaligned { 1 } else { lanes };
        let first = usize::try_from(index).ok()?.checked_mul(stride)?;
        (first.checked_add(lanes)? <= self.kernel.arrays[array].data.len())
            .then_some((array, first))
    }

    fn load(&self, element: &Expr, shared: &mut [Vec<Cell>]) -> Option<Lanes> {
        let (array, first) = self.locate(element, shared)?;
        let lanes = first..first + usize::from(element.ty.lanes);
        match self.kernel.arrays[array].home {
            Home::Input(_) => Some(self.kernel.arrays[array].data[lanes].into()),
            Home::Private | Home::Field => Some(self.private[array][lanes].into()),
            _ => {
                let read =
                    |cell: &mut Cell| cell.value.filter(|_| cell.admits(self.agent, Access::Read));
                shared[array][lanes].iter_mut().map(read).collect()
            }
        }
    }

    fn query(&self, name: &str, axis: usize) -> usize {
        let range = &self.kernel.range;
        let [group, local, local_size] = self.position.map(|point| point[axis]);
        let full_size = range.local.map_or(1, |size| size[axis]);
        match name {
            "global_id" => range.offset[axis] + group * full_size + local,
            "global_size" => range.global[axis],
            "global_offset" => range.offset[axis],
            "local_id" => local,
            "local_size" => local_size,
            "enqueued_local_size" => full_size,
            "group_id" => group,
            "num_groups" => range.global[axis].div_ceil(full_size),
            "local_linear_id" => self.agent.item as usize,
            "global_linear_id" => (0..3).rfold(0, |linear, axis| {
                linear * range.global[axis] + (self.query("global_id", axis) - range.offset[axis])
            }),
            _ => unreachable!("there is no function `get_{name}`"),
        }
    }

    fn value(&self, expr: &Expr, shared: &mut [Vec<Cell>]) -> Option<Lanes> {
        let Expr { op, ty, args } = expr;
        let count = usize::from(ty.lanes);
        let mut arg = |index: usize| self.value(&args[index], shared);
        Some(match *op {
            Op::Constant(bits) => smallvec![bits; count],
            Op::Variable(variable) => self.variables[variable].clone(),
            Op::Query(name, axis) => smallvec![self.query(name, axis) as u64],
            Op::Element(..) => self.load(expr, shared)?,
            Op::Ticket(array) => smallvec![self.update(&mut shared[array][0], *ty, 0, 1)?],
            Op::Inexact(_) => arg(0)?,
            Op::Literal if args.len() == 1 => smallvec![arg(0)?[0]; count],
            Op::Literal => (0..count).map(|lane| Some(arg(lane)?[0])).collect::<Option<_>>()?,
            Op::Swizzle(ref lanes) => {
                let source = arg(0)?;
                lanes.iter().map(|&lane| source[usize::from(lane)]).collect()
            }
            Op::Convert | Op::Saturate => {
                let convert =
                    |bits| arithmetic::convert(args[0].ty, *ty, *op == Op::Saturate, bits);
                arg(0)?.into_iter().map(convert).collect::<Option<_>>()?
            }
            Op::Reinterpret => {
                let (from, source) = (args[0].ty, arg(0)?);
                if source.iter().any(|&bits| arithmetic::is_nan(from, bits)) {
                    return None;
                }
                decode(*ty, &encode(from, &source)).into()
            }
            Op::Operator("?") => {
                let is_false = arg(0)?[0] == 0;
                arg(1 + usize::from(is_false))?
            }
            Op::Operator("&&") => smallvec![(arg(0)?[0] != 0 && arg(1)?[0] != 0).into()],
            Op::Operator("||") => smallvec![(arg(0)?[0] != 0 || arg(1)?[0] != 0).into()],
            Op::Builtin(name @ ("any" | "all")) => {
                let mut signs = arg(0)?.into_iter().map(|bits| integer(args[0].ty, bits) < 0);
                smallvec![if name == "any" { signs.any(|s| s) } else { signs.all(|s| s) }.into()]
            }
            Op::Operator(name) | Op::Builtin(name) => {
                let values: SmallVec<[_; 3]> = (0..args.len()).map(arg).collect::<Option<_>>()?;
                let lane = |lane| {
                    let bits: Lanes = values.iter().map(|value: &Lanes| value[lane]).collect();
                    apply(name, args[0].ty, *ty, &bits)
                };
                (0..count).map(lane).collect::<Option<_>>()?
            }
        })
    }
}

/// Lanes as they lie in memory.
pub fn encode(ty: Type, lanes: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(lanes.len() * ty.bytes());
    lanes.iter().for_each(|lane| bytes.extend_from_slice(&lane.to_le_bytes()[..ty.bytes()]));
    bytes
}

pub fn decode(ty: Type, bytes: &[u8]) -> Vec<u64> {
    let lane = |bytes: &[u8]| bytes.iter().rfold(0, |lane, &byte| lane << 8 | u64::from(byte));
    bytes.chunks(ty.bytes()).map(lane).collect()
}
