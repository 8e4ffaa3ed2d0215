//! Appends instructions. Constant operands are folded, so a result need not be an instruction.

use std::cell::Cell;
use std::ops::Deref;

use ferrocl_ir::Order;
use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMBuilderRef;
use llvm_sys::{LLVMAtomicRMWBinOp, LLVMIntPredicate, LLVMRealPredicate};

use crate::attribute::Attribute;
use crate::handle::{BasicBlock, Epoch, Ty, UNNAMED, Val, raw_types, raw_values, take_message};
use crate::instruction::ordering;
use crate::unit::Unit;
use crate::value::constant_vector;

/// A position in a unit, whose other methods it has too. The position expires as handles do.
pub struct Builder<'c> {
    unit: Unit<'c>,
    pub(crate) raw: LLVMBuilderRef,
    positioned: Cell<Option<Epoch>>,
}

impl<'c> Deref for Builder<'c> {
    type Target = Unit<'c>;

    fn deref(&self) -> &Unit<'c> {
        &self.unit
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

#[track_caller]
fn require(is_typed: bool, instruction: impl std::fmt::Debug, operands: &[Val]) {
    let types = || operands.iter().map(|operand| operand.ty().print()).collect::<Vec<_>>();
    assert!(is_typed, "LLVM's {instruction:?} cannot take {:?}", types());
}

fn is_address(value: Val) -> bool {
    value.ty().address_space().is_some()
}

/// The bits of an integer, a float or a vector of them.
fn total_bits(ty: Ty) -> Option<u64> {
    Some(u64::from(ty.lane().scalar_bits()?) * u64::from(ty.lane_count().unwrap_or(1)))
}

fn casts(opcode: LLVMOpcode, from: Ty, to: Ty) -> bool {
    let (integers, floats) = ([from, to].map(Ty::holds_integers), [from, to].map(Ty::holds_floats));
    let widens = total_bits(from) < total_bits(to);
    match opcode {
        _ if from == to => true,
        LLVMBitCast => total_bits(from).is_some() && total_bits(from) == total_bits(to),
        _ if from.lane_count() != to.lane_count() => false,
        LLVMZExt | LLVMSExt => integers == [true; 2] && widens,
        LLVMTrunc => integers == [true; 2] && !widens,
        LLVMFPExt => floats == [true; 2] && widens,
        LLVMFPTrunc => floats == [true; 2] && !widens,
        LLVMFPToSI | LLVMFPToUI => floats[0] && integers[1],
        LLVMSIToFP | LLVMUIToFP => integers[0] && floats[1],
        LLVMPtrToInt => from.holds_pointers() && integers[1],
        LLVMIntToPtr => integers[0] && to.holds_pointers(),
        _ => false,
    }
}

impl<'c> Builder<'c> {
    pub fn new(unit: Unit<'c>) -> Self {
        Self {
            unit,
            raw: llvm!(LLVMCreateBuilderInContext(unit.context())),
            positioned: None.into(),
        }
    }

    /// The pointer of a builder that has a position.
    #[track_caller]
    fn at(&self) -> LLVMBuilderRef {
        assert!(self.positioned.get() == Some(Epoch::current()), "the builder has no position");
        self.raw
    }

    pub fn position_at_end(&self, block: BasicBlock) {
        llvm!(LLVMPositionBuilderAtEnd(self.raw, block.raw()));
        self.positioned.set(Some(Epoch::current()));
    }

    pub fn position_at_start(&self, block: BasicBlock) {
        llvm!(LLVMPositionBuilder(self.raw, block.raw(), LLVMGetFirstInstruction(block.raw())));
        self.positioned.set(Some(Epoch::current()));
    }

    pub fn position_before(&self, instruction: Val) {
        llvm!(LLVMPositionBuilderBefore(self.raw, instruction.instruction()));
        self.positioned.set(Some(Epoch::current()));
    }

    /// The instruction must be neither a phi node nor a terminator.
    pub fn position_after(&self, instruction: Val) {
        self.position_before(llvm!(Val::new(LLVMGetNextInstruction(instruction.instruction()))));
    }

    pub fn current_block(&self) -> BasicBlock {
        llvm!(BasicBlock::new(LLVMGetInsertBlock(self.at())))
    }

    pub fn binary(&self, opcode: LLVMOpcode, a: Val, b: Val) -> Val {
        let takes = match opcode {
            LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl
            | LLVMLShr | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor => a.ty().holds_integers(),
            LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv => a.ty().holds_floats(),
            _ => false,
        };
        require(takes && a.ty() == b.ty(), opcode, &[a, b]);
        llvm!(Val::new(LLVMBuildBinOp(self.at(), opcode, a.raw(), b.raw(), UNNAMED)))
    }

