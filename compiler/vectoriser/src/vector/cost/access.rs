//! The cost of loads and stores, by how their lanes lie in memory.

use ferrocl_ir::{Block, Inst, Op};

use super::Model;
use crate::vector::pattern::{Pattern, block_components, in_words, may_stray};

impl Model<'_> {
    /// The cycles that a load or store takes to issue, in one row.
    pub(super) fn access(&self, inst: &Inst, block: Block) -> f64 {
        let costs = self.costs;
        let is_store = matches!(inst.op, Op::Store(_));
        let unit = if is_store { costs.store } else { costs.load };
        let Some(packet) = self.packet else { return unit * self.registers(inst.accessed()) };
        let shape = self.analysis.shape(inst.args[0]);
        if self.analysis.is_whole(inst.accessed()) && !shape.is_flat() {
            let (registers, ty) =
                (self.registers(inst.accessed()), self.function.ty(inst.accessed()));
            let each = registers * unit
                + f64::from(packet.lanes)
                    * if shape.is_exact() {
                        costs.whole_record_strided
                    } else {
                        costs.whole_record_varying
                    };
            return match Pattern::of(shape, ty) {
                Pattern::Dense { reversed: false } if shape.is_exact() => {
                    costs.unaligned * unit * registers
                }
                Pattern::Dense { reversed: false } => {
                    costs.unaligned * unit * registers
                        + costs.stride_test
                        + costs.stride_test_failures * each
                }
                _ => each,
            };
        }
        let joint = self.analysis.record_of_rows(self.function, inst, block, packet.rows);
        let ty = joint.unwrap_or(self.function.ty(inst.accessed()));
        let ty = in_words(ty).unwrap_or(ty);
        let (lanes, components) = (f64::from(packet.lanes), f64::from(ty.lanes));
        let registers =
            (lanes * f64::from(ty.scalar.bits()) / f64::from(self.target.vector_bits)).ceil();
        let has_hardware = ty.scalar.bytes() >= 4
            && if is_store { self.target.has_cheap_masks } else { self.target.has_gathers };
        let strays = self.item.local_object(&self.definitions, inst.args[0]).is_some()
            && may_stray(shape.stride, packet.lanes, is_store);
        let is_by_lane =
            !is_store && shape.is_exact() && (strays || self.analysis.flow.is_converged(block));
        let scattered =
            match (block_components(ty, packet.lanes), self.analysis.flow.is_converged(block)) {
                (Some(side), _) => {
                    // Each record has its address to work out, and most likely a cache line of its own.
                    let address = if shape.is_exact() {
                        costs.record_strided
                    } else if joint.is_some() {
                        costs.record_of_rows
                    } else {
                        costs.record_varying
                    };
                    lanes * (address + unit * f64::from(ty.lanes.div_ceil(side)))
                        + costs.transposition * components * registers
                }
                (None, _) if is_by_lane => lanes * components * (costs.strided_lane + unit),
                (None, _) if has_hardware => {
                    components
                        * (lanes * (costs.gather_lane + unit)).max(costs.least_gather * registers)
                }
                (None, true) => lanes * components * (costs.emulated_lane + unit),
                (None, false) => lanes * components * (costs.emulated_masked_lane + unit),
            };
        let is_in_loop = self.analysis.flow.loops.of(block).is_some();
        let near = match Pattern::of(shape, ty) {
            Pattern::Flat => unit * components,
            Pattern::Dense { .. } if ty.lanes == 1 => costs.unaligned * unit * registers,
            Pattern::Dense { .. } => {
                registers * components * (unit + components.log2().min(costs.most_halvings))
            }
            Pattern::Spaced(spacing) if !is_store || self.target.has_cheap_masks || strays => {
                registers
                    * f64::from(spacing)
                    * (unit + components.log2().max(costs.least_halvings))
            }
            Pattern::Spaced(_) => scattered,
            // Each lane is a stream of its own. Many streams defeat the prefetcher and conflict in the cache.
            Pattern::Scattered if is_in_loop && !shape.is_exact() && ty.is_vector() => {
                scattered * (lanes / costs.streams).max(1.0).sqrt()
            }
            Pattern::Scattered => scattered,
        };
        let is_tested = !shape.is_exact() && near < scattered;
        let cycles = if is_tested {
            near + costs.stride_test * registers + costs.stride_test_failures * scattered
        } else {
            near
        };
        cycles / joint.map_or(1.0, |record| record.lanes.into())
    }

    pub(super) fn is_gather(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Load(_))
            && self.packet.is_some()
            && !self.analysis.shape(inst.args[0]).is_exact()
    }
}
