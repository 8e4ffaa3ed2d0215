//! Command queues.

use super::prelude::*;
use crate::submission::check_on_host;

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

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clCreateCommandQueueWithPropertiesKHR as clCreateCommandQueueWithPropertiesKHR_t
];

/// The properties that say how a queue runs its commands.
pub const MODES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

fn modes(queue: &Queue) -> cl_command_queue_properties {
    let order = if queue.is_in_order() { 0 } else { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };
    order | if queue.is_profiled() { CL_QUEUE_PROFILING_ENABLE } else { 0 }
}

fn set_modes(queue: &Queue, modes: cl_command_queue_properties) {
    queue.configure(
        modes & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
        modes & CL_QUEUE_PROFILING_ENABLE != 0,
    );
}

/// Checks that `modes` are modes, and among those that the device has for this kind of queue.
fn check_modes(
    modes: cl_command_queue_properties,
    offered: cl_command_queue_properties,
) -> Result<()> {
    ensure!(
        modes & !MODES == 0,
        InvalidValue,
        "properties has the bits {:#x}, which this queue cannot have",
        modes & !MODES
    );
    ensure!(
        modes & !offered == 0,
        InvalidQueueProperties,
        "properties ({modes:#x}) has more than CL_DEVICE_QUEUE_ON_HOST_PROPERTIES ({offered:#x})"
    );
    Ok(())
}

impl Handle<Device> {
    /// The device, which must be one of `context`.
    pub fn get_in(self, context: &Context) -> Result<Arc<Device>> {
        let device = self.get()?;
        ensure!(context.has_device(&device), InvalidDevice, "device is not one of the context's");
        Ok(device)
    }
}

fn new_host_queue(
    context: Arc<Context>,
    device: Handle<Device>,
    modes: cl_command_queue_properties,
    properties: Vec<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let device = device.get_in(&context)?;
    check_modes(modes, profile::get().queue_modes)?;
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
    let (device, profile) = (device.get_in(&context)?, profile::get());
    ensure!(
        profile.offers("__opencl_c_device_enqueue"),
        InvalidQueueProperties,
        "properties has CL_QUEUE_ON_DEVICE, and the device has no queues of its own"
    );
    let limit = profile.limits.device_queue_bytes;
    let size = size.unwrap_or(limit);
    ensure!(
        size <= limit,
        InvalidValue,
        "CL_QUEUE_SIZE ({size}) is more than CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE ({limit})"
    );
    ensure!(
        modes & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        InvalidValue,
        "properties has CL_QUEUE_ON_DEVICE without CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
    );
    check_modes(modes & !(CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT), MODES)?;
    let is_default = modes & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
    if let Some(existing) = Queue::default_on(&context, &device).filter(|_| is_default) {
        return Ok(existing);
    }
    let limit = profile.limits.device_queues;
    ensure!(
        !profile.imitates() || (context.queues.on_device() as u64) < limit,
        OutOfResources,
        "context already has CL_DEVICE_MAX_ON_DEVICE_QUEUES ({limit}) queues on the device"
    );
    let queue = Queue::new(context, device, properties);
    set_modes(&queue, modes);
    queue.device_size.get_or_init(|| size as u32);
    if is_default {
        queue.make_default();
    }
    Ok(queue)
}

unsafe fn new_queue(
    context: Arc<Context>,
    device: Handle<Device>,
    properties: *const cl_queue_properties,
) -> Result<Arc<Queue>> {
    let known = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(cl_queue_properties::from);
    let properties = Properties::read(properties, &known, Code::InvalidValue)?;
    let [modes, size] = known.map(|name| properties.get(name));
    let modes = modes.unwrap_or(0);
    if modes & CL_QUEUE_ON_DEVICE != 0 {
        return new_device_queue(context, device, modes, size, properties.0);
    }
    ensure!(
        size.is_none(),
        InvalidValue,
        "properties has CL_QUEUE_SIZE without CL_QUEUE_ON_DEVICE"
    );
    new_host_queue(context, device, modes, properties.0)
}

fn on_host(queue: Handle<Queue>) -> Result<Arc<Queue>> {
    let queue = queue.get()?;
    check_on_host(&queue).map(|()| queue)
}

/// The properties that say where a queue is.
fn place(queue: &Arc<Queue>) -> cl_command_queue_properties {
    match Queue::default_on(&queue.context, &queue.device) {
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
    create("clCreateCommandQueue", context, error_code, || {
        new_host_queue(context.get()?, device, modes, Vec::new())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: *const cl_queue_properties,
    error_code: *mut cl_int,
) -> cl_command_queue {
    create("clCreateCommandQueueWithProperties", context, error_code, || {
        new_queue(context.get()?, device, properties)
    })
}

unsafe extern "C" fn clCreateCommandQueueWithPropertiesKHR(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: *const cl_queue_properties,
    error_code: *mut cl_int,
) -> cl_command_queue {
    create("clCreateCommandQueueWithPropertiesKHR", context, error_code, || {
        new_queue(context.get()?, device, properties)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    status("clRetainCommandQueue", queue, || queue.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    status("clReleaseCommandQueue", queue, || queue.release_then(|queue| queue.flush()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetCommandQueueInfo", queue, || {
        let (queue, answer) = (queue.get()?, Answer::new(name, capacity, value, size)?);
        match name {
            CL_QUEUE_CONTEXT => answer.object(&queue.context),
            CL_QUEUE_DEVICE => answer.object(&queue.device),
            CL_QUEUE_REFERENCE_COUNT => answer.value(queue.reference_count()),
            CL_QUEUE_PROPERTIES => answer.value(modes(&queue) | place(&queue)),
            CL_QUEUE_PROPERTIES_ARRAY => answer.array(&queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => {
                answer.object(Queue::default_on(&queue.context, &queue.device).as_ref())
            }
            CL_QUEUE_SIZE => {
                let on_host =
                    || error!(InvalidCommandQueue, "command_queue is on the host, and has no size");
                answer.value(*queue.device_size.get().ok_or_else(|| on_host().blameless())?)
            }
            _ => answer.unknown(),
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
    status("clSetCommandQueueProperty", queue, || {
        let queue = queue.get()?;
        check_modes(changed, if enable == CL_FALSE { MODES } else { profile::get().queue_modes })?;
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
    status("clSetDefaultDeviceCommandQueue", context, || {
        let context = context.get()?;
        let (device, queue) = (device.get_in(&context)?, queue.get()?);
        let is_here = Arc::ptr_eq(&queue.context, &context) && Arc::ptr_eq(&queue.device, &device);
        ensure!(is_here, InvalidCommandQueue, "command_queue is of another context or device");
        ensure!(
            queue.device_size.get().is_some(),
            InvalidCommandQueue,
            "command_queue is on the host"
        );
        queue.make_default();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    status("clFlush", queue, || on_host(queue).map(|queue| queue.flush()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    status("clFinish", queue, || on_host(queue)?.finish())
}
