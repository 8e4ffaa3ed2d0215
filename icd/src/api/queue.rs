//! Command queues.

use ferrocl_driver::limits::DEVICE_QUEUE_BYTES;

use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateCommandQueue,
    clCreateCommandQueueWithProperties,
    clRetainCommandQueue,
    clReleaseCommandQueue,
    clGetCommandQueueInfo,
    clSetCommandQueueProperty,
    clSetDefaultDeviceCommandQueue,
    clFlush,
    clFinish,
];

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![clCreateCommandQueueWithPropertiesKHR];

/// The properties that a queue on the host may have.
pub const MODES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub fn modes(queue: &Queue) -> cl_command_queue_properties {
    let order = if queue.is_in_order() { 0 } else { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };
    order | if queue.is_profiled() { CL_QUEUE_PROFILING_ENABLE } else { 0 }
}

fn set_modes(queue: &Queue, modes: cl_command_queue_properties) {
    queue.configure(
        modes & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
        modes & CL_QUEUE_PROFILING_ENABLE != 0,
    );
}

fn new_queue(
    context: Arc<Context>,
    device: Handle<Device>,
    modes: cl_command_queue_properties,
    properties: Vec<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let device = device.get()?;
    ensure(context.has_device(&device), Error::InvalidDevice)?;
    ensure(modes & !MODES == 0, Error::InvalidValue)?;
    let queue = Queue::new(context, device, properties);
    set_modes(&queue, modes);
    Ok(queue)
}

/// Asking for a default queue where there is one gives that one.
fn new_device_queue(
    context: Arc<Context>,
    device: Handle<Device>,
    modes: cl_command_queue_properties,
    size: Option<u64>,
    properties: Vec<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let size = size.unwrap_or(DEVICE_QUEUE_BYTES.into());
    ensure(size <= DEVICE_QUEUE_BYTES.into(), Error::InvalidValue)?;
    ensure(modes & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0, Error::InvalidValue)?;
    let host_modes = modes & !(CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT);
    let queue = new_queue(context, device, host_modes, properties)?;
    queue.device_size.get_or_init(|| size as u32);
    if modes & CL_QUEUE_ON_DEVICE_DEFAULT != 0 {
        if let Some(existing) = queue.context.default_queues.get(&queue.device) {
            return Ok(existing);
        }
        queue.context.default_queues.set(&queue);
    }
    Ok(queue)
}

/// The properties that say where a queue is.
fn place(queue: &Arc<Queue>) -> cl_command_queue_properties {
    match queue.context.default_queues.get(&queue.device) {
        Some(default) if Arc::ptr_eq(&default, queue) => {
            CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT
        }
        _ => queue.device_size.get().map_or(0, |_| CL_QUEUE_ON_DEVICE),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    modes: cl_command_queue_properties,
    error_code: *mut cl_int,
) -> cl_command_queue {
    create(error_code, || new_queue(context.get()?, device, modes, Vec::new()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: *const cl_queue_properties,
    error_code: *mut cl_int,
) -> cl_command_queue {
    create(error_code, || {
        let context = context.get()?;
        let known = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(cl_queue_properties::from);
        let properties = Properties::read(properties, &known, Error::InvalidValue)?;
        let [modes, size] = known.map(|name| properties.get(name));
        let modes = modes.unwrap_or(0);
        if modes & CL_QUEUE_ON_DEVICE != 0 {
            return new_device_queue(context, device, modes, size, properties.0);
        }
        ensure(size.is_none(), Error::InvalidValue)?;
        new_queue(context, device, modes, properties.0)
    })
}

unsafe extern "C" fn clCreateCommandQueueWithPropertiesKHR(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: *const cl_queue_properties,
    error_code: *mut cl_int,
) -> cl_command_queue {
    clCreateCommandQueueWithProperties(context, device, properties, error_code)
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    queue.retain()
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    queue.release()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| {
        let (queue, answer) = (queue.get()?, Answer::new(capacity, value, size));
        match name {
            CL_QUEUE_CONTEXT => answer.object(&queue.context),
            CL_QUEUE_DEVICE => answer.object(&queue.device),
            CL_QUEUE_REFERENCE_COUNT => answer.value(queue.reference_count()),
            CL_QUEUE_PROPERTIES => answer.value(modes(&queue) | place(&queue)),
            CL_QUEUE_PROPERTIES_ARRAY => answer.array(&queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => {
                answer.object(queue.context.default_queues.get(&queue.device).as_ref())
            }
            CL_QUEUE_SIZE => {
                answer.value(*queue.device_size.get().ok_or(Error::InvalidCommandQueue)?)
            }
            _ => Err(Error::InvalidValue),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    changed: cl_command_queue_properties,
    enable: cl_bool,
    old_modes: *mut cl_command_queue_properties,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        ensure(changed & !MODES == 0, Error::InvalidValue)?;
        let old = modes(&queue);
        store(old_modes, old);
        set_modes(&queue, if enable == CL_FALSE { old & !changed } else { old | changed });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<Queue>,
) -> cl_int {
    status(|| {
        let (context, device) = (context.get()?, device.get()?);
        ensure(context.has_device(&device), Error::InvalidDevice)?;
        let queue = queue.get()?;
        let is_here = Arc::ptr_eq(&queue.context, &context) && Arc::ptr_eq(&queue.device, &device);
        ensure(is_here && queue.device_size.get().is_some(), Error::InvalidCommandQueue)?;
        context.default_queues.set(&queue);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().map(|queue| queue.flush()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().map(|queue| queue.finish()))
}
