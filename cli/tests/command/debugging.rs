//! Kernels under gdb.

use super::kernel_client::HOST;
use super::*;

const SOURCE: &str = "\
typedef struct { int a; float b[2]; } Pair;
constant int table[3] = {10, 20, 30};
int twice(int value, Pair *pair) {
    int doubled = value * 2;
    pair->a = doubled;
    return doubled + 1;
}
kernel void k(global int *out, int n) {
    local int tile[8];
    int lid = get_local_id(0);
    float4 v = (float4)(lid, 2, 3, 4);
    Pair pair = {1, {0.5f, 1.5f}};
    int mine = twice(lid, &pair);
    tile[lid] = mine + table[1];
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int i = 0; i < n; i++) {
        int mine = tile[(lid + i) % 8];
        sum += mine;
    }
    out[get_global_id(0)] = sum + pair.a + v.x;
}
";

const RESULT: &str =
    "out = [69, 78, 87, 96, 105, 114, 107, 100, 69, 78, 87, 96, 105, 114, 107, 100]";

/// Commands that follow one work-item through `SOURCE`, each with a part of what it prints.
const TOUR: &[(&str, &str)] = &[
    ("break twice if __global_id[0] == 11", ""),
    ("run", "twice (value=3, pair=0x"),
    ("next", "5\t    pair->a = doubled;"),
    ("print *pair", "{a = 1, b = {0.5, 1.5}}"),
    ("backtrace 2", "in k (out=0x"),
    ("finish", "Value returned is $2 = 7"),
    ("next", "14\t"),
    ("next", "15\t    barrier"),
    ("print tile[3]", "= 27"),
    ("next", "16\t    int sum = 0;"),
    ("print __ocl_dbg_gid0", "= 11"),
    ("print _group_id_x * 100 + _local_id_x", "= 103"),
    ("print tile", "{21, 23, 25, 27, 29, 31, 33, 35}"),
    ("print table", "{10, 20, 30}"),
    ("print v", "{3, 2, 3, 4}"),
    ("print v.zw", "{3, 4}"),
    ("print pair.a", "= 6"),
    ("print mine", "= 7"),
    ("next 3", "19\t"),
    ("print mine", "= 27"),
    ("info args", "n = 3"),
    ("backtrace", "ferrocl_runtime"),
    ("continue", RESULT),
];

fn place_with(source: &str) -> Place {
    let place = Place::new();
    place.write("k.cl", source);
    place
}

/// Runs gdb on the client after `prefix`, and checks what each command prints.
#[track_caller]
fn debug(place: &Place, prefix: &str, commands: &[(&str, &str)]) -> Outcome {
    let script = commands.iter().map(|(command, _)| format!("{command}\necho <end>\\n\n"));
    place.write("commands", &format!("set breakpoint pending on\n{}", String::from_iter(script)));
    let gdb = "gdb -batch -nx -iex 'set debug-file-directory' -x commands --args $HOST";
    let outcome = place.run(&format!("{HOST} export TMPDIR=$PWD; {prefix} {gdb}"));
    let mut answers = outcome.output.split("<end>");
    for (command, expected) in commands {
        let is_there = answers.next().is_some_and(|answer| answer.contains(expected));
        assert!(is_there, "`{command}`: no `{expected}` in\n{}{}", outcome.output, outcome.errors);
    }
    outcome
}

#[test]
fn gdb_follows_a_work_item_through_a_call_and_a_barrier() {
    debug(&place_with(SOURCE), "PROGRAM=k.cl OPTIONS=-g ferrocl run", TOUR);
}

#[test]
fn the_flag_does_the_same_for_an_unchanged_program_under_checks() {
    let outcome = debug(&place_with(SOURCE), "PROGRAM=k.cl ferrocl run --debug --check", TOUR);
    outcome.is(0, &["checked 1 launch"]);
}

/// The stored binary is of format 1 with debug information, as its first version wrote it.
#[test]
fn binaries_stay_debuggable_without_their_source() {
    let place = place_with(SOURCE);
    place.run("ferrocl compile k.cl -g -o k.bin && rm k.cl").is(0, &[]);
    fs::write(place.path("stored.bin"), include_bytes!("debugging/version-1.bin")).unwrap();
    for file in ["k.bin", "stored.bin"] {
        debug(&place, &format!("PROGRAM={file} ferrocl run"), TOUR);
    }
}

