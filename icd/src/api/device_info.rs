//! What the device says about itself. Features and limits follow from its profile.

use std::ffi::CString;

use ferrocl_compiler::spirv;
use ferrocl_device::capabilities::{self, Version};
use ferrocl_device::limits;
use ferrocl_device::profile::{Profile, offers};
use ferrocl_ir::abi;
use ferrocl_runtime::capacity;
use ferrocl_runtime::fork::Lazy;
use ferrocl_runtime::machine::{MACHINE, cache_line_bytes};
use ferrocl_runtime::memory::Shape;

use super::platform::{self, name_version, name_versions};
use super::prelude::*;
use super::{device, mutable_dispatch, queue};
use crate::handle::Platform;

pub const ENTRIES: &[Entry] = entries![clGetDeviceInfo];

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
    status("clGetDeviceInfo", device, || {
        identity(&device.get()?, name, Answer::new(name, capacity, value, size)?)
    })
}

/// `value` if the device offers the extension or feature, and otherwise zero.
fn with<T: Default>(capability: &str, value: T) -> T {
    if offers(capability) { value } else { T::default() }
}

fn named(name: &str, versions: &[Version]) -> Vec<cl_name_version> {
    versions.iter().map(|&version| name_version(name, version)).collect()
}

/// A count as queries give it.
fn count(limit: u64) -> cl_uint {
    limit.try_into().unwrap_or(cl_uint::MAX)
}

fn c_strings(texts: &[&str]) -> Vec<CString> {
    texts.iter().filter_map(|&text| CString::new(text).ok()).collect()
}

// Each function answers one group of queries, and passes the others on to the next.

