//! Sources as people save them, and included files.

use std::fs;

use ferrocl_clang::{Compiler, Output, Request};

use crate::{assert_has, assert_refused, compile, run, verified};

#[test]
fn the_form_of_the_text_does_not_matter() {
    let plain = "#define ONE \\\n 1\n// note\nint f() { return ONE; }\n";
    let with_comment =
        |comment: &[u8]| [b"/* ", comment, b" */ // ", comment, b"\n", plain.as_bytes()].concat();
    let forms = [
        format!("\u{feff}{plain}").into_bytes(),
        format!("\u{feff}// first file\n\u{feff}{plain}").into_bytes(),
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace('\n', "\r").into_bytes(),
        plain.trim_end().into(),
        format!("{plain}// no line feed").into_bytes(),
        format!("{plain}\0\0").into_bytes(),
        format!("{plain}\x1a").into_bytes(),
        with_comment(b"caf\xe9"),
        with_comment("café π".as_bytes()),
    ];
    let expected = compile(plain, "-g0");
    for form in forms {
        assert_eq!(compile(form, "-g0"), expected);
    }
}

#[test]
fn utf_16_is_refused_by_name() {
    let source: Vec<u8> = "\u{feff}int f();".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let output = run(source, "");
    assert!(output.module.is_none());
    assert_has(output.log, "UTF-16");
}

fn compile_in(
    directory: &std::path::Path,
    source: &str,
    headers: &[(&str, &str)],
    option: &str,
) -> Output {
    let headers: Vec<_> = headers.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    let (source, arguments) = (source.as_bytes(), &[option.to_owned()]);
    ferrocl_clang::compile(&Request {
        source,
        arguments,
        headers: &headers,
        directory: Some(directory),
    })
}

#[test]
fn files_that_were_read_or_missed_are_reported() {
    let root = tempfile::tempdir().unwrap();
    let header = root.path().join("a folder/value.h");
    fs::create_dir(header.parent().unwrap()).unwrap();
    let text = "#pragma once\nenum { VALUE = 7 };";
    fs::write(&header, text).unwrap();
    let source = "#include \"value.h\"\n#include \"a folder/../a folder/value.h\"\nint f() { return VALUE; }";
    let output = compile_in(root.path(), source, &[], "-Ia folder");
    assert!(output.files.contains(&(header, text.into())));
    assert!(output.missing.contains(&root.path().join("value.h")));
    assert_has(verified(output), "return i32 7");
}

#[test]
fn embedded_headers_hide_files_and_see_each_other() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("value.h"), "#error the disk was read").unwrap();
    let headers = [
        ("value.h", "#include <deep/outer.h>"),
        ("value.h", "#error the second header was read"),
        ("deep/outer.h", "#include \"inner.h\""),
        ("deep/inner.h", "#include \"../top.h\""),
        ("top.h", "#define VALUE 9"),
    ];
    let output =
        compile_in(root.path(), "#include \"value.h\"\nint f() { return VALUE; }", &headers, "-w");
    assert_eq!(output.files, []);
    assert_has(verified(output), "return i32 9");
}

#[test]
fn a_device_is_not_read() {
    assert_refused("#include \"/dev/zero\"", "", "not a regular file");
}

#[test]
fn a_use_of_the_clock_is_reported() {
    assert!(run("constant char when[] = __TIME__;", "").uses_time);
    assert!(!run("// __DATE__\nconstant int line = __LINE__;", "").uses_time);
}

#[test]
fn a_compiler_that_works_ahead_sees_later_changes() {
    let root = tempfile::tempdir().unwrap();
    let compiler = Compiler::working_ahead();
    let source = "#pragma once\n#include <value.h>\nint f() { return VALUE + OPTION; }".as_bytes();
    let build = |option: u32| {
        let arguments = &["-Ilate".into(), format!("-DOPTION={option}")];
        compiler.compile(&Request { source, arguments, directory: Some(root.path()), headers: &[] })
    };
    for _ in 0..3 {
        assert_eq!(build(0).missing, [root.path().join("late"), root.path().join("value.h")]);
    }
    fs::create_dir(root.path().join("late")).unwrap();
    for (value, option) in [(1, 0), (2, 0), (3, 0), (3, 10), (3, 10), (3, 10)] {
        fs::write(root.path().join("late/value.h"), format!("#define VALUE {value}")).unwrap();
        assert_has(verified(build(option)), &format!("return i32 {}", value + option));
    }
}
