//! What becomes of the events that a run leaves: a closed trace, and a table of its kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use ferrocl_system::trace::{Category, Event};

use crate::terminal::{self, STRONG};

/// Visits the events one by one: a long run leaves millions. With no file there were none.
fn for_each(events: &Path, mut visit: impl FnMut(Event) -> io::Result<()>) -> io::Result<()> {
    let file = match File::open(events) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        file => file?,
    };
    BufReader::new(file)
        .lines()
        .try_for_each(|line| Event::parse(&line?).map_or(Ok(()), &mut visit))
}

/// Writes the events as whole JSON.
pub fn write(events: &Path, trace: File) -> io::Result<()> {
    let (mut trace, mut separator) = (BufWriter::new(trace), "");
    write!(trace, r#"{{"traceEvents":["#)?;
    for_each(events, |event| {
        writeln!(trace, "{}", std::mem::replace(&mut separator, ","))?;
        Ok(serde_json::to_writer(&mut trace, &event)?)
    })?;
    writeln!(trace, "\n]}}")?;
    trace.flush()
}

/// A kernel with a longer name, as those of C++ have, gets a line of its own for it.
const WIDEST_COLUMN: usize = 48;

/// The sums for the kernels of one name. Times are in microseconds.
#[derive(Default)]
struct Row {
    launches: u64,
    running: f64,
    compiling: f64,
    tiers: BTreeSet<String>,
    widths: BTreeSet<u32>,
    /// The back end and the reason of each compilation that gave no code.
    failures: BTreeSet<(String, String)>,
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// A line for each way in which a kernel failed to compile.
fn failures(rows: &BTreeMap<String, Row>) -> String {
    let all = rows.iter().flat_map(|(name, row)| row.failures.iter().map(move |it| (name, it)));
    let line = |(name, (tier, reason)): (&String, &(String, String))| match tier.as_str() {
        "cranelift" => format!("ferrocl: Cranelift failed to compile kernel '{name}': {reason}\n"),
        _ => format!(
            "ferrocl: LLVM failed to compile kernel '{name}', which therefore runs slower: {reason}\n"
        ),
    };
    all.map(line).collect()
}

/// The table of kernels, the one that took longest first, and then the compilations that failed.
pub fn statistics(events: &Path) -> io::Result<String> {
    let mut rows = BTreeMap::<String, Row>::new();
    for_each(events, |Event { name, category, microseconds, details, .. }| {
        match category {
            Category::Launch => {
                let row = rows.entry(name).or_default();
                (row.launches, row.running) = (row.launches + 1, row.running + microseconds);
                row.tiers.extend(details.tier);
                row.widths.extend(details.width);
            }
            Category::Compile => {
                let row = rows.entry(name).or_default();
                row.compiling += microseconds;
                row.failures
                    .extend(details.failure.map(|why| (details.tier.unwrap_or_default(), why)));
            }
            Category::Build | Category::Memory => {}
        }
        Ok(())
    })?;
    let failures = failures(&rows);
    let mut rows: Vec<_> = rows.into_iter().filter(|(_, row)| row.launches > 0).collect();
    if rows.is_empty() {
        return Ok(failures + "ferrocl: no kernel was launched\n");
    }
    rows.sort_by(|(_, one), (_, other)| other.running.total_cmp(&one.running));
    let heading =
        ["kernel", "launches", "time", "each", "compiling", "tier", "width"].map(String::from);
    let cells = rows.into_iter().map(|(name, row)| {
        let [all, each, compiling] =
            [row.running, row.running / row.launches as f64, row.compiling].map(terminal::duration);
        [
            name,
            row.launches.to_string(),
            all,
            each,
            compiling,
            joined(row.tiers),
            joined(row.widths),
        ]
    });
    let lines: Vec<_> = std::iter::once(heading).chain(cells).collect();
    let lengths = |column: usize| lines.iter().map(move |line| line[column].chars().count());
    let width = |column| lengths(column).filter(|&length| length <= WIDEST_COLUMN).max();
    let widths: [_; 7] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let laid_out = lines.iter().enumerate().map(|(index, line)| {
        let figures =
            line.iter().zip(widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}"));
        let name = match line[0].chars().count() > widths[0] {
            true => format!("{}\n{:2$}", line[0], "", widths[0]),
            false => format!("{:1$}", line[0], widths[0]),
        };
        let text = name + &figures.collect::<String>();
        if index == 0 { format!("{STRONG}{text}{STRONG:#}\n") } else { text + "\n" }
    });
    Ok(laid_out.chain([failures]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_has_a_line_of_its_own_and_widens_no_other() {
        let (events, long) = (tempfile::NamedTempFile::new().unwrap(), "n".repeat(200));
        let event = |name: &str| {
            let event = serde_json::json!({ "name": name, "cat": "launch", "ph": "X", "ts": 0.0,
                "dur": name.len() as f64, "pid": 1, "tid": 1, "args": {} });
            format!("{event},\n")
        };
        std::fs::write(&events, event("short") + &event(&long)).unwrap();
        let table = statistics(events.path()).unwrap();
        let lines: Vec<_> = table.lines().collect();
        assert_eq!((lines[1], lines[2].len()), (&*long, lines[3].len()), "{table}");
        assert!(lines[3].starts_with("short ") && lines[3].len() < 80, "{table}");
    }
}
