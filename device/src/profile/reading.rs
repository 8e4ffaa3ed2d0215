//! Makes a profile from what clinfo says of a device.

use super::clinfo::{Answer, Result, Section};
use super::{Loaded, Profile, Warps, features};
use crate::capabilities::Version;
use crate::limits::Limits;

const SHARED_MEMORY: &[&str] = &[
    "CL_DEVICE_SVM_COARSE_GRAIN_BUFFER",
    "CL_DEVICE_SVM_FINE_GRAIN_BUFFER",
    "CL_DEVICE_SVM_FINE_GRAIN_SYSTEM",
    "CL_DEVICE_SVM_ATOMICS",
];

const QUEUE_MODES: &[&str] =
    &["CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE", "CL_QUEUE_PROFILING_ENABLE"];

const ATOMICS: &[&str] = &[
    "CL_DEVICE_ATOMIC_ORDER_RELAXED",
    "CL_DEVICE_ATOMIC_ORDER_ACQ_REL",
    "CL_DEVICE_ATOMIC_ORDER_SEQ_CST",
    "CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM",
    "CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP",
    "CL_DEVICE_ATOMIC_SCOPE_DEVICE",
    "CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES",
];

const FLOAT_CONFIG: &[&str] = &[
    "CL_FP_DENORM",
    "CL_FP_INF_NAN",
    "CL_FP_ROUND_TO_NEAREST",
    "CL_FP_ROUND_TO_ZERO",
    "CL_FP_ROUND_TO_INF",
    "CL_FP_FMA",
    "CL_FP_SOFT_FLOAT",
    "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT",
];

/// The longest side of an image whose coordinates kernels can still count.
const MAX_PIXELS: u64 = 1 << 30;

/// The widest alignment that allocations are given.
const MAX_ALIGNMENT_BYTES: u64 = 1 << 20;

struct Reader<'a> {
    device: &'a Section,
    /// The limits that the file lacks, with the values that stand in.
    assumed: Vec<String>,
}

