//! Kernel objects, their arguments and their queries.

use crate::harness::*;

const MIXED: &str = "typedef struct { char tag; long base; } Pair;
    kernel __attribute__((reqd_work_group_size(4, 2, 1)))
    void mixed(global const int *restrict input, constant float4 *table, local volatile uint *shared,
               int3 vector, Pair pair, sampler_t sampler) {
        local int own[64];
        own[get_local_id(0)] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        *shared = own[vector.x];
    }";

#[test]
fn wrong_arguments_get_their_codes() {
    let rig = Rig::new();
    let (kernel, bytes) = (rig.kernel(MIXED), [0u64; 4]);
    let set =
        |index, size, value: *const c_void| cl!(clSetKernelArg(kernel.raw, index, size, value));
    let (some, context) = (bytes.as_ptr().cast(), rig.context.bytes().1);
    assert_eq!(set(6, 4, some), CL_INVALID_ARG_INDEX);
    assert_eq!(set(0, 4, some), CL_INVALID_ARG_SIZE);
    assert_eq!(set(0, 8, context), CL_INVALID_MEM_OBJECT);
    assert_eq!(set(0, 8, Rig::new().zeros::<i32>(1).bytes().1), CL_INVALID_CONTEXT);
    assert_eq!(set(2, 8, some), CL_INVALID_ARG_VALUE);
    assert_eq!(set(2, 0, null()), CL_SUCCESS);
    assert_eq!(set(3, 12, some), CL_INVALID_ARG_SIZE);
    assert_eq!(set(3, 16, null()), CL_INVALID_ARG_VALUE);
    assert_eq!(set(4, 9, some), CL_INVALID_ARG_SIZE);
    assert_eq!(set(5, 8, some), CL_INVALID_SAMPLER);
    assert_eq!(set(5, 8, context), CL_INVALID_SAMPLER);
    assert_eq!([set(0, 8, null()), set(1, 8, some), set(3, 16, some), set(4, 16, some)], [0; 4]);
    assert_eq!(rig.launch(&kernel, &[], &[4, 2], &[]).err(), Some(CL_INVALID_KERNEL_ARGS));
}

#[test]
fn arguments_describe_themselves_without_an_option() {
    let kernel = Rig::new().kernel(MIXED);
    let describe = |index| {
        let text = |name| cl_text!(clGetKernelArgInfo(kernel.raw, index, name));
        (
            format!("{} {}", text(CL_KERNEL_ARG_TYPE_NAME), text(CL_KERNEL_ARG_NAME)),
            cl_info!(
                cl_uint,
                clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)
            ),
            cl_info!(cl_ulong, clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_TYPE_QUALIFIER))
                as u32,
        )
    };
    let const_restrict = CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT;
    let expected = [
        ("int* input".into(), CL_KERNEL_ARG_ADDRESS_GLOBAL, const_restrict),
        ("float4* table".into(), CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_TYPE_CONST),
        ("uint* shared".into(), CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_VOLATILE),
        ("int3 vector".into(), CL_KERNEL_ARG_ADDRESS_PRIVATE, 0),
        ("Pair pair".into(), CL_KERNEL_ARG_ADDRESS_PRIVATE, 0),
    ];
    assert_eq!([0, 1, 2, 3, 4].map(describe), expected);
}

#[test]
fn group_queries_count_local_variables_and_arguments() {
    let kernel = Rig::new().kernel(MIXED);
    let ask = |name| cl_array!(usize, clGetKernelWorkGroupInfo(kernel.raw, null_mut(), name));
    assert_eq!(ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE), Ok(vec![4, 2, 1]));
    assert_eq!(ask(CL_KERNEL_WORK_GROUP_SIZE), Ok(vec![1024]));
    assert_eq!(ask(CL_KERNEL_GLOBAL_WORK_SIZE), Err(CL_INVALID_VALUE));
    assert_eq!(ask(CL_KERNEL_LOCAL_MEM_SIZE), Ok(vec![256]));
    check(cl!(clSetKernelArg(kernel.raw, 2, 100, null())));
    assert_eq!(ask(CL_KERNEL_LOCAL_MEM_SIZE), Ok(vec![356]));
}

const ADD: &str = "kernel void add(global int *sum, int more) { *sum += more; }";

#[test]
fn a_clone_starts_with_the_arguments_and_then_has_its_own() {
    let rig = Rig::new();
    let (kernel, sum) = (rig.kernel(ADD), rig.zeros::<i32>(1));
    set_arguments(&kernel, &[&sum, &1i32]);
    let clone = Owned::kernel(cl_create!(clCloneKernel(kernel.raw)).unwrap());
    rig.run(&kernel, &[1], &[], &[&sum, &10i32]);
    drop(kernel);
    rig.run(&clone, &[1], &[], &[]);
    assert_eq!(rig.read(&sum), [11]);
}

#[test]
fn a_launch_keeps_the_arguments_and_the_code_of_its_enqueue() {
    let rig = Rig::new();
    let (kernel, sum, gate) = (rig.kernel(ADD), rig.zeros::<i32>(1), rig.user_event());
    check(cl!(clEnqueueBarrierWithWaitList(rig.queue.raw, 1, &gate.raw, null_mut())));
    for more in [1, 10, 100] {
        set_arguments(&kernel, &[&sum, &more]);
        rig.launch(&kernel, &[], &[1], &[]).unwrap();
    }
    drop(kernel);
    check(cl!(clSetUserEventStatus(gate.raw, CL_COMPLETE)));
    assert_eq!(rig.read(&sum), [111]);
}

#[test]
fn a_released_buffer_is_no_argument() {
    let rig = Rig::new();
    let kernel = rig.kernel(ADD);
    set_arguments(&kernel, &[&rig.zeros::<i32>(1), &1i32]);
    assert_eq!(rig.launch(&kernel, &[], &[1], &[]).err(), Some(CL_INVALID_KERNEL_ARGS));
}

#[test]
fn a_large_aligned_struct_arrives_whole() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "typedef struct { long16 rows[20]; } Table;
        kernel void last(char first, Table table, global long *out) { *out = first + table.rows[19].sf; }",
    );
    let (table, out): ([i64; 320], _) = (std::array::from_fn(|i| i as i64), rig.zeros::<i64>(1));
    rig.run(&kernel, &[1], &[], &[&-20i8, &table, &out]);
    assert_eq!(rig.read(&out), [299]);
}
