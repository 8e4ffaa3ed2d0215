//! Loops of a lone work-item, whose passes run side by side.

use super::*;

const ALONE: [&[usize]; 2] = [&[1], &[1]];

#[test]
fn a_sum_of_floats_keeps_its_order_and_a_nan_that_nothing_is_added_to() {
    in_every_tier(|rig| {
        let body = "
            float sum = 0, untouched = as_float(in[0] | 0xffc00000);
            for (uint k = get_local_id(0); k < n; k++) {
                float x = sqrt(sqrt((float)in[k]));
                if (in[k] % 3 != 0) sum += x;
                if (in[k] > 1 << 20) untouched += x;
            }
            out[0] = as_uint(sum);
            out[1] = as_uint(untouched);";
        let input = numbers(100, 1 << 20);
        for n in [1, 7, 8, 16, 17, 100] {
            let terms = input[..n].iter().filter(|&x| x % 3 != 0);
            let sum = terms.fold(0.0_f32, |sum, &x| sum + (x as f32).sqrt().sqrt());
            let expected = [sum.to_bits(), input[0] | 0xffc00000];
            assert_eq!(run(rig, body, ALONE, &input, n as u32, 2), expected, "{n} passes");
        }
    });
}

#[test]
fn variables_that_trade_places_are_right_after_any_number_of_passes() {
    in_every_tier(|rig| {
        let body = "
            uint a = 1, b = 2, c = 3, k = 0;
            for (uint row = 0; row < n; row++) {
                for (uint end = k + row; k < end; k++) { uint t = a; a = b; b = c; c = t ^ in[k]; }
                out[row] = a + 3 * b + 5 * c;
            }";
        let input = numbers(100, 1 << 20);
        let (mut state, mut words) = ([1, 2, 3], input.iter());
        let expected = table(11, |row| {
            for word in words.by_ref().take(row as usize) {
                state = [state[1], state[2], state[0] ^ word];
            }
            state[0] + 3 * state[1] + 5 * state[2]
        });
        assert_eq!(run(rig, body, ALONE, &input, 11, 11), expected);
    });
}

#[test]
fn a_region_that_passes_vectors_to_a_kept_function_compiles() {
    in_every_tier(|rig| {
        let steps = "x = x * x + (uint4)(1, 2, 3, 4);".repeat(100);
        let kernel = rig.kernel(format!(
            "uint4 stir(uint4 x) {{ {steps} return x; }}
            kernel void test(global const uint *in, global uint *out, uint n) {{
                float sum = 0;
                for (uint k = get_local_id(0); k < n; k++) sum += sqrt(sqrt((float)in[k]));
                uint4 x = (uint)sum;
                if (n == 0) {{ {calls} }}
                out[0] = x.w;
            }}",
            calls = "x = stir(x);".repeat(100)
        ));
        let output = rig.zeros::<u32>(1);
        rig.run(&kernel, &[1], &[1], &[&rig.buffer(&[81_u32; 20]), &output, &20_u32]);
        assert_eq!(rig.read(&output), [60]);
    });
}
