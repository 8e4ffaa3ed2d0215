//! Machine code for one kernel, from either back end: as it is cached, and as it is mapped.

use std::collections::BTreeMap;

use ferrocl_cpu::{Cpu, UnsupportedCpu};
use ferrocl_helper::OptimiseRequest;
use ferrocl_ir::{Module, Name, Space, Variable, abi};
use ferrocl_loader::Image;
use ferrocl_workgroup::{Goal, Layout, Specialisation};
use serde::{Deserialize, Serialize};

use crate::process::Lazy;
use crate::settings::TierChoice;
use crate::variables::Variables;
use crate::{LaunchError, limits, log, settings};

/// The CPU that code is made for.
pub fn cpu() -> Result<Cpu, LaunchError> {
    static CPU: Lazy<Result<Cpu, UnsupportedCpu>> =
        Lazy::new(|| Cpu::detect(settings::get().isa_cap));
    CPU.as_ref().copied().map_err(LaunchError::compiler)
}

/// Code that does not depend on any address in this process.
#[derive(Serialize, Deserialize)]
pub struct Relocatable {
    image: Image,
    layout: Layout,
    /// The constants that the code refers to and the program does not have: the library's tables.
    constants: BTreeMap<Name, Variable>,
    /// What the vectoriser has to say, for the log.
    pub remarks: Vec<String>,
    /// Whether a request with more patience would get better code.
    pub is_stopgap: bool,
}

fn added_constants(module: &Module, program: &Variables) -> BTreeMap<Name, Variable> {
    let variables = module.variables.iter().filter(|(_, variable)| variable.space != Space::Local);
    let added = variables.filter(|(name, _)| program.address(name).is_none());
    added.map(|(name, variable)| (name.clone(), variable.clone())).collect()
}

impl Relocatable {
    /// Compiles a kernel with Cranelift, assuming nothing of its launches.
    pub fn baseline(mut module: Module, program: &Variables) -> Result<Self, LaunchError> {
        let (cpu, facts) = (cpu()?, Specialisation::default());
        ferrocl_workgroup::prepare(&mut module, &facts, &cpu.target(), Goal::Latency);
        if !ferrocl_workgroup::size::regions_fit(&module, limits::MAX_KERNEL_INSTRUCTIONS) {
            return Err(LaunchError::compiler("the kernel has too many conditional barriers"));
        }
        let lowered = ferrocl_workgroup::lower(module, &facts, &cpu.target(), Goal::Latency);
        let constants = added_constants(&lowered.module, program);
        let image =
            ferrocl_cranelift::compile(lowered.module, cpu).map_err(LaunchError::compiler)?;
        Ok(Self {
            image,
            layout: lowered.layout,
            constants,
            remarks: Vec::new(),
            is_stopgap: false,
        })
    }

    /// Has the helper vectorise a kernel for launches that keep to `facts`.
    pub fn optimised(
        module: Module,
        facts: Specialisation,
        program: &Variables,
    ) -> Result<Self, LaunchError> {
        let mut constants = added_constants(&module, program);
        let (dumps, is_patient) = (settings::get().dumps, settings::get().tier == TierChoice::Auto);
        let request = OptimiseRequest { module, facts, cpu: cpu()?, dumps, is_patient };
        let reply = ferrocl_helper::optimise(request).map_err(LaunchError::compiler)?;
        if !reply.dump.is_empty() {
            log!("{}", reply.dump);
        }
        // Constants without addresses in them are part of the image.
        let symbols = reply.image.relocations.iter().filter_map(|it| it.symbol.as_deref());
        if !symbols.into_iter().any(|symbol| constants.contains_key(symbol)) {
            constants.clear();
        }
        let remarks = std::iter::once(format!("width {}", reply.layout.width)).chain(reply.remarks);
        Ok(Self {
            image: reply.image,
            layout: reply.layout,
            constants,
            remarks: remarks.collect(),
            is_stopgap: reply.is_stopgap,
        })
    }

    /// Maps the code. It may run for as long as `program` lives.
    pub fn load(
        &self,
        name: std::fmt::Arguments,
        program: &Variables,
    ) -> Result<Code, LaunchError> {
        let constants = Variables::allocate(&self.constants).ok_or(LaunchError::OutOfMemory)?;
        let resolve = |symbol: &str| {
            let variable = program.address(symbol).or_else(|| constants.address(symbol));
            variable
                .or_else(|| ferrocl_host::lookup(symbol))
                .or_else(|| crate::children::lookup(symbol))
                .or_else(|| ferrocl_monitor::lookup(symbol))
        };
        let mapped = self.image.load(resolve).map_err(LaunchError::compiler)?;
        if settings::get().perf_map
            && let Err(error) = mapped.add_to_perf_map(&name.to_string())
        {
            log!("cannot write the map for perf: {error}");
        }
        Ok(Code { mapped, layout: self.layout.clone(), _constants: constants })
    }
}

/// Code that is mapped into this process.
pub struct Code {
    mapped: ferrocl_loader::Code,
    pub layout: Layout,
    _constants: Variables,
}

impl Code {
    pub fn entry(&self) -> abi::Entry {
        // SAFETY: both back ends give the entry of a lowered module, which has this signature.
        unsafe { std::mem::transmute::<*const u8, abi::Entry>(self.mapped.entry()) }
    }
}
