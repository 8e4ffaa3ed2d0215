//! The versions and capabilities of SPIR-V that a profile leaves.

use rspirv::spirv::Capability::{self, *};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use super::Profile;
use crate::capabilities::Version;

/// Extensions and features, and the capabilities that need them.
const NEEDS: &[(&str, &[Capability])] = &[
    ("__opencl_c_device_enqueue", &[DeviceEnqueue]),
    ("__opencl_c_generic_address_space", &[GenericPointer]),
    (
        "__opencl_c_images",
        &[Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer],
    ),
    ("__opencl_c_int64", &[Int64]),
    ("__opencl_c_pipes", &[Pipes]),
    ("__opencl_c_read_write_images", &[ImageReadWrite]),
    ("__opencl_c_subgroups", &[SubgroupDispatch]),
    (
        "cl_ext_float_atomics",
        &[
            AtomicFloat16AddEXT,
            AtomicFloat16MinMaxEXT,
            AtomicFloat32AddEXT,
            AtomicFloat32MinMaxEXT,
            AtomicFloat64AddEXT,
            AtomicFloat64MinMaxEXT,
        ],
    ),
    (
        "cl_intel_subgroups",
        &[SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL, SubgroupShuffleINTEL],
    ),
    ("cl_khr_expect_assume", &[ExpectAssumeKHR]),
    ("cl_khr_extended_bit_ops", &[BitInstructions]),
    ("cl_khr_fp16", &[Float16]),
    ("cl_khr_fp64", &[Float64]),
    ("cl_khr_int64_base_atomics", &[Int64Atomics]),
    (
        "cl_khr_integer_dot_product",
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
    ),
    ("cl_khr_kernel_clock", &[ShaderClockKHR]),
    ("cl_khr_subgroup_ballot", &[GroupNonUniformBallot]),
    ("cl_khr_subgroup_clustered_reduce", &[GroupNonUniformClustered]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_non_uniform_vote", &[GroupNonUniformVote]),
    ("cl_khr_subgroup_rotate", &[GroupNonUniformRotateKHR]),
    ("cl_khr_subgroup_shuffle", &[GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", &[GroupNonUniformShuffleRelative]),
    ("cl_khr_work_group_uniform_arithmetic", &[GroupUniformArithmeticKHR]),
];

/// The capability of this number and what it needs, if the profile lacks that.
fn lack(profile: &Profile, number: u32) -> Option<(Capability, &'static str)> {
    let capability = Capability::from_u32(number)?;
    let &(need, _) = NEEDS.iter().find(|row| row.1.contains(&capability))?;
    (!profile.offers(need)).then_some((capability, need))
}

/// Whether modules may ask for the capability of this number, if the importer knows it.
pub fn allows(profile: &Profile, number: u32) -> bool {
    lack(profile, number).is_none()
}

/// What a module asks for that the profile's device lacks. Malformed modules are the importer's.
pub fn refusal(profile: &Profile, module: &[u8]) -> Option<String> {
    let words = module.as_chunks().0;
    let is_swapped = u32::from_le_bytes(*words.first()?) != MAGIC_NUMBER;
    let read = if is_swapped { u32::from_be_bytes } else { u32::from_le_bytes };
    let [_, major, minor, _] = read(*words.get(1)?).to_be_bytes();
    let version = Version::new(major.into(), minor.into(), 0);
    if !profile.spirv_versions.contains(&version) {
        return Some(format!("the device does not take SPIR-V {version}"));
    }
    // Capabilities come first after the header, in instructions of two words.
    let instructions = words.get(5..)?.chunks_exact(2);
    let asked = instructions.take_while(|words| read(words[0]) == 2 << 16 | Op::Capability as u32);
    let (capability, need) = asked.filter_map(|words| lack(profile, read(words[1]))).next()?;
    Some(format!("the capability {capability:?} needs {need}, which the device lacks"))
}