#[test]
fn spirv_has_lines_and_variables() {
    let place = place_with(SOURCE);
    let clang = "clang-15 -target spir64 -cl-std=CL1.2 -g -O0 -Xclang -no-opaque-pointers -emit-llvm -c k.cl";
    place.run(&format!("{clang} && llvm-spirv-15 k.bc -o k.spv")).is(0, &[]);
    debug(&place, "PROGRAM=k.spv OPTIONS=-g ferrocl run", TOUR);
}

#[test]
fn a_line_is_found_by_its_file_and_a_variable_can_be_changed() {
    for (options, line) in
        [("-g", "source.cl:21"), ("-g -s k.cl", "k.cl:21"), ("-g -s a/b.cl", "a/b.cl:21")]
    {
        let commands = [
            (&*format!("break {line} if lid == 1 && __group_id[0] == 0"), ""),
            ("run", "21\t    out["),
            ("list 3,3", "int twice("),
            ("set var sum = 1000", ""),
            ("continue", "out = [69, 1003, 87,"),
        ];
        debug(
            &place_with(SOURCE),
            &format!("PROGRAM=k.cl OPTIONS='{options}' ferrocl run"),
            &commands,
        );
    }
}

#[test]
fn a_step_keeps_its_lane_of_a_sub_group_in_cxx() {
    let source = "\
struct Counter { int count;
    void add(const int &more) {
        count += more; } };
kernel void k(global int *out, int n) {
    Counter counter{sub_group_reduce_add((int)get_global_id(0))};
    if (get_local_id(0) % 2)
        counter.add(n);
    else
        counter.count = 0;
    out[get_global_id(0)] = counter.count;
}";
    let commands = [
        ("break k if __ocl_dbg_gid0 == 5", ""),
        ("run", "5\t"),
        ("next 2", "7\t"),
        ("step", "3\t"),
        ("print this->count + more", "= 31"),
        ("next", "10\t"),
        ("print __local_id", "{5, 0, 0}"),
        ("print counter", "{count = 31}"),
    ];
    debug(&place_with(source), "PROGRAM=k.cl OPTIONS='-g -x clc++' ferrocl run", &commands);
}

#[test]
fn a_crash_shows_its_line_and_its_work_item() {
    let source = "\
typedef struct { int a[4]; } Four;
Four put(global int *to) { Four four = {{1, 2, 3, 4}};
    *to = 1; return four; }
kernel void k(global int *out, int n) {
    put(get_global_id(0) == 9 ? (global int *)(long)(8 * n) : out);
}";
    let commands = [
        ("run", "SIGSEGV"),
        ("up 2", "put (to=0x18) at"),
        ("print __global_id", "{9, 0, 0}"),
        ("print four", "{a = {1, 2, 3, 4}}"),
        ("up", "source.cl:5"),
    ];
    debug(&place_with(source), "PROGRAM=k.cl OPTIONS=-g ferrocl run", &commands);
}

#[test]
fn with_no_debugger_the_option_changes_neither_results_nor_tiers() {
    let place = place_with(SOURCE);
    let run = |prefix: &str| {
        let start = "export PROGRAM=k.cl TMPDIR=$PWD FERROCL_TIER=llvm";
        let table =
            place.run(&format!("{HOST} {start}; {prefix} --stats $HOST")).is(0, &[RESULT]).errors;
        table.split_whitespace().rev().take(2).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(run("OPTIONS=-g ferrocl run"), run("ferrocl run"));
    assert_eq!(run("ferrocl run --debug"), "1 cranelift");
}

#[test]
fn checks_report_the_same_with_probes() {
    let place = place_with(
        "void put(global int *to, int *from) { *to = from[1]; }
        kernel void k(global int *out, int n) {
            local int shared;
            int unset, part[2];
            part[0] = shared = get_local_id(0);
            global int *own = out + get_global_id(0);
            if (unset > n) own[0] = 1;
            put(own, part);
            int2 half_used = (int2)6 / (int2)(n, n - 3);
            own[0] = half_used.x;
            own[16] = 1 / (n - 3);
        }",
    );
    let reports = |flag: &str| {
        let start = "export PROGRAM=k.cl TMPDIR=$PWD FERROCL_THREADS=1";
        let script = format!("{HOST} {start}; ferrocl run --check --keep-going {flag} $HOST");
        place.run(&script).is(1, &["out-of-bounds", "data-race", "'unset'", "'part'"]).errors
    };
    assert_eq!(reports("--debug"), reports(""));
}