fn identity(device: &Arc<Device>, name: cl_device_info, answer: Answer) -> Result<()> {
    let profile = profile::get();
    match name {
        CL_DEVICE_TYPE => answer.value::<cl_device_type>(profile.device_type),
        CL_DEVICE_NAME => {
            let imitated = profile.name.as_ref().map(|name| format!(" (as {name})"));
            answer.text(format!(
                "{} {}{}",
                platform::NAME,
                MACHINE.processor,
                imitated.unwrap_or_default()
            ))
        }
        CL_DEVICE_VENDOR => answer.text(platform::NAME),
        // We have none from Khronos, the processor's would select another driver's workarounds, and
        // clients take 0 for a fault. This is the PCI number that no vendor is given.
        CL_DEVICE_VENDOR_ID => answer.value::<cl_uint>(0xffff),
        CL_DEVICE_PLATFORM => answer.object(Platform::get()),
        CL_DEVICE_PROFILE => answer.text(platform::profile_text()),
        CL_DEVICE_VERSION => answer.text(platform::version_text(profile.version)),
        CL_DEVICE_NUMERIC_VERSION => answer.value::<cl_version>(profile.version.packed()),
        // Applications key their caches of binaries by this, and checks need the source's text.
        CL_DRIVER_VERSION
            if ferrocl_runtime::compiler::instrumentation(ferrocl_system::settings::get())
                .is_some() =>
        {
            answer.text(format!("{} (checked)", platform::RELEASE))
        }
        CL_DRIVER_VERSION => answer.text(platform::RELEASE),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer.text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => answer.text(platform::extension_text(&profile.extensions)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => answer.array(&name_versions(&profile.extensions)),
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
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => answer.value(device::affinity_domains(device)),
        CL_DEVICE_PARTITION_TYPE => answer.array(&device.partition),
        _ => compiler(profile, name, answer),
    }
}

/// An identifier that is the same wherever `subject` is.
fn uuid(subject: &str) -> [u8; 16] {
    let hash = blake3::derive_key(platform::NAME, subject.as_bytes());
    std::array::from_fn(|index| hash[index])
}

fn compiler(profile: &Profile, name: cl_device_info, answer: Answer) -> Result<()> {
    // Version 3.0 made features optional, and so does not include those before it.
    let complete_language = profile.language_before(3);
    let takes_spirv = !profile.spirv_versions.is_empty();
    let with_spirv = |texts: &'static [CString]| if takes_spirv { texts } else { &[] };
    match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => answer.boolean(true),
        CL_DEVICE_OPENCL_C_VERSION => {
            answer.text(format!("OpenCL C {complete_language} {}", platform::NAME))
        }
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => {
            answer.value::<cl_version>(complete_language.packed())
        }
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => {
            answer.value::<cl_version>(capabilities::CXX_VERSION.packed())
        }
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => answer.array(&named("OpenCL C", &profile.languages)),
        CL_DEVICE_OPENCL_C_FEATURES => answer.array(&name_versions(&profile.features)),
        CL_DEVICE_IL_VERSION => {
            let texts = profile.spirv_versions.iter().map(|version| format!("SPIR-V_{version}"));
            answer.text(texts.collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => answer.array(&named("SPIR-V", &profile.spirv_versions)),
        CL_DEVICE_SPIRV_CAPABILITIES if !takes_spirv => answer.array::<cl_uint>(&[]),
        CL_DEVICE_SPIRV_CAPABILITIES => {
            let known = spirv::CAPABILITIES.iter().copied();
            answer.array::<cl_uint>(&Vec::from_iter(
                known.filter(|&it| profile::spirv::allows(profile, it)),
            ))
        }
        CL_DEVICE_SPIRV_EXTENSIONS => {
            static NAMES: Lazy<Vec<CString>> = Lazy::new(|| c_strings(spirv::EXTENSIONS));
            answer.lasting_texts(with_spirv(&NAMES))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => {
            static NAMES: Lazy<Vec<CString>> = Lazy::new(|| c_strings(spirv::INSTRUCTION_SETS));
            answer.lasting_texts(with_spirv(&NAMES))
        }
        CL_DEVICE_BUILT_IN_KERNELS => answer.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => answer.array::<cl_name_version>(&[]),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer.value::<usize>(profile.limits.printf_bytes as usize),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            answer.boolean(offers("__opencl_c_generic_address_space"))
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            answer.boolean(offers("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            answer.value(profile.limits.variable_bytes as usize)
        }
        _ => arithmetic(profile, name, answer),
    }
}

fn arithmetic(profile: &Profile, name: cl_device_info, answer: Answer) -> Result<()> {
    let lanes = |bytes: cl_uint| (MACHINE.vector_bytes / bytes).min(16);
    let [half, single, double] = profile.float_configs;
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
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => answer.value::<cl_uint>(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => answer.value::<cl_uint>(with("cl_khr_fp64", 1)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => answer.value::<cl_uint>(with("cl_khr_fp16", 1)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => answer.value(lanes(1)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => answer.value(lanes(2)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => {
            answer.value(lanes(4))
        }
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => answer.value(lanes(8)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => answer.value(with("cl_khr_fp64", lanes(8))),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => answer.value(with("cl_khr_fp16", lanes(4))),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            answer.value(single & (FLOAT_CONFIG | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
        }
        CL_DEVICE_DOUBLE_FP_CONFIG => answer.value(with("cl_khr_fp64", double & FLOAT_CONFIG)),
        CL_DEVICE_HALF_FP_CONFIG if offers("cl_khr_fp16") => {
            answer.value(half & (CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer.value(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            let own = atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM;
            answer.value(own & profile.fences)
        }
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
        _ => execution(profile, name, answer),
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

fn execution(profile: &Profile, name: cl_device_info, answer: Answer) -> Result<()> {
    const CHILDREN: &str = "__opencl_c_device_enqueue";
    let limits = &profile.limits;
    match name {
        CL_DEVICE_EXECUTION_CAPABILITIES if profile.has_native_kernels => {
            answer.value(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL)
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => answer.value(CL_EXEC_KERNEL),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer.value::<cl_uint>(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer.value(limits.item_sizes.map(|size| size as usize)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer.value(limits.group_size as usize),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            answer.value(limits.group_multiple as usize)
        }
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => answer.boolean(profile.has_non_uniform_groups),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => answer.value(with(
            "__opencl_c_subgroups",
            count(limits.group_size)
                .div_ceil(profile.warps.map_or(abi::SUB_GROUP_SIZE, |it| it.size)),
        )),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            answer.boolean(offers("cl_khr_subgroups"))
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if offers("cl_intel_required_subgroup_size") => {
            answer.value::<[usize; 3]>([8, 16, 32])
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => answer.value(limits.parameter_bytes as usize),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer.value::<usize>(1),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer.boolean(true),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer.value(profile.queue_modes),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => answer.value(with(CHILDREN, queue::MODES)),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => answer
            .value(with(CHILDREN, CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => {
            answer.value(count(limits.device_queue_bytes))
        }
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => answer.value(count(limits.device_queues)),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => {
            answer.value(with(CHILDREN, limits::MAX_DEVICE_EVENTS as cl_uint / 2))
        }
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => answer.value(
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR
                | with(CHILDREN, CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR),
        ),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            answer.value(profile.queue_modes)
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => answer.value::<cl_bitfield>(0),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => answer.value(mutable_dispatch::FIELDS),
        _ => memory(profile, name, answer),
    }
}

fn memory(profile: &Profile, name: cl_device_info, answer: Answer) -> Result<()> {
    let limits = &profile.limits;
    match name {
        CL_DEVICE_ADDRESS_BITS => answer.value::<cl_uint>(usize::BITS),
        CL_DEVICE_GLOBAL_MEM_SIZE => answer.value::<cl_ulong>(capacity::memory_bytes()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer.value(capacity::allocation_bytes() as cl_ulong),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => {
            answer.value::<cl_device_mem_cache_type>(CL_READ_WRITE_CACHE)
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer.value::<cl_ulong>(MACHINE.cache_bytes),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer.value::<cl_uint>(cache_line_bytes()),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer.value(count(8 * limits.alignment_bytes)),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer.value(abi::ALIGN as cl_uint),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer.value::<cl_ulong>(limits.constant_bytes),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer.value(count(limits.constant_arguments)),
        CL_DEVICE_LOCAL_MEM_TYPE if profile.has_dedicated_local_memory => {
            answer.value::<cl_device_local_mem_type>(CL_LOCAL)
        }
        CL_DEVICE_LOCAL_MEM_TYPE => answer.value::<cl_device_local_mem_type>(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => answer.value::<cl_ulong>(limits.local_bytes),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => answer.boolean(false),
        CL_DEVICE_HOST_UNIFIED_MEMORY => answer.boolean(profile.has_unified_memory),
        CL_DEVICE_SVM_CAPABILITIES => {
            answer.value::<cl_device_svm_capabilities>(profile.shared_memory)
        }
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => answer.value::<cl_uint>(0),
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
            if profile.shared_memory & Profile::SYSTEM_MEMORY == 0 =>
        {
            answer.value::<cl_bitfield>(0)
        }
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
            answer.value(
                CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
            )
        }
        CL_DEVICE_PIPE_SUPPORT => answer.boolean(offers("__opencl_c_pipes")),
        CL_DEVICE_MAX_PIPE_ARGS => answer.value(count(limits.pipe_arguments)),
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => {
            answer.value::<cl_uint>(with("__opencl_c_pipes", 16))
        }
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => answer.value(count(limits.packet_bytes)),
        _ => images(profile, name, answer),
    }
}

fn images(profile: &Profile, name: cl_device_info, answer: Answer) -> Result<()> {
    let (limits, limit) = (&profile.limits, |shape: Shape, axis: usize| shape.limits()[axis]);
    match name {
        CL_DEVICE_IMAGE_SUPPORT => answer.boolean(offers("__opencl_c_images")),
        CL_DEVICE_MAX_SAMPLERS => answer.value(count(limits.samplers)),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => answer.value(count(limits.read_images)),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => answer.value(count(limits.write_images)),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => answer.value(count(limits.read_write_images)),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => answer.value(limit(Shape::Plane, 0)),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer.value(limit(Shape::Plane, 1)),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => answer.value(limit(Shape::Volume, 0)),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => answer.value(limit(Shape::Volume, 1)),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => answer.value(limit(Shape::Volume, 2)),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.value(limit(Shape::PlaneArray, 2)),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => {
            answer.value(limit(Shape::LineOnBuffer, 0).min(capacity::allocation_bytes() / 16))
        }
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT => answer.value(count(limits.pitch_alignment_pixels)),
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            answer.value(count(limits.image_alignment_pixels))
        }
        _ => answer.unknown(),
    }
}
