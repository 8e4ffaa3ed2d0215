//! Accesses under a mask to memory that only the running thread touches.
//!
//! A masked store or gather takes several times as long as a plain access on most CPUs. In the
//! thread's arenas the lanes outside the mask can be read, and written back as they were.

use ferrocl_ir::{Conversion, Op, Scalar, Value};

use super::Widener;
use super::memory::{Site, Transfer};
use crate::item::Input;
use crate::vector::linear::Linear;
use crate::vector::pattern::may_stray;

impl Widener<'_> {
    /// Whether the lanes access the same offset in their own copies of something. Every lane's
    /// address is then valid, whatever the mask.
    pub(super) fn is_own_copy(&self, address: Value) -> bool {
        let sum = Linear::of(self.source, &self.definitions, address);
        let is_shared_or_copy = |&term: &Value| {
            self.shape(term).is_uniform()
                || matches!(self.item.input_of(term), Some(Input::Copy | Input::Item))
        };
        self.shape(address).is_exact()
            && matches!(self.item.input_of(sum.root), Some(Input::Private | Input::Kept))
            && sum.terms.keys().all(is_shared_or_copy)
    }

    /// Moves the records of a mask by means of `whole`, which moves those of all lanes.
    pub(super) fn blend_records(
        &mut self,
        mask: Value,
        transfer: Transfer,
        whole: impl Fn(&mut Self, Transfer) -> Vec<Value>,
    ) -> Vec<Value> {
        let old = whole(self, Transfer::Load);
        let Transfer::Store(new) = transfer else { return old };
        let blend = |(&new, old)| self.blend(mask, new, old);
        let blended: Vec<Value> = new.iter().zip(old).map(blend).collect();
        whole(self, Transfer::Store(&blended))
    }

    /// Whether all lanes of a row with this stride may be accessed, given that one may.
    pub(super) fn may_stray(&self, site: Site, stride: i64, is_store: bool) -> bool {
        site.local.is_some() && may_stray(stride, self.lanes, is_store)
    }

    /// The first address of a row that [may stray](Self::may_stray). A row with no lane in the mask
    /// can have any address, and gets that of its object instead.
    pub(super) fn within_reach(&mut self, site: Site, first: Value) -> Value {
        let may_be_empty = self.may_have_empty_rows();
        let (Some(mask), Some(object), true) = (site.mask, site.local, may_be_empty) else {
            return first;
        };
        let is_wanted = self.any(mask);
        self.builder.select(is_wanted, first, object)
    }

    /// Clears the floats outside the mask. Other data can look like subnormal numbers, which are slow.
    pub(super) fn without_strays(&mut self, mut loaded: Vec<Value>, mask: Value) -> Vec<Value> {
        for vector in &mut loaded {
            let ty = self.builder.ty(*vector);
            if ty.scalar.is_float() {
                let zero = self.builder.constant(ty, 0);
                *vector = self.builder.select(mask, *vector, zero);
            }
        }
        loaded
    }

    /// Stores the lanes of a mask by writing the others back.
    pub(super) fn blend_in(&mut self, site: Site, start: Value, new: Value, mask: Value) {
        let old = self.builder.value(Op::Load(site.access), &[start], self.builder.ty(new));
        let blended = self.blend(mask, new, old);
        self.builder.effect(Op::Store(site.access), &[start, blended]);
    }

    /// Floats are blended as bits, so that no flag has to tell a new NaN from an old one.
    fn blend(&mut self, mask: Value, new: Value, old: Value) -> Value {
        let ty = self.builder.ty(new);
        let integer = Scalar::integer(ty.scalar.bits()).filter(|_| ty.scalar.is_float());
        let bits = ty.with_scalar(integer.unwrap_or(ty.scalar));
        let [new, old] = [new, old].map(|it| self.builder.convert(Conversion::Bitcast, it, bits));
        let blended = self.builder.select(mask, new, old);
        self.builder.convert(Conversion::Bitcast, blended, ty)
    }
}
