//! Sends the stores to a very large output around the caches.
//!
//! A plain store first reads its cache line from memory. That is wasted if the whole line is written,
//! and if it will have left the cache again before anything wants it.

use ferrocl_ir::abi::STREAMED_BYTES;
use ferrocl_ir::{Module, Op};

use crate::buffer_uses::{self, Use};
use crate::definitions::Definitions;
use crate::item::Input;
use crate::lowering::Lowering;
use crate::vector::Widened;

/// A bit for each argument that a linked kernel only stores to.
pub fn outputs(module: &Module) -> u64 {
    let uses = buffer_uses::of(&module.functions[&module.kernels[0].name]);
    let stored = (0..u64::BITS).zip(uses).filter(|&(_, used)| used == Some(Use::Stores));
    stored.fold(0, |bits, (position, _)| bits | 1 << position)
}

/// Turns the packets' stores of whole cache lines to the large outputs into streams.
pub fn stream_outputs(Lowering { candidates, facts, .. }: &mut Lowering) {
    let regions = candidates.iter_mut().flat_map(|candidate| &mut candidate.regions);
    let versions = regions.flat_map(|region| region.fast.iter_mut().chain(&mut region.general));
    for Widened { function, inputs, .. } in versions {
        let is_large = |input| match input {
            Input::Argument { position, .. } => facts.large_outputs.contains(&(position as u32)),
            _ => false,
        };
        let params = function.params().iter().zip(inputs.iter());
        let outputs = Vec::from_iter(params.filter(|(_, it)| is_large(it.0)).map(|(&it, _)| it));
        let definitions = Definitions::new(function);
        let mut streams = Vec::new();
        for (block, data) in &function.blocks {
            for (index, inst) in data.insts.iter().enumerate() {
                if matches!(inst.op, Op::Store(_))
                    && function.ty(inst.args[1]).bytes().is_multiple_of(STREAMED_BYTES)
                    && definitions.roots(inst.args[0]).iter().all(|root| outputs.contains(root))
                {
                    streams.push((block, index));
                }
            }
        }
        streams
            .into_iter()
            .for_each(|(block, index)| function.blocks[block].insts[index].op = Op::Stream);
    }
}
