//! Barriers, the functions of work-groups and sub-groups, clocks and pipes.

use ferrocl_idioms::spell;
use ferrocl_ir::Conversion::ZeroExtend;
use ferrocl_ir::{self as ir, AccessQualifier, BinaryOp, Scalar, Type, Value};
use rspirv::spirv::{GroupOperation, MemorySemantics, Op, Scope, StorageClass};

use super::library::{SIGNED, UNSIGNED};
use super::{Body, Parts};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result};
use crate::types::Shape;

/// The operator of a reduction or scan, whether it is signed, and whether all lanes take part.
fn combination(op: Op) -> Option<(&'static str, bool, bool)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", UNSIGNED, true),
        Op::GroupSMin | Op::GroupFMin => ("min", SIGNED, true),
        Op::GroupSMax | Op::GroupFMax => ("max", SIGNED, true),
        Op::GroupUMin => ("min", UNSIGNED, true),
        Op::GroupUMax => ("max", UNSIGNED, true),
        Op::GroupIMulKHR | Op::GroupFMulKHR => ("mul", UNSIGNED, true),
        Op::GroupBitwiseAndKHR => ("and", UNSIGNED, true),
        Op::GroupBitwiseOrKHR => ("or", UNSIGNED, true),
        Op::GroupBitwiseXorKHR => ("xor", UNSIGNED, true),
        Op::GroupLogicalAndKHR => ("logical_and", SIGNED, true),
        Op::GroupLogicalOrKHR => ("logical_or", SIGNED, true),
        Op::GroupLogicalXorKHR => ("logical_xor", SIGNED, true),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", UNSIGNED, false),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", UNSIGNED, false),
        Op::GroupNonUniformSMin | Op::GroupNonUniformFMin => ("min", SIGNED, false),
        Op::GroupNonUniformSMax | Op::GroupNonUniformFMax => ("max", SIGNED, false),
        Op::GroupNonUniformUMin => ("min", UNSIGNED, false),
        Op::GroupNonUniformUMax => ("max", UNSIGNED, false),
        Op::GroupNonUniformBitwiseAnd => ("and", UNSIGNED, false),
        Op::GroupNonUniformBitwiseOr => ("or", UNSIGNED, false),
        Op::GroupNonUniformBitwiseXor => ("xor", UNSIGNED, false),
        Op::GroupNonUniformLogicalAnd => ("logical_and", SIGNED, false),
        Op::GroupNonUniformLogicalOr => ("logical_or", SIGNED, false),
        Op::GroupNonUniformLogicalXor => ("logical_xor", SIGNED, false),
        _ => return None,
    })
}

/// The function of a scope that takes a value, if anything, and then perhaps a lane.
fn scoped_function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

/// The function that takes a pipe instruction's operands, as clang names it.
fn pipe_function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::ReadPipe => "read_pipe_2",
        Op::WritePipe => "write_pipe_2",
        Op::ReservedReadPipe => "read_pipe_4",
        Op::ReservedWritePipe => "write_pipe_4",
        Op::ReserveReadPipePackets | Op::GroupReserveReadPipePackets => "reserve_read_pipe",
        Op::ReserveWritePipePackets | Op::GroupReserveWritePipePackets => "reserve_write_pipe",
        Op::CommitReadPipe | Op::GroupCommitReadPipe => "commit_read_pipe",
        Op::CommitWritePipe | Op::GroupCommitWritePipe => "commit_write_pipe",
        Op::GetNumPipePackets => "get_pipe_num_packets",
        Op::GetMaxPipePackets => "get_pipe_max_packets",
        _ => return None,
    })
}

