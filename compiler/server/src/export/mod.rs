//! Translates our IR to LLVM's, with the same result for every operand.
//!
//! Where LLVM leaves a result undefined, the operands are guarded. No instruction gets a fast-math
//! flag, so LLVM neither contracts nor reorders floats.

mod arithmetic;
mod convert;
mod divide;
mod dot;
mod function;
mod masked;
mod memory;
mod opaque;
mod tables;
mod unroll;

use std::collections::BTreeSet;

use ferrocl_cpu::Cpu;
use ferrocl_ir::{ArgumentKind, CompileError, Function, Module, Name, Space, Variable, abi};
use ferrocl_llvm::{Attribute, Builder, DebugInfo, Ty, Unit, Val};
use ferrocl_loader::{Image, libcall};
use opaque::Opaque;
use rustc_hash::FxHashMap;

use crate::machine::Machine;
use crate::parts::Part;

/// Starts each of our names in LLVM, so that none means anything to it or to the importer.
const PREFIX: &str = "ir.";

/// A constant variable up to this size is copied into the code, where loads from it can be folded.
const MAX_COPIED_BYTES: u64 = 64 << 10;

/// The bytes to which the calling convention aligns a frame.
const STACK_ALIGNMENT: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// To be simplified and imported again.
    RoundTrip,
    Code,
}

/// The name in LLVM of one of our functions or variables.
pub fn symbol(name: &str) -> String {
    format!("{PREFIX}{name}")
}

/// The name under which the loader binds a symbol that LLVM's code refers to.
pub fn binding(symbol: &str) -> String {
    symbol
        .strip_prefix(PREFIX)
        .map_or_else(|| format!("{}{symbol}", libcall::PREFIX), str::to_owned)
}

/// Exports a part of a lowered module into an empty unit.
pub fn for_code(module: &Module, part: &Part, unit: Unit, cpu: Cpu, flushes: bool) {
    Exporter::new(&Builder::new(unit), module, part, cpu, Purpose::Code).run(flushes);
}

/// Sends a part of a module that is not yet lowered through LLVM's passes and back.
pub fn round_trip(
    module: &Module,
    part: &Part,
    machine: &Machine,
    passes: &str,
    flushes: bool,
) -> Result<Vec<(Name, Function)>, CompileError> {
    machine.with_unit(|unit| {
        let opaque =
            Exporter::new(&Builder::new(unit), module, part, machine.cpu, Purpose::RoundTrip)
                .run(flushes);
        machine.check(unit, "export")?;
        machine.run_passes(unit, passes)?;
        opaque.restore(ferrocl_clang::import(unit).map_err(CompileError::unsupported)?, module)
    })
}

struct Exporter<'a> {
    llvm: &'a Builder<'a>,
    module: &'a Module,
    part: &'a Part,
    cpu: Cpu,
    purpose: Purpose,
    has_wide_vectors: bool,
    symbols: FxHashMap<Name, Val>,
    opaque: Opaque,
    debug: Option<DebugInfo<'a>>,
}

impl<'a> Exporter<'a> {
    fn new(
        llvm: &'a Builder<'a>,
        module: &'a Module,
        part: &'a Part,
        cpu: Cpu,
        purpose: Purpose,
    ) -> Self {
        let debug = (purpose == Purpose::RoundTrip).then(|| DebugInfo::new(llvm));
        let (symbols, opaque) = Default::default();
        let has_wide_vectors = part.functions.iter().any(|name| {
            let function = &module.functions[name];
            let mut results = function.insts().flat_map(|inst| &inst.results);
            results.any(|&result| function.ty(result).bytes() > STACK_ALIGNMENT)
        });
        Self { llvm, module, part, cpu, purpose, has_wide_vectors, symbols, opaque, debug }
    }

    /// With `flushes`, the code will run in the mode that takes subnormal numbers for zero.
    fn run(mut self, flushes: bool) -> Opaque {
        let (module, part) = (self.module, self.part);
        let used = part.functions.iter().flat_map(|name| ferrocl_passes::references(module, name));
        let names: BTreeSet<&Name> = part.functions.iter().chain(used).collect();
        for (name, function) in names.iter().filter_map(|&it| module.functions.get_key_value(it)) {
            self.declare_function(name, function);
        }
        for (name, variable) in names.iter().filter_map(|&it| module.variables.get_key_value(it)) {
            self.declare_variable(name, variable);
        }
        for name in &part.functions {
            let handle = self.symbols[name];
            function::export(&mut self, &module.functions[name], handle, flushes);
        }
        self.opaque
    }

