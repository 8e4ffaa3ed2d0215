//! What the device says about itself. Optional features follow from the driver's tables.

use std::ffi::CString;
use std::sync::LazyLock;

use ferrocl_driver::capabilities::{
    EXTENSIONS, FEATURES, LANGUAGE_VERSIONS, OPENCL_VERSION, SPIRV_VERSIONS, Version, offers,
};
use ferrocl_driver::{limits, spirv};
use ferrocl_ir::abi;
use ferrocl_runtime::machine::{CACHE_LINE_BYTES, MACHINE};
use ferrocl_runtime::memory::Shape;

use super::platform::{self, Platform, name_version, name_versions};
use super::{device, mutable_dispatch, pipe, queue};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![clGetDeviceInfo];

/// The most images or samplers among a kernel's arguments.
const IMAGE_ARGUMENTS: cl_uint = 128;

// Of `cl_ext_float_atomics`, which `opencl-sys` lacks.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;

const FLOAT_CONFIG: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceInfo(
    device: Handle<Device>,
    name: cl_device_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| identity(&device.get()?, name, Answer::new(capacity, value, size)))
}

/// `value` if the device offers the extension or feature, and otherwise zero.
fn with<T: Default>(capability: &str, value: T) -> T {
    if offers(capability) { value } else { T::default() }
}

fn named(name: &str, versions: &[Version]) -> Vec<cl_name_version> {
    versions.iter().map(|&version| name_version(name, version)).collect()
}

/// The newest language before 3.0, which made features optional and so does not include the others.
fn complete_language() -> Version {
    let newest = LANGUAGE_VERSIONS.iter().rfind(|version| version.major < 3);
    newest.copied().unwrap_or(Version::new(1, 2, 0))
}

fn c_strings(texts: &[&str]) -> Vec<CString> {
    texts.iter().filter_map(|&text| CString::new(text).ok()).collect()
}

// Each function answers one group of queries, and passes the others on to the next.

