//! What the vectoriser makes of common patterns, for a CPU with 256-bit vectors.

use ferrocl_ir::{Module, Op};
use ferrocl_pipeline::{Options, lower};
use ferrocl_vectoriser::{Goal, Lowered, Specialisation, Target};

const TARGET: Target = ferrocl_system::cpu::Level::Avx2.target();

/// Lowers a kernel with the buffers `in` and `out`, a number `n` and its ids `x` and `y`.
fn lowered(body: &str) -> Lowered {
    let text = format!(
        "kernel @k uniform_groups {{
          \"in\" \"float*\" pointer global
          \"out\" \"float*\" pointer global
          \"n\" \"int\" value size 4
        }}
        function @k external restrict [0, 1] {{
        entry(in: ptr, out: ptr, n: i32):
          id0: i64 = global_id 0
          id1: i64 = global_id 1
          x: i32 = truncate id0
          y: i32 = truncate id1
          {body}
        }}"
    );
    let facts = Specialisation { small_objects: true, ..Specialisation::default() };
    let options = Options { facts: &facts, target: TARGET, goal: Goal::Speed, verify: true };
    lower(ferrocl_ir::parse(&text).unwrap(), &options).unwrap()
}

/// The operations of the fast version.
fn fast(module: &Module) -> Vec<&Op> {
    let (_, function) = module.functions.iter().find(|(name, _)| name.ends_with("_fast")).unwrap();
    function.insts().map(|inst| &inst.op).collect()
}

fn is_irregular(op: &&Op) -> bool {
    matches!(op, Op::Gather(_) | Op::Scatter(_) | Op::MaskedLoad(_) | Op::MaskedStore(_))
}

/// `out[x] = in[index]` for `x < n`.
fn copy_from(index: &str) -> Lowered {
    lowered(&format!(
        "inside: bool = slt x, n
          branch inside, work, done
        work:
          {index}
          from: ptr = offset scale 4 in, index
          value: f32 = load align 4 from
          to: ptr = offset scale 4 out, x
          store align 4 to, value
          jump done
        done:
          return"
    ))
}

#[test]
fn guarded_indices_need_no_masks_or_gathers() {
    for index in ["add x, n", "smin x, n", "urem x, n", "sdiv x, n", "sub n, x", "mul x, i32 2"] {
        let lowered = copy_from(&format!("index: i32 = {index}"));
        assert!(!fast(&lowered.module).iter().any(is_irregular), "{index}");
    }
}

/// A loop that sums `in[a] * in[b]` over `k`, and stores the sum for `x` and `y`.
fn product_loop(starts: &str, indices: &str) -> Lowered {
    lowered(&format!(
        "{starts}
          jump step(i32 0, f32 0x0)
        step(k: i32, sum: f32):
          {indices}
          pa: ptr = offset scale 4 in, a
          pb: ptr = offset scale 4 in, b
          va: f32 = load align 4 pa
          vb: f32 = load align 4 pb
          total: f32 = fma va, vb, sum
          next: i32 = add k, i32 1
          more: bool = slt next, n
          branch more, step(next, total), done
        done:
          start: i32 = mul y, n
          at: i32 = add start, x
          to: ptr = offset scale 4 out, at
          store align 4 to, total
          return"
    ))
}

#[test]
fn a_matrix_product_gets_rows_that_share_their_loads() {
    let lowered = product_loop(
        "left: i32 = mul y, n",
        "a: i32 = add left, k
        right: i32 = mul k, n
        b: i32 = add right, x",
    );
    assert!(lowered.remarks[0].text.contains("rows along dimension 1"), "{:?}", lowered.remarks);
    assert!(!fast(&lowered.module).iter().any(is_irregular));
}

#[test]
fn a_walk_along_rows_is_transposed() {
    let lowered = product_loop(
        "left: i32 = mul x, n
        right: i32 = mul y, n",
        "a: i32 = add left, k
        b: i32 = add right, k",
    );
    assert!(fast(&lowered.module).iter().any(|op| matches!(op, Op::Shuffle(_))));
}

#[test]
fn a_lock_is_first_tried_in_packets_and_then_one_work_item_at_a_time() {
    let lowered = lowered(
        "from: ptr = offset scale 4 in, x
          value: f32 = load align 4 from
          root: f32 = sqrt value
          quotient: f32 = fdiv value, root
          store align 4 from, quotient
          jump wait
        wait:
          seen: i32 = atomic exchange out, i32 1
          taken: bool = ne seen, i32 0
          branch taken, wait, done
        done:
          return",
    );
    assert!(lowered.layout.width > 1, "{:?}", lowered.remarks);
    assert!(lowered.remarks[1].text.contains("wait for each other"), "{:?}", lowered.remarks);
}

#[test]
fn a_retry_loop_is_called_for_each_lane_and_leaves_the_rest_wide() {
    let arithmetic: String =
        (0..40).map(|n| format!("h{}: i32 = mul h{n}, h{n}\n", n + 1)).collect();
    let lowered = lowered(&format!(
        "h0: i32 = add x, n
          {arithmetic}
          jump retry(i32 0)
        retry(expected: i32):
          new: i32 = xor expected, h40
          seen: i32 = atomic compare_exchange out, expected, new
          failed: bool = ne seen, expected
          branch failed, retry(seen), done
        done:
          return"
    ));
    assert!(lowered.layout.width > 1, "{:?}", lowered.remarks);
    assert!(lowered.module.functions.keys().any(|name| name.contains("retry")));
}

#[test]
fn vectors_whose_components_are_treated_alike_stay_whole() {
    let lowered = lowered(
        "from: ptr = offset scale 16 in, x
          to: ptr = offset scale 16 out, x
          value: f32x4 = load align 16 from
          square: f32x4 = fmul value, value
          store align 16 to, square
          return",
    );
    assert!(lowered.layout.width > 1);
    assert!(!fast(&lowered.module).iter().any(|op| matches!(op, Op::Shuffle(_))));
}

#[test]
fn a_load_is_prefetched_if_it_sweeps_through_its_buffer() {
    let is_prefetched = |index: &str| {
        fast(&copy_from(&format!("index: i32 = {index}")).module).contains(&&Op::Prefetch)
    };
    assert_eq!(["add x, n", "sub n, x", "smin x, n"].map(is_prefetched), [true; 3]);
    assert_eq!(["add n, n", "add y, n"].map(is_prefetched), [false; 2]);
}

#[test]
fn a_grid_stride_loop_in_an_int_is_prefetched() {
    let lowered = lowered(
        "size: i64 = global_size 0
          jump step(x)
        step(i: i32):
          at: ptr = offset scale 4 out, i
          store align 4 at, i
          wide: i64 = sign_extend i
          sum: i64 = add wide, size
          next: i32 = truncate sum
          more: bool = slt next, n
          branch more, step(next), done
        done:
          return",
    );
    let mut insts = lowered.module.functions.values().flat_map(|function| function.insts());
    assert!(insts.any(|inst| inst.op == Op::Prefetch));
}

#[test]
fn a_division_by_a_power_of_two_is_priced_as_a_shift() {
    let width = |halving: &str| {
        let body = format!(
            "jump step(id0)
            step(value: i64):
              half: i64 = {halving}
              next: i64 = xor half, id0
              more: bool = ne next, i64 1
              branch more, step(next), done
            done:
              store align 8 out, half
              return"
        );
        lowered(&body).layout.width
    };
    assert_eq!(width("udiv value, i64 2"), width("lshr value, i64 1"));
}
