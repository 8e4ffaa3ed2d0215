//! Vector accesses under a mask.
//!
//! Where the CPU has no instruction for one, LLVM would branch on each lane, which is slow to
//! compile and, with an irregular mask, to run. Such accesses are spelled out here instead.

use ferrocl_ir::{Access, Inst, Op, Scalar, Type};
use ferrocl_llvm::Val;
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::*;

use super::function::Body;

/// No page is smaller.
const PAGE_BYTES: u64 = 4096;

impl Body<'_, '_> {
    pub(super) fn masked(&self, inst: &Inst, access: Access, args: &[Val]) -> Option<Val> {
        let llvm = self.llvm;
        let ty = self.function.ty(*inst.results.first().unwrap_or(&inst.args[1]));
        let support = self.exporter.cpu.masked_accesses();
        let has = |least_bits: Option<u32>| least_bits.is_some_and(|bits| bits <= ty.scalar.bits());
        let is_contiguous_native = has(support.contiguous) || u64::from(ty.bytes()) > PAGE_BYTES;
        // LLVM's masked accesses have no volatile form.
        let pin = || access.volatile.then(|| llvm.fence(true));
        pin();
        let result = match (&inst.op, args) {
            (Op::MaskedLoad(_), &[address, mask]) if is_contiguous_native => {
                Some(self.read("llvm.masked.load", access, ty, address, mask))
            }
            (Op::MaskedLoad(_), &[address, mask]) => Some(self.load_whole(ty, address, mask)),
            (Op::Gather(_), &[addresses, mask]) => {
                let gather = || self.gather(inst, access, addresses, mask);
                Some(match self.small_table(ty, inst.args[0]).filter(|_| !access.volatile) {
                    Some(table) => self.look_up(table, ty, mask, gather),
                    None => gather(),
                })
            }
            (Op::MaskedStore(_), &[address, value, mask]) if is_contiguous_native => {
                self.write("llvm.masked.store", access, address, value, mask)
            }
            (Op::MaskedStore(_), &[address, value, mask]) => {
                self.store_by_lane(ty, address, value, mask)
            }
            (_, &[addresses, value, mask]) if has(support.scatter) => {
                self.write("llvm.masked.scatter", access, addresses, value, mask)
            }
            (_, &[addresses, value, mask]) => self.scatter_by_lane(inst, addresses, value, mask),
            (op, _) => unreachable!("{op:?} is not a masked access"),
        };
        pin();
        result
    }

    fn gather(&self, inst: &Inst, access: Access, addresses: Val, mask: Val) -> Val {
        let (llvm, ty) = (self.llvm, self.function.ty(inst.result()));
        match self.exporter.cpu.masked_accesses().gather {
            Some(least_bits) if least_bits <= ty.scalar.bits() => {
                self.read("llvm.masked.gather", access, ty, addresses, mask)
            }
            // Narrow lanes are quicker to load one by one than to pick out of gathered words.
            _ if self.function.bits(inst.args[1]) == Some(1) => {
                (0..ty.lanes).fold(llvm.ty(ty).zero(), |vector, lane| {
                    let address = self.extract(inst.args[0], addresses, lane);
                    let loaded = llvm.load(llvm.ty(ty.element()), address);
                    llvm.insert(vector, self.plain(loaded, Access::aligned(1)), lane)
                })
            }
            Some(_) if access.align >= ty.scalar.bytes() => {
                self.gather_words(ty, inst.args[0], addresses, mask)
            }
            _ => {
                let (addresses, all) = self.redirect(ty, addresses, mask);
                let loaded = self.read("llvm.masked.gather", access, ty, addresses, all);
                llvm.select(mask, loaded, llvm.ty(ty).zero())
            }
        }
    }

    fn read(&self, name: &str, access: Access, ty: Type, address: Val, mask: Val) -> Val {
        self.llvm.masked(name, [address, mask, self.llvm.ty(ty).zero()], 0, self.alignment(access))
    }