    /// An addition, subtraction, multiplication or left shift that may promise not to wrap.
    pub fn wrapping(&self, opcode: LLVMOpcode, flags: ferrocl_ir::Flags, a: Val, b: Val) -> Val {
        let result = self.binary(opcode, a, b);
        if result.is_instruction() {
            result.set_wrapping(flags);
        }
        result
    }

    pub fn negate_float(&self, value: Val) -> Val {
        require(value.ty().holds_floats(), LLVMFNeg, &[value]);
        llvm!(Val::new(LLVMBuildFNeg(self.at(), value.raw(), UNNAMED)))
    }

    /// Converts to another type; a value of that type is returned as it is.
    pub fn cast(&self, opcode: LLVMOpcode, value: Val, ty: Ty) -> Val {
        require(casts(opcode, value.ty(), ty), opcode, &[value, ty.poison()]);
        if value.ty() == ty {
            return value;
        }
        llvm!(Val::new(LLVMBuildCast(self.at(), opcode, value.raw(), ty.raw(), UNNAMED)))
    }

    pub fn compare(&self, predicate: LLVMIntPredicate, a: Val, b: Val) -> Val {
        let takes = a.ty().holds_integers() || a.ty().holds_pointers();
        require(takes && a.ty() == b.ty(), LLVMICmp, &[a, b]);
        llvm!(Val::new(LLVMBuildICmp(self.at(), predicate, a.raw(), b.raw(), UNNAMED)))
    }

    pub fn compare_floats(&self, predicate: LLVMRealPredicate, a: Val, b: Val) -> Val {
        require(a.ty().holds_floats() && a.ty() == b.ty(), LLVMFCmp, &[a, b]);
        llvm!(Val::new(LLVMBuildFCmp(self.at(), predicate, a.raw(), b.raw(), UNNAMED)))
    }

    pub fn select(&self, condition: Val, a: Val, b: Val) -> Val {
        let fits = [None, a.ty().lane_count()].contains(&condition.ty().lane_count());
        let is_condition = condition.ty().lane() == self.integer_type(1);
        require(is_condition && fits && a.ty() == b.ty(), LLVMSelect, &[condition, a, b]);
        llvm!(Val::new(LLVMBuildSelect(self.at(), condition.raw(), a.raw(), b.raw(), UNNAMED)))
    }

    pub fn freeze(&self, value: Val) -> Val {
        llvm!(Val::new(LLVMBuildFreeze(self.at(), value.raw(), UNNAMED)))
    }

    /// `base + index * size_of(element)`. Either operand may be a vector.
    pub fn offset(&self, element: Ty, base: Val, index: Val) -> Val {
        let fit = base.ty().lane_count().zip(index.ty().lane_count()).is_none_or(|(a, b)| a == b);
        let takes = base.ty().holds_pointers() && index.ty().holds_integers();
        require(takes && fit, LLVMGetElementPtr, &[base, index]);
        let (element, base, index) = (element.sized(), base.raw(), &mut index.raw());
        llvm!(Val::new(LLVMBuildGEP2(self.at(), element, base, index, 1, UNNAMED)))
    }

    /// The constant for a lane of `vectors` vectors of this one's type.
    #[track_caller]
    fn lane(&self, vector: Val, vectors: u32, lane: u16) -> Val {
        let exists =
            vector.ty().lane_count().is_some_and(|lanes| u32::from(lane) / vectors < lanes);
        require(exists, format_args!("lane {lane}"), &[vector]);
        self.integer_type(32).integer(lane.into())
    }

    pub fn extract(&self, vector: Val, lane: u16) -> Val {
        let lane = self.lane(vector, 1, lane).raw();
        llvm!(Val::new(LLVMBuildExtractElement(self.at(), vector.raw(), lane, UNNAMED)))
    }

    pub fn insert(&self, vector: Val, scalar: Val, lane: u16) -> Val {
        require(vector.ty().lane() == scalar.ty(), LLVMInsertElement, &[vector, scalar]);
        let (lane, scalar) = (self.lane(vector, 1, lane).raw(), scalar.raw());
        llvm!(Val::new(LLVMBuildInsertElement(self.at(), vector.raw(), scalar, lane, UNNAMED)))
    }

