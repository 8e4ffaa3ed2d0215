//! The functions and queries that an imitated device lacks, for its version or its extensions.

use ferrocl_device::capabilities::Version;
use ferrocl_device::profile::{self, Profile};
use ferrocl_runtime::{Code, Result, ensure};
use opencl_sys::*;

#[derive(Clone, Copy)]
enum Need {
    PlatformOf(u32, u32),
    DeviceOf(u32, u32),
    /// An extension or a feature.
    Named(&'static str),
    /// A version of the device, or the extension that it took in.
    Either(u32, u32, &'static str),
    /// What a query shows, and the words for it.
    Property(&'static str, fn(&Profile) -> bool),
}

use Need::{DeviceOf, Either, Named, PlatformOf, Property};

const IMAGES: Need = Named("__opencl_c_images");
const SHARED_MEMORY: Need = Property("shared virtual memory", |it| it.shared_memory != 0);
const SPIRV: Need = Property("SPIR-V", |it| !it.spirv_versions.is_empty());
const COMMAND_BUFFERS: Need = Named("cl_khr_command_buffer");
const MUTABLE_DISPATCH: Need = Named("cl_khr_command_buffer_mutable_dispatch");
const UNIFIED_MEMORY: Need = Named("cl_intel_unified_shared_memory");
const BUFFER_ADDRESSES: Need = Named("cl_ext_buffer_device_address");

fn of_function(name: &str) -> &'static [Need] {
    match name {
        "clCreateImage2D" | "clCreateImage3D" | "clCreateSampler" => &[IMAGES],
        "clCreateImage" | "clEnqueueFillImage" => &[PlatformOf(1, 2), IMAGES],
        "clCompileProgram"
        | "clCreateProgramWithBuiltInKernels"
        | "clCreateSubDevices"
        | "clEnqueueBarrierWithWaitList"
        | "clEnqueueFillBuffer"
        | "clEnqueueMarkerWithWaitList"
        | "clEnqueueMigrateMemObjects"
        | "clGetKernelArgInfo"
        | "clLinkProgram"
        | "clUnloadPlatformCompiler" => &[PlatformOf(1, 2)],
        "clCreateCommandQueueWithProperties" => &[PlatformOf(2, 0)],
        "clCreateSamplerWithProperties" => &[PlatformOf(2, 0), IMAGES],
        "clCreatePipe" => &[Named("__opencl_c_pipes")],
        "clCloneKernel" => &[PlatformOf(2, 1)],
        "clCreateProgramWithIL" => &[PlatformOf(2, 1), SPIRV],
        "clEnqueueSVMMigrateMem" => &[PlatformOf(2, 1), SHARED_MEMORY],
        "clGetDeviceAndHostTimer" | "clGetHostTimer" => {
            &[Property("a timer that the host shares", |it| it.has_host_timer)]
        }
        "clGetKernelSubGroupInfo" => &[PlatformOf(2, 1), Named("__opencl_c_subgroups")],
        "clGetKernelSubGroupInfoKHR" => &[Property("sub-groups", |it| {
            it.offers("__opencl_c_subgroups") || it.offers("cl_intel_subgroups")
        })],
        "clSetDefaultDeviceCommandQueue" => &[PlatformOf(2, 1), Named("__opencl_c_device_enqueue")],
        "clSetProgramSpecializationConstant" => &[PlatformOf(2, 2), SPIRV],
        "clCreateBufferWithProperties" | "clSetContextDestructorCallback" => &[PlatformOf(3, 0)],
        "clCreateImageWithProperties" => &[PlatformOf(3, 0), IMAGES],
        "clGetKernelSuggestedLocalWorkSize" => &[PlatformOf(3, 1)],
        "clEnqueueNativeKernel" => &[Property("CL_EXEC_NATIVE_KERNEL", |it| it.has_native_kernels)],
        "clCreateCommandQueueWithPropertiesKHR" => &[Named("cl_khr_create_command_queue")],
        "clCreateProgramWithILKHR" => &[Named("cl_khr_il_program"), SPIRV],
        "clGetKernelSuggestedLocalWorkSizeKHR" => &[Named("cl_khr_suggested_local_work_size")],
        "clSetKernelArgDevicePointerEXT" => &[BUFFER_ADDRESSES],
        _ if name.contains("GlobalVariable") => &[Named("cl_intel_global_variable_access")],
        _ if name.ends_with("INTEL") => &[UNIFIED_MEMORY],
        _ if name.contains("Mutable") => &[MUTABLE_DISPATCH],
        _ if name.starts_with("clCommandSVM") => &[COMMAND_BUFFERS, SHARED_MEMORY],
        _ if name.starts_with("clCommand") || name.contains("CommandBuffer") => &[COMMAND_BUFFERS],
        _ if name.contains("SVM") => &[SHARED_MEMORY],
        _ => &[],
    }
}

/// The numbers of queries are unique over all kinds of objects, and were given out in order.
fn of_query(name: cl_uint) -> Option<Need> {
    Some(match name {
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF..=CL_DEVICE_OPENCL_C_VERSION => DeviceOf(1, 1),
        CL_DEVICE_LINKER_AVAILABLE..=CL_DEVICE_PRINTF_BUFFER_SIZE => DeviceOf(1, 2),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            Either(2, 0, "cl_khr_image2d_from_buffer")
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => {
            DeviceOf(2, 0)
        }
        CL_DEVICE_IL_VERSION | CL_PROGRAM_IL => Either(2, 1, "cl_khr_il_program"),
        CL_DEVICE_MAX_NUM_SUB_GROUPS | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            DeviceOf(2, 1)
        }
        CL_DEVICE_NUMERIC_VERSION..=CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
            Either(3, 0, "cl_khr_extended_versioning")
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES..=CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_OPENCL_C_FEATURES..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => {
            DeviceOf(3, 0)
        }
        CL_DEVICE_UUID..=CL_DEVICE_NODE_MASK => Either(3, 1, "cl_khr_device_uuid"),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES
            ..=CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            Either(3, 1, "cl_khr_integer_dot_product")
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS..=CL_DEVICE_SPIRV_CAPABILITIES => {
            Either(3, 1, "cl_khr_spirv_queries")
        }
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR
        | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR
        | CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => COMMAND_BUFFERS,
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => MUTABLE_DISPATCH,
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
            UNIFIED_MEMORY
        }
        CL_MEM_DEVICE_ADDRESS_EXT => BUFFER_ADDRESSES,
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => Named("cl_ext_cxx_for_opencl"),
        CL_PROGRAM_NUM_KERNELS
        | CL_PROGRAM_KERNEL_NAMES
        | CL_PROGRAM_BINARY_TYPE
        | CL_KERNEL_ATTRIBUTES
        | CL_IMAGE_ARRAY_SIZE..=CL_IMAGE_NUM_SAMPLES => PlatformOf(1, 2),
        CL_QUEUE_SIZE
        | CL_MEM_USES_SVM_POINTER
        | CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
        | CL_PROFILING_COMMAND_COMPLETE => PlatformOf(2, 0),
        CL_PLATFORM_HOST_TIMER_RESOLUTION | CL_QUEUE_DEVICE_DEFAULT => PlatformOf(2, 1),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            PlatformOf(2, 2)
        }
        CL_PLATFORM_NUMERIC_VERSION | CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
            Property("versions as numbers", |it| {
                it.platform_version.major >= 3 || it.offers("cl_khr_extended_versioning")
            })
        }
        CL_QUEUE_PROPERTIES_ARRAY | CL_MEM_PROPERTIES | CL_SAMPLER_PROPERTIES => PlatformOf(3, 0),
        _ => return None,
    })
}

