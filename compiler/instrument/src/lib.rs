//! Compiles checks, a time limit and coverage counters into a kernel.
//!
//! The result is an ordinary kernel with a few more arguments, which calls host functions, so both
//! tiers and the vectoriser take it as it is. [`protocol`] says what those arguments and functions
//! are, and the [`Plan`] what the numbers that the kernel passes them stand for.
#![forbid(unsafe_code)]

mod accesses;
mod alignment;
mod casts;
mod counters;
mod emit;
mod emitter;
mod faults;
mod flatten;
mod lanes;
mod objects;
mod options;
mod ordering;
mod phases;
mod pixels;
mod plan;
mod polls;
mod proof;
pub mod protocol;
mod provenance;
mod repeats;
mod steps;
mod synchronisation;
mod touches;
mod undefined;
mod unset;
mod variables;
mod watch;

use std::collections::BTreeSet;

use ferrocl_ir::{Module, Name};

pub use counters::{Branch, Counters, Line};
pub use flatten::TooLarge;
pub use options::Options;
pub use plan::{Action, Fate, Fault, Object, ObjectKind, Plan, Site, Step, Usage};
pub use proof::Proof;

/// Instruments the only kernel of a module whose built-ins are linked. `own` names the functions
/// and variables of the program, as against those of the library. With `in_lock_step`, the
/// work-items of a sub-group are a GPU's warp.
pub fn instrument(
    module: &mut Module,
    own: &BTreeSet<Name>,
    options: Options,
    in_lock_step: bool,
) -> Result<Plan, TooLarge> {
    let coverage = if options.coverage { counters::mark(module, own) } else { Vec::new() };
    let flatten::Names { slots: slot_names, unset } =
        flatten::flatten(module, own, options, in_lock_step)?;
    let may_part = (options.barrier || options.race) && ferrocl_vectoriser::may_part(module);

    let kernel = module.kernels[0].clone();
    let mut function = module.functions.remove(&kernel.name).expect("a kernel has a function");
    let mut objects = objects::Objects::new(module, own, &function, slot_names);
    let mut emitter = emitter::Emitter::new(&mut function, &kernel, options, in_lock_step);
    let leaks_private_memory = objects.leaks_private_memory(&function);
    if options.checks_accesses() {
        casts::restore_pointers(&mut function);
        accesses::check(&mut function, &mut objects, &mut emitter, may_part);
    }
    faults::lower(&mut function, &mut emitter);
    unset::lower(&mut function, &mut emitter);
    // Only counting arrivals works in every order of the work-items.
    let counts_arrivals = may_part || (options.race && options.is_shaken);
    synchronisation::check(&mut function, &mut emitter, counts_arrivals);
    flatten::remove_marks(&mut function);
    ferrocl_passes::simplify(&mut function);
    let proof = proof::extract(&mut function, &emitter.hidden);
    counters::count(&mut function, &emitter.hidden);
    if options.timeout {
        polls::insert(&mut function, &mut emitter);
    }
    ferrocl_passes::simplify(&mut function);

    module.functions.insert(kernel.name.clone(), function);
    // Locations need only the names, and the module may be sent to the helper.
    module.files.iter_mut().for_each(|file| file.truncate(file.find('\0').unwrap_or(file.len())));
    module.kernels[0] = protocol::signature(&kernel, options);
    let (objects, foreign) = objects.finish();
    let sites = emitter.sites;
    Ok(Plan { options, sites, objects, foreign, leaks_private_memory, unset, proof, coverage })
}