    pub fn shuffle(&self, a: Val, b: Val, lanes: impl IntoIterator<Item = u16>) -> Val {
        require(a.ty() == b.ty(), LLVMShuffleVector, &[a, b]);
        let lanes: Vec<_> = lanes.into_iter().map(|lane| self.lane(a, 2, lane)).collect();
        let mask = constant_vector(&lanes).raw();
        llvm!(Val::new(LLVMBuildShuffleVector(self.at(), a.raw(), b.raw(), mask, UNNAMED)))
    }

    /// The first lanes of some vectors of one type, one after another.
    pub fn join(&self, mut pieces: Vec<Val>, lanes: u16) -> Val {
        pieces.resize(pieces.len().next_power_of_two(), pieces[0].ty().poison());
        while let [first, _, ..] = pieces[..] {
            let (each, _) = first.ty().vector_shape().expect("the pieces are vectors");
            let both = 0..(2 * each).min(lanes);
            pieces = pieces.chunks(2).map(|it| self.shuffle(it[0], it[1], both.clone())).collect();
        }
        match pieces[0].ty().vector_shape() {
            Some((all, _)) if all > lanes => self.shuffle(pieces[0], pieces[0], 0..lanes),
            _ => pieces[0],
        }
    }

    /// A vector of a scalar; with one lane, the scalar itself.
    pub fn splat(&self, scalar: Val, lanes: u16) -> Val {
        if lanes == 1 {
            return scalar;
        }
        let ty = scalar.ty().lanes(lanes);
        let (first, mask) =
            (self.insert(ty.poison(), scalar, 0), self.integer_type(32).lanes(lanes));
        let (first, rest, mask) = (first.raw(), ty.poison().raw(), mask.zero().raw());
        llvm!(Val::new(LLVMBuildShuffleVector(self.at(), first, rest, mask, UNNAMED)))
    }

    /// A field of a struct.
    pub fn field(&self, aggregate: Val, position: u32) -> Val {
        // This checks that the field exists.
        aggregate.ty().field(position);
        llvm!(Val::new(LLVMBuildExtractValue(self.at(), aggregate.raw(), position, UNNAMED)))
    }

    pub fn allocate(&self, size: u64, align: u32) -> Val {
        let ty = self.integer_type(8).array(size.max(1));
        let slot = llvm!(Val::new(LLVMBuildAlloca(self.at(), ty.raw(), UNNAMED)));
        slot.set_alignment(align);
        slot
    }

    pub fn load(&self, ty: Ty, address: Val) -> Val {
        require(is_address(address), LLVMLoad, &[address]);
        llvm!(Val::new(LLVMBuildLoad2(self.at(), ty.sized(), address.raw(), UNNAMED)))
    }

    /// The pointer of a value that is to be written at this address.
    #[track_caller]
    fn written(address: Val, value: Val) -> llvm_sys::prelude::LLVMValueRef {
        require(is_address(address), LLVMStore, &[address, value]);
        value.ty().sized();
        value.raw()
    }

    pub fn store(&self, address: Val, value: Val) -> Val {
        llvm!(Val::new(LLVMBuildStore(self.at(), Self::written(address, value), address.raw())))
    }

    pub fn atomic(&self, op: LLVMAtomicRMWBinOp, address: Val, value: Val, order: Order) -> Val {
        let (value, order) = (Self::written(address, value), ordering(order));
        llvm!(Val::new(LLVMBuildAtomicRMW(self.at(), op, address.raw(), value, order, 0)))
    }

    /// Gives the old value.
    pub fn compare_exchange(&self, address: Val, expected: Val, new: Val, order: Order) -> Val {
        let [expected, new] = [expected, new].map(|value| Self::written(address, value));
        // A failure writes nothing, and so releases nothing.
        let failure = ordering(match order {
            Order::Release => Order::Relaxed,
            Order::AcquireRelease => Order::Acquire,
            _ => order,
        });
        let (address, order) = (address.raw(), ordering(order));
        let pair =
            llvm!(LLVMBuildAtomicCmpXchg(self.at(), address, expected, new, order, failure, 0));
        self.field(llvm!(Val::new(pair)), 0)
    }

    /// A fence; one for this thread alone holds back the optimiser and costs no instruction.
    pub fn fence(&self, this_thread_alone: bool) {
        let order = ordering(Order::Sequential);
        llvm!(LLVMBuildFence(self.at(), order, this_thread_alone.into(), UNNAMED));
    }

    pub fn call(&self, callee: Val, args: &[Val], result: Ty) -> Val {
        require(is_address(callee), LLVMCall, &[callee]);
        let ty = signature(args, result).raw();
        let (mut args, count) = (raw_values(args), args.len() as u32);
        llvm!(Val::new(LLVMBuildCall2(
            self.at(),
            ty,
            callee.raw(),
            args.as_mut_ptr(),
            count,
            UNNAMED
        )))
    }

