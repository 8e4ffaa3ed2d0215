//! What OpenCL C means in our IR.

use ferrocl_ir::{AccessQualifier, ArgumentKind, Linkage, Op, Space};

use crate::{assert_has, assert_refused, compile, run, verified};

#[test]
fn arguments_and_attributes_are_described() {
    let module = compile(
        "typedef struct { char c; double d; } Pair;
         __attribute__((reqd_work_group_size(8, 2, 1), vec_type_hint(uint4)))
         kernel void k(global const int *restrict in, local volatile float *scratch, constant char *table,
                       float3 point, Pair pair, write_only image2d_t image, sampler_t sampler) {}",
        "",
    );
    let kernel = &module.kernels[0];
    let kinds: Vec<_> = kernel.arguments.iter().map(|argument| argument.kind).collect();
    use ArgumentKind::*;
    let pointers = [Space::Global, Space::Local, Space::Constant].map(Pointer);
    let others = [Value { size: 16 }, Aggregate { size: 16, align: 8 }, Image, Sampler];
    assert_eq!(kinds, [&pointers[..], &others].concat());
    let [input, scratch, .., pair, image, _] = &kernel.arguments[..] else { unreachable!() };
    assert_eq!((&*input.name, &*input.type_name, &*pair.type_name), ("in", "int*", "Pair"));
    assert!(
        input.qualifiers.is_const && input.qualifiers.is_restrict && scratch.qualifiers.is_volatile
    );
    assert_eq!(image.access, AccessQualifier::WriteOnly);
    assert_eq!(kernel.required_group_size, Some([8, 2, 1]));
    assert_eq!(kernel.attributes, "reqd_work_group_size(8,2,1) vec_type_hint(uint4)");
    assert_eq!(module.functions["k"].restrict, [0]);
}

#[test]
fn groups_are_uniform_before_version_2_or_on_request() {
    for (arguments, uniform) in
        [("", true), ("-cl-std=CL3.0", false), ("-cl-std=CL3.0 -cl-uniform-work-group-size", true)]
    {
        assert_eq!(compile("kernel void k() {}", arguments).kernels[0].uniform_groups, uniform);
    }
}

#[test]
fn a_struct_argument_is_copied_only_if_it_may_change() {
    let module = compile(
        "typedef struct { int values[64]; } Table;
         void change(Table *table);
         kernel void reads(global int *out, Table table) { *out = table.values[*out]; }
         kernel void writes(global int *out, Table table) { table.values[*out] = 1; *out = table.values[3]; }
         kernel void lends(Table table) { change(&table); }",
        "",
    );
    let copies = |name| module.functions[name].insts().any(|inst| matches!(inst.op, Op::Copy(_)));
    assert_eq!(["reads", "writes", "lends"].map(copies), [false, true, true]);
}

#[test]
fn every_kind_of_inline_function_has_a_body() {
    let module = compile(
        "inline int plain(int x) { return x + 1; }
         extern inline int shared(int x) { return x + 2; }
         inline __attribute__((noinline, optnone)) int stubborn(int x) { return x + 3; }
         static inline int own(int x) { return x + 4; }
         inline kernel void k(global int *out) { *out = plain(shared(stubborn(own(*out)))); }",
        "",
    );
    let linkages =
        ["plain", "shared", "stubborn", "own"].map(|name| module.functions[name].linkage);
    assert_eq!(linkages, [Linkage::Weak, Linkage::Weak, Linkage::Weak, Linkage::Internal]);
    assert_eq!(module.kernels.len(), 1);
}

#[test]
fn kernels_call_kernels_by_their_names_and_keep_their_order() {
    let module = compile(
        "kernel void elsewhere(global int *out);
         kernel void last(global int *out);
         kernel void z(global int *out) { last(out); elsewhere(out); }
         kernel void a(global int *out) { z(out); }
         kernel void last(global int *out) { *out = 1; }",
        "",
    );
    assert!(module.kernels.iter().map(|kernel| &*kernel.name).eq(["z", "a", "last"]));
    assert_eq!(module.functions.len(), 3);
    assert_has(&module.functions["z"], "call @elsewhere");
    assert_has(&module.functions["a"], "call @z");
}

#[test]
fn division_by_zero_and_overflowing_casts_take_no_code_away() {
    for condition in
        ["*out / zero", "*out % 0", "1 / 0", "(int)huge", "(int)1e30f", "INT_MIN / minus_one"]
    {
        let source = format!(
            "kernel void k(global int *out) {{
                 int zero = 0, minus_one = -1; float huge = 1e30f;
                 if ({condition}) out[1] = 1; else out[2] = 2;
                 out[3] = 12345;
             }}"
        );
        assert_has(compile(source, "-w"), "i32 12345");
    }
}