fn identity(device: &Arc<Device>, name: cl_device_info, answer: Answer) -> Result<()> {
    match name {
        CL_DEVICE_TYPE => answer.value::<cl_device_type>(CL_DEVICE_TYPE_CPU),
        CL_DEVICE_NAME => answer.text(format!("{} {}", platform::NAME, MACHINE.processor)),
        CL_DEVICE_VENDOR => answer.text(platform::NAME),
        // We have none from Khronos, and the processor's would select another driver's workarounds.
        CL_DEVICE_VENDOR_ID => answer.value::<cl_uint>(0),
        CL_DEVICE_PLATFORM => answer.object(Platform::get()),
        CL_DEVICE_PROFILE => answer.text(platform::PROFILE),
        CL_DEVICE_VERSION => answer.text(platform::version_text()),
        CL_DEVICE_NUMERIC_VERSION => answer.value::<cl_version>(OPENCL_VERSION.packed()),
        CL_DRIVER_VERSION => answer.text(platform::RELEASE),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer.text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => answer.text(platform::extension_text()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => answer.array(&name_versions(EXTENSIONS)),
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE => answer.boolean(true),
        CL_DEVICE_UUID => answer.value(uuid(&MACHINE.processor)),
        CL_DRIVER_UUID => answer.value(uuid(platform::RELEASE)),
        CL_DEVICE_LUID_VALID => answer.boolean(false),
        CL_DEVICE_LUID => answer.value([0u8; 8]),
        CL_DEVICE_NODE_MASK => answer.value::<cl_uint>(0),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer.value::<cl_uint>(MACHINE.clock_megahertz),

        CL_DEVICE_MAX_COMPUTE_UNITS => answer.value(device.compute_units() as cl_uint),
        CL_DEVICE_PARENT_DEVICE => answer.object(device.parent.as_ref()),
        CL_DEVICE_REFERENCE_COUNT if device.parent.is_none() => answer.value::<cl_uint>(1),
        CL_DEVICE_REFERENCE_COUNT => answer.value(device.reference_count()),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => match device::partitions(device) {
            [] => answer.value::<cl_uint>(0),
            _ => answer.value(device.compute_units() as cl_uint),
        },
        CL_DEVICE_PARTITION_PROPERTIES => match device::partitions(device) {
            [] => answer.value::<cl_device_partition_property>(0),
            partitions => answer.array(partitions),
        },
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => answer.value::<cl_device_affinity_domain>(0),
        CL_DEVICE_PARTITION_TYPE => answer.array(&device.partition),
        _ => compiler(name, answer),
    }
}

/// An identifier that is the same wherever `subject` is.
fn uuid(subject: &str) -> [u8; 16] {
    let hash = blake3::derive_key(platform::NAME, subject.as_bytes());
    std::array::from_fn(|index| hash[index])
}

fn compiler(name: cl_device_info, answer: Answer) -> Result<()> {
    match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => answer.boolean(true),
        CL_DEVICE_OPENCL_C_VERSION => {
            let Version { major, minor, .. } = complete_language();
            answer.text(format!("OpenCL C {major}.{minor} {}", platform::NAME))
        }
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => {
            answer.value::<cl_version>(complete_language().packed())
        }
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => answer.array(&named("OpenCL C", LANGUAGE_VERSIONS)),
        CL_DEVICE_OPENCL_C_FEATURES => answer.array(&name_versions(FEATURES)),
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT if offers("cl_ext_cxx_for_opencl") => {
            answer.value::<cl_version>(Version::new(1, 0, 0).packed())
        }
        CL_DEVICE_IL_VERSION => {
            let text = |version: &Version| format!("SPIR-V_{}.{}", version.major, version.minor);
            answer.text(SPIRV_VERSIONS.iter().map(text).collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => answer.array(&named("SPIR-V", SPIRV_VERSIONS)),
        CL_DEVICE_SPIRV_CAPABILITIES => answer.array::<cl_uint>(spirv::CAPABILITIES),
        CL_DEVICE_SPIRV_EXTENSIONS => {
            static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| c_strings(spirv::EXTENSIONS));
            answer.lasting_texts(&NAMES)
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => {
            static NAMES: LazyLock<Vec<CString>> =
                LazyLock::new(|| c_strings(spirv::INSTRUCTION_SETS));
            answer.lasting_texts(&NAMES)
        }
        CL_DEVICE_BUILT_IN_KERNELS => answer.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => answer.array::<cl_name_version>(&[]),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer.value::<usize>(ferrocl_host::PRINTF_BUFFER_BYTES),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            answer.boolean(offers("__opencl_c_generic_address_space"))
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            answer.boolean(offers("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            answer.value(with(
                "__opencl_c_program_scope_global_variables",
                limits::MAX_GLOBAL_VARIABLE_BYTES as usize,
            ))
        }
        _ => arithmetic(name, answer),
    }
}

fn arithmetic(name: cl_device_info, answer: Answer) -> Result<()> {
    let lanes = |bytes: cl_uint| (MACHINE.vector_bytes / bytes).min(16);
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | with("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | with("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
        | with("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | with("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
    match name {
        // Scalar code is best, as the compiler vectorises across work-items.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => answer.value::<cl_uint>(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => answer.value::<cl_uint>(with("cl_khr_fp16", 1)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => answer.value(lanes(1)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => answer.value(lanes(2)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => {
            answer.value(lanes(4))
        }
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            answer.value(lanes(8))
        }
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => answer.value(with("cl_khr_fp16", lanes(4))),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            answer.value(FLOAT_CONFIG | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        CL_DEVICE_DOUBLE_FP_CONFIG => answer.value(FLOAT_CONFIG),
        CL_DEVICE_HALF_FP_CONFIG if offers("cl_khr_fp16") => {
            answer.value(CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA)
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer.value(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => answer
            .value(atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if offers("cl_ext_float_atomics") => {
            answer.value(float_atomics("fp16"))
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT if offers("cl_ext_float_atomics") => {
            answer.value(float_atomics("fp32"))
        }
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if offers("cl_ext_float_atomics") => {
            answer.value(float_atomics("fp64"))
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => answer.value(
            with(
                "__opencl_c_integer_dot_product_input_4x8bit",
                CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR,
            ) | with(
                "__opencl_c_integer_dot_product_input_4x8bit_packed",
                CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
            ),
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            answer.value([CL_FALSE; 6])
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if offers("cl_khr_kernel_clock") => answer.value(
            with("__opencl_c_kernel_clock_scope_device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR)
                | with(
                    "__opencl_c_kernel_clock_scope_work_group",
                    CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR,
                )
                | with(
                    "__opencl_c_kernel_clock_scope_sub_group",
                    CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
                ),
        ),
        _ => execution(name, answer),
    }
}

/// The atomic operations on a floating-point type. Those on local memory are the upper half.
fn float_atomics(precision: &str) -> cl_bitfield {
    let operations = [("load_store", 1), ("add", 2), ("min_max", 4)];
    let bits = |(operation, bit): (&str, cl_bitfield)| {
        let offered =
            |space| with(&format!("__opencl_c_ext_{precision}_{space}_atomic_{operation}"), bit);
        offered("global") | offered("local") << 16
    };
    operations.into_iter().map(bits).sum()
}

fn execution(name: cl_device_info, answer: Answer) -> Result<()> {
    match name {
        CL_DEVICE_EXECUTION_CAPABILITIES => answer.value(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer.value::<cl_uint>(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer.value([limits::MAX_GROUP_SIZE as usize; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer.value(limits::MAX_GROUP_SIZE as usize),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            answer.value(limits::PREFERRED_GROUP_MULTIPLE as usize)
        }
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => answer.boolean(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            answer.value(with("__opencl_c_subgroups", limits::MAX_SUB_GROUPS as cl_uint))
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            answer.boolean(offers("cl_khr_subgroups"))
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if offers("cl_intel_required_subgroup_size") => {
            answer.value::<[usize; 3]>([8, 16, 32])
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => answer.value(limits::MAX_PARAMETER_BYTES as usize),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer.value::<usize>(1),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer.boolean(true),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer.value(queue::MODES),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => answer.value(queue::MODES),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            answer.value(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => {
            answer.value(limits::DEVICE_QUEUE_BYTES)
        }
        // More can be made, and would gain nothing.
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => answer.value::<cl_uint>(16),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => answer.value(limits::MAX_DEVICE_EVENTS as cl_uint / 2),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => answer.value(
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
        ),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => answer.value(queue::MODES),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => answer.value::<cl_bitfield>(0),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => answer.value(mutable_dispatch::FIELDS),
        _ => memory(name, answer),
    }
}

fn memory(name: cl_device_info, answer: Answer) -> Result<()> {
    match name {
        CL_DEVICE_ADDRESS_BITS => answer.value::<cl_uint>(usize::BITS),
        CL_DEVICE_GLOBAL_MEM_SIZE => answer.value::<cl_ulong>(MACHINE.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer.value(MACHINE.largest_allocation() as cl_ulong),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => {
            answer.value::<cl_device_mem_cache_type>(CL_READ_WRITE_CACHE)
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer.value::<cl_ulong>(MACHINE.cache_bytes),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer.value::<cl_uint>(CACHE_LINE_BYTES),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer.value(8 * abi::ALIGN as cl_uint),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer.value(abi::ALIGN as cl_uint),
        // Nothing enforces these two. Clients fill all that they are offered.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer.value::<cl_ulong>(1 << 20),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer.value::<cl_uint>(64),
        CL_DEVICE_LOCAL_MEM_TYPE => answer.value::<cl_device_local_mem_type>(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => answer.value::<cl_ulong>(limits::LOCAL_MEMORY_BYTES),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => answer.boolean(false),
        CL_DEVICE_HOST_UNIFIED_MEMORY => answer.boolean(true),
        CL_DEVICE_SVM_CAPABILITIES => answer.value(
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
                | CL_DEVICE_SVM_ATOMICS,
        ),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => answer.value::<cl_uint>(0),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
            answer.value(
                CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
            )
        }
        CL_DEVICE_PIPE_SUPPORT => answer.boolean(offers("__opencl_c_pipes")),
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => {
            answer.value::<cl_uint>(with("__opencl_c_pipes", 16))
        }
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => {
            answer.value::<cl_uint>(with("__opencl_c_pipes", pipe::MAX_PACKET_BYTES))
        }
        _ => images(name, answer),
    }
}

fn images(name: cl_device_info, answer: Answer) -> Result<()> {
    let limit = |shape: Shape, axis: usize| with("__opencl_c_images", shape.limits()[axis]);
    match name {
        CL_DEVICE_IMAGE_SUPPORT => answer.boolean(offers("__opencl_c_images")),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_SAMPLERS => {
            answer.value(with("__opencl_c_images", IMAGE_ARGUMENTS))
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            answer.value(with("__opencl_c_read_write_images", IMAGE_ARGUMENTS))
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH => answer.value(limit(Shape::Plane, 0)),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer.value(limit(Shape::Plane, 1)),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => answer.value(limit(Shape::Volume, 0)),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => answer.value(limit(Shape::Volume, 1)),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => answer.value(limit(Shape::Volume, 2)),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.value(limit(Shape::PlaneArray, 2)),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => {
            answer.value(limit(Shape::LineOnBuffer, 0).min(MACHINE.largest_allocation() / 16))
        }
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            answer.value::<cl_uint>(with("cl_khr_image2d_from_buffer", 1))
        }
        _ => Err(Error::InvalidValue),
    }
}
