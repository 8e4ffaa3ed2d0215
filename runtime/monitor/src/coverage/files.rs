//! Which file on the disk each line of a program is counted under.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ferrocl_ir::{Module, SourceFile};

use super::tracefile::replace;
use crate::sources;

/// The most characters of a saved file's name that come before its hash.
const LONGEST_STEM: usize = 48;

struct Source {
    /// The file that the compiler read or a `#line` directive names, with its number of lines.
    original: Option<(String, usize)>,
    /// The saved text, for the lines that have no original.
    copy: Option<String>,
    /// For each line, whether it has more than braces.
    has_code: Vec<bool>,
}

/// Where each file of a program can be read, if anywhere.
#[derive(Default)]
pub struct Sources(Vec<Option<Source>>);

/// A file's own name without its ending, or else that of the first kernel or function in it.
fn stem(module: &Module, index: u16, name: &str) -> String {
    let own = Path::new(name).file_stem().and_then(|it| it.to_str());
    let is_here = |name: &&ferrocl_ir::Name| {
        let mut locations = module.functions[*name].insts().map(|inst| inst.location);
        locations.find(|location| location.line != 0).is_some_and(|it| it.file == index)
    };
    let kernels = module.kernels.iter().map(|kernel| &kernel.name);
    let function = kernels.chain(module.functions.keys()).find(is_here).map(|name| &**name);
    let stem = own.filter(|it| !it.starts_with('<')).or(function).unwrap_or("source");
    let plain = |it: char| if it.is_alphanumeric() || it == '-' { it } else { '_' };
    stem.chars().take(LONGEST_STEM).map(plain).collect()
}

/// Saves a text in the folder beside the coverage file, unless it is there under any name.
fn save_copy(output: &Path, stem: &str, text: &str) -> io::Result<PathBuf> {
    let folder = output.with_added_extension("sources");
    fs::create_dir_all(&folder)?;
    let ending = format!("-{}.cl", &blake3::hash(text.as_bytes()).to_hex()[..12]);
    let path = folder.join(format!("{stem}{ending}"));
    if path.exists() {
        return Ok(path);
    }
    // Build options can give the kernels of one text other names.
    let mut saved = fs::read_dir(&folder)?.flatten().map(|entry| entry.path());
    match saved.find(|path| path.to_string_lossy().ends_with(&ending)) {
        Some(path) => Ok(path),
        None => replace(&path, text.as_bytes()).map(|()| path),
    }
}

fn original(name: &str) -> Option<(String, usize)> {
    let lines = sources::on_disk(name)?.lines().count();
    let path = fs::canonicalize(name).ok()?.into_os_string().into_string().ok()?;
    // A tracefile has no way to write a line break in a path.
    (!path.contains(['\n', '\r'])).then_some((path, lines))
}

impl Sources {
    /// Saves the texts that have lines which no file on the disk stands for.
    pub(super) fn save(module: &Module, output: &Path) -> io::Result<Self> {
        let save = |(index, file): (u16, SourceFile)| {
            let Some(text) = sources::text(file) else { return Ok(None) };
            let is_code = |line: &str| !line.trim_matches([' ', '\t', '{', '}']).is_empty();
            let has_code: Vec<bool> = text.lines().map(is_code).collect();
            let original = original(file.name);
            let mut rest = has_code.iter().skip(original.as_ref().map_or(0, |it| it.1));
            let save = || save_copy(output, &stem(module, index, file.name), &text);
            let copy = rest.any(|&has_code| has_code).then(save).transpose()?;
            let copy = copy.map(|path| path.to_string_lossy().into());
            Ok(Some(Source { original, copy, has_code }))
        };
        let files = (0..=u16::MAX).map_while(|index| Some((index, module.file(index)?)));
        files.map(save).collect::<io::Result<_>>().map(Self)
    }

    pub(super) fn path(&self, file: u16, line: u32) -> Option<&str> {
        let (source, index) =
            (self.0.get(usize::from(file))?.as_ref()?, line.checked_sub(1)? as usize);
        source.has_code.get(index)?.then_some(())?;
        match &source.original {
            Some((path, lines)) if index < *lines => Some(path),
            _ => source.copy.as_deref(),
        }
    }
}
