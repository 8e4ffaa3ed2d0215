//! Turns counters into lines and branches, and merges those into a file that processes share.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use ferrocl_instrument::Counters;
use ferrocl_ir::{Module, SourceFile};
use rustc_hash::FxHashMap;

use crate::lcov::{self, Trace};
use crate::sources;

/// The folder beside the coverage file that holds saved sources, and the lock.
fn folder(output: &Path) -> io::Result<PathBuf> {
    let folder = output.with_added_extension("sources");
    fs::create_dir_all(&folder).map(|()| folder)
}

/// Writes a file so that a reader finds all of the old text or all of the new.
fn replace(path: &Path, text: &str, folder: &Path) -> io::Result<()> {
    let draft =
        folder.join(format!(".draft-{}-{:?}", std::process::id(), std::thread::current().id()));
    let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}

struct Source {
    path: String,
    /// For each line, whether it has more than braces.
    has_code: Vec<bool>,
}

/// Where each file of a program can be read, if anywhere.
#[derive(Default)]
pub struct Sources(Vec<Option<Source>>);

/// A name for a text that is the same in every process: its file's or first kernel's, and its hash.
fn saved_name(name: &str, text: &str) -> String {
    let words: Vec<&str> = text
        .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .filter(|it| !it.is_empty())
        .collect();
    let kernel =
        words.windows(3).find(|it| it[0].trim_start_matches('_') == "kernel" && it[1] == "void");
    let stem =
        Path::new(name).file_stem().and_then(|it| it.to_str()).filter(|it| !it.starts_with('<'));
    let stem: String =
        stem.or(kernel.map(|it| it[2])).unwrap_or("source").chars().take(48).collect();
    format!("{stem}-{}.cl", &blake3::hash(text.as_bytes()).to_hex()[..12])
}

impl Sources {
    /// Saves the texts that are not on the disk as they were compiled.
    pub fn save(module: &Module, output: &Path) -> io::Result<Self> {
        let save = |file: SourceFile| {
            let Some(text) = sources::text(file) else { return Ok(None) };
            let is_same = |found: String| found.trim_end().lines().eq(text.trim_end().lines());
            let path = if sources::on_disk(file.name).is_some_and(is_same) {
                fs::canonicalize(file.name)?
            } else {
                let folder = folder(output)?;
                let path = folder.join(saved_name(file.name, &text));
                if !path.exists() {
                    replace(&path, &text, &folder)?;
                }
                path
            };
            let has_code =
                text.lines().map(|line| !line.trim_matches([' ', '\t', '{', '}']).is_empty());
            Ok(Some(Source { path: path.to_string_lossy().into(), has_code: has_code.collect() }))
        };
        let files = (0..=u16::MAX).map_while(|index| module.file(index));
        files.map(save).collect::<io::Result<_>>().map(Self)
    }

    fn path(&self, file: u16, line: u32) -> Option<&str> {
        let source = self.0.get(usize::from(file))?.as_ref()?;
        source.has_code.get(line.checked_sub(1)? as usize)?.then_some(&source.path)
    }
}

/// The counts that are not in the file yet.
#[derive(Default)]
pub struct Pending(Trace);

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }

    /// Adds the counts of some functions, one after another. Those that are missing are zero.
    pub fn add(&mut self, sources: &Sources, functions: &[Counters], mut counts: &[u64]) {
        for function in functions {
            let count = |counter: usize| counts.get(counter).copied().unwrap_or(0);
            let mut is_named = false;
            for line in &function.lines {
                let Some(path) = sources.path(line.file, line.line) else { continue };
                let record = self.0.0.entry(path.to_owned()).or_default();
                if !std::mem::replace(&mut is_named, true) {
                    record.add_function(&function.function, line.line, count(0));
                }
                let most = line.blocks.iter().map(|&block| count(block)).max();
                lcov::add(&mut record.lines, line.line, most.unwrap_or(0));
            }
            let mut numbers = FxHashMap::<_, u32>::default();
            for branch in &function.branches {
                let (file, line) = (branch.location.file, branch.location.line);
                let Some(path) = sources.path(file, line) else { continue };
                let number = *numbers.entry((file, line)).and_modify(|it| *it += 1).or_default();
                let record = self.0.0.entry(path.to_owned()).or_default();
                for (way, counter) in (0..).zip(branch.ways.clone()) {
                    lcov::add(&mut record.branches, (line, number, way), count(counter));
                }
            }
            counts = counts.get(function.count..).unwrap_or_default();
        }
    }

    /// Moves the counts to the file. A file that holds something else is left as it is.
    pub fn merge_into(&mut self, output: &Path) -> io::Result<()> {
        let folder = folder(output)?;
        let lock = File::create(folder.join(".lock"))?;
        lock.lock()?;
        let target = fs::canonicalize(output).unwrap_or_else(|_| output.to_owned());
        let text = match fs::metadata(&target) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Ok(metadata) if !metadata.is_file() => {
                return Err(io::Error::other("it is not a regular file"));
            }
            _ => fs::read_to_string(&target)?,
        };
        let mut trace = Trace::parse(&text)
            .map_err(|line| io::Error::other(format!("its line {line} is not in lcov's format")))?;
        trace.absorb(&self.0);
        replace(&target, &trace.to_string(), target.parent().unwrap_or(&folder))?;
        self.0 = Trace::default();
        // A child that was forked meanwhile would otherwise keep the lock.
        lock.unlock()
    }
}
