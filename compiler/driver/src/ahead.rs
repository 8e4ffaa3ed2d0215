//! Compiling a kernel that has no launch yet, for the `ferrocl` command.

use std::sync::Arc;

use ferrocl_helper::{Dumps, OptimiseRequest, Optimised};
use ferrocl_ir::{ArgumentKind, Space};
use ferrocl_workgroup::Specialisation;

use crate::facts::Assumptions;
use crate::{Arguments, Kernel, LaunchError, Range, Reach, code, process, profile};

/// The local size where neither the caller nor the kernel gives one.
const USUAL_GROUP_SIZE: u64 = 64;

/// What a usual launch shows: many whole groups, no offset, and small buffers that are apart.
fn usual(kernel: &Arc<Kernel>, local: Option<[u64; 3]>) -> Result<Specialisation, LaunchError> {
    let (signature, mut arguments) = (kernel.signature(), Arguments::new(kernel.clone()));
    for (position, argument) in signature.arguments.iter().enumerate() {
        match argument.kind {
            ArgumentKind::Pointer(Space::Local) => arguments.set_local(position, 0),
            ArgumentKind::Pointer(_) | ArgumentKind::Image | ArgumentKind::Pipe => {
                arguments.set_pointer(position, 0, Reach::Object(position..position + 1));
            }
            _ => arguments.set_value(position, &[]),
        }
    }
    let required = signature.required_group_size.map(|size| size.map(u64::from));
    let row =
        USUAL_GROUP_SIZE.min(kernel.max_group_size()?).min(profile::get().limits.item_sizes[0]);
    let local = local.or(required).unwrap_or([row, 1, 1]);
    let global = local.map(|size| size * 1024);
    let range = Range { dimensions: 3, offset: [0; 3], global, local: Some(local) };
    let geometry = arguments.geometry(&range, 1)?;
    arguments.check_resources()?;
    arguments.check_profile()?;
    let facts = arguments.facts(&range, &geometry)?;
    Ok(Assumptions { facts, ..Assumptions::default() }.specialisation())
}

/// Checks that a usual launch is possible, and puts its code in the cache: Cranelift's, and with
/// `optimises` also LLVM's.
pub fn compile(
    kernel: &Arc<Kernel>,
    local: Option<[u64; 3]>,
    optimises: bool,
) -> Result<(), LaunchError> {
    let facts = usual(kernel, local)?;
    // Cranelift has limits that LLVM does not share.
    if kernel.baseline().is_err() || optimises {
        kernel.variant(&facts)?;
    }
    Ok(())
}

/// What the LLVM tier makes of the kernel for a usual launch.
pub fn inspect(
    kernel: &Arc<Kernel>,
    local: Option<[u64; 3]>,
    dumps: Dumps,
) -> Result<Optimised, LaunchError> {
    let (facts, module) =
        (usual(kernel, local)?, process::on_large_stack(|| kernel.take_linked())?);
    let request = OptimiseRequest { module, facts, cpu: code::cpu()?, dumps, is_patient: true };
    ferrocl_helper::optimise(request).map_err(LaunchError::compiler)
}
