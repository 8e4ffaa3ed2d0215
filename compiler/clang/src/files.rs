//! The files that one compilation sees: the prelude, embedded headers, and the disk.
//!
//! Each path is read once, so what is reported to the cache is exactly what was compiled.

use std::borrow::Cow;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::{MAX_SOURCE_BYTES, Output};

pub const BASE_HEADER: &str = "/<built-in>/opencl-c-base.h";

const PRELUDE: &str = concat!(
    "#pragma clang system_header\n",
    include_str!(env!("OPENCL_C_BASE_HEADER")),
    include_str!("null_handles.h"),
    "\0"
);

/// The device number in the identity of what is not on disk.
const IN_MEMORY: u64 = u64::MAX;

/// What lies at a path. Two paths with one identity name the same thing.
#[derive(PartialEq)]
pub enum Node {
    Missing,
    Directory {
        identity: [u64; 2],
    },
    /// A NUL follows the text.
    File {
        identity: [u64; 2],
        text: Cow<'static, [u8]>,
    },
}

/// Source text as clang wants it, ending in one NUL.
///
/// A length may have counted a NUL or DOS's end-of-file character, and files that were joined leave their
/// byte order marks at the starts of lines.
pub fn terminated(text: &[u8]) -> Vec<u8> {
    let end = text.iter().rposition(|byte| !b"\0\x1a".contains(byte)).map_or(0, |last| last + 1);
    let mut clean = Vec::with_capacity(end + 1);
    for line in text[..end].split_inclusive(|&byte| byte == b'\n') {
        clean.extend_from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
    }
    clean.push(0);
    clean
}

/// A path without the `..` that follow a name. On disk a link may give them another meaning.
fn shortened(path: &Path) -> PathBuf {
    let mut short = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir && short.file_name().is_some() {
            short.pop();
        } else {
            short.push(component);
        }
    }
    short
}

pub struct Files {
    directory: PathBuf,
    in_memory: FxHashMap<PathBuf, Node>,
    on_disk: FxHashMap<PathBuf, Node>,
    /// Why files that exist could not be read.
    notes: String,
}

impl Files {
    pub fn new(directory: PathBuf, headers: &[(String, Vec<u8>)]) -> Self {
        let (in_memory, on_disk) = Default::default();
        let mut files = Self { directory, in_memory, on_disk, notes: String::new() };
        files.embed(Path::new(BASE_HEADER), PRELUDE.as_bytes().into());
        for (name, text) in headers {
            files.embed(Path::new(name), terminated(text).into());
        }
        files
    }

    /// Adds a file and its directories. Of two files with one name, the first stays.
    pub fn embed(&mut self, name: &Path, text: Cow<'static, [u8]>) {
        let mut text = Some(text);
        for path in name.ancestors() {
            let identity = [IN_MEMORY, self.in_memory.len() as u64];
            let node = text
                .take()
                .map_or(Node::Directory { identity }, |text| Node::File { identity, text });
            self.in_memory.entry(shortened(&self.directory.join(path))).or_insert(node);
        }
    }

    /// The text of a node stays where it is for as long as `self` lives.
    pub fn open(&mut self, path: &Path) -> &Node {
        let path = self.directory.join(path);
        if let Some(node) = self.in_memory.get(&shortened(&path)) {
            return node;
        }
        self.on_disk.entry(path).or_insert_with_key(|path| {
            read(path).unwrap_or_else(|error| {
                use std::io::ErrorKind::{NotADirectory, NotFound};
                if !matches!(error.kind(), NotFound | NotADirectory) {
                    self.notes += &format!("note: cannot read '{}': {error}\n", path.display());
                }
                Node::Missing
            })
        })
    }

    /// Whether the disk still holds what was found on it.
    pub fn are_current(&self) -> bool {
        self.on_disk.iter().all(|(path, node)| read(path).unwrap_or(Node::Missing) == *node)
    }

    /// Tells what was read and what was not found.
    pub fn report(&self, output: &mut Output) {
        if !output.log.is_empty() {
            output.log += &self.notes;
        }
        for (path, node) in &self.on_disk {
            match node {
                Node::Missing => output.missing.push(path.clone()),
                Node::File { text, .. } => {
                    output.files.push((path.clone(), text[..text.len() - 1].into()))
                }
                Node::Directory { .. } => {}
            }
        }
        output.files.sort();
        output.missing.sort();
    }
}

fn read(path: &Path) -> std::io::Result<Node> {
    let metadata = path.metadata()?;
    let identity = [metadata.dev(), metadata.ino()];
    if metadata.is_dir() {
        return Ok(Node::Directory { identity });
    }
    if !metadata.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_SOURCE_BYTES {
        return Err(std::io::ErrorKind::FileTooLarge.into());
    }
    bytes.push(0);
    Ok(Node::File { identity, text: bytes.into() })
}