impl Reader<'_> {
    /// Numbers that every device has, and that are never zero.
    fn positive<const N: usize>(&self, name: &str) -> Result<[u64; N]> {
        let answer = self.device.require(name)?;
        let numbers = answer.numbers()?;
        if numbers.contains(&0) { Err(answer.fault("above zero")) } else { Ok(numbers) }
    }

    fn optional(&self, name: &str) -> Result<Option<u64>> {
        self.device.get(name).map(|answer| Ok(answer.numbers::<1>()?[0])).transpose()
    }

    /// A limit that is zero unless it `applies`. If it is missing, the least that OpenCL allows.
    fn limit(&mut self, applies: bool, name: &str, least: u64) -> Result<u64> {
        if !applies {
            return Ok(0);
        }
        Ok(self.optional(name)?.unwrap_or_else(|| {
            self.assumed.push(format!("{name} {least}"));
            least
        }))
    }

    fn pixels(&mut self, applies: bool, name: &str, least: u64) -> Result<u64> {
        Ok(self.limit(applies, name, least)?.min(MAX_PIXELS))
    }

    fn bits(&self, name: &str, names: &[&str]) -> Result<Option<u64>> {
        self.device.get(name).map(|answer| answer.bits(names)).transpose()
    }

    fn boolean(&self, name: &str) -> Result<Option<bool>> {
        self.device.get(name).map(Answer::boolean).transpose()
    }

    fn mentions(&self, name: &str, word: &str) -> bool {
        self.device.get(name).is_some_and(|answer| answer.words().any(|listed| listed == word))
    }

    fn alignment_bytes(&mut self) -> Result<u64> {
        const NAME: &str = "CL_DEVICE_MEM_BASE_ADDR_ALIGN";
        let bits = self.limit(true, NAME, 1024)?;
        if bits.is_power_of_two() && (1..=MAX_ALIGNMENT_BYTES).contains(&(bits / 8)) {
            return Ok(bits / 8);
        }
        Err(self.device.require(NAME)?.fault("an alignment in bits"))
    }

    /// The device's limits, held to Ferrocl's own only where its kernels could not do more.
    fn limits(&mut self, profile: &Profile) -> Result<Limits> {
        let own = Limits::OWN;
        let [images, pipes, queues, on_buffers, variables, read_write] = [
            "__opencl_c_images",
            "__opencl_c_pipes",
            "__opencl_c_device_enqueue",
            "cl_khr_image2d_from_buffer",
            "__opencl_c_program_scope_global_variables",
            "__opencl_c_read_write_images",
        ]
        .map(|name| profile.offers(name));
        let arrays = images && profile.is_at_least(1, 2);
        // OpenCL 3.1 has a new name for the query.
        let item_sizes = match self.device.get("CL_DEVICE_MAX_WORK_GROUP_SIZES") {
            Some(_) => self.positive("CL_DEVICE_MAX_WORK_GROUP_SIZES")?,
            None => self.positive("CL_DEVICE_MAX_WORK_ITEM_SIZES")?,
        };
        let group_size =
            self.positive::<1>("CL_DEVICE_MAX_WORK_GROUP_SIZE")?[0].min(own.group_size);
        let multiple = self.optional("CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE")?;
        let multiple = multiple.or(self.optional("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE")?);
        let multiple = multiple.or(profile.warps.map(|warps| warps.size.into()));
        Ok(Limits {
            group_size,
            item_sizes: item_sizes.map(|size| size.min(own.group_size)),
            group_multiple: multiple.unwrap_or(own.group_multiple).clamp(1, group_size),
            address_bits: self.optional("CL_DEVICE_ADDRESS_BITS")?.unwrap_or(64).clamp(32, 64),
            memory_bytes: Some(self.positive::<1>("CL_DEVICE_GLOBAL_MEM_SIZE")?[0]),
            allocation_bytes: Some(self.positive::<1>("CL_DEVICE_MAX_MEM_ALLOC_SIZE")?[0]),
            alignment_bytes: self.alignment_bytes()?,
            local_bytes: self.device.require("CL_DEVICE_LOCAL_MEM_SIZE")?.numbers::<1>()?[0]
                .min(u32::MAX.into()),
            constant_bytes: self.limit(true, "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", 64 << 10)?,
            constant_arguments: self.limit(true, "CL_DEVICE_MAX_CONSTANT_ARGS", 8)?,
            parameter_bytes: self.limit(true, "CL_DEVICE_MAX_PARAMETER_SIZE", 1024)?,
            variable_bytes: self
                .limit(variables, "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE", 64 << 10)?
                .min(own.variable_bytes),
            printf_bytes: self
                .optional("CL_DEVICE_PRINTF_BUFFER_SIZE")?
                .unwrap_or(1 << 20)
                .min(own.printf_bytes),
            samplers: self.limit(images, "CL_DEVICE_MAX_SAMPLERS", 16)?,
            read_images: self.limit(images, "CL_DEVICE_MAX_READ_IMAGE_ARGS", 128)?,
            write_images: self.limit(images, "CL_DEVICE_MAX_WRITE_IMAGE_ARGS", 8)?,
            read_write_images: self.limit(read_write, "CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS", 64)?,
            plane_pixels: [
                self.pixels(images, "CL_DEVICE_IMAGE2D_MAX_WIDTH", 8192)?,
                self.pixels(images, "CL_DEVICE_IMAGE2D_MAX_HEIGHT", 8192)?,
            ],
            volume_pixels: [
                self.pixels(images, "CL_DEVICE_IMAGE3D_MAX_WIDTH", 2048)?,
                self.pixels(images, "CL_DEVICE_IMAGE3D_MAX_HEIGHT", 2048)?,
                self.pixels(images, "CL_DEVICE_IMAGE3D_MAX_DEPTH", 2048)?,
            ],
            layers: self.pixels(arrays, "CL_DEVICE_IMAGE_MAX_ARRAY_SIZE", 2048)?,
            buffer_pixels: self.pixels(arrays, "CL_DEVICE_IMAGE_MAX_BUFFER_SIZE", 65536)?,
            pitch_alignment_pixels: self.pixels(
                on_buffers,
                "CL_DEVICE_IMAGE_PITCH_ALIGNMENT",
                1,
            )?,
            image_alignment_pixels: self.pixels(
                on_buffers,
                "CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT",
                1,
            )?,
            pipe_arguments: self.limit(pipes, "CL_DEVICE_MAX_PIPE_ARGS", 16)?,
            packet_bytes: self.limit(pipes, "CL_DEVICE_PIPE_MAX_PACKET_SIZE", 1024)?,
            device_queue_bytes: self
                .limit(queues, "CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE", 256 << 10)?
                .min(u32::MAX.into()),
            device_queues: self.limit(queues, "CL_DEVICE_MAX_ON_DEVICE_QUEUES", 1)?,
        })
    }
}

