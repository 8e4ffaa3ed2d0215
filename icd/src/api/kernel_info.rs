//! Queries about kernels.

use ferrocl_ir::{AccessQualifier, Argument, ArgumentKind, Space};
use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::program::Origin;

use super::kernel::declared;
use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clGetKernelInfo,
    clGetKernelArgInfo,
    clGetKernelWorkGroupInfo,
    clGetKernelSubGroupInfo,
    clGetKernelSubGroupInfoKHR,
];

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetKernelInfo", kernel, || {
        let (kernel, answer) = (kernel.get()?, Answer::new(name, capacity, value, size)?);
        let signature = kernel.signature();
        match name {
            CL_KERNEL_FUNCTION_NAME => answer.text(&*signature.name),
            CL_KERNEL_NUM_ARGS => answer.value(signature.arguments.len() as cl_uint),
            CL_KERNEL_REFERENCE_COUNT => answer.value(kernel.reference_count()),
            CL_KERNEL_CONTEXT => answer.object(kernel.context()),
            CL_KERNEL_PROGRAM => answer.object(kernel.program()),
            CL_KERNEL_ATTRIBUTES => answer.text(&signature.attributes),
            _ => answer.unknown(),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetKernelArgInfo", kernel, || {
        let (kernel, answer) = (kernel.get()?, Answer::new(name, capacity, value, size)?);
        let Argument { name: own_name, type_name, kind, access, qualifiers, .. } =
            declared(&kernel, index)?;
        if matches!(kernel.program().origin, Origin::Spirv(_)) {
            return Err(error!(KernelArgInfoNotAvailable, "kernel comes from SPIR-V").blameless());
        }
        match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer.value(match kind {
                ArgumentKind::Pointer(Space::Global) | ArgumentKind::Image => {
                    CL_KERNEL_ARG_ADDRESS_GLOBAL
                }
                ArgumentKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgumentKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => answer.value(match access {
                AccessQualifier::None => CL_KERNEL_ARG_ACCESS_NONE,
                AccessQualifier::ReadOnly => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                AccessQualifier::WriteOnly => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                AccessQualifier::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            }),
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let flags = [
                    (qualifiers.is_const, CL_KERNEL_ARG_TYPE_CONST),
                    (qualifiers.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                    (qualifiers.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                    (*kind == ArgumentKind::Pipe, CL_KERNEL_ARG_TYPE_PIPE),
                ];
                let held = flags.iter().filter(|flag| flag.0).map(|flag| flag.1);
                // `opencl-sys` has this type too narrow.
                answer.value::<cl_bitfield>(held.map(cl_bitfield::from).sum())
            }
            CL_KERNEL_ARG_TYPE_NAME => answer.text(type_name),
            CL_KERNEL_ARG_NAME => answer.text(own_name),
            _ => answer.unknown(),
        }
    })
}

/// The device of a query, which need not be named if the kernel has only one.
fn queried_device(kernel: &Kernel, device: Handle<Device>) -> Result<Arc<Device>> {
    let device = match &kernel.program().devices[..] {
        [only] if device.is_null() => only.clone(),
        _ => device.get()?,
    };
    kernel.compiled(&device).map_err(|error| error.with_code(Code::InvalidDevice))?;
    Ok(device)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetKernelWorkGroupInfo", kernel, || {
        let (kernel, answer) = (kernel.get()?, Answer::new(name, capacity, value, size)?);
        let device = queried_device(&kernel, device)?;
        let compiled = kernel.compiled(&device)?;
        let required = compiled.signature().required_group_size.unwrap_or_default();
        match name {
            CL_KERNEL_WORK_GROUP_SIZE => answer.value(compiled.max_group_size()? as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => answer.value(required.map(|size| size as usize)),
            CL_KERNEL_LOCAL_MEM_SIZE => answer.value::<cl_ulong>(kernel.local_bytes(&device)?),
            CL_KERNEL_PRIVATE_MEM_SIZE => {
                answer.value::<cl_ulong>(compiled.traits()?.private_bytes)
            }
            // Registers spill to the thread's stack, which takes none of the device's memory.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL
                if profile::offers("cl_intel_required_subgroup_size") =>
            {
                answer.value::<cl_ulong>(0)
            }
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                answer
                    .value(profile::get().limits.group_multiple.min(compiled.max_group_size()?)
                        as usize)
            }
            _ => answer.unknown(),
        }
    })
}

/// The one to three sizes that the bytes of the argument `name` have room for.
fn dimensions_in(name: &str, bytes: usize) -> Result<usize> {
    let dimensions = bytes / size_of::<usize>();
    let is_whole = bytes.is_multiple_of(size_of::<usize>()) && (1..=3).contains(&dimensions);
    ensure!(is_whole, InvalidValue, "{name} ({bytes}) is not the size of one to three size_t");
    Ok(dimensions)
}

unsafe fn answer_on_sub_groups(
    kernel: &Kernel,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    (input_size, input): (usize, *const usize),
    answer: Answer,
) -> Result<()> {
    /// `CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL`
    const REQUIRED_SIZE: cl_kernel_sub_group_info = 0x410A;
    let compiled = kernel.compiled(&queried_device(kernel, device)?)?;
    let width = compiled.traits()?.sub_group_size as usize;
    let max_group = compiled.max_group_size()? as usize;
    let input =
        || list("input_value", dimensions_in("input_value_size", input_size)? as cl_uint, input);
    let items = || Ok::<_, Error>(input()?.iter().copied().fold(1, usize::saturating_mul));
    let required = compiled.signature().required_group_size;
    let required = required.map(|sizes| sizes.map(|size| size as usize));
    let required_count = compiled.signature().required_sub_groups.map(|count| count as usize);
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => items().and_then(|_| answer.value(width)),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => answer.value(items()?.div_ceil(width)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let &[count] = input()? else {
                return Err(error!(
                    InvalidValue,
                    "input_value_size ({input_size}) is not the size of one size_t"
                ));
            };
            let dimensions =
                answer.room().map_or(Ok(3), |room| dimensions_in("param_value_size", room))?;
            let local = required.unwrap_or([count.saturating_mul(width), 1, 1]);
            let items = local.into_iter().fold(1, usize::saturating_mul);
            let suits = (1..=max_group).contains(&items)
                && items.div_ceil(width) == count
                && required_count.is_none_or(|it| it == count);
            answer.array(&if suits { local } else { [0; 3] }[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => answer.value(max_group.div_ceil(width)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer.value(required_count.unwrap_or(0)),
        REQUIRED_SIZE if profile::offers("cl_intel_required_subgroup_size") => {
            answer.value(compiled.signature().required_sub_group_size.unwrap_or(0) as usize)
        }
        _ => answer.unknown(),
    }
}

/// Defines the query under each of its names.
macro_rules! sub_group_queries {
    ($($function:ident),*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $function(
            kernel: Handle<Kernel>,
            device: Handle<Device>,
            name: cl_kernel_sub_group_info,
            input_size: usize,
            input: *const c_void,
            capacity: usize,
            value: *mut c_void,
            size: *mut usize,
        ) -> cl_int {
            status(stringify!($function), kernel, || {
                let (kernel, answer) = (kernel.get()?, Answer::new(name, capacity, value, size)?);
                answer_on_sub_groups(&kernel, device, name, (input_size, input.cast()), answer)
            })
        }
    )*};
}

sub_group_queries!(clGetKernelSubGroupInfo, clGetKernelSubGroupInfoKHR);
