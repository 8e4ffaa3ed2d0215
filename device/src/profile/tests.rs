//! Reading profiles.

use super::*;

const SAMPLE: &str = include_str!("../../../icd/tests/api/profiles/workstation.clinfo");

fn read(text: &str, device: &str) -> Profile {
    let (profile, assumptions) = Profile::parse(text, Some(device)).unwrap();
    assert_eq!(assumptions, [""; 0]);
    profile
}

fn names(capabilities: &[Capability]) -> Vec<&str> {
    capabilities.iter().map(|capability| capability.name).collect()
}

/// The sample with another answer to a query of one device, and the number of that line.
fn edited(tag: &str, query: &str, answer: &str) -> (String, usize) {
    let mut lines: Vec<_> = SAMPLE.lines().map(str::to_owned).collect();
    let is_it = |line: &String| line.split_whitespace().take(2).eq([tag, query]);
    let index = lines.iter().position(is_it).unwrap();
    lines[index] = format!("{tag} {query} {answer}");
    (lines.join("\n"), index + 1)
}

#[test]
fn the_first_gpu_is_taken_unless_a_tag_or_a_name_picks_another() {
    let name = |device| Profile::parse(SAMPLE, device).map(|(profile, _)| profile.name.unwrap());
    assert_eq!(name(None).unwrap(), "Example Small");
    assert_eq!(name(Some("OLD/0")).unwrap(), "Example Processor");
    assert_eq!(name(Some("large")).unwrap(), "Example Large");
    assert!(name(Some("huge")).unwrap_err().reason.contains("OLD/1 (Example Small), NEW/0"));
}

#[test]
fn a_device_keeps_what_both_have_and_the_version_of_its_own_platform() {
    let (small, large) = (read(SAMPLE, "small"), read(SAMPLE, "large"));
    assert_eq!([small.platform_version, large.platform_version].map(|it| it.major), [1, 3]);
    assert_eq!(names(&small.features), ["__opencl_c_int64"]);
    assert_eq!(
        names(&large.extensions),
        ["cl_khr_fp64", "cl_khr_icd", "cl_khr_il_program", "cl_khr_image2d_from_buffer"]
    );
    let languages: Vec<_> = large.languages.iter().map(Version::to_string).collect();
    assert_eq!(languages, ["1.0", "1.1", "1.2", "3.0"]);
    assert_eq!((large.limits.group_size, large.limits.item_sizes), (1024, [1024, 1024, 64]));
    assert_eq!((small.queue_modes, small.limits.alignment_bytes), (0b10, 512));
}

#[test]
fn a_feature_goes_when_its_extension_or_its_query_denies_it() {
    let without = |query, answer| read(&edited("[NEW/0]", query, answer).0, "large");
    assert!(!without("CL_DEVICE_EXTENSIONS", "cl_khr_icd").offers("__opencl_c_fp64"));
    let blind = without("CL_DEVICE_IMAGE_SUPPORT", "CL_FALSE");
    assert!(!blind.offers("__opencl_c_images") && !blind.offers("cl_khr_image2d_from_buffer"));
    assert_eq!(blind.limits.plane_pixels, [0, 0]);
}

#[test]
fn the_built_in_gpu_is_whole_and_has_the_features_of_version_2() {
    let (gpu, assumptions) = Profile::load(Path::new("gpu")).unwrap();
    assert_eq!((gpu.device_type, assumptions.len()), (clinfo::GPU, 0));
    assert!(["__opencl_c_pipes", "cl_khr_fp64", "cl_khr_icd"].iter().all(|name| gpu.offers(name)));
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let untagged = |line: &str| format!("{}\n", line.split_once(']').map_or(line, |parts| parts.1));
    let utf16 = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        SAMPLE.replace("  ", "\t"),
        SAMPLE.replace(" cl_khr_fp64", "\n    cl_khr_fp64"),
        SAMPLE.replace("49152", "49152 (48KiB)"),
        SAMPLE.replace("WORK_ITEM_SIZES", "WORK_GROUP_SIZES"),
        SAMPLE.replace("C:0xc00000", "C:0xc00000 (3.0.0)"),
        SAMPLE.lines().map(untagged).collect(),
        format!("\u{feff}$ clinfo --raw\n[driver] a warning\n{SAMPLE}\n$ "),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (index, bytes) in texts.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        std::fs::write(folder.path().join("saved"), bytes).unwrap();
        let loaded = Profile::load(&folder.path().join("saved#large"));
        assert_eq!(loaded.unwrap().0, read(SAMPLE, "large"), "form {index}");
    }
}

