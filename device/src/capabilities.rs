//! The extensions, OpenCL C features and language versions that the device offers.
//!
//! Device queries and the front end's flags both derive from these tables, by way of the profile,
//! which may leave rows out. A row is added when its tests pass, and not before.

/// The version of an extension, a feature or a language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// The version as a `cl_version`.
    pub const fn packed(self) -> u32 {
        self.major << 22 | self.minor << 12 | self.patch
    }
}

/// Major and minor, as the specifications are named.
impl std::fmt::Display for Version {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// An extension or an optional feature of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Capability {
    pub name: &'static str,
    pub version: Version,
    /// Whether kernels see it, as a macro of the same name. If not, it is of the host API alone.
    pub is_macro: bool,
}

const fn language(name: &'static str) -> Capability {
    Capability { name, version: Version::new(1, 0, 0), is_macro: true }
}

const fn api(name: &'static str) -> Capability {
    Capability { is_macro: false, ..language(name) }
}

const fn feature(name: &'static str) -> Capability {
    Capability { version: Version::new(3, 0, 0), ..language(name) }
}

/// The version of OpenCL that the platform and the device report.
pub const OPENCL_VERSION: Version = Version::new(3, 1, 0);

/// The versions of OpenCL C that `-cl-std` accepts, oldest first.
pub const LANGUAGE_VERSIONS: &[Version] = &[
    Version::new(1, 0, 0),
    Version::new(1, 1, 0),
    Version::new(1, 2, 0),
    Version::new(2, 0, 0),
    Version::new(3, 0, 0),
    Version::new(3, 1, 0),
];

/// The version of C++ for OpenCL that `-cl-std=CLC++` means.
pub const CXX_VERSION: Version = Version::new(1, 0, 0);

/// The versions of SPIR-V that programs may be made from.
pub const SPIRV_VERSIONS: &[Version] = &[
    Version::new(1, 0, 0),
    Version::new(1, 1, 0),
    Version::new(1, 2, 0),
    Version::new(1, 3, 0),
    Version::new(1, 4, 0),
    Version::new(1, 5, 0),
    Version::new(1, 6, 0),
];

pub const EXTENSIONS: &[Capability] = &[
    Capability { version: Version::new(1, 0, 2), ..api("cl_ext_buffer_device_address") },
    api("cl_ext_cxx_for_opencl"),
    language("cl_ext_float_atomics"),
    api("cl_intel_global_variable_access"),
    language("cl_intel_required_subgroup_size"),
    language("cl_intel_subgroup_local_block_io"),
    language("cl_intel_subgroups"),
    language("cl_intel_subgroups_char"),
    language("cl_intel_subgroups_long"),
    language("cl_intel_subgroups_short"),
    Capability { version: Version::new(1, 1, 0), ..api("cl_intel_unified_shared_memory") },
    language("cl_khr_3d_image_writes"),
    language("cl_khr_async_work_group_copy_fence"),
    language("cl_khr_byte_addressable_store"),
    Capability { version: Version::new(0, 9, 8), ..api("cl_khr_command_buffer") },
    Capability { version: Version::new(0, 9, 5), ..api("cl_khr_command_buffer_mutable_dispatch") },
    api("cl_khr_create_command_queue"),
    language("cl_khr_depth_images"),
    api("cl_khr_device_uuid"),
    api("cl_khr_expect_assume"),
    language("cl_khr_extended_async_copies"),
    language("cl_khr_extended_bit_ops"),
    api("cl_khr_extended_versioning"),
    language("cl_khr_fp16"),
    language("cl_khr_fp64"),
    language("cl_khr_global_int32_base_atomics"),
    language("cl_khr_global_int32_extended_atomics"),
    api("cl_khr_icd"),
    api("cl_khr_il_program"),
    language("cl_khr_image2d_from_buffer"),
    language("cl_khr_int64_base_atomics"),
    language("cl_khr_int64_extended_atomics"),
    Capability { version: Version::new(2, 0, 0), ..language("cl_khr_integer_dot_product") },
    language("cl_khr_kernel_clock"),
    language("cl_khr_local_int32_base_atomics"),
    language("cl_khr_local_int32_extended_atomics"),
    api("cl_khr_spirv_linkonce_odr"),
    api("cl_khr_spirv_no_integer_wrap_decoration"),
    api("cl_khr_spirv_queries"),
    language("cl_khr_subgroup_ballot"),
    language("cl_khr_subgroup_clustered_reduce"),
    language("cl_khr_subgroup_extended_types"),
    language("cl_khr_subgroup_non_uniform_arithmetic"),
    language("cl_khr_subgroup_non_uniform_vote"),
    language("cl_khr_subgroup_rotate"),
    language("cl_khr_subgroup_shuffle"),
    language("cl_khr_subgroup_shuffle_relative"),
    language("cl_khr_subgroups"),
    api("cl_khr_suggested_local_work_size"),
    language("cl_khr_work_group_uniform_arithmetic"),
];

pub const FEATURES: &[Capability] = &[
    feature("__opencl_c_3d_image_writes"),
    feature("__opencl_c_atomic_order_acq_rel"),
    feature("__opencl_c_atomic_order_seq_cst"),
    feature("__opencl_c_atomic_scope_all_devices"),
    feature("__opencl_c_atomic_scope_device"),
    feature("__opencl_c_device_enqueue"),
    feature("__opencl_c_ext_fp16_global_atomic_add"),
    feature("__opencl_c_ext_fp16_global_atomic_load_store"),
    feature("__opencl_c_ext_fp16_global_atomic_min_max"),
    feature("__opencl_c_ext_fp16_local_atomic_add"),
    feature("__opencl_c_ext_fp16_local_atomic_load_store"),
    feature("__opencl_c_ext_fp16_local_atomic_min_max"),
    feature("__opencl_c_ext_fp32_global_atomic_add"),
    feature("__opencl_c_ext_fp32_global_atomic_min_max"),
    feature("__opencl_c_ext_fp32_local_atomic_add"),
    feature("__opencl_c_ext_fp32_local_atomic_min_max"),
    feature("__opencl_c_ext_fp64_global_atomic_add"),
    feature("__opencl_c_ext_fp64_global_atomic_min_max"),
    feature("__opencl_c_ext_fp64_local_atomic_add"),
    feature("__opencl_c_ext_fp64_local_atomic_min_max"),
    feature("__opencl_c_fp64"),
    feature("__opencl_c_generic_address_space"),
    feature("__opencl_c_images"),
    feature("__opencl_c_int64"),
    feature("__opencl_c_integer_dot_product_input_4x8bit"),
    feature("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    feature("__opencl_c_kernel_clock_scope_device"),
    feature("__opencl_c_kernel_clock_scope_sub_group"),
    feature("__opencl_c_kernel_clock_scope_work_group"),
    feature("__opencl_c_pipes"),
    feature("__opencl_c_program_scope_global_variables"),
    feature("__opencl_c_read_write_images"),
    feature("__opencl_c_subgroups"),
    feature("__opencl_c_work_group_collective_functions"),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_manual_lists_what_the_tables_do() {
        let manual = include_str!("../../docs/using/features.md");
        let rows = manual.lines().filter(|line| line.starts_with('|'));
        let names = rows.flat_map(|row| row.split('`').skip(1).step_by(2));
        let listed: BTreeSet<_> =
            names.filter(|name| name.starts_with("cl_") || name.starts_with("__opencl")).collect();
        assert_eq!(listed, EXTENSIONS.iter().chain(FEATURES).map(|it| it.name).collect());
    }
}
