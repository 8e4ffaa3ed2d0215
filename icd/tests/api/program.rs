//! Building, compiling and linking, and what a program says about itself.

use crate::harness::*;

const FILL: &str = "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";

pub fn from_source(rig: &Rig, source: &str) -> Program {
    let mut text = source.as_ptr().cast();
    let made =
        cl_create!(clCreateProgramWithSource(rig.context.raw, 1, &raw mut text, &source.len()));
    Program(Owned::program(made.unwrap()))
}

pub fn build(program: &Program, options: &str) -> cl_int {
    let options = CString::new(options).unwrap();
    cl!(clBuildProgram(program.0.raw, 0, null(), options.as_ptr(), None, null_mut()))
}

pub fn compile(rig: &Rig, source: &str, headers: &[(&str, &str)]) -> Program {
    let program = from_source(rig, source);
    let texts: Vec<_> = headers.iter().map(|header| from_source(rig, header.1)).collect();
    let names: Vec<_> = headers.iter().map(|header| CString::new(header.0).unwrap()).collect();
    let handles: Vec<_> = texts.iter().map(|text| text.0.raw).collect();
    let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let (count, handles, names) =
        (names.len() as u32, or_null(&handles), or_null(&names).cast_mut());
    let code = cl!(clCompileProgram(
        program.0.raw,
        0,
        null(),
        null(),
        count,
        handles,
        names,
        None,
        null_mut()
    ));
    assert_eq!(code, CL_SUCCESS, "{}", rig.build_log(&program));
    program
}

/// The error code, and the program if there is one.
pub fn link(rig: &Rig, options: &str, inputs: &[&Program]) -> (cl_int, Option<Program>) {
    let (options, mut code) = (CString::new(options).unwrap(), 1);
    let inputs: Vec<_> = inputs.iter().map(|input| input.0.raw).collect();
    let (context, count, inputs) = (rig.context.raw, inputs.len() as u32, or_null(&inputs));
    let made = cl!(clLinkProgram(
        context,
        0,
        null(),
        options.as_ptr(),
        count,
        inputs,
        None,
        null_mut(),
        &mut code
    ));
    (code, (!made.is_null()).then(|| Program(Owned::program(made))))
}

pub fn binary_type(rig: &Rig, program: &Program) -> cl_program_binary_type {
    cl_info!(cl_uint, clGetProgramBuildInfo(program.0.raw, rig.device.raw, CL_PROGRAM_BINARY_TYPE))
}

fn status(rig: &Rig, program: &Program) -> cl_build_status {
    cl_info!(cl_int, clGetProgramBuildInfo(program.0.raw, rig.device.raw, CL_PROGRAM_BUILD_STATUS))
}

/// What one work-item of the kernel `fill` writes.
pub fn filled(rig: &Rig, program: &Program) -> i32 {
    let out = rig.zeros::<i32>(1);
    rig.run(&program.kernel("fill"), &[1], &[], &[&out]);
    rig.read(&out)[0]
}

#[test]
fn a_clean_build_has_an_empty_log_and_names_its_kernels() {
    let rig = Rig::new();
    let program = from_source(&rig, "kernel void b() {} void helper() {} kernel void a() {}");
    assert_eq!(status(&rig, &program), CL_BUILD_NONE);
    let count = cl_array!(usize, clGetProgramInfo(program.0.raw, CL_PROGRAM_NUM_KERNELS));
    assert_eq!(count, Err(CL_INVALID_PROGRAM_EXECUTABLE));
    check(build(&program, " -cl-mad-enable"));
    assert_eq!((status(&rig, &program), rig.build_log(&program)), (CL_BUILD_SUCCESS, "".into()));
    assert_eq!(cl_text!(clGetProgramInfo(program.0.raw, CL_PROGRAM_KERNEL_NAMES)), "b;a");
    let options =
        cl_text!(clGetProgramBuildInfo(program.0.raw, rig.device.raw, CL_PROGRAM_BUILD_OPTIONS));
    assert_eq!(options, " -cl-mad-enable");
}

#[test]
fn sources_are_taken_as_people_save_them() {
    let rig = Rig::new();
    let parts: [&[u8]; 4] = [
        b"\xef\xbb\xbf// caf\xe9, caf\xc3\xa9\r\n#define VALUE \\\r\n 4\0",
        b"2\r\nignored",
        b"kernel void fill(global int *out)\0",
        b"{ *out = VALUE; } // no newline\0",
    ];
    let lengths = [parts[0].len(), 3, 0, parts[3].len()];
    let mut strings = parts.map(|part| part.as_ptr().cast());
    let made = cl_create!(clCreateProgramWithSource(
        rig.context.raw,
        4,
        strings.as_mut_ptr(),
        lengths.as_ptr()
    ));
    let program = Program(Owned::program(made.unwrap()));
    check(build(&program, ""));
    assert_eq!((filled(&rig, &program), rig.build_log(&program)), (42, "".into()));
}

