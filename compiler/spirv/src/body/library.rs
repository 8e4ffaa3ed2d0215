//! Calls of the built-in library, and the built-in variables.
//!
//! A call names its function by the library's key: the name and the parameters' types as OpenCL C
//! spells them, each followed by a dot. SPIR-V's integers have no sign, so the caller supplies it.

use ferrocl_idioms::spell;
use ferrocl_ir::Conversion::ZeroExtend;
use ferrocl_ir::{self as ir, Access, Predicate, Query, Scalar, Type, Value};
use rspirv::spirv::BuiltIn;

use super::{Body, Parts};
use crate::binary::{Id, Instruction};
use crate::declarations::BuiltInVariable;
use crate::error::{Error, Result};
use crate::types::Shape;

pub const SIGNED: bool = true;
pub const UNSIGNED: bool = false;

/// A value, and its type in a key.
pub type Argument = (Value, String);

pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    let suffix = ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize).copied();
    suffix.ok_or_else(|| Error::unsupported(format_args!("the rounding mode {mode}")))
}

impl Body<'_> {
    /// A scalar or vector as an argument. OpenCL C passes a condition as an `int`.
    pub fn plain_argument(&mut self, value: Value, signed: bool) -> Argument {
        match self.builder.ty(value) {
            ty if ty.scalar == Scalar::Bool => self.resized_argument(value, Scalar::I32, SIGNED),
            ty => (value, spell(ty, signed)),
        }
    }

    /// A count or an index, whose width is free in SPIR-V.
    pub fn resized_argument(&mut self, value: Value, scalar: Scalar, signed: bool) -> Argument {
        let value = self.builder.resize(ZeroExtend, value, scalar);
        (value, spell(self.builder.ty(value), signed))
    }

    pub fn argument(&mut self, id: Id, signed: bool) -> Result<Argument> {
        let (ty, value) = (self.typed(id)?.0, self.single(id)?);
        Ok(match ty.shape {
            Shape::Image(image) => (value, image.name()),
            _ => self.plain_argument(value, signed),
        })
    }

    /// A pointer as an argument. It may be untyped, so the instruction implies what it points to.
    pub fn pointer_argument(&mut self, id: Id, pointee: Type, signed: bool) -> Result<Argument> {
        Ok((self.single(id)?, format!("ptr_{}", spell(pointee, signed))))
    }

    pub fn arguments(&mut self, ids: &[Id], signed: bool) -> Result<Vec<Argument>> {
        ids.iter().map(|&id| self.argument(id, signed)).collect()
    }

    fn call_with_results(&mut self, name: &str, arguments: &[Argument], results: &[Type]) -> Parts {
        let key = arguments.iter().fold(format!("{name}."), |key, (_, ty)| key + ty + ".");
        let values: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        self.builder.call(key.into(), &values, results).into_vec()
    }

    /// Calls a function with a result. OpenCL C gives a condition as an `int`, and a vector of
    /// conditions in lanes as wide as the operands'.
    pub fn call_key(&mut self, name: &str, arguments: &[Argument], result: Type) -> Value {
        if result.scalar != Scalar::Bool {
            return self.call_with_results(name, arguments, &[result])[0];
        }
        let first = arguments.first().filter(|_| result.is_vector());
        let scalar =
            first.and_then(|first| Scalar::integer(self.builder.ty(first.0).scalar.bits()));
        let answer = result.with_scalar(scalar.unwrap_or(Scalar::I32));
        let answer = self.call_with_results(name, arguments, &[answer])[0];
        self.builder.compare_constant(Predicate::Ne, answer, 0)
    }

    pub fn call(&mut self, name: &str, signed: bool, values: &[Value], result: Type) -> Value {
        let arguments: Vec<_> =
            values.iter().map(|&value| self.plain_argument(value, signed)).collect();
        self.call_key(name, &arguments, result)
    }

    /// Calls a function for an instruction's result, if it has one.
    pub fn call_for(
        &mut self,
        name: &str,
        arguments: &[Argument],
        source: &Instruction,
    ) -> Result<Parts> {
        if source.result_type == 0 || self.declarations.ty(source.result_type)?.parts == 0 {
            return Ok(self.call_with_results(name, arguments, &[]));
        }
        Ok(vec![self.call_key(name, arguments, self.result_type(source)?)])
    }

    /// Calls a function by its whole symbol or key, with an instruction's result as it is.
    pub fn call_symbol(
        &mut self,
        symbol: &str,
        arguments: &[Value],
        source: &Instruction,
    ) -> Result<Parts> {
        let results =
            if source.result_type == 0 { vec![] } else { vec![self.result_type(source)?] };
        Ok(self.builder.call(symbol.into(), arguments, &results).into_vec())
    }

    /// Calls a function that takes just an instruction's operands.
    pub fn forward(&mut self, name: &str, signed: bool, source: &Instruction) -> Result<Parts> {
        let arguments = self.arguments(source.operands, signed)?;
        self.call_for(name, &arguments, source)
    }

    /// The address of a copy of a built-in variable, for any use but a direct load.
    pub fn built_in_variable(&mut self, variable: &BuiltInVariable) -> Result<Value> {
        let ty = &variable.pointee;
        let value = self.built_in(variable.built_in, ty.plain()?)?;
        let slot = self.builder.function.add_slot(ty.size, ty.align);
        let address = self.builder.slot_address(slot);
        self.write(ty, &[value], address, Access::aligned(ty.align))?;
        self.built_in_addresses.insert(address, (value, 0));
        Ok(address)
    }

    pub fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Result<Value> {
        enum Source {
            Dimensions(fn(u8) -> Query),
            Library(&'static str, Type),
        }
        use Source::*;
        let mask = Type::I32.with_lanes(4);
        let source = match built_in {
            BuiltIn::GlobalInvocationId => Dimensions(Query::GlobalId),
            BuiltIn::GlobalSize => Dimensions(Query::GlobalSize),
            BuiltIn::GlobalOffset => Dimensions(Query::GlobalOffset),
            BuiltIn::LocalInvocationId => Dimensions(Query::LocalId),
            BuiltIn::WorkgroupSize => Dimensions(Query::LocalSize),
            BuiltIn::EnqueuedWorkgroupSize => Dimensions(Query::EnqueuedLocalSize),
            BuiltIn::WorkgroupId => Dimensions(Query::GroupId),
            BuiltIn::NumWorkgroups => Dimensions(Query::NumGroups),
            BuiltIn::WorkDim => Library("get_work_dim", Type::I32),
            BuiltIn::GlobalLinearId => Library("get_global_linear_id", Type::I64),
            BuiltIn::LocalInvocationIndex => Library("get_local_linear_id", Type::I64),
            BuiltIn::SubgroupSize => Library("get_sub_group_size", Type::I32),
            BuiltIn::SubgroupMaxSize => Library("get_max_sub_group_size", Type::I32),
            BuiltIn::NumSubgroups => Library("get_num_sub_groups", Type::I32),
            BuiltIn::NumEnqueuedSubgroups => Library("get_enqueued_num_sub_groups", Type::I32),
            BuiltIn::SubgroupId => Library("get_sub_group_id", Type::I32),
            BuiltIn::SubgroupLocalInvocationId => Library("get_sub_group_local_id", Type::I32),
            BuiltIn::SubgroupEqMask => Library("get_sub_group_eq_mask", mask),
            BuiltIn::SubgroupGeMask => Library("get_sub_group_ge_mask", mask),
            BuiltIn::SubgroupGtMask => Library("get_sub_group_gt_mask", mask),
            BuiltIn::SubgroupLeMask => Library("get_sub_group_le_mask", mask),
            BuiltIn::SubgroupLtMask => Library("get_sub_group_lt_mask", mask),
            _ => return Err(Error::unsupported(format_args!("the built-in {built_in:?}"))),
        };
        Ok(match source {
            Dimensions(query) => {
                let lanes = [0, 1, 2].map(|dimension| {
                    let answer =
                        self.builder.value(ir::Op::Query(query(dimension)), &[], Type::I64);
                    self.builder.resize(ZeroExtend, answer, ty.scalar)
                });
                let vector = self.builder.build(&lanes);
                let is_position = matches!(
                    query(0),
                    Query::GlobalId(_)
                        | Query::GlobalOffset(_)
                        | Query::LocalId(_)
                        | Query::GroupId(_)
                );
                self.beyond_dimensions.insert(vector, u64::from(!is_position));
                vector
            }
            Library(name, result) => {
                let answer = self.call_key(name, &[], result);
                self.builder.resize(ZeroExtend, answer, ty.scalar)
            }
        })
    }
}
