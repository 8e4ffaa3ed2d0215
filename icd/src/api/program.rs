//! Programs.

use std::ffi::CStr;

use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::program::{Build, BuildStatus, Origin, Program, Spirv, Unit, UnitKind};

use super::platform::Platform;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateProgramWithSource,
    clCreateProgramWithBinary,
    clCreateProgramWithIL,
    clCreateProgramWithBuiltInKernels,
    clRetainProgram,
    clReleaseProgram,
    clSetProgramReleaseCallback,
    clSetProgramSpecializationConstant,
    clBuildProgram,
    clCompileProgram,
    clLinkProgram,
    clUnloadCompiler,
    clUnloadPlatformCompiler,
    clGetProgramInfo,
    clGetProgramBuildInfo,
];

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![clCreateProgramWithILKHR];

object!(Program, b"Fprg", Error::InvalidProgram);

type Callback = Option<extern "C" fn(cl_program, *mut c_void)>;

/// An array argument that has at least one item.
unsafe fn required<'a, T>(count: cl_uint, items: *const T) -> Result<&'a [T]> {
    list(count, items).filter(|items| !items.is_empty()).ok_or(Error::InvalidValue)
}

/// The listed devices, which must be among `known`, or all of those if none is listed.
unsafe fn chosen_devices(
    known: &[Arc<Device>],
    count: cl_uint,
    handles: *const Handle<Device>,
) -> Result<Vec<Arc<Device>>> {
    let find = |handle: &Handle<Device>| {
        let device = handle.get()?;
        known.iter().find(|own| Arc::ptr_eq(own, &device)).cloned().ok_or(Error::InvalidDevice)
    };
    match list(count, handles).ok_or(Error::InvalidValue)? {
        [] => Ok(known.to_vec()),
        handles => handles.iter().map(find).collect(),
    }
}

