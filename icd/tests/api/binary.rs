//! Program binaries.

use crate::cache::{passes, without_helper};
use crate::harness::*;
use crate::program::{binary_type, build, compile, filled, link};

const SOURCE: &str = "constant int table[] = {40, 41, 42};
    kernel void fill(global int *out) { *out = table[max(*out, 2)]; }";

pub fn binary(program: &Program) -> Vec<u8> {
    let size = cl_info!(usize, clGetProgramInfo(program.0.raw, CL_PROGRAM_BINARY_SIZES));
    let mut bytes = vec![0; size];
    let mut place = bytes.as_mut_ptr();
    let (capacity, places) = (size_of_val(&place), (&raw mut place).cast());
    check(cl!(clGetProgramInfo(program.0.raw, CL_PROGRAM_BINARIES, capacity, places, null_mut())));
    bytes
}

pub fn load(rig: &Rig, bytes: &[u8]) -> Result<Program, cl_int> {
    let (mut start, mut status) = (bytes.as_ptr(), 1);
    let (context, device) = (rig.context.raw, &rig.device.raw);
    let made = cl_create!(clCreateProgramWithBinary(
        context,
        1,
        device,
        &bytes.len(),
        &raw mut start,
        &mut status
    ));
    assert_eq!(result(status), made.map(drop));
    made.map(Owned::program).map(Program)
}

#[test]
fn an_executable_comes_back_as_it_was() {
    let rig = Rig::new();
    let bytes = binary(&rig.build(SOURCE, "-cl-fast-relaxed-math"));
    let program = load(&rig, &bytes).unwrap();
    assert_eq!(binary_type(&rig, &program), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    let early = cl_create!(clCreateKernel(program.0.raw, c"fill".as_ptr()));
    assert_eq!(early, Err(CL_INVALID_PROGRAM_EXECUTABLE));
    check(build(&program, ""));
    assert_eq!((filled(&rig, &program), binary(&program)), (42, bytes));
}

#[test]
fn objects_and_libraries_link_after_loading() {
    let rig = Rig::new();
    let main = compile(&rig, "int f(void); kernel void fill(global int *out) { *out = f(); }", &[]);
    let function = compile(&rig, "int f(void) { return 42; }", &[]);
    let library = link(&rig, "-create-library", &[&function]).1.unwrap();
    let [main, library] = [main, library].map(|program| load(&rig, &binary(&program)).unwrap());
    assert_eq!(binary_type(&rig, &main), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    assert_eq!(binary_type(&rig, &library), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    assert_eq!(filled(&rig, &link(&rig, "", &[&main, &library]).1.unwrap()), 42);
}

#[test]
fn every_truncation_and_alteration_is_refused() {
    let rig = Rig::new();
    let bytes = binary(&rig.build(SOURCE, ""));
    let mut wrong = vec![[&bytes[..], b"\n"].concat()];
    for position in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[position] ^= 1 << (position % 8);
        wrong.extend([altered, bytes[..position.max(1)].to_vec()]);
    }
    for bytes in wrong {
        assert_eq!(load(&rig, &bytes).err(), Some(CL_INVALID_BINARY));
    }
}

/// The sample is `version-1.cl` as the first release built it. It is never made again.
#[test]
fn a_binary_of_version_1_runs_without_the_helper() {
    if !is_child() {
        let (_folder, mut command) = without_helper();
        passes(command.env("FERROCL_CACHE_DIR", "off"));
        return;
    }
    let rig = Rig::new();
    assert!(rig.try_build(SOURCE, "").err().unwrap().contains("ferrocl-llvm"));
    let program = load(&rig, include_bytes!("binary/version-1.bin")).unwrap();
    check(build(&program, ""));
    let input = rig.buffer(&(0..32).map(|i| (i * i) as f32).collect::<Vec<_>>());
    let (sums, groups) = (rig.zeros::<i32>(4), rig.zeros::<u32>(1));
    let arguments: [&dyn Argument; 5] = [&input, &sums, &groups, &Local(32), &[3i32, 100]];
    rig.run(&program.kernel("sum_roots"), &[32], &[8], &arguments);
    assert_eq!((rig.read(&sums), rig.read(&groups)), (vec![185, 378, 571, 765], vec![4]));
}

#[test]
fn a_binary_finds_the_code_that_its_source_left_in_the_cache() {
    let cache = tempfile::tempdir().unwrap();
    let folder = cache.path().join("cache");
    let settings = [
        ("FERROCL_CACHE_DIR", folder.to_str().unwrap()),
        ("FERROCL_TIER", "llvm"),
        ("FERROCL_LOG", "1"),
    ];
    let output = in_own_process(&settings, || {
        let rig = Rig::new();
        let first = rig.build("kernel void fill(global int *out) { *out = 7; }", "");
        let second = load(&rig, &binary(&first)).unwrap();
        check(cl!(clBuildProgram(second.0.raw, 0, null(), null(), None, null_mut())));
        assert_eq!([&first, &second].map(|program| filled(&rig, program)), [7, 7]);
    });
    let Some(log) = output.map(|output| String::from_utf8(output.stderr).unwrap()) else { return };
    assert!(log.matches("LLVM took").count() == 1 && log.contains("LLVM's code is in"), "{log}");
}
