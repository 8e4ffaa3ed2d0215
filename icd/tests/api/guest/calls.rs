//! Valid calls, with one argument at a time made wrong: a handle's type, or a size that overflows.

use super::*;

/// A function and its arguments. A capital letter is a handle, as in [`World::new`], and in brackets
/// an array of that one. `#` marks a size, an offset or a pitch, and `#a,b,c` an array of them.
const CALLS: &str = "
    clGetDeviceInfo D 0x1000 0 0 host
    clCreateSubDevices D equally 0 0 host
    clGetHostTimer D host
    clGetDeviceAndHostTimer D host host
    clCreateContext 0 1 [D] 0 0 code
    clGetContextInfo C 0x1080 0 0 host
    clCreateCommandQueue C D 0 code
    clCreateCommandQueueWithProperties C D 0 code
    clGetCommandQueueInfo Q 0x1090 0 0 host
    clFlush Q
    clFinish Q
    clCreateBuffer C 0 #64 0 code
    clCreateBufferWithProperties C 0 0 #64 0 code
    clCreateSubBuffer M 0 0x1220 #128,128 code
    clCreateImage2D C 0x20 format #4 #4 #16 host code
    clCreateImage3D C 0x20 format #4 #4 #4 #16 #64 host code
    clCreateImage C 0x20 format 0x10f3,#4,#4,0,#4,#16,#64,0,0 host code
    clCreatePipe C 0 4 4 0 code
    clGetSupportedImageFormats C 0 0x10f1 0 0 host
    clGetMemObjectInfo M 0x1100 0 0 host
    clGetImageInfo I 0x1110 0 0 host
    clCreateSampler C 0 0x1130 0x1140 code
    clCreateSamplerWithProperties C 0 code
    clGetSamplerInfo S 0x1150 0 0 host
    clCreateProgramWithSource C 1 names 0 code
    clGetProgramInfo P 0x1160 0 0 host
    clGetProgramBuildInfo P D 0x1181 0 0 host
    clCreateKernel P name code
    clCreateKernelsInProgram P 0 0 host
    clCloneKernel K code
    clSetKernelArg K 0 #8 [M]
    clSetKernelArg K 1 #8 [S]
    clSetKernelArg K 2 #8 [I]
    clGetKernelInfo K 0x1190 0 0 host
    clGetKernelArgInfo K 0 0x1196 0 0 host
    clGetKernelWorkGroupInfo K D 0x11b0 0 0 host
    clCreateUserEvent C code
    clGetEventInfo E 0x11d0 0 0 host
    clWaitForEvents 1 [E]
    clEnqueueReadBuffer Q M 1 #4 #128 host 1 [W] 0
    clEnqueueWriteBuffer Q M 1 #4 #128 host 1 [W] 0
    clEnqueueFillBuffer Q M host #4 #4 #128 1 [W] 0
    clEnqueueCopyBuffer Q M M #4 #256 #128 1 [W] 0
    clEnqueueMapBuffer Q M 1 1 #4 #128 1 [W] 0 code
    clEnqueueReadBufferRect Q M 1 #1,1,1 #1,1,1 #3,3,3 #4 #16 #4 #16 host 1 [W] 0
    clEnqueueWriteBufferRect Q M 1 #1,1,1 #1,1,1 #3,3,3 #4 #16 #4 #16 host 1 [W] 0
    clEnqueueCopyBufferRect Q M M #1,1,1 #1,1,9 #3,3,3 #4 #16 #4 #16 1 [W] 0
    clEnqueueReadImage Q I 1 #1,1,1 #3,3,3 #16 #64 host 1 [W] 0
    clEnqueueWriteImage Q I 1 #1,1,1 #3,3,3 #16 #64 host 1 [W] 0
    clEnqueueFillImage Q I host #1,1,1 #3,3,3 1 [W] 0
    clEnqueueCopyImage Q I I #1,1,1 #4,4,4 #3,3,3 1 [W] 0
    clEnqueueCopyImageToBuffer Q I M #1,1,1 #3,3,3 #4 1 [W] 0
    clEnqueueCopyBufferToImage Q M I #4 #1,1,1 #3,3,3 1 [W] 0
    clEnqueueMapImage Q I 1 1 #1,1,1 #3,3,3 host host 1 [W] 0 code
    clEnqueueMigrateMemObjects Q 1 [M] 0 1 [W] 0
    clEnqueueSVMMemFill Q host name #1 #128 1 [W] 0
    clEnqueueSVMMemcpy Q 1 host name #1 1 [W] 0
    clEnqueueNDRangeKernel Q K 3 0 #3,3,3 #1,1,1 1 [W] 0
    clEnqueueTask Q K 1 [W] 0
    clEnqueueMarkerWithWaitList Q 1 [W] 0
    clEnqueueBarrierWithWaitList Q 1 [W] 0
    clRetainDevice D
    clRetainContext C
    clRetainCommandQueue Q
    clRetainMemObject M
    clRetainSampler S
    clRetainProgram P
    clRetainKernel K
    clRetainEvent E
    clReleaseDevice D
    clReleaseContext C
    clReleaseCommandQueue Q
    clReleaseMemObject M
    clReleaseSampler S
    clReleaseProgram P
    clReleaseKernel K
    clReleaseEvent E";

