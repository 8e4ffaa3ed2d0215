//! What makes a module unfit to run: recursion, names that nothing defines, code that could not be
//! translated, and what an imitated device lacks and the front end lets through, or never sees in
//! a binary.
//!
//! Only what a kernel reaches counts, as with a C linker that drops unused code.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use ferrocl_device::limits;
use ferrocl_device::profile::Profile;
use ferrocl_idioms::REFUSAL_PREFIX;
use ferrocl_ir::{ArgumentKind, Kernel, Location, Module, Name, Op, Scalar, Space};

/// The faults of a module as lines of a build log, or nothing.
pub fn faults(module: &Module, profile: &Profile) -> String {
    let mut walk =
        Walk { module, on_path: BTreeMap::new(), variables: BTreeSet::new(), log: String::new() };
    for kernel in &module.kernels {
        walk.calls_from(&kernel.name);
    }
    for (name, variable) in &module.variables {
        let limit = match variable.space {
            Space::Local => u64::MAX,
            Space::Global => profile.limits.variable_bytes,
            _ if profile.imitates() && walk.variables.contains(name) => {
                profile.limits.constant_bytes.min(limits::MAX_GLOBAL_VARIABLE_BYTES)
            }
            _ => limits::MAX_GLOBAL_VARIABLE_BYTES,
        };
        if variable.size > limit {
            let message = format_args!("the variable '{name}' is over the limit of {limit} bytes");
            walk.report(Location::default(), message);
        }
    }
    if profile.imitates() {
        module.kernels.iter().for_each(|kernel| walk.parameters(kernel, profile));
        walk.doubles(profile);
    }
    walk.log
}

struct Walk<'a> {
    module: &'a Module,
    /// Each function that was seen, and whether it is among the callers of the current one.
    on_path: BTreeMap<&'a Name, bool>,
    variables: BTreeSet<&'a Name>,
    log: String,
}

impl<'a> Walk<'a> {
    /// Visits the call graph depth first, with a stack of our own: call chains can be very long.
    fn calls_from(&mut self, root: &'a Name) {
        let mut path = Vec::new();
        let mut called = Some((root, Location::default()));
        loop {
            if let Some((name, location)) = called.take() {
                let mut fault = None;
                match (self.on_path.get(name), self.module.functions.get(name)) {
                    (Some(true), _) => fault = Some("is recursive, which OpenCL does not allow"),
                    (Some(false), _) => {}
                    (None, Some(function)) => {
                        self.on_path.insert(name, true);
                        path.push((name, function.insts()));
                    }
                    (None, None) if let Some(line) = name.strip_prefix(REFUSAL_PREFIX) => {
                        self.on_path.insert(name, false);
                        let _ = writeln!(self.log, "{line}");
                    }
                    (None, None) => {
                        self.on_path.insert(name, false);
                        fault = (!ferrocl_builtins::provides(name)).then_some("is not defined");
                    }
                }
                if let Some(fault) = fault {
                    let name = ferrocl_builtins::describe(name);
                    let name = ferrocl_system::symbols::readable(&name);
                    self.report(location, format_args!("the function '{name}' {fault}"));
                }
            }
            let Some((name, insts)) = path.last_mut() else { return };
            match insts.next().map(|inst| (&inst.op, inst.location)) {
                Some((Op::Call(callee), location)) => called = Some((callee, location)),
                Some((Op::Address(variable), location)) => self.variables_from(variable, location),
                Some(_) => {}
                None => {
                    self.on_path.insert(name, false);
                    path.pop();
                }
            }
        }
    }

    fn variables_from(&mut self, root: &'a Name, location: Location) {
        let mut pending = vec![root];
        while let Some(name) = pending.pop() {
            match self.module.variables.get(name) {
                _ if !self.variables.insert(name) => {}
                Some(variable) => pending.extend(variable.relocations.iter().map(|it| &it.target)),
                None => self.report(location, format_args!("the variable '{name}' is not defined")),
            }
        }
    }

    fn parameters(&mut self, Kernel { name, arguments, .. }: &Kernel, profile: &Profile) {
        let mut bytes = 0;
        for argument in arguments {
            bytes += match argument.kind {
                ArgumentKind::Value { size } | ArgumentKind::Aggregate { size, .. } => size.into(),
                _ => profile.limits.address_bits / 8,
            };
            let need = match argument.kind {
                ArgumentKind::Image | ArgumentKind::Sampler => "__opencl_c_images",
                ArgumentKind::Pipe => "__opencl_c_pipes",
                ArgumentKind::Queue => "__opencl_c_device_enqueue",
                _ => continue,
            };
            if !profile.offers(need) {
                let message = format_args!(
                    "the argument '{}' of kernel '{name}' needs {need}, which the device lacks",
                    argument.name
                );
                self.report(Location::default(), message);
            }
        }
        let limit = profile.limits.parameter_bytes;
        if bytes > limit {
            let message = format_args!(
                "the arguments of kernel '{name}' take {bytes} bytes, more than \
                 CL_DEVICE_MAX_PARAMETER_SIZE ({limit})"
            );
            self.report(Location::default(), message);
        }
    }

    fn doubles(&mut self, profile: &Profile) {
        if profile.offers("cl_khr_fp64") {
            return;
        }
        let mut reached = self.on_path.keys().filter_map(|&name| self.module.functions.get(name));
        let first = reached.find_map(|function| {
            let is_double = |&value: &_| function.ty(value).scalar == Scalar::F64;
            function.insts().find(|inst| inst.args.iter().any(is_double)).map(|inst| inst.location)
        });
        if let Some(location) = first {
            self.report(location, format_args!("double needs cl_khr_fp64, which the device lacks"));
        }
    }

    fn report(&mut self, location: Location, message: std::fmt::Arguments) {
        let Location { file, line, column } = location;
        if let Some(file) = self.module.file(file).filter(|_| line != 0) {
            let _ = write!(self.log, "{}:{line}:{column}: ", file.name);
        }
        let _ = writeln!(self.log, "error: {message}");
    }
}
