//! The tier for speed: from a kernel to vectorised machine code.

use std::fmt::{Display, Write};

use ferrocl_ir::{CompileError, FailureKind, Function, Module, abi};
use ferrocl_llvm::Builder;
use ferrocl_loader::Image;
use ferrocl_pipeline::Options;
use ferrocl_protocol::{Dumps, OptimiseRequest, Optimised};
use ferrocl_vectoriser::{Goal, Remark, RemarkKind};

use crate::machine::Machine;
use crate::parts::{self, Part};
use crate::{export, late, pointers, unroll};

const UNROLL: &str = "loop-unroll<O2;no-partial;no-runtime;no-peeling;no-upperbound>";

/// Simplifies one work-item's code before it is vectorised. Nothing here rewrites index arithmetic
/// or copies control flow, since the vectoriser reads strides and barriers from them as written.
const SCALAR_PASSES: &[&str] = &[
    "sroa<modify-cfg>",
    "early-cse<memssa>",
    "instsimplify",
    "simplifycfg",
    "loop-mssa(loop-instsimplify,loop-rotate,licm<allowspeculation>)",
    UNROLL,
    // The bounds of an inner loop may have become constants.
    "instsimplify",
    "simplifycfg",
    UNROLL,
    "sroa<modify-cfg>",
    "early-cse<memssa>",
    "simplifycfg",
    "gvn<no-pre>",
    "memcpyopt",
    "sroa<modify-cfg>",
    "loop-mssa(licm<allowspeculation>)",
    "dse",
    "adce",
    "instsimplify",
    "simplifycfg",
];

/// Cleans up a lowered module, once its regions are inlined.
const CODE_PASSES: &[&str] = &[
    "sroa<modify-cfg>",
    "early-cse<memssa>",
    "simplifycfg",
    "instcombine<no-verify-fixpoint>",
    "loop-mssa(loop-instsimplify,loop-simplifycfg,loop-rotate,licm<allowspeculation>,simple-loop-unswitch)",
    "simplifycfg",
    "loop(indvars,loop-deletion,loop-unroll-full)",
    "sroa<modify-cfg>",
    "gvn",
    // For loops that are still scalar. With no fast-math flags, it reorders no sum of floats.
    "loop-vectorize",
];

/// Cleans up after LLVM's loop vectoriser.
const CLEAN_UP_PASSES: &[&str] = &[
    "instcombine<no-verify-fixpoint>",
    "dse",
    "loop-mssa(licm<allowspeculation>)",
    "adce",
    "simplifycfg",
];

/// Where work-items run one at a time, vectors may still be found within one, and short loops are
/// worth unrolling.
const NARROW_PASSES: &[&str] = &[
    "loop-load-elim",
    "slp-vectorizer",
    "vector-combine",
    "loop-unroll<O2;partial;no-runtime>",
    "lcssa",
];

/// The time of [`SCALAR_PASSES`] grows faster than a function does, so one with more instructions
/// than [`LONGEST_SIMPLIFIED`] gets only these.
const LIGHT_PASSES: &[&str] = &["sroa<modify-cfg>", "early-cse", "adce"];
const LONGEST_SIMPLIFIED: usize = 12_000;

/// A region with more instructions than this gains nothing from being inlined into its loops, and
/// can be compiled beside the others.
const LONGEST_INLINED: usize = 3000;

/// What a request means for all the parts of its kernel.
#[derive(Clone, Copy, Default)]
pub struct Terms {
    pub threads: usize,
    pub flushes_denormals: bool,
}

pub fn optimise(request: OptimiseRequest) -> Result<Optimised, CompileError> {
    let OptimiseRequest { module, facts, cpu, dumps, threads, verify } = request;
    let options = Options { facts: &facts, target: cpu.target(), goal: Goal::Speed, verify };
    let terms = Terms { threads, flushes_denormals: facts.flushes_denormals };
    let mut module = ferrocl_pipeline::prepare(module, &options)?;
    Machine::with(cpu, verify, |machine| {
        let mut log = Log { dumps, text: String::new() };
        let mut remarks = Vec::new();
        let llvm = |it: &Module| simplify(it, machine, terms);
        match ferrocl_pipeline::simplify_with_llvm(&module, &options, llvm) {
            Ok(simpler) => module = simpler,
            Err(error) if error.kind == FailureKind::Bug => return Err(error),
            Err(reason) => remarks.push(Remark::new(
                RemarkKind::NotOptimised,
                format_args!("not simplified before vectorising: {reason}"),
            )),
        }
        log.module("IR before lowering", &module);
        let lowered = ferrocl_pipeline::lower(module, &options)?;
        log.module("IR after lowering", &lowered.module);
        remarks.extend(lowered.remarks);
        let image = generate(&lowered.module, lowered.layout.width, machine, terms, &mut log)?;
        Ok(Optimised { image, layout: lowered.layout, remarks, dump: log.text })
    })
}

