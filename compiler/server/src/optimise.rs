//! The tier for speed: from a kernel to vectorised machine code.

use std::fmt::{Display, Write};

use ferrocl_ir::{Cfg, CompileError, FailureKind, Module, abi};
use ferrocl_llvm::Builder;
use ferrocl_loader::Image;
use ferrocl_pipeline::Options;
use ferrocl_protocol::{Dumps, OptimiseRequest, Optimised};
use ferrocl_vectoriser::{Goal, Lowered, Remark, RemarkKind};

use crate::machine::Machine;
use crate::{export, late, pointers};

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
const NARROW_PASSES: &[&str] =
    &["loop-load-elim", "slp-vectorizer", "vector-combine", "loop-unroll<O2;partial;runtime>"];

/// The time that LLVM's scalar passes take grows faster than a kernel does, so one with more
/// instructions than this goes to the vectoriser as it is.
const MAX_SIMPLIFIED_INSTRUCTIONS: usize = 12_000;

/// LLVM would keep a launch waiting too long over more instructions than this, so Cranelift gets them.
const MAX_INSTRUCTIONS: usize = 30_000;

/// The most instructions and blocks where no launch waits. Many blocks slow LLVM's register allocator.
const MAX_PATIENT_SIZE: (usize, usize) = (150_000, 4000);

pub fn optimise(request: OptimiseRequest) -> Result<Optimised, CompileError> {
    let (facts, cpu, target) = (&request.facts, request.cpu, request.cpu.target());
    let options = Options { facts, target, goal: Goal::Speed, verify: request.verify };
    let mut module = ferrocl_pipeline::prepare(request.module.clone(), &options)?;
    let instructions: usize =
        module.functions.values().map(|function| function.insts().count()).sum();
    if instructions > MAX_INSTRUCTIONS {
        let blocks: usize = module.functions.values().map(|it| Cfg::new(it).order().len()).sum();
        let is_possible = instructions <= MAX_PATIENT_SIZE.0 && blocks <= MAX_PATIENT_SIZE.1;
        if !(is_possible && request.is_patient) {
            let remark = format!("not optimised: {instructions} instructions in {blocks} blocks");
            return compile_unoptimised(request, remark, is_possible);
        }
    }
    Machine::with(cpu, request.verify, |machine| {
        let mut log = Log { dumps: request.dumps, text: String::new() };
        let mut remarks = Vec::new();
        if instructions <= MAX_SIMPLIFIED_INSTRUCTIONS {
            let llvm = |it: &Module| simplify(it, machine);
            match ferrocl_pipeline::simplify_with_llvm(&module, &options, llvm) {
                Ok(simpler) => module = simpler,
                Err(error) if error.kind == FailureKind::Bug => return Err(error),
                Err(reason) => remarks.push(Remark::new(
                    RemarkKind::NotOptimised,
                    format_args!("not simplified before vectorising: {reason}"),
                )),
            }
        }
        log.module("IR before lowering", &module);
        let lowered = ferrocl_pipeline::lower(module, &options)?;
        log.module("IR after lowering", &lowered.module);
        remarks.extend(lowered.remarks);
        let image = generate(&lowered.module, lowered.layout.width, machine, &mut log)?;
        Ok(Optimised { image, layout: lowered.layout, remarks, dump: log.text, is_stopgap: false })
    })
}

fn compile_unoptimised(
    request: OptimiseRequest,
    remark: String,
    is_stopgap: bool,
) -> Result<Optimised, CompileError> {
    let OptimiseRequest { module, facts, cpu, verify, .. } = request;
    let options = Options { facts: &facts, target: cpu.target(), goal: Goal::Latency, verify };
    let module = ferrocl_pipeline::prepare(module, &options)?;
    let Lowered { module, layout, .. } = ferrocl_pipeline::lower(module, &options)?;
    let remark = Remark::new(RemarkKind::NotOptimised, remark);
    let image = ferrocl_cranelift::compile(module, cpu, verify)?;
    Ok(Optimised { image, layout, remarks: vec![remark], dump: String::new(), is_stopgap })
}

pub fn simplify(module: &Module, machine: &Machine) -> Result<Module, CompileError> {
    export::round_trip(module, machine, &format!("function({})", SCALAR_PASSES.join(",")))
}

/// Makes the code of a lowered module that runs `width` work-items at a time.
pub fn generate(
    module: &Module,
    width: u32,
    machine: &Machine,
    log: &mut Log,
) -> Result<Image, CompileError> {
    let functions = |passes: &[&str]| format!("function({})", passes.join(","));
    let mut stages = vec![format!("always-inline,globaldce,{}", functions(CODE_PASSES))];
    if width == 1 {
        stages.push(functions(&[CLEAN_UP_PASSES, NARROW_PASSES].concat()));
        stages.push(functions(&["instcombine<no-verify-fixpoint>"]));
    } else {
        stages.push(functions(CLEAN_UP_PASSES));
    }
    let object = machine.with_unit(|unit| {
        export::for_code(module, unit, machine.cpu);
        machine.check(unit, "export")?;
        // Each stage but the last ends with passes that may make vectors of pointers.
        for stage in &stages {
            pointers::compute_as_integers(&Builder::new(unit));
            machine.check(unit, "compute_as_integers")?;
            machine.run_passes(unit, stage)?;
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
    Image::from_elf(&object, &export::symbol(abi::ENTRY), export::binding)
        .map_err(CompileError::bug)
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
