//! Making and building programs.

use std::ffi::CStr;

use ferrocl_runtime::program::{Origin, Program, Spirv, Unit};

use super::prelude::*;
use crate::handle::Platform;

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
];

pub const EXTENSION_ENTRIES: &[Entry] =
    extension_entries![clCreateProgramWithILKHR as clCreateProgramWithILKHR_t];

type Callback = Option<extern "C" fn(cl_program, UserData)>;

impl Handle<Program> {
    fn get_in(self, context: &Arc<Context>, name: Item) -> Result<Arc<Program>> {
        let program = self.named(name)?;
        check_context(name, &program.context, context).map(|()| program)
    }
}

/// The listed devices, which must be among `known`, or all of those if none is listed.
unsafe fn chosen_devices(
    known: &[Arc<Device>],
    count: cl_uint,
    handles: *const Handle<Device>,
) -> Result<Vec<Arc<Device>>> {
    let find = |(index, handle): (usize, &Handle<Device>)| {
        let device = handle.named(Item("device_list", index))?;
        let is_known = known.iter().any(|own| Arc::ptr_eq(own, &device));
        ensure!(
            is_known,
            InvalidDevice,
            "device_list[{index}] is not one of the context's or the program's"
        );
        Ok(device)
    };
    match list("device_list", count, handles)? {
        [] => Ok(known.to_vec()),
        handles => handles.iter().enumerate().map(find).collect(),
    }
}