/// A part of the name of each function that makes an object, and the function that releases it.
const RELEASES: [(&str, &str); 10] = [
    ("CreateContext", "clReleaseContext"),
    ("CreateCommandQueue", "clReleaseCommandQueue"),
    ("CreateBuffer", "clReleaseMemObject"),
    ("CreateSubBuffer", "clReleaseMemObject"),
    ("CreateImage", "clReleaseMemObject"),
    ("CreatePipe", "clReleaseMemObject"),
    ("CreateSampler", "clReleaseSampler"),
    ("CreateProgram", "clReleaseProgram"),
    ("Kernel", "clReleaseKernel"),
    ("CreateUserEvent", "clReleaseEvent"),
];

/// Each is too large for any object, and overflows when it is tripled.
const HUGE: [usize; 4] = [usize::MAX, usize::MAX - 3, usize::MAX - 127, 1 << 63];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Fixed,
    Size,
    /// A handle, with the code for one of another type.
    Handle(cl_int),
}

/// One argument: a word, or the address of several.
#[derive(Clone, Debug)]
struct Words {
    is_array: bool,
    words: Vec<(usize, Role)>,
}

struct World {
    names: Vec<(&'static str, usize, Role)>,
    _objects: (Vec<Owned>, Rig),
    _memory: [Vec<usize>; 2],
}

impl World {
    fn new() -> Self {
        static FORMAT: [u32; 2] = [CL_RGBA, CL_UNORM_INT8];
        static EQUALLY: [isize; 3] = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
        let rig = Rig::new();
        let program =
            rig.build("kernel void k(global int *x, sampler_t s, read_only image3d_t i) {}", "");
        let sampler = cl_create!(clCreateSamplerWithProperties(rig.context.raw, null())).unwrap();
        let image = rig.image(CL_MEM_OBJECT_IMAGE3D, FORMAT.into(), [8; 3], &[0u32; 512]);
        let (buffer, event) = (rig.zeros::<u8>(1024).memory, marker(&rig.queue, &[]));
        let (kernel, sampler) = (program.kernel("k"), Owned::sampler(sampler));
        let handles = [
            ("D", &rig.device, CL_INVALID_DEVICE),
            ("C", &rig.context, CL_INVALID_CONTEXT),
            ("Q", &rig.queue, CL_INVALID_COMMAND_QUEUE),
            ("M", &buffer, CL_INVALID_MEM_OBJECT),
            ("I", &image, CL_INVALID_MEM_OBJECT),
            ("S", &sampler, CL_INVALID_SAMPLER),
            ("P", &program.0, CL_INVALID_PROGRAM),
            ("K", &kernel, CL_INVALID_KERNEL),
            ("E", &event, CL_INVALID_EVENT),
            ("W", &event, CL_INVALID_EVENT_WAIT_LIST),
        ];
        let name = c"k".as_ptr() as usize;
        let (mut host, texts) = (vec![0usize; 1024], vec![name]);
        let addresses = [
            ("host", host.as_mut_ptr() as usize),
            ("format", FORMAT.as_ptr() as usize),
            ("equally", EQUALLY.as_ptr() as usize),
            ("name", name),
            ("names", texts.as_ptr() as usize),
        ];
        let handles = handles.map(|(name, it, code)| (name, it.raw as usize, Role::Handle(code)));
        let names = [&handles[..], &addresses.map(|(name, at)| (name, at, Role::Fixed))].concat();
        Self {
            names,
            _objects: (vec![kernel, program.0, sampler, image, buffer, event], rig),
            _memory: [host, texts],
        }
    }

