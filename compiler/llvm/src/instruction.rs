//! The properties of instructions. A flag that an instruction cannot have reads as false.

use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMIntPredicate, LLVMRealPredicate};

use ferrocl_ir::Order;

use crate::handle::{BasicBlock, Ty, Val, copy_text};

pub(crate) fn ordering(order: Order) -> LLVMAtomicOrdering {
    use LLVMAtomicOrdering::*;
    match order {
        Order::Relaxed => LLVMAtomicOrderingMonotonic,
        Order::Acquire => LLVMAtomicOrderingAcquire,
        Order::Release => LLVMAtomicOrderingRelease,
        Order::AcquireRelease => LLVMAtomicOrderingAcquireRelease,
        Order::Sequential => LLVMAtomicOrderingSequentiallyConsistent,
    }
}

const WRAPPING: &[LLVMOpcode] = &[LLVMAdd, LLVMSub, LLVMMul, LLVMShl, LLVMTrunc];
const ACCESSES: &[LLVMOpcode] = &[LLVMLoad, LLVMStore, LLVMAtomicRMW, LLVMAtomicCmpXchg];

impl Val {
    fn is_one_of(self, opcodes: &[LLVMOpcode]) -> bool {
        self.instruction_opcode().is_some_and(|opcode| opcodes.contains(&opcode))
    }

    /// The pointer of an instruction that must have one of these opcodes.
    #[track_caller]
    pub(crate) fn one_of(self, opcodes: &[LLVMOpcode]) -> LLVMValueRef {
        assert!(self.is_one_of(opcodes), "`{}` is not one of {opcodes:?}", self.print());
        self.raw()
    }

    #[track_caller]
    pub(crate) fn instruction(self) -> LLVMValueRef {
        llvm!(self.of(LLVMIsAInstruction))
    }

    pub fn block(self) -> BasicBlock {
        llvm!(BasicBlock::new(LLVMGetInstructionParent(self.instruction())))
    }

    /// The source line, which is 0 if unknown, and the column.
    pub fn position(self) -> (u32, u32) {
        if !self.is_instruction() {
            return (0, 0);
        }
        llvm!((LLVMGetDebugLocLine(self.raw()), LLVMGetDebugLocColumn(self.raw())))
    }

    /// The name of the source file.
    pub fn file(self) -> String {
        let mut size = 0;
        llvm!(copy_text(LLVMGetDebugLocFilename(self.instruction(), &mut size), size as usize))
    }

    /// The target of a two-way branch that its weights mark as unlikely, if there is one.
    pub fn rare_successor(self) -> Option<BasicBlock> {
        const RARE_ODDS: u64 = 100;
        let branch = self.is_one_of(&[LLVMBr]).then(|| self.raw())?;
        let node = llvm! {
            let context = LLVMGetTypeContext(self.ty().raw());
            let node = LLVMGetMetadata(branch, LLVMGetMDKindIDInContext(context, c"prof".as_ptr(), 4));
            (!node.is_null()).then(|| Self::new(node))
        }?;
        let numbers = node.operands().filter(|it| llvm!(it.is(LLVMIsAConstantInt)));
        let weights: [u64; 2] = Vec::from_iter(numbers.filter_map(Self::bits)).try_into().ok()?;
        let is_rare = |&at: &usize| weights[at].saturating_mul(RARE_ODDS) < weights[1 - at];
        self.successors().nth((0..2).find(is_rare)?)
    }

    pub fn no_signed_wrap(self) -> bool {
        self.is_one_of(WRAPPING) && llvm!(LLVMGetNSW(self.raw())) != 0
    }

    pub fn no_unsigned_wrap(self) -> bool {
        self.is_one_of(WRAPPING) && llvm!(LLVMGetNUW(self.raw())) != 0
    }

    pub(crate) fn set_wrapping(self, flags: ferrocl_ir::Flags) {
        llvm!(LLVMSetNSW(self.one_of(WRAPPING), flags.no_signed_wrap.into()));
        llvm!(LLVMSetNUW(self.raw(), flags.no_unsigned_wrap.into()));
    }

    pub fn is_disjoint(self) -> bool {
        self.is_one_of(&[LLVMOr]) && llvm!(LLVMGetIsDisjoint(self.raw())) != 0
    }

    /// Whether the operand of an unsigned conversion is known to be the same number if signed.
    pub fn is_non_negative(self) -> bool {
        self.is_one_of(&[LLVMZExt, LLVMUIToFP]) && llvm!(LLVMGetNNeg(self.raw())) != 0
    }

    pub fn is_volatile(self) -> bool {
        self.is_one_of(ACCESSES) && llvm!(LLVMGetVolatile(self.raw())) != 0
    }

    pub fn set_volatile(self, volatile: bool) {
        llvm!(LLVMSetVolatile(self.one_of(ACCESSES), volatile.into()));
    }

