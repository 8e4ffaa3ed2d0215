//! Memory, lanes, calls and control flow, on small programs whose answers are worked out by hand.

use ferrocl_ir::abi::ENTRY;

use super::compile_every_way;

extern "C" fn scale(number: i32, factor: f32) -> i32 {
    (number as f32 * factor) as i32
}

static OUTSIDE: i32 = 77;

/// The end of a page of sevens, where one that cannot be touched starts.
fn end_of_sevens() -> usize {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, and only its first page is opened and written.
    unsafe {
        let pages = libc::mmap(std::ptr::null_mut(), 8192, libc::PROT_NONE, flags, -1, 0);
        assert_eq!(libc::mprotect(pages, 4096, libc::PROT_READ | libc::PROT_WRITE), 0);
        pages.write_bytes(7, 4096);
        pages as usize + 4096
    }
}

fn resolve(name: &str) -> Option<usize> {
    match name {
        "__ferrocl_host_scale" => Some(scale as *const () as usize),
        "memcpy" => Some(&raw const OUTSIDE as usize),
        "edge" => Some(end_of_sevens()),
        _ => None,
    }
}

/// Runs `body` with the numbers 1 to 16 at `v0`, and checks the words that it leaves at `v1`, which
/// start as -1. `others` is the rest of the module.
fn check(others: &str, slots: &str, body: &str, expected: &[i32]) {
    let text = format!(
        "{others}\nfunction @{ENTRY} external {{\n{slots}\nblock0(v0: ptr, v1: ptr):\n{body}\nreturn\n}}"
    );
    let input: Vec<_> = (1..=16).flat_map(i32::to_le_bytes).collect();
    for compiled in compile_every_way(&ferrocl_ir::parse(&text).unwrap(), resolve) {
        let mut output = vec![0xff; 4 * expected.len()];
        compiled.run(&input, &mut output);
        let words: Vec<_> =
            output.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect();
        assert_eq!(words, expected, "{}", compiled.way);
    }
}

#[test]
fn masked_accesses_touch_their_lanes_alone() {
    let body = "v2: i32x4 = load align 4 v0
        v3: boolx4 = ne v2, i32x4 2
        v4: i32x4 = masked_load align 4 v0, v3
        store align 4 v1, v4
        v5: ptr = offset scale 4 v1, i32 4
        masked_store align 4 v5, v2, v3";
    check("", "", body, &[1, 0, 3, 4, 1, -1, 3, 4]);
}

#[test]
fn masked_bytes_touch_their_lanes_alone() {
    let body = "v2: i8x16 = load align 1 v0
        v3: boolx16 = ult v2, i8x16 3
        v4: i8x16 = masked_load align 1 v0, v3
        store align 1 v1, v4
        v5: ptr = offset scale 4 v1, i32 4
        masked_store align 1 v5, v2, v3";
    check("", "", body, &[1, 2, 0, 0, 1, 2, 255, 255]);
}

#[test]
fn gathers_skip_bad_addresses_and_the_last_scattered_lane_wins() {
    let body = "v2: i32x8 = load align 4 v0
        v3: boolx8 = ne v2, i32x8 2
        v4: ptrx8 = offset scale 4 v0, i32x8 [7, 2000000000, 5, 4, 3, 2, 1, 0]
        v5: i32x8 = gather align 4 v4, v3
        store align 4 v1, v5
        v6: ptrx8 = offset scale -4 v1, i64x8 [-8, 2000000000, -8, -9, -9, -9, -9, -9]
        scatter align 4 v6, v2, v3";
    check("", "", body, &[8, 0, 6, 5, 4, 3, 2, 1, 3, 8]);
}

#[test]
fn narrow_lanes_are_gathered_from_any_place_in_a_word() {
    let gather = |ty: &str, scale: u32, addresses: &str| {
        let body = format!(
            "store align 4 v1, i32x2 [67305985, 134678021]
            v2: ptr = offset scale 2 v1, i32 1
            v3: i32x4 = load align 4 v0
            v4: boolx4 = ne v3, i32x4 3
            v5: ptrx4 = offset scale {scale} v2, {addresses}
            v6: {ty}x4 = gather align {scale} v5, v4
            v7: i32x4 = zero_extend v6
            store align 4 v1, v7"
        );
        move |expected: [i32; 4]| check("", "", &body, &expected)
    };
    for index in ["i32x4", "i64x4"] {
        gather("i8", 1, &format!("{index} [-1, 3, 2000000000, 0]"))([2, 6, 0, 3]);
        gather("i16", 2, &format!("{index} [-1, 1, 2000000000, 2]"))([0x201, 0x605, 0, 0x807]);
    }
}

#[test]
fn a_masked_load_stops_short_of_a_page_that_it_must_not_touch() {
    let body = "v2: ptr = address @edge
        v3: ptr = offset scale 1 v2, i32 -2
        v4: i32x4 = load align 4 v0
        v5: boolx4 = slt v4, i32x4 3
        v6: i8x4 = masked_load align 1 v3, v5
        masked_store align 1 v3, v6, v5
        v7: boolx4 = slt v4, i32x4 0
        v8: i8x4 = masked_load align 1 v2, v7
        v9: i8x4 = or v6, v8
        store align 1 v1, v9";
    check("variable @edge external global size 0 align 1", "", body, &[0x0707]);
}

