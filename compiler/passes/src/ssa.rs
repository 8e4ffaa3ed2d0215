//! Routes values to their uses through block parameters.
//!
//! Parameters may stand at the iterated dominance frontier of a variable's definitions (Cytron et
//! al. 1991), but one is made only when a use asks for it. That gives pruned form without a
//! liveness analysis, at a cost that does not depend on how long a variable lives.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Cfg, Dominators, Function, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::edges::{Incoming, incoming};
use crate::remove_unreachable_blocks;

/// Something that has different values in different blocks. It is zero until it is first set.
#[derive(Clone)]
pub(crate) struct Variable {
    pub ty: Type,
    /// The value at the end of each block that sets it.
    pub definitions: Vec<(Block, Value)>,
    /// Blocks that take it as a parameter even if no two values meet there.
    pub gates: Vec<Block>,
}

/// A block where a variable's value may change.
struct Site {
    block: Block,
    is_merge: bool,
    param: Option<Value>,
    definition: Option<Value>,
}

/// Stays valid while the function's blocks and edges stay as they are.
pub(crate) struct Router<'a> {
    dominators: &'a Dominators,
    incoming: Incoming,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// For each block, the position in the preorder where its subtree ends.
    ends: SecondaryMap<Block, usize>,
}

impl<'a> Router<'a> {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &'a Dominators) -> Self {
        let mut frontiers = SecondaryMap::<_, SmallVec<_>>::with_capacity(function.blocks.len());
        let mut ends = SecondaryMap::with_capacity(function.blocks.len());
        for &block in cfg.order().iter().rev() {
            let last_child = dominators.children(block).last();
            ends[block] = last_child.map_or(dominators.position(block) + 1, |&child| ends[child]);
            for &source in cfg.predecessors(block) {
                let above = std::iter::successors(Some(source), |&at| dominators.parent(at));
                for at in above.take_while(|&at| Some(at) != dominators.parent(block)) {
                    if frontiers[at].last() == Some(&block) {
                        break;
                    }
                    frontiers[at].push(block);
                }
            }
        }
        Self { dominators, incoming: incoming(function, cfg), frontiers, ends }
    }

    /// The variable's value at the start of each of these reachable blocks.
    pub fn route(
        &self,
        function: &mut Function,
        variable: &Variable,
        blocks: impl IntoIterator<Item = Block>,
    ) -> Vec<Value> {
        let sites = self.sites(variable);
        let spans = self.spans(&sites);
        let (ty, dominators) = (variable.ty, self.dominators);
        let mut search = Search { ty, dominators, sites, spans, zero: None, unfilled: Vec::new() };
        let values = blocks.into_iter().map(|block| search.at_start(function, block)).collect();
        while let Some(block) = search.unfilled.pop() {
            for edge in &self.incoming[block] {
                let value = search.at_end(function, Some(edge.source));
                edge.get_mut(function).args.push(value);
            }
        }
        values
    }

    /// In preorder of the dominator tree.
    fn sites(&self, variable: &Variable) -> Vec<Site> {
        let blank = |block| Site { block, is_merge: false, param: None, definition: None };
        let mut sites = FxHashMap::default();
        let mut merges = variable.gates.clone();
        for &(block, value) in &variable.definitions {
            sites.insert(block, Site { definition: Some(value), ..blank(block) });
            merges.extend(&self.frontiers[block]);
        }
        while let Some(block) = merges.pop() {
            let site = sites.entry(block).or_insert_with(|| blank(block));
            if !std::mem::replace(&mut site.is_merge, true) {
                merges.extend(&self.frontiers[block]);
            }
        }
        let mut sites: Vec<_> = sites.into_values().collect();
        sites.sort_unstable_by_key(|site| self.dominators.position(site.block));
        sites
    }

    /// Cuts the preorder into spans: where each starts, and the nearest site that dominates it.
    fn spans(&self, sites: &[Site]) -> Vec<(usize, Option<usize>)> {
        let mut spans = vec![(0, None)];
        let mut open: Vec<usize> = Vec::new();
        let starts = sites.iter().map(|site| self.dominators.position(site.block));
        for (index, start) in starts.chain([usize::MAX]).enumerate() {
            while let Some(closed) = open.pop_if(|top| self.ends[sites[*top].block] <= start) {
                spans.push((self.ends[sites[closed].block], open.last().copied()));
            }
            open.push(index);
            spans.push((start, Some(index)));
        }
        spans
    }
}

