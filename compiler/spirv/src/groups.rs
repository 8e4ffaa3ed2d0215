//! Barriers, the functions of work-groups and sub-groups, clocks and pipes.

use ferrocl_ir::{self as ir, AccessQualifier, Scalar, Type};
use rspirv::spirv::{GroupOperation, Op, Scope, StorageClass};

use crate::binary::{Id, Instruction};
use crate::body::{Body, Parts};
use crate::library::{SIGNED, UNSIGNED};
use crate::types::Shape;
use crate::{Error, Result};

/// The operator of a reduction or scan, whether it is signed, and whether all lanes take part.
fn combination(op: Op) -> Option<(&'static str, bool, bool)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", UNSIGNED, true),
        Op::GroupSMin | Op::GroupFMin => ("min", SIGNED, true),
        Op::GroupSMax | Op::GroupFMax => ("max", SIGNED, true),
        Op::GroupUMin => ("min", UNSIGNED, true),
        Op::GroupUMax => ("max", UNSIGNED, true),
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
                if self.scope(source)? == "sub_group" {
                    let always = self.builder.constant(Type::BOOL, 1);
                    self.builder.value(ir::Op::SubGroupBallot, &[always], Type::I64);
                } else {
                    self.builder.effect(ir::Op::Barrier, &[]);
                }
                Vec::new()
            }
            Op::MemoryBarrier => self.builder.inst(ir::Op::Fence, &[], &[]).into_vec(),
            Op::GroupAsyncCopy => self.async_copy(source)?,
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

    fn combine(
        &mut self,
        (operator, signed, is_uniform): (&str, bool, bool),
        source: &Instruction,
    ) -> Result<Parts> {
        let [_, operation, value] = source.take()?;
        let mut arguments = vec![self.argument(value, signed)?];
        let uniformity = if is_uniform { "" } else { "non_uniform_" };
        let (prefix, form) = match GroupOperation::from_u32(operation) {
            Some(GroupOperation::Reduce) => (uniformity, "reduce"),
            Some(GroupOperation::InclusiveScan) => (uniformity, "scan_inclusive"),
            Some(GroupOperation::ExclusiveScan) => (uniformity, "scan_exclusive"),
            Some(GroupOperation::ClusteredReduce) => {
                let [size] = self.singles(&source.skip(3))?;
                arguments.push(self.resized_argument(size, Scalar::I32, UNSIGNED));
                ("clustered_", "reduce")
            }
            _ => return Err(Error::unsupported(format_args!("the group operation {operation}"))),
        };
        self.call_for(
            &format!("{}_{prefix}{form}_{operator}", self.scope(source)?),
            &arguments,
            source,
        )
    }

    fn scoped(&mut self, name: &str, source: &Instruction) -> Result<Parts> {
        let scope = self.scope(source)?;
        let mut arguments = Vec::new();
        if let Some(&value) = source.operands.get(1) {
            arguments.push(self.argument(value, UNSIGNED)?);
        }
        // A work-group's broadcast has a vector of local ids.
        let lanes = self.all_parts(source.from(2))?;
        let scalar = if scope == "work_group" { Scalar::I64 } else { Scalar::I32 };
        for lane in self.lanes(&lanes) {
            let is_distance = name == "rotate" && arguments.len() == 1;
            arguments.push(self.resized_argument(lane, scalar, is_distance));
        }
        let clustered = if name == "rotate" && lanes.len() > 1 { "clustered_" } else { "" };
        self.call_for(&format!("{scope}_{clustered}{name}"), &arguments, source)
    }

    fn block(&mut self, direction: &str, source: &Instruction) -> Result<Parts> {
        let mut arguments = self.arguments(source.operands, UNSIGNED)?;
        let has_coordinate =
            matches!(source.op, Op::SubgroupImageBlockReadINTEL | Op::SubgroupImageBlockWriteINTEL);
        if has_coordinate {
            let [_, coordinate] = source.take()?;
            arguments[1] = self.argument(coordinate, SIGNED)?;
        }
        let lanes = match arguments.last() {
            Some(data) if direction == "write" => self.builder.ty(data.0).lanes,
            _ => self.result_type(source)?.lanes,
        };
        let lanes = if lanes > 1 { lanes.to_string() } else { String::new() };
        self.call_for(&format!("intel_sub_group_block_{direction}{lanes}"), &arguments, source)
    }

    fn async_copy(&mut self, source: &Instruction) -> Result<Parts> {
        let [_, destination, origin, count, stride, event] = source.take()?;
        let mut arguments = Vec::new();
        for pointer in [destination, origin] {
            let (address, ty) = self.argument(pointer, SIGNED)?;
            let is_local = self.storage(pointer)? == Some(StorageClass::Workgroup);
            arguments.push((address, if is_local { ty.replacen("ptr_", "local_", 1) } else { ty }));
        }
        for number in self.all_parts(&[count, stride])? {
            arguments.push(self.resized_argument(number, Scalar::I64, UNSIGNED));
        }
        arguments.push((self.single(event)?, "event".into()));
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
