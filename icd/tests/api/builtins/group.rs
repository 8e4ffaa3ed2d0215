//! Work-group and sub-group functions.

use std::ops::Range;

use super::run_in_both;

/// The size of a sub-group, and of a group whose last sub-group is short.
const LANES: usize = 8;
const GROUP: usize = 29;

/// An expression in `x`, and its value from the values of a work-item's (sub-)group and its place.
type Case = (&'static str, fn(&[i64], usize) -> i64);

fn check(ty: &str, unit: usize, cases: &[Case]) {
    let mut random = fastrand::Rng::with_seed(4);
    let input: Vec<i64> = (0..2 * GROUP).map(|_| random.i64(-4..5)).collect();
    let stores: String =
        cases.iter().map(|(expression, _)| format!("*out++ = {expression};")).collect();
    let body = format!(
        "{ty} x = in[i]; uint lane = get_sub_group_local_id(); out += i * {}; {stores}",
        cases.len()
    );
    let output = run_in_both(&body, [input.len(), GROUP], &input, input.len() * cases.len());
    let mut results = output.into_iter();
    for values in input.chunks(GROUP).flat_map(|group| group.chunks(unit)) {
        for own in 0..values.len() {
            for (expression, model) in cases {
                assert_eq!(
                    results.next(),
                    Some(model(values, own)),
                    "{ty} {expression}: {own} of {values:?}"
                );
            }
        }
    }
}

fn sum(values: &[i64]) -> i64 {
    values.iter().sum()
}

/// The values of the lanes in a range that take the branch `x > 0`.
fn positive(values: &[i64], lanes: Range<usize>) -> impl Iterator<Item = i64> {
    values[lanes.start..lanes.end.min(values.len())].iter().copied().filter(|&x| x > 0)
}

#[test]
fn work_group_functions_follow_one_another() {
    for ty in ["int", "long", "half", "double"] {
        check(
            ty,
            GROUP,
            &[
                ("work_group_reduce_add(x)", |all, _| sum(all)),
                ("work_group_broadcast(x, 17)", |all, _| all[17]),
                ("work_group_scan_exclusive_add(x)", |all, own| sum(&all[..own])),
                ("work_group_reduce_min((float)x)", |all, _| *all.iter().min().unwrap()),
                ("work_group_scan_inclusive_max(x)", |all, own| *all[..=own].iter().max().unwrap()),
                ("work_group_any(x == 4)", |all, _| all.contains(&4).into()),
                ("work_group_all(x < 4)", |all, _| (!all.contains(&4)).into()),
            ],
        );
    }
}

#[test]
fn a_short_sub_group_counts_only_its_own_lanes() {
    for ty in ["char", "int", "float", "double"] {
        check(
            ty,
            LANES,
            &[
                ("get_sub_group_size()", |all, _| all.len() as i64),
                ("get_num_sub_groups()", |_, _| GROUP.div_ceil(LANES) as i64),
                ("sub_group_reduce_add(x)", |all, _| sum(all)),
                ("sub_group_reduce_min(x)", |all, _| *all.iter().min().unwrap()),
                ("sub_group_scan_exclusive_add(x)", |all, own| sum(&all[..own])),
                ("sub_group_scan_inclusive_max(x)", |all, own| *all[..=own].iter().max().unwrap()),
                ("sub_group_broadcast((int3)(0, 1, x), 4).z", |all, _| all[4]),
                ("sub_group_shuffle(x, lane * 3 % 5)", |all, own| all[own * 3 % 5]),
                ("sub_group_any(x == 4)", |all, _| all.contains(&4).into()),
                ("sub_group_all(x > -4)", |all, _| (!all.contains(&-4)).into()),
                ("get_sub_group_gt_mask().x", |all, own| (1 << all.len()) - (2 << own)),
                ("sub_group_ballot_bit_count((uint4)-1)", |_, _| LANES as i64),
                ("sub_group_ballot_find_msb((uint4)-1)", |_, _| LANES as i64 - 1),
            ],
        );
    }
}

#[test]
fn non_uniform_functions_see_only_the_lanes_that_branch() {
    macro_rules! branched {
        ($call:literal, $model:expr) => {
            (concat!("x > 0 ? ", $call, " : -1"), |all, own| {
                let model: fn(&[i64], usize) -> i64 = $model;
                if all[own] > 0 { model(all, own) } else { -1 }
            })
        };
    }
    let cases: &[Case] = &[
        branched!("sub_group_elect()", |all, own| (positive(all, 0..own).count() == 0).into()),
        branched!("sub_group_broadcast_first(x)", |all, _| positive(all, 0..LANES).next().unwrap()),
        branched!("sub_group_non_uniform_reduce_add(x)", |all, _| positive(all, 0..LANES).sum()),
        branched!("sub_group_non_uniform_scan_exclusive_mul(x)", |all, own| positive(all, 0..own)
            .product()),
        branched!("sub_group_clustered_reduce_max(x, 4)", |all, own| {
            positive(all, own & !3..(own | 3) + 1).max().unwrap()
        }),
        branched!("sub_group_non_uniform_reduce_logical_xor(7)", |all, _| {
            positive(all, 0..LANES).count() as i64 % 2
        }),
        branched!("(long)sub_group_ballot_inclusive_scan(sub_group_ballot(1))", |all, own| {
            positive(all, 0..own + 1).count() as i64
        }),
        branched!("sub_group_non_uniform_all_equal(x)", |all, own| {
            positive(all, 0..LANES).all(|x| x == all[own]).into()
        }),
    ];
    for ty in ["short", "long", "float"] {
        check(ty, LANES, cases);
    }
}

#[test]
fn relative_shuffles_and_blocks_follow_the_lanes() {
    let body = "
        uint lane = get_sub_group_local_id(), *block = (uint *)in + 2 * (i - lane);
        uint2 words = intel_sub_group_block_read2((global const uint *)block);
        intel_sub_group_block_write2((global uint *)(out + i - lane), words.yx);
        out[16 + i] = intel_sub_group_shuffle_down((int)lane, (int)lane + 100, 3u);
        out[32 + i] = intel_sub_group_shuffle_up((float2)(lane + 100), (float2)lane, 3u).y;
        out[48 + i] = sub_group_clustered_rotate((uchar)lane, -1, 4);
        out[64 + i] = sub_group_shuffle_xor(sub_group_rotate((double)lane, 2), 1);";
    let expected = [
        vec![4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11],
        [3, 4, 5, 6, 7, 100, 101, 102].repeat(2),
        [105, 106, 107, 0, 1, 2, 3, 4].repeat(2),
        [3, 0, 1, 2, 7, 4, 5, 6].repeat(2),
        [3, 2, 5, 4, 7, 6, 1, 0].repeat(2),
    ];
    assert_eq!(run_in_both(body, [16, 16], &Vec::from_iter(0..16), 80), expected.concat());
}