struct Search<'a> {
    ty: Type,
    dominators: &'a Dominators,
    sites: Vec<Site>,
    spans: Vec<(usize, Option<usize>)>,
    zero: Option<Value>,
    /// Blocks with a new parameter that their edges do not pass yet.
    unfilled: Vec<Block>,
}

impl Search<'_> {
    fn nearest(&self, block: Block) -> Option<usize> {
        let position = self.dominators.position(block);
        self.spans[self.spans.partition_point(|&(start, _)| start <= position) - 1].1
    }

    fn at_start(&mut self, function: &mut Function, block: Block) -> Value {
        match self.nearest(block) {
            Some(site) if self.sites[site].block == block && self.sites[site].is_merge => {
                self.param(function, site)
            }
            _ => self.at_end(function, self.dominators.parent(block)),
        }
    }

    fn at_end(&mut self, function: &mut Function, block: Option<Block>) -> Value {
        match block.and_then(|block| self.nearest(block)) {
            Some(site) => self.sites[site].definition.unwrap_or_else(|| self.param(function, site)),
            None => *self.zero.get_or_insert_with(|| function.constant(self.ty, 0)),
        }
    }

    fn param(&mut self, function: &mut Function, site: usize) -> Value {
        let Site { block, param, .. } = &mut self.sites[site];
        *param.get_or_insert_with(|| {
            self.unfilled.push(*block);
            function.add_param(*block, self.ty)
        })
    }
}

/// The block that defines each value. Unreachable blocks must be empty.
pub(crate) fn homes(function: &Function) -> SecondaryMap<Value, Option<Block>> {
    let mut homes = SecondaryMap::with_capacity(function.values().len());
    for (block, data) in &function.blocks {
        data.definitions().for_each(|value| homes[value] = Some(block));
    }
    homes
}

/// Uses of values that are to read a block parameter instead, by the block that holds them.
pub(crate) type StrayUses = BTreeMap<Value, Vec<Block>>;

/// Gives each stray use the value that reaches the start of its block. A use that follows the
/// definition in its own block is never stray.
pub(crate) fn reroute(
    function: &mut Function,
    router: &Router,
    strays: StrayUses,
    mut variable: impl FnMut(&Function, Value) -> Variable,
) {
    let mut routed = FxHashMap::default();
    for (value, mut blocks) in strays {
        blocks.dedup();
        let variable = variable(function, value);
        let values = router.route(function, &variable, blocks.iter().copied());
        routed.extend(blocks.into_iter().map(|block| (block, value)).zip(values));
    }
    for (block, data) in &mut function.blocks {
        let rewrite = |routed: &FxHashMap<_, _>, value: &mut Value| {
            *value = routed.get(&(block, *value)).copied().unwrap_or(*value);
        };
        for inst in &mut data.insts {
            inst.args.iter_mut().for_each(|arg| rewrite(&routed, arg));
            for &result in &inst.results {
                routed.remove(&(block, result));
            }
        }
        data.terminator.uses_mut().for_each(|value| rewrite(&routed, value));
    }
}

/// Makes every definition dominate its uses. A use that it did not dominate gets the value that was
/// last computed on the way there, or zero.
pub fn repair_ssa(function: &mut Function) {
    let cfg = remove_unreachable_blocks(function);
    let dominators = Dominators::new(&cfg);
    let mut homes = SecondaryMap::with_capacity(function.values().len());
    let mut strays = StrayUses::new();
    for &block in cfg.order() {
        let data = &function.blocks[block];
        // A dominating definition comes earlier in this walk, so its home is known.
        let mut check = |homes: &SecondaryMap<_, Option<Block>>, value| {
            let is_dominated = homes[value].is_some_and(|home| dominators.dominates(home, block));
            if !is_dominated && !function.is_constant(value) {
                strays.entry(value).or_default().push(block);
            }
        };
        data.params.iter().for_each(|&param| homes[param] = Some(block));
        for inst in &data.insts {
            inst.args.iter().for_each(|&arg| check(&homes, arg));
            inst.results.iter().for_each(|&result| homes[result] = Some(block));
        }
        data.terminator.uses().for_each(|value| check(&homes, value));
    }
    if !strays.is_empty() {
        let router = Router::new(function, &cfg, &dominators);
        reroute(function, &router, strays, |function, value| Variable {
            ty: function.ty(value),
            definitions: homes[value].map(|home| (home, value)).into_iter().collect(),
            gates: Vec::new(),
        });
    }
}