#[test]
fn a_wrong_answer_is_named_with_its_line() {
    for (query, answer) in [
        ("CL_DEVICE_TYPE", "graphics"),
        ("CL_DEVICE_VERSION", "1.2"),
        ("CL_DEVICE_MAX_WORK_GROUP_SIZE", "0"),
        ("CL_DEVICE_MAX_WORK_ITEM_SIZES", "128 128"),
        ("CL_DEVICE_GLOBAL_MEM_SIZE", "<error -30>"),
        ("CL_DEVICE_LOCAL_MEM_SIZE", "16K"),
        ("CL_DEVICE_MAX_CONSTANT_ARGS", "-1"),
        ("CL_DEVICE_MEM_BASE_ADDR_ALIGN", "100"),
        ("CL_DEVICE_IMAGE_SUPPORT", "maybe"),
    ] {
        let (text, line) = edited("[OLD/1]", query, answer);
        let fault = Profile::parse(&text, None).unwrap_err();
        assert!(fault.line == line && fault.reason.contains(query), "{query}: {fault:?}");
    }
}

#[test]
fn what_is_missing_is_never_passed_over_in_silence() {
    let cut = &SAMPLE[..SAMPLE.find("[OLD/1]   CL_DEVICE_LOCAL_MEM_SIZE").unwrap()];
    assert_eq!(Profile::parse(cut, None).unwrap_err().line, cut.lines().count());
    let ordinary = "\nNumber of platforms  1\n  Device Name  Example\n";
    assert_eq!(Profile::parse(ordinary, None).unwrap_err().line, 3);
    assert_eq!(Profile::parse("\nclinfo: command not found\n", None).unwrap_err().line, 2);
    let (_, assumptions) = Profile::parse(&SAMPLE.replace("CONSTANT_ARGS", "X"), None).unwrap();
    assert!(assumptions[0].ends_with("CL_DEVICE_MAX_CONSTANT_ARGS 8"));
}

#[test]
fn damaged_text_gives_a_usable_profile_or_a_line_of_the_file() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..300 {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        for _ in 0..20 {
            bytes[random.usize(..SAMPLE.len())] = random.choice(*b"0019x <[]\n.:-").unwrap();
        }
        let text = String::from_utf8(bytes).unwrap();
        match Profile::parse(&text, None) {
            Ok((Profile { limits, languages, .. }, _)) => {
                assert!(!languages.is_empty() && limits.alignment_bytes.is_power_of_two());
                assert!((1..=1024).contains(&limits.group_size));
                accepted += 1;
            }
            Err(fault) => assert!((1..=text.lines().count()).contains(&fault.line)),
        }
    }
    assert!((1..300).contains(&accepted), "{accepted}");
}

#[test]
fn float_atomics_follow_their_queries() {
    let with = |answer: &str| {
        let lines = format!(
            "cl_ext_float_atomics\n[NEW/0] CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT {answer}"
        );
        let features = read(&edited("[NEW/0]", "CL_DEVICE_EXTENSIONS", &lines).0, "large").features;
        Vec::from_iter(
            features.iter().filter_map(|it| it.name.strip_prefix("__opencl_c_ext_fp32_")),
        )
    };
    assert_eq!(with("CL_GLOBAL_FP_ATOMIC_ADD_EXT"), ["global_atomic_add"]);
    assert_eq!(with("0x20004"), ["global_atomic_min_max", "local_atomic_add"]);
    assert_eq!(with("CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT"), ["local_atomic_min_max"]);
    assert_eq!(with(""), [""; 0]);
}

#[test]
fn a_gpu_has_the_warps_that_its_vendor_names_or_else_its_preferred_multiple() {
    let with = |line: &str| {
        let text = edited("[NEW/0]", "CL_DEVICE_ADDRESS_BITS", &format!("64\n[NEW/0] {line}")).0;
        read(&text, "large").warps.map(|warps| warps.size)
    };
    assert_eq!(with("CL_DEVICE_WARP_SIZE_NV 32"), Some(32));
    assert_eq!(with("CL_DEVICE_WAVEFRONT_WIDTH_AMD 128"), Some(64));
    assert_eq!(with("CL_DEVICE_SUB_GROUP_SIZES_INTEL 8 16 32"), Some(8));
    assert_eq!(with("CL_DEVICE_WARP_SIZE_NV 0"), Some(16));
    assert_eq!(read(SAMPLE, "processor").warps, None);
}
