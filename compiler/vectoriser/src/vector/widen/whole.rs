//! Widens the source's vectors whole: the lanes' records lie one after another in a long vector.
//!
//! Code that treats all components alike then needs no shuffles between memory and arithmetic.

use ferrocl_ir::{BinaryOp, Inst, Op, Type, Value};

use super::address::Addresses;
use super::memory::{Site, Transfer};
use super::{Widener, at};
use crate::vector::pattern::Pattern;

impl Widener<'_> {
    /// The type that holds a value of the source for all lanes.
    pub(super) fn whole(&self, ty: Type) -> Type {
        ty.with_lanes(ty.lanes * self.lanes)
    }

    /// Each lane of a vector, once for each of its record's components.
    pub(super) fn for_each_component(&mut self, vector: Value, components: u16) -> Value {
        self.permute(vector, (0..self.lanes * components).map(|at| at / components))
    }

    /// One record in every lane.
    pub(super) fn in_every_lane(&mut self, record: Value) -> Value {
        let ty = self.builder.ty(record);
        let components = (0..ty.lanes).cycle().take((ty.lanes * self.lanes).into());
        match self.builder.function.lanes(record).map(<[u64]>::to_vec) {
            Some(words) => {
                let words: Vec<u64> =
                    components.map(|at| words[usize::from(at) % words.len()]).collect();
                self.builder.function.constant_lanes(self.whole(ty), &words)
            }
            None => self.permute(record, components),
        }
    }

    /// One row of an instruction that moves components about, on operands that are not all flat.
    pub(super) fn rearrange(&mut self, inst: &Inst, row: usize) -> Value {
        let args: Vec<Value> = inst.args.iter().map(|&arg| self.vector(arg, row)).collect();
        let (from, to) = (self.source.ty(inst.args[0]).lanes, self.source.ty(inst.result()).lanes);
        let lanes = self.lanes;
        // Picks from two vectors of records, as a shuffle picks from two records.
        let each_lane = |picks: &[u16]| {
            let pick = |lane, pick: u16| pick / from * from * lanes + lane * from + pick % from;
            (0..lanes)
                .flat_map(|lane| picks.iter().map(move |&at| pick(lane, at)))
                .collect::<Vec<u16>>()
        };
        match inst.op {
            Op::Build => self.interleave(&args),
            Op::Splat => self.for_each_component(args[0], to),
            Op::Shuffle(ref picks) => self.builder.shuffle(args[0], args[1], each_lane(picks)),
            Op::Insert(index) => {
                let new = self.for_each_component(args[1], to);
                let picks: Vec<u16> =
                    (0..to).map(|at| if at == index { to + at } else { at }).collect();
                self.builder.shuffle(args[0], new, each_lane(&picks))
            }
            Op::Reduce(op) => self.fold_components(op, args[0], from),
            _ => unreachable!("{:?} does not rearrange", inst.op),
        }
    }

    fn fold_components(&mut self, op: BinaryOp, records: Value, components: u16) -> Value {
        let parts = self.deinterleave(records, components);
        parts[1..].iter().fold(parts[0], |all, &part| self.builder.binary(op, all, part))
    }

    /// Loads one row's records, or stores these, at an address that is not flat.
    pub(super) fn transfer_whole(
        &mut self,
        site: Site,
        address: Value,
        row: usize,
        stored: Option<Value>,
    ) -> Vec<Value> {
        let shape = self.shape(address);
        let is_dense = Pattern::of(shape, site.ty) == Pattern::Dense { reversed: false };
        if is_dense && shape.is_exact() {
            let first = at(&self.forms[address].scalars, row);
            return self.transfer_dense(site, first, stored);
        }
        let addresses = self.addresses(address, row);
        if !is_dense {
            self.remark_scattered(stored.is_some());
            return self.transfer_each(site, addresses, stored);
        }
        let (is_dense, first) = self.have_stride(addresses, shape.stride, site.mask);
        self.either(is_dense, |this, is_dense| {
            if !is_dense {
                return this.transfer_each(site, addresses, stored);
            }
            this.transfer_dense(site, first, stored)
        })
    }

    fn transfer_dense(&mut self, site: Site, first: Value, stored: Option<Value>) -> Vec<Value> {
        self.full_or_masked(site, |this, Site { ty, access, mask, .. }| {
            let mask = mask.map(|mask| this.for_each_component(mask, ty.lanes));
            let op = match (stored, mask) {
                (None, None) => Op::Load(access),
                (None, Some(_)) => Op::MaskedLoad(access),
                (Some(_), None) => Op::Store(access),
                (Some(_), Some(_)) => Op::MaskedStore(access),
            };
            let args: Vec<Value> = [Some(first), stored, mask].into_iter().flatten().collect();
            let results = Vec::from_iter(stored.is_none().then(|| this.whole(ty)));
            this.builder.inst(op, &args, &results).to_vec()
        })
    }

    /// An access for each lane if the mask is full, and one for each component if not.
    fn transfer_each(
        &mut self,
        site: Site,
        addresses: Addresses,
        stored: Option<Value>,
    ) -> Vec<Value> {
        let length = site.ty.lanes;
        let mask = site.mask.filter(|_| stored.is_none());
        if let Some(valid) = mask.and_then(|mask| self.all_valid(addresses, mask)) {
            return self.transfer_each(Site { mask: None, ..site }, valid, None);
        }
        self.full_or_masked(site, |this, site| match (site.mask, stored) {
            (None, None) => {
                let starts = this.lane_addresses(addresses).into_iter();
                let load = |start| this.builder.value(Op::Load(site.access), &[start], site.ty);
                let records = starts.map(load).collect();
                vec![this.concatenate(records)]
            }
            (None, Some(records)) => {
                for (lane, address) in (0..).zip(this.lane_addresses(addresses)) {
                    let record = this.permute(records, lane * length..(lane + 1) * length);
                    this.builder.effect(Op::Store(site.access), &[address, record]);
                }
                Vec::new()
            }
            (Some(_), None) => {
                let components = this.transfer_by_components(site, addresses, Transfer::Load);
                vec![this.interleave(&components)]
            }
            (Some(_), Some(records)) => {
                let components = this.deinterleave(records, length);
                this.transfer_by_components(site, addresses, Transfer::Store(&components))
            }
        })
    }
}
