//! The passes that give a kernel its built-ins and its instrumentation.

use std::collections::BTreeSet;

use ferrocl_instrument::Plan;
use ferrocl_ir::{
    BlockData, CompileError, Conversion, Function, Inst, Module, Name, Op, Scalar, Space, Value,
};
use ferrocl_vectoriser::{Traits, inspect};

#[derive(Clone, Copy, Debug, Default)]
pub struct LinkOptions {
    pub builtins: ferrocl_builtins::Options,
    /// The checks and counters to compile in, if any.
    pub instrumentation: Option<ferrocl_instrument::Options>,
    /// How many work-items run in lock-step, on an imitated GPU.
    pub warp_size: Option<u32>,
    /// Whether that GPU's registers limit the size of a group.
    pub counts_live_words: bool,
    /// It is given if the kernel is to have probes for a debugger.
    pub probes: Option<ferrocl_debug::Scalars>,
}

/// The state of the stage [`LINK`](crate::list::LINK).
pub struct Linking {
    pub module: Module,
    options: LinkOptions,
    /// The functions and variables of the program, as against those of the library.
    own: BTreeSet<Name>,
    makes_pointers: bool,
    live_words: u64,
    /// What was compiled in, and the private and local bytes that the kernel had before.
    instrumented: Option<(Plan, u64, u64)>,
    stubs: Option<ferrocl_debug::Plan>,
}

/// A kernel with all its code, and what launches need to know about it.
pub struct Linked {
    pub module: Module,
    pub traits: Traits,
    /// Whether it reads pointers from memory or makes them from numbers, and so may reach memory
    /// that no argument names.
    pub makes_pointers: bool,
    /// The size of its local variables, without the padding and scratch space that we add.
    pub declared_local_bytes: u64,
    /// The most 32-bit words that a work-item keeps in a GPU's registers, if they were counted.
    pub live_words: u64,
    /// What is compiled in besides the program, if anything.
    pub plan: Option<Plan>,
    /// The line stubs that its probes run, if it has any.
    pub stubs: Option<ferrocl_debug::Plan>,
}

impl Linking {
    /// Starts on a module that has one kernel, and no built-ins yet.
    pub fn new(module: Module, options: LinkOptions) -> Self {
        let own = module.functions.keys().chain(module.variables.keys()).cloned().collect();
        Self {
            module,
            options,
            own,
            makes_pointers: false,
            live_words: 0,
            instrumented: None,
            stubs: None,
        }
    }

    pub fn finish(self) -> Linked {
        let Self { module, makes_pointers, live_words, instrumented, stubs, .. } = self;
        let mut traits = inspect(&module);
        let (plan, declared_local_bytes) = match instrumented {
            // The limits of a launch are those of the program itself.
            Some((plan, private_bytes, local_bytes)) => {
                traits.private_bytes = private_bytes;
                (Some(plan), local_bytes)
            }
            None => (None, declared_local_bytes(&module)),
        };
        Linked { module, traits, makes_pointers, declared_local_bytes, live_words, plan, stubs }
    }
}

fn declared_local_bytes(module: &Module) -> u64 {
    let locals = module.variables.values().filter(|it| it.space == Space::Local);
    locals.map(|it| it.size).fold(0, u64::saturating_add)
}

/// Linux maps nothing below this address. Smaller constants stand for samplers, events and null.
const LOWEST_ADDRESS: u64 = 4096;

/// Whether a function loads a pointer, makes one from a number, or names an address outright.
fn makes_pointers(function: &Function) -> bool {
    let is_pointer = |value: Value| function.ty(value).scalar == Scalar::Ptr;
    let is_address =
        |value| function.lanes(value).is_some_and(|it| it.iter().any(|&it| it >= LOWEST_ADDRESS));
    // Null plus an offset is an old way to write a cast.
    let constant_casts = function.insts().filter(|inst| {
        matches!(inst.op, Op::Convert(Conversion::Bitcast, _)) && function.is_constant(inst.args[0])
    });
    let constant_casts: BTreeSet<Value> = constant_casts.map(Inst::result).collect();
    let is_source = |inst: &Inst| match inst.op {
        Op::Convert(Conversion::Bitcast, _) => {
            !function.is_constant(inst.args[0]) || is_address(inst.args[0])
        }
        Op::Offset { .. } => {
            function.is_constant(inst.args[0]) || constant_casts.contains(&inst.args[0])
        }
        Op::Load(_) | Op::MaskedLoad(_) | Op::Gather(_) | Op::Atomic(..) => true,
        _ => false,
    };
    let mut operands = function.blocks.values().flat_map(BlockData::uses);
    operands.any(|value| is_pointer(value) && is_address(value))
        || function.insts().any(|it| it.results.iter().any(|&it| is_pointer(it)) && is_source(it))
}