    /// Whether a load or store is atomic.
    pub fn is_atomic(self) -> bool {
        self.is_one_of(&[LLVMLoad, LLVMStore])
            && llvm!(LLVMGetOrdering(self.raw())) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    /// Makes a load or store atomic, with this order or, if it cannot have that, the strongest.
    pub fn set_order(self, order: Order) {
        let own = if self.is_one_of(&[LLVMLoad]) { Order::Acquire } else { Order::Release };
        let order = if own.and(order) == own { order } else { Order::Sequential };
        llvm!(LLVMSetOrdering(self.one_of(&[LLVMLoad, LLVMStore]), ordering(order)));
    }

    /// The pointer of an access, an allocation or a variable.
    #[track_caller]
    fn aligned(self) -> LLVMValueRef {
        let is_memory = llvm!(self.is(LLVMIsAGlobalVariable) || self.is(LLVMIsAAllocaInst));
        if is_memory { self.raw() } else { self.one_of(ACCESSES) }
    }

    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.aligned()))
    }

    pub fn set_alignment(self, bytes: u32) {
        assert!(bytes.max(1).is_power_of_two(), "{bytes} is no alignment");
        llvm!(LLVMSetAlignment(self.aligned(), bytes.max(1)));
    }

    pub fn integer_predicate(self) -> LLVMIntPredicate {
        llvm!(LLVMGetICmpPredicate(self.one_of(&[LLVMICmp])))
    }

    pub fn float_predicate(self) -> LLVMRealPredicate {
        llvm!(LLVMGetFCmpPredicate(self.one_of(&[LLVMFCmp])))
    }

    pub fn atomic_operation(self) -> LLVMAtomicRMWBinOp {
        llvm!(LLVMGetAtomicRMWBinOp(self.one_of(&[LLVMAtomicRMW])))
    }

    pub fn allocated_type(self) -> Ty {
        llvm!(Ty::new(LLVMGetAllocatedType(self.one_of(&[LLVMAlloca]))))
    }

    /// The type whose size scales the first index of a `getelementptr`, which may be a constant.
    pub fn indexed_type(self) -> Ty {
        assert!(self.opcode() == Some(LLVMGetElementPtr), "`{}` has no index", self.print());
        llvm!(Ty::new(LLVMGetGEPSourceElementType(self.raw())))
    }

    /// The path to the part of an aggregate that is extracted or inserted.
    pub fn indices(self) -> Vec<u32> {
        let raw = self.one_of(&[LLVMExtractValue, LLVMInsertValue]);
        llvm!(
            std::slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize)
                .to_vec()
        )
    }

    /// The lanes that a shuffle picks; `None` where any will do.
    pub fn mask(self) -> impl Iterator<Item = Option<u16>> {
        let lanes = 0..llvm!(LLVMGetNumMaskElements(self.one_of(&[LLVMShuffleVector])));
        lanes.map(move |lane| u16::try_from(llvm!(LLVMGetMaskValue(self.raw(), lane))).ok())
    }

    /// The scalar of a shuffle that puts it in every lane.
    pub fn splatted(self) -> Option<Self> {
        let insert = self.is_one_of(&[LLVMShuffleVector]).then(|| self.operand(0))?;
        let is_splat = self.mask().all(|lane| lane == Some(0))
            && insert.is_one_of(&[LLVMInsertElement])
            && insert.operand(2).is_zero();
        is_splat.then(|| insert.operand(1))
    }

    /// The predecessors of a phi node, each with its value.
    pub fn incoming(self) -> impl Iterator<Item = (BasicBlock, Self)> {
        let count = llvm!(LLVMCountIncoming(self.one_of(&[LLVMPHI])));
        (0..count).map(move |index| {
            (llvm!(BasicBlock::new(LLVMGetIncomingBlock(self.raw(), index))), self.operand(index))
        })
    }

    pub fn add_incoming(self, value: Self, from: BasicBlock) {
        assert!(value.ty() == self.ty(), "`{}` cannot take `{}`", self.print(), value.print());
        llvm!(LLVMAddIncoming(self.one_of(&[LLVMPHI]), &mut value.raw(), &mut from.raw(), 1));
    }

    pub fn successors(self) -> impl DoubleEndedIterator<Item = BasicBlock> {
        let indices = 0..llvm!(LLVMGetNumSuccessors(self.of(LLVMIsATerminatorInst)));
        indices.map(move |index| llvm!(BasicBlock::new(LLVMGetSuccessor(self.raw(), index))))
    }

    /// Makes a terminator lead to one block wherever it led to another. No phi node is changed.
    pub fn redirect(self, from: BasicBlock, to: BasicBlock) {
        for (index, _) in (0..).zip(self.successors()).filter(|it| it.1 == from) {
            llvm!(LLVMSetSuccessor(self.raw(), index, to.raw()));
        }
    }

    /// The value for a successor of a switch other than the first, which is its default.
    pub fn case(self, successor: u32) -> Self {
        assert!((1..llvm!(LLVMGetNumSuccessors(self.one_of(&[LLVMSwitch])))).contains(&successor));
        llvm!(Self::new(LLVMGetSwitchCaseValue(self.raw(), successor)))
    }

    pub fn add_case(self, case: Self, target: BasicBlock) {
        llvm!(LLVMAddCase(self.one_of(&[LLVMSwitch]), case.of(LLVMIsAConstantInt), target.raw()));
    }

    pub fn callee(self) -> Self {
        llvm!(Self::new(LLVMGetCalledValue(self.one_of(&[LLVMCall]))))
    }

    pub fn arguments(self) -> impl Iterator<Item = Self> {
        self.operands().take(llvm!(LLVMGetNumArgOperands(self.one_of(&[LLVMCall]))) as usize)
    }

    /// Replaces an operand by a value of the same type and, if it is a block, the same class.
    pub fn set_operand(self, index: u32, value: Self) {
        let is_same_type = self.operand(index).ty() == value.ty();
        assert!(is_same_type, "`{}` cannot take `{}`", self.print(), value.print());
        llvm!(LLVMSetOperand(self.instruction(), index, value.raw()));
    }

    /// Makes every user of this instruction use another value of the same type.
    pub fn replace_uses(self, by: Self) {
        assert!(by != self && by.ty() == self.ty(), "`{}` is not `{}`", by.print(), self.print());
        llvm!(LLVMReplaceAllUsesWith(self.instruction(), by.raw()));
    }
}
