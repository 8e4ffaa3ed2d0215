//! Vector loads and stores, async copies, address spaces and clocks.

use super::{Language, check_values, run, run_in, run_in_both};

#[test]
fn three_lanes_are_packed_unless_they_are_aligned_halves() {
    let body = "
        short words[12] = {0};
        vstore3((short3)(1, 2, 3), in[0], words + 1);
        vstorea_half3((float3)(1, 2, -2), 2 * in[0], (half *)words);
        for (int n = 0; n < 12; n++) out[n] = (ushort)words[n];
        out[12] = vload3(in[0], words).z;
        out[13] = vloada_half3(2, (half *)words).z;
        out[14] = vload_half3(3, (half *)words).x;";
    let expected = [0, 0, 0, 0, 1, 2, 3, 0, 0x3C00, 0x4000, 0xC000, 0, 2, -2, 2];
    assert_eq!(run(body, [1, 1], &[1], 15), expected);
}

#[test]
fn halves_are_stored_with_one_rounding_in_the_named_mode() {
    let body = "
        ushort bits[10];
        half *p = (half *)bits;
        double2 x = (double2)(1, -1) * as_double(in[0]);
        vstore_half2(x, 0, p); vstore_half2_rtz(x, 1, p); vstore_half2_rtp(x, 2, p);
        vstore_half2_rtn(convert_float2(x), 3, p);
        vstore_half_rte((float)x.x, 8, p); vstore_half_rtz(1e9f, 9, p);
        for (int n = 0; n < 10; n++) out[n] = bits[n];";
    let past_a_tie = 1.0 + 1.0 / 2048.0 + f64::EPSILON;
    let expected = [0x3C01, 0xBC01, 0x3C00, 0xBC00, 0x3C01, 0xBC00, 0x3C00, 0xBC01, 0x3C00, 0x7BFF];
    assert_eq!(run(body, [1, 1], &[past_a_tie.to_bits() as i64], 10), expected);
}

#[test]
fn a_strided_copy_has_its_gaps_in_global_memory() {
    let body = "
        local long3 tile[10];
        size_t group = get_group_id(0);
        global const long3 *from = (global const long3 *)in + 20 * group;
        prefetch(from, 20);
        event_t event = async_work_group_copy(tile, from, 5, 0);
        event = async_work_group_strided_copy(tile + 5, from + 5, 5, 3, event);
        wait_group_events(1, &event);
        tile[9 - get_local_id(0)].z += 1000;
        barrier(CLK_LOCAL_MEM_FENCE);
        event = async_work_group_strided_copy((global long3 *)out + 20 * group, tile, 10, 2, 0);
        wait_group_events(1, &event);";
    let input: Vec<i64> = (0..160).collect();
    let output = run(body, [20, 10], &input, 160);
    for (group, vectors) in (0..).zip(output.chunks(80)) {
        for (pair, source) in vectors.chunks(8).zip([0, 1, 2, 3, 4, 5, 8, 11, 14, 17]) {
            let first = 80 * group + 4 * source;
            assert_eq!(
                [&pair[..3], &pair[4..]].concat(),
                [first, first + 1, first + 1002, 0, 0, 0, 0]
            );
        }
    }
}

#[test]
fn a_copy_goes_either_way_in_both_languages() {
    let inwards = "
        local long tile[4];
        event_t event = async_work_group_copy(tile, in, 1, 0);
        event = async_work_group_strided_copy(tile + 1, in + 2, 3, 2, event);
        wait_group_events(1, &event);
        out[i] = tile[3 - i];";
    assert_eq!(run_in_both(inwards, [4, 4], &[1, 2, 3, 4, 5, 6, 7], 4), [7, 5, 3, 1]);
    let outwards = "
        local long tile[4];
        tile[i] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t event = async_work_group_copy(out, tile + 3, 1, 0);
        event = async_work_group_strided_copy(out + 2, tile + 1, 3, 2, event);
        wait_group_events(1, &event);";
    assert_eq!(run_in_both(outwards, [4, 4], &[1, 2, 3, 4], 7), [4, 0, 2, 0, 3, 0, 4]);
}

#[test]
fn a_generic_pointer_knows_its_address_space() {
    let body = "
        local long shared[16];
        long own, large[4096];
        long *pointers[] = {out + i, shared + i, &own, large + in[0]};
        long *p = pointers[i % 4];
        out[i] = (to_global(p) == p) + 2 * (to_local(p) == p) + 4 * (to_private(p) == p) +
                 8 * (get_fence(p) == CLK_LOCAL_MEM_FENCE);";
    assert_eq!(run_in_both(body, [16, 16], &[4095], 16), [1, 10, 4, 4].repeat(4));
}

#[test]
fn a_dimension_beyond_the_range_has_size_one() {
    check_values(&[
        ("get_global_size(in[0] + 2) + get_local_size(3) + get_num_groups(-1)", 3),
        ("get_global_id(3) + get_local_id(7) + get_group_id(3) + get_global_offset(3)", 0),
    ]);
}

#[test]
fn the_clock_goes_forward() {
    let body = "
        out[0] = clock_read_device();
        for (volatile int n = 0; n < 10000; n++) {}
        out[1] = as_long(clock_read_hilo_work_group());";
    for language in Language::ALL {
        let times = run_in(language, body, [1, 1], &[0], 2);
        assert!(times[0] < times[1], "{language:?}: {times:?}");
    }
}
