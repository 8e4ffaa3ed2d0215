//! Which bytes a store to components of a vector writes.

use ferrocl_ir::{Function, Op, Value};

use crate::compile;

/// The byte offset of an address from the pointer or variable that it derives from.
fn offset(function: &Function, address: Value) -> i64 {
    let inst = function.insts().find(|inst| inst.results.contains(&address));
    match inst.map(|inst| (&inst.op, &inst.args)) {
        Some((Op::Offset { scale }, args)) => {
            offset(function, args[0]) + scale * function.signed(args[1]).unwrap()
        }
        _ => 0,
    }
}

/// The `int`s that a function stores, by their positions.
fn stored(function: &Function) -> Vec<i64> {
    let stores = function.insts().filter(|inst| matches!(inst.op, Op::Store(_)));
    let lanes = stores.flat_map(|store| {
        let first = offset(function, store.args[0]) / 4;
        first..first + i64::from(function.ty(store.args[1]).lanes)
    });
    let mut lanes: Vec<i64> = lanes.collect();
    lanes.sort_unstable();
    lanes
}

const SPELLINGS: &[(&str, &[i64])] = &[
    ("p->v.y = x", &[1]),
    ("p->v.s1++", &[1]),
    ("p->v[6] -= x", &[6]),
    ("p->v.zx = x", &[0, 2]),
    ("p->v.lo *= x", &[0, 1, 2, 3]),
    ("p->v.odd = x", &[1, 3, 5, 7]),
    ("p->v.s012 = x", &[0, 1, 2]),
    ("p->v.hi.even.y = x", &[6]),
    ("p->v.s7654.hi = p->v.s01", &[4, 5]),
    ("p->w.z = x", &[10]),
    ("p->w.hi = x", &[10]),
    ("p->w.yx += x", &[8, 9]),
];

#[test]
fn only_the_named_components_are_stored() {
    let qualifiers = ["global", "local", "generic", "volatile global"];
    let cases = || qualifiers.iter().flat_map(|space| SPELLINGS.iter().map(move |it| (space, it)));
    let functions = cases().enumerate().map(|(index, (space, (statement, _)))| {
        format!("void f{index}({space} S *p, int x) {{ {statement}; }}\n")
    });
    let functions: String = functions.collect();
    let source = format!("typedef struct {{ int8 v; int3 w; }} S;\n{functions}");
    let in_cxx = format!("extern \"C\" {{ {source} }}");
    for module in [compile(source, "-cl-std=CL2.0"), compile(in_cxx, "-w -cl-std=CLC++")] {
        for (index, (space, (statement, lanes))) in cases().enumerate() {
            let function = &module.functions[format!("f{index}").as_str()];
            assert_eq!(stored(function), *lanes, "{space}: {statement}");
        }
    }
}

#[test]
fn a_whole_vector_is_stored_whole_and_a_private_one_stays_a_value() {
    let module = compile(
        "void f(global int4 *p, int i) { int4 v = *p; v.x = 1; v.zw += 2; v[i] = 3; *p = v; }",
        "",
    );
    assert_eq!(stored(&module.functions["f"]), [0, 1, 2, 3]);
    assert!(module.functions["f"].slots.is_empty());
}
