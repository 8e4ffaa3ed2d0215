//! `ferrocl compile`.

use super::*;

#[test]
fn diagnostics_name_the_file_and_have_colour_only_if_asked() {
    let place = Place::new();
    place.write("src/k.cl", "#include \"k.h\"\nkernel void k(global T *x) {\n    *x = VALUE;\n}\n");
    place.write("src/k.h", "typedef int T;\n");
    let plain = place
        .run("ferrocl compile src/k.cl -o k.bin")
        .is(1, &["src/k.cl:3:10: error: use of undeclared"]);
    assert!(!plain.errors.contains('\x1b') && !place.path("k.bin").exists());
    place.run("CLICOLOR_FORCE=1 ferrocl compile src/k.cl").is(1, &["31merror: "]);
    let clean =
        place.run("ferrocl compile -D 'VALUE=1 + 2' src/k.cl -cl-std=CL3.0 -o k.bin").is(0, &[]);
    assert_eq!(clean.errors + &clean.output, "");
    assert!(ferrocl_compiler::Unit::from_binary(&fs::read(place.path("k.bin")).unwrap()).is_ok());
    place.run("ferrocl compile src/k.cl -cl-nonsense").is(125, &["'-cl-nonsense'"]);
    place.run("ferrocl compile src/k.cl -DVALUE=1 -o src/../src/k.cl").is(125, &["overwrite"]);
    place.run("ferrocl compile absent.cl").is(125, &["absent.cl"]);
}

#[test]
fn a_profile_refuses_what_its_device_would() {
    let place = Place::new();
    place.write(
        "k.cl",
        "kernel void k(global int *x) { local int t[10000]; t[*x] = 1; *x = t[3]; }",
    );
    place.run("ferrocl compile k.cl").is(0, &[]);
    place
        .run("ferrocl compile k.cl --profile gpu")
        .is(1, &["k.cl: error:", "CL_DEVICE_LOCAL_MEM_SIZE"]);
}

#[test]
fn each_form_is_shown_on_request() {
    let place = Place::new();
    place.write("k.cl", &format!("{SOURCE}kernel void pick(global int *x, global int *y) {{\n x[get_global_id(0)] = y[x[get_global_id(0)]]; }}"));
    let remarks = place
        .run("ferrocl compile k.cl --show remarks")
        .is(0, &["'ramp' has vector width", "k.cl:3: remark: "]);
    assert!(!remarks.output.contains("; assembly"));
    let forms = place.run("ferrocl compile k.cl --kernel ramp --show ir,llvm,asm");
    assert!(!forms.is(0, &["kernel @ramp", "define void", "\t.text"]).output.contains("pick"));
    place.run("ferrocl compile k.cl --kernel other").is(125, &["only ramp, pick"]);
}

#[test]
fn a_program_finds_what_was_precompiled_until_the_cache_is_cleared() {
    let place = Place::new();
    place.write("k.cl", SOURCE);
    place.run("ferrocl compile --precompile k.cl; ferrocl cache").is(0, &["cache: 3 entries"]);
    let hits = ["source is in the cache", "LLVM's code is in the cache"];
    place.run("FERROCL_LOG=1 ferrocl run $CLIENT").is(0, &hits);
    place.write("cache/a/notes", "mine");
    place.run("ferrocl cache clear; ferrocl cache show").is(0, &["Removed", "0 entries"]);
    assert!(place.path("cache/a/notes").exists());
}

#[test]
fn a_precompiled_file_in_another_folder_is_found_whatever_words_it_holds() {
    let place = Place::new();
    place.write("kernels/k.cl", SOURCE);
    place.run("ferrocl compile --precompile kernels/k.cl").is(0, &[]);
    let hits = ["source is in the cache", "LLVM's code is in the cache"];
    place.run("FERROCL_LOG=1 ferrocl run $CLIENT").is(0, &hits);
}

#[test]
fn a_remark_names_the_header_that_its_line_is_in() {
    let place = Place::new();
    place.write("pick.h", "int pick(global int *y, int at) {\n return y[at]; }");
    let kernel = "kernel void k(global int *x, global int *y) {
        x[get_global_id(0)] = sqrt(sqrt((float)pick(y, x[get_global_id(0)]))); }";
    place.write("k.cl", &format!("#include \"pick.h\"\n{kernel}"));
    place.run("ferrocl compile k.cl --show remarks").is(0, &["pick.h:2: remark: gather"]);
}

#[test]
fn only_the_library_has_rare_blocks_however_a_kernel_is_spelt() {
    let place = Place::new();
    let branch = "if (x[i] > 0) {\n x[i] = x[(int)x[i]];\n }";
    let rare_blocks = |definition: &str, body: &str| {
        let head = "kernel void k(global float *x) { size_t i = get_global_id(0);";
        place.write("k.cl", &format!("{definition}\n{head}\n{body}\n}}"));
        let shown = place.run("ferrocl compile k.cl --show ir").is(0, &[]).output;
        let (before, after) = shown.split_once("; IR after lowering").unwrap();
        [before, after].map(|ir| ir.contains(": rare"))
    };
    assert_eq!(rare_blocks("", branch), [false; 2]);
    assert_eq!(rare_blocks(&format!("#define M {}", branch.replace('\n', "")), "M"), [false; 2]);
    assert_eq!(rare_blocks("", "x[i] = sin(x[i]);"), [true; 2]);
}
