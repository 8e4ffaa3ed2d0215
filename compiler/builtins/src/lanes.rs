//! Vector overloads that apply a scalar function to each lane.

use ferrocl_ir::{
    BinaryOp, Builder, Conversion, Edge, Function, Name, Predicate, Scalar, Terminator, Type, Value,
};

use crate::signature::{Parameter, Passing};
use crate::{archive, widen};

/// Up to this many lanes get a call each. More share one call in a loop, so that inlining makes
/// one copy of the scalar function.
const MAX_UNROLLED: u16 = 4;

pub struct Lanewise<'a> {
    /// The key of the scalar function.
    pub scalar: Name,
    /// Each has `lanes` lanes, or one that all of them share.
    pub parameters: Vec<Parameter<'a>>,
    pub lanes: u16,
    /// If set, a scalar result of 1 becomes all bits of a lane of this type.
    pub mask: Option<Scalar>,
}

/// Makes a function of one result or none from the code that computes it.
pub fn function(
    params: &[Type],
    body: impl FnOnce(&mut Builder, &[Value]) -> Option<Value>,
) -> Function {
    let mut function = Function::new(params, &[]);
    let (entry, params) = (function.entry(), function.params().to_vec());
    let mut builder = Builder::new(&mut function, entry);
    let result = body(&mut builder, &params);
    builder.terminate(Terminator::Return(Vec::from_iter(result)));
    function.results = Vec::from_iter(result.map(|value| function.ty(value)));
    function
}

impl Lanewise<'_> {
    pub fn make(&self) -> Option<Function> {
        let scalar = archive::function(&self.scalar)?;
        let params = scalar.params().iter().zip(&self.parameters);
        let params: Vec<Type> = params
            .map(|(&param, parameter)| match parameter.passing {
                Passing::Value => scalar.ty(param).with_lanes(parameter.lanes),
                _ => Type::PTR,
            })
            .collect();
        let result = scalar.results.first().copied();
        let shares_pointer = self
            .parameters
            .iter()
            .zip(&params)
            .any(|(parameter, &ty)| ty == Type::PTR && parameter.lanes == 1);
        let plan = if shares_pointer { None } else { widen::Plan::of(scalar) };
        Some(function(&params, |b, args| {
            let value = match &plan {
                Some(plan) => self.whole(b, plan, args, result),
                None if self.lanes <= MAX_UNROLLED => self.unrolled(b, args, result),
                None => self.looped(b, args, result),
            }?;
            let Some(mask) = self.mask else { return Some(value) };
            let holds = b.compare_constant(Predicate::Ne, value, 0);
            Some(b.convert(Conversion::SignExtend, holds, Type::new(mask, self.lanes)))
        }))
    }

    /// Computes on whole vectors, and goes lane by lane only if a lane takes a rare path.
    fn whole(
        &self,
        b: &mut Builder,
        plan: &widen::Plan,
        args: &[Value],
        result: Option<Type>,
    ) -> Option<Value> {
        let widened = args.iter().map(|&arg| match b.ty(arg) {
            ty if ty.is_vector() || ty == Type::PTR => arg,
            _ => b.splat(arg, self.lanes),
        });
        let widened: Vec<Value> = widened.collect();
        let (common, rare) = plan.emit(b, self.lanes, &widened);
        let Some(rare) = rare else { return common.first().copied() };
        let join = b.function.add_block();
        b.jump(Edge::new(join, common));
        b.block = rare;
        let value = self.looped(b, args, result);
        b.jump(Edge::new(join, Vec::from_iter(value)));
        b.block = join;
        result.map(|ty| b.function.add_param(join, ty.with_lanes(self.lanes)))
    }

    fn unrolled(&self, b: &mut Builder, args: &[Value], result: Option<Type>) -> Option<Value> {
        let mut results = Vec::new();
        for lane in 0..self.lanes {
            let args = args.iter().zip(&self.parameters).map(|(&arg, parameter)| {
                match stepped(parameter) {
                    Some(step) => b.offset_bytes(arg, step * i64::from(lane)),
                    None => b.extract(arg, lane),
                }
            });
            let args: Vec<Value> = args.collect();
            results.extend(b.call(self.scalar.clone(), &args, result.as_slice()));
        }
        result.map(|_| b.build(&results))
    }

    fn looped(&self, b: &mut Builder, args: &[Value], result: Option<Type>) -> Option<Value> {
        let slot = |b: &mut Builder, ty: Type| {
            let slot = b.function.add_slot(ty.bytes().into(), ty.scalar.bytes());
            b.slot_address(slot)
        };
        let mut homes = args.to_vec();
        for home in &mut homes {
            let (vector, ty) = (*home, b.ty(*home));
            if ty.is_vector() {
                *home = slot(b, ty);
                b.store(*home, vector);
            }
        }
        let output = result.map(|ty| (ty, slot(b, ty.with_lanes(self.lanes))));

        let (body, exit) = (b.function.add_block(), b.function.add_block());
        let lane = b.function.add_param(body, Type::I32);
        let zero = b.constant(Type::I32, 0);
        b.jump(Edge::new(body, [zero]));
        b.block = body;
        let mut scalars = Vec::new();
        for ((&arg, home), parameter) in args.iter().zip(homes).zip(&self.parameters) {
            let ty = b.ty(arg);
            scalars.push(match stepped(parameter) {
                Some(step) => b.offset(arg, lane, step),
                None if ty.is_vector() => {
                    let address = b.offset(home, lane, ty.scalar.bytes().into());
                    b.load(ty.element(), address)
                }
                None => arg,
            });
        }
        let results = b.call(self.scalar.clone(), &scalars, result.as_slice());
        if let Some((ty, home)) = output {
            let address = b.offset(home, lane, ty.bytes().into());
            b.store(address, results[0]);
        }
        let next = b.binary_constant(BinaryOp::Add, lane, 1);
        let more = b.compare_constant(Predicate::ULt, next, self.lanes.into());
        b.branch(more, Edge::new(body, [next]), exit);
        b.block = exit;
        output.map(|(ty, home)| b.load(ty.with_lanes(self.lanes), home))
    }
}

/// The distance between the lanes that a parameter points to, if it points to a vector.
fn stepped(parameter: &Parameter) -> Option<i64> {
    let ty = parameter.data().filter(|ty| ty.is_vector() && parameter.passing != Passing::Value)?;
    Some(ty.scalar.bytes().into())
}
