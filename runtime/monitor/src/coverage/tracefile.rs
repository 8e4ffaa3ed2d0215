//! The lcov file that processes share.
//!
//! It is whole at every instant, since a process may be killed at any. Most launches only change
//! digits, which are overwritten in place. When a record grows, a new file replaces the old one.
//! The records of other sources and of named tests keep their bytes.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustc_hash::FxHashMap;

use super::lcov::Counts;

const END: &str = "end_of_record";

/// Where this process last saw the record of each source path. Others may have moved them since.
#[derive(Default)]
pub struct Tracefile(FxHashMap<String, Range<usize>>);

/// The new text of a record that lies at these bytes.
type Edit = (Range<usize>, String);

/// Writes a file so that a reader finds all of the old text or all of the new.
pub fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o666));
    let mut draft = builder.tempfile_in(path.parent().unwrap_or(path))?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text)?;
    draft.persist(path).map(drop).map_err(|error| error.error)
}

/// Opens and locks the file that is at a path once the lock is held.
fn lock(path: &Path) -> io::Result<File> {
    loop {
        let file =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        let opened = file.metadata()?;
        if !opened.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        match file.lock() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            outcome => outcome?,
        }
        if fs::metadata(path).is_ok_and(|it| (it.dev(), it.ino()) == (opened.dev(), opened.ino())) {
            return Ok(file);
        }
        file.unlock()?;
    }
}

fn record(source: &str, body: &str, counts: &Counts) -> String {
    format!("SF:{source}\n{}{END}\n", counts.merged_with(body))
}

/// A record with counts added, if the bytes are exactly one record of this source.
fn merged(old: &[u8], source: &str, counts: &Counts) -> Option<String> {
    let (first, rest) =
        str::from_utf8(old).ok().filter(|it| it.ends_with('\n'))?.split_once('\n')?;
    let body =
        rest.trim_end().strip_suffix(END).filter(|body| !body.lines().any(|it| it == END))?;
    (first.trim().strip_prefix("SF:")? == source).then(|| record(source, body, counts))
}

/// Whether each line keeps its position, so that a part of the change leaves a valid file too.
fn is_in_step(old: &[u8], new: &str) -> bool {
    memchr::memchr_iter(b'\n', old).eq(memchr::memchr_iter(b'\n', new.as_bytes()))
}

impl Tracefile {
    /// Adds counts, by source path. A file that holds something else is left as it is.
    pub fn add(&mut self, path: &Path, counts: &BTreeMap<String, Counts>) -> io::Result<()> {
        let file = lock(path)?;
        let outcome = self.add_locked(&file, path, counts);
        // A child that was forked meanwhile would otherwise keep the lock.
        _ = file.unlock();
        outcome
    }

    fn add_locked(
        &mut self,
        mut file: &File,
        path: &Path,
        counts: &BTreeMap<String, Counts>,
    ) -> io::Result<()> {
        if let Some(edits) = self.edits_in_place(file, counts) {
            let write = |(at, new): &Edit| file.write_all_at(new.as_bytes(), at.start as u64);
            return edits.iter().try_for_each(write);
        }
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        self.index(&mut text)?;
        let (mut edits, mut appended) = (Vec::<Edit>::new(), String::new());
        for (source, counts) in counts {
            let edit =
                |at: &Range<usize>| Some((at.clone(), merged(&text[at.clone()], source, counts)?));
            match self.0.get(source).and_then(edit) {
                Some(edit) => edits.push(edit),
                None => appended.extend(["TN:\n", &record(source, "", counts)]),
            }
        }
        edits.sort_by_key(|(at, _)| std::cmp::Reverse(at.start));
        edits.into_iter().for_each(|(at, new)| drop(text.splice(at, new.bytes())));
        text.extend(appended.bytes());
        self.index(&mut text)?;
        replace(&fs::canonicalize(path)?, &text)
    }

    /// The edits, if every record is where it was and keeps its size.
    fn edits_in_place(&self, file: &File, counts: &BTreeMap<String, Counts>) -> Option<Vec<Edit>> {
        let edit = |(source, counts): (&String, &Counts)| {
            let at = self.0.get(source)?;
            let mut old = vec![0; at.len()];
            file.read_exact_at(&mut old, at.start as u64).ok()?;
            Some((at.clone(), merged(&old, source, counts).filter(|new| is_in_step(&old, new))?))
        };
        counts.iter().map(edit).collect()
    }

    /// Finds the records that have no test name, and ends a last line or record that is open.
    fn index(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        self.0.clear();
        if text.last().is_some_and(|&last| last != b'\n') {
            text.push(b'\n');
        }
        let (mut end, mut open, mut is_named) = (0, None, false);
        for (number, bytes) in (1..).zip(text.split_inclusive(|&byte| byte == b'\n')) {
            let start = end;
            end += bytes.len();
            let line = String::from_utf8_lossy(bytes);
            let line = line.trim_start_matches('\u{feff}').trim();
            let is_tag = |tag: &str| tag.bytes().all(|byte| byte.is_ascii_uppercase());
            match line.split_once(':') {
                _ if line.is_empty() || line.starts_with('#') => {}
                Some(("TN", name)) => is_named = !name.is_empty(),
                Some(("SF" | "KF", source)) => open = Some((source.to_owned(), start)),
                Some((tag, _)) if open.is_some() && is_tag(tag) => {}
                None if line == END => {
                    if let Some((source, start)) = open.take().filter(|_| !is_named) {
                        self.0.entry(source).or_insert(start..end);
                    }
                }
                _ => {
                    return Err(io::Error::other(format!(
                        "its line {number} is not in lcov's format"
                    )));
                }
            }
        }
        if open.is_none() {
            return Ok(());
        }
        text.extend(format!("{END}\n").bytes());
        self.index(text)
    }
}