    fn declare_function(&mut self, name: &Name, function: &Function) {
        let llvm = self.llvm;
        let params: Vec<_> = function.params().iter().map(|&p| llvm.ty(function.ty(p))).collect();
        let results: Vec<_> = function.results.iter().map(|&ty| llvm.ty(ty)).collect();
        let handle = llvm.add_function(&symbol(name), llvm.return_type(&results).function(&params));
        let vector_bits = self.cpu.target().vector_bits.to_string();
        handle.set_attributes(&[
            Attribute::NoUnwind,
            // Only debuggers read them.
            Attribute::UnwindTables,
            // Samplers and offsets travel as pointers, and a stray access must fault, not vanish.
            Attribute::NullPointerIsValid,
            // The kernel may run in a mode that flushes, so LLVM must not fold subnormal numbers.
            Attribute::Text("denormal-fp-math", "dynamic,dynamic"),
            Attribute::Text("no-builtins", ""),
            Attribute::Text("probe-stack", "inline-asm"),
            Attribute::Text("tune-cpu", self.cpu.llvm_tuning()),
            Attribute::Text("prefer-vector-width", &vector_bits),
            Attribute::Text("min-legal-vector-width", &vector_bits),
        ]);
        for &position in &function.restrict {
            handle.set_parameter_attribute(position, Attribute::NoAlias);
        }
        match self.purpose {
            Purpose::RoundTrip => {
                handle.set_attributes(&[Attribute::Convergent]);
                self.describe_aggregates(name, handle);
            }
            Purpose::Code if self.part.inlined.contains(name) => {
                handle.set_internal();
                handle.set_attributes(&[Attribute::AlwaysInline]);
            }
            Purpose::Code => {
                if &**name != abi::ENTRY && !self.part.shared.contains(name) {
                    handle.set_internal();
                }
                self.align_spills(handle);
            }
        }
        self.symbols.insert(name.clone(), handle);
    }

    /// LLVM does not align a frame for spilt registers, so wide ones would straddle cache lines.
    /// Aligning takes a scalar register, which code without such vectors has a better use for.
    fn align_spills(&self, handle: Val) {
        if self.has_wide_vectors {
            let bytes = self.cpu.target().vector_bits / 8;
            handle.set_attributes(&[Attribute::AlignStack(bytes)]);
        }
    }

    /// Nothing writes a kernel's struct arguments, so loads from them may move anywhere.
    fn describe_aggregates(&self, name: &Name, handle: Val) {
        let arguments = self.module.kernel(name).map_or(&[][..], |kernel| &kernel.arguments);
        for (position, argument) in (0..).zip(arguments) {
            if let ArgumentKind::Aggregate { size: size @ 1.., .. } = argument.kind {
                let size = Attribute::Dereferenceable(size.into());
                for attribute in [Attribute::NoAlias, Attribute::ReadOnly, size] {
                    handle.set_parameter_attribute(position, attribute);
                }
            }
        }
    }

    fn declare_variable(&mut self, name: &Name, variable: &Variable) {
        let is_constant = variable.space == Space::Constant;
        let handle = self.llvm.add_variable(&symbol(name), variable.size, is_constant);
        handle.set_alignment(variable.align);
        // A variable that another points to, or that another part uses, must have one address.
        let is_shared = self.purpose == Purpose::Code && self.part.shared.contains(name);
        let mut relocations = self.module.variables.values().flat_map(|other| &other.relocations);
        if is_constant
            && !is_shared
            && variable.relocations.is_empty()
            && variable.size <= MAX_COPIED_BYTES
            && variable.align as usize <= Image::MAX_ALIGN
            && !relocations.any(|relocation| relocation.target == *name)
        {
            let mut bytes = variable.bytes.clone();
            bytes.resize(variable.size as usize, 0);
            self.llvm.define_constant(handle, &bytes);
            handle.set_internal();
        }
        self.symbols.insert(name.clone(), handle);
    }

    /// A function of the module, or else of the host.
    fn callee(&mut self, name: &Name, ty: Ty) -> Val {
        *self.symbols.entry(name.clone()).or_insert_with(|| {
            let handle = self.llvm.add_function(&symbol(name), ty);
            handle.set_attributes(&[Attribute::NoUnwind, Attribute::Cold]);
            handle
        })
    }

    /// A variable of the module, or else one that the loader will find.
    fn variable(&mut self, name: &Name) -> Val {
        let declare = || self.llvm.add_variable(&symbol(name), 0, false);
        *self.symbols.entry(name.clone()).or_insert_with(declare)
    }
}