#[test]
fn every_option_of_the_specification_is_accepted() {
    let options = "-cl-single-precision-constant -cl-denorms-are-zero -cl-opt-disable \
        -cl-fp32-correctly-rounded-divide-sqrt -cl-strict-aliasing -cl-uniform-work-group-size \
        -cl-no-subgroup-ifp -cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations \
        -cl-finite-math-only -cl-fast-relaxed-math -Werror -cl-std=CL3.0 -cl-kernel-arg-info -g \
        -D VALUE=\"sizeof(1.0) + __FAST_RELAXED_MATH__ + __OPENCL_C_VERSION__\"";
    let rig = Rig::new();
    assert_eq!(filled(&rig, &rig.build(FILL, options)), 305);
}

#[test]
fn kernels_see_the_versions_of_the_device_and_the_language() {
    let (rig, value) = (Rig::new(), "-DVALUE=__OPENCL_VERSION__*1000+__OPENCL_C_VERSION__");
    for (standard, expected) in [("", 310_120), ("-cl-std=CL3.1", 310_310)] {
        assert_eq!(filled(&rig, &rig.build(FILL, &format!("{value} {standard}"))), expected);
    }
}

#[test]
fn warnings_can_be_silenced_or_made_errors() {
    let (rig, source) = (Rig::new(), "#warning careful\nkernel void k() {}");
    assert!(rig.build_log(&rig.build(source, "")).contains("careful"));
    assert_eq!(rig.build_log(&rig.build(source, "-w")), "");
    assert!(rig.try_build(source, "-Werror").is_err());
}

#[test]
fn an_unknown_option_is_named_in_the_log() {
    let rig = Rig::new();
    let program = from_source(&rig, FILL);
    assert_eq!(build(&program, "-DVALUE=1 -cl-go-faster"), CL_INVALID_BUILD_OPTIONS);
    assert!(rig.build_log(&program).contains("'-cl-go-faster'"));
}

#[test]
fn recursion_and_undefined_names_fail_the_build_with_their_line() {
    let faults = [
        (
            "int f(int);\nint g(int x) { return f(x); }\nint f(int x) { return x ? g(x - 1) / 2 : 9; }",
            ":3:",
            "'g' is recursive",
        ),
        ("int h(int);\n\nint f(int x) { return h(x); }", ":3:", "'h' is not defined"),
        ("extern constant int t[];\nint f(int x) { return t[x]; }", ":2:", "'t' is not defined"),
    ];
    let rig = Rig::new();
    for (functions, line, message) in faults {
        let program = from_source(
            &rig,
            &format!("{functions}\nkernel void k(global int *p) {{ *p = f(*p); }}"),
        );
        assert_eq!(build(&program, ""), CL_BUILD_PROGRAM_FAILURE);
        let log = rig.build_log(&program);
        assert!(log.contains(line) && log.contains(message), "{log}");
        assert_eq!(status(&rig, &program), CL_BUILD_ERROR);
    }
}

#[test]
fn a_program_is_rebuilt_only_while_it_has_no_kernels() {
    let rig = Rig::new();
    let program = rig.build(FILL, "-DVALUE=1");
    let kernel = program.kernel("fill");
    assert_eq!(build(&program, "-DVALUE=2"), CL_INVALID_OPERATION);
    assert_eq!(filled(&rig, &program), 1);
    drop(kernel);
    check(build(&program, "-DVALUE=2"));
    assert_eq!(filled(&rig, &program), 2);
}

#[test]
fn the_callback_sees_the_outcome_of_the_build() {
    unsafe extern "C" fn note(program: cl_program, seen: *mut c_void) {
        let device = cl_info!(cl_device_id, clGetProgramInfo(program, CL_PROGRAM_DEVICES));
        let status =
            cl_info!(cl_int, clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS));
        // SAFETY: the test passes its list, and the callback comes before the build returns.
        unsafe { (*seen.cast::<Vec<cl_int>>()).push(status) };
    }
    let (rig, mut seen) = (Rig::new(), Vec::<cl_int>::new());
    for source in ["kernel void k() {}", "nonsense"] {
        let (program, seen) = (from_source(&rig, source), (&raw mut seen).cast());
        assert_eq!(
            cl!(clBuildProgram(program.0.raw, 0, null(), null(), None, seen)),
            CL_INVALID_VALUE
        );
        cl!(clBuildProgram(program.0.raw, 0, null(), null(), Some(note), seen));
    }
    assert_eq!(seen, [CL_BUILD_SUCCESS, CL_BUILD_ERROR]);
}