#[test]
fn lanes_are_moved_and_combined() {
    let body = "v2: i32x4 = load align 4 v0
        v3: i32 = reduce add v2
        v4: boolx4 = slt i32x4 2, v2
        v5: i64 = mask_bits v4
        v6: i32 = truncate v5
        v7: i32x4 = splat v3
        v8: i32x4 = insert lane 1 v7, v6
        v9: i32x5 = shuffle [3, 4, 5, 0, 0] v2, v8
        store align 4 v1, v9";
    check("", "", body, &[4, 10, 12, 1, 1]);
}

#[test]
fn vector_accesses_do_not_fault_when_misaligned() {
    let body = "v2: ptr = offset scale 4 v0, i32 1
        v3: i32x4 = load align 16 v2
        v4: ptr = offset scale 4 v1, i32 1
        store align 16 v4, v3";
    check("", "", body, &[-1, 2, 3, 4, 5]);
}

#[test]
fn calls_pass_many_values_each_way() {
    let others = "function @swap internal returns i32x16, f32 {
        block0(v0: f32, v1: i32x16):
        v2: i32x16 = add v1, v1
        return v2, v0
        }";
    let body = "v2: i32x16 = load align 4 v0
        v3: i32x16, v4: f32 = call @swap f32 0x40400000, v2
        v5: i32 = extract lane 15 v3
        v6: i32 = call @__ferrocl_host_scale v5, v4
        store align 4 v1, v6";
    check(others, "", body, &[96]);
}

#[test]
fn a_variable_may_have_the_name_of_a_library_routine() {
    let others = "variable @memcpy external global size 4 align 4";
    let body = "v2: ptr = address @memcpy
        v3: i32 = load align 4 v0
        v4: i64 = zero_extend v3
        v5: i64 = mul v4, i64 4
        copy align 4 v1, v2, v5";
    check(others, "", body, &[77]);
}

#[test]
fn slots_are_aligned_and_copies_may_overlap() {
    let slots = "slot slot0 size 4 align 4\nslot slot1 size 20000 align 128";
    let body = "v2: ptr = slot_address slot1
        fill align 4 v2, i8 0, i64 20000
        copy align 4 v2, v0, i64 12
        v3: ptr = offset scale 4 v2, i32 1
        copy align 4 v3, v2, i64 12
        copy align 4 v1, v2, i64 20
        v4: i64 = bitcast v2
        v5: i32 = truncate v4
        v6: i32 = and v5, i32 127
        v7: ptr = offset scale 4 v1, i32 5
        store align 4 v7, v6";
    check("", slots, body, &[1, 1, 2, 3, 0, 0]);
}

#[test]
fn edges_to_one_block_keep_their_own_arguments() {
    let body = "jump block1(i32 0)
        block1(v2: i32):
        switch v2 [0, 1, 3] block2(i32 10), block2(i32 20), block2(v2), block2(i32 40)
        block2(v3: i32):
        v4: ptr = offset scale 4 v1, v2
        store align 4 v4, v3
        v5: i32 = add v2, i32 1
        v6: bool = slt v5, i32 5
        branch v6, block1(v5), block3
        block3:";
    check("", "", body, &[10, 20, 40, 3, 40]);
}

#[test]
fn a_very_long_loop_body_keeps_its_meaning() {
    let step = |n| {
        format!("v{}: i32 = load volatile align 4 v0\nv{}: i32 = add v{n}, v{0}\n", n + 1, n + 2)
    };
    let steps: String = (4..2204).step_by(2).map(step).collect();
    let body = format!(
        "v2: i32 = load align 4 v0
        jump block1(v2)
        block1(v4: i32):
        {steps}
        v3: bool = slt v2204, i32 3000
        branch v3, block1(v2204), block2
        block2:
        store align 4 v1, v2204"
    );
    check("", "", &body, &[3301]);
}

#[test]
fn a_loop_that_sums_floats_keeps_its_order() {
    // Each 1 is lost when added to 2^24, but not if the ones are first added to each other.
    let body = "v2: i32 = load align 4 v0
        v3: i32 = mul v2, i32 1000
        v4: f32 = signed_to_float v2
        jump block1(i32 0, f32 0x4b800000)
        block1(v5: i32, v6: f32):
        v7: f32 = fadd v6, v4
        v8: i32 = add nsw v5, i32 1
        v9: bool = slt v8, v3
        branch v9, block1(v8, v7), block2
        block2:
        store align 4 v1, v7";
    check("", "", body, &[0x4b80_0000]);
}

#[test]
fn atomics_give_the_old_value() {
    let body = "atomic store v1, i32 5
        v2: i32 = atomic add v1, i32 2
        v3: i32 = atomic smin v1, i32 -3
        v4: i32 = atomic umin v1, i32 9
        v5: i32 = atomic compare_exchange v1, i32 8, i32 0
        v6: i32 = atomic compare_exchange v1, i32 9, i32 1
        fence
        v7: i32 = atomic load v1
        v8: i32x6 = build v2, v3, v4, v5, v6, v7
        store align 4 v1, v8";
    check("", "", body, &[5, 7, -3, 9, 9, 1]);
}
