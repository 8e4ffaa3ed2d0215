//! Takes a program that a parser accepted through every later stage in Rust. Its code never runs.

use std::sync::Arc;

use ferrocl_compiler::Unit;
use ferrocl_ir::{self as ir, ArgumentKind, Module, Space};
use ferrocl_pipeline::Options;
use ferrocl_runtime::compiler::shared;
use ferrocl_runtime::launch::{Arguments, Dispatch, Executable, Kernel, Range, Reach};
use ferrocl_system::cpu::Cpu;
use ferrocl_vectoriser::{Goal, Specialisation};

/// What comes before the checksum in `docs/using/program-binaries.md`.
const START: &[u8] = b"FERROCL\0\x01\0\0\0";

/// The type and the flags of an executable.
const EXECUTABLE: &[u8] = b"\x04\0\0\0\0\0\0\0";

pub fn binary_of(text: &[u8]) -> Vec<u8> {
    let body = [EXECUTABLE, text].concat();
    [START, blake3::hash(&body).as_bytes(), &body].concat()
}

pub fn module_of(unit: &Unit) -> Module {
    let text = unit.to_binary().split_off(binary_of(&[]).len());
    ir::parse(str::from_utf8(&text).expect("a binary holds text")).expect("a binary can be read")
}

/// The unit's binary loads, and each kernel gets code or an error.
pub fn compile(unit: Unit) {
    let binary = unit.to_binary();
    assert!(
        Unit::from_binary(&binary).expect("a binary that we wrote loads").to_binary() == binary
    );
    drop(Unit::link(&[unit.clone(), unit.clone()]));
    let module = module_of(&unit);
    for kernel in Executable::new(shared(), unit).product.iter().flat_map(Executable::kernels) {
        if launch(kernel).is_some() {
            vectorise(&module, &kernel.signature().name);
        }
    }
}

/// A launch that is ready to run on Cranelift's code.
pub fn launch(kernel: &Arc<Kernel>) -> Option<Dispatch> {
    let mut arguments = Arguments::new(kernel.clone());
    for (position, argument) in kernel.signature().arguments.iter().enumerate() {
        match argument.kind {
            ArgumentKind::Pointer(Space::Local) => arguments.set_local(position, 64),
            ArgumentKind::Pointer(_) => arguments.set_pointer(position, 0, Reach::Object(0..0)),
            ArgumentKind::Aggregate { size, .. } => {
                arguments.set_value(position, &vec![0; size as usize], |_| Reach::Shared(None));
            }
            _ => arguments.set_value(position, &[], |_| Reach::Shared(None)),
        }
    }
    let range = Range { dimensions: 3, offset: [0; 3], global: [64, 4, 4], local: None };
    Dispatch::new(&mut arguments, &range, 2, false).ok()
}

/// What the helper does before LLVM gets the kernel.
fn vectorise(program: &Module, name: &ir::Name) {
    let linked = ferrocl_pipeline::link(program, name, Default::default(), true);
    let module = linked.expect("it linked for the launch").module;
    let target = Cpu::detect(None).expect("the launch had a CPU").target();
    let facts = Specialisation { zero_offset: true, small_objects: true, ..Default::default() };
    let options = Options { facts: &facts, target, goal: Goal::Speed, verify: true };
    ferrocl_pipeline::prepare(module, &options)
        .and_then(|module| ferrocl_pipeline::lower(module, &options))
        .expect("the passes keep a module well formed");
}
