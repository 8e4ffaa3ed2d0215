//! The steps of a build: source or SPIR-V to an object, and a unit to an executable.

use ferrocl_device::{limits, profile};
use ferrocl_spirv::{Imported, Omission, Specialisations};
use ferrocl_system::process;
use ferrocl_system::symbols::readable;
use ferrocl_system::trace::{self, Category};

use crate::check;
use crate::config::Compiler;
use crate::options::CompileOptions;
use crate::translation::{Header, Translation};
use crate::unit::{Built, Unit, UnitKind, verified_part};

impl Compiler {
    fn refuse_large(input: &[u8]) -> Option<Built<Unit>> {
        let limit = limits::MAX_PROGRAM_BYTES;
        (input.len() as u64 > limit)
            .then(|| Built::failure(format_args!("the program is over the limit of {limit} bytes")))
    }

    /// Compiles OpenCL C to an object.
    pub fn compile(
        &self,
        source: &[u8],
        headers: Vec<Header>,
        options: &CompileOptions,
    ) -> Built<Unit> {
        if let Some(refusal) = Self::refuse_large(source) {
            return refusal;
        }
        if let Some(refusal) = options.refusal(&self.config().profile) {
            return Built::failure(refusal);
        }
        let _span = trace::span(Category::Build, || "OpenCL C".into());
        match Translation::of(self, source, headers, options) {
            Ok(Translation { module, digest, log, .. }) => {
                let (kind, math) = (UnitKind::Object, options.math);
                let uniform_groups = options.source_needs_uniform_groups();
                Built { product: Some(Unit { kind, module, math, uniform_groups, digest }), log }
            }
            Err(log) => Built { product: None, log },
        }
    }

    /// Reads a SPIR-V module as an object.
    pub fn import(
        &self,
        bytes: &[u8],
        constants: &Specialisations,
        options: &CompileOptions,
    ) -> Built<Unit> {
        if let Some(refusal) = Self::refuse_large(bytes) {
            return refusal;
        }
        let imitated = Some(&self.config().profile).filter(|profile| profile.imitates());
        if let Some(refusal) = imitated.and_then(|it| profile::spirv::refusal(it, bytes)) {
            return Built::failure(refusal);
        }
        let _span = trace::span(Category::Build, || "SPIR-V".into());
        let import = match options.debug || self.config().debug {
            true => ferrocl_spirv::import_described,
            false => ferrocl_spirv::import,
        };
        match process::on_large_stack(|| import(bytes, constants)) {
            Ok(Imported { mut module, omissions }) => {
                for kernel in &mut module.kernels {
                    kernel.uniform_groups |= options.uniform_groups;
                }
                let mut module = verified_part(module);
                module.functions.values_mut().for_each(ferrocl_idioms::narrow_stores);
                let unit = Unit::new(UnitKind::Object, module, options.math);
                let shown = |it: Omission| Omission { name: readable(&it.name).into(), ..it };
                let log =
                    omissions.into_iter().map(|it| format!("warning: {}\n", shown(it))).collect();
                Built {
                    product: Some(Unit { uniform_groups: options.uniform_groups, ..unit }),
                    log,
                }
            }
            Err(error) => Built::failure(error),
        }
    }

    /// Checks that a unit is a whole program that the device can run.
    pub fn complete(&self, unit: Unit) -> Built<Unit> {
        let log = check::faults(&unit.module, &self.config().profile);
        if !log.is_empty() {
            return Built { product: None, log };
        }
        match unit.module.kernels.iter().try_for_each(ferrocl_pipeline::check_arguments) {
            Ok(()) => Built::success(Unit { kind: UnitKind::Executable, ..unit }),
            Err(error) => Built::failure(error),
        }
    }
}
