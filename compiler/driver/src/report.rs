//! Reports of a program's mistakes, on their way out of the process.

use std::fs::OpenOptions;
use std::io::Write;

use crate::settings;

/// Writes a report to standard error, and adds it to the file of `FERROCL_REPORTS`, by which
/// `ferrocl run` learns of it. Gives the text as it was written.
///
/// `report` starts with its kind, as in `out-of-bounds: ...`. It may have several lines, and has
/// no line end after the last.
pub fn deliver(report: &str) -> String {
    settings::write_line(format_args!("{report}"));
    let text = format!("ferrocl: {report}");
    if let Some(path) = &settings::get().reports {
        // One appending write keeps the reports of several processes apart.
        let file = OpenOptions::new().append(true).create(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(format!("{text}\n").as_bytes()))
        {
            settings::write_line(format_args!("cannot write to {}: {error}", path.display()));
        }
    }
    text
}
