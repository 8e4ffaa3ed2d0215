//! The versions, capabilities and extensions that a module may ask for.

use rspirv::spirv::Capability::{self, *};

use crate::{Error, Result};

/// SPIR-V 1.0 up to this is read.
pub const NEWEST_MINOR_VERSION: u32 = 4;

pub const OPENCL_STD: &str = "OpenCL.std";

/// Extended instruction sets. All but the first only describe the program, and are passed over.
pub const INSTRUCTION_SETS: &[&str] = &[OPENCL_STD, "OpenCL.DebugInfo.100", "DebugInfo"];

pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_subgroups",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_shader_clock",
    "SPV_KHR_subgroup_rotate",
];

macro_rules! numbers {
    ($($capability:ident),* $(,)?) => { &[$($capability as u32),*] };
}

/// Capabilities, by number.
pub const CAPABILITIES: &[u32] = numbers![
    Addresses,
    AtomicFloat16AddEXT,
    AtomicFloat16MinMaxEXT,
    AtomicFloat32AddEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64AddEXT,
    AtomicFloat64MinMaxEXT,
    BitInstructions,
    DeviceEnqueue,
    DotProduct,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    ExpectAssumeKHR,
    Float16,
    Float16Buffer,
    Float64,
    GenericPointer,
    GroupNonUniform,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformClustered,
    GroupNonUniformRotateKHR,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformVote,
    Groups,
    Image1D,
    ImageBasic,
    ImageBuffer,
    ImageReadWrite,
    Int16,
    Int64,
    Int64Atomics,
    Int8,
    Kernel,
    Linkage,
    LiteralSampler,
    Pipes,
    Sampled1D,
    SampledBuffer,
    ShaderClockKHR,
    SubgroupBufferBlockIOINTEL,
    SubgroupDispatch,
    SubgroupImageBlockIOINTEL,
    SubgroupShuffleINTEL,
    Vector16,
];

pub fn check_version(word: u32) -> Result<()> {
    match (word >> 16, word >> 8 & 0xff) {
        (1, ..=NEWEST_MINOR_VERSION) => Ok(()),
        (major, minor) => Err(Error::unsupported(format_args!("SPIR-V {major}.{minor}"))),
    }
}

pub fn check_capability(number: u32) -> Result<()> {
    match Capability::from_u32(number) {
        _ if CAPABILITIES.contains(&number) => Ok(()),
        Some(name) => Err(Error::unsupported(format_args!("the capability {name:?}"))),
        None => Err(Error::unsupported(format_args!("the capability {number}"))),
    }
}