/// Those of Ferrocl's versions of OpenCL C that the device has. `complete` includes all before it.
fn languages(
    device: &Section,
    own: &[Version],
    version: Version,
    complete: Version,
) -> Vec<Version> {
    let listed = device.get("CL_DEVICE_OPENCL_C_ALL_VERSIONS").map(Answer::versions);
    let has = |language: &Version| match &listed {
        _ if *language > version => false,
        _ if *language <= complete && (language.major == 1 || complete.major == 2) => true,
        Some(listed) => listed.contains(language),
        None => language.major >= 3,
    };
    own.iter().copied().filter(has).collect()
}

pub fn profile(device: &Section) -> Result<Loaded> {
    let own = Profile::own();
    let mut reader = Reader { device, assumed: Vec::new() };
    let name = device.require("CL_DEVICE_NAME")?.text.clone();
    let device_type = device.device_type()?;
    let version = device.require("CL_DEVICE_VERSION")?.version("OpenCL")?.min(own.version);
    let version_of = |name, prefix| device.get(name).map(|it| it.version(prefix)).transpose();
    let platform_version = version_of("CL_PLATFORM_VERSION", "OpenCL")?.unwrap_or(version);
    let language = version_of("CL_DEVICE_OPENCL_C_VERSION", "OpenCL C")?;
    let language = language.unwrap_or(version.min(Version::new(1, 2, 0))).min(version);
    let [extensions, features] = features::common(device, language)?;
    let spirv = device.get("CL_DEVICE_IL_VERSION").filter(|answer| answer.text.contains("SPIR-V"));
    let newest_spirv = spirv.and_then(|answer| answer.versions().into_iter().max());
    let modes = reader.bits("CL_DEVICE_QUEUE_ON_HOST_PROPERTIES", QUEUE_MODES)?;
    let modes = modes.or(reader.bits("CL_DEVICE_QUEUE_PROPERTIES", QUEUE_MODES)?);
    let float_config = |name| Ok(reader.bits(name, FLOAT_CONFIG)?.unwrap_or(u64::MAX));
    let shared_memory = reader.bits("CL_DEVICE_SVM_CAPABILITIES", SHARED_MEMORY)?;
    let non_uniform = reader.boolean("CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT")?;
    let mut profile = Profile {
        name: Some(name),
        device_type,
        is_embedded: reader.mentions("CL_DEVICE_PROFILE", "EMBEDDED_PROFILE"),
        version,
        platform_version: platform_version.clamp(version, own.version),
        languages: languages(device, &own.languages, version, language),
        takes_cxx: reader.mentions("CL_DEVICE_EXTENSIONS", "cl_ext_cxx_for_opencl"),
        spirv_versions: (own.spirv_versions.iter().copied())
            .filter(|&version| Some(version) <= newest_spirv)
            .collect(),
        extensions,
        features,
        limits: Limits::OWN,
        warps: Warps::of(device)?,
        shared_memory: shared_memory.filter(|_| version.major >= 2).unwrap_or(0)
            & own.shared_memory,
        queue_modes: modes.unwrap_or(0b10) & own.queue_modes,
        float_configs: [
            float_config("CL_DEVICE_HALF_FP_CONFIG")?,
            float_config("CL_DEVICE_SINGLE_FP_CONFIG")?,
            float_config("CL_DEVICE_DOUBLE_FP_CONFIG")?,
        ],
        fences: reader.bits("CL_DEVICE_ATOMIC_FENCE_CAPABILITIES", ATOMICS)?.unwrap_or(own.fences),
        has_non_uniform_groups: non_uniform.unwrap_or(language.major == 2),
        has_native_kernels: reader
            .mentions("CL_DEVICE_EXECUTION_CAPABILITIES", "CL_EXEC_NATIVE_KERNEL"),
        has_sub_devices: ["CL_DEVICE_PARTITION_EQUALLY", "CL_DEVICE_PARTITION_BY_COUNTS"]
            .iter()
            .any(|way| reader.mentions("CL_DEVICE_PARTITION_PROPERTIES", way)),
        has_host_timer: reader.optional("CL_PLATFORM_HOST_TIMER_RESOLUTION")?.unwrap_or(0) > 0,
        has_dedicated_local_memory: !reader.mentions("CL_DEVICE_LOCAL_MEM_TYPE", "CL_GLOBAL"),
        has_unified_memory: reader.boolean("CL_DEVICE_HOST_UNIFIED_MEMORY")?.unwrap_or(false),
    };
    profile.limits = reader.limits(&profile)?;
    let assumed = reader.assumed.join(", ");
    let remark =
        format!("the file lacks some limits, which get the least that OpenCL allows: {assumed}");
    Ok((profile, Vec::from_iter((!assumed.is_empty()).then_some(remark))))
}
