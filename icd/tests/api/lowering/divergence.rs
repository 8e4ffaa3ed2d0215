use super::*;

#[test]
fn each_work_item_leaves_a_loop_with_its_own_count() {
    in_every_tier(|rig| {
        let body = "
            uint k = 0, mark = 5;
            for (; k < n; k++) {
                for (uint j = 0; j < 3; j++) {
                    if (in[i] == 3 * k + j) { mark = j; goto done; }
                    if (in[i] == 100 + k) return;
                }
            }
        done:
            out[i] = 10 * k + mark;";
        let input = numbers(203, 120);
        let expected = table(203, |i| match input[i as usize] {
            found @ 0..45 => 10 * (found / 3) + found % 3,
            100..115 => 0,
            _ => 155,
        });
        assert_eq!(run(rig, body, [&[203], &[]], &input, 15, 203), expected);
    });
}

#[test]
fn nothing_is_loaded_or_stored_for_lanes_and_rows_that_do_not_run() {
    in_every_tier(|rig| {
        let body = "
            uint y = get_global_id(1);
            global uint *wild = (global uint *)out + (1ul << 40) * in[y];
            if (in[16 + i] > 1000) out[(1ul << 40) * n] = in[(1ul << 40) * n];
            if (!in[y]) {
                uint sum = 0;
                for (uint k = 0; k < n; k++) sum += wild[64 * 16 + k] + in[16 + i + k];
                wild[64 * y + i] = sum;
            }";
        let input = [numbers(16, 2), numbers(70, 1000)].concat();
        let sum = |x: usize| input[16 + x..][..3].iter().sum();
        let live = |i: u32| input.get(i as usize / 64).is_some_and(|&skip| skip == 0) && i < 1024;
        let expected = table(1027, |i| if live(i) { sum(i as usize % 64) } else { 0 });
        assert_eq!(run(rig, body, [&[64, 16], &[]], &input, 3, 1027), expected);
    });
}

#[test]
fn a_spin_lock_lets_every_work_item_through() {
    in_every_tier(|rig| {
        let body = "
            volatile global uint *lock = out;
            while (atomic_cmpxchg(lock, 0, 1) != 0) {}
            lock[1] += in[i];
            atomic_xchg(lock, 0);";
        let input = numbers(256, 1000);
        assert_eq!(run(rig, body, [&[256], &[64]], &input, 0, 2), [0, input.iter().sum()]);
    });
}

#[test]
fn merged_atomics_give_each_work_item_a_place_of_its_own() {
    in_every_tier(|rig| {
        let body = "
            uint size = in[i + 64 * get_global_id(1)];
            if (size) {
                uint start = atomic_add(out, size);
                for (uint k = 0; k < size; k++) out[1 + start + k]++;
            }";
        let input = numbers(64 * 8, 4);
        let total: u32 = input.iter().sum();
        let expected = table(total + 1, |i| if i == 0 { total } else { 1 });
        assert_eq!(run(rig, body, [&[64, 8], &[16, 8]], &input, 0, expected.len()), expected);
    });
}

#[test]
fn retry_loops_lose_no_update_and_hand_on_what_they_saw() {
    in_every_tier(|rig| {
        let body = "
            local uint sum;
            if (get_local_id(0) == 0) sum = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            uint value = in[i], old, seen = 0;
            for (uint k = 0; k < n; k++) value = (value * 5 + 1) % 64;
            do old = seen; while ((seen = atomic_cmpxchg(&sum, old, old + value)) != old);
            volatile global uint *tickets = out;
            do old = *tickets; while (atomic_cmpxchg(tickets, old, old + 1) != old);
            out[2 + old]++;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) atomic_add(out + 1, sum);";
        let input = numbers(192, 64);
        let total =
            input.iter().map(|&value| (0..9).fold(value, |value, _| (value * 5 + 1) % 64)).sum();
        let expected = [vec![192, total], vec![1; 192]].concat();
        assert_eq!(run(rig, body, [&[192], &[48]], &input, 9, 194), expected);
    });
}
