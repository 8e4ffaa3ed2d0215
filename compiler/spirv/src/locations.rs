//! Prefers the user's source lines to those of system headers.
//!
//! In SYCL, most accesses are made by some function of a header, whose line tells the user nothing.
//! Such code gets the line of the user's call that led to it, if there is one.

use ferrocl_ir::{Function, Location, Module, Name, Op};
use rustc_hash::FxHashSet;

use crate::declarations::Declarations;

/// What the paths of the headers of SYCL implementations, C++ and the C library contain.
const SYSTEM_FOLDERS: [&str; 7] = [
    "/include/sycl/",
    "/include/CL/",
    "/include/oneapi/",
    "/include/AdaptiveCpp/",
    "/include/c++/",
    "/lib/clang/",
    "/usr/include/",
];

pub fn is_system_header(path: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.contains(folder))
}

fn calls(function: &Function) -> impl Iterator<Item = (Name, Location)> {
    function.insts().filter_map(|inst| match &inst.op {
        Op::Call(callee) => Some((callee.clone(), inst.location)),
        _ => None,
    })
}

/// Takes the lines of system headers from the functions that the user's code calls, directly or
/// not. Code without a location gets that of its call when it is inlined.
pub fn defer_to_callers(module: &mut Module, declarations: &Declarations) {
    if declarations.system_files.is_empty() {
        return;
    }
    let all = module.functions.values().flat_map(calls);
    let mut pending: Vec<_> = all.filter(|&(_, at)| declarations.is_users(at)).collect();
    let mut seen = FxHashSet::default();
    while let Some((name, _)) = pending.pop() {
        let Some(function) = module.functions.get_mut(&name).filter(|_| seen.insert(name.clone()))
        else {
            continue;
        };
        pending.extend(calls(function));
        for data in function.blocks.values_mut() {
            let all = data.insts.iter_mut().map(|inst| &mut inst.location);
            for location in
                all.chain([&mut data.location]).filter(|at| !declarations.is_users(**at))
            {
                *location = Location::default();
            }
        }
    }
}