/// Checks see the accesses to a struct argument as the program has them.
pub fn pass_members(linking: &mut Linking) {
    if linking.options.instrumentation.is_none() {
        ferrocl_vectoriser::members::pass_as_arguments(&mut linking.module);
    }
}

/// Takes the debug information out of the module, and turns it into probes if those are wanted.
pub fn add_probes(Linking { module, options, stubs, .. }: &mut Linking) {
    let debug = module.debug.take();
    *stubs = options.probes.map(|scalars| {
        ferrocl_debug::add_probes(module, &debug.clone().unwrap_or_default(), scalars)
    });
    // Checks need the program as it is written, and promote it themselves.
    if debug.is_some() && options.instrumentation.is_none() {
        module.functions.values_mut().for_each(ferrocl_debug::promote_variables);
    }
}

/// Finds out whether the program's own code has pointers that come from no argument.
pub fn find_pointer_sources(linking: &mut Linking) {
    let is_as_written = linking.options.instrumentation.is_some();
    linking.makes_pointers = linking.module.functions.values().any(|function| {
        if !is_as_written {
            return makes_pointers(function);
        }
        // As it is written, a program keeps even its own pointers in memory.
        let mut function = function.clone();
        ferrocl_passes::promote(&mut function);
        makes_pointers(&function)
    });
}

/// Shaking takes the freedom that relaxed math gives.
pub fn cancel_terms(linking: &mut Linking) {
    if linking.options.builtins.shaking.is_some() && linking.options.builtins.relaxed_math {
        linking.module.functions.values_mut().for_each(ferrocl_passes::cancel_terms);
    }
}

pub fn link_builtins(linking: &mut Linking) -> Result<(), CompileError> {
    ferrocl_builtins::link(&mut linking.module, &linking.options.builtins)
        .map_err(CompileError::unsupported)
}

/// Checks and coverage see a table where the program put it.
pub fn share_tables(linking: &mut Linking) {
    if linking.options.instrumentation.is_none() {
        ferrocl_passes::share_tables(&mut linking.module);
    }
}

pub fn count_live_words(linking: &mut Linking) {
    if linking.options.counts_live_words {
        linking.live_words = ferrocl_vectoriser::live_words(&linking.module);
    }
}

pub fn keep_in_step(linking: &mut Linking) {
    if let Some(warp_size) = linking.options.warp_size {
        ferrocl_vectoriser::keep_in_step(&mut linking.module, warp_size);
    }
}

pub fn instrument(linking: &mut Linking) -> Result<(), CompileError> {
    let Some(options) = linking.options.instrumentation else { return Ok(()) };
    let module = &mut linking.module;
    let (private_bytes, local_bytes) =
        (inspect(module).private_bytes, declared_local_bytes(module));
    let in_lock_step = linking.options.warp_size.is_some();
    let plan = ferrocl_instrument::instrument(module, &linking.own, options, in_lock_step)
        .map_err(CompileError::limit)?;
    linking.instrumented = Some((plan, private_bytes, local_bytes));
    Ok(())
}

/// Checks rely on a kernel's atomics to order their own records too, so under them all are sequential.
pub fn order_atomics(Linking { module, options, own, .. }: &mut Linking) {
    if options.instrumentation.is_none() {
        return ferrocl_builtins::weaken_atomics(module, |name| own.contains(name));
    }
    let blocks = module.functions.values_mut().flat_map(|function| function.blocks.values_mut());
    for inst in blocks.flat_map(|block| &mut block.insts) {
        if let Op::Atomic(_, order) = &mut inst.op {
            *order = ferrocl_ir::Order::Sequential;
        }
    }
}
