//! The extensions whose functions the front end declares itself.

use super::{UNCHECKED, in_each_tier, mapped};
use crate::harness::*;

/// Runs one group over `data`, with `i` as the local id.
#[track_caller]
fn run(rig: &Rig, statements: &str, items: usize, data: &[i32]) -> Vec<i32> {
    let source =
        format!("kernel void test(global int *data) {{ int i = get_local_id(0); {statements} }}");
    let data = rig.buffer(data);
    rig.run(&rig.kernel_with(source, "-cl-std=CL3.0"), &[items], &[items], &[&data]);
    rig.read(&data)
}

#[test]
fn boxes_are_copied_in_the_order_that_a_fence_asks_for() {
    in_each_tier(&[UNCHECKED, "all"], |rig| {
        let statements = "local int box[14];
            event_t done = async_work_group_copy_3D3D(box, 1, data, 2, 4, 2, 3, 2, 5, 20, 2, 7, 0);
            async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
            done = async_work_group_copy_2D2D(data, 50, box, 1, 4, 6, 2, 7, 8, done);
            wait_group_events(1, &done);";
        let output = run(rig, statements, 4, &Vec::from_iter(0..65));
        assert_eq!(output[..50], Vec::from_iter(0..50));
        assert_eq!(output[50..], [2, 3, 7, 8, 12, 13, 56, 57, 22, 23, 27, 28, 32, 33, 64]);
    });
}

#[test]
fn work_groups_multiply_and_combine_bits() {
    /// A function's suffix, the type of its argument, the identity, and the operation.
    type Case = (&'static str, &'static str, i32, fn(i32, i32) -> i32);
    const CASES: [Case; 8] = [
        ("mul", "int", 1, |a, b| a * b),
        ("mul", "double", 1, |a, b| a * b),
        ("and", "ulong", -1, |a, b| a & b),
        ("or", "uint", 0, |a, b| a | b),
        ("xor", "long", 0, |a, b| a ^ b),
        ("logical_and", "int", 1, |a, b| (a != 0 && b != 0).into()),
        ("logical_or", "int", 0, |a, b| (a != 0 || b != 0).into()),
        ("logical_xor", "int", 0, |a, b| a ^ i32::from(b != 0)),
    ];
    let (rig, numbers) = (Rig::new(), [7, 6, -2, 14, 3, 1, 2, 5, 1, 0, 4]);
    for (op, ty, identity, combine) in CASES {
        let statements = format!(
            "{ty} x = data[i];
            data[i] = work_group_reduce_{op}(x);
            data[i + 11] = work_group_scan_inclusive_{op}(x);
            data[i + 22] = work_group_scan_exclusive_{op}(x);"
        );
        let counts = [11; 11].into_iter().chain(1..12).chain(0..11);
        let expected = counts.map(|n| numbers[..n].iter().copied().fold(identity, combine));
        assert_eq!(
            run(&rig, &statements, 11, &numbers.repeat(3)),
            Vec::from_iter(expected),
            "{op}"
        );
    }
}

#[test]
fn intel_blocks_of_every_size_move_through_local_memory() {
    in_each_tier(&[UNCHECKED], |rig| {
        for (ty, tag, rows) in
            [("uchar", "uc", 16), ("ushort", "us", 8), ("uint", "ui", 4), ("ulong", "ul", 2)]
        {
            // Each lane keeps its column of the block, and swaps the first two rows.
            let statements = format!(
                "local {ty} tile[8 * {rows}];
                {ty}{rows} column = intel_sub_group_block_read_{tag}{rows}((global {ty} *)data);
                column.s01 = column.s10;
                intel_sub_group_block_write_{tag}{rows}(tile, column);
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                intel_sub_group_block_write_{tag}((global {ty} *)data, intel_sub_group_block_read_{tag}(tile));"
            );
            let (input, row) = (Vec::from_iter(0..32), 32 / rows);
            let expected = [&input[row..2 * row], &input[row..]].concat();
            assert_eq!(run(rig, &statements, 8, &input), expected, "{ty}");
        }
    });
}

#[test]
fn intel_blocks_in_images_count_bytes() {
    let rig = Rig::new();
    let pixels = Vec::from_iter(0..64u8);
    let image = rig.image(CL_MEM_OBJECT_IMAGE2D, (CL_R, CL_UNSIGNED_INT8), [32, 2, 1], &pixels);
    let kernel = rig.kernel(
        "kernel void test(read_only image2d_t image, global ushort2 *out) {
            out[get_local_id(0)] = (ushort2)(intel_sub_group_block_read_uc2(image, (int2)(4, 0)).y,
                                             intel_sub_group_block_read_us(image, (int2)(8, 0)));
        }",
    );
    let out = rig.zeros::<[u16; 2]>(8);
    rig.run(&kernel, &[8], &[8], &[&image, &out]);
    assert_eq!(rig.read(&out), Vec::from_iter((0..8).map(|i| [36 + i, (8 + 2 * i) * 257 + 256])));
}

#[test]
fn intel_collectives_take_narrow_types() {
    let rig = Rig::new();
    let source = "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void test(global int *data) {
        int i = get_local_id(0), x = data[i];
        data[i] = intel_sub_group_scan_inclusive_add((char)x) + intel_sub_group_reduce_max((ushort)x)
            + intel_sub_group_broadcast((short3)x, 2).z + intel_sub_group_shuffle_xor((uchar4)x, 1).w;
    }";
    let expected = (0..8).map(|x| x * (x + 1) / 2 + 7 + 2 + (x ^ 1));
    let output = mapped(&rig, &rig.build(source, ""), &Vec::from_iter(0..8));
    assert_eq!(output, Vec::from_iter(expected));
}
