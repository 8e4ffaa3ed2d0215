//! The files that one compilation sees: the prelude, embedded headers, and the disk.
//!
//! Each path is read once, so what is reported to the cache is exactly what was compiled.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::{MAX_SOURCE_BYTES, Output, Request};

pub const PRELUDE_PATH: &str = "/<built-in>/opencl-c-base.h";

const PRELUDE: &str = concat!(
    "#pragma clang system_header\n",
    include_str!(env!("OPENCL_C_BASE_HEADER")),
    "\0",
);

/// What lies at a path. Two paths with one identity name the same thing.
pub enum Node {
    Missing,
    Directory { identity: [u64; 2] },
    File { identity: [u64; 2], text: Text },
}

/// The contents of a file, followed by a NUL.
pub enum Text {
    Prelude,
    Embedded(Vec<u8>),
    Disk(Vec<u8>),
}

impl Text {
    pub fn with_nul(&self) -> &[u8] {
        match self {
            Self::Prelude => PRELUDE.as_bytes(),
            Self::Embedded(bytes) | Self::Disk(bytes) => bytes,
        }
    }
}

/// Source text with exactly one NUL at its end, whether or not its length counted any.
pub fn terminated(text: &[u8]) -> Vec<u8> {
    let end = text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    [&text[..end], &[0]].concat()
}

pub struct Files {
    directory: PathBuf,
    nodes: FxHashMap<PathBuf, Node>,
    /// Why files that exist could not be read.
    notes: String,
}

impl Files {
    pub fn new(request: &Request) -> Self {
        let directory = request.directory.unwrap_or(Path::new(".")).to_owned();
        let mut files = Self { directory, nodes: FxHashMap::default(), notes: String::new() };
        files.embed(Path::new(PRELUDE_PATH), Text::Prelude);
        for (name, text) in request.headers {
            files.embed(Path::new(name), Text::Embedded(terminated(text)));
        }
        files
    }

    /// Adds a file and its directories. Of two files with one name, the first stays.
    fn embed(&mut self, name: &Path, text: Text) {
        let identity = |files: &Self| [u64::MAX, files.nodes.len() as u64];
        let node = Node::File { identity: identity(self), text };
        self.nodes.entry(self.directory.join(name)).or_insert(node);
        for parent in name.ancestors().skip(1) {
            let node = Node::Directory { identity: identity(self) };
            self.nodes.entry(self.directory.join(parent)).or_insert(node);
        }
    }

    /// The text of a node stays where it is for as long as `self` lives.
    pub fn open(&mut self, path: &Path) -> &Node {
        self.nodes.entry(self.directory.join(path)).or_insert_with_key(|path| {
            read(path).unwrap_or_else(|error| {
                use std::io::ErrorKind::{NotADirectory, NotFound};
                if !matches!(error.kind(), NotFound | NotADirectory) {
                    self.notes += &format!("note: cannot read '{}': {error}\n", path.display());
                }
                Node::Missing
            })
        })
    }

    /// Tells what was read and what was not found.
    pub fn report(self, output: &mut Output) {
        if !output.log.is_empty() {
            output.log += &self.notes;
        }
        for (path, node) in self.nodes {
            match node {
                Node::Missing => output.missing.push(path),
                Node::File { text: Text::Disk(mut bytes), .. } => {
                    bytes.pop();
                    output.files.push((path, bytes));
                }
                _ => {}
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
    Ok(Node::File { identity, text: Text::Disk(bytes) })
}
