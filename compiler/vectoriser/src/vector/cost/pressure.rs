//! What it costs when a packet's values do not fit the registers.

use ferrocl_ir::{Block, Scalar, Value};
use rustc_hash::FxHashMap;

use super::Model;

impl Model<'_> {
    /// How much slower the blocks get from moving values to the stack and back.
    pub(super) fn spill_factor(&self, blocks: &[Block]) -> f64 {
        if self.packet.is_none() {
            return 1.0;
        }
        // The first and last step at which each value is needed; outside values have no first.
        let mut spans = FxHashMap::<Value, (Option<usize>, usize)>::default();
        let mut step = 0;
        let usual = blocks.iter().filter(|block| !self.analysis.rare.contains(block));
        for data in usual.map(|&block| &self.function.blocks[block]) {
            spans.extend(data.params.iter().map(|&param| (param, (Some(step), step))));
            for inst in &data.insts {
                step += 1;
                inst.args.iter().for_each(|&arg| spans.entry(arg).or_default().1 = step);
                spans.extend(inst.results.iter().map(|&result| (result, (Some(step), step))));
            }
            step += 1;
            data.terminator.uses().for_each(|value| spans.entry(value).or_default().1 = step);
        }
        let mut changes = vec![[0.0; 2]; step + 1];
        for (value, (first, last)) in
            spans.into_iter().filter(|(v, _)| !self.function.is_constant(*v))
        {
            let ty = self.function.ty(value);
            let (file, size) = match self.is_vector(value) {
                _ if (ty.is_vector() && !self.analysis.is_whole(value))
                    || (ty.scalar == Scalar::Bool && self.target.has_cheap_masks) =>
                {
                    continue;
                }
                true => (0, self.registers(value)),
                // A broadcast can come straight from memory.
                false if ty.scalar.is_float() => continue,
                false => (1, 1.0),
            };
            // So can a value that the blocks only read.
            let size = size
                * self.rows(value)
                * if first.is_some() { 1.0 } else { self.costs.read_only_share };
            changes[first.unwrap_or(0)][file] += size;
            changes[if first.is_some() { last } else { step }][file] -= size;
        }
        // A short peak costs little, so this is the mean share of the values that do not fit.
        let excess = |file: usize, registers: f64| {
            let live = changes.iter().scan(0.0, |live, change| {
                *live += change[file];
                Some(*live)
            });
            live.map(|live| 1.0 - registers / live.max(registers)).sum::<f64>()
                / changes.len() as f64
        };
        let vector_registers =
            f64::from(self.target.vector_registers) - self.costs.reserved_vectors;
        1.0 + self.costs.vector_spill * excess(0, vector_registers)
            + self.costs.scalar_spill * excess(1, self.costs.scalar_registers)
    }
}
