//! Inputs that the parsers accept, made from the project's own kernels and modules.

#[path = "../../compiler/spirv/tests/import/assembler.rs"]
mod assembler;

use std::fs;
use std::path::{Path, PathBuf};

use ferrocl_compiler::{CompileOptions, Unit, entries};
use ferrocl_runtime::compiler::shared;
use ferrocl_runtime::launch::Executable;
use ferrocl_system::settings;

use crate::program;

fn files(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).expect("the folder exists");
    let mut paths: Vec<_> = listing.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The files with this extension in a folder of the repository.
fn texts(folder: &str, extension: &str) -> Vec<String> {
    let mut paths = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder));
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.iter().map(|path| fs::read_to_string(path).expect("a seed is text")).collect()
}

fn units() -> impl Iterator<Item = Unit> {
    texts("fuzz/seeds", "cl").into_iter().map(|source| {
        let options = CompileOptions::parse("-cl-std=CL2.0").expect("the option is known");
        let built = shared().compile(source.as_bytes(), Vec::new(), &options);
        built.product.unwrap_or_else(|| panic!("{}", built.log))
    })
}

pub fn options() -> Vec<Vec<u8>> {
    texts("fuzz/seeds", "options").concat().lines().map(Vec::from).collect()
}

/// Each kernel alone, the whole of its program, and IR that no front end writes.
pub fn binaries() -> Vec<Vec<u8>> {
    let modules = units().map(|unit| program::module_of(&unit)).flat_map(|module| {
        let names = module.kernels.iter().map(|kernel| &kernel.name);
        let parts: Vec<_> = names.map(|name| ferrocl_passes::extract(&module, name)).collect();
        parts.into_iter().chain([module])
    });
    modules
        .map(|module| module.to_string())
        .chain(texts("fuzz/seeds", "ir"))
        .map(Vec::from)
        .collect()
}

/// The values in the cache once every kernel has been launched.
pub fn entries() -> Vec<Vec<u8>> {
    for executable in units().filter_map(|unit| Executable::new(shared(), unit).product) {
        executable.kernels().iter().for_each(|kernel| drop(program::launch(kernel)));
    }
    let shards = files(settings::get().cache_dir.as_ref().expect("a cache is configured"));
    let paths = shards.iter().flat_map(|shard| files(shard));
    let whole = paths.map(|path| fs::read(path).expect("an entry can be read"));
    let mut values: Vec<_> = whole.map(|mut it| it.split_off(entries::seal(&[]).len())).collect();
    values.sort();
    values
}

pub fn spirv() -> Vec<Vec<u8>> {
    let modules = texts("compiler/spirv/tests/import/modules", "spvasm");
    modules.iter().map(|text| assembler::assemble(text)).collect()
}

pub fn formats() -> Vec<Vec<u8>> {
    let record = |ty: u8, lanes: &[u8]| [&[ty], lanes].concat();
    let (int, long) = (record(0x20, &(-7i32).to_le_bytes()), record(0x30, &[0xfe; 8]));
    let (double, string) = (record(0x70, &0.1f64.to_le_bytes()), record(0xb0, &1u64.to_le_bytes()));
    let (bytes, halves) = (record(0x02, &[1, 128, 255]), record(0x51, &[0, 0x3c, 1, 0]));
    let calls: [(&str, &[&[u8]]); 5] = [
        ("%d%% %#08x %-+6.3hi %c\n", &[&int, &int, &int, &int]),
        ("%lu %#llo %*.*zX", &[&long, &long, &int, &int, &long]),
        ("%f % .20e %#G %012.3a", &[&double, &double, &double, &double]),
        ("%10.4s|%p", &[&string, &string]),
        ("%4v3hhu %.2v2hg", &[&bytes, &halves]),
    ];
    calls.map(|(format, records)| [format.as_bytes(), &[0], &records.concat()].concat()).into()
}
