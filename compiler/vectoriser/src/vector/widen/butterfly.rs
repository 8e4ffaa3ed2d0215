//! Widens accesses at `id ^ distance`, as in sorting networks, Fourier transforms and reductions.
//!
//! If the ids of a row are an aligned run, its lanes reach one run of records, in another order.

use ferrocl_ir::{BinaryOp, Op, Predicate, Value};

use super::Widener;
use super::address::Addresses;
use super::memory::{Site, Transfer};
use crate::vector::linear::Linear;

impl Widener<'_> {
    /// The id and the distance, if the lanes of an address differ by such an index alone.
    fn butterfly(&self, site: Site, address: Value) -> Option<[Value; 2]> {
        let sum = Linear::of(self.source, &self.definitions, address);
        let mut varying = sum.terms.iter().filter(|&(&term, _)| !self.shape(term).is_flat());
        let (Some((&index, &scale)), None) = (varying.next(), varying.next()) else { return None };
        let inst = self.definitions.inst(index)?;
        let (Op::Binary(BinaryOp::Xor, _), &[a, b]) = (&inst.op, &inst.args[..]) else {
            return None;
        };
        let fits = |&[id, distance]: &[Value; 2]| {
            let id = self.shape(id);
            id.has_scalar() && id.stride == 1 && self.shape(distance).is_flat()
        };
        let is_dense = scale == site.ty.bytes() as i32 && self.shape(sum.root).is_flat();
        [[a, b], [b, a]].into_iter().find(fits).filter(|_| is_dense && self.lanes.is_power_of_two())
    }

    /// Swaps each lane with the one at `lane ^ distance`. Doing so twice changes nothing.
    fn exchange(&mut self, mut vector: Value, distance: Value) -> Value {
        for bit in (0..self.lanes.ilog2()).map(|power| 1 << power) {
            let masked = self.builder.binary_constant(BinaryOp::And, distance, u64::from(bit));
            let swaps = self.builder.compare_constant(Predicate::Ne, masked, 0);
            let swapped = self.permute(vector, (0..self.lanes).map(|lane| lane ^ bit));
            vector = self.builder.select(swaps, swapped, vector);
        }
        vector
    }

    /// Moves one row's records and returns what was loaded, if the address has this form.
    pub(super) fn transfer_butterfly(
        &mut self,
        site: Site,
        (address, addresses): (Value, Addresses),
        row: usize,
        transfer: Transfer,
    ) -> Option<Vec<Value>> {
        // With 32-bit indices, even an inactive lane 0 lies where its neighbours suggest.
        let Addresses::Indexed { .. } = addresses else { return None };
        let [id, distance] = self.butterfly(site, address)?.map(|it| self.scalar(it, row));
        let (last, size) = (u64::from(self.lanes) - 1, i64::from(site.ty.bytes()));
        let excess = self.builder.binary_constant(BinaryOp::And, id, last);
        let is_aligned = self.builder.compare_constant(Predicate::Eq, excess, 0);
        Some(self.either(is_aligned, |this, is_aligned| {
            if !is_aligned {
                return this.transfer_by_components(site, addresses, transfer);
            }
            let own = this.lane_address(addresses, 0);
            let within = this.builder.binary_constant(BinaryOp::And, distance, last);
            let first = this.builder.offset(own, within, -size);
            let site = Site { mask: site.mask.map(|mask| this.exchange(mask, distance)), ..site };
            let exchanged = |this: &mut Self, values: &[Value]| -> Vec<Value> {
                values.iter().map(|&value| this.exchange(value, distance)).collect()
            };
            match transfer {
                Transfer::Load => {
                    let values = this.transfer_regular(site, first, size, transfer);
                    exchanged(this, &values)
                }
                Transfer::Store(values) => {
                    let values = exchanged(this, values);
                    this.transfer_regular(site, first, size, Transfer::Store(&values))
                }
            }
        }))
    }
}
