//! Kernels that are too large to become one function.

use super::*;

const ITEMS: u32 = 40;

/// The functions `f1` to `f12` over a given `f0`, which would make 4^12 copies of it. A work-item
/// takes one path down, by two bits of `path` on each level, and [`weight`] is what that multiplies by.
fn layers(parameters: &str, arguments: &str, leaf: &str) -> String {
    let mut source = format!("uint f0(uint path{parameters}) {{ {leaf} }}\n");
    for level in 0..12 {
        let case = |n| format!("case {n}: return {} * f{level}(path / 4{arguments});", 2 * n + 3);
        source += &format!(
            "uint f{}(uint path{parameters}) {{ switch (path % 4) {{ {} }} return 0; }}\n",
            level + 1,
            String::from_iter((0..4).map(case))
        );
    }
    source
}

fn weight(path: u32) -> u32 {
    (0..12).fold(1, |all: u32, level| all.wrapping_mul(2 * (path >> (2 * level) & 3) + 3))
}

/// Runs a body with `in`, `out` and `i`, after some functions, in groups of eight.
fn run_after(rig: &Rig, functions: &str, body: &str, input: &[u32]) -> Vec<u32> {
    let kernel = rig.kernel_with(
        format!(
            "{functions}
            kernel void test(global uint *in, global uint *out) {{ uint i = get_global_id(0); {body} }}"
        ),
        "-cl-std=CL3.0",
    );
    let output = rig.zeros(input.len());
    rig.run(&kernel, &[input.len()], &[8], &[&rig.buffer(input), &output]);
    rig.read(&output)
}

fn paths() -> Vec<u32> {
    numbers(ITEMS as usize, 1 << 24)
}

fn weighted(leaf: impl Fn(u32) -> u32) -> Vec<u32> {
    let paths = paths();
    table(ITEMS, |i| weight(paths[i as usize]).wrapping_mul(leaf(i)))
}

#[test]
fn deep_calls_may_ask_for_ids() {
    in_every_tier(|rig| {
        let leaf = "return get_global_id(0) + 100 * get_local_id(0) + get_local_size(0);";
        let got = run_after(rig, &layers("", "", leaf), "out[i] = f12(in[i]);", &paths());
        assert_eq!(got, weighted(|i| i + 100 * (i % 8) + 8));
    });
}

#[test]
fn deep_calls_reach_their_callers_private_memory_and_have_their_own() {
    in_every_tier(|rig| {
        let leaf = "uint own[5000];
            for (uint n = 0; n < 5000; n += 7) own[n] = n + a[n % 4];
            if (b) b[1] += own[7 * get_global_id(0)];
            return a[2];";
        let body = "uint x[4] = {i, 2 * i, 3 * i, 4 * i}, y[4] = {1, 2, 3, 4}, z[2] = {0, 5};
            out[i] = f12(in[i], i & 1 ? x : y, i % 3 ? z : 0) + z[1];";
        let got = run_after(rig, &layers(", uint *a, uint *b", ", a, b", leaf), body, &paths());
        let a = |i: u32, n: u32| (n + 1) * if i % 2 == 1 { i } else { 1 };
        let added = |i: u32| 5 + if i.is_multiple_of(3) { 0 } else { 7 * i + a(i, 7 * i % 4) };
        let products = weighted(|i| a(i, 2));
        assert_eq!(got, table(ITEMS, |i| products[i as usize].wrapping_add(added(i))));
    });
}

fn neighbours_swap(rig: &Rig) {
    let leaf = "shared[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        return shared[get_local_id(0) ^ 1];";
    let body = "local uint shared[8]; out[i] = f12(in[get_group_id(0)], shared);";
    let (paths, functions) = (paths(), layers(", local uint *shared", ", shared", leaf));
    let expected = table(ITEMS, |i| weight(paths[i as usize / 8]).wrapping_mul(i ^ 1));
    assert_eq!(run_after(rig, &functions, body, &paths), expected);
}

#[test]
fn deep_calls_may_end_in_a_barrier() {
    in_every_tier(neighbours_swap);
}

#[test]
fn deep_calls_can_be_checked() {
    let variables = [("FERROCL_CHECK", "all"), ("FERROCL_CACHE_DIR", "off")];
    in_own_process(&variables, || neighbours_swap(&Rig::new()));
}

#[test]
fn deep_calls_may_wait_for_an_earlier_work_item() {
    in_every_tier(|rig| {
        let leaf = "uint i = get_global_id(0);
            while (atomic_add(turn, 0) != i) {}
            atomic_inc(turn);
            return i;";
        let functions = layers(", global uint *turn", ", turn", leaf);
        let body = "uint product = f12(in[i], out); if (i) out[i] = product;";
        assert_eq!(run_after(rig, &functions, body, &paths())[1..], weighted(|i| i)[1..]);
    });
}

#[test]
fn deep_calls_may_end_in_a_sub_group_function() {
    in_every_tier(|rig| {
        let functions = layers("", "", "return sub_group_reduce_add((uint)get_global_id(0));");
        let (body, paths) = ("out[i] = f12(in[get_group_id(0)]);", paths());
        let sum = |i: u32| weight(paths[i as usize / 8]).wrapping_mul(i / 8 * 64 + 28);
        assert_eq!(run_after(rig, &functions, body, &paths), table(ITEMS, sum));
    });
}

#[test]
fn a_long_function_keeps_its_flow_when_it_is_cut_into_pieces() {
    const STEPS: u32 = 1200;
    in_every_tier(|rig| {
        let statement = |n: u32| match n % 100 {
            0 => format!("if (x % 29 == {}) continue;", n / 100),
            50 => format!("if (x % 31 == {}) goto done;", n / 100),
            75 => "for (uint n = 0; n < (x & 3); n++) a[n] += y;".into(),
            _ => format!("x = x * {}u + (y ^ x >> 9); y += x >> {};", 2 * n + 3, n % 31),
        };
        let body = format!(
            "uint x = in[i], y = 1, a[4] = {{0}};
            for (uint pass = 0; pass < 3; pass++) {{ {} }}
            done: out[i] = x + y + a[x % 4];",
            String::from_iter((0..STEPS).map(statement))
        );
        let expected = |&start: &u32| {
            let (mut x, mut y, mut a) = (start, 1_u32, [0_u32; 4]);
            'all: for _ in 0..3 {
                for n in 0..STEPS {
                    match n % 100 {
                        0 if x % 29 == n / 100 => break,
                        50 if x % 31 == n / 100 => break 'all,
                        0 | 50 => {}
                        75 => {
                            a[..x as usize & 3].iter_mut().for_each(|it| *it = it.wrapping_add(y))
                        }
                        _ => {
                            x = x.wrapping_mul(2 * n + 3).wrapping_add(y ^ x >> 9);
                            y = y.wrapping_add(x >> (n % 31));
                        }
                    }
                }
            }
            x.wrapping_add(y).wrapping_add(a[x as usize % 4])
        };
        let input = paths();
        assert_eq!(run_after(rig, "", &body, &input), Vec::from_iter(input.iter().map(expected)));
    });
}
