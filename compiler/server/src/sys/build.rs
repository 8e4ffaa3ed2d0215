//! Appends instructions. Constant operands are folded, so a result need not be an instruction.

use ferrocl_clang::IS_LLVM_19;
use llvm_sys::core::*;
use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMIntPredicate, LLVMOpcode, LLVMRealPredicate,
};

use super::{Attribute, Block, Type, UNNAMED, Unit, Value, constant_vector, raw};

pub(super) const SEQUENTIAL: LLVMAtomicOrdering =
    LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent;

impl Unit {
    pub fn position_at_end(&self, block: Block) {
        llvm!(LLVMPositionBuilderAtEnd(self.builder, block.0));
    }

    pub fn position_at_start(&self, block: Block) {
        llvm!(LLVMPositionBuilder(self.builder, block.0, LLVMGetFirstInstruction(block.0)));
    }

    pub fn current_block(&self) -> Block {
        Block(llvm!(LLVMGetInsertBlock(self.builder)))
    }

    pub fn binary(&self, opcode: LLVMOpcode, a: Value, b: Value) -> Value {
        Value(llvm!(LLVMBuildBinOp(self.builder, opcode, a.0, b.0, UNNAMED)))
    }

    /// An addition, subtraction, multiplication or left shift that may promise not to wrap.
    pub fn wrapping(
        &self,
        opcode: LLVMOpcode,
        flags: ferrocl_ir::Flags,
        a: Value,
        b: Value,
    ) -> Value {
        let result = self.binary(opcode, a, b);
        if !llvm!(LLVMIsAInstruction(result.0)).is_null() {
            llvm!(LLVMSetNSW(result.0, flags.no_signed_wrap.into()));
            llvm!(LLVMSetNUW(result.0, flags.no_unsigned_wrap.into()));
        }
        result
    }

