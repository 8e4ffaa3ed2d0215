//! Gathers from a table that fits a few registers, which permutations do several times as fast.

use ferrocl_cpu::Permutation;
use ferrocl_ir::{Access, Type};
use ferrocl_llvm::Val;
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::*;

use super::function::{Array, Body};

/// How many instructions back the bound of an index is looked for.
const DEPTH: u32 = 4;

/// A gather whose indices reach no further than one or two pairs of registers do.
#[derive(Clone, Copy)]
pub(super) struct SmallTable {
    array: Array,
    permutation: Permutation,
    /// The entries in a register.
    lanes: u16,
    pairs: u16,
}

impl Body<'_, '_> {
    pub(super) fn small_table(&self, ty: Type, addresses: ferrocl_ir::Value) -> Option<SmallTable> {
        let (&array, cpu) = (self.arrays.get(&addresses)?, self.exporter.cpu);
        let is_plain =
            array.scale == i64::from(ty.scalar.bytes()) && !self.llvm.ty(ty).holds_pointers();
        let permutation = cpu.permutation(ty.scalar.bits()).filter(|_| is_plain)?;
        let lanes = (cpu.target().vector_bits / ty.scalar.bits()) as u16;
        let largest = upper_bound(array.indices, DEPTH);
        let pairs = [1, 2].into_iter().find(|pairs| largest < u64::from(2 * pairs * lanes))?;
        Some(SmallTable { array, permutation, lanes, pairs })
    }

    /// The table may be shorter than its registers, so they are filled only if they lie in the page of
    /// an entry that is wanted.
    pub(super) fn look_up(
        &self,
        table: SmallTable,
        ty: Type,
        mask: Val,
        gather: impl Fn() -> Val,
    ) -> Val {
        let bytes = u64::from(2 * table.pairs * table.lanes) * u64::from(ty.scalar.bytes());
        let permute = || {
            let found = self.llvm.cast(LLVMBitCast, self.permute(table, ty), self.llvm.ty(ty));
            self.llvm.select(mask, found, found.ty().zero())
        };
        self.either(self.may_load_all(table.array.base, bytes, mask), permute, gather)
    }

    fn permute(&self, table: SmallTable, ty: Type) -> Val {
        let (llvm, SmallTable { array, permutation, lanes, pairs }) = (self.llvm, table);
        let entry = llvm.integer_type(ty.scalar.bits());
        let load = |number: u16| {
            let address = llvm.offset(
                entry.lanes(lanes),
                array.base,
                self.constant(Type::I64, number.into()),
            );
            // Being volatile, the load tells LLVM nothing about the size of the object.
            self.plain(llvm.load(entry.lanes(lanes), address), Access { align: 1, volatile: true })
        };
        let registers = Vec::from_iter((0..2 * pairs).map(load));
        let resize = if ty.scalar.bits() > 32 { LLVMZExt } else { LLVMTrunc };
        let all = llvm.cast(resize, array.indices, entry.lanes(ty.lanes));
        let piece = |first: u16| {
            let indices = llvm.shuffle(all, all, (first..first + lanes).map(|it| it % ty.lanes));
            let pick = |pair: &[Val]| {
                llvm.intrinsic(
                    permutation.intrinsic,
                    &[],
                    &[pair[0], indices, pair[1]],
                    indices.ty(),
                )
            };
            let second_starts = llvm.splat(entry.integer(u64::from(2 * lanes)), lanes);
            let choose = |low, high| {
                llvm.select(llvm.compare(LLVMIntULT, indices, second_starts), low, high)
            };
            registers.chunks(2).map(pick).reduce(choose).expect("a table has a pair")
        };
        llvm.join((0..ty.lanes).step_by(lanes.into()).map(piece).collect(), ty.lanes)
    }
}

/// The most that a lane of an integer vector can be, read without a sign.
fn upper_bound(value: Val, depth: u32) -> u64 {
    let bits = value.ty().vector_shape().map_or(64, |(_, bits)| bits.clamp(1, 64));
    let most = u64::MAX >> (64 - bits);
    let operand = |position| upper_bound(value.operand(position), depth - 1);
    let bound = match value.instruction_opcode().filter(|_| depth > 0) {
        Some(LLVMZExt | LLVMTrunc | LLVMFreeze) => Some(operand(0)),
        Some(LLVMAnd) => Some(operand(0).min(operand(1))),
        Some(LLVMLShr) => {
            constant(value.operand(1)).and_then(|by| operand(0).checked_shr(by as u32))
        }
        Some(LLVMURem) => operand(1).checked_sub(1),
        _ => constant(value),
    };
    bound.map_or(most, |bound| bound.min(most))
}

/// What all lanes of a constant vector hold, if they agree.
fn constant(value: Val) -> Option<u64> {
    let ((lanes, _), first) = (value.ty().vector_shape()?, value.element(0)?);
    first.bits().filter(|_| (1..lanes).all(|lane| value.element(lane.into()) == Some(first)))
}
