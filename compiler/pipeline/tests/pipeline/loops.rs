//! What the runtime is told about a kernel's loops.

use ferrocl_vectoriser::Traits;

/// The traits of a kernel with the buffers `a` and `b`, the numbers `n` and `x`, and its id `i`.
fn traits(body: &str, others: &str) -> Traits {
    let text = format!(
        "kernel @k {{
          \"a\" \"int*\" pointer global
          \"b\" \"int*\" pointer global
          \"n\" \"int\" value size 4
          \"x\" \"float\" value size 4
        }}
        function @k external {{
          slot slot0 size 4 align 4
        entry(a: ptr, b: ptr, n: i32, x: f32):
          id: i64 = global_id 0
          i: i32 = truncate id
          {body}
        done:
          return
        }}
        {others}"
    );
    let module = ferrocl_ir::parse(&text).unwrap();
    ferrocl_pipeline::link(&module, "k", Default::default(), true).unwrap().traits
}

/// A loop over `k` whose body defines the condition `more`.
fn repeating(before: &str, body: &str) -> String {
    format!(
        "{before}
          jump pass(i)
        pass(k: i32):
          next: i32 = add k, i32 1
          {body}
          branch more, pass(next), done"
    )
}

const COUNTS: &str = "more: bool = slt next, n";
const READS_BOUND: &str = "end: i32 = load align 4 b\nmore: bool = slt next, end";

/// `may_wait` and `has_data_loops`.
fn verdict(before: &str, body: &[&str]) -> (bool, bool) {
    let traits = traits(&repeating(before, &body.join("\n")), "");
    (traits.may_wait, traits.has_data_loops)
}

#[test]
fn counted_loops_neither_wait_nor_depend_on_data() {
    let depth_test = "old: i32 = atomic smax a, k
          nearer: bool = slt old, k
          branch nearer, draw, drawn
        draw:
          store align 4 b, k
          jump drawn
        drawn:";
    assert_eq!(verdict("", &[COUNTS]), (false, false));
    assert_eq!(verdict("", &[depth_test, COUNTS]), (false, false));
}

#[test]
fn a_trip_count_may_follow_memory_a_float_or_a_branch() {
    let guard = |skipped: &str| {
        format!(
            "flag: i32 = load align 4 a\nset: bool = ne flag, i32 0\nbranch set, on, {skipped}
            on:\nstore align 4 a, i\njump start\nstart:"
        )
    };
    assert_eq!(verdict("", &[READS_BOUND]), (false, true));
    assert_eq!(
        verdict("end: i32 = float_to_signed x", &["more: bool = slt next, end"]),
        (false, true)
    );
    assert_eq!(verdict(&guard("done"), &[COUNTS]), (false, true));
    assert_eq!(verdict(&guard("start"), &[COUNTS]), (false, false));
}

#[test]
fn a_callees_trip_count_follows_its_arguments() {
    let callee = "function @repeat internal {
        entry(to: ptr, count: i32):
          jump pass(i32 0)
        pass(k: i32):
          store align 4 to, k
          next: i32 = add k, i32 1
          more: bool = slt next, count
          branch more, pass(next), done
        done:
          return
        }";
    let with = |count| {
        let body = format!("size: i32 = load align 4 b\ncall @repeat a, {count}\njump done");
        traits(&body, callee).has_data_loops
    };
    assert_eq!([with("n"), with("size")], [false, true]);
}

#[test]
fn a_loop_that_an_observation_can_end_may_wait() {
    let limited =
        "few: bool = slt next, n\nheld: bool = ne seen, i32 0\nmore: bool = and few, held";
    for read in ["atomic exchange a, i32 1", "atomic load a", "load volatile align 4 a"] {
        assert_eq!(verdict("", &[&format!("seen: i32 = {read}"), limited]), (true, true), "{read}");
    }
}

#[test]
fn plain_memory_can_end_a_wait_only_beside_an_observation_or_a_fence() {
    let count = "old: i32 = atomic add a, i32 1";
    assert_eq!(verdict("", &[count, READS_BOUND]), (false, true));
    assert_eq!(verdict("", &[count, "store align 4 b, old", READS_BOUND]), (true, true));
    assert_eq!(verdict("", &["fence", READS_BOUND]), (true, true));
}

#[test]
fn a_compare_exchange_waits_unless_it_expects_what_it_saw() {
    let expecting = |expected: &str| {
        let body = format!(
            "seen: i32 = load volatile align 4 a
            found: i32 = atomic compare_exchange a, {expected}, k
            more: bool = ne found, {expected}"
        );
        verdict("", &[&body]).0
    };
    assert_eq!([expecting("seen"), expecting("n"), expecting("k")], [false, true, true]);
}

#[test]
fn sums_by_the_librarys_compare_exchanges_do_not_wait() {
    let c11 = "own: ptr = slot_address slot0
          store align 4 own, n
          jump again
        again:
          old: i32 = load align 4 own
          new: i32 = add old, i
          won: bool = call @_Z28atomic_compare_exchange_weakPU3AS4VU7_AtomicjPU3AS4jj a, own, new
          branch won, done, again";
    let first = "jump again(n)
        again(old: i32):
          new: i32 = add old, i
          found: i32 = call @_Z14atomic_cmpxchgPU3AS1Vjjj a, old, new
          lost: bool = ne found, old
          branch lost, again(found), done";
    let float = "sum: f32 = call @_Z16atomic_fetch_addPU3AS4VU7_Atomicff a, x\njump done";
    for body in [c11, first, float] {
        assert!(!traits(body, "").may_wait, "{body}");
    }
    assert!(traits(&first.replace("again(found)", "again(n)"), "").may_wait);
}