    pub fn negate_float(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFNeg(self.builder, value.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: LLVMOpcode, value: Value, ty: Type) -> Value {
        Value(llvm!(LLVMBuildCast(self.builder, opcode, value.0, ty.0, UNNAMED)))
    }

    pub fn compare(&self, predicate: LLVMIntPredicate, a: Value, b: Value) -> Value {
        Value(llvm!(LLVMBuildICmp(self.builder, predicate, a.0, b.0, UNNAMED)))
    }

    pub fn compare_floats(&self, predicate: LLVMRealPredicate, a: Value, b: Value) -> Value {
        Value(llvm!(LLVMBuildFCmp(self.builder, predicate, a.0, b.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value, a: Value, b: Value) -> Value {
        Value(llvm!(LLVMBuildSelect(self.builder, condition.0, a.0, b.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFreeze(self.builder, value.0, UNNAMED)))
    }

    /// `base + index * size_of(element)`
    pub fn offset(&self, element: Type, base: Value, mut index: Value) -> Value {
        Value(llvm!(LLVMBuildGEP2(self.builder, element.0, base.0, &raw mut index.0, 1, UNNAMED)))
    }

    pub fn extract(&self, vector: Value, lane: u16) -> Value {
        Value(llvm!(LLVMBuildExtractElement(self.builder, vector.0, self.lane(lane).0, UNNAMED)))
    }

    pub fn insert(&self, vector: Value, scalar: Value, lane: u16) -> Value {
        let lane = self.lane(lane);
        Value(llvm!(LLVMBuildInsertElement(self.builder, vector.0, scalar.0, lane.0, UNNAMED)))
    }

    pub fn shuffle(&self, a: Value, b: Value, lanes: impl IntoIterator<Item = u16>) -> Value {
        let lanes: Vec<_> = lanes.into_iter().map(|lane| self.lane(lane)).collect();
        let mask = constant_vector(&lanes);
        Value(llvm!(LLVMBuildShuffleVector(self.builder, a.0, b.0, mask.0, UNNAMED)))
    }

    /// A vector of a scalar; with one lane, the scalar itself.
    pub fn splat(&self, scalar: Value, lanes: u16) -> Value {
        if lanes == 1 {
            return scalar;
        }
        let poison = scalar.ty().lanes(lanes).poison();
        self.shuffle(self.insert(poison, scalar, 0), poison, (0..lanes).map(|_| 0))
    }

    pub fn field(&self, aggregate: Value, position: u32) -> Value {
        Value(llvm!(LLVMBuildExtractValue(self.builder, aggregate.0, position, UNNAMED)))
    }

    pub fn allocate(&self, size: u64, align: u32) -> Value {
        let ty = self.integer_type(8).array(size.max(1));
        let slot = Value(llvm!(LLVMBuildAlloca(self.builder, ty.0, UNNAMED)));
        slot.set_alignment(align);
        slot
    }

    pub fn load(&self, ty: Type, address: Value) -> Value {
        Value(llvm!(LLVMBuildLoad2(self.builder, ty.0, address.0, UNNAMED)))
    }

    pub fn store(&self, address: Value, value: Value) -> Value {
        Value(llvm!(LLVMBuildStore(self.builder, value.0, address.0)))
    }

    pub fn atomic(&self, op: LLVMAtomicRMWBinOp, address: Value, value: Value) -> Value {
        Value(llvm!(LLVMBuildAtomicRMW(self.builder, op, address.0, value.0, SEQUENTIAL, 0)))
    }

    /// Gives the old value.
    pub fn compare_exchange(&self, address: Value, expected: Value, new: Value) -> Value {
        let pair = llvm! {
            LLVMBuildAtomicCmpXchg(self.builder, address.0, expected.0, new.0, SEQUENTIAL, SEQUENTIAL, 0)
        };
        self.field(Value(pair), 0)
    }

    /// A fence; one for this thread alone holds back the optimiser and costs no instruction.
    pub fn fence(&self, this_thread_alone: bool) {
        llvm!(LLVMBuildFence(self.builder, SEQUENTIAL, this_thread_alone.into(), UNNAMED));
    }

    pub fn call(&self, callee: Value, args: &[Value], result: Type) -> Value {
        let params: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
        let (ty, count) = (result.function(&params), args.len() as u32);
        Value(llvm!(LLVMBuildCall2(self.builder, ty.0, callee.0, raw(args), count, UNNAMED)))
    }

    /// Calls the intrinsic of this name that is overloaded on these types.
    pub fn intrinsic(&self, name: &str, overloads: &[Type], args: &[Value]) -> Value {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert_ne!(id, 0, "LLVM has no intrinsic `{name}`");
        let callee =
            llvm!(LLVMGetIntrinsicDeclaration(self.module, id, raw(overloads), overloads.len()));
        let result = llvm!(LLVMGetReturnType(LLVMGlobalGetValueType(callee)));
        self.call(Value(callee), args, Type(result))
    }

    /// Calls a masked load, store, gather or scatter. `args` has the address at `position`, the mask
    /// after it, and the data in the place that is left.
    pub fn masked(&self, name: &str, args: [Value; 3], position: u32, align: u32) -> Value {
        let (address, data) = if position == 0 { (args[0], args[2]) } else { (args[1], args[0]) };
        let overloads = [data.ty(), address.ty()];
        if IS_LLVM_19 {
            let mut args = args.to_vec();
            args.insert(position as usize + 1, self.integer_type(32).integer(align.into()));
            return self.intrinsic(name, &overloads, &args);
        }
        let call = self.intrinsic(name, &overloads, &args);
        self.set_argument_attribute(call, position, Attribute::Number("align", align.into()));
        call
    }

    /// Calls the intrinsic that starts or ends the life of a whole allocation.
    pub fn lifetime(&self, name: &str, allocation: Value) {
        let whole = IS_LLVM_19.then(|| self.integer_type(64).integer(u64::MAX));
        let args: Vec<_> = whole.into_iter().chain([allocation]).collect();
        self.intrinsic(name, &[allocation.ty()], &args);
    }

    /// Calls an intrinsic that is overloaded on the type of its first operand alone.
    pub fn simple(&self, name: &str, args: &[Value]) -> Value {
        self.intrinsic(name, &[args[0].ty()], args)
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildPhi(self.builder, ty.0, UNNAMED)))
    }

    pub fn jump(&self, target: Block) -> Value {
        Value(llvm!(LLVMBuildBr(self.builder, target.0)))
    }

    pub fn branch(&self, condition: Value, if_true: Block, if_false: Block) -> Value {
        Value(llvm!(LLVMBuildCondBr(self.builder, condition.0, if_true.0, if_false.0)))
    }

    pub fn switch(&self, value: Value, default: Block) -> Value {
        Value(llvm!(LLVMBuildSwitch(self.builder, value.0, default.0, 0)))
    }

    pub fn return_values(&self, values: &[Value]) -> Value {
        Value(match values {
            [] => llvm!(LLVMBuildRetVoid(self.builder)),
            [value] => llvm!(LLVMBuildRet(self.builder, value.0)),
            _ => llvm!(LLVMBuildAggregateRet(self.builder, raw(values), values.len() as u32)),
        })
    }

    fn lane(&self, lane: u16) -> Value {
        self.integer_type(32).integer(lane.into())
    }
}
