//! Finding and partitioning devices, and their clock.

use std::sync::Arc;

use ferrocl_runtime::machine;
use ferrocl_runtime::machine::Domain;

use super::prelude::*;
use crate::handle::Platform;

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
    status("clGetDeviceIDs", platform, || {
        platform.check()?;
        check_room("devices", capacity, devices, count)?;
        store(count, 0);
        store_list(std::iter::once(of_type(types)?.handle()), capacity, devices, count);
        Ok(())
    })
}

/// The ways in which a device can be partitioned.
pub fn partitions(device: &Device) -> &'static [cl_device_partition_property] {
    const ALL: &[cl_device_partition_property] = &[
        CL_DEVICE_PARTITION_EQUALLY,
        CL_DEVICE_PARTITION_BY_COUNTS,
        CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
    ];
    if device.compute_units() == 1 || !profile::get().has_sub_devices {
        return &[];
    }
    if device.domains().is_empty() { &ALL[..2] } else { ALL }
}

fn domain_bit(domain: Domain) -> cl_device_affinity_domain {
    match domain {
        Domain::Node => CL_DEVICE_AFFINITY_DOMAIN_NUMA,
        Domain::Cache(4) => CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
        Domain::Cache(3) => CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
        Domain::Cache(2) => CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
        Domain::Cache(_) => CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
    }
}

/// `CL_DEVICE_PARTITION_AFFINITY_DOMAIN`.
pub fn affinity_domains(device: &Device) -> cl_device_affinity_domain {
    if !partitions(device).contains(&CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN) {
        return 0;
    }
    let bits = device.domains().iter().map(|&domain| domain_bit(domain));
    bits.fold(CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE, |all, bit| all | bit)
}

/// The sub-devices that a list of properties, without its final zero, asks for.
fn split(
    device: &Arc<Device>,
    properties: &[cl_device_partition_property],
) -> Result<Vec<Arc<Device>>> {
    let ended = |ends: &[cl_device_partition_property]| [properties, ends].concat();
    match *properties {
        [CL_DEVICE_PARTITION_EQUALLY, each] if each > 0 => {
            ensure!(
                each as usize != device.compute_units(),
                DevicePartitionFailed,
                "properties asks for parts as large as in_device, of {each} compute units"
            );
            device.split(&vec![each as usize; device.compute_units() / each as usize], &ended(&[0]))
        }
        [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ ..] => {
            let counts: Vec<_> = counts.iter().map(|&count| count as usize).collect();
            device.split(&counts, &ended(&[CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0]))
        }
        [kind @ CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, wanted] => {
            let is_wanted = |&&domain: &&Domain| {
                [domain_bit(domain), CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE]
                    .contains(&(wanted as _))
            };
            let &domain = device.domains().iter().find(is_wanted).ok_or_else(|| {
                error!(
                    InvalidValue,
                    "properties[1] ({wanted:#x}) is not one of CL_DEVICE_PARTITION_AFFINITY_DOMAIN"
                )
            })?;
            // A sub-device reports the domain that was used, also where the next one was asked for.
            Ok(device.split_by(domain, &[kind, domain_bit(domain) as _, 0]))
        }
        _ => Err(error!(InvalidValue, "properties {properties:?} gives no one value above 0")),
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
    status("clCreateSubDevices", device, || {
        let device = device.named("in_device")?;
        ensure!(!properties.is_null(), InvalidValue, "properties is NULL");
        ensure!(
            partitions(&device).contains(&*properties),
            InvalidValue,
            "properties[0] ({:#x}) is not among CL_DEVICE_PARTITION_PROPERTIES",
            *properties
        );
        let words = (0..).map(|index| *properties.add(index));
        let parts = split(&device, &Vec::from_iter(words.take_while(|&word| word != 0)))?;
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
    status("clRetainDevice", device, || if is_root(device) { Ok(()) } else { device.retain() })
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    status("clReleaseDevice", device, || if is_root(device) { Ok(()) } else { device.release() })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    device_time: *mut cl_ulong,
    host_time: *mut cl_ulong,
) -> cl_int {
    status("clGetDeviceAndHostTimer", device, || {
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
    status("clGetHostTimer", device, || store_host_time(device, host_time).map(drop))
}
