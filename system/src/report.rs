//! Reports of a program's mistakes, on their way out of the process.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use crate::settings;

/// What starts each report's heading in the file of `FERROCL_REPORTS`.
const HEADING: &str = "# process ";

/// A name for this process's standard error that is the same in all processes that share it.
fn stream() -> String {
    let file = std::io::stderr().as_fd().try_clone_to_owned().map(File::from);
    let metadata = file.and_then(|file| file.metadata());
    metadata.map_or("closed".into(), |it| format!("{}:{}", it.dev(), it.ino()))
}

/// Writes a report to standard error, and adds it to the file of `FERROCL_REPORTS`, by which
/// `ferrocl run` learns of it. Gives the text as it was written.
///
/// `report` starts with its kind, as in `out-of-bounds: ...`. It may have several lines, and has
/// no line end after the last.
pub fn deliver(report: &str) -> String {
    settings::write_line(format_args!("{report}"));
    let text = format!("ferrocl: {report}");
    if let Some(path) = &settings::get().reports {
        let record =
            format!("{HEADING}{}, standard error {}\n{text}\n", std::process::id(), stream());
        // One appending write keeps the reports of several processes apart.
        let file = OpenOptions::new().append(true).create(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(record.as_bytes())) {
            settings::write_line(format_args!("cannot write to {}: {error}", path.display()));
        }
    }
    text
}

/// The reports in a file's text, each with whether it went to this process's standard error.
pub fn read(text: &str) -> Vec<(String, bool)> {
    let (mut reports, ending) = (Vec::<(String, bool)>::new(), format!(" {}", stream()));
    for line in text.lines() {
        match reports.last_mut() {
            _ if line.starts_with(HEADING) => {
                reports.push((String::new(), line.ends_with(&ending)))
            }
            Some((report, _)) => report.extend([line, "\n"]),
            None => {}
        }
    }
    reports
}
