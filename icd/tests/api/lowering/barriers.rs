use super::*;

#[test]
fn every_kind_of_value_crosses_a_barrier_in_a_loop() {
    in_every_tier(|rig| {
        let input = numbers(96 * 4, 1000);
        for group in [96, 32, 12, 1] {
            let body = "
                local uint ring[96];
                uint me = get_local_id(0), size = get_local_size(0), own = in[i], shared = 1;
                global const uint *walker = in + i;
                bool odd = own & 1;
                uint2 pair = (uint2)(own, i);
                for (uint turn = 0; turn < n; turn++, walker += 96) {
                    ring[me] = own + *walker;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    own = ring[(me + 1) % size] + (odd ? shared : pair.x);
                    pair = pair.yx;
                    shared *= 3;
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
                out[i] = own;";
            let mut own = input[..96].to_vec();
            for turn in 0..4 {
                own = table(96, |i| {
                    let next = (i / group * group + (i + 1) % group) as usize;
                    let first = input[i as usize];
                    let pair = if turn % 2 == 0 { first } else { i };
                    let extra = if first % 2 == 1 { 3_u32.pow(turn) } else { pair };
                    own[next] + input[next + 96 * turn as usize] + extra
                });
            }
            assert_eq!(run(rig, body, [&[96], &[group as usize]], &input, 4, 96), own, "{group}");
        }
    });
}

#[test]
fn swapped_pointers_to_local_arrays_still_alias_them() {
    in_every_tier(|rig| {
        let body = "
            local uint a[64], b[64];
            local uint *from = a, *to = b;
            a[i] = in[i];
            for (uint turn = 0; turn < n; turn++) {
                barrier(CLK_LOCAL_MEM_FENCE);
                to[i] = 2 * from[i];
                out[i] += a[i] + b[i];
                local uint *other = from; from = to; to = other;
            }";
        let input = numbers(64, 1000);
        let expected = table(64, |i| input[i as usize] * (3 + 6 + 12));
        assert_eq!(run(rig, body, [&[64], &[64]], &input, 3, 64), expected);
    });
}

#[test]
fn work_items_that_return_before_a_barrier_stay_away() {
    in_every_tier(|rig| {
        let body = "
            local uint count;
            if (get_local_id(0) == 0) count = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i >= n) return;
            atomic_inc(&count);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = count;";
        let expected = table(192, |i| [64, 6, 0][usize::from(i >= 64) + usize::from(i >= 70)]);
        assert_eq!(run(rig, body, [&[192], &[64]], &[0], 70, 192), expected);
    });
}

#[test]
fn a_barrier_in_irreducible_flow_is_reached_from_both_entries() {
    in_every_tier(|rig| {
        let body = "
            local uint slots[32];
            uint me = get_local_id(0), value = i, left = n;
            if (in[get_group_id(0)]) goto middle;
        top:
            value += 100;
        middle:
            slots[me] = value;
            barrier(CLK_LOCAL_MEM_FENCE);
            value = slots[31 - me];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (--left) goto top;
            out[i] = value;";
        let expected = table(64, |i| (i ^ 31) + if i < 32 { 300 } else { 200 });
        assert_eq!(run(rig, body, [&[64], &[32]], &[0, 1], 3, 64), expected);
    });
}

#[test]
fn private_arrays_of_mixed_types_survive_a_barrier_in_a_square_group() {
    in_every_tier(|rig| {
        let body = "
            i += 12 * get_global_id(1);
            struct { uchar tag; ulong big; ushort small; } records[9];
            uint plain[5], *escaped = plain + in[i] % 5;
            for (uint k = 0; k < n; k++) {
                records[k].tag = k; records[k].big = (ulong)i << 32; records[k].small = 7 * k;
                plain[k % 5] = k;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            uint k = in[i] % n;
            out[i] = records[k].tag + (records[k].big >> 30) + records[k].small + (escaped - plain);";
        let input = numbers(96, 1000);
        let expected = table(96, |i| 8 * (input[i as usize] % 9) + 4 * i + input[i as usize] % 5);
        assert_eq!(run(rig, body, [&[12, 8], &[6, 4]], &input, 9, 96), expected);
    });
}

#[test]
fn a_pointer_may_take_any_shared_steps_between_barriers() {
    in_every_tier(|rig| {
        let body = "
            global const uint *at = in + i;
            uint sum = 0, index = i;
            for (uint turn = 0; turn < n; turn++) {
                sum += *at, at += n;
                barrier(CLK_LOCAL_MEM_FENCE);
                for (uint k = 0; k < turn; k++) sum += *at, at += k + 1;
                if (turn & 1) at -= 2, index += 5;
                barrier(CLK_LOCAL_MEM_FENCE);
                #pragma unroll
                for (uint k = 0; k < 20; k++) sum += in[index], index += n;
            }
            out[i] = sum + *at;";
        let input = numbers(400, 1000);
        let expected = table(32, |i| {
            let (mut at, mut index, mut sum) = (i as usize, i as usize, 0);
            for turn in 0..4 {
                for step in std::iter::once(4).chain(1..=turn) {
                    (sum, at) = (sum + input[at], at + step);
                }
                (at, index) = (at - 2 * (turn & 1), index + 5 * (turn & 1));
                for _ in 0..20 {
                    (sum, index) = (sum + input[index], index + 4);
                }
            }
            sum + input[at]
        });
        assert_eq!(run(rig, body, [&[32], &[32]], &input, 4, 32), expected);
    });
}
