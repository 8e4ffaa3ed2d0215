//! Kernels and their arguments.

use std::ffi::CStr;

use ferrocl_driver::ir::{AccessQualifier, Argument, ArgumentKind, Space};
use ferrocl_driver::{capabilities, limits};
use ferrocl_runtime::kernel::{Kernel, Value};
use ferrocl_runtime::program::Program;

use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateKernel,
    clCreateKernelsInProgram,
    clCloneKernel,
    clRetainKernel,
    clReleaseKernel,
    clSetKernelArg,
    clSetKernelArgSVMPointer,
    clSetKernelExecInfo,
    clGetKernelInfo,
    clGetKernelArgInfo,
    clGetKernelWorkGroupInfo,
    clGetKernelSubGroupInfo,
    clGetKernelSubGroupInfoKHR,
];

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![];

object!(Kernel, b"Fker", Error::InvalidKernel);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateKernel(
    program: Handle<Program>,
    name: *const c_char,
    error_code: *mut cl_int,
) -> cl_kernel {
    create(error_code, || {
        let program = program.get()?;
        ensure(!name.is_null(), Error::InvalidValue)?;
        Kernel::new(&program, CStr::from_ptr(name).to_bytes())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateKernelsInProgram(
    program: Handle<Program>,
    capacity: cl_uint,
    handles: *mut cl_kernel,
    count: *mut cl_uint,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let made =
            Kernel::names(&program)?.into_iter().map(|it| Kernel::new(&program, it.as_bytes()));
        let kernels = made
            .filter(|kernel| !matches!(kernel, Err(Error::InvalidKernelDefinition)))
            .collect::<Result<Vec<_>>>()?;
        ensure(handles.is_null() || kernels.len() <= capacity as usize, Error::InvalidValue)?;
        store(count, kernels.len() as cl_uint);
        for (index, kernel) in kernels.into_iter().enumerate().filter(|_| !handles.is_null()) {
            store(handles.add(index), kernel.into_handle());
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCloneKernel(
    kernel: Handle<Kernel>,
    error_code: *mut cl_int,
) -> cl_kernel {
    create(error_code, || kernel.get()?.duplicate())
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    kernel.retain()
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    kernel.release()
}

fn declared(kernel: &Kernel, index: cl_uint) -> Result<&Argument> {
    kernel.signature().arguments.get(index as usize).ok_or(Error::InvalidArgIndex)
}

/// The object that an argument's value names, unless the value or the handle in it is null.
unsafe fn named<T: Object>(size: usize, value: *const c_void) -> Result<Option<Arc<T>>> {
    ensure(size == size_of::<Handle<T>>(), Error::InvalidArgSize)?;
    let handle = (!value.is_null()).then(|| value.cast::<Handle<T>>().read_unaligned());
    handle.filter(|handle| !handle.is_null()).map(Handle::get).transpose()
}

fn check_memory(argument: &Argument, memory: Option<&Memory>) -> Result<()> {
    let suits = match argument.kind {
        ArgumentKind::Image => memory.is_some_and(Memory::is_image),
        ArgumentKind::Pipe => memory.is_some_and(|it| !it.is_image() && !it.is_buffer()),
        _ => memory.is_none_or(Memory::is_buffer),
    };
    ensure(suits, Error::InvalidMemObject)?;
    let forbidden = match (argument.kind, argument.access) {
        (ArgumentKind::Image, AccessQualifier::ReadOnly) => CL_MEM_WRITE_ONLY,
        (ArgumentKind::Image, AccessQualifier::WriteOnly) => CL_MEM_READ_ONLY,
        _ => 0,
    };
    ensure(memory.is_none_or(|it| it.attributes.flags & forbidden == 0), Error::InvalidArgValue)
}

/// Checks a value against its argument and sets it.
pub unsafe fn set_argument(
    kernel: &Kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let argument = declared(kernel, index)?;
    let set = |value: Value| kernel.set_argument(index as usize, value);
    let check_context =
        |context| ensure(Arc::ptr_eq(context, kernel.context()), Error::InvalidContext);
    match argument.kind {
        ArgumentKind::Value { size: expected } | ArgumentKind::Aggregate { size: expected, .. } => {
            ensure(!value.is_null(), Error::InvalidArgValue)?;
            ensure(size == expected as usize, Error::InvalidArgSize)?;
            set(Value::Bytes(std::slice::from_raw_parts(value.cast(), size)));
        }
        ArgumentKind::Pointer(Space::Local) => {
            ensure(value.is_null(), Error::InvalidArgValue)?;
            set(Value::Local(size as u64));
        }
        ArgumentKind::Pointer(_) | ArgumentKind::Image | ArgumentKind::Pipe => {
            let memory = named::<Memory>(size, value)?;
            check_memory(argument, memory.as_deref())?;
            memory.iter().try_for_each(|memory| check_context(&memory.context))?;
            set(Value::Memory(memory.as_ref()));
        }
        ArgumentKind::Sampler => {
            let sampler = named::<Sampler>(size, value)?.ok_or(Error::InvalidSampler)?;
            check_context(&sampler.context)?;
            set(Value::Bytes(&sampler.bits().to_ne_bytes()));
        }
        ArgumentKind::Queue => {
            ensure(size == size_of::<cl_command_queue>(), Error::InvalidArgSize)?;
            let queue = named::<Queue>(size, value).ok().flatten();
            let queue = queue
                .filter(|queue| queue.device_size.get().is_some())
                .ok_or(Error::InvalidDeviceQueue)?;
            check_context(&queue.context)?;
            set(Value::Bytes(&queue.argument().to_ne_bytes()));
        }
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    status(|| set_argument(&*kernel.get()?, index, size, value))
}

/// Sets an argument to an address in memory that host and device share.
pub fn set_shared_argument(kernel: &Kernel, index: cl_uint, address: *const c_void) -> Result<()> {
    let kind = declared(kernel, index)?.kind;
    let is_pointer = matches!(kind, ArgumentKind::Pointer(Space::Global | Space::Constant));
    ensure(is_pointer, Error::InvalidArgValue)?;
    kernel.set_argument(index as usize, Value::Shared(address.expose_provenance()));
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    address: *const c_void,
) -> cl_int {
    status(|| set_shared_argument(&*kernel.get()?, index, address))
}

/// Kernels reach all of the host's memory, so there is nothing to remember.
#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> cl_int {
    status(|| {
        kernel.get()?;
        super::svm::check_execution_info(name, size, value)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| {
        let (kernel, answer) = (kernel.get()?, Answer::new(capacity, value, size));
        let signature = kernel.signature();
        match name {
            CL_KERNEL_FUNCTION_NAME => answer.text(&*signature.name),
            CL_KERNEL_NUM_ARGS => answer.value(signature.arguments.len() as cl_uint),
            CL_KERNEL_REFERENCE_COUNT => answer.value(kernel.reference_count()),
            CL_KERNEL_CONTEXT => answer.object(kernel.context()),
            CL_KERNEL_PROGRAM => answer.object(kernel.program()),
            CL_KERNEL_ATTRIBUTES => answer.text(&signature.attributes),
            _ => Err(Error::InvalidValue),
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
    status(|| {
        let (kernel, answer) = (kernel.get()?, Answer::new(capacity, value, size));
        let Argument { name: own_name, type_name, kind, access, qualifiers } =
            declared(&kernel, index)?;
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
            _ => Err(Error::InvalidValue),
        }
    })
}

/// The device of a query, which need not be named if the kernel has only one.
fn queried_device(kernel: &Kernel, device: Handle<Device>) -> Result<Arc<Device>> {
    let device = match &kernel.program().devices[..] {
        [only] if device.is_null() => only.clone(),
        _ => device.get()?,
    };
    kernel.compiled(&device).map_err(|_| Error::InvalidDevice)?;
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
    status(|| {
        let (kernel, answer) = (kernel.get()?, Answer::new(capacity, value, size));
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
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer
                .value(limits::PREFERRED_GROUP_MULTIPLE.min(compiled.max_group_size()?) as usize),
            _ => Err(Error::InvalidValue),
        }
    })
}

/// The one to three sizes that a query's bytes have room for.
fn dimensions_in(bytes: usize) -> Result<usize> {
    let dimensions = bytes / size_of::<usize>();
    let is_whole = bytes.is_multiple_of(size_of::<usize>()) && (1..=3).contains(&dimensions);
    ensure(is_whole, Error::InvalidValue).map(|()| dimensions)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const usize,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    /// `CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL`
    const REQUIRED_SIZE: cl_kernel_sub_group_info = 0x410A;
    status(|| {
        let (kernel, answer) = (kernel.get()?, Answer::new(capacity, value, size));
        let compiled = kernel.compiled(&queried_device(&kernel, device)?)?;
        ensure(capabilities::offers("__opencl_c_subgroups"), Error::InvalidOperation)?;
        let width = compiled.traits()?.sub_group_size as usize;
        let max_group = compiled.max_group_size()? as usize;
        let input =
            || list(dimensions_in(input_size)? as cl_uint, input).ok_or(Error::InvalidValue);
        let items = || Ok::<_, Error>(input()?.iter().copied().fold(1, usize::saturating_mul));
        let required = compiled.signature().required_group_size;
        let required = required.map(|sizes| sizes.map(|size| size as usize));
        match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => items().and_then(|_| answer.value(width)),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => answer.value(items()?.div_ceil(width)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let &[count] = input()? else { return Err(Error::InvalidValue) };
                let dimensions = if value.is_null() { 3 } else { dimensions_in(capacity)? };
                let local = required.unwrap_or([count.saturating_mul(width), 1, 1]);
                let items = local.into_iter().fold(1, usize::saturating_mul);
                let suits = (1..=max_group).contains(&items) && items.div_ceil(width) == count;
                answer.array(&if suits { local } else { [0; 3] }[..dimensions])
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => answer.value(max_group.div_ceil(width)),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer.value(0usize),
            REQUIRED_SIZE if capabilities::offers("cl_intel_required_subgroup_size") => {
                answer.value(compiled.signature().required_sub_group_size.unwrap_or(0) as usize)
            }
            _ => Err(Error::InvalidValue),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSubGroupInfoKHR(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const usize,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    clGetKernelSubGroupInfo(kernel, device, name, input_size, input, capacity, value, size)
}
