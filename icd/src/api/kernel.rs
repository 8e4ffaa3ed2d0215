//! Kernels and their arguments.

use std::ffi::CStr;

use ferrocl_ir::{AccessQualifier, Argument, ArgumentKind, Space};
use ferrocl_runtime::kernel::{Kernel, Value};
use ferrocl_runtime::memory::{Image, Shape};
use ferrocl_runtime::program::Program;
use ferrocl_system::symbols::shown;

use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateKernel,
    clCreateKernelsInProgram,
    clCloneKernel,
    clRetainKernel,
    clReleaseKernel,
    clSetKernelArg,
    clSetKernelArgSVMPointer,
    clSetKernelExecInfo,
];

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateKernel(
    program: Handle<Program>,
    name: *const c_char,
    error_code: *mut cl_int,
) -> cl_kernel {
    create("clCreateKernel", program, error_code, || {
        let program = program.get()?;
        ensure!(!name.is_null(), InvalidValue, "kernel_name is NULL");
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
    status("clCreateKernelsInProgram", program, || {
        let program = program.get()?;
        let made =
            Kernel::names(&program)?.into_iter().map(|it| Kernel::new(&program, it.as_bytes()));
        let kernels = made
            .filter(|kernel| !matches!(kernel, Err(error) if error.code == Code::InvalidKernelDefinition))
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            handles.is_null() || kernels.len() <= capacity as usize,
            InvalidValue,
            "num_kernels ({capacity}) is less than the program's {} kernels",
            kernels.len()
        );
        store_list(kernels.into_iter().map(Object::into_handle), capacity, handles, count);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCloneKernel(
    kernel: Handle<Kernel>,
    error_code: *mut cl_int,
) -> cl_kernel {
    create("clCloneKernel", kernel, error_code, || kernel.named("source_kernel")?.duplicate())
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    status("clRetainKernel", kernel, || kernel.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    status("clReleaseKernel", kernel, || kernel.release())
}

pub fn declared(kernel: &Kernel, index: cl_uint) -> Result<&Argument> {
    let signature = kernel.signature();
    signature.arguments.get(index as usize).ok_or_else(|| {
        let (name, count) = (shown(&signature.name), signature.arguments.len());
        error!(InvalidArgIndex, "arg_index is {index}, and kernel '{name}' has {count} arguments")
    })
}

/// Names the argument that an error is about.
#[cold]
fn blame(error: Error, kernel: &Kernel, index: cl_uint) -> Error {
    let signature = kernel.signature();
    let (name, kernel) = (&signature.arguments[index as usize].name, shown(&signature.name));
    error.about(format_args!("argument {index} ('{name}') of kernel '{kernel}'"))
}

fn check_size(size: usize, expected: usize, type_name: &str) -> Result<()> {
    ensure!(
        size == expected,
        InvalidArgSize,
        "arg_size is {size}, and its type {type_name} has {expected} bytes"
    );
    Ok(())
}

/// The object that an argument's value names, unless the value or the handle in it is null.
unsafe fn named<T: Object>(size: usize, value: *const c_void) -> Result<Option<Arc<T>>> {
    check_size(size, size_of::<Handle<T>>(), T::NAMES.0)?;
    let handle = (!value.is_null()).then(|| value.cast::<Handle<T>>().read_unaligned());
    handle.filter(|handle| !handle.is_null()).map(|handle| handle.named("*arg_value")).transpose()
}

fn check_image_type(declared: &str, image: &Image) -> Result<()> {
    const TYPES: [(&str, Shape, bool); 8] = [
        ("image1d_t", Shape::Line, false),
        ("image1d_buffer_t", Shape::LineOnBuffer, false),
        ("image1d_array_t", Shape::LineArray, false),
        ("image2d_t", Shape::Plane, false),
        ("image2d_depth_t", Shape::Plane, true),
        ("image2d_array_t", Shape::PlaneArray, false),
        ("image2d_array_depth_t", Shape::PlaneArray, true),
        ("image3d_t", Shape::Volume, false),
    ];
    let suits = |&(_, shape, needs_depth): &(_, _, bool)| {
        shape == image.shape && (!needs_depth || image.format.is_depth())
    };
    ensure!(
        TYPES.iter().find(|row| row.0 == declared).is_none_or(suits),
        InvalidMemObject,
        "it is an {declared}, and arg_value points to an {}",
        TYPES.iter().rfind(|row| suits(row)).map_or("image", |row| row.0)
    );
    Ok(())
}

fn check_memory(argument: &Argument, memory: Option<&Memory>) -> Result<()> {
    let (suits, wanted) = match argument.kind {
        ArgumentKind::Image => (memory.is_some_and(Memory::is_image), "an image"),
        ArgumentKind::Pipe => (memory.is_some_and(|it| it.packets().is_some()), "a pipe"),
        _ => (memory.is_none_or(Memory::is_buffer), "a buffer"),
    };
    ensure!(suits, InvalidMemObject, "arg_value does not point to {wanted}");
    if let Some(image) = memory.and_then(Memory::image) {
        check_image_type(argument.aliased_type.as_ref().unwrap_or(&argument.type_name), image)?;
    }
    let (forbidden, qualifier, flag) = match (argument.kind, argument.access) {
        (ArgumentKind::Image, AccessQualifier::ReadOnly) => (CL_MEM_WRITE_ONLY, "read", "WRITE"),
        (ArgumentKind::Image, AccessQualifier::WriteOnly) => (CL_MEM_READ_ONLY, "write", "READ"),
        _ => return Ok(()),
    };
    ensure!(
        memory.is_none_or(|it| it.attributes.flags & forbidden == 0),
        InvalidArgValue,
        "it is {qualifier}_only, and the image in arg_value was made with CL_MEM_{flag}_ONLY"
    );
    Ok(())
}

/// Checks a value against its argument and sets it.
pub unsafe fn set_argument(
    kernel: &Kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let set = |value: Value| kernel.set_argument(index as usize, value);
    with_value(kernel.context(), declared(kernel, index)?, size, value, set)
        .map_err(|error| blame(error, kernel, index))
}

/// Calls `set` with the value, if it suits the argument.
unsafe fn with_value(
    context: &Arc<Context>,
    argument: &Argument,
    size: usize,
    value: *const c_void,
    set: impl FnOnce(Value),
) -> Result<()> {
    let check_context = |own| check_context("*arg_value", own, context);
    let check_length = |bytes: usize| {
        let limit = argument.max_byte_offset.map_or(u64::MAX, |offset| offset.saturating_add(1));
        ensure!(
            bytes as u64 <= limit,
            MaxSizeRestrictionExceeded,
            "the memory has {bytes} bytes, and the argument's MaxByteOffset allows {limit}"
        );
        Ok(())
    };
    match argument.kind {
        ArgumentKind::Value { size: expected } | ArgumentKind::Aggregate { size: expected, .. } => {
            ensure!(!value.is_null(), InvalidArgValue, "arg_value is NULL");
            check_size(size, expected as usize, &argument.type_name)?;
            set(Value::Bytes(std::slice::from_raw_parts(value.cast(), size)));
        }
        ArgumentKind::Pointer(Space::Local) => {
            ensure!(
                value.is_null(),
                InvalidArgValue,
                "arg_value is not NULL, as it must be for local memory"
            );
            ensure!(
                size > 0 || profile::get().is_at_least(3, 1),
                InvalidArgSize,
                "arg_size is 0, which local memory cannot have before OpenCL 3.1"
            );
            check_length(size)?;
            set(Value::Local(size as u64));
        }
        ArgumentKind::Pointer(_) | ArgumentKind::Image | ArgumentKind::Pipe => {
            let memory = named::<Memory>(size, value)?;
            check_memory(argument, memory.as_deref())?;
            memory.iter().try_for_each(|memory| check_context(&memory.context))?;
            memory.iter().try_for_each(|memory| check_length(memory.size()))?;
            set(Value::Memory(memory.as_ref()));
        }
        ArgumentKind::Sampler => {
            let sampler = named::<Sampler>(size, value)?;
            let sampler =
                sampler.ok_or_else(|| error!(InvalidSampler, "arg_value is or points to NULL"))?;
            check_context(&sampler.context)?;
            set(Value::Bytes(&sampler.bits().to_ne_bytes()));
        }
        ArgumentKind::Queue => {
            check_size(size, size_of::<cl_command_queue>(), Queue::NAMES.0)?;
            let queue = named::<Queue>(size, value).ok().flatten();
            let queue =
                queue.filter(|queue| queue.device_size.get().is_some()).ok_or_else(|| {
                    error!(InvalidDeviceQueue, "arg_value does not point to a queue on the device")
                })?;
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
    status("clSetKernelArg", kernel, || set_argument(&*kernel.get()?, index, size, value))
}

/// Sets an argument to an address in memory that host and device share.
pub unsafe fn set_shared_argument(
    kernel: &Kernel,
    index: cl_uint,
    address: *const c_void,
) -> Result<()> {
    let kind = declared(kernel, index)?.kind;
    if !matches!(kind, ArgumentKind::Pointer(Space::Global | Space::Constant)) {
        let error = error!(InvalidArgValue, "it is no pointer to global or constant memory");
        return Err(blame(error, kernel, index));
    }
    kernel.set_argument(index as usize, Value::Shared(address.expose_provenance()));
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    address: *const c_void,
) -> cl_int {
    status("clSetKernelArgSVMPointer", kernel, || {
        set_shared_argument(&*kernel.get()?, index, address)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> cl_int {
    status("clSetKernelExecInfo", kernel, || {
        super::svm::set_execution_info(&*kernel.get()?, name, size, value)
    })
}
