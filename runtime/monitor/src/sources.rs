//! The text of a program's files, as reports and coverage show it.

use std::borrow::Cow;
use std::path::Path;

use ferrocl_ir::SourceFile;

/// The text that a module has for a file, or else the one on the disk.
pub(crate) fn text(file: SourceFile<'_>) -> Option<Cow<'_, str>> {
    file.text.map(Cow::Borrowed).or_else(|| on_disk(file.name).map(Cow::Owned))
}

pub(crate) fn on_disk(name: &str) -> Option<String> {
    let bytes = std::fs::read(Some(name).filter(|name| Path::new(name).is_file())?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
