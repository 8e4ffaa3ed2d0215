//! How a packet calls a function: whether under a mask, and with arguments of which shapes.

use ferrocl_ir::{Inst, Name};
use rustc_hash::FxHashMap;

use super::analysis::Analysis;
use super::shape::Signature;

/// For each function, the name and signature of each of its versions for packets.
pub type Versions = FxHashMap<Name, Vec<(Name, Signature)>>;

impl Signature {
    pub fn of(call: &Inst, analysis: &Analysis, is_masked: bool) -> Self {
        Self { is_masked, shapes: call.args.iter().map(|&arg| analysis.shape(arg)).collect() }
    }

    /// The narrowest signature that serves the calls of both.
    pub fn join(&self, other: &Self) -> Self {
        let shapes = self.shapes.iter().zip(&other.shapes).map(|(a, &b)| a.join(b)).collect();
        Self { is_masked: self.is_masked || other.is_masked, shapes }
    }

    /// Of the versions that can serve a call with this signature, the one that assumes most.
    pub fn best_of<'v>(&self, versions: &'v [(Name, Self)]) -> Option<&'v (Name, Self)> {
        let serving = versions.iter().filter(|(_, it)| it.join(self) == *it);
        serving.min_by_key(|(_, it)| {
            (it.shapes.iter().filter(|shape| !shape.is_exact()).count(), it.is_masked)
        })
    }
}