fn function_passes(passes: &[&str]) -> String {
    format!("function({})", passes.join(","))
}

/// Sends each function of a module that is not yet lowered through LLVM's scalar passes.
pub fn simplify(module: &Module, machine: &Machine, terms: Terms) -> Result<Module, CompileError> {
    let simplify = |part: &Part, machine: &Machine| {
        let is_long = part.size > LONGEST_SIMPLIFIED;
        let passes = function_passes(if is_long { LIGHT_PASSES } else { SCALAR_PASSES });
        export::round_trip(module, part, machine, &passes, terms.flushes_denormals)
    };
    let parts = parts::divide(module, |_, _| false, |function| function.insts().count());
    let functions = parts::map(&parts, machine, terms.threads, simplify)?;
    Ok(Module {
        functions: functions.into_iter().flatten().collect(),
        variables: module.variables.clone(),
        kernels: module.kernels.clone(),
        files: module.files.clone(),
        debug: None,
    })
}

/// Makes the code of a lowered module that runs `width` work-items at a time.
pub fn generate(
    module: &Module,
    width: u32,
    machine: &Machine,
    terms: Terms,
    log: &mut Log,
) -> Result<Image, CompileError> {
    let (register_bits, dumps) = (machine.cpu.target().vector_bits, log.dumps);
    let parts =
        parts::divide(module, is_inlined, |it| ferrocl_vectoriser::weight(it, register_bits));
    let compile = |part: &Part, machine: &Machine| {
        let mut log = Log { dumps, text: String::new() };
        Ok((generate_part(module, width, part, machine, terms, &mut log)?, log.text))
    };
    let (mut images, texts): (Vec<_>, String) =
        parts::map(&parts, machine, terms.threads, compile)?.into_iter().unzip();
    log.text.push_str(&texts);
    let image = if images.len() == 1 { images.pop() } else { Image::join(images, abi::ENTRY) };
    image.ok_or_else(|| CompileError::bug("the parts of the code do not fit together"))
}

/// Whether LLVM is to inline a function of a lowered module.
fn is_inlined(name: &str, function: &Function) -> bool {
    ferrocl_vectoriser::is_part_of_caller(name) && function.insts().count() <= LONGEST_INLINED
}

fn generate_part(
    module: &Module,
    width: u32,
    part: &Part,
    machine: &Machine,
    terms: Terms,
    log: &mut Log,
) -> Result<Image, CompileError> {
    let object = machine.with_unit(|unit| {
        export::for_code(module, part, unit, machine.cpu, terms.flushes_denormals);
        machine.check(unit, "export")?;
        // Each stage but the last ends with passes that may make vectors of pointers.
        let run_stage = |passes: String| {
            pointers::compute_as_integers(&Builder::new(unit));
            machine.check(unit, "compute_as_integers")?;
            machine.run_passes(unit, &passes)
        };
        run_stage(format!("always-inline,globaldce,{}", function_passes(CODE_PASSES)))?;
        if width == 1 {
            run_stage(function_passes(&[CLEAN_UP_PASSES, NARROW_PASSES].concat()))?;
            unroll::keeping_exits(&Builder::new(unit));
            machine.check(unit, "keeping_exits")?;
            run_stage(function_passes(&["instcombine<no-verify-fixpoint>"]))?;
        } else {
            run_stage(function_passes(CLEAN_UP_PASSES))?;
        }
        late::run(unit, machine)?;
        if log.dumps.llvm {
            log.section("LLVM IR", unit.print());
        }
        if log.dumps.assembly {
            log.section("assembly", machine.generator.assembly(unit)?);
        }
        machine.generator.object(unit)
    })?;
    let mut visible = part.functions.iter().filter(|&name| part.shared.contains(name));
    let entry = if part.functions.contains(abi::ENTRY) { None } else { visible.next() };
    let entry = export::symbol(entry.map_or(abi::ENTRY, |name| name));
    Image::from_elf(&object, &entry, export::binding).map_err(CompileError::bug)
}

#[derive(Default)]
pub struct Log {
    pub dumps: Dumps,
    pub text: String,
}

impl Log {
    fn section(&mut self, title: &str, body: impl Display) {
        writeln!(self.text, "; {title}\n{body}").expect("writing to a string succeeds");
    }

    fn module(&mut self, title: &str, module: &Module) {
        if self.dumps.ir {
            self.section(title, module);
        }
    }
}