    fn write(
        &self,
        name: &str,
        access: Access,
        address: Val,
        value: Val,
        mask: Val,
    ) -> Option<Val> {
        self.llvm.masked(name, [value, address, mask], 1, self.alignment(access));
        None
    }

    /// Points the lanes outside the mask at a spare word, and gives the full mask that then serves.
    fn redirect(&self, ty: Type, addresses: Val, mask: Val) -> (Val, Val) {
        let spare = self.llvm.splat(self.temporary("spare", 8), ty.lanes);
        (self.llvm.select(mask, addresses, spare), self.constant(ty.with_scalar(Scalar::Bool), 1))
    }

    /// Whether some bytes lie in one page, and the mask has a lane that may load one of them.
    pub(super) fn may_load_all(&self, address: Val, bytes: u64, mask: Val) -> Val {
        let llvm = self.llvm;
        let word = |bits| self.constant(Type::I64, bits);
        let offset = llvm.binary(
            LLVMAnd,
            llvm.cast(LLVMPtrToInt, address, llvm.ty(Type::I64)),
            word(PAGE_BYTES - 1),
        );
        let in_one_page = llvm.compare(LLVMIntULE, offset, word(PAGE_BYTES - bytes));
        llvm.binary(LLVMAnd, in_one_page, llvm.reduce("llvm.vector.reduce.or", mask))
    }

    /// Loads all lanes at once, if they share a page with one that may be loaded.
    fn load_whole(&self, ty: Type, address: Val, mask: Val) -> Val {
        let (llvm, is_safe) = (self.llvm, self.may_load_all(address, ty.bytes().into(), mask));
        // Being volatile, the load tells LLVM nothing about the size of the object.
        let load =
            |from| self.plain(llvm.load(llvm.ty(ty), from), Access { align: 1, volatile: true });
        let loaded = self.either(
            is_safe,
            || load(address),
            || {
                let copy = self.temporary("values", ty.bytes());
                self.copy_lanes(ty, copy, address, mask);
                load(copy)
            },
        );
        llvm.select(mask, loaded, llvm.ty(ty).zero())
    }

    fn store_by_lane(&self, ty: Type, address: Val, value: Val, mask: Val) -> Option<Val> {
        let store = |to| self.plain(self.llvm.store(to, value), Access::aligned(1));
        let whole = || {
            store(address);
            mask
        };
        let by_lane = || {
            let copy = self.temporary("values", ty.bytes());
            store(copy);
            self.copy_lanes(ty, address, copy, mask);
            mask
        };
        self.either(self.llvm.reduce("llvm.vector.reduce.and", mask), whole, by_lane);
        None
    }

    fn scatter_by_lane(&self, inst: &Inst, addresses: Val, value: Val, mask: Val) -> Option<Val> {
        let (llvm, ty) = (self.llvm, self.function.ty(inst.args[1]));
        let store = |to, value| self.plain(llvm.store(to, value), Access::aligned(1));
        if self.function.bits(inst.args[2]) == Some(1) {
            for lane in 0..ty.lanes {
                store(self.extract(inst.args[0], addresses, lane), llvm.extract(value, lane));
            }
            return None;
        }
        let spill = |role, vector, ty: Type| {
            let copy = self.temporary(role, ty.bytes());
            store(copy, vector);
            move |lane| self.load_lane(ty, copy, lane)
        };
        let array = self.arrays.get(&inst.args[0]);
        let place = match array {
            Some(array) => spill("places", array.indices, ty.with_scalar(Scalar::I32)),
            None => spill("places", addresses, ty.with_scalar(Scalar::Ptr)),
        };
        let value = spill("values", value, ty);
        self.for_each_lane(ty, mask, |lane| {
            let place = place(lane);
            let address =
                array.map_or(place, |array| self.offset(array.base, place, Type::I32, array.scale));
            store(address, value(lane));
        });
        None
    }