unsafe fn from_spirv(
    context: Arc<Context>,
    module: *const u8,
    length: usize,
) -> Result<Arc<Program>> {
    ensure!(!module.is_null(), InvalidValue, "il is NULL");
    let origin = Origin::Spirv(Spirv::new(std::slice::from_raw_parts(module, length))?);
    Ok(Program::new(context.clone(), context.devices.clone(), origin))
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
    create("clCreateProgramWithSource", context, error_code, || {
        let context = context.get()?;
        let mut source = Vec::new();
        for (index, &string) in required_list("strings", count, strings)?.iter().enumerate() {
            ensure!(!string.is_null(), InvalidValue, "strings[{index}] is NULL");
            let text = match optional_list(count, lengths).map(|lengths| lengths[index]) {
                None | Some(0) => text_or_empty(string),
                Some(length) => std::slice::from_raw_parts(string.cast(), length),
            };
            source.try_reserve(text.len()).map_err(|_| {
                error!(
                    OutOfHostMemory,
                    "there is no room for the {} bytes of strings[{index}]",
                    text.len()
                )
            })?;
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
    create("clCreateProgramWithBinary", context, error_code, || {
        let context = context.get()?;
        required_list("device_list", count, devices)?;
        let devices = chosen_devices(&context.devices, count, devices)?;
        let (lengths, binaries) =
            (list("lengths", count, lengths)?, list("binaries", count, binaries)?);
        let load = |index: usize| {
            ensure!(lengths[index] != 0, InvalidValue, "lengths[{index}] is 0");
            ensure!(!binaries[index].is_null(), InvalidValue, "binaries[{index}] is NULL");
            Unit::from_binary(std::slice::from_raw_parts(binaries[index], lengths[index]))
                .map_err(|fault| error!(InvalidBinary, "binaries[{index}]: {fault}"))
        };
        let units: Vec<_> = (0..devices.len()).map(load).collect();
        for (index, unit) in units.iter().enumerate().filter(|_| !statuses.is_null()) {
            store(
                statuses.add(index),
                unit.as_ref().map_or_else(|it| it.code as cl_int, |_| CL_SUCCESS),
            );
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
    create("clCreateProgramWithIL", context, error_code, || {
        from_spirv(context.get()?, module, length)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithILKHR(
    context: Handle<Context>,
    module: *const u8,
    length: usize,
    error_code: *mut cl_int,
) -> cl_program {
    create("clCreateProgramWithILKHR", context, error_code, || {
        from_spirv(context.get()?, module, length)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: *const u8,
) -> cl_int {
    status("clSetProgramSpecializationConstant", program, || {
        let program = program.get()?;
        let Origin::Spirv(module) = &program.origin else {
            return Err(error!(InvalidProgram, "program was not made from IL"));
        };
        let expected = module.constant_size(id)?;
        ensure!(
            size == expected,
            InvalidValue,
            "spec_size is {size}, and the constant has {expected} bytes"
        );
        ensure!(!value.is_null(), InvalidValue, "spec_value is NULL");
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
    create::<_, Program>("clCreateProgramWithBuiltInKernels", context, error_code, || {
        let context = context.get()?;
        required_list("device_list", count, devices)?;
        chosen_devices(&context.devices, count, devices)?;
        Err(error!(InvalidValue, "kernel_names cannot name a kernel: the device has none built in"))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainProgram(program: Handle<Program>) -> cl_int {
    status("clRetainProgram", program, || program.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    status("clReleaseProgram", program, || program.release())
}

/// This belongs to destructors of program-scope variables, which only OpenCL 2.2 has.
#[unsafe(no_mangle)]
pub extern "C" fn clSetProgramReleaseCallback(
    program: Handle<Program>,
    _callback: Callback,
    _user_data: UserData,
) -> cl_int {
    status("clSetProgramReleaseCallback", program, || {
        program.get()?;
        Err(error!(InvalidOperation, "the device has no destructors for program-scope variables"))
    })
}

/// Who is told when a build has ended.
struct Notify(Callback, UserData);

impl Notify {
    fn new(callback: Callback, user_data: UserData) -> Result<Self> {
        user_data.check(callback)?;
        Ok(Self(callback, user_data))
    }

    /// Tells the application, and gives the error `failure` unless the build has `succeeded`.
    fn finish(self, program: &Arc<Program>, succeeded: bool, failure: Code) -> Result<()> {
        if let Self(Some(callback), user_data) = self {
            callback(program.handle(), user_data);
        }
        if succeeded {
            return Ok(());
        }
        // Programs try builds to learn what a device takes, so a failure is no misuse.
        Err(Error::new(failure, format_args!("the build log of program says why")).blameless())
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
    user_data: UserData,
) -> cl_int {
    status("clBuildProgram", program, || {
        let (program, notify) = (program.get()?, Notify::new(callback, user_data)?);
        let positions = positions(&program, device_count, devices)?;
        let succeeded = program.build(&positions, text_or_empty(options))?;
        notify.finish(&program, succeeded, Code::BuildProgramFailure)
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
    user_data: UserData,
) -> cl_int {
    status("clCompileProgram", program, || {
        let (program, notify) = (program.get()?, Notify::new(callback, user_data)?);
        let positions = positions(&program, device_count, devices)?;
        let headers = list("input_headers", header_count, headers)?;
        let names = list("header_include_names", header_count, header_names)?;
        let mut embedded: Vec<(String, Vec<u8>)> = Vec::new();
        for (index, (header, &name)) in headers.iter().zip(names).enumerate() {
            let header = header.get_in(&program.context, Item("input_headers", index))?;
            ensure!(!name.is_null(), InvalidValue, "header_include_names[{index}] is NULL");
            let Origin::Source(text) = &header.origin else {
                return Err(error!(
                    InvalidOperation,
                    "input_headers[{index}] was not made from source"
                ));
            };
            let name = String::from_utf8_lossy(text_or_empty(name)).into_owned();
            // Of several headers with one name, the first counts.
            if embedded.iter().all(|earlier| earlier.0 != name) {
                embedded.push((name, text.clone()));
            }
        }
        let succeeded = program.compile(&positions, text_or_empty(options), &embedded)?;
        notify.finish(&program, succeeded, Code::CompileProgramFailure)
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
    user_data: UserData,
    error_code: *mut cl_int,
) -> cl_program {
    // A link that fails still gives a program, which holds the log.
    let mut handle = std::ptr::null_mut();
    let code = status("clLinkProgram", context, || {
        let (context, notify) = (context.get()?, Notify::new(callback, user_data)?);
        let devices = chosen_devices(&context.devices, device_count, devices)?;
        let inputs = required_list("input_programs", input_count, inputs)?.iter().enumerate();
        let inputs =
            inputs.map(|(index, input)| input.get_in(&context, Item("input_programs", index)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let (program, succeeded) =
            Program::link(context, devices, text_or_empty(options), &inputs)?;
        handle = program.clone().into_handle();
        notify.finish(&program, succeeded, Code::LinkProgramFailure)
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
    status("clUnloadPlatformCompiler", platform, || platform.check())
}
