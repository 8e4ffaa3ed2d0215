//! Queries about programs and their builds.

use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::program::{Build, BuildStatus, Origin, Program, Unit, UnitKind};

use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![clGetProgramInfo, clGetProgramBuildInfo];

fn binaries(program: &Program) -> impl Iterator<Item = Vec<u8>> {
    let units = program.builds().into_iter().map(|build| build.unit);
    units.map(|unit| unit.as_ref().map(Unit::to_binary).unwrap_or_default())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetProgramInfo", program, || {
        let (program, answer) = (program.get()?, Answer::new(name, capacity, value, size)?);
        match (name, &program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => answer.value(program.reference_count()),
            (CL_PROGRAM_CONTEXT, _) => answer.object(&program.context),
            (CL_PROGRAM_NUM_DEVICES, _) => answer.value(program.devices.len() as cl_uint),
            (CL_PROGRAM_DEVICES, _) => answer.objects(&program.devices),
            (CL_PROGRAM_SOURCE, Origin::Source(source)) => answer.text(source),
            (CL_PROGRAM_SOURCE, _) => answer.text(""),
            (CL_PROGRAM_IL, Origin::Spirv(module)) => answer.array(&module.bytes),
            (CL_PROGRAM_IL, _) => answer.array::<u8>(&[]),
            (CL_PROGRAM_BINARY_SIZES, _) => {
                answer.array(&binaries(&program).map(|it| it.len()).collect::<Vec<_>>())
            }
            (CL_PROGRAM_BINARIES, _) => {
                answer.reserve(program.devices.len() * size_of::<*mut u8>())?;
                let places =
                    optional_list(program.devices.len() as cl_uint, value.cast::<*mut u8>());
                for (place, binary) in places.unwrap_or_default().iter().zip(binaries(&program)) {
                    if !place.is_null() {
                        place.copy_from_nonoverlapping(binary.as_ptr(), binary.len());
                    }
                }
                Ok(())
            }
            (CL_PROGRAM_NUM_KERNELS, _) => answer.value(Kernel::names(&program)?.len()),
            (CL_PROGRAM_KERNEL_NAMES, _) => answer.text(Kernel::names(&program)?.join(";")),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
                program.attach().and_then(|_| answer.boolean(false))
            }
            _ => answer.unknown(),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetProgramBuildInfo", program, || {
        let (program, answer) = (program.get()?, Answer::new(name, capacity, value, size)?);
        let position = program.position(&device.get()?)?;
        let Build { status, options, log, unit, executable } =
            program.builds().swap_remove(position);
        match name {
            CL_PROGRAM_BUILD_STATUS => answer.value(match status {
                BuildStatus::None => CL_BUILD_NONE,
                BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
                BuildStatus::Success => CL_BUILD_SUCCESS,
                BuildStatus::Error => CL_BUILD_ERROR,
            }),
            CL_PROGRAM_BUILD_OPTIONS => answer.text(options),
            CL_PROGRAM_BUILD_LOG => answer.text(log),
            CL_PROGRAM_BINARY_TYPE => answer.value(match unit.as_ref().map(Unit::kind) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(UnitKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(UnitKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(UnitKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                answer.value(executable.map_or(0, |it| it.global_variable_bytes() as usize))
            }
            _ => answer.unknown(),
        }
    })
}
