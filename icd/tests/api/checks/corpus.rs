//! Small faulty kernels, each with a mended twin, in both tiers.
//!
//! `WRONG(a, b)` is `a` in the faulty kernel and `b` in its twin. A comment with the kind of a
//! report marks each line that must be named; outside the kernel, `of` and its name follow.

use std::collections::BTreeSet;

use super::{Checked, rerun};
use crate::harness::*;

const OPTIONS: &str = "-cl-std=CL3.0 -w -cl-kernel-arg-info -DID=((int)get_global_id(0)) \
                       -DLID=((int)get_local_id(0)) -DGROUP=((int)get_group_id(0))";

/// The kinds and lines that a kernel's reports must name.
fn marked(source: &str, kernel: &str) -> BTreeSet<(String, usize)> {
    let mut current = "";
    let mut marks = BTreeSet::new();
    for (line, number) in source.lines().zip(1..) {
        let name = line.strip_prefix("kernel void ").and_then(|rest| rest.split('(').next());
        current = name.unwrap_or(current);
        if let Some((_, comment)) = line.split_once("// ") {
            let (kind, owner) = comment.split_once(" of ").unwrap_or((comment, current));
            marks.extend((owner == kernel).then(|| (kind.to_owned(), number)));
        }
    }
    marks
}

/// The kinds and lines that reports name.
fn named(reports: &[String]) -> BTreeSet<(String, usize)> {
    let lines = |report: &String| {
        let kind = report.split(": ").nth(1).unwrap().to_owned();
        let line = |rest: &str| rest.split(':').next().unwrap().parse().unwrap();
        report.split("<source>:").skip(1).map(|rest| (kind.clone(), line(rest))).collect::<Vec<_>>()
    };
    reports.iter().flat_map(lines).collect()
}

/// Runs 64 work-items in groups of 16, with arguments that suit their names. Gives the event's
/// status, and what is then in `out`.
fn run(rig: &Rig, kernel: &Owned) -> (cl_int, Vec<i32>) {
    let (numbers, out) = (rig.buffer(&Vec::from_iter(0..64)), rig.zeros::<i32>(64));
    let shared =
        [(); 2].map(|()| cl!(clSVMAlloc(rig.context.raw, CL_MEM_READ_WRITE, 256, 0)).cast::<i32>());
    // SAFETY: both allocations have 64 numbers, and this device shares them with the host.
    let middle = unsafe {
        shared[0].write_bytes(0, 64);
        shared[1].cast::<*mut i32>().write(shared[0].add(32));
        shared[0].add(32)
    };
    let mut held = Vec::new();
    for index in 0..cl_info!(cl_uint, clGetKernelInfo(kernel.raw, CL_KERNEL_NUM_ARGS)) {
        let mut hold = |memory: Owned| {
            held.push(memory);
            held.last().unwrap().bytes()
        };
        let (size, value) =
            match &*cl_text!(clGetKernelArgInfo(kernel.raw, index, CL_KERNEL_ARG_NAME)) {
                "in" | "again" => numbers.bytes(),
                "out" => out.bytes(),
                "n" => 64i32.bytes(),
                "tile" => Local(64).bytes(),
                "none" => (8, null()),
                "other" | "counter" => hold(rig.zeros::<i32>(64).memory),
                "fresh" => hold(super::fresh(rig, 256)),
                "table" => {
                    let (flags, zeros) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &mut [0i32; 64]);
                    let table = cl_create!(clCreateBuffer(
                        rig.context.raw,
                        flags,
                        256,
                        zeros.as_mut_ptr().cast()
                    ));
                    hold(Owned::memory(table.unwrap()))
                }
                "part" => {
                    let region = cl_buffer_region { origin: 0, size: 128 };
                    let (parent, kind) = (numbers.memory.raw, CL_BUFFER_CREATE_TYPE_REGION);
                    hold(Owned::memory(
                        cl_create!(clCreateSubBuffer(parent, 0, kind, (&raw const region).cast()))
                            .unwrap(),
                    ))
                }
                "image" => hold(rig.image(
                    CL_MEM_OBJECT_IMAGE2D,
                    (CL_R, CL_UNSIGNED_INT8),
                    [8, 8, 1],
                    &[0u8; 64],
                )),
                name => {
                    let pointer = match name {
                        "links" => shared[1],
                        "odd" => middle.wrapping_add(1),
                        _ => middle,
                    };
                    check(cl!(clSetKernelArgSVMPointer(kernel.raw, index, pointer.cast())));
                    continue;
                }
            };
        check(cl!(clSetKernelArg(kernel.raw, index, size, value)));
    }
    let status = super::outcome(rig, kernel, &[64], &[16]);
    shared.into_iter().for_each(|memory| cl!(clSVMFree(rig.context.raw, memory.cast())));
    (status, rig.read(&out))
}

fn kernels(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter_map(|line| line.strip_prefix("kernel void ")?.split('(').next())
}

/// Runs the twins, and gives a line of results for each.
fn mended(checked: &Checked, source: &str) -> Vec<String> {
    let program = checked.rig.build(source, &format!("{OPTIONS} -DWRONG(a,b)=b"));
    let line = |name| {
        let (status, out) = run(&checked.rig, &program.kernel(name));
        assert_eq!((checked.reports(), status), (vec![], CL_COMPLETE), "{name}");
        format!("{name} gives {out:?}")
    };
    kernels(source).map(line).collect()
}

fn examine(source: &str, checks: &str) {
    let checked = Checked::new();
    let results = mended(&checked, source);
    if !is_child() {
        for (tier, checks) in [("cranelift", "1"), ("cranelift", checks), ("llvm", "1")] {
            let printed = rerun(&[("FERROCL_TIER", tier), ("FERROCL_CHECK", checks)]).0;
            results
                .iter()
                .for_each(|line| assert!(printed.contains(line), "{tier}: {line}\n{printed}"));
        }
        return;
    }
    println!("{}", results.join("\n"));
    let program = checked.rig.build(source, &format!("{OPTIONS} -DWRONG(a,b)=a"));
    let mut wrong = Vec::new();
    for name in kernels(source) {
        let status = run(&checked.rig, &program.kernel(name)).0;
        let (reports, expected) = (checked.reports(), marked(source, name));
        assert!(!expected.is_empty(), "{name} has no mark");
        // A barrier that is missed leaves races behind.
        let mut found = named(&reports);
        found.retain(|(kind, _)| checks != "barrier" || kind != "data-race");
        if found != expected || status >= 0 {
            wrong.push(format!("{name}: status {status}, {expected:?}, but {reports:#?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn accesses_out_of_bounds_are_named_and_their_twins_pass() {
    examine(include_str!("bounds.cl"), "bounds");
}

#[test]
fn divergent_barriers_are_named_and_their_twins_pass() {
    examine(include_str!("barriers.cl"), "barrier");
}

#[test]
fn races_are_named_and_their_twins_pass() {
    examine(include_str!("races.cl"), "race");
}

#[test]
fn reads_of_unwritten_memory_are_named_and_their_twins_pass() {
    examine(include_str!("uninitialized.cl"), "uninitialized");
}

#[test]
fn uses_of_unset_private_variables_are_named_and_their_twins_pass() {
    examine(include_str!("unset.cl"), "uninitialized");
}

#[test]
fn misaligned_accesses_are_named_and_their_twins_pass() {
    examine(include_str!("alignment.cl"), "alignment");
}

#[test]
fn undefined_operations_are_named_and_their_twins_pass() {
    examine(include_str!("undefined.cl"), "undefined");
}
