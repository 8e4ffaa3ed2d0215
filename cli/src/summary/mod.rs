//! What a run's checks have found: as a table for people, and as files for CI services.

mod junit;
mod sarif;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Context, Result};
use ferrocl_system::report::Record;
use ferrocl_system::tally::{Counted, Tally};

use crate::terminal::{self, count};

/// The kind that stands for reports which no check made, such as those of failed commands.
const OTHER_KIND: &str = "failure";

const NOTHING_CHECKED: &str = "no kernel launch was checked. The program may have passed over this \
    device, or lost its FERROCL_ settings. If that is expected, pass --allow-no-launches";

pub struct Summary {
    pub records: Vec<Record>,
    pub tally: Tally,
    /// Whether kernels were to be checked.
    pub is_checked: bool,
    pub allows_no_launches: bool,
    pub status: ExitStatus,
}

/// A file that `--report` names.
#[derive(Clone)]
pub struct ReportFile {
    path: PathBuf,
    text: fn(&Summary) -> Result<Vec<u8>>,
}

impl ReportFile {
    pub fn parse(name: &str) -> Result<Self, String> {
        let ending = Path::new(name).extension().map(|it| it.to_ascii_lowercase());
        let text = match ending.as_ref().and_then(|it| it.to_str()) {
            Some("sarif" | "json") => sarif::text,
            Some("xml") => junit::text,
            _ => {
                return Err("it must end in .sarif or .json for SARIF, or in .xml for JUnit".into());
            }
        };
        Ok(Self { path: name.into(), text })
    }

    /// With no summary it only empties the file, so that an old one is never taken for this run's.
    pub fn write(&self, summary: Option<&Summary>) -> Result<()> {
        let text = summary.map(self.text).transpose()?.unwrap_or_default();
        std::fs::write(&self.path, text)
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }
}

fn kind(record: &Record) -> &str {
    record.subject.as_ref().map_or(OTHER_KIND, |subject| &subject.kind)
}

/// A report without the source lines that it shows.
fn headline(record: &Record) -> &str {
    let first = record.text.lines().next().unwrap_or_default();
    first.strip_prefix("ferrocl: ").unwrap_or(first)
}

impl Summary {
    /// The kernels that were checked, each with its number of launches.
    fn launches(&self) -> impl Iterator<Item = (&str, u64)> {
        self.tally.iter().filter_map(|(what, &count)| match what {
            Counted::Launch(kernel) => Some((kernel.as_str(), count)),
            Counted::Suppressed | Counted::Recorded => None,
        })
    }

    fn lacks_launches(&self) -> bool {
        self.is_checked && !self.allows_no_launches && self.launches().next().is_none()
    }

    pub fn has_failed(&self) -> bool {
        !self.records.is_empty() || self.lacks_launches()
    }

    /// The checks' reports by kernel and buffer.
    fn table(&self) -> String {
        let mut rows = BTreeMap::<[&str; 2], BTreeMap<&str, usize>>::new();
        for subject in self.records.iter().filter_map(|record| record.subject.as_ref()) {
            let key = [&subject.function, subject.object.as_deref().unwrap_or("-")];
            *rows.entry(key).or_default().entry(&subject.kind).or_default() += 1;
        }
        let heading = (!rows.is_empty()).then(|| (["kernel", "buffer"], "reports".into()));
        let cells = rows.into_iter().map(|(key, kinds)| {
            (key, Vec::from_iter(kinds.iter().map(|(kind, n)| format!("{n} {kind}"))).join(", "))
        });
        let lines: Vec<([&str; 2], String)> = heading.into_iter().chain(cells).collect();
        let width = |column: usize| lines.iter().map(|it| it.0[column].chars().count()).max();
        let [first, second] = [0, 1].map(|column| width(column).unwrap_or(0));
        lines.iter().fold(String::new(), |mut text, ([kernel, buffer], reports)| {
            _ = writeln!(text, "  {kernel:first$}  {buffer:second$}  {reports}");
            text
        })
    }

    pub fn print(&self) {
        if self.lacks_launches() {
            terminal::complain(NOTHING_CHECKED);
        } else if self.is_checked {
            let launches = self.launches().map(|(_, count)| count as usize).sum();
            let launches = count(launches, ["launch", "launches"]);
            let kernels = count(self.launches().count(), ["kernel", "kernels"]);
            terminal::tell(format_args!("ferrocl: checked {launches} of {kernels}\n"));
        }
        terminal::tell(self.table());
        for (what, fate) in
            [(Counted::Suppressed, "suppressed"), (Counted::Recorded, "recorded for suppression")]
        {
            if let Some(&number) = self.tally.get(&what) {
                let reports = count(number as usize, ["report was", "reports were"]);
                terminal::tell(format_args!("ferrocl: {reports} {fate}\n"));
            }
        }
        if !self.records.is_empty() {
            let reports = count(self.records.len(), ["report", "reports"]);
            terminal::complain(format_args!("the run has {reports}"));
        }
    }
}
