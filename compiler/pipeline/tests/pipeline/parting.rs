//! Whether only some work-items of a group may reach a barrier.

#[test]
fn a_divergent_branch_at_the_end_of_a_loop_does_not_part_the_group() {
    let kernel = |step: &str| {
        let text = format!(
            "kernel @k {{\n\"out\" \"int*\" pointer global\n}}
            function @k external {{
            block0(out: ptr):
              id: i64 = local_id 0
              jump block1(i64 1)
            block1(step: i64):
              more: bool = ult step, i64 64
              branch more, block2, block4
            block2:
              barrier
              next: i64 = shl step, i64 1
              acts: bool = ult id, next
              branch acts, block3, block1(next)
            block3:
              store align 8 out, id
              jump block1({step})
            block4:
              return
            }}"
        );
        ferrocl_ir::parse(&text).unwrap()
    };
    assert!(!ferrocl_vectoriser::may_part(&kernel("next")));
    assert!(ferrocl_vectoriser::may_part(&kernel("i64 64")));
}
