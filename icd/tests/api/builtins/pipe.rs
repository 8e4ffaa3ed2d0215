//! Pipes between kernels.

use crate::harness::*;
use crate::languages::Language;

const SOURCE: &str = "
    kernel void put_each(write_only pipe int queue, global int *out) {
        int value = get_global_id(0);
        if (write_pipe(queue, &value) != 0) atomic_inc(out);
    }
    kernel void get_by_group(read_only pipe int queue, global int *out) {
        reserve_id_t id = work_group_reserve_read_pipe(queue, get_local_size(0));
        out[get_global_id(0)] = -1;
        if (!is_valid_reserve_id(id)) return;
        read_pipe(queue, id, get_local_id(0), out + get_global_id(0));
        work_group_commit_read_pipe(queue, id);
    }
    kernel void put_by_sub_group(write_only pipe int queue, global int *out) {
        int value = get_global_id(0);
        reserve_id_t id = sub_group_reserve_write_pipe(queue, get_sub_group_size());
        write_pipe(queue, id, get_sub_group_local_id(), &value);
        sub_group_commit_write_pipe(queue, id);
    }
    kernel void measure(read_only pipe int queue, global int *out) {
        vstore2((int2)(get_pipe_num_packets(queue), get_pipe_max_packets(queue)), 0, out);
    }";

#[test]
fn every_packet_comes_out_once_and_a_full_pipe_refuses() {
    Language::ALL.into_iter().for_each(fill_and_drain);
}

fn fill_and_drain(language: Language) {
    let rig = Rig::new();
    let program = language.build(&rig, SOURCE);
    let pipe = Owned::memory(cl_create!(clCreatePipe(rig.context.raw, 0, 4, 100, null())).unwrap());
    let run = |name, items: usize| {
        let output = rig.zeros::<i32>(items.max(2));
        rig.run(&program.kernel(name), &[items], &[items.min(20)], &[&pipe, &output]);
        rig.read(&output)
    };
    for writer in ["put_each", "put_by_sub_group"] {
        run(writer, 80);
        assert_eq!(run("measure", 1), [80, 100]);
        let mut packets = run("get_by_group", 100);
        packets.sort_unstable();
        assert_eq!(packets, [vec![-1; 20], (0..80).collect()].concat(), "{writer}");
    }
    assert_eq!(run("put_each", 120)[0], 20);
}