unsafe fn text_or_empty<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() { &[] } else { CStr::from_ptr(text).to_bytes() }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: *const *const c_char,
    lengths: *const usize,
    error_code: *mut cl_int,
) -> cl_program {
    create(error_code, || {
        let context = context.get()?;
        let mut source = Vec::new();
        for (index, &string) in required(count, strings)?.iter().enumerate() {
            ensure(!string.is_null(), Error::InvalidValue)?;
            let text = match list(count, lengths).map(|lengths| lengths[index]) {
                None | Some(0) => text_or_empty(string),
                Some(length) => std::slice::from_raw_parts(string.cast(), length),
            };
            source.try_reserve(text.len()).map_err(|_| Error::OutOfHostMemory)?;
            text.split(|&byte| byte == 0).for_each(|part| source.extend_from_slice(part));
        }
        Ok(Program::new(context.clone(), context.devices.clone(), Origin::Source(source)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: *const Handle<Device>,
    lengths: *const usize,
    binaries: *const *const u8,
    statuses: *mut cl_int,
    error_code: *mut cl_int,
) -> cl_program {
    create(error_code, || {
        let context = context.get()?;
        required(count, devices)?;
        let devices = chosen_devices(&context.devices, count, devices)?;
        let load = |(&length, &binary): (&usize, &*const u8)| {
            ensure(length != 0 && !binary.is_null(), Error::InvalidValue)?;
            Unit::from_binary(std::slice::from_raw_parts(binary, length))
                .inspect_err(|error| ferrocl_driver::log!("{error}"))
                .map_err(|_| Error::InvalidBinary)
        };
        let pairs = required(count, lengths)?.iter().zip(required(count, binaries)?);
        let units: Vec<_> = pairs.map(load).collect();
        for (index, unit) in units.iter().enumerate().filter(|_| !statuses.is_null()) {
            store(statuses.add(index), unit.as_ref().map_or_else(|it| it.code(), |_| CL_SUCCESS));
        }
        let units = units.into_iter().collect::<Result<_>>()?;
        Ok(Program::new(context, devices, Origin::Binaries(units)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithIL(
    context: Handle<Context>,
    module: *const u8,
    length: usize,
    error_code: *mut cl_int,
) -> cl_program {
    create(error_code, || {
        let context = context.get()?;
        ensure(!module.is_null(), Error::InvalidValue)?;
        let origin = Origin::Spirv(Spirv::new(std::slice::from_raw_parts(module, length))?);
        Ok(Program::new(context.clone(), context.devices.clone(), origin))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithILKHR(
    context: Handle<Context>,
    module: *const u8,
    length: usize,
    error_code: *mut cl_int,
) -> cl_program {
    clCreateProgramWithIL(context, module, length, error_code)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: *const u8,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let Origin::Spirv(module) = &program.origin else { return Err(Error::InvalidProgram) };
        ensure(module.constant_size(id)? == size && !value.is_null(), Error::InvalidValue)?;
        module.specialise(id, std::slice::from_raw_parts(value, size));
        Ok(())
    })
}

/// The device has no built-in kernels, so every name is a wrong one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: *const Handle<Device>,
    _names: *const c_char,
    error_code: *mut cl_int,
) -> cl_program {
    create::<Program>(error_code, || {
        chosen_devices(&context.get()?.devices, count, devices).and(Err(Error::InvalidValue))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainProgram(program: Handle<Program>) -> cl_int {
    program.retain()
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    program.release()
}

/// This belongs to destructors of program-scope variables, which only OpenCL 2.2 has.
#[unsafe(no_mangle)]
pub extern "C" fn clSetProgramReleaseCallback(
    program: Handle<Program>,
    _callback: Callback,
    _user_data: *mut c_void,
) -> cl_int {
    status(|| program.get().and(Err(Error::InvalidOperation)))
}

/// Who is told when a build has ended.
struct Notify(Callback, *mut c_void);

impl Notify {
    fn new(callback: Callback, user_data: *mut c_void) -> Result<Self> {
        ensure(callback.is_some() || user_data.is_null(), Error::InvalidValue)?;
        Ok(Self(callback, user_data))
    }

    fn call(self, program: &Arc<Program>) {
        if let Self(Some(callback), user_data) = self {
            callback(program.handle(), user_data);
        }
    }
}

/// The positions in a program of the listed devices and their sub-devices, or of all.
unsafe fn positions(
    program: &Program,
    count: cl_uint,
    devices: *const Handle<Device>,
) -> Result<Vec<usize>> {
    let devices = chosen_devices(&program.devices, count, devices)?;
    let is_chosen = |&position: &usize| {
        std::iter::successors(Some(&program.devices[position]), |device| device.parent.as_ref())
            .any(|ancestor| devices.iter().any(|device| Arc::ptr_eq(device, ancestor)))
    };
    Ok((0..program.devices.len()).filter(is_chosen).collect())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clBuildProgram(
    program: Handle<Program>,
    device_count: cl_uint,
    devices: *const Handle<Device>,
    options: *const c_char,
    callback: Callback,
    user_data: *mut c_void,
) -> cl_int {
    status(|| {
        let (program, notify) = (program.get()?, Notify::new(callback, user_data)?);
        let positions = positions(&program, device_count, devices)?;
        let succeeded = program.build(&positions, text_or_empty(options))?;
        notify.call(&program);
        ensure(succeeded, Error::BuildProgramFailure)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCompileProgram(
    program: Handle<Program>,
    device_count: cl_uint,
    devices: *const Handle<Device>,
    options: *const c_char,
    header_count: cl_uint,
    headers: *const Handle<Program>,
    header_names: *const *const c_char,
    callback: Callback,
    user_data: *mut c_void,
) -> cl_int {
    status(|| {
        let (program, notify) = (program.get()?, Notify::new(callback, user_data)?);
        let positions = positions(&program, device_count, devices)?;
        let headers = list(header_count, headers).zip(list(header_count, header_names));
        let (headers, names) = headers.ok_or(Error::InvalidValue)?;
        let mut embedded: Vec<(String, Vec<u8>)> = Vec::new();
        for (header, &name) in headers.iter().zip(names) {
            let header = header.get()?;
            ensure(Arc::ptr_eq(&header.context, &program.context), Error::InvalidContext)?;
            ensure(!name.is_null(), Error::InvalidValue)?;
            let Origin::Source(text) = &header.origin else { return Err(Error::InvalidOperation) };
            let name = String::from_utf8_lossy(text_or_empty(name)).into_owned();
            // Of several headers with one name, the first counts.
            if embedded.iter().all(|earlier| earlier.0 != name) {
                embedded.push((name, text.clone()));
            }
        }
        let succeeded = program.compile(&positions, text_or_empty(options), &embedded)?;
        notify.call(&program);
        ensure(succeeded, Error::CompileProgramFailure)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clLinkProgram(
    context: Handle<Context>,
    device_count: cl_uint,
    devices: *const Handle<Device>,
    options: *const c_char,
    input_count: cl_uint,
    inputs: *const Handle<Program>,
    callback: Callback,
    user_data: *mut c_void,
    error_code: *mut cl_int,
) -> cl_program {
    // A link that fails still gives a program, which holds the log.
    let mut handle = std::ptr::null_mut();
    let code = status(|| {
        let (context, notify) = (context.get()?, Notify::new(callback, user_data)?);
        let devices = chosen_devices(&context.devices, device_count, devices)?;
        let inputs = required(input_count, inputs)?.iter().map(|input| input.get());
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let share_context = inputs.iter().all(|input| Arc::ptr_eq(&input.context, &context));
        ensure(share_context, Error::InvalidContext)?;
        let (program, succeeded) =
            Program::link(context, devices, text_or_empty(options), &inputs)?;
        handle = program.clone().into_handle();
        notify.call(&program);
        ensure(succeeded, Error::LinkProgramFailure)
    });
    store(error_code, code);
    handle
}

/// A hint, which we have no use for: the compiler is not in this process.
#[unsafe(no_mangle)]
pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    status(|| platform.check())
}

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
    status(|| {
        let (program, answer) = (program.get()?, Answer::new(capacity, value, size));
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
                let needed = program.devices.len() * size_of::<*mut u8>();
                store(size, needed);
                ensure(value.is_null() || capacity >= needed, Error::InvalidValue)?;
                let places = list(program.devices.len() as cl_uint, value.cast::<*mut u8>());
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
            _ => Err(Error::InvalidValue),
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
    status(|| {
        let (program, answer) = (program.get()?, Answer::new(capacity, value, size));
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
            _ => Err(Error::InvalidValue),
        }
    })
}
