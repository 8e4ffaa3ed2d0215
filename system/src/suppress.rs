//! Decides whether a report counts, by `FERROCL_SUPPRESS` and `FERROCL_WRITE_SUPPRESSIONS`.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::report::{self, Subject};
use crate::settings;
use crate::suppression_file::{self, HEADING, Rules};
use crate::tally::{self, Counted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// It is to be delivered, and fails the run.
    Reported,
    /// It is set aside, and not shown.
    Suppressed,
    /// It has been added to the suppressions that are being written. It is shown, but fails nothing.
    Recorded,
}

/// What the third field of a rule is compared with.
fn sources(subject: &Subject) -> Vec<&str> {
    let paths = subject.locations.iter().map(|location| location.path.as_str());
    let sources = Vec::from_iter(paths.chain(subject.error_code.as_deref()));
    if sources.is_empty() { vec![""] } else { sources }
}

/// Judges a report. Call it once for each, since those that are set aside are counted.
pub fn judge(subject: &Subject) -> Standing {
    let (settings, Subject { kind, function, .. }) = (settings::get(), subject);
    let recorded = settings.write_suppressions.as_ref().and_then(|path| {
        let complain = |error| {
            let text =
                format!("incomplete: cannot write suppressions to {}: {error}", path.display());
            report::deliver(&text)
        };
        record(path, subject).map_err(complain).ok()
    });
    if sources(subject).iter().any(|source| settings.suppressions.cover(kind, function, source)) {
        tally::count(Counted::Suppressed);
        Standing::Suppressed
    } else if recorded.is_some() {
        tally::count(Counted::Recorded);
        Standing::Recorded
    } else {
        Standing::Reported
    }
}

impl Standing {
    /// Does with a report's text what its standing asks, where `deliver` takes one that counts.
    pub fn show(self, report: &str, deliver: impl FnOnce()) {
        match self {
            Self::Reported => deliver(),
            Self::Recorded => settings::write_line(format_args!("{report}")),
            Self::Suppressed => {}
        }
    }
}

/// Adds to a file the lines that it lacks for a report.
fn record(path: &Path, subject: &Subject) -> io::Result<()> {
    let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let outcome = add_lines(&file, path, subject);
    // A child that was forked meanwhile would otherwise keep the lock.
    outcome.and(file.unlock())
}

fn add_lines(mut file: &File, path: &Path, subject: &Subject) -> io::Result<()> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let old = suppression_file::decode(&bytes);
    let rules = Rules::parse(&old, path).map_err(io::Error::other)?;
    let (Subject { kind, function, .. }, mut sources) = (subject, sources(subject));
    sources.dedup();
    sources.retain(|source| !rules.cover(kind, function, source));
    if sources.is_empty() {
        return Ok(());
    }
    let mut text = if old.is_empty() { HEADING.into() } else { old };
    if !text.ends_with('\n') {
        text.push('\n');
    }
    // A path that starts from the working directory holds on other machines too.
    let here = std::env::current_dir().unwrap_or_default();
    for source in sources {
        let short = Path::new(source).strip_prefix(&here).ok().and_then(Path::to_str);
        text += &suppression_file::line(kind, function, short.unwrap_or(source));
    }
    file.write_all_at(text.as_bytes(), 0)?;
    file.set_len(text.len() as u64)
}
