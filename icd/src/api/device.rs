//! Finding and partitioning devices, and their clock.

use ferrocl_runtime::machine;

use crate::handle::Platform;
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
    const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    ensure!(
        types == CL_DEVICE_TYPE_ALL || (types != 0 && types & !KNOWN == 0),
        InvalidDeviceType,
        "device_type ({types:#x}) is not a set of device types"
    );
    if !profile::has_device() {
        return Err(error!(DeviceNotFound, "a setting is wrong, so there is no device").blameless());
    }
    if types & (CL_DEVICE_TYPE_DEFAULT | profile::get().device_type) == 0 {
        let error =
            error!(DeviceNotFound, "no device has device_type {types:#x}; see FERROCL_PROFILE");
        return Err(error.blameless());
    }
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
    status(platform, || {
        platform.check()?;
        check_room("devices", capacity, devices, count)?;
        store(count, 0);
        store_list(std::iter::once(of_type(types)?.handle()), capacity, devices, count);
        Ok(())
    })
}

/// The ways in which a device can be partitioned.
pub fn partitions(device: &Device) -> &'static [cl_device_partition_property] {
    if device.compute_units() > 1 && profile::get().has_sub_devices {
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
    status(device, || {
        let device = device.named("in_device")?;
        ensure!(!properties.is_null(), InvalidValue, "properties is NULL");
        ensure!(
            partitions(&device).contains(&*properties),
            InvalidValue,
            "properties[0] ({:#x}) is not among CL_DEVICE_PARTITION_PROPERTIES",
            *properties
        );
        let words = (0..).map(|index| *properties.add(index));
        let mut partition: Vec<_> = words.take_while(|&word| word != 0).collect();
        let counts = match partition[..] {
            [CL_DEVICE_PARTITION_EQUALLY, each] if each > 0 => {
                ensure!(
                    each as usize != device.compute_units(),
                    DevicePartitionFailed,
                    "properties asks for parts as large as in_device, of {each} compute units"
                );
                vec![each as usize; device.compute_units() / each as usize]
            }
            [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ ..] => {
                let counts = counts.iter().map(|&count| count as usize).collect();
                partition.push(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
                counts
            }
            _ => {
                return Err(error!(
                    InvalidValue,
                    "properties {partition:?} gives no one size above 0"
                ));
            }
        };
        partition.push(0);
        let parts = device.split(&counts, &partition)?;
        ensure!(
            devices.is_null() || capacity as usize >= parts.len(),
            InvalidValue,
            "num_devices ({capacity}) is less than the {} parts",
            parts.len()
        );
        store_list(parts.into_iter().map(Object::into_handle), capacity, devices, count);
        Ok(())
    })
}

/// Gives the time on the clock that host and device share, and returns it.
unsafe fn store_host_time(device: Handle<Device>, host_time: *mut cl_ulong) -> Result<cl_ulong> {
    device.get()?;
    ensure!(!host_time.is_null(), InvalidValue, "host_timestamp is NULL");
    let now = machine::now();
    store(host_time, now);
    Ok(now)
}

/// The root device is not counted.
fn is_root(device: Handle<Device>) -> bool {
    device.find().is_some_and(|device| device.parent.is_none())
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    status(device, || if is_root(device) { Ok(()) } else { device.retain() })
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    status(device, || if is_root(device) { Ok(()) } else { device.release() })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    device_time: *mut cl_ulong,
    host_time: *mut cl_ulong,
) -> cl_int {
    status(device, || {
        let now = store_host_time(device, host_time)?;
        ensure!(!device_time.is_null(), InvalidValue, "device_timestamp is NULL");
        store(device_time, now);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetHostTimer(
    device: Handle<Device>,
    host_time: *mut cl_ulong,
) -> cl_int {
    status(device, || store_host_time(device, host_time).map(drop))
}
