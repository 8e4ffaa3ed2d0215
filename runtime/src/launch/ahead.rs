//! Compiling a kernel that has no launch yet: for the `ferrocl` command, or because one is likely.

use std::sync::Arc;

use ferrocl_compiler::{Effort, Summary};
use ferrocl_ir::{ArgumentKind, Space};
use ferrocl_protocol::{Dumps, Optimised};
use ferrocl_system::settings;
use ferrocl_vectoriser::Specialisation;

use super::arguments::Arguments;
use super::error::LaunchError;
use super::facts::Assumptions;
use super::geometry::Range;
use super::kernel::Kernel;
use super::layout::Reach;
use super::tiers::{GUESSED_TRIPS, one_pass};

/// The local size where neither the caller nor the kernel gives one.
const USUAL_GROUP_SIZE: u64 = 64;

/// A smaller buffer is no sign of long launches.
const LARGE_BUFFER_BYTES: usize = 1 << 20;

/// What a usual launch shows: many whole groups, no offset, and buffers of usual size that are apart.
fn usual(kernel: &Arc<Kernel>, local: Option<[u64; 3]>) -> Result<Assumptions, LaunchError> {
    let (signature, mut arguments) = (kernel.signature(), Arguments::new(kernel.clone()));
    let objects = std::cell::Cell::new(0);
    let apart =
        |_| Reach::Object(objects.replace(objects.get() + LARGE_BUFFER_BYTES)..objects.get());
    for (position, argument) in signature.arguments.iter().enumerate() {
        match argument.kind {
            ArgumentKind::Pointer(Space::Local) => arguments.set_local(position, 0),
            ArgumentKind::Pointer(_) | ArgumentKind::Image | ArgumentKind::Pipe => {
                arguments.set_pointer(position, 0, apart(0));
            }
            ArgumentKind::Aggregate { size, .. } => {
                arguments.set_value(position, &vec![0; size as usize], apart);
            }
            _ => arguments.set_value(position, &[], apart),
        }
    }
    let required = signature.default_group_size(kernel.traits()?.sub_group_size);
    let row =
        USUAL_GROUP_SIZE.min(kernel.max_group_size()?).min(kernel.profile().limits.item_sizes[0]);
    let local = local.or(required).unwrap_or([row, 1, 1]);
    let global = local.map(|size| size * 1024);
    let range = Range { dimensions: 3, offset: [0; 3], global, local: Some(local) };
    let geometry = arguments.geometry(&range, 1)?;
    arguments.check_resources()?;
    arguments.check_profile()?;
    let facts = arguments.facts(&range, &geometry)?;
    Ok(Assumptions { facts, ..Assumptions::default() })
}

/// What the kernel's first launch is likely to show. There is no guessing its samplers and image
/// formats, nor the checks that it needs.
fn guess(kernel: &Arc<Kernel>, likely_local: Option<[u64; 3]>) -> Option<Assumptions> {
    if !kernel.layout.modes.is_empty() || settings::get().packing.is_some() {
        return None;
    }
    let Summary { traits, plan: None, .. } = kernel.summary().ok()? else { return None };
    let required = kernel.signature().default_group_size(traits.sub_group_size);
    let local = if traits.observes_groups { Some(required.or(likely_local)?) } else { None };
    let assumed = usual(kernel, local).ok()?;
    Some(Assumptions { facts: assumed.facts.with_any_number_of_groups(), ..assumed })
}

/// Lets an idle core compile a kernel that the application is likely to launch.
fn expect_launch(kernel: &Arc<Kernel>) {
    let weak = Arc::downgrade(kernel);
    kernel.tiers.expect_launch(move |likely_local| {
        let kernel = weak.upgrade()?;
        Some((kernel.tiers.clone(), guess(&kernel, likely_local)?))
    });
}

/// Hears that the application has created an object for the first of `kernels`, which the others
/// follow in their program. If its context already has a large buffer, that shows the size of its
/// problem, and the kernel may get LLVM's code at once.
pub(crate) fn note_creation(kernels: &[Arc<Kernel>], largest_buffer: usize, cores: usize) {
    let Some((kernel, following)) = kernels.split_first() else { return };
    let launch_time = || {
        kernel.traits().map_or(0.0, |traits| {
            let trips = if traits.has_loops { GUESSED_TRIPS.0 } else { 1 };
            one_pass(traits, (largest_buffer / size_of::<f32>()) as u64 * trips)
        })
    };
    if largest_buffer >= LARGE_BUFFER_BYTES
        && kernel.tiers.deserves_advance(launch_time)
        && let Some(guessed) = guess(kernel, None)
    {
        following.iter().take(cores - 1).for_each(expect_launch);
        kernel.tiers.advance(guessed, cores);
    } else {
        expect_launch(kernel);
    }
}

/// Checks that a usual launch is possible, and puts its code in the cache: Cranelift's, and with
/// `optimises` also LLVM's.
pub fn compile(
    kernel: &Arc<Kernel>,
    local: Option<[u64; 3]>,
    optimises: bool,
) -> Result<(), LaunchError> {
    let facts = usual(kernel, local)?.specialisation();
    if !kernel.tiers.maker.has_baseline()? || optimises {
        kernel.tiers.maker.variant(&facts)?;
        if facts.many_groups {
            kernel.tiers.maker.variant(&Specialisation { many_groups: false, ..facts })?;
        }
    }
    Ok(())
}

/// What the LLVM tier makes of the kernel for a usual launch.
pub fn inspect(
    kernel: &Arc<Kernel>,
    local: Option<[u64; 3]>,
    dumps: Dumps,
) -> Result<Optimised, LaunchError> {
    let facts = usual(kernel, local)?.specialisation();
    Ok(kernel.compiled.inspect(facts, Effort { threads: 1, dumps })?)
}