    fn load_lane(&self, ty: Type, from: Val, lane: Val) -> Val {
        let (llvm, lane_type) = (self.llvm, self.llvm.ty(ty.element()));
        self.plain(llvm.load(lane_type, llvm.offset(lane_type, from, lane)), Access::aligned(1))
    }

    fn copy_lanes(&self, ty: Type, to: Val, from: Val, mask: Val) {
        self.for_each_lane(ty, mask, |lane| {
            let place = self.llvm.offset(self.llvm.ty(ty.element()), to, lane);
            self.plain(self.llvm.store(place, self.load_lane(ty, from, lane)), Access::aligned(1));
        });
    }

    /// A loop over the lanes of the mask, in rising order, round the code that `visit` appends.
    fn for_each_lane(&self, ty: Type, mask: Val, visit: impl Fn(Val)) {
        let llvm = self.llvm;
        let bits_type = llvm.integer_type(u32::from(ty.lanes).max(64));
        let bits = llvm.cast(LLVMBitCast, mask, llvm.integer_type(ty.lanes.into()));
        let (before, bits) = (llvm.current_block(), llvm.cast(LLVMZExt, bits, bits_type));
        let [body, after] = [(); 2].map(|()| llvm.add_block(self.handle));
        let go_on =
            |bits| llvm.branch(llvm.compare(LLVMIntNE, bits, bits_type.zero()), body, after);
        go_on(bits);

        llvm.position_at_end(body);
        let left = llvm.phi(bits_type);
        visit(llvm.simple("llvm.cttz", &[left, self.constant(Type::BOOL, 1)]));
        let rest = llvm.binary(LLVMAnd, left, llvm.binary(LLVMSub, left, bits_type.integer(1)));
        left.add_incoming(bits, before);
        left.add_incoming(rest, body);
        go_on(rest);
        llvm.position_at_end(after);
    }

    /// Gathers 8- or 16-bit lanes by way of the aligned words that hold them. `source` is
    /// `addresses` in our IR: if it indexes one array, the indices stay 32 bits wide.
    fn gather_words(&self, ty: Type, source: ferrocl_ir::Value, addresses: Val, mask: Val) -> Val {
        let llvm = self.llvm;
        let (words, size) = (ty.with_scalar(Scalar::I32), u64::from(ty.scalar.bytes()));
        let with = |opcode, value, bits| llvm.binary(opcode, value, self.constant(words, bits));
        // The start of the word around an address, and the distance from there in bytes.
        let split = |address, lanes| {
            let low_bits = llvm.cast(LLVMPtrToInt, address, llvm.ty(words.with_lanes(lanes)));
            let distance =
                llvm.binary(LLVMAnd, low_bits, self.constant(words.with_lanes(lanes), 4 - size));
            let back = llvm.binary(LLVMSub, distance.ty().zero(), distance);
            (llvm.offset(llvm.ty(Type::I8), address, back), distance)
        };
        let (addresses, distances) = match self.arrays.get(&source) {
            Some(array) if array.scale == size as i64 => {
                let (base, distance) = split(array.base, 1);
                let within = with(LLVMMul, with(LLVMAnd, array.indices, 4 / size - 1), size);
                let distances = llvm.binary(LLVMAdd, within, llvm.splat(distance, ty.lanes));
                let whole = with(LLVMAShr, array.indices, (4 / size).ilog2().into());
                let indices = llvm.binary(LLVMAdd, whole, with(LLVMLShr, distances, 2));
                (llvm.offset(llvm.ty(Type::I32), base, indices), with(LLVMAnd, distances, 3))
            }
            _ => split(addresses, ty.lanes),
        };
        let loaded = self.read("llvm.masked.gather", Access::aligned(1), words, addresses, mask);
        let shifted = llvm.binary(LLVMLShr, loaded, with(LLVMShl, distances, 3));
        let lanes =
            llvm.cast(LLVMTrunc, shifted, llvm.integer_type(ty.scalar.bits()).lanes(ty.lanes));
        llvm.cast(LLVMBitCast, lanes, llvm.ty(ty))
    }
}