#[test]
fn relaxed_math_still_fuses_products() {
    let source = "kernel void k(global float *x) { x[0] = x[1] * x[2] + x[3]; }";
    for (arguments, fuses) in
        [("", true), ("-cl-fast-relaxed-math", true), ("-ffp-contract=off", false)]
    {
        let module = compile(source, arguments);
        assert_eq!(module.functions["k"].insts().any(|inst| inst.op == Op::MulAdd), fuses);
    }
}

#[test]
fn initial_values_hold_bytes_and_addresses() {
    let module = compile(
        "constant short numbers[1000] = {1, -2};
         constant struct { char tag; constant short *at; float3 v; } entry = {7, &numbers[3], {0, 1, 0}};",
        "",
    );
    let (numbers, entry) = (&module.variables["numbers"], &module.variables["entry"]);
    assert_eq!((numbers.size, &numbers.bytes[..]), (2000, &[1, 0, 0xfe, 0xff][..]));
    assert_eq!((entry.bytes[0], &entry.bytes[20..]), (7, &1f32.to_le_bytes()[..]));
    let relocation = &entry.relocations[0];
    assert_eq!((relocation.offset, &*relocation.target, relocation.addend), (8, "numbers", 6));
}

#[test]
fn old_c_builds_with_warnings() {
    for source in [
        "kernel void k(global float2 *in) { global float4 *wide = in; *wide = 0; }",
        "kernel void k(global int *out) { global int *p = 4; *out = p; }",
        "twice(int x) { return 2 * x; }",
        "int f(int x) { if (x) return; return 1; }",
        "__attribute__((no_such_thing)) kernel void k() {}",
        "#pragma OPENCL EXTENSION cl_no_such_thing : enable\nkernel void k() {}",
        "#define NULL 0\nkernel void k(local int scratch[]) { scratch[0] = 1 / 0; }",
    ] {
        let output = run(source, "");
        assert_has(&output.log, "warning: ");
        verified(output);
        assert_refused(source, "-Werror", "error: ");
    }
}

#[test]
fn errors_name_their_line() {
    assert_refused(
        "kernel void k() {\n  missing = 1;\n}",
        "",
        "<source>:2:3: error: use of undeclared",
    );
    assert_refused(
        "kernel void k() {\n  __asm__(\"nop\");\n}",
        "",
        "<source>:2:3: error: inline assembly",
    );
    assert_refused("kernel void k() {\n  int x;", "", "<source>:2:9: error: expected '}'");
    assert_refused("", "-no-such-option", "unknown argument");
}

#[test]
fn locations_are_kept_unless_declined() {
    let source = "kernel void k(global int *out) {\n\n    *out = 1;\n}";
    let line =
        |arguments| compile(source, arguments).functions["k"].insts().next().unwrap().location.line;
    assert_eq!((line(""), line("-g0")), (3, 0));
}

#[test]
fn a_file_may_be_named_by_a_number() {
    let module = compile("#line 5 \"12\"\nkernel void k(global int *out) { *out = 1; }", "");
    assert_eq!(module.files, ["12"]);
}

#[test]
fn strict_arithmetic_is_refused_and_not_taken_for_a_hint() {
    let source =
        "#pragma clang fp exceptions(strict)\nkernel void k(global float *x) { *x += *x; }";
    assert_refused(source, "", "constrained.fadd");
}

#[test]
fn restrict_pointers_may_be_inlined() {
    let source = "static inline __attribute__((always_inline))
                  void copy(global int *restrict to, global int *restrict from) { *to = *from; }
                  kernel void k(global int *p) { copy(p, p + 1); }";
    assert_eq!(compile(source, "").functions.len(), 1);
}

#[test]
fn a_constructor_function_takes_and_gives_nothing() {
    let constructor = |function| format!("__attribute__((constructor)) {function}");
    assert_eq!(compile(constructor("void f(void) {}"), "").kernels.len(), 1);
    for function in ["void f(int x) {}", "int f(void) { return 1; }"] {
        assert_refused(&constructor(function), "", "in 'f': error: a constructor function");
    }
}

#[test]
fn each_language_has_its_version_and_extensions() {
    for (standard, version) in
        [("CL1.0", 100), ("CL1.1", 110), ("CL2.0", 200), ("CL3.0", 300), ("CL3.1", 310)]
    {
        let source = format!(
            "#if __OPENCL_C_VERSION__ != {version} || CL_VERSION_3_1 != 310 || !cl_khr_novel || cl_khr_fp16
             #error wrong macros
             #endif
             kernel void k() {{}}"
        );
        compile(source, &format!("-cl-std={standard} -cl-ext=-all,+cl_khr_novel"));
    }
    let source = "template <class T> T twice(T x) { return x + x; }
                  kernel void k(global int *out) { *out = twice(*out); }";
    assert_eq!(&*compile(source, "-cl-std=CLC++2021").kernels[0].name, "k");
}

