//! The extensions and features that Ferrocl and a profile's device both have.

use std::collections::BTreeSet;

use super::clinfo::{Answer, Result, Section};
use crate::capabilities::{Capability, EXTENSIONS, FEATURES, Version};

/// A capability whose name starts with the first text is left out without the second. Clang
/// refuses a set that breaks some of these rules.
const NEEDS: &[(&str, &str)] = &[
    ("__opencl_c_3d_image_writes", "__opencl_c_images"),
    ("__opencl_c_3d_image_writes", "cl_khr_3d_image_writes"),
    ("__opencl_c_device_enqueue", "__opencl_c_generic_address_space"),
    ("__opencl_c_device_enqueue", "__opencl_c_program_scope_global_variables"),
    ("__opencl_c_ext_fp", "cl_ext_float_atomics"),
    ("__opencl_c_ext_fp16", "cl_khr_fp16"),
    ("__opencl_c_ext_fp64", "cl_khr_fp64"),
    ("__opencl_c_fp64", "cl_khr_fp64"),
    ("__opencl_c_integer_dot_product", "cl_khr_integer_dot_product"),
    ("__opencl_c_kernel_clock", "cl_khr_kernel_clock"),
    ("__opencl_c_pipes", "__opencl_c_generic_address_space"),
    ("__opencl_c_read_write_images", "__opencl_c_images"),
    ("cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"),
    ("cl_khr_command_buffer_", "cl_khr_command_buffer"),
    ("cl_khr_depth_images", "__opencl_c_images"),
    ("cl_khr_fp64", "__opencl_c_fp64"),
    ("cl_khr_image2d_from_buffer", "__opencl_c_images"),
];

/// Features that a query of the API shows too, as a number above zero or as `CL_TRUE`.
const QUERIES: &[(&str, &str)] = &[
    ("__opencl_c_device_enqueue", "CL_DEVICE_MAX_ON_DEVICE_QUEUES"),
    ("__opencl_c_generic_address_space", "CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT"),
    ("__opencl_c_images", "CL_DEVICE_IMAGE_SUPPORT"),
    ("__opencl_c_pipes", "CL_DEVICE_MAX_PIPE_ARGS"),
    ("__opencl_c_pipes", "CL_DEVICE_PIPE_SUPPORT"),
    ("__opencl_c_program_scope_global_variables", "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE"),
    ("__opencl_c_read_write_images", "CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS"),
    ("__opencl_c_subgroups", "CL_DEVICE_MAX_NUM_SUB_GROUPS"),
    (
        "__opencl_c_work_group_collective_functions",
        "CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT",
    ),
];

/// The starts of the names of what OpenCL C 2.0 requires.
const OF_VERSION_2: &[&str] = &[
    "__opencl_c_atomic_",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

/// What the device's queries say of a feature, if they say anything.
fn queried(device: &Section, feature: &str) -> Result<Option<bool>> {
    let rows = QUERIES.iter().filter(|row| row.0 == feature);
    let is_on = |answer: &Answer| answer.numbers().map(|[count]| count > 0).or(answer.boolean());
    let answers: Vec<_> =
        rows.filter_map(|row| device.get(row.1)).map(is_on).collect::<Result<_>>()?;
    Ok(answers.into_iter().reduce(|all, one| all && one))
}

/// What the queries of `cl_ext_float_atomics` say of one of its features, if they say anything.
fn float_atomic(device: &Section, feature: &str) -> Result<Option<bool>> {
    const OPERATIONS: [&str; 3] = ["LOAD_STORE", "ADD", "MIN_MAX"];
    const LOCAL_SHIFT: usize = 16;
    let precisions = [("fp16", "HALF"), ("fp32", "SINGLE"), ("fp64", "DOUBLE")];
    let is_its = |it: &&(&str, &str)| feature.starts_with(&format!("__opencl_c_ext_{}_", it.0));
    let query = precisions
        .iter()
        .find(is_its)
        .map(|it| format!("CL_DEVICE_{}_FP_ATOMIC_CAPABILITIES_EXT", it.1));
    let Some(answer) = query.and_then(|query| device.get(&query)) else { return Ok(None) };
    let (mut bits, mut own) = (answer.bits(&[])?, 0);
    for (space, shift) in [("GLOBAL", 0), ("LOCAL", LOCAL_SHIFT)] {
        for (index, operation) in OPERATIONS.iter().enumerate() {
            // The headers and clinfo start these names differently.
            let is_listed = answer.text.contains(&format!("_{space}_FP_ATOMIC_{operation}"));
            bits |= u64::from(is_listed) << (shift + index);
            own |=
                u64::from(feature.to_uppercase().ends_with(&format!("{space}_ATOMIC_{operation}")))
                    << (shift + index);
        }
    }
    // clinfo may show only the bits for global memory. The list of features then decides the rest.
    Ok((own >> LOCAL_SHIFT == 0 || bits >> LOCAL_SHIFT != 0).then_some(bits & own != 0))
}

/// Whether a device that has no list of features has this one, as far as [`NEEDS`] allows.
fn is_implied(feature: &str, listed: &BTreeSet<&str>, language: Version) -> bool {
    match feature {
        "__opencl_c_3d_image_writes" | "__opencl_c_fp64" | "__opencl_c_int64" => true,
        "__opencl_c_subgroups" => listed.contains("cl_khr_subgroups"),
        _ => language.major == 2 && OF_VERSION_2.iter().any(|start| feature.starts_with(start)),
    }
}

/// The extensions and the features. `language` is the answer to `CL_DEVICE_OPENCL_C_VERSION`.
pub fn common(device: &Section, language: Version) -> Result<[Vec<Capability>; 2]> {
    let mut listed: BTreeSet<_> = device.require("CL_DEVICE_EXTENSIONS")?.names().collect();
    let features = device.get("CL_DEVICE_OPENCL_C_FEATURES");
    listed.extend(features.iter().flat_map(|list| list.names()));
    for Capability { name, .. } in FEATURES {
        let has = match (features, queried(device, name)?) {
            _ if let Some(has) = float_atomic(device, name)? => has,
            (Some(_), answer) => listed.contains(name) && answer != Some(false),
            (None, Some(answer)) => answer,
            (None, None) => is_implied(name, &listed, language),
        };
        _ = if has { listed.insert(name) } else { listed.remove(name) };
    }
    loop {
        let unmet: Vec<_> = NEEDS.iter().filter(|(_, need)| !listed.contains(need)).collect();
        let before = listed.len();
        listed.retain(|name| !unmet.iter().any(|(start, _)| name.starts_with(start)));
        if listed.len() == before {
            break;
        }
    }
    let both =
        |own: &[Capability]| own.iter().filter(|it| listed.contains(it.name)).copied().collect();
    Ok([both(EXTENSIONS), both(FEATURES)])
}
