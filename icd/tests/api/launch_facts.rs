//! What code assumes about the members of structs, grid-stride loops, tallies and the number of groups
//! holds only for the launches that show it. Accesses at `id ^ distance` are here too, since they test their row.

use crate::harness::*;

fn in_llvm(body: impl FnOnce(&Rig)) {
    in_own_process(&[("FERROCL_TIER", "llvm")], || body(&Rig::new()));
}

#[test]
fn a_grid_stride_loop_reaches_every_element_whatever_the_range() {
    in_llvm(|rig| {
        for (index, bound) in [("int", "int"), ("size_t", "uint")] {
            let kernel = rig.kernel(format!(
                "kernel void k(global int *x, {bound} n) {{
                     for ({index} i = get_global_id(0); i < n; i += get_global_size(0)) x[i] += i;
                 }}"
            ));
            for (size, count) in [(128, 100), (128, 128), (128, 129), (128, 300), (64, 100)] {
                let cells = rig.zeros::<i32>(320);
                rig.run(&kernel, &[size], &[], &[&cells, &count]);
                let expected = (0..320).map(|at| if at < count { at } else { 0 });
                assert_eq!(rig.read(&cells), expected.collect::<Vec<i32>>(), "{size} {count}");
            }
        }
    });
}

#[test]
fn pointers_in_a_struct_may_be_apart_in_one_launch_and_equal_in_the_next() {
    in_llvm(|rig| {
        let kernel = rig.kernel_with(
            "struct Job { global int *to, *from; short step; ulong count; };
             kernel void k(struct Job job) {
                 for (ulong i = 0; i < job.count; i++) *job.to += *job.from + job.step;
             }",
            "-cl-std=CL2.0",
        );
        let allocate = || cl!(clSVMAlloc(rig.context.raw, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
        let ([a, b], mut plain) = ([allocate(), allocate()].map(|it| it.cast::<i32>()), 0);
        let plain = &raw mut plain;
        for (to, from, step, expected) in
            [(a, b, 2, 10), (a, a, 2, 22), (plain, plain, 2, 22), (b, a, -3i16, -5)]
        {
            // SAFETY: each is the address of an `int`, and no kernel is running.
            unsafe { (to.write(1), from.write(1)) };
            let job = [to.expose_provenance(), from.expose_provenance(), step as usize, 3]
                .map(|it| it as u64);
            rig.run(&kernel, &[1], &[], &[&job]);
            rig.finish();
            // SAFETY: as above.
            assert_eq!(unsafe { to.read() }, expected);
        }
    });
}

#[test]
fn lanes_exchange_records_at_any_distance_under_any_mask() {
    in_llvm(|rig| {
        for (ty, words) in [("int", 1), ("int2", 2)] {
            let kernel = rig.kernel(format!(
                "kernel void k(global {ty} *from, global {ty} *got, global {ty} *put, int start, int d) {{
                     int i = get_global_id(0), other = (i + start) ^ d;
                     got[i] = from[other];
                     if (from[i].FIRST % 3) put[other] = from[other] + i;
                 }}"
            ).replace(".FIRST", if words == 1 { "" } else { ".x" }));
            let inputs: Vec<i32> = (0..256 * words).collect();
            for (start, distance) in [(0, 1), (0, 6), (0, 13), (0, 64), (3, 5), (16, 37)] {
                let [got, put] = [(); 2].map(|()| rig.zeros::<i32>(inputs.len()));
                rig.run(
                    &kernel,
                    &[100],
                    &[],
                    &[&rig.buffer(&inputs), &got, &put, &start, &distance],
                );
                let mut expected = [(); 2].map(|()| vec![0; inputs.len()]);
                for (id, word) in (0..100).flat_map(|id| (0..words).map(move |word| (id, word))) {
                    let other = ((id + start) ^ distance) * words + word;
                    expected[0][(id * words + word) as usize] = other;
                    expected[1][other as usize] = if id % 3 != 0 { other + id } else { 0 };
                }
                assert_eq!([rig.read(&got), rig.read(&put)], expected, "{ty} {start} {distance}");
            }
        }
    });
}

#[test]
fn a_range_that_is_rounded_in_two_dimensions_is_covered_exactly_once() {
    in_llvm(|rig| {
        // The loop that DPC++ puts round a kernel.
        let kernel = rig.kernel(
            "typedef struct { ulong of[2]; } Pair;
             kernel void k(global int *x, Pair user) {
                 struct { Pair id, start, user, step; } it;
                 it.user = user;
                 for (int d = 0; d < 2; d++)
                     it.id.of[d] = it.start.of[d] = get_global_id(d), it.step.of[d] = get_global_size(d);
                 for (bool done = it.id.of[0] >= user.of[0] || it.id.of[1] >= user.of[1]; !done;) {
                     x[it.id.of[1] * 40 + it.id.of[0]]++;
                     int d = 0;
                     for (; d < 2 && (it.id.of[d] += it.step.of[d]) >= it.user.of[d]; d++)
                         it.id.of[d] = it.start.of[d];
                     done = d == 2;
                 }
             }",
        );
        for user in [[30u64, 7], [32, 8], [33, 8], [20, 9], [40, 20]] {
            let cells = rig.zeros::<i32>(40 * 20);
            rig.run(&kernel, &[32, 8], &[], &[&cells, &user]);
            let expected = (0..40 * 20).map(|at| i32::from(at % 40 < user[0] && at / 40 < user[1]));
            assert_eq!(rig.read(&cells), expected.collect::<Vec<_>>(), "{user:?}");
        }
    });
}

