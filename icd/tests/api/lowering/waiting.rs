//! Forward progress: work-items that wait for each other, and what they read meanwhile.

use super::*;

const SOURCE: &str = include_str!("waiting.cl");

/// Runs a kernel of `waiting.cl`, and fails if it does not end.
fn run_to_end(rig: &Rig, program: &Program, name: &str, global: &[usize], local: &[usize]) {
    let (kernel, count) = (program.kernel(name), global.iter().product());
    let (state, out) = (rig.zeros::<u32>(count + 2), rig.zeros::<u32>(count));
    set_arguments(&kernel, &[&state, &out]);
    eprintln!("{name} in groups of {local:?}");
    let event = rig.launch(&kernel, &[], global, local).unwrap();
    check(cl!(clFlush(rig.queue.raw)));
    eventually(|| status_of(&event) <= CL_COMPLETE);
    let mut numbers = rig.read(&out);
    numbers.sort_unstable();
    assert_eq!(numbers, table(count as u32, |i| i + 1), "{name} in groups of {local:?}");
}

#[test]
fn a_kernel_that_only_hands_its_local_id_around_may_wait_for_its_own_group() {
    in_own_process(&[("FERROCL_THREADS", "1")], || {
        let rig = Rig::new();
        let source = "
            void meet(volatile global uint *count, size_t unused, uint size) {
                atomic_inc(count);
                while (*count < size) {}
            }
            kernel void meeting(global uint *state, global uint *out) {
                uint x = get_global_id(0), rows = get_global_size(1);
                meet(&state[x / 3], get_local_id(0), 3 * rows);
                out[x * rows + get_global_id(1)] = x * rows + get_global_id(1) + 1;
            }";
        let program = rig.build(source, "");
        run_to_end(&rig, &program, "meeting", &[300], &[3]);
        run_to_end(&rig, &program, "meeting", &[300, 2], &[3, 2]);
    });
}

fn every_kernel_ends(settings: &[(&str, &str)]) {
    in_own_process(&[settings, &[("FERROCL_CACHE_DIR", "off")]].concat(), || {
        let rig = Rig::new();
        let program = rig.build(SOURCE, "-cl-std=CL3.0");
        let lines = SOURCE.lines();
        let names = lines.filter_map(|line| line.strip_prefix("KERNEL(")?.strip_suffix(") {"));
        // The race check knows volatile flags in global memory only.
        let is_checked = std::env::var_os("FERROCL_CHECK").is_some();
        for name in names.filter(|name| !(is_checked && name.ends_with("volatile_flag"))) {
            run_to_end(&rig, &program, name, &[3 * 44], &[44]);
        }
        run_to_end(&rig, &program, "chain", &[32, 4], &[32, 4]);
    });
}

#[test]
fn waiting_work_items_end_on_cranelift() {
    every_kernel_ends(&[("FERROCL_TIER", "cranelift")]);
}

#[test]
fn waiting_work_items_end_in_packets() {
    every_kernel_ends(&[("FERROCL_TIER", "llvm"), ("FERROCL_PACKING", "wide")]);
}

#[test]
fn waiting_work_items_end_in_larger_packets() {
    let isa = ("FERROCL_ISA", ferrocl_system::cpu::LEVELS[0].name());
    every_kernel_ends(&[("FERROCL_TIER", "llvm"), ("FERROCL_PACKING", "larger"), isa]);
}

#[test]
fn waiting_work_items_end_under_checks() {
    for tier in ["cranelift", "llvm"] {
        every_kernel_ends(&[("FERROCL_TIER", tier), ("FERROCL_CHECK", "1")]);
        if is_child() {
            break;
        }
    }
}

#[test]
fn a_plain_first_guess_stays_each_work_items_own() {
    in_every_tier(|rig| {
        let body = "
            uint guess = *out, won = atomic_cmpxchg(out, guess, guess + 1) == guess;
            barrier(CLK_GLOBAL_MEM_FENCE);
            if (won) out[1 + guess]++;";
        let output = run(rig, body, [&[32], &[32]], &[0], 0, 33);
        assert_eq!(output[1..], table(32, |i| (i < output[0]).into()));
    });
}

#[test]
fn an_address_in_the_source_may_be_that_of_an_argument() {
    in_own_process(&[("FERROCL_TIER", "llvm"), ("FERROCL_CACHE_DIR", "off")], || {
        let rig = Rig::new();
        let data = cl!(clSVMAlloc(rig.context.raw, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * 64, 0));
        for pointer in ["(global int *)ADDRESS", "(global int *)((global char *)0 + address)"] {
            let source = format!(
                "kernel void alias(global int *data, global int *out, ulong address) {{
                    size_t i = get_global_id(0);
                    data[i] = 1;
                    ({pointer})[i] = 2;
                    out[i] = data[i];
                }}"
            );
            let kernel = rig.kernel_with(source, &format!("-DADDRESS={}UL", data.addr()));
            let (out, address) = (rig.zeros::<i32>(64), data.addr() as u64);
            set_arguments(&kernel, &[&out, &out, &address]);
            check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, data)));
            rig.run(&kernel, &[64], &[], &[]);
            assert_eq!(rig.read(&out), [2; 64], "{pointer}");
        }
        cl!(clSVMFree(rig.context.raw, data));
    });
}

#[test]
fn a_program_scope_variable_may_come_back_as_an_argument() {
    in_own_process(&[("FERROCL_TIER", "llvm"), ("FERROCL_CACHE_DIR", "off")], || {
        let rig = Rig::new();
        let source = "
            global int table[64] __attribute__((aligned(128)));
            kernel void reveal(global ulong *out) { *out = (ulong)table; }
            kernel void alias(global int *data, global int *out) {
                size_t i = get_global_id(0);
                data[i] = 1;
                table[i] = 2;
                out[i] = data[i];
            }";
        let (program, address) = (rig.build(source, "-cl-std=CL3.0"), rig.zeros::<u64>(1));
        rig.run(&program.kernel("reveal"), &[1], &[], &[&address]);
        let table = std::ptr::with_exposed_provenance_mut(rig.read(&address)[0] as usize);
        let data = cl_create!(clCreateBuffer(rig.context.raw, CL_MEM_USE_HOST_PTR, 256, table));
        let (data, out) = (Owned::memory(data.unwrap()), rig.zeros::<i32>(64));
        rig.run(&program.kernel("alias"), &[64], &[], &[&data, &out]);
        assert_eq!(rig.read(&out), [2; 64]);
    });
}