    /// Calls the intrinsic of this name that is overloaded on these types. The verifier checks
    /// that it has the signature.
    pub fn intrinsic(&self, name: &str, overloads: &[Ty], args: &[Val], result: Ty) -> Val {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert_ne!(id, 0, "LLVM has no intrinsic `{name}`");
        overloads.iter().for_each(|ty| _ = ty.sized());
        let (mut types, mut length) = (raw_types(overloads), 0);
        let name = llvm! {
            let (module, count) = (self.unit.raw(), types.len());
            take_message(LLVMIntrinsicCopyOverloadedName2(module, id, types.as_mut_ptr(), count, &mut length))
        };
        let declare = || self.add_function(&name, signature(args, result));
        self.call(self.function(&name).unwrap_or_else(declare), args, result)
    }

    /// Calls an intrinsic that gives the type of its first operand and is overloaded on that alone.
    pub fn simple(&self, name: &str, args: &[Val]) -> Val {
        self.intrinsic(name, &[args[0].ty()], args, args[0].ty())
    }

    /// Calls an intrinsic that gives nothing and is overloaded on the type of its first operand.
    pub fn effect(&self, name: &str, args: &[Val]) {
        self.intrinsic(name, &[args[0].ty()], args, self.return_type(&[]));
    }

    /// Calls an intrinsic that combines the lanes of a vector.
    pub fn reduce(&self, name: &str, vector: Val) -> Val {
        self.intrinsic(name, &[vector.ty()], &[vector], vector.ty().lane())
    }

    /// Calls a masked load or gather, which takes the address, the mask and the other lanes' values,
    /// or a masked store or scatter, which takes the values, the address and the mask. `position`
    /// is that of the address.
    pub fn masked(&self, name: &str, args: [Val; 3], position: u32, align: u32) -> Val {
        let (address, data) = if position == 0 { (args[0], args[2]) } else { (args[1], args[0]) };
        let result = if position == 0 { data.ty() } else { self.return_type(&[]) };
        let call = self.intrinsic(name, &[data.ty(), address.ty()], &args, result);
        call.set_argument_attribute(position, Attribute::Align(align));
        call
    }

    pub fn phi(&self, ty: Ty) -> Val {
        llvm!(Val::new(LLVMBuildPhi(self.at(), ty.sized(), UNNAMED)))
    }

    /// A copy of an instruction other than a phi node, with the operands that `replace` gives.
    pub fn copy(&self, instruction: Val, replace: impl Fn(Val) -> Option<Val>) -> Val {
        let at = self.at();
        let copy = llvm!(Val::new(LLVMInstructionClone(instruction.instruction())));
        llvm!(LLVMInsertIntoBuilder(at, copy.raw()));
        for (index, operand) in (0..).zip(instruction.operands()) {
            if let Some(other) = replace(operand) {
                copy.set_operand(index, other);
            }
        }
        copy
    }

    pub fn jump(&self, target: BasicBlock) -> Val {
        llvm!(Val::new(LLVMBuildBr(self.at(), target.raw())))
    }

    pub fn branch(&self, condition: Val, if_true: BasicBlock, if_false: BasicBlock) -> Val {
        require(condition.ty() == self.integer_type(1), LLVMBr, &[condition]);
        llvm!(Val::new(LLVMBuildCondBr(self.at(), condition.raw(), if_true.raw(), if_false.raw())))
    }

    pub fn switch(&self, value: Val, default: BasicBlock) -> Val {
        require(value.ty().is_integer(), LLVMSwitch, &[value]);
        llvm!(Val::new(LLVMBuildSwitch(self.at(), value.raw(), default.raw(), 0)))
    }

    /// Returns nothing, one value, or a struct of the values.
    pub fn return_values(&self, values: &[Val]) -> Val {
        let types: Vec<_> = values.iter().map(|value| value.ty()).collect();
        let function = llvm!(Val::new(LLVMGetBasicBlockParent(self.current_block().raw())));
        require(self.return_type(&types) == function.result_type(), LLVMRet, values);
        let (mut raw, count) = (raw_values(values), values.len() as u32);
        llvm!(Val::new(match count {
            0 => LLVMBuildRetVoid(self.at()),
            1 => LLVMBuildRet(self.at(), raw[0]),
            _ => LLVMBuildAggregateRet(self.at(), raw.as_mut_ptr(), count),
        }))
    }
}

fn signature(args: &[Val], result: Ty) -> Ty {
    result.function(&args.iter().map(|arg| arg.ty()).collect::<Vec<_>>())
}
