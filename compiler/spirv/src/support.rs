//! The versions, capabilities and extensions that the device reports, and the decorations and
//! execution modes that a module may use.
//!
//! A module may declare any capability or extension. What counts is what it uses: an instruction,
//! type, decoration or execution mode that the importer does not know is unsupported.

use rspirv::spirv::Capability::*;
use rspirv::spirv::{Decoration, ExecutionMode};

use crate::error::{Error, Result};

/// SPIR-V 1.0 up to this is read.
const NEWEST_MINOR_VERSION: u32 = 6;

pub const OPENCL_STD: &str = "OpenCL.std";

/// Extended instruction sets. All but the first are debug information.
pub const INSTRUCTION_SETS: &[&str] =
    &[OPENCL_STD, "OpenCL.DebugInfo.100", "DebugInfo", "NonSemantic.Shader.DebugInfo.100"];

pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_arithmetic_fence",
    "SPV_EXT_optnone",
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_arbitrary_precision_integers",
    "SPV_INTEL_bfloat16_conversion",
    "SPV_INTEL_cache_controls",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_fp_max_error",
    "SPV_INTEL_global_variable_decorations",
    "SPV_INTEL_global_variable_host_access",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_optnone",
    "SPV_INTEL_subgroups",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_fma",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_shader_clock",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
    "SPV_KHR_untyped_pointers",
];

macro_rules! numbers {
    ($($capability:ident),* $(,)?) => { &[$($capability as u32),*] };
}

/// Capabilities, by number.
pub const CAPABILITIES: &[u32] = numbers![
    Addresses,
    ArbitraryPrecisionIntegersALTERA,
    ArithmeticFenceEXT,
    AtomicFloat16AddEXT,
    AtomicFloat16MinMaxEXT,
    AtomicFloat32AddEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64AddEXT,
    AtomicFloat64MinMaxEXT,
    BFloat16ConversionINTEL,
    BitInstructions,
    CacheControlsINTEL,
    DeviceEnqueue,
    DotProduct,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    ExpectAssumeKHR,
    FMAKHR,
    FPFastMathModeINTEL,
    FPMaxErrorINTEL,
    Float16,
    Float16Buffer,
    Float64,
    GenericPointer,
    GlobalVariableHostAccessINTEL,
    GroupNonUniform,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformClustered,
    GroupNonUniformRotateKHR,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformVote,
    GroupUniformArithmeticKHR,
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
    MemoryAccessAliasingINTEL,
    OptNoneEXT,
    Pipes,
    Sampled1D,
    SampledBuffer,
    ShaderClockKHR,
    SubgroupBufferBlockIOINTEL,
    SubgroupDispatch,
    SubgroupImageBlockIOINTEL,
    SubgroupShuffleINTEL,
    UniformDecoration,
    UnstructuredLoopControlsINTEL,
    UntypedPointersKHR,
    Vector16,
];

pub fn check_version(word: u32) -> Result<()> {
    match (word >> 16, word >> 8 & 0xff) {
        (1, ..=NEWEST_MINOR_VERSION) => Ok(()),
        (major, minor) => Err(Error::unsupported(format_args!("SPIR-V {major}.{minor}"))),
    }
}

/// The number of `HostAccessINTEL` in `SPV_INTEL_global_variable_decorations`, which came before
/// `SPV_INTEL_global_variable_host_access` and is not in the grammar.
pub const OLD_HOST_ACCESS: u32 = 6147;

/// Fails for a decoration that the importer neither reads nor may ignore.
pub fn check_decoration(number: u32) -> Result<()> {
    use Decoration as D;
    let is_in = |first: D, last: D| (first as u32..=last as u32).contains(&number);
    let is_known = is_in(D::RelaxedPrecision, D::MaxByteOffsetId)
        || is_in(D::NoSignedWrap, D::NoUnsignedWrap)
        || is_in(D::NonUniform, D::NonUniform)
        || is_in(D::ReferencedIndirectlyINTEL, D::ReferencedIndirectlyINTEL)
        || is_in(D::FPMaxErrorDecorationINTEL, D::FPMaxErrorDecorationINTEL)
        || is_in(D::UserSemantic, D::UserTypeGOOGLE)
        || is_in(D::CacheControlLoadINTEL, D::CacheControlStoreINTEL)
        // These ranges hold the hints for FPGAs, those on aliasing, and the host's access.
        || is_in(D::RegisterALTERA, D::BufferLocationALTERA)
        || is_in(D::LatencyControlLabelALTERA, D::ImplementInRegisterMapALTERA)
        || (OLD_HOST_ACCESS..=D::StallFreeALTERA as u32).contains(&number);
    match Decoration::from_u32(number) {
        _ if is_known => Ok(()),
        Some(name) => Err(Error::unsupported(format_args!("the decoration {name:?}"))),
        None => Err(Error::unsupported(format_args!("the decoration {number}"))),
    }
}

/// Fails for an execution mode that the importer neither reads nor may ignore.
pub fn check_mode(number: u32) -> Result<()> {
    use ExecutionMode::*;
    match ExecutionMode::from_u32(number) {
        Some(
            LocalSize | LocalSizeId | LocalSizeHint | LocalSizeHintId | VecTypeHint
            | ContractionOff | FPFastMathDefault | Initializer | Finalizer | SubgroupSize
            | SubgroupsPerWorkgroup | SubgroupsPerWorkgroupId,
        )
        // Our floating-point arithmetic is always like this.
        | Some(
            DenormPreserve | SignedZeroInfNanPreserve | RoundingModeRTE
            | FloatingPointModeIEEEINTEL,
        )
        // These are hints, and promises about launches.
        | Some(
            MaxWorkgroupSizeINTEL | MaxWorkDimINTEL | NoGlobalOffsetINTEL | NumSIMDWorkitemsINTEL
            | SchedulerTargetFmaxMhzINTEL | StreamingInterfaceINTEL | RegisterMapInterfaceINTEL
            | MaximumRegistersINTEL | MaximumRegistersIdINTEL | NamedMaximumRegistersINTEL,
        ) => Ok(()),
        Some(name) => Err(Error::unsupported(format_args!("the execution mode {name:?}"))),
        None => Err(Error::unsupported(format_args!("the execution mode {number}"))),
    }
}
