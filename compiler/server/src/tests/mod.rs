//! Runs small modules through both back ends, at every instruction set that this CPU has.

mod loops;
mod masks;
mod nans;
mod operations;
mod order;
mod pointers;
mod round_trip;
mod structure;
mod sums;
mod tables;
mod ternary;

use ferrocl_cpu::{Cpu, LEVELS};
use ferrocl_ir::{Builder, Function, Linkage, Module, Terminator, Type, Value, abi};
use ferrocl_loader::Code;

use crate::machine::{self, Machine};
use crate::optimise::{self, Log, Terms};

/// One way to compile a module, and what came of it.
struct Compiled {
    way: String,
    code: Code,
}

impl Compiled {
    fn run(&self, input: &[u8], output: &mut [u8]) {
        // SAFETY: `module_with` gives the entry these parameters, and each test sizes its buffers
        // for the accesses that it has built.
        unsafe {
            let entry: extern "C" fn(*const u8, *mut u8) = std::mem::transmute(self.code.entry());
            entry(input.as_ptr(), output.as_mut_ptr());
        }
    }
}

/// A module whose entry takes the addresses of its input and output.
fn module_with(body: impl FnOnce(&mut Builder, Value, Value)) -> Module {
    let mut function = Function::new(&[Type::PTR, Type::PTR], &[]);
    function.linkage = Linkage::External;
    let (entry, input, output) = (function.entry(), function.params()[0], function.params()[1]);
    let mut builder = Builder::new(&mut function, entry);
    body(&mut builder, input, output);
    builder.terminate(Terminator::Return(Vec::new()));
    Module { functions: [(abi::ENTRY.into(), function)].into(), ..Module::default() }
}

fn settled(mut module: Module) -> Module {
    module.functions.values_mut().for_each(ferrocl_passes::canonicalise_nans);
    ferrocl_ir::verify(&module).unwrap();
    module
}

fn scalarised(mut module: Module) -> Module {
    module.functions.values_mut().for_each(|function| ferrocl_passes::scalarise(function, false));
    settled(module)
}

fn machine_for(cpu: Cpu) -> Machine {
    // SAFETY: no test uses LLVM before it has come by here.
    unsafe { machine::initialise() };
    Machine::new(cpu, true).unwrap()
}

fn compile_every_way(module: &Module, resolve: fn(&str) -> Option<usize>) -> Vec<Compiled> {
    ferrocl_ir::verify(module).unwrap();
    let mut cpus = Vec::from_iter(LEVELS.iter().map(|&level| Cpu::detect(Some(level)).unwrap()));
    cpus.insert(0, Cpu::least_of(LEVELS[0]));
    cpus.dedup();
    let mut images = Vec::new();
    for &cpu in &cpus {
        let machine = machine_for(cpu);
        let llvm = optimise::generate(
            &settled(module.clone()),
            1,
            &machine,
            Terms::default(),
            &mut Log::default(),
        )
        .unwrap();
        images.push((format!("LLVM for {}", cpu.level()), llvm));
        let cranelift = ferrocl_cranelift::compile(scalarised(module.clone()), cpu, true).unwrap();
        images.push((format!("Cranelift for {}", cpu.level()), cranelift));
    }
    let simplified = optimise::simplify(module, &machine_for(cpus[0]), Terms::default()).unwrap();
    ferrocl_ir::verify(&simplified).unwrap();
    images.push((
        "round trip".into(),
        ferrocl_cranelift::compile(scalarised(simplified), cpus[0], true).unwrap(),
    ));
    images
        .into_iter()
        .map(|(way, image)| Compiled { way, code: image.load(resolve).unwrap() })
        .collect()
}
