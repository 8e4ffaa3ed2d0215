//! What a kernel tells the host with each call: the site, the object and the work-item.

use ferrocl_ir::{
    ArgumentKind, BinaryOp, Builder, Cfg, Function, Kernel, Location, Op, Predicate, Query, Type,
    Value,
};
use rustc_hash::FxHashMap;

use crate::emit::{Parameters, call, prepend, query, word};
use crate::ordering::is_collective;
use crate::protocol::{Hidden, Hook, LOCAL_ID_BITS};
use crate::{Action, Options, Site, Step};

/// What the passes over the kernel's function share.
pub struct Emitter {
    pub options: Options,
    /// Whether the work-items of a sub-group are a GPU's warp.
    pub in_lock_step: bool,
    /// That of the access whose sites are being made.
    pub step: Option<Step>,
    pub hidden: Parameters,
    pub sites: Vec<Site>,
    numbers: FxHashMap<Site, u64>,
    /// The work-item, as the host functions take it.
    pub item: Value,
    /// The dimensions in which work-items can differ. Asking for another would mislead the
    /// vectoriser about the shape of the range.
    dimensions: [bool; 3],
}

impl Emitter {
    /// Gives the function its hidden parameters.
    pub fn new(
        function: &mut Function,
        kernel: &Kernel,
        options: Options,
        in_lock_step: bool,
    ) -> Self {
        let entry = function.entry();
        let hidden = Hidden::of(kernel).map(|hidden| {
            let is_pointer = matches!(hidden.kind(options.coverage), ArgumentKind::Pointer(_));
            (hidden, function.add_param(entry, if is_pointer { Type::PTR } else { Type::I64 }))
        });
        let hidden = Parameters(hidden.collect());
        let mut dimensions = [true, false, false];
        for &block in Cfg::new(function).order() {
            for inst in &function.blocks[block].insts {
                match inst.op {
                    Op::Query(Query::GlobalId(at)) => dimensions[usize::from(at)] = true,
                    Op::Query(Query::LocalId(_) | Query::GroupId(_) | Query::LocalLinearId) => {
                        dimensions = [true; 3];
                    }
                    _ if is_collective(inst) => dimensions = [true; 3],
                    _ => {}
                }
            }
        }
        let item = prepend(function, entry, |builder| {
            let mut group = word(builder, 0);
            for dimension in (0..3).rev() {
                let count = query(builder, Query::NumGroups(dimension));
                let id = query(builder, Query::GroupId(dimension));
                group = builder.binary(BinaryOp::Mul, group, count);
                group = builder.binary(BinaryOp::Add, group, id);
            }
            let first = builder.binary_constant(BinaryOp::Shl, group, LOCAL_ID_BITS.into());
            let local = query(builder, Query::LocalLinearId);
            builder.binary(BinaryOp::Add, first, local)
        });
        let (sites, numbers) = Default::default();
        Self { options, in_lock_step, step: None, hidden, sites, numbers, item, dimensions }
    }

    /// The number of a site. The copies of an inlined function share theirs.
    pub fn site(&mut self, location: Location, action: Action, bytes: u32) -> u64 {
        let site = Site { location, action, bytes, step: self.step };
        match self.numbers.get(&site) {
            Some(&number) => number,
            None => self.distinct_site(site),
        }
    }

    pub fn distinct_site(&mut self, site: Site) -> u64 {
        self.numbers.insert(site, self.sites.len() as u64);
        self.sites.push(site);
        self.sites.len() as u64 - 1
    }

    pub fn tag(
        &mut self,
        builder: &mut Builder,
        action: Action,
        bytes: u32,
        object: Value,
    ) -> Value {
        let site = self.site(builder.location, action, bytes);
        let upper = builder.binary_constant(BinaryOp::Shl, object, 32);
        builder.binary_constant(BinaryOp::Or, upper, site)
    }

    /// Whether the host wants to hear of the accesses to an object in this launch.
    pub fn is_watched(&self, builder: &mut Builder, object: Value) -> Value {
        let position = builder.binary_constant(BinaryOp::UMin, object, 63);
        let rest = builder.binary(BinaryOp::LShr, self.hidden.get(Hidden::Watched), position);
        let flag = builder.binary_constant(BinaryOp::And, rest, 1);
        builder.compare_constant(Predicate::Ne, flag, 0)
    }

    /// Whether the launch may read unwritten global memory. Code that is specialised for those that
    /// may not loses all that depends on this.
    pub fn may_read_unwritten(&self, builder: &mut Builder) -> Value {
        builder.compare_constant(Predicate::Ne, self.hidden.get(Hidden::Unwritten), 0)
    }

    /// Calls a host function that takes the global id last, in a block that seldom runs.
    pub fn report(&self, builder: &mut Builder, hook: Hook, args: &[Value]) {
        let ids = (0..).zip(self.dimensions).map(|(dimension, differs)| {
            let which = if differs { Query::GlobalId } else { Query::GlobalOffset };
            query(builder, which(dimension))
        });
        let args: Vec<Value> = args.iter().copied().chain(ids).collect();
        builder.function.blocks[builder.block].is_rare = true;
        call(builder, hook, &args);
    }
}
