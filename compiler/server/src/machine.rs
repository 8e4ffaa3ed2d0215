//! LLVM, set up for one CPU.

use std::cell::Cell;
use std::ffi::CStr;

use ferrocl_cpu::Cpu;
use ferrocl_ir::CompileError;
use ferrocl_llvm::{Context, TargetMachine, Unit};

/// The stack of a thread that compiles. LLVM recurses as deep as the source nests, and only the pages
/// that it touches cost memory.
pub const STACK_BYTES: usize = 256 << 20;

/// The settings that LLVM offers only for the whole process.
const OPTIONS: &[&CStr] = &[
    // The size up to which a loop over a private array is unrolled.
    c"-pragma-unroll-threshold=6000",
    // A vectorised loop that stores lane by lane keeps its unpredictable branches, and adds some.
    c"-vectorize-num-stores-pred=0",
    // To save registers, the scheduler would run a packet's interleaved chains one after another.
    c"-misched-regpressure=false",
];

const OPTIONS_FOR_FEW_REGISTERS: &[&CStr] = &[
    // Hoisting in machine code moves every vector constant to the top of the kernel. The register
    // allocator then keeps those in registers, and spills the sums of the innermost loop.
    c"-disable-machine-licm",
];

pub struct Machine {
    pub cpu: Cpu,
    /// Whether the IR is verified after every pass of ours.
    pub verify: bool,
    /// Gives LLVM's passes on IR their costs.
    optimiser: TargetMachine,
    pub generator: TargetMachine,
}

/// Sets LLVM up for the whole process, once.
///
/// # Safety
/// No other thread is in LLVM, unless it has called this too.
pub unsafe fn initialise() {
    let has_few_registers = Cpu::detect(None).is_ok_and(|cpu| cpu.target().vector_registers <= 16);
    let further = if has_few_registers { OPTIONS_FOR_FEW_REGISTERS } else { &[] };
    // SAFETY: the caller's promise.
    unsafe { ferrocl_llvm::initialise(&[OPTIONS, further].concat()) }
}

impl Machine {
    pub fn new(cpu: Cpu, verify: bool) -> Result<Self, CompileError> {
        let with =
            |features: String| TargetMachine::new(cpu.triple(), cpu.llvm_processor(), &features);
        let (optimiser, generator) = (with(cpu.llvm_pass_features())?, with(cpu.llvm_features())?);
        Ok(Self { cpu, verify, optimiser, generator })
    }

    /// Lends a machine to `run`. One takes milliseconds to set up and serves one thread at a time,
    /// so each thread keeps its last.
    pub fn with<T>(
        cpu: Cpu,
        verify: bool,
        run: impl FnOnce(&Self) -> Result<T, CompileError>,
    ) -> Result<T, CompileError> {
        thread_local!(static LAST: Cell<Option<Machine>> = const { Cell::new(None) });
        let kept = LAST.take().filter(|machine| (machine.cpu, machine.verify) == (cpu, verify));
        let machine = kept.map_or_else(|| Self::new(cpu, verify), Ok)?;
        let result = run(&machine);
        LAST.set(Some(machine));
        result
    }

    /// Lends an empty unit to `run`, and frees all that was made in it.
    pub fn with_unit<T>(&self, run: impl FnOnce(Unit) -> T) -> T {
        run(self.generator.unit(&mut Context::new()))
    }

    /// Runs LLVM's verifier on what a stage has left, if verifying is on.
    pub fn check(&self, unit: Unit, stage: &str) -> Result<(), CompileError> {
        if self.verify { unit.verify(stage) } else { Ok(()) }
    }

    /// Runs LLVM's passes on a unit that the exporter made.
    pub(crate) fn run_passes(&self, unit: Unit, pipeline: &str) -> Result<(), CompileError> {
        // SAFETY: the exporter and our passes turn valid IR into valid IR. The builder checks the
        // types of what they make, and tests have `check` examine the rest.
        unsafe { self.optimiser.run_passes(unit, pipeline) }?;
        self.check(unit, "LLVM's passes")
    }
}