#[test]
fn objects_and_libraries_link_with_embedded_headers() {
    let rig = Rig::new();
    let header =
        [("lib/tens.h", "int tens(int); extern constant int ones;"), ("lib/tens.h", "unused")];
    let main = "#include <lib/tens.h>\nstatic int own(void) { return 4; }\n\
        kernel void fill(global int *out) { *out = tens(own()) + ones; }";
    let main = compile(&rig, main, &header);
    let tens = compile(
        &rig,
        "static int own(void) { return 10; } int tens(int x) { return own() * x; }",
        &[],
    );
    let ones = compile(&rig, "constant int ones = 2;", &[]);
    assert_eq!(binary_type(&rig, &main), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    let library = link(&rig, "-create-library -enable-link-options", &[&tens, &ones]).1.unwrap();
    assert_eq!(binary_type(&rig, &library), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    let whole = link(&rig, "-cl-fast-relaxed-math", &[&main, &library]).1.unwrap();
    assert_eq!(binary_type(&rig, &whole), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    assert_eq!(filled(&rig, &whole), 42);

    for inputs in [&[&main, &ones][..], &[&main, &library, &tens]] {
        let (code, failed) = link(&rig, "", inputs);
        assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
        assert!(rig.build_log(&failed.unwrap()).contains("tens"));
    }
    assert_eq!(link(&rig, "", &[&main, &whole]).0, CL_INVALID_OPERATION);
    assert_eq!(link(&rig, "-DX", &[&main]).0, CL_INVALID_LINKER_OPTIONS);
    assert_eq!(link(&rig, "", &[]).0, CL_INVALID_VALUE);
    assert_eq!(build(&whole, ""), CL_INVALID_OPERATION);
}

#[test]
fn variables_live_as_long_as_their_program_and_are_its_own() {
    let source = "int count = 40; global int *global counter = &count;
        kernel void fill(global int *out) { *out = ++*counter; } kernel void skip() { count += 10; }";
    let rig = Rig::new();
    let [first, second] = [(); 2].map(|()| rig.build(source, "-cl-std=CL2.0"));
    assert_eq!(filled(&rig, &first), 41);
    rig.run(&first.kernel("skip"), &[1], &[], &[]);
    assert_eq!((filled(&rig, &first), filled(&rig, &second)), (52, 41));
    let total = CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
    assert_eq!(cl_info!(usize, clGetProgramBuildInfo(first.0.raw, rig.device.raw, total)), 12);
}

#[test]
fn an_oversized_variable_fails_the_build() {
    let log = Rig::new().try_build("char huge[1L << 40];", "-cl-std=CL2.0").err().unwrap();
    assert!(log.contains("limit"), "{log}");
}

#[test]
fn each_device_has_its_own_build_and_a_parent_builds_for_its_parts() {
    let (root, mut part) = (Rig::new(), null_mut());
    let counts = [CL_DEVICE_PARTITION_BY_COUNTS as cl_device_partition_property, 1, 0, 0];
    if cl!(clCreateSubDevices(root.device.raw, counts.as_ptr(), 1, &mut part, null_mut())) != 0 {
        assert_eq!(cl_info!(u32, clGetDeviceInfo(root.device.raw, CL_DEVICE_MAX_COMPUTE_UNITS)), 1);
        return;
    }
    let devices = [root.device.raw, part];
    let context =
        cl_create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
    check(cl!(clRetainContext(context)));
    let rigs = devices.map(|device| Rig {
        queue: Owned::queue(cl_create!(clCreateCommandQueue(context, device, 0)).unwrap()),
        context: Owned::context(context),
        device: Owned::device(device),
    });
    let program = from_source(&rigs[0], FILL);
    for (device, options, expected) in [(0, c"-DVALUE=1", [1, 1]), (1, c"-DVALUE=2", [1, 2])] {
        check(cl!(clBuildProgram(
            program.0.raw,
            1,
            &devices[device],
            options.as_ptr(),
            None,
            null_mut()
        )));
        assert_eq!(rigs.each_ref().map(|rig| status(rig, &program)), [CL_BUILD_SUCCESS; 2]);
        assert_eq!(rigs.each_ref().map(|rig| filled(rig, &program)), expected);
    }
}

#[test]
fn the_pragma_of_an_offered_extension_gets_no_warning_and_that_of_another_does() {
    let rig = Rig::new();
    let source = |name| format!("#pragma OPENCL EXTENSION {name} : enable\nkernel void k() {{}}");
    for name in ["cl_khr_subgroups", "cl_khr_subgroup_ballot", "cl_khr_fp16"] {
        assert_eq!(rig.build_log(&rig.build(source(name), "-Werror")), "");
    }
    assert!(rig.try_build(source("cl_khr_gl_msaa_sharing"), "-Werror").is_err());
}
