//! Compiles every source under `src/cl` and packs the definitions into the archive.
//!
//! A definition is filed under its key. One that is private to its source gets the source's name
//! in front. A source is compiled again only if it, a header or the compiler has changed.

#[path = "src/signature.rs"]
#[expect(dead_code, reason = "the linker uses the rest")]
mod signature;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ferrocl_ir::{Function, Linkage, Module, Name, Op, Variable};

const SOURCES: &str = "src/cl";

/// Keys with their encoded definitions.
type Entries = Vec<(String, Vec<u8>)>;

fn main() -> Result<()> {
    println!("cargo:rerun-if-changed={SOURCES}");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    let (sources, headers): (Vec<_>, Vec<_>) = files(Path::new(SOURCES))?
        .into_iter()
        .partition(|path| path.extension().is_some_and(|extension| extension == "cl"));

    let compiler = blake3::hash(&fs::read(std::env::current_exe()?)?);
    let mut archive = BTreeMap::new();
    for source in &sources {
        let mut inputs = blake3::Hasher::new_keyed(compiler.as_bytes());
        let near = |header: &&PathBuf| header.parent().is_some_and(|home| source.starts_with(home));
        for path in headers.iter().filter(near).chain([source]) {
            inputs.update(blake3::hash(&fs::read(path)?).as_bytes());
        }
        for (key, definition) in entries(source, *inputs.finalize().as_bytes(), &out)? {
            ensure!(!archive.contains_key(&key), "{} defines {key} again", source.display());
            archive.insert(key, definition);
        }
    }
    Ok(fs::write(out.join("library.bin"), pack(&archive)?)?)
}

fn files(directory: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { [path].into() });
    }
    Ok(found)
}

/// A source's definitions, from the last build if its inputs had the same hash.
fn entries(source: &Path, hash: [u8; 32], out: &Path) -> Result<Entries> {
    let unit = source.strip_prefix(SOURCES)?.with_extension("").to_string_lossy().replace('/', "_");
    let kept = out.join(format!("{unit}.unit"));
    let earlier = fs::read(&kept).ok();
    let earlier = earlier.as_deref().and_then(|bytes| bytes.strip_prefix(&hash));
    if let Some(Ok(entries)) = earlier.map(postcard::from_bytes) {
        return Ok(entries);
    }
    let entries = encode(compile(source)?, &unit)?;
    fs::write(kept, postcard::to_extend(&entries, hash.to_vec())?)?;
    Ok(entries)
}

fn compile(source: &Path) -> Result<Module> {
    let flags = ["-cl-std=CL3.0", "-g0", "-ffp-contract=off", "-Werror", "-I", SOURCES];
    let arguments = flags.map(String::from).into_iter().chain([srgb_curve()]).collect::<Vec<_>>();
    let text = format!("#include \"{}\"\n", source.display());
    let request = ferrocl_clang::Request {
        source: text.as_bytes(),
        arguments: &arguments,
        ..Default::default()
    };
    match ferrocl_clang::compile(&request) {
        ferrocl_clang::Output { module: Some(module), .. } => Ok(module),
        failure => bail!("{} does not compile:\n{}", source.display(), failure.log),
    }
}

/// Defines `SRGB_CURVE`: the linear value of each byte of an sRGB image.
fn srgb_curve() -> String {
    let linear = (0..=u8::MAX).map(|byte| match f64::from(byte) / 255.0 {
        low if low <= 0.04045 => low / 12.92,
        high => ((high + 0.055) / 1.055).powf(2.4),
    });
    let values: Vec<String> = linear.map(|value| format!("{:?}f", value as f32)).collect();
    format!("-DSRGB_CURVE={}", values.join(","))
}

fn encode(module: Module, unit: &str) -> Result<Entries> {
    let functions = module.functions.iter().map(|(name, function)| (name, function.linkage));
    let variables = module.variables.iter().map(|(name, variable)| (name, variable.linkage));
    let private: BTreeSet<Name> = functions
        .chain(variables)
        .filter(|&(_, linkage)| linkage == Linkage::Internal)
        .map(|(name, _)| name.clone())
        .collect();
    let key = |name: &Name| match private.contains(name) {
        true => format!("__ferrocl_{unit}.{name}"),
        false => signature::key(name),
    };

    let mut entries = Entries::new();
    let mut add = |name: &Name, definition: Result<Function, Variable>| {
        postcard::to_stdvec(&definition).map(|bytes| entries.push((key(name), bytes)))
    };
    for (name, mut function) in module.functions {
        function.linkage = Linkage::Internal;
        for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
            if let Op::Call(target) | Op::Address(target) = &mut inst.op {
                *target = key(target).into();
            }
        }
        add(&name, Ok(function))?;
    }
    for (name, mut variable) in module.variables {
        variable.linkage = Linkage::Internal;
        for relocation in &mut variable.relocations {
            relocation.target = key(&relocation.target).into();
        }
        add(&name, Err(variable))?;
    }
    Ok(entries)
}

/// The layout that `archive.rs` describes.
fn pack(entries: &BTreeMap<String, Vec<u8>>) -> Result<Vec<u8>> {
    let start = size_of::<u32>() * (2 * entries.len() + 2);
    let (mut words, mut pieces) = (vec![entries.len(), start], Vec::<u8>::new());
    for piece in entries.iter().flat_map(|(key, definition)| [key.as_bytes(), definition]) {
        pieces.extend(piece);
        words.push(start + pieces.len());
    }
    let words: Vec<u32> = words.into_iter().map(u32::try_from).collect::<Result<_, _>>()?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).chain(pieces).collect())
}
