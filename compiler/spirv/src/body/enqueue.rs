//! Device-side enqueue, through the functions that clang calls for it.

use ferrocl_idioms::blocks;
use ferrocl_ir::Conversion::ZeroExtend;
use ferrocl_ir::{Access, BinaryOp, Predicate, Scalar, Type, Value};
use rspirv::spirv::Op;

use super::{Body, Parts};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result};

impl Body<'_> {
    pub fn enqueue(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let name = match source.op {
            Op::BuildNDRange => return self.build_range(source).map(Some),
            Op::EnqueueKernel => return self.enqueue_kernel(source).map(Some),
            Op::GetKernelMaxNumSubgroups | Op::GetKernelLocalSizeForSubgroupCount => {
                return Ok(Some(vec![self.sub_group_query(source)?]));
            }
            Op::GetDefaultQueue => "get_default_queue.",
            Op::EnqueueMarker => "enqueue_marker.queue.uint.clkevent.clkevent.",
            Op::CreateUserEvent => "create_user_event.",
            Op::RetainEvent => "retain_event.clkevent.",
            Op::ReleaseEvent => "release_event.clkevent.",
            Op::IsValidEvent => "is_valid_event.clkevent.",
            Op::SetUserEventStatus => "set_user_event_status.clkevent.int.",
            Op::CaptureEventProfilingInfo => "capture_event_profiling_info.clkevent.int.void.",
            Op::GetKernelWorkGroupSize => "__get_kernel_work_group_size_impl",
            Op::GetKernelPreferredWorkGroupSizeMultiple => {
                "__get_kernel_preferred_work_group_size_multiple_impl"
            }
            Op::GetKernelNDrangeSubGroupCount => "__get_kernel_sub_group_count_for_ndrange_impl",
            Op::GetKernelNDrangeMaxSubGroupSize => {
                "__get_kernel_max_sub_group_size_for_ndrange_impl"
            }
            _ => return Ok(None),
        };
        let arguments = match source.operands {
            _ if source.block_operand().is_none() => self.all_parts(source.operands)?,
            &[range, _, literal, _, _] => {
                vec![self.range_address(range)?, self.block_number(source)?, self.single(literal)?]
            }
            _ => vec![self.block_number(source)?, self.single(source.take::<2>()?[1])?],
        };
        self.call_symbol(name, &arguments, source).map(Some)
    }

    /// A block's largest number of sub-groups, or the local size that gives a number of them.
    /// That size is 0 if the block's groups cannot be so large.
    fn sub_group_query(&mut self, source: &Instruction) -> Result<Value> {
        let has_count = source.op == Op::GetKernelLocalSizeForSubgroupCount;
        let [_, literal] = source.skip(has_count.into()).take()?;
        let (block, literal) = (self.block_number(source)?, self.single(literal)?);
        let no_range = self.builder.constant(Type::PTR, 0);
        let mut ask = |name: &str, arguments: &[Value]| {
            self.builder.call(name.into(), arguments, &[Type::I32])[0]
        };
        let largest = ask("__get_kernel_work_group_size_impl", &[block, literal]);
        let width =
            ask("__get_kernel_max_sub_group_size_for_ndrange_impl", &[no_range, block, literal]);
        let padded = self.builder.binary(BinaryOp::Add, largest, width);
        let padded = self.builder.binary_constant(BinaryOp::Sub, padded, 1);
        let most = self.builder.binary(BinaryOp::UDiv, padded, width);
        if !has_count {
            return Ok(most);
        }
        let [count] = self.singles(source)?;
        let size = self.builder.binary(BinaryOp::Mul, count, width);
        let size = self.builder.binary(BinaryOp::UMin, size, largest);
        let is_possible = self.builder.compare(Predicate::ULe, count, most);
        let zero = self.builder.constant(Type::I32, 0);
        Ok(self.builder.select(is_possible, size, zero))
    }

    fn block_number(&mut self, source: &Instruction) -> Result<Value> {
        let name =
            source.block_operand().and_then(|function| self.declarations.blocks.get(&function));
        let number = name.and_then(|name| blocks::number(name)).ok_or_else(Error::mistyped)?;
        Ok(self.builder.constant(Type::PTR, number))
    }

    /// A range is a value by the specification, and a pointer in what translators write.
    fn range_address(&mut self, id: Id) -> Result<Value> {
        let (ty, parts) = self.typed(id)?;
        if !ty.is_aggregate() {
            return self.single(id);
        }
        let slot = self.builder.function.add_slot(ty.size, ty.align);
        let address = self.builder.slot_address(slot);
        self.write(&ty, &parts, address, Access::aligned(ty.align))?;
        Ok(address)
    }

    /// The dimensions, and then three words each of offset, global size and local size.
    fn build_range(&mut self, source: &Instruction) -> Result<Parts> {
        let [global, local, offset] = source.take()?;
        let dimensions = self.parts(global)?.len() as u64;
        let mut parts = vec![self.builder.constant(Type::I32, dimensions)];
        let zero = self.builder.constant(Type::I64, 0);
        for sizes in [offset, global, local] {
            parts.extend(self.parts(sizes)?.into_iter().chain([zero; 3]).take(3));
        }
        Ok(parts)
    }

    fn enqueue_kernel(&mut self, source: &Instruction) -> Result<Parts> {
        let [queue, _, range, count, waits, event, _, literal, size, align] = source.take()?;
        let mut arguments = vec![self.single(queue)?, self.range_address(range)?];
        arguments.extend(self.all_parts(&[count, waits, event])?);
        arguments.push(self.block_number(source)?);
        arguments.extend(self.all_parts(&[literal, size, align])?);
        let sizes = self.all_parts(source.from(10))?;
        let slot = self.builder.function.add_slot(8 * sizes.len().max(1) as u64, 8);
        let list = self.builder.slot_address(slot);
        for (index, &size) in sizes.iter().enumerate() {
            // Translators give the address of each size.
            let size = match self.builder.ty(size) {
                Type::PTR => self.builder.load(Type::I64, size),
                _ => self.builder.resize(ZeroExtend, size, Scalar::I64),
            };
            let address = self.builder.offset_bytes(list, 8 * index as i64);
            self.builder.store(address, size);
        }
        arguments.extend([self.builder.constant(Type::I32, sizes.len() as u64), list]);
        self.call_symbol("__ferrocl_enqueue", &arguments, source)
    }
}
