//! The ordinary output of `clinfo`, which has labels in English in place of the queries' names.
//!
//! ```text
//!   Max work item sizes                             1024x1024x64
//!   Queue properties (on host)
//!     Out-of-order execution                        Yes
//! ```
//!
//! It is translated to the answers that `clinfo --raw` gives. A line is known by its first words
//! alone, since pasting it into a chat or an issue may change its spacing.

/// How a value is written.
#[derive(Clone, Copy)]
enum Form {
    Text,
    /// A number, which a unit or a remark may follow.
    Number,
    /// Numbers with `x` between them, for one query.
    Sizes,
    /// Such numbers, each for a query of its own, whose name ends in `WIDTH`, `HEIGHT` or `DEPTH`.
    Extent,
    YesNo,
    /// Further lines that start with this belong to it.
    List(&'static str),
    /// Words with commas between them, and the flag for each.
    Words(&'static [(&'static str, &'static str)]),
    /// A heading above lines that say yes or no, and the flag for each.
    Flags(&'static [(&'static str, &'static str)]),
    Ignored,
}

use Form::{Extent, Flags, Ignored, List, Number, Sizes, Text, Words, YesNo};

const TYPES: Form = Words(&[
    ("Default", "CL_DEVICE_TYPE_DEFAULT"),
    ("CPU", "CL_DEVICE_TYPE_CPU"),
    ("GPU", "CL_DEVICE_TYPE_GPU"),
    ("Accelerator", "CL_DEVICE_TYPE_ACCELERATOR"),
    ("Custom", "CL_DEVICE_TYPE_CUSTOM"),
]);

const PARTITIONS: Form = Words(&[
    ("equally", "CL_DEVICE_PARTITION_EQUALLY"),
    ("by counts", "CL_DEVICE_PARTITION_BY_COUNTS"),
    ("by affinity domain", "CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN"),
]);

const FENCES: Form = Words(&[
    ("relaxed", "CL_DEVICE_ATOMIC_ORDER_RELAXED"),
    ("acquire/release", "CL_DEVICE_ATOMIC_ORDER_ACQ_REL"),
    ("sequentially-consistent", "CL_DEVICE_ATOMIC_ORDER_SEQ_CST"),
    ("work-item scope", "CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM"),
    ("work-group scope", "CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP"),
    ("device scope", "CL_DEVICE_ATOMIC_SCOPE_DEVICE"),
    ("all-devices scope", "CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES"),
]);

const FLOATS: Form = Flags(&[
    ("Denormals", "CL_FP_DENORM"),
    ("Infinity and NANs", "CL_FP_INF_NAN"),
    ("Round to nearest", "CL_FP_ROUND_TO_NEAREST"),
    ("Round to zero", "CL_FP_ROUND_TO_ZERO"),
    ("Round to infinity", "CL_FP_ROUND_TO_INF"),
    ("IEEE754-2008 fused multiply-add", "CL_FP_FMA"),
    ("Support is emulated in software", "CL_FP_SOFT_FLOAT"),
    ("Correctly-rounded divide and sqrt operations", "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT"),
]);

const FLOAT_ATOMICS: Form = Flags(&[
    ("Global Load/Store", "CL_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT"),
    ("Global Add", "CL_GLOBAL_FP_ATOMIC_ADD_EXT"),
    ("Global Min/Max", "CL_GLOBAL_FP_ATOMIC_MIN_MAX_EXT"),
    ("Local Load/Store", "CL_LOCAL_FP_ATOMIC_LOAD_STORE_EXT"),
    ("Local Add", "CL_LOCAL_FP_ATOMIC_ADD_EXT"),
    ("Local Min/Max", "CL_LOCAL_FP_ATOMIC_MIN_MAX_EXT"),
]);

const SHARED_MEMORY: Form = Flags(&[
    ("Coarse-grained buffer sharing", "CL_DEVICE_SVM_COARSE_GRAIN_BUFFER"),
    ("Fine-grained buffer sharing", "CL_DEVICE_SVM_FINE_GRAIN_BUFFER"),
    ("Fine-grained system sharing", "CL_DEVICE_SVM_FINE_GRAIN_SYSTEM"),
    ("Atomics", "CL_DEVICE_SVM_ATOMICS"),
]);

const QUEUES: Form = Flags(&[
    ("Out-of-order execution", "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"),
    ("Profiling", "CL_QUEUE_PROFILING_ENABLE"),
]);

const KERNELS: Form = Flags(&[
    ("Run OpenCL kernels", "CL_EXEC_KERNEL"),
    ("Run native kernels", "CL_EXEC_NATIVE_KERNEL"),
]);

/// The label, the query's name after `CL_`, and the form. The longest label that fits a line counts.
#[rustfmt::skip]
const LABELS: &[(&str, &str, Form)] = &[
    ("Platform Name", "PLATFORM_NAME", Text),
    ("Platform Version", "PLATFORM_VERSION", Text),
    ("Platform Host timer resolution", "PLATFORM_HOST_TIMER_RESOLUTION", Number),
    ("Device Name", "DEVICE_NAME", Text),
    ("Device Version", "DEVICE_VERSION", Text),
    ("Device OpenCL C Version", "DEVICE_OPENCL_C_VERSION", Text),
    ("Device OpenCL C all versions", "DEVICE_OPENCL_C_ALL_VERSIONS", List("OpenCL C ")),
    ("Device OpenCL C features", "DEVICE_OPENCL_C_FEATURES", List("__opencl_c_")),
    ("Device Type", "DEVICE_TYPE", TYPES),
    ("Device Profile", "DEVICE_PROFILE", Text),
    ("Device Extensions", "DEVICE_EXTENSIONS", List("cl_")),
    ("Device Extensions with Version", "", Ignored),
    ("Supported partition types", "DEVICE_PARTITION_PROPERTIES", PARTITIONS),
    ("Max work item sizes", "DEVICE_MAX_WORK_ITEM_SIZES", Sizes),
    ("Max work group size", "DEVICE_MAX_WORK_GROUP_SIZE", Number),
    ("Preferred work group size multiple", "KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", Number),
    ("Preferred work group size multiple (kernel)", "KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", Number),
    ("Preferred work group size multiple (device)", "DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", Number),
    ("Warp size (NV)", "DEVICE_WARP_SIZE_NV", Number),
    ("Wavefront width (AMD)", "DEVICE_WAVEFRONT_WIDTH_AMD", Number),
    ("Sub-group sizes (Intel)", "DEVICE_SUB_GROUP_SIZES_INTEL", Text),
    ("Registers per block (NV)", "DEVICE_REGISTERS_PER_BLOCK_NV", Number),
    ("Max sub-groups per work group", "DEVICE_MAX_NUM_SUB_GROUPS", Number),
    ("Half-precision Floating-point support", "DEVICE_HALF_FP_CONFIG", FLOATS),
    ("Single-precision Floating-point support", "DEVICE_SINGLE_FP_CONFIG", FLOATS),
    ("Double-precision Floating-point support", "DEVICE_DOUBLE_FP_CONFIG", FLOATS),
    ("Half-precision Floating-point atomic capabilities", "DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT", FLOAT_ATOMICS),
    ("Single-precision Floating-point atomic capabilities", "DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT", FLOAT_ATOMICS),
    ("Double-precision Floating-point atomic capabilities", "DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT", FLOAT_ATOMICS),
    ("Address bits", "DEVICE_ADDRESS_BITS", Number),
    ("Global memory size", "DEVICE_GLOBAL_MEM_SIZE", Number),
    ("Max memory allocation", "DEVICE_MAX_MEM_ALLOC_SIZE", Number),
    ("Unified memory for Host and Device", "DEVICE_HOST_UNIFIED_MEMORY", YesNo),
    ("Shared Virtual Memory (SVM) capabilities", "DEVICE_SVM_CAPABILITIES", SHARED_MEMORY),
    ("Alignment of base address", "DEVICE_MEM_BASE_ADDR_ALIGN", Number),
    ("Atomic fence capabilities", "DEVICE_ATOMIC_FENCE_CAPABILITIES", FENCES),
    ("Max size for global variable", "DEVICE_MAX_GLOBAL_VARIABLE_SIZE", Number),
    ("Image support", "DEVICE_IMAGE_SUPPORT", YesNo),
    ("Max number of samplers per kernel", "DEVICE_MAX_SAMPLERS", Number),
    ("Max size for 1D images from buffer", "DEVICE_IMAGE_MAX_BUFFER_SIZE", Number),
    ("Max 1D or 2D image array size", "DEVICE_IMAGE_MAX_ARRAY_SIZE", Number),
    ("Base address alignment for 2D image buffers", "DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT", Number),
    ("Pitch alignment for 2D image buffers", "DEVICE_IMAGE_PITCH_ALIGNMENT", Number),
    ("Max 2D image size", "DEVICE_IMAGE2D_MAX_", Extent),
    ("Max 3D image size", "DEVICE_IMAGE3D_MAX_", Extent),
    ("Max number of read image args", "DEVICE_MAX_READ_IMAGE_ARGS", Number),
    ("Max number of write image args", "DEVICE_MAX_WRITE_IMAGE_ARGS", Number),
    ("Max number of read/write image args", "DEVICE_MAX_READ_WRITE_IMAGE_ARGS", Number),
    ("Pipe support", "DEVICE_PIPE_SUPPORT", YesNo),
    ("Max number of pipe args", "DEVICE_MAX_PIPE_ARGS", Number),
    ("Max pipe packet size", "DEVICE_PIPE_MAX_PACKET_SIZE", Number),
    ("Local memory type", "DEVICE_LOCAL_MEM_TYPE", Words(&[("Local", "CL_LOCAL"), ("Global", "CL_GLOBAL")])),
    ("Local memory size", "DEVICE_LOCAL_MEM_SIZE", Number),
    ("Max number of constant args", "DEVICE_MAX_CONSTANT_ARGS", Number),
    ("Max constant buffer size", "DEVICE_MAX_CONSTANT_BUFFER_SIZE", Number),
    ("Generic address space support", "DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT", YesNo),
    ("Max size of kernel argument", "DEVICE_MAX_PARAMETER_SIZE", Number),
    ("Queue properties", "DEVICE_QUEUE_PROPERTIES", QUEUES),
    ("Queue properties (on host)", "DEVICE_QUEUE_ON_HOST_PROPERTIES", QUEUES),
    ("Queue properties (on device)", "", Ignored),
    ("Max size", "DEVICE_QUEUE_ON_DEVICE_MAX_SIZE", Number),
    ("Max queues on device", "DEVICE_MAX_ON_DEVICE_QUEUES", Number),
    ("Execution capabilities", "DEVICE_EXECUTION_CAPABILITIES", KERNELS),
    ("Non-uniform work-groups", "DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT", YesNo),
    ("Work-group collective functions", "DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT", YesNo),
    ("IL version", "DEVICE_IL_VERSION", Text),
    ("printf() buffer size", "DEVICE_PRINTF_BUFFER_SIZE", Number),
];

/// The labels of extensions' queries have one of these, and may start as one of ours does.
const VENDORS: [&str; 6] = ["(AMD)", "(ARM)", "(Intel)", "(NV)", "(QCOM)", "(ext)"];

/// After this line clinfo names the devices again, without describing them.
const END: &str = "NULL platform behavior";

/// What follows `label` in a line that starts with it.
fn after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let rest = line.strip_prefix(label)?;
    (rest.is_empty() || rest.starts_with(' ')).then(|| rest.trim_start())
}

/// The answers in one line, each with the end of its query's name. What does not have the form is
/// passed on as it is, so that the reader names it.
fn values(form: Form, value: &str) -> Vec<(&'static str, String)> {
    let first = value.split([' ', ',']).next().unwrap_or_default();
    let text = match form {
        Ignored => return Vec::new(),
        Extent if value.starts_with('<') => return Vec::new(),
        Extent => {
            return ["WIDTH", "HEIGHT", "DEPTH"]
                .into_iter()
                .zip(first.split('x').map(String::from))
                .collect();
        }
        _ if value.starts_with('<') => value.into(),
        Text | List(_) => value.into(),
        Number => first.trim_end_matches("ns").into(),
        Sizes => first.replace('x', " "),
        YesNo => value.replace("Yes", "CL_TRUE").replace("No", "CL_FALSE"),
        Words(flags) => {
            let flag = |word: &str| flags.iter().find(|it| it.0 == word.trim()).map(|it| it.1);
            value.split(',').filter_map(flag).collect::<Vec<_>>().join(" ")
        }
        Flags(_) if value == "(n/a)" => return Vec::new(),
        Flags(_) => String::new(),
    };
    vec![("", text)]
}

/// The number of the line, the query's name and the answer, for each line that has one.
pub fn answers<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Vec<(usize, String, String)> {
    let (mut answers, mut open) = (Vec::<(usize, String, String)>::new(), Ignored);
    for (number, line) in lines {
        let words: Vec<_> = line.split_whitespace().skip_while(|&word| word == ">").collect();
        let line = words.join(" ");
        match (open, answers.last_mut()) {
            _ if line == END => break,
            _ if line.is_empty() => continue,
            (List(start), Some((_, _, list))) if line.starts_with(start) => {
                list.extend([" ", line.as_str()]);
                continue;
            }
            (Flags(flags), Some((_, _, set))) => {
                if let Some((value, flag)) =
                    flags.iter().find_map(|it| Some((after(&line, it.0)?, it.1)))
                {
                    set.extend([" ", if value == "Yes" { flag } else { "" }]);
                    continue;
                }
            }
            _ => {}
        }
        open = Ignored;
        let fitting = LABELS.iter().filter_map(|row| Some((after(&line, row.0)?, row)));
        let Some((value, &(_, query, form))) = fitting.max_by_key(|(_, row)| row.0.len()) else {
            continue;
        };
        if matches!(form, Text) || !VENDORS.iter().any(|vendor| value.contains(vendor)) {
            for (ending, text) in values(form, value) {
                answers.push((number, format!("CL_{query}{ending}"), text));
                open = form;
            }
        }
    }
    answers
}
