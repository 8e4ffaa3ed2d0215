//! One source as a program in each of the device's languages: as it is, and as the SPIR-V that
//! clang's own back end makes of it.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::harness::*;

#[derive(Clone, Copy, Debug)]
pub enum Language {
    OpenclC,
    Spirv,
}

const SPIRV_EXTENSIONS: &str = "--spirv-ext=+SPV_EXT_shader_atomic_float16_add,\
    +SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,+SPV_INTEL_subgroups,\
    +SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_KHR_shader_clock,\
    +SPV_KHR_subgroup_rotate";

const INTEL_HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/intel_sub_groups.h");

impl Language {
    pub const ALL: [Self; 2] = [Self::OpenclC, Self::Spirv];

    /// Builds a source in OpenCL C 3.0.
    #[track_caller]
    pub fn build(self, rig: &Rig, source: &str) -> Program {
        match self {
            Self::OpenclC => rig.build(source, "-cl-std=CL3.0"),
            Self::Spirv => {
                let program = from_spirv(rig, &translate(source));
                let code = cl!(clBuildProgram(program.0.raw, 0, null(), null(), None, null_mut()));
                assert_eq!(code, CL_SUCCESS, "{}", rig.build_log(&program));
                program
            }
        }
    }
}

pub fn from_spirv(rig: &Rig, bytes: &[u8]) -> Program {
    let program =
        cl_create!(clCreateProgramWithIL(rig.context.raw, bytes.as_ptr().cast(), bytes.len()));
    Program(Owned::program(program.unwrap()))
}

fn translate(source: &str) -> Vec<u8> {
    let mut clang = Command::new("clang-22")
        .args(["--target=spirv64v1.4", "-cl-std=CL3.0", "-O0", "-mllvm", SPIRV_EXTENSIONS])
        .args(["-Dcl_intel_subgroups", "-include", INTEL_HEADER, "-c", "-x", "cl", "-", "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("clang-22 is installed");
    clang.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = clang.wait_with_output().unwrap();
    assert!(output.status.success(), "clang could not translate:\n{source}");
    output.stdout
}