#[test]
fn intel_sub_group_functions_are_declared_however_they_are_spelled() {
    let direct = "kernel void k(global uint *p) { *p = intel_sub_group_block_read2(p).y; }";
    let pasted = "#define CALL(name) intel_##name
                  kernel void k(global float4 *p) { *p = CALL(sub_group_shuffle_xor)(*p, 1); }";
    assert_has(compile(direct, ""), "intel_sub_group_block_read2");
    assert_has(compile(pasted, ""), "intel_sub_group_shuffle_xor");
    assert_has(compile(direct, "-cl-std=CLC++"), "intel_sub_group_block_read2");
    assert_refused(direct, "-cl-ext=-all", "undeclared identifier");
    let own = "int intel_sub_group_shuffle(int x) { return x; } int f() { return intel_sub_group_shuffle(1); }";
    assert_has(compile(own, ""), "call @intel_sub_group_shuffle");
}

#[test]
fn library_intrinsics_become_instructions() {
    let module = compile(
        "ulong __ferrocl_local_id_1(void); void __ferrocl_barrier(void); long __ferrocl_smul_high_i64(long, long);
         long f(long x) { __ferrocl_barrier(); return __ferrocl_smul_high_i64(x, __ferrocl_local_id_1()); }",
        "",
    );
    let ops: Vec<_> = module.functions["f"].insts().map(|inst| inst.op.clone()).collect();
    let high = Op::Binary(ferrocl_ir::BinaryOp::SMulHigh, ferrocl_ir::Flags::NONE);
    assert_eq!(ops, [Op::Barrier, Op::Query(ferrocl_ir::Query::LocalId(1)), high]);
}

#[test]
fn threads_with_small_stacks_compile_at_once() {
    let threads = (0..4).map(|number| {
        let build = move || compile(format!("int f() {{ return {number}; }}"), "");
        std::thread::Builder::new().stack_size(128 << 10).spawn(build).unwrap()
    });
    for (number, thread) in threads.collect::<Vec<_>>().into_iter().enumerate() {
        assert_has(thread.join().unwrap(), &format!("return i32 {number}"));
    }
}

#[test]
fn an_enqueued_block_is_a_kernel_with_a_number() {
    let module = compile(
        "kernel void k(global int *out, queue_t queue) {
             enqueue_kernel(queue, 0, ndrange_1D(1), ^(local void *scratch) { *out = 1; }, 64u);
         }",
        "-cl-std=CL2.0",
    );
    let block = &module.kernels[1];
    let kinds = block.arguments.iter().map(|argument| argument.kind);
    assert!(kinds.eq([Space::Global, Space::Local].map(ArgumentKind::Pointer)));
    let (number, parent) = (ferrocl_idioms::blocks::number(&block.name), &module.functions["k"]);
    assert!(
        parent
            .insts()
            .flat_map(|inst| &inst.args)
            .any(|&arg| number.is_some() && parent.bits(arg) == number)
    );
}

#[test]
fn null_handles_are_numbers() {
    let source = "bool f(queue_t queue, clk_event_t event) {
        return queue == CLK_NULL_QUEUE || event != CLK_NULL_EVENT || is_valid_reserve_id(CLK_NULL_RESERVE_ID);
    }";
    for standard in ["-cl-std=CL2.0", "-cl-std=CL3.0"] {
        let module = compile(source, standard);
        assert!(!module.to_string().contains("__ferrocl_handle"));
        assert_has(module, "ptr 0");
    }
}

#[test]
fn a_zero_is_the_null_queue() {
    for body in
        ["return a == @;", "return @ != a;", "b[0] = 1; a = @; return a == get_default_queue();"]
    {
        let with = |null| {
            let source = format!("bool f(queue_t a, int *b) {{ {} }}", body.replace('@', null));
            compile(&source, "-cl-std=CL2.0").functions["f"].insts().count()
        };
        assert_eq!([with("0"), with("NULL")], [with("CLK_NULL_QUEUE"); 2], "{body}");
    }
}

#[test]
fn a_whole_program_has_only_the_functions_that_its_kernels_reach() {
    let source = r#"
        int later(int);
        int unused_too(int x) { return x; }
        int unused(int x) { return unused_too(x); }
        inline int deep(int x) { return x + 1; }
        int labelled(int x) { return x + 2; }
        int other_name(int) __asm("labelled");
        int in_block(int x) { return x + 3; }
        kernel void k(global int *out) {
            int own = later(*out);
            int (^block)(int) = ^(int x) { return in_block(x); };
            *out = other_name(own) + block(own);
        }
        int later(int x) { return deep(x); }"#;
    let names = |arguments| {
        let functions = compile(source, arguments).functions.into_keys();
        Vec::from_iter(functions.map(|it| it.to_string()).filter(|it| !it.contains("block_invoke")))
    };
    let reached = ["deep", "in_block", "k", "labelled", "later"];
    assert_eq!(names("-cl-std=CL2.0 -fwhole-program"), reached);
    assert_eq!(names("-cl-std=CL2.0"), [&reached[..], &["unused", "unused_too"]].concat());
}