impl Need {
    fn check(self, profile: &Profile) -> Result<()> {
        let (platform, device) = (profile.platform_version, profile.version);
        match self {
            PlatformOf(major, minor) => ensure!(
                platform >= Version::new(major, minor, 0),
                InvalidOperation,
                "it needs OpenCL {major}.{minor}, and the profile's platform has {platform}"
            ),
            DeviceOf(major, minor) => ensure!(
                profile.is_at_least(major, minor),
                InvalidOperation,
                "it needs OpenCL {major}.{minor}, and the profile's device has {device}"
            ),
            Either(major, minor, _) if profile.is_at_least(major, minor) => {}
            Named(name) | Either(.., name) => {
                ensure!(
                    profile.offers(name),
                    InvalidOperation,
                    "the profile's device lacks {name}"
                );
            }
            Property(name, holds) => {
                ensure!(holds(profile), InvalidOperation, "the profile's device lacks {name}");
            }
        }
        Ok(())
    }
}

/// Checks that the device has the entry point of this name.
pub fn check_function(name: &str) -> Result<()> {
    of_function(name).iter().try_for_each(|need| need.check(profile::get()))
}

/// Checks that the device knows a query.
pub fn check_query(name: cl_uint) -> Result<()> {
    of_query(name).map_or(Ok(()), |need| need.check(profile::get())).map_err(|error| {
        error.with_code(Code::InvalidValue).about(format_args!("param_name {name:#x}")).blameless()
    })
}