impl Body<'_> {
    pub fn group(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        Ok(Some(match source.op {
            op if let Some(combination) = combination(op) => self.combine(combination, source)?,
            op if let Some(name) = scoped_function(op) => self.scoped(name, source)?,
            op if let Some(name) = pipe_function(op) => self.pipe(name, source)?,
            Op::ControlBarrier | Op::GroupWaitEvents => {
                if source.op == Op::ControlBarrier && self.orders_other_groups(source)? {
                    self.builder.effect(ir::Op::Fence, &[]);
                }
                if self.scope(source)? == "sub_group" {
                    let always = self.builder.constant(Type::BOOL, 1);
                    self.builder.value(ir::Op::SubGroupBallot, &[always], Type::I64);
                } else {
                    self.builder.effect(ir::Op::Barrier, &[]);
                }
                Vec::new()
            }
            Op::MemoryBarrier => self.builder.inst(ir::Op::Fence, &[], &[]).into_vec(),
            Op::GroupAsyncCopy | Op::UntypedGroupAsyncCopyKHR => self.async_copy(source)?,
            Op::GroupNonUniformBallotBitCount => {
                let name = match GroupOperation::from_u32(source.take::<2>()?[1]) {
                    Some(GroupOperation::InclusiveScan) => "sub_group_ballot_inclusive_scan",
                    Some(GroupOperation::ExclusiveScan) => "sub_group_ballot_exclusive_scan",
                    _ => "sub_group_ballot_bit_count",
                };
                self.forward(name, UNSIGNED, &source.skip(2))?
            }
            Op::SubgroupShuffleINTEL => {
                self.forward("intel_sub_group_shuffle", UNSIGNED, source)?
            }
            Op::SubgroupShuffleXorINTEL => {
                self.forward("intel_sub_group_shuffle_xor", UNSIGNED, source)?
            }
            Op::SubgroupShuffleUpINTEL => {
                self.forward("intel_sub_group_shuffle_up", UNSIGNED, source)?
            }
            Op::SubgroupShuffleDownINTEL => {
                self.forward("intel_sub_group_shuffle_down", UNSIGNED, source)?
            }
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => {
                self.block("read", source)?
            }
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
                self.block("write", source)?
            }
            Op::ReadClockKHR => {
                let form = if self.result_type(source)?.is_vector() { "_hilo" } else { "" };
                self.call_for(&format!("clock_read{form}_{}", self.scope(source)?), &[], source)?
            }
            Op::IsValidReserveId => {
                let reservation = self.singles::<1>(source)?;
                self.call_symbol("is_valid_reserve_id.reserveid.", &reservation, source)?
            }
            _ => return Ok(None),
        }))
    }

    /// The scope in the first operand, as it is in the names of functions.
    fn scope(&self, source: &Instruction) -> Result<&'static str> {
        let number = self.declarations.number(source.take::<1>()?[0])?;
        match number.try_into().ok().and_then(Scope::from_u32) {
            Some(Scope::Device) if source.op == Op::ReadClockKHR => Ok("device"),
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err(Error::unsupported(format_args!("the scope {number}"))),
        }
    }

    /// Whether a barrier also orders global memory for other groups. One thread runs a whole
    /// group, so only then does the CPU have to order anything.
    fn orders_other_groups(&self, source: &Instruction) -> Result<bool> {
        let [_, scope, semantics] = source.take()?.map(|id| self.declarations.number(id).ok());
        let shared = MemorySemantics::CROSS_WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
        Ok(scope.is_none_or(|scope| scope <= Scope::Device as u64)
            && semantics.is_none_or(|semantics| semantics & u64::from(shared.bits()) != 0))
    }

    /// Applies a group's function to each lane of a vector, since the library's take scalars.
    /// Those of work-groups take no narrow integers, so these are widened. `is_ordered` puts them
    /// in the upper bits, where they keep their order and the identity of `min` and `max`.
    fn for_each_lane(
        &mut self,
        vector: Value,
        (scope, is_ordered): (&str, bool),
        mut apply: impl FnMut(&mut Self, Value) -> Value,
    ) -> Result<Parts> {
        let scalar = self.builder.ty(vector).scalar;
        let widens = scope == "work_group" && matches!(scalar, Scalar::I8 | Scalar::I16);
        let mut lanes = self.lanes(&[vector]);
        for lane in &mut lanes {
            if !widens {
                *lane = apply(self, *lane);
                continue;
            }
            let distance = if is_ordered { u64::from(32 - scalar.bits()) } else { 0 };
            let wide = self.builder.resize(ZeroExtend, *lane, Scalar::I32);
            let wide = self.builder.binary_constant(BinaryOp::Shl, wide, distance);
            let wide = apply(self, wide);
            let wide = self.builder.binary_constant(BinaryOp::LShr, wide, distance);
            *lane = self.builder.resize(ZeroExtend, wide, scalar);
        }
        Ok(vec![self.vector(&lanes)?])
    }

    fn combine(
        &mut self,
        (operator, signed, is_uniform): (&str, bool, bool),
        source: &Instruction,
    ) -> Result<Parts> {
        let [_, operation, value] = source.take()?;
        let (scope, value) = (self.scope(source)?, self.single(value)?);
        // For sub-groups, the other operators exist only in the form that allows inactive lanes.
        let has_uniform_form = scope == "work_group" || matches!(operator, "add" | "min" | "max");
        let uniformity = if is_uniform && has_uniform_form { "" } else { "non_uniform_" };
        let mut cluster = None;
        let (prefix, form) = match GroupOperation::from_u32(operation) {
            Some(GroupOperation::Reduce) => (uniformity, "reduce"),
            Some(GroupOperation::InclusiveScan) => (uniformity, "scan_inclusive"),
            Some(GroupOperation::ExclusiveScan) => (uniformity, "scan_exclusive"),
            Some(GroupOperation::ClusteredReduce) => {
                let [size] = self.singles(&source.skip(3))?;
                cluster = Some(self.resized_argument(size, Scalar::I32, UNSIGNED));
                ("clustered_", "reduce")
            }
            _ => return Err(Error::unsupported(format_args!("the group operation {operation}"))),
        };
        let name = format!("{scope}_{prefix}{form}_{operator}");
        self.for_each_lane(value, (scope, matches!(operator, "min" | "max")), |this, lane| {
            let mut arguments = vec![this.plain_argument(lane, signed)];
            arguments.extend(cluster.clone());
            this.call_key(&name, &arguments, this.builder.ty(lane))
        })
    }

    fn scoped(&mut self, name: &str, source: &Instruction) -> Result<Parts> {
        let scope = self.scope(source)?;
        // A work-group's broadcast has a vector of local ids.
        let indices = self.all_parts(source.from(2))?;
        let scalar = if scope == "work_group" { Scalar::I64 } else { Scalar::I32 };
        let mut rest = Vec::new();
        for index in self.lanes(&indices) {
            let is_distance = name == "rotate" && rest.is_empty();
            rest.push(self.resized_argument(index, scalar, is_distance));
        }
        let moves_values = ["broadcast", "shuffle", "rotate"].iter().any(|it| name.contains(it));
        let clustered = if name == "rotate" && indices.len() > 1 { "clustered_" } else { "" };
        let name = format!("{scope}_{clustered}{name}");
        if !moves_values {
            let value = source.operands.get(1).map(|&id| self.argument(id, UNSIGNED));
            let arguments: Vec<_> = value.transpose()?.into_iter().chain(rest).collect();
            return self.call_for(&name, &arguments, source);
        }
        let [value] = self.singles(&source.skip(1))?;
        self.for_each_lane(value, (scope, false), |this, lane| {
            let arguments = [&[this.plain_argument(lane, UNSIGNED)], &rest[..]].concat();
            this.call_key(&name, &arguments, this.builder.ty(lane))
        })
    }

    fn block(&mut self, direction: &str, source: &Instruction) -> Result<Parts> {
        let mut arguments = self.arguments(source.operands, UNSIGNED)?;
        let data = match arguments.last() {
            Some(data) if direction == "write" => self.builder.ty(data.0),
            _ => self.result_type(source)?,
        };
        if matches!(source.op, Op::SubgroupImageBlockReadINTEL | Op::SubgroupImageBlockWriteINTEL) {
            let coordinate = self.argument(source.take::<2>()?[1], SIGNED)?;
            arguments[1] = coordinate;
        } else {
            let pointer =
                self.pointer_argument(source.take::<1>()?[0], data.element(), UNSIGNED)?;
            arguments[0] = pointer;
        }
        let width = match data.scalar {
            Scalar::I8 => "_uc",
            Scalar::I16 => "_us",
            Scalar::I64 => "_ul",
            _ => "",
        };
        let lanes = if data.is_vector() { data.lanes.to_string() } else { String::new() };
        let name = format!("intel_sub_group_block_{direction}{width}{lanes}");
        self.call_for(&name, &arguments, source)
    }

    fn async_copy(&mut self, source: &Instruction) -> Result<Parts> {
        let [_, destination, origin] = source.take()?;
        let (bytes, rest) = if source.op == Op::UntypedGroupAsyncCopyKHR {
            (self.declarations.number(source.take::<4>()?[3])?, source.skip(4))
        } else {
            (self.pointer(destination)?.1.size, source.skip(3))
        };
        // Only the size of the elements matters to a copy.
        let element = match Scalar::integer(8 * bytes.min(8) as u32) {
            Some(scalar) if bytes.is_power_of_two() && bytes <= 128 => {
                Type::new(scalar, bytes.div_ceil(8) as u16)
            }
            _ => return Err(Error::unsupported(format_args!("an element of {bytes} bytes"))),
        };
        let mut arguments = Vec::new();
        for pointer in [destination, origin] {
            let is_local = self.storage(pointer)? == Some(StorageClass::Workgroup);
            let space = if is_local { "local" } else { "ptr" };
            arguments.push((self.single(pointer)?, format!("{space}_{}", spell(element, SIGNED))));
        }
        let [count, stride, event] = self.singles(&rest)?;
        for number in [count, stride] {
            arguments.push(self.resized_argument(number, Scalar::I64, UNSIGNED));
        }
        arguments.push((event, "event".into()));
        self.call_for("async_work_group_strided_copy", &arguments, source)
    }

    fn storage(&mut self, pointer: Id) -> Result<Option<StorageClass>> {
        Ok(match self.typed(pointer)?.0.shape {
            Shape::Pointer { storage, .. } => Some(storage),
            _ => None,
        })
    }

    fn pipe(&mut self, name: &str, source: &Instruction) -> Result<Parts> {
        let (name, rest) = match source.op {
            Op::GroupReserveReadPipePackets
            | Op::GroupReserveWritePipePackets
            | Op::GroupCommitReadPipe
            | Op::GroupCommitWritePipe => {
                (format!("__{}_{name}", self.scope(source)?), source.from(1))
            }
            Op::GetNumPipePackets | Op::GetMaxPipePackets => {
                let pipe = self.typed(source.take::<1>()?[0])?.0;
                let writes = matches!(pipe.shape, Shape::Pipe(AccessQualifier::WriteOnly));
                (format!("__{name}_{}", if writes { "wo" } else { "ro" }), source.operands)
            }
            _ => (format!("__{name}"), source.operands),
        };
        let arguments = self.all_parts(rest)?;
        self.call_symbol(&name, &arguments, source)
    }
}
