//! The file of `FERROCL_TALLY`, from which `ferrocl run` learns how much was checked.
//!
//! A process appends one line of JSON for each thing that it counts, and from then on overwrites
//! the number in it. So the file stays small, and is up to date however the process ends.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::fork::PerProcess;
use crate::sync::Mutex;
use crate::{log, settings};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Counted {
    /// A checked launch of the kernel of this name.
    Launch(String),
    /// A report that was set aside.
    Suppressed,
    /// A report that was added to the suppressions.
    Recorded,
}

pub type Tally = BTreeMap<Counted, u64>;

/// For each of this process's lines, its count and where it starts.
static LINES: PerProcess<Mutex<BTreeMap<Counted, (u64, u64)>>> = PerProcess::new();

/// The number comes first, with room for any value.
fn number(count: u64) -> String {
    format!("[{count:20}")
}

/// Appends a line, and gives where it starts.
pub fn append(path: &Path, what: &Counted, count: u64) -> io::Result<u64> {
    let line = format!("{},{}]\n", number(count), serde_json::to_string(what)?);
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    file.write_all(line.as_bytes())?;
    Ok(file.stream_position()?.saturating_sub(line.len() as u64))
}

/// Counts one more, if a tally is wanted.
pub fn count(what: Counted) {
    let Some(path) = &settings::get().tally else { return };
    let mut lines = LINES.get_or_init(Mutex::default).lock();
    // The file is opened anew each time, as the application may close what it did not open.
    let outcome = match lines.get_mut(&what) {
        Some((count, start)) => {
            *count += 1;
            let file = OpenOptions::new().write(true).open(path);
            file.and_then(|file| file.write_all_at(number(*count).as_bytes(), *start))
        }
        None => append(path, &what, 1).map(|start| _ = lines.insert(what, (1, start))),
    };
    outcome.unwrap_or_else(|error| log!("cannot write to {}: {error}", path.display()));
}

/// The sums over all processes. If there is no file, nothing was counted.
pub fn read(path: &Path) -> io::Result<Tally> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let mut tally = Tally::new();
    for line in serde_json::Deserializer::from_slice(&bytes).into_iter::<(u64, Counted)>() {
        let (count, what) = line?;
        *tally.entry(what).or_default() += count;
    }
    Ok(tally)
}
