//! Programs from SPIR-V.

#[path = "../../../compiler/spirv/tests/import/assembler.rs"]
mod assembler;
mod extensions;
mod reports;
mod rules;
mod shaken;
mod sycl;
mod wide;
mod wide_functions;
mod wrappers;

use crate::harness::*;

macro_rules! module {
    ($name:literal) => {
        include_str!(concat!("../../../compiler/spirv/tests/import/modules/", $name, ".spvasm"))
    };
}

fn create(rig: &Rig, text: &str) -> Program {
    crate::languages::from_spirv(rig, &assembler::assemble(text))
}

fn build(program: &Program) -> cl_int {
    cl!(clBuildProgram(program.0.raw, 0, null(), null(), None, null_mut()))
}

fn kernel(rig: &Rig, text: &str, name: &str) -> Owned {
    let program = create(rig, text);
    assert_eq!(build(&program), CL_SUCCESS, "{}", rig.build_log(&program));
    program.kernel(name)
}

/// A module with the kernel `k`, whose arguments `%a` and `%b` are untyped global pointers.
/// `%i` is the global id, and `%0` to `%4` are constants of type `%int`.
fn module_with(decorations: &str, declarations: &str, body: &str) -> String {
    let numbers: String = (0..5).map(|it| format!("%{it} = OpConstant %int {it}\n")).collect();
    format!(
        "OpEntryPoint Kernel %main \"k\"
         OpDecorate %id BuiltIn GlobalInvocationId
         {decorations}
         %void = OpTypeVoid
         %bool = OpTypeBool
         %char = OpTypeInt 8 0
         %short = OpTypeInt 16 0
         %int = OpTypeInt 32 0
         %long = OpTypeInt 64 0
         %float = OpTypeFloat 32
         %long3 = OpTypeVector %long 3
         %global = OpTypeUntypedPointerKHR CrossWorkgroup
         %id_pointer = OpTypePointer CrossWorkgroup %long3
         %id = OpVariable %id_pointer CrossWorkgroup
         %signature = OpTypeFunction %void %global %global
         {numbers}
         {declarations}
         %main = OpFunction %void None %signature
         %a = OpFunctionParameter %global
         %b = OpFunctionParameter %global
         %entry = OpLabel
         %ids = OpLoad %long3 %id
         %i = OpCompositeExtract %long %ids 0
         {body}
         OpReturn
         OpFunctionEnd"
    )
}

/// Runs a kernel of [`module_with`] as one group with a work-item for each input. Its body
/// computes `%y` from `%x`, whose types have these names.
fn map<X: Copy, Y: Copy>(
    [x, y]: [&str; 2],
    [decorations, declarations, body]: [&str; 3],
    inputs: &[X],
) -> Vec<Y> {
    let body = format!(
        "%from = OpUntypedPtrAccessChainKHR %global {x} %a %i
         %to = OpUntypedInBoundsPtrAccessChainKHR %global {y} %b %i
         %x = OpLoad {x} %from
         {body}
         OpStore %to %y"
    );
    let (rig, size) = (Rig::new(), [inputs.len()]);
    let kernel = kernel(&rig, &module_with(decorations, declarations, &body), "k");
    let outputs = rig.zeros::<Y>(inputs.len());
    rig.run(&kernel, &size, &size, &[&rig.buffer(inputs), &outputs]);
    rig.read(&outputs)
}

#[test]
fn loops_read_tables_and_specialisation_constants() {
    let rig = Rig::new();
    let out = rig.zeros::<i32>(5);
    rig.run(&kernel(&rig, module!("loops"), "loops"), &[5], &[], &[&out]);
    assert_eq!(rig.read(&out), [0, 2, 8, 208, 210]);

    let program = create(&rig, module!("loops"));
    check(cl!(clSetProgramSpecializationConstant(
        program.0.raw,
        7,
        4,
        std::ptr::from_ref(&-5i32).cast()
    )));
    check(build(&program));
    rig.run(&program.kernel("loops"), &[5], &[], &[&out]);
    assert_eq!(rig.read(&out), [0, -10, -40, -1040, -1050]);
}

#[test]
fn groups_share_memory_and_collectives() {
    let rig = Rig::new();
    let out = rig.zeros::<[i32; 4]>(8);
    rig.run(&kernel(&rig, module!("groups"), "groups"), &[8], &[4], &[&out]);
    let expected = (0..8).map(|id| {
        [id & 4 | (id + 1) & 3, (id & 4..=id).sum(), id | 3, if id == 0 { 8 } else { 0 }]
    });
    assert_eq!(rig.read(&out), expected.collect::<Vec<_>>());
}

#[test]
fn values_are_converted_and_imports_linked_with_source() {
    let rig = Rig::new();
    let unlinked = create(&rig, module!("values"));
    assert_eq!(build(&unlinked), CL_BUILD_PROGRAM_FAILURE);
    assert!(rig.build_log(&unlinked).contains("'imported' is not defined"));

    let mut text = c"int imported(int x) { return x * x; }".as_ptr();
    let source = cl_create!(clCreateProgramWithSource(rig.context.raw, 1, &raw mut text, null()));
    let source = Owned::program(source.unwrap());
    let mut parts = [unlinked.0.raw, source.raw];
    for part in parts {
        check(cl!(clCompileProgram(
            part,
            0,
            null(),
            null(),
            0,
            null(),
            null_mut(),
            None,
            null_mut()
        )));
    }
    let linked = cl_create!(clLinkProgram(
        rig.context.raw,
        0,
        null(),
        null(),
        2,
        parts.as_mut_ptr(),
        None,
        null_mut()
    ));
    let linked = Program(Owned::program(linked.unwrap()));
    let [a, b, c, d] = 300.25f32.to_le_bytes();
    let out = rig.zeros::<i32>(6);
    rig.run(&linked.kernel("values"), &[1], &[], &[&out, &[-2i8 as u8, a, b, c, d], &-7i32, &3i32]);
    assert_eq!(rig.read(&out), [2, 298, 301, 255, 20, 9]);
}

#[test]
fn a_function_is_enqueued_as_a_block() {
    let rig = Rig::new();
    let _queue = crate::device_enqueue::default_queue(&rig);
    // Translators make the block an entry point too.
    for head in ["", "OpEntryPoint Kernel %block \"block\"\n"] {
        let (text, out) = (head.to_owned() + module!("children"), rig.zeros::<i32>(1));
        rig.run(&kernel(&rig, &text, "children"), &[3], &[], &[&out]);
        assert_eq!(rig.read(&out), [12]);
    }
}

#[test]
fn the_log_names_an_unsupported_instruction() {
    let rig = Rig::new();
    let program = create(&rig, &module!("loops").replace("OpUMod %int %k %3", "OpDPdx %int %k"));
    assert_eq!(build(&program), CL_BUILD_PROGRAM_FAILURE);
    let log = rig.build_log(&program);
    assert!(log.contains("the kernel 'loops'") && log.contains("OpDPdx"), "{log}");
}

#[test]
fn checks_work_without_source_lines() {
    let Some(output) = in_own_process(&[("FERROCL_CHECK", "1")], || {
        let rig = Rig::new();
        let (kernel, out) = (kernel(&rig, module!("loops"), "loops"), rig.zeros::<i32>(4));
        set_arguments(&kernel, &[&out]);
        assert!(wait(&rig.launch(&kernel, &[], &[5], &[]).unwrap()).is_err());
        assert_eq!(rig.read(&out), [0, 2, 8, 208]);
    }) else {
        return;
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("work-item (4,0,0): write of 4 bytes at offset 16"), "{errors}");
}
