//! Reports of a program's mistakes and of failed commands, on their way out of the process.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use crate::settings;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLocation {
    pub path: String,
    pub line: u32,
    pub column: u16,
    /// The text of the line, if it is known.
    pub text: Option<String>,
}

/// What a check's report is about, for suppressions and summaries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub kind: String,
    /// The kernel, or the function of the API.
    pub function: String,
    /// The buffer or variable, as the report calls it.
    pub object: Option<String>,
    /// Where the fault is, and then any other location that the report names.
    pub locations: Vec<SourceLocation>,
    /// The name of the code that a function of the API gave.
    pub error_code: Option<String>,
}

/// A report as the file of `FERROCL_REPORTS` keeps it.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    process: u32,
    /// The standard error that it was written to, as [`stream`] names it.
    stream: String,
    /// Starts with `ferrocl: `, and has no line end after its last line.
    pub text: String,
    /// `None` unless the report is a check's.
    pub subject: Option<Subject>,
}

/// A name for this process's standard error that is the same in all processes that share it.
fn stream() -> String {
    rustix::fs::fstat(io::stderr())
        .map_or("closed".into(), |it| format!("{}:{}", it.st_dev, it.st_ino))
}

impl Record {
    /// Whether the report went to this process's standard error.
    pub fn was_shown_here(&self) -> bool {
        self.stream == stream()
    }

    /// Adds the report to a file: as one line of JSON if its name ends in `.jsonl`, or else as text.
    pub fn append_to(&self, path: &Path) -> io::Result<()> {
        let Self { process, stream, text, .. } = self;
        let entry = match path.extension().is_some_and(|it| it == "jsonl") {
            true => serde_json::to_string(self)? + "\n",
            false => format!("# process {process}, standard error {stream}\n{text}\n"),
        };
        // One appending write keeps the reports of several processes apart.
        OpenOptions::new().append(true).create(true).open(path)?.write_all(entry.as_bytes())
    }

    /// The records in a `.jsonl` file. If there is no file, nothing was reported.
    pub fn read_all(path: &Path) -> io::Result<Vec<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            file => BufReader::new(file?),
        };
        Ok(serde_json::Deserializer::from_reader(file).into_iter().collect::<Result<_, _>>()?)
    }
}

static ROUND: AtomicU32 = AtomicU32::new(0);
static HAS_DELIVERED: AtomicBool = AtomicBool::new(false);

/// A mistake is reported once in each round. Only a test runner begins new ones, between its tests.
pub fn round() -> u32 {
    ROUND.load(Relaxed)
}

pub fn begin_round() {
    ROUND.fetch_add(1, Relaxed);
    HAS_DELIVERED.store(false, Relaxed);
}

/// Whether this round has had a report.
pub fn has_delivered() -> bool {
    HAS_DELIVERED.load(Relaxed)
}

/// Writes a report to standard error, and adds it to the file of `FERROCL_REPORTS`, by which
/// `ferrocl run` learns of it. Gives the text as it was written.
///
/// `report` starts with its kind, as in `out-of-bounds: ...`. It may have several lines, and has
/// no line end after the last.
pub fn deliver(report: &str) -> String {
    deliver_about(None, report)
}

/// As [`deliver`], for a report that may have a subject.
pub fn deliver_about(subject: Option<Subject>, report: &str) -> String {
    HAS_DELIVERED.store(true, Relaxed);
    settings::write_line(format_args!("{report}"));
    let text = format!("ferrocl: {report}");
    let record = Record { process: std::process::id(), stream: stream(), text, subject };
    if let Some(path) = &settings::get().reports
        && let Err(error) = record.append_to(path)
    {
        settings::write_line(format_args!("cannot write to {}: {error}", path.display()));
    }
    crate::seed_notice::give();
    record.text
}
