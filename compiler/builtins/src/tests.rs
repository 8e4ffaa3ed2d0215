use ferrocl_ir::abi::HOST_PREFIX;
use ferrocl_ir::{Module, Op};

use crate::{Options, archive, define, describe, key, link, provides};

fn linked(source: &str, options: Options) -> Result<Module, crate::Undefined> {
    let arguments = &["-cl-std=CL3.0".to_owned()];
    let request =
        ferrocl_clang::Request { source: source.as_bytes(), arguments, ..Default::default() };
    let output = ferrocl_clang::compile(&request);
    let mut module = output.module.expect(&output.log);
    link(&mut module, &options)?;
    ferrocl_ir::verify(&module).unwrap();
    Ok(module)
}

#[test]
fn a_key_ignores_spaces_qualifiers_and_access() {
    for (symbol, expected) in [
        ("_Z12get_work_dimv", "get_work_dim."),
        ("_Z5fractDv4_fPU3AS1S_", "fract.float4.ptr_float4."),
        ("_Z6remquoDv2_dS_PU3AS3Dv2_i", "remquo.double2.double2.ptr_int2."),
        ("_Z8shuffle2Dv2_DhS_Dv16_t", "shuffle2.half2.half2.ushort16."),
        ("_Z16atomic_fetch_addPU3AS4VU7_Atomicii", "atomic_fetch_add.ptr_int.int."),
        ("_Z15get_image_width14ocl_image2d_wo", "get_image_width.image2d."),
        ("_Z17wait_group_eventsiPU3AS49ocl_event", "wait_group_events.int.event."),
        ("_Z1fPi12memory_orderS1_", "f.ptr_int.memory_order.memory_order."),
        ("_Z9truncated", "truncated."),
        ("_Z99short", "_Z99short"),
        ("_Z1fS0_", "_Z1fS0_"),
        ("plain", "plain"),
    ] {
        assert_eq!(key(symbol), expected);
    }
    assert_eq!(describe("_Z5fractDv4_fPU3AS1S_"), "fract(float4, float4 *)");
}

#[test]
fn every_stored_definition_is_valid_and_finds_what_it_calls() {
    let mut module = Module::default();
    for key in archive::keys() {
        define(&mut module, &key.into()).unwrap();
    }
    ferrocl_ir::verify(&module).unwrap();
    for inst in module.functions.values().flat_map(|function| function.insts()) {
        if let Op::Call(name) = &inst.op {
            assert!(
                !name.starts_with(HOST_PREFIX)
                    // The runtime has these.
                    || name.starts_with("__ferrocl_host_enqueue_")
                    || ferrocl_support::lookup(name).is_some(),
                "{name}"
            );
        }
    }
}

#[test]
fn a_function_of_one_block_stays_whole_on_vectors() {
    let module = linked("int8 f(int8 x) { return clamp(x, 1, 9); }", Options::default()).unwrap();
    let clamp = &module.functions["clamp.int8.int.int."];
    assert!(clamp.insts().all(|inst| clamp.ty(inst.result()).lanes == 8), "{module}");
}

#[test]
fn relaxed_math_replaces_only_functions_that_have_a_variant() {
    let source = "float2 f(float2 x) { return pow(x, x) + floor(x); }";
    for relaxed_math in [false, true] {
        let module = linked(source, Options { relaxed_math, shaking: None }).unwrap();
        assert_eq!(module.functions.contains_key("__relaxed_pow.float2.float2."), relaxed_math);
        assert!(module.functions.contains_key("floor.float2."));
    }
}

#[test]
fn a_declaration_with_other_types_is_undefined() {
    let source = "long _Z3clzi(int); long f(int x) { return _Z3clzi(x); }";
    let error = linked(source, Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "undefined function 'clz(int)'");
    assert!(!provides("_Z3clzf"));
}

/// The extensions and features of clang's whose functions the library leaves out.
const LEFT_OUT: &str = "-cl_khr_gl_msaa_sharing,-cl_khr_mipmap_image,-cl_khr_mipmap_image_writes,\
    -cl_amd_media_ops,-cl_amd_media_ops2,\
    -cl_intel_bfloat16_conversions,-cl_intel_subgroup_buffer_prefetch,\
    -cl_intel_device_side_avc_motion_estimation,-__opencl_c_device_enqueue";

#[test]
fn every_built_in_that_clang_declares_is_provided() {
    let output = std::process::Command::new("clang-22")
        .args(["-target", "spir64", "-cl-std=CL3.0", "-cl-no-stdinc", "-fsyntax-only"])
        .args(["-Xclang", "-ast-dump=json", "-Xclang", &format!("-cl-ext=+all,{LEFT_OUT}")])
        .args(["-include", "opencl-c.h", "-x", "cl", "/dev/null"])
        .output()
        .expect("clang 22 is installed");
    let declarations = String::from_utf8(output.stdout).unwrap();
    let symbols = declarations.lines().filter_map(|line| {
        line.trim_start().strip_prefix("\"mangledName\": \"")?.split('"').next()
    });
    let symbols: Vec<&str> = symbols.filter(|symbol| symbol.starts_with("_Z")).collect();
    assert!(symbols.len() > 10_000, "{}", String::from_utf8_lossy(&output.stderr));

    let mut missing = std::collections::BTreeMap::new();
    for key in symbols.into_iter().map(key).collect::<std::collections::BTreeSet<_>>() {
        let mut module = Module::default();
        match define(&mut module, &key.as_str().into()) {
            Ok(()) => ferrocl_ir::verify(&module).unwrap(),
            Err(error) => drop(missing.insert(key.split('.').next().map(String::from), error)),
        }
    }
    let missing: Vec<String> = missing.values().map(ToString::to_string).collect();
    assert!(missing.is_empty(), "{}", missing.join("\n"));
}
