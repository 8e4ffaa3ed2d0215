//! Linking and extraction.

use ferrocl_ir::{Module, parse, verify};
use ferrocl_passes::{LinkError, extract, link, references};

fn function(name: &str, linkage: &str, callees: &[&str]) -> String {
    let calls: String = callees.iter().map(|callee| format!("call @{callee}\n")).collect();
    format!("function @{name} {linkage} {{\nentry:\n{calls}return\n}}\n")
}

fn module(parts: &[&str]) -> Module {
    parse(&parts.concat()).unwrap()
}

fn callees<'m>(module: &'m Module, name: &str) -> Vec<&'m str> {
    references(module, name).map(|name| &**name).collect()
}

#[test]
fn an_internal_name_never_answers_another_module() {
    let a = module(&[&function("a", "external", &["f"]), &function("f", "internal", &[])]);
    let b = module(&[&function("b", "external", &["f", "f.1"])]);
    let linked = link(vec![a, b]).unwrap();
    assert_eq!(callees(&linked, "a"), ["f.2"]);
    assert_eq!(callees(&linked, "b"), ["f", "f.1"]);
    assert!(linked.functions.contains_key("f.2") && !linked.functions.contains_key("f"));
}

#[test]
fn a_strong_definition_replaces_a_weak_one_and_clashes_with_a_strong_one() {
    let weak = module(&[&function("f", "weak", &["weak"])]);
    let strong = module(&[&function("f", "external", &["strong"])]);
    let linked = link(vec![weak.clone(), strong.clone(), weak]).unwrap();
    assert_eq!(callees(&linked, "f"), ["strong"]);
    assert_eq!(link(vec![strong.clone(), strong]), Err(LinkError::Duplicate("f".into())));
}

#[test]
fn a_wrong_prototype_is_a_link_error() {
    let caller = module(&[&function("a", "external", &["f i32 1"])]);
    let linked = link(vec![caller, module(&[&function("f", "external", &[])])]);
    assert_eq!(linked, Err(LinkError::Mismatch { user: "a".into(), name: "f".into() }));
}

#[test]
fn linked_locations_keep_their_files() {
    let a = module(&["file \"a\"\nfile \"both\"\n"]);
    let b =
        module(&["file \"both\"\nfile \"b\"\n", &function("f", "weak", &["g !0:1:1", "g !1:1:1"])]);
    let linked = link(vec![a, b]).unwrap();
    let files = linked.functions["f"].insts().map(|i| &linked.files[usize::from(i.location.file)]);
    assert!(files.eq(["both", "b"]));
}

#[test]
fn extraction_follows_calls_and_relocations() {
    let whole = module(&[
        "variable @x internal global size 8 align 8 relocation 0 @y 0\n",
        "variable @y internal global size 1 align 1\nvariable @z internal global size 1 align 1\n",
        "kernel @j {\n}\nkernel @k {\n}\n",
        "function @j external {\nentry:\np: ptr = address @x\nreturn\n}\n",
        &function("k", "external", &["j"]),
        &function("other", "external", &["k"]),
    ]);
    let part = extract(&whole, "k");
    verify(&part).unwrap();
    assert!(
        part.functions.keys().chain(part.variables.keys()).map(|n| &**n).eq(["j", "k", "x", "y"])
    );
    assert_eq!(part.kernels, whole.kernels[1..]);
}
