//! Machine code for one kernel, from either back end.

use std::collections::BTreeMap;

use ferrocl_device::limits;
use ferrocl_ir::{CompileError, Module, Name, Space, Variable};
use ferrocl_loader::Image;
use ferrocl_pipeline::Options;
use ferrocl_protocol::{Dumps, OptimiseRequest, Optimised};
use ferrocl_system::log;
use ferrocl_vectoriser::{Goal, Layout, Remark, Specialisation};
use serde::{Deserialize, Serialize};

use crate::config::Config;

/// How a request to the LLVM tier is served. It does not change the code.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// How many threads the helper may use for the parts of a large kernel.
    pub threads: usize,
    pub dumps: Dumps,
}

/// Code that does not depend on any address in this process.
#[derive(Serialize, Deserialize)]
pub struct Relocatable {
    pub image: Image,
    pub layout: Layout,
    /// The constants that the code refers to and the program does not have: the library's tables.
    pub constants: BTreeMap<Name, Variable>,
    /// What the vectoriser has to say, for the log.
    pub remarks: Vec<Remark>,
}

fn added_constants(kernel: &Module, program: &Module) -> BTreeMap<Name, Variable> {
    let variables = kernel.variables.iter().filter(|(_, variable)| variable.space != Space::Local);
    let added = variables.filter(|(name, _)| !program.variables.contains_key(*name));
    added.map(|(name, variable)| (name.clone(), variable.clone())).collect()
}

/// Adds what the kernel's traits have told the runtime, which chooses its tiles accordingly,
/// and whether it shakes them.
fn with_tiling(config: &Config, module: &Module, facts: Specialisation) -> Specialisation {
    let never_waits = !ferrocl_vectoriser::may_wait(module);
    Specialisation { never_waits, is_shaken: config.shake.is_some(), ..facts }
}

/// Has the helper vectorise and compile a kernel for launches that keep to `facts`.
pub(crate) fn optimise(
    config: &Config,
    module: Module,
    facts: Specialisation,
    Effort { threads, dumps }: Effort,
) -> Result<Optimised, CompileError> {
    let (cpu, verify, facts) = (config.cpu()?, config.verify, with_tiling(config, &module, facts));
    let request = OptimiseRequest { module, facts, cpu, dumps, threads, verify };
    ferrocl_protocol::optimise(request)
}

impl Relocatable {
    /// Compiles a kernel of `program` with Cranelift, whose `facts` must hold for all its launches.
    pub(crate) fn baseline(
        config: &Config,
        module: Module,
        program: &Module,
        facts: Specialisation,
    ) -> Result<Self, CompileError> {
        let (cpu, facts) = (config.cpu()?, with_tiling(config, &module, facts));
        let (target, verify) = (cpu.target(), config.verify);
        let options = Options { facts: &facts, target, goal: Goal::Latency, verify };
        let module = ferrocl_pipeline::prepare(module, &options)?;
        if !ferrocl_vectoriser::size::regions_fit(&module, limits::MAX_KERNEL_INSTRUCTIONS) {
            return Err(CompileError::limit("the kernel has too many conditional barriers"));
        }
        let lowered = ferrocl_pipeline::lower(module, &options)?;
        let constants = added_constants(&lowered.module, program);
        let image = ferrocl_cranelift::compile(lowered.module, cpu, config.verify)?;
        Ok(Self { image, layout: lowered.layout, constants, remarks: Vec::new() })
    }

    /// Compiles a kernel of `program` with LLVM, for launches that keep to `facts`.
    pub(crate) fn optimised(
        config: &Config,
        module: Module,
        program: &Module,
        facts: Specialisation,
        effort: Effort,
    ) -> Result<Self, CompileError> {
        let mut constants = added_constants(&module, program);
        let reply = optimise(config, module, facts, effort)?;
        if !reply.dump.is_empty() {
            log!("{}", reply.dump);
        }
        // Constants without addresses in them are copied into the machine code.
        let symbols = reply.image.relocations.iter().filter_map(|it| it.symbol.as_deref());
        if !symbols.into_iter().any(|symbol| constants.contains_key(symbol)) {
            constants.clear();
        }
        Ok(Self { image: reply.image, layout: reply.layout, constants, remarks: reply.remarks })
    }
}
