//! A program that is ready to run: its variables and its kernels.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ferrocl_compiler::{Built, Compiler, Unit};
use ferrocl_device::limits;
use ferrocl_idioms::{CONSTRUCTOR_PREFIX, HOST_ACCESS_PREFIX, blocks};
use ferrocl_ir::{Linkage, Space};

use super::kernel::{Constructors, Kernel};
use super::variables::Variables;

pub struct Executable {
    unit: Unit,
    kernels: Vec<Arc<Kernel>>,
    variables: Arc<Variables>,
}

impl Executable {
    /// Checks that the unit is a whole program, and gives its variables their initial values.
    /// No machine code is made until a kernel is launched.
    pub fn new(compiler: &Arc<Compiler>, unit: Unit) -> Built<Self> {
        compiler.complete(unit).and_then(|unit| {
            let Some(variables) = Variables::allocate(&unit.module().variables).map(Arc::new)
            else {
                return Built::failure("there is no memory for the program's variables");
            };
            let sources = Arc::new(ferrocl_monitor::coverage::register(unit.module()));
            let kernel = |index| {
                let compiled = ferrocl_compiler::Kernel::new(compiler.clone(), unit.clone(), index);
                Kernel::new(compiled, variables.clone(), sources.clone())
            };
            for (at, instructions) in ferrocl_vectoriser::size::expanded(unit.module()).enumerate()
            {
                // Only the built-ins tell which calls must be inlined, and linking those can wait.
                if instructions > limits::MAX_KERNEL_INSTRUCTIONS
                    && let Err(error) = kernel(at).traits()
                {
                    return Built::failure(error);
                }
            }
            let numbers =
                || unit.module().kernels.iter().map(|it| blocks::number(&it.name)).zip(0..);
            let blocks = numbers().filter_map(|(number, at)| Some((number?, Arc::new(kernel(at)))));
            let blocks = Arc::new(blocks.collect());
            let (constructors, listed): (Vec<usize>, Vec<usize>) = numbers()
                .filter_map(|(number, at)| number.is_none().then_some(at))
                .partition(|&at| unit.module().kernels[at].name.starts_with(CONSTRUCTOR_PREFIX));
            let constructors = (!constructors.is_empty()).then(|| {
                let kernels = constructors.into_iter().map(kernel).map(Arc::new).collect();
                Arc::new(Constructors { kernels, outcome: OnceLock::new() })
            });
            let kernels = listed.into_iter().map(|at| {
                let mut kernel = kernel(at);
                kernel.constructors.clone_from(&constructors);
                kernel.blocks = Some(Arc::clone(&blocks));
                Arc::new(kernel)
            });
            let kernels = kernels.collect();
            Built::success(Self { unit, kernels, variables })
        })
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// In the order of the source.
    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.kernels
    }

    /// The addresses of a variable in the global address space, by the name that SPIR-V gives it
    /// for the host or else by the name under which it is exported.
    pub fn global_variable(&self, name: &str) -> Option<Range<usize>> {
        let all = &self.unit.module().variables;
        let name = match all.get(format!("{HOST_ACCESS_PREFIX}{name}").as_str()) {
            Some(address) => &address.relocations.first()?.target,
            None => all.get_key_value(name).filter(|it| it.1.linkage != Linkage::Internal)?.0,
        };
        let variable = all.get(name).filter(|variable| variable.space == Space::Global)?;
        self.variables.address(name).map(|start| start..start + variable.size as usize)
    }

    /// The size of the variables in the global address space together.
    pub fn global_variable_bytes(&self) -> u64 {
        let variables = self.unit.module().variables.values();
        variables.filter(|variable| variable.space == Space::Global).map(|it| it.size).sum()
    }
}
