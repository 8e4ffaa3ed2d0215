use super::*;

#[test]
fn indices_that_are_only_mostly_contiguous_reach_the_right_elements() {
    type Index = fn(u32) -> Option<u32>;
    const CASES: &[(&str, Index)] = &[
        ("i > 0 ? in[i - 1] : 0", |i| i.checked_sub(1)),
        ("i >= n ? in[(size_t)(i - n)] : 0", |i| i.checked_sub(101)),
        ("in[clamp((int)i - 70, 0, (int)n)]", |i| Some(i.saturating_sub(70).min(101))),
        ("in[i % n]", |i| Some(i % 101)),
        ("in[i / n]", |i| Some(i / 101)),
        ("in[(uchar)(i + 200)]", |i| Some((i + 200) % 256)),
        ("in[(i + 3) & (n + 26)]", |i| Some((i + 3) & 127)),
        ("in[i & (n - 1)]", |i| Some(i & 100)),
        ("in[i ^ (n + 27)]", |i| Some(i ^ 128)),
        ("in[999 - i]", |i| Some(999 - i)),
        ("in[3 * i + 1]", |i| Some(3 * i + 1)),
        ("i + 0xffffff00 < n ? in[i] : 0", |i| (256..357).contains(&i).then_some(i)),
        ("i != n ? in[i] : 0", |i| (i != 101).then_some(i)),
    ];
    in_every_tier(|rig| {
        let input = numbers(2000, 1 << 30);
        for (expression, index) in CASES {
            let expected = table(600, |i| index(i).map_or(0, |at| input[at as usize]));
            let body = format!("out[i] = {expression};");
            assert_eq!(run(rig, &body, [&[600], &[]], &input, 101, 600), expected, "{expression}");
        }
    });
}

#[test]
fn records_of_any_length_are_moved_whole() {
    in_every_tier(|rig| {
        let input = numbers(100 * 12, 1 << 20);
        for (length, pitch) in [(2, 2), (3, 3), (3, 4), (4, 4), (7, 7), (8, 12), (5, 11)] {
            let body = format!(
                "if (i % 37 == n) return;
                for (int k = 0; k < {length}; k++)
                    out[i * {pitch} + k] = in[i * {pitch} + (k + 1) % {length}] + k;"
            );
            let expected = table(100 * pitch, |at| match (at / pitch, at % pitch) {
                (i, k) if i % 37 == 30 || k >= length => 0,
                (i, k) => input[(i * pitch + (k + 1) % length) as usize] + k,
            });
            let result = run(rig, &body, [&[100], &[]], &input, 30, expected.len());
            assert_eq!(result, expected, "{length} of {pitch}");
        }
    });
}

#[test]
fn narrow_components_keep_their_order() {
    in_every_tier(|rig| {
        let body = "((global uchar4 *)out)[i] = ((global const uchar4 *)in)[in[i] % n].wzyx + (uchar4)(0, 0, 0, 1);";
        let input = numbers(80, 1 << 24);
        let expected = table(80, |i| {
            input[input[i as usize] as usize % 80].swap_bytes().wrapping_add(1 << 24)
        });
        assert_eq!(run(rig, body, [&[80], &[]], &input, 80, 80), expected);
    });
}

#[test]
fn a_walk_along_a_row_sees_its_own_stores_at_any_length() {
    in_every_tier(|rig| {
        for length in [1, 7, 8, 9, 29] {
            let body = "
                for (uint k = 0; k < n; k++)
                    out[i * (n + 1) + k + 1] = out[i * (n + 1) + k] + in[i * n + k];";
            let input = numbers(70 * length, 1000);
            let sums =
                |row: &[u32]| (0..=length).map(|end| row[..end].iter().sum()).collect::<Vec<u32>>();
            let expected: Vec<u32> = input.chunks(length).flat_map(sums).collect();
            assert_eq!(
                run(rig, body, [&[70], &[]], &input, length as u32, expected.len()),
                expected
            );
        }
    });
}

#[test]
fn a_matrix_product_is_right_at_ragged_edges_in_either_order_of_ids() {
    in_every_tier(|rig| {
        let input = numbers(75 * 75, 100);
        let expected = table(75 * 75, |at| {
            let (row, column) = (at as usize / 75, at as usize % 75);
            (0..75).map(|k| input[row * 75 + k] * input[k * 75 + column]).sum()
        });
        for (row, column) in [(1, 0), (0, 1)] {
            let body = format!(
                "int row = get_global_id({row}), column = get_global_id({column});
                if (row < n && column < n)
                    for (int k = 0; k < n; k++) out[row * n + column] += in[row * n + k] * in[k * n + column];"
            );
            assert_eq!(run(rig, &body, [&[80, 80], &[8, 8]], &input, 75, 75 * 75), expected);
        }
    });
}

