//! Atomic functions under contention.

use super::run_in_both;

const ITEMS: i64 = 4096;
const SUM: i64 = ITEMS * (ITEMS - 1) / 2;

#[test]
fn every_update_of_a_shared_word_counts() {
    let body = "
        #define WORD(n) ((volatile global int *)(out + n))
        atomic_add(WORD(0), i); atomic_max(WORD(1), i); atomic_or(WORD(2), 1 << i % 31);
        atomic_max((volatile global uint *)WORD(3), -(uint)i);
        atom_sub(out + 4, (long)i << 32); atom_min(out + 5, -(long)i); atom_dec(out + 6);
        atom_xor(out + 7, i + 1);
        int seen = *WORD(8), hoped;
        do seen = atomic_cmpxchg(WORD(8), hoped = seen, seen + 3); while (seen != hoped);
        atom_add(out + 9, atomic_inc(WORD(10)));
        local int count;
        if (get_local_id(0) == 0) atomic_xchg(&count, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (atomic_inc(&count) == 63) atom_inc(out + 11);";
    let expected = [
        [SUM, ITEMS - 1, i32::MAX.into(), u32::MAX.into()],
        [-SUM << 32, 1 - ITEMS, -ITEMS, ITEMS],
        [3 * ITEMS, SUM, ITEMS, ITEMS / 64],
    ];
    assert_eq!(run_in_both(body, [ITEMS as usize, 64], &[0], 12), expected.concat());
}

#[test]
fn c11_and_float_atomics_count_every_update() {
    let body = "
        #define AT(T, n) ((volatile global atomic_##T *)(out + n))
        atomic_fetch_add_explicit(AT(long, 0), (long)i, memory_order_relaxed, memory_scope_device);
        atomic_fetch_add(AT(double, 1), (double)i);
        atomic_fetch_sub_explicit(AT(float, 2), 0.5f, memory_order_acq_rel);
        atomic_fetch_max(AT(float, 3), i == 7 ? NAN : (float)i);
        atomic_fetch_min(AT(double, 4), -0.0);
        uint seen = atomic_load(AT(uint, 5));
        while (!atomic_compare_exchange_weak(AT(uint, 5), &seen, seen + 2)) {}
        if (!atomic_flag_test_and_set(AT(flag, 6))) atomic_fetch_add(AT(int, 7), 1);
        atomic_fetch_add(AT(half, 8), (half)(i % 4 == 0));";
    let single = |value: f32| i64::from(value.to_bits());
    let expected = [
        [SUM, (SUM as f64).to_bits() as i64, single(-2048.0)],
        [single(4095.0), i64::MIN, 2 * ITEMS],
        [1, 1, 0x6400],
    ];
    assert_eq!(run_in_both(body, [ITEMS as usize, 64], &[0], 9), expected.concat());
}

#[test]
fn an_atomic_sum_of_halves_keeps_the_bits_of_a_nan() {
    let body = "
        out[i] = in[2 * i];
        atomic_fetch_add((volatile global atomic_half *)(out + i), as_half((ushort)in[2 * i + 1]));";
    let pairs = [[0xffff, 0x3c00], [0x3c00, 0x7d01], [0x7e05, 0xffff], [0x7c00, 0xfc00]];
    assert_eq!(run_in_both(body, [4, 4], &pairs.concat(), 4), [0xffff, 0x7f01, 0x7e05, 0xfe00]);
}