fn sums_reach_their_buffers(rig: &Rig) {
    for ty in ["int", "long"] {
        let kernel = rig.kernel(format!(
            "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
                 kernel void k(global {ty} *up, global {ty} *down, int bins) {{
                     int id = get_global_id(0);
                     if (id % 7 != 0) atom_add(up + id % bins, ({ty})id);
                     atom_sub(down + bins - 1, ({ty})1);
                 }}"
        ));
        let items: usize = 100_000;
        let words = if ty == "int" { 1 } else { 2 };
        // A table takes the second in any launch, the third in a large one, and never the fourth.
        for bins in [3, 4096 / words, 5001, 270_000, 100] {
            let cells = [(); 2].map(|()| rig.zeros::<i32>(bins * words));
            let down = usize::from(bins != 100);
            let mut expected = [vec![0_i64; bins], vec![0; bins]];
            for _ in 0..2 {
                rig.run(&kernel, &[items], &[], &[&cells[0], &cells[down], &(bins as i32)]);
                (0..items)
                    .filter(|id| id % 7 != 0)
                    .for_each(|id| expected[0][id % bins] += id as i64);
                expected[down][bins - 1] -= items as i64;
            }
            for (cells, sums) in cells.iter().zip(expected) {
                let halves = |sum: i64| [sum as i32, (sum >> 32) as i32].into_iter().take(words);
                assert_eq!(
                    rig.read(cells),
                    Vec::from_iter(sums.into_iter().flat_map(halves)),
                    "{ty} {bins}"
                );
            }
        }
    }
}

#[test]
fn sums_reach_a_buffer_whether_it_is_small_or_large_or_given_twice() {
    in_llvm(sums_reach_their_buffers);
}

#[test]
fn sums_reach_a_buffer_from_cranelifts_code_too() {
    in_own_process(&[("FERROCL_TIER", "cranelift")], || sums_reach_their_buffers(&Rig::new()));
}

#[test]
fn sums_reach_the_hosts_memory_at_any_alignment() {
    in_llvm(|rig| {
        let kernel = rig.kernel(
            "kernel void k(global int *bins) { atomic_inc(bins + get_global_id(0) % 50); }",
        );
        for start in 0..40 {
            let mut words = [0; 100];
            let address = words[start..].as_mut_ptr().cast();
            let bins = Owned::memory(
                cl_create!(clCreateBuffer(rig.context.raw, CL_MEM_USE_HOST_PTR, 200, address))
                    .unwrap(),
            );
            rig.run(&kernel, &[1000], &[], &[&bins]);
            rig.finish();
            let expected =
                std::array::from_fn(|at| 20 * i32::from((start..start + 50).contains(&at)));
            assert_eq!(words, expected, "{start}");
        }
    });
}

#[test]
fn a_very_large_output_is_filled_at_any_alignment() {
    in_llvm(|rig| {
        let kernel = rig.kernel(
            "kernel void k(global int *out, int shift) {
                 out[get_global_id(0) + shift] = get_global_id(0) - shift;
             }",
        );
        let count = 1 << 24;
        let cells = rig.zeros::<i32>(count + 16);
        for shift in [0, 3, 16] {
            rig.run(&kernel, &[count], &[], &[&cells, &shift]);
            let filled = rig.read(&cells).into_iter().skip(shift as usize).take(count);
            assert!(filled.eq(-shift..count as i32 - shift), "{shift}");
        }
    });
}

#[test]
fn columns_that_run_side_by_side_keep_their_local_memory_apart() {
    let settings = [("FERROCL_TIER", "llvm"), ("FERROCL_THREADS", "2"), ("FERROCL_LOG", "1")];
    let output = in_own_process(&settings, || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void k(global int *cells) {
                 local int column[8];
                 int x = get_group_id(0), y = get_local_id(1);
                 global int *cell = cells + get_global_id(1) * get_global_size(0) + x;
                 column[y] = *cell;
                 for (int gap = 1; gap < 8; gap *= 2) {
                     barrier(CLK_LOCAL_MEM_FENCE);
                     int above = y >= gap ? column[y - gap] : 0;
                     barrier(CLK_LOCAL_MEM_FENCE);
                     column[y] += above;
                 }
                 *cell = column[y];
             }",
        );
        for width in [64, 75, 17, 3] {
            let cells = rig.buffer(&Vec::from_iter(0..width * 32));
            rig.run(&kernel, &[width as usize, 32], &[1, 8], &[&cells]);
            let sum = |at: i32| (0..=at / width % 8).map(|up| at - up * width).sum::<i32>();
            assert_eq!(rig.read(&cells), Vec::from_iter((0..width * 32).map(sum)), "{width}");
        }
    });
    let log = output.map(|it| String::from_utf8_lossy(&it.stderr).into_owned());
    assert!(log.is_none_or(|log| log.contains("one for each group")));
}