    fn argument(&self, text: &str) -> Words {
        let word = |part: &str| {
            let role = if text.starts_with('#') || part.starts_with('#') {
                Role::Size
            } else {
                Role::Fixed
            };
            let part = part.trim_matches(['#', '[', ']']);
            match (self.names.iter().find(|row| row.0 == part), part.strip_prefix("0x")) {
                (Some(row), _) => (row.1, row.2),
                (_, Some(digits)) => (usize::from_str_radix(digits, 16).unwrap(), role),
                _ => (part.parse().unwrap(), role),
            }
        };
        Words { is_array: text.contains([',', '[']), words: text.split(',').map(word).collect() }
    }
}

/// Makes a call whose arguments are all integers or addresses, and gives its error code.
fn call(name: &str, arguments: &[Words], has_code: bool) -> cl_int {
    type W = usize;
    type Function = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
    let arrays: Vec<Vec<_>> =
        arguments.iter().map(|it| it.words.iter().map(|word| word.0).collect()).collect();
    let mut code: cl_int = 1;
    let mut words = [&raw mut code as usize; 14];
    for ((word, argument), array) in words.iter_mut().zip(arguments).zip(&arrays) {
        *word = if argument.is_array { array.as_ptr() as usize } else { array[0] };
    }
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = words;
    // SAFETY: the calling convention lets a function ignore arguments after its own.
    let result =
        unsafe { function::<Function>(|_| None, name)(a, b, c, d, e, f, g, h, i, j, k, l, m, n) };
    if let Some((_, release)) = RELEASES.iter().find(|row| code == 0 && name.contains(row.0)) {
        check(call(
            release,
            &[Words { is_array: false, words: vec![(result, Role::Fixed)] }],
            false,
        ));
    }
    if has_code { code } else { result as cl_int }
}

/// Tries every call as it is, and with each word replaced by each that `wrong` gives for it.
fn try_all(
    wrong: impl Fn(&World, usize, Role) -> Vec<usize>,
    is_right: impl Fn(Role, cl_int) -> bool,
) {
    let (world, mut faults, mut tries) = (World::new(), Vec::new(), 0);
    for line in CALLS.trim().lines().map(str::trim) {
        let (name, rest) = line.trim_end_matches(" code").split_once(' ').unwrap();
        let valid: Vec<_> = rest.split(' ').map(|text| world.argument(text)).collect();
        assert_eq!(call(name, &valid, line.ends_with("code")), CL_SUCCESS, "{line}");
        for (position, argument) in valid.iter().enumerate() {
            for (index, &(word, role)) in argument.words.iter().enumerate() {
                for other in wrong(&world, word, role) {
                    let mut changed = valid.clone();
                    changed[position].words[index].0 = other;
                    let code = call(name, &changed, line.ends_with("code"));
                    tries += 1;
                    if !is_right(role, code) {
                        faults.push(format!("{name}: {code} for {other:#x} at {position}.{index}"));
                    }
                }
            }
        }
    }
    assert!(faults.is_empty() && tries > 500, "of {tries}:\n{}", faults.join("\n"));
}

const TWO_THREADS: &[(&str, &str)] = &[("FERROCL_THREADS", "2")];

#[test]
fn every_handle_of_another_type_gets_the_code_of_the_expected_one() {
    let others = |world: &World, word, role| {
        let handles = world.names.iter().filter(|row| matches!(row.2, Role::Handle(_)));
        let others = handles.filter(|row| row.1 != word && row.2 != role).map(|row| row.1);
        others.filter(|_| matches!(role, Role::Handle(_))).collect()
    };
    in_own_process(TWO_THREADS, || try_all(others, |role, code| role == Role::Handle(code)));
}

#[test]
fn every_size_offset_and_pitch_that_overflows_is_refused() {
    let huge = |_: &World, _, role| if role == Role::Size { HUGE.to_vec() } else { Vec::new() };
    // The codes from `CL_INVALID_VALUE` down blame an argument. A caught panic gives another.
    in_own_process(TWO_THREADS, || try_all(huge, |_, code| code <= CL_INVALID_VALUE));
}
