//! The value of an expression for one work-item.

use smallvec::{SmallVec, smallvec};

use super::access::target;
use super::{Item, Lanes};
use crate::arithmetic::{self, apply, integer};
use crate::memory::Memory;
use crate::syntax::{Expr, Op};

impl Item<'_> {
    fn query(&self, name: &str, axis: usize) -> usize {
        let range = &self.kernel.range;
        let [group, local, local_size] = self.position.map(|point| point[axis]);
        let full_size = range.local.map_or(1, |size| size[axis]);
        let (item, items) = (self.agent.item as usize, self.position[2].iter().product::<usize>());
        let sub_group = self.kernel.sub_group_size();
        match name {
            "global_id" => range.offset[axis] + group * full_size + local,
            "global_size" => range.global[axis],
            "global_offset" => range.offset[axis],
            "local_id" => local,
            "local_size" => local_size,
            "enqueued_local_size" => full_size,
            "group_id" => group,
            "num_groups" => range.global[axis].div_ceil(full_size),
            "local_linear_id" => item,
            "global_linear_id" => (0..3).rfold(0, |linear, axis| {
                linear * range.global[axis] + (self.query("global_id", axis) - range.offset[axis])
            }),
            "sub_group_local_id" => item % sub_group,
            "sub_group_id" => item / sub_group,
            "sub_group_size" => sub_group.min(items - item / sub_group * sub_group),
            "num_sub_groups" => items.div_ceil(sub_group),
            _ => unreachable!("there is no function `get_{name}`"),
        }
    }

    pub(super) fn value(&mut self, expr: &Expr, memory: &mut Memory) -> Option<Lanes> {
        let args = &expr.args;
        Some(match expr.op {
            Op::Constant(bits) => smallvec![bits; expr.ty.lanes.into()],
            Op::Variable(variable) => self.variables[variable].clone(),
            Op::Query(name, axis) => smallvec![self.query(name, axis) as u64],
            Op::Element(..) | Op::Pointee => self.load(expr, memory)?,
            Op::Pixel(_) => self.pixel(expr, None, memory)?,
            Op::Swizzle(..) | Op::Lane if args[0].is_shared_vector() => self.load(expr, memory)?,
            Op::Swizzle(..) | Op::Lane => {
                let vector = self.value(&args[0], memory)?;
                self.selection(expr, memory)?.into_iter().map(|lane| vector[lane]).collect()
            }
            Op::Address(_) | Op::Operator("+") if expr.ty.is_pointer() => {
                smallvec![self.address(expr, memory)?]
            }
            Op::IsIn(space) => {
                let (array, _) = target(self.value(&args[0], memory)?[0])?;
                smallvec![(self.kernel.arrays[array].home.space() == space).into()]
            }
            Op::Fetch(name) => {
                let operand = self.value(&args[1], memory)?[0];
                smallvec![self.fetch(name, &args[0], operand, memory)?]
            }
            Op::IsLast(counter, count) => {
                let index = usize::try_from(self.number(&args[0], memory)?).ok()?;
                smallvec![self.arrive((counter, index), count, memory)?.into()]
            }
            _ => compute(expr, |index| self.value(&args[index], memory))?,
        })
    }
}

/// An operation that depends on nothing but its operands, which it evaluates as C does.
fn compute(expr: &Expr, mut arg: impl FnMut(usize) -> Option<Lanes>) -> Option<Lanes> {
    let Expr { op, ty, args } = expr;
    let count = usize::from(ty.lanes);
    Some(match *op {
        Op::Literal if args.len() == 1 => smallvec![arg(0)?[0]; count],
        Op::Literal => (0..count).map(|lane| Some(arg(lane)?[0])).collect::<Option<_>>()?,
        Op::Convert | Op::Saturate => {
            let convert = |bits| arithmetic::convert(args[0].ty, *ty, *op == Op::Saturate, bits);
            arg(0)?.into_iter().map(convert).collect::<Option<_>>()?
        }
        Op::Reinterpret => {
            let (from, source) = (args[0].ty, arg(0)?);
            if source.iter().any(|&bits| arithmetic::is_nan(from, bits)) {
                return None;
            }
            ty.decode(&from.encode(&source)).into()
        }
        Op::Operator("?") => {
            let is_false = arg(0)?[0] == 0;
            arg(1 + usize::from(is_false))?
        }
        Op::Operator("&&") => smallvec![(arg(0)?[0] != 0 && arg(1)?[0] != 0).into()],
        Op::Operator("||") => smallvec![(arg(0)?[0] != 0 || arg(1)?[0] != 0).into()],
        Op::Operator("==") if args[0].ty.is_pointer() => smallvec![(arg(0)? == arg(1)?).into()],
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
        Op::Inexact(_) | Op::Macro(_) | Op::ThroughInteger => arg(0)?,
        _ => unreachable!("{op:?} depends on the work-item"),
    })
}