#[test]
fn whole_vectors_pass_through_divergent_loops_shuffles_and_barriers() {
    in_every_tier(|rig| {
        let body = "
            uint4 sum = vload4(i, in), bias = vload4(0, in);
            for (uint k = 0; k < in[i] % n; k++) {
                uint4 near = vload4(i + k, in), far = vload4(in[i + k] % 100, in);
                sum = (sum ^ near) + max(far, bias) + (sum > near ? (uint4)(1, 2, 3, 4) : (uint4)k);
            }
            barrier(CLK_GLOBAL_MEM_FENCE);
            sum = sum.wzyx;
            sum.y += any(sum > 3000) ? i : sum.x;
            if (i % 7 != 3) vstore4(sum, i < 50 ? i : 149 - i, out);";
        let input = numbers(4 * 110, 1000);
        let record = |at: u32| [0, 1, 2, 3].map(|part| input[4 * at as usize + part]);
        let mut expected = vec![0; 400];
        for i in (0..100).filter(|i| i % 7 != 3) {
            let mut sum = record(i);
            for k in 0..input[i as usize] % 6 {
                let (near, far) = (record(i + k), record(input[(i + k) as usize] % 100));
                sum = [0, 1, 2, 3].map(|part| {
                    let extra = if sum[part] > near[part] { part as u32 + 1 } else { k };
                    (sum[part] ^ near[part]) + far[part].max(input[part]) + extra
                });
            }
            sum.reverse();
            sum[1] += if sum.iter().any(|&part| part > 3000) { i } else { sum[0] };
            expected[4 * if i < 50 { i } else { 149 - i } as usize..][..4].copy_from_slice(&sum);
        }
        assert_eq!(run(rig, body, [&[100], &[50]], &input, 6, 400), expected);
    });
}

#[test]
fn rows_follow_whichever_dimension_is_long_and_contiguous() {
    in_every_tier(|rig| {
        let body = "
            i = (i * get_global_size(1) + get_global_id(1)) * get_global_size(2) + get_global_id(2);
            out[i] += in[i] + get_global_id(0);";
        for range in [[21, 19, 70], [3, 300, 1], [2, 3, 200], [90, 5, 2]] {
            let count = range.iter().product();
            let input = numbers(count, 1000);
            let plane = (range[1] * range[2]) as u32;
            let expected = table(count as u32, |i| input[i as usize] + i / plane);
            assert_eq!(run(rig, body, [&range, &[]], &input, 0, count), expected, "{range:?}");
        }
    });
}

#[test]
fn bytes_are_looked_up_by_indices_that_are_then_overwritten() {
    in_every_tier(|rig| {
        let kernel = rig.kernel(
            "kernel void map(global char *cells, global const uchar *table, global uchar *out) {
                int i = get_global_id(0), cell = cells[i];
                out[i] = table[cell + 128] + 3 * table[(uchar)cell];
                cells[i] = i;
                out[i] ^= table[cell / 2 + 128] + table[(uchar)cell + 1];
            }",
        );
        let cells = Vec::from_iter(numbers(1000, 256).into_iter().map(|cell| cell as i8));
        let table = Vec::from_iter(numbers(257, 256).into_iter().map(|entry| entry as u8));
        let out = rig.zeros::<u8>(1000);
        rig.run(&kernel, &[1000], &[], &[&rig.buffer(&cells), &rig.buffer(&table), &out]);
        let at = |index: i32| u32::from(table[index as usize]);
        let expected = cells.iter().map(|&cell| {
            let (signed, unsigned) = (i32::from(cell), i32::from(cell as u8));
            ((at(signed + 128) + 3 * at(unsigned)) ^ (at(signed / 2 + 128) + at(unsigned + 1)))
                as u8
        });
        assert_eq!(rig.read(&out), Vec::from_iter(expected));
    });
}

#[test]
fn a_store_under_a_mask_spares_the_local_arrays_next_to_its_own() {
    in_every_tier(|rig| {
        let body = "
            local uint before[32], middle[32], after[32];
            if (i < 32) before[i] = in[i];
            if (i - n < 32) middle[i - n] = i;
            if (i >= 32) after[i - 32] = in[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = before[i % 32] + middle[i % 32] + after[i % 32];";
        let input = numbers(64, 1000);
        for n in [0, 5, 32] {
            let own = |i: u32| input[i as usize % 32] + i % 32 + n + input[i as usize % 32 + 32];
            assert_eq!(run(rig, body, [&[64], &[64]], &input, n, 64), table(64, own));
        }
    });
}
