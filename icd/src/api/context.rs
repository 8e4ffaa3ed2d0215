//! Contexts.

use std::ffi::CString;

use ferrocl_runtime::Listener;

use super::device;
use super::prelude::*;
use crate::handle::Platform;

pub const ENTRIES: &[Entry] = entries![
    clCreateContext,
    clCreateContextFromType,
    clRetainContext,
    clReleaseContext,
    clGetContextInfo,
    clSetContextDestructorCallback,
];

/// The application's callback for reports.
type Notify = Option<extern "C" fn(*const c_char, *const c_void, usize, UserData)>;

fn listener(notify: Notify, user_data: UserData) -> Result<Option<Listener>> {
    user_data.check(notify)?;
    Ok(notify.map(|notify| -> Listener {
        Box::new(move |report| {
            let text = CString::new(report.replace('\0', " ")).unwrap_or_default();
            notify(text.as_ptr(), std::ptr::null(), 0, user_data);
        })
    }))
}

unsafe fn read_properties(
    properties: *const cl_context_properties,
) -> Result<Vec<cl_context_properties>> {
    let known = [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC];
    let properties = Properties::read(properties, &known, Code::InvalidProperty)?;
    let ours = Platform::get().handle().addr() as cl_context_properties;
    ensure!(
        properties.get(CL_CONTEXT_PLATFORM).is_none_or(|given| given == ours || given == 0),
        InvalidPlatform,
        "CL_CONTEXT_PLATFORM in properties is not this platform"
    );
    ensure!(
        matches!(properties.get(CL_CONTEXT_INTEROP_USER_SYNC), None | Some(0 | 1)),
        InvalidProperty,
        "CL_CONTEXT_INTEROP_USER_SYNC in properties is neither CL_TRUE nor CL_FALSE"
    );
    Ok(properties.0)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateContext(
    properties: *const cl_context_properties,
    count: cl_uint,
    handles: *const Handle<Device>,
    notify: Notify,
    user_data: UserData,
    error_code: *mut cl_int,
) -> cl_context {
    create("clCreateContext", Handle::<Context>::NULL, error_code, || {
        let properties = read_properties(properties)?;
        let listener = listener(notify, user_data)?;
        let mut devices = Vec::new();
        for (index, handle) in required_list("devices", count, handles)?.iter().enumerate() {
            let device = handle.named(Item("devices", index))?;
            if !devices.iter().any(|listed| Arc::ptr_eq(listed, &device)) {
                devices.push(device);
            }
        }
        Ok(Context::new(devices, properties, listener))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateContextFromType(
    properties: *const cl_context_properties,
    types: cl_device_type,
    notify: Notify,
    user_data: UserData,
    error_code: *mut cl_int,
) -> cl_context {
    create("clCreateContextFromType", Handle::<Context>::NULL, error_code, || {
        let properties = read_properties(properties)?;
        let listener = listener(notify, user_data)?;
        Ok(Context::new(vec![device::of_type(types)?.clone()], properties, listener))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainContext(context: Handle<Context>) -> cl_int {
    status("clRetainContext", context, || context.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseContext(context: Handle<Context>) -> cl_int {
    status("clReleaseContext", context, || context.release())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_context_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetContextInfo", context, || {
        let (context, answer) = (context.get()?, Answer::new(name, capacity, value, size)?);
        match name {
            CL_CONTEXT_REFERENCE_COUNT => answer.value(context.reference_count()),
            CL_CONTEXT_NUM_DEVICES => answer.value(context.devices.len() as cl_uint),
            CL_CONTEXT_DEVICES => answer.objects(&context.devices),
            CL_CONTEXT_PROPERTIES => answer.array(&context.properties),
            _ => answer.unknown(),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Option<Destructor>,
    user_data: UserData,
) -> cl_int {
    status("clSetContextDestructorCallback", context, || {
        let context = context.get()?;
        context.destructors.push(destructor(&context, callback, user_data)?);
        Ok(())
    })
}
