//! Finding and partitioning devices, and their clock.

use ferrocl_runtime::machine;

use super::platform::Platform;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clGetDeviceIDs,
    clCreateSubDevices,
    clRetainDevice,
    clReleaseDevice,
    clGetDeviceAndHostTimer,
    clGetHostTimer,
];

/// The device, if it is of one of these types.
pub fn of_type(types: cl_device_type) -> Result<&'static Arc<Device>> {
    const OURS: cl_device_type = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU;
    const KNOWN: cl_device_type =
        OURS | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    ensure(
        types == CL_DEVICE_TYPE_ALL || (types != 0 && types & !KNOWN == 0),
        Error::InvalidDeviceType,
    )?;
    ensure(types & OURS != 0, Error::DeviceNotFound)?;
    Ok(Device::root())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceIDs(
    platform: Handle<Platform>,
    types: cl_device_type,
    capacity: cl_uint,
    devices: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    status(|| {
        platform.check()?;
        ensure(
            if devices.is_null() { !count.is_null() } else { capacity > 0 },
            Error::InvalidValue,
        )?;
        store(count, 0);
        store_list(std::iter::once(of_type(types)?.handle()), capacity, devices, count);
        Ok(())
    })
}

/// The ways in which a device can be partitioned.
pub fn partitions(device: &Device) -> &'static [cl_device_partition_property] {
    if device.compute_units() > 1 {
        &[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS]
    } else {
        &[]
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSubDevices(
    device: Handle<Device>,
    properties: *const cl_device_partition_property,
    capacity: cl_uint,
    devices: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    status(|| {
        let device = device.get()?;
        ensure(
            !properties.is_null() && partitions(&device).contains(&*properties),
            Error::InvalidValue,
        )?;
        let words = (0..).map(|index| *properties.add(index));
        let mut partition: Vec<_> = words.take_while(|&word| word != 0).collect();
        let counts = match partition[..] {
            [CL_DEVICE_PARTITION_EQUALLY, each] if each > 0 => {
                ensure(each as usize != device.compute_units(), Error::DevicePartitionFailed)?;
                vec![each as usize; device.compute_units() / each as usize]
            }
            [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ ..] => {
                let counts = counts.iter().map(|&count| count as usize).collect();
                partition.push(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
                counts
            }
            _ => return Err(Error::InvalidValue),
        };
        partition.push(0);
        let parts = device.split(&counts, &partition)?;
        ensure(devices.is_null() || capacity as usize >= parts.len(), Error::InvalidValue)?;
        store_list(parts.into_iter().map(Object::into_handle), capacity, devices, count);
        Ok(())
    })
}

/// The root device is not counted.
fn is_root(device: Handle<Device>) -> bool {
    device.get().is_ok_and(|device| device.parent.is_none())
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    if is_root(device) { CL_SUCCESS } else { device.retain() }
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    if is_root(device) { CL_SUCCESS } else { device.release() }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    device_time: *mut cl_ulong,
    host_time: *mut cl_ulong,
) -> cl_int {
    status(|| {
        device.get()?;
        ensure(!device_time.is_null() && !host_time.is_null(), Error::InvalidValue)?;
        let now = machine::now();
        store(device_time, now);
        store(host_time, now);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetHostTimer(
    device: Handle<Device>,
    host_time: *mut cl_ulong,
) -> cl_int {
    clGetDeviceAndHostTimer(device, &mut 0, host_time)
}
