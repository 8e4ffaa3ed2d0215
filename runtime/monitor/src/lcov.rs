//! Coverage in the tracefile format of lcov.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Debug, Default, PartialEq)]
pub struct Record {
    /// By name, the first line and the calls.
    pub functions: BTreeMap<String, (u32, u64)>,
    /// By line, number on the line and way out, how often that was taken.
    pub branches: BTreeMap<(u32, u32, u32), u64>,
    pub lines: BTreeMap<u32, u64>,
}

/// A record for each source file, by its path.
#[derive(Debug, Default, PartialEq)]
pub struct Trace(pub BTreeMap<String, Record>);

pub fn add<K: Ord>(counts: &mut BTreeMap<K, u64>, key: K, count: u64) {
    let total = counts.entry(key).or_default();
    *total = total.saturating_add(count);
}

impl Record {
    pub fn add_function(&mut self, name: &str, line: u32, calls: u64) {
        let known = self.functions.entry(name.to_owned()).or_default();
        *known = (if known.0 == 0 { line } else { known.0 }, known.1.saturating_add(calls));
    }

    fn read(&mut self, word: &str, rest: &str) -> Option<()> {
        let mut fields = rest.split(',');
        let mut number = || {
            fields.next().and_then(|it| if it == "-" { Some(0) } else { it.parse::<u64>().ok() })
        };
        let name = || rest.split_once(',').map(|(_, name)| name);
        match word {
            "DA" => add(&mut self.lines, number()?.try_into().ok()?, number()?),
            "BRDA" => {
                let [line, branch, way] =
                    [(); 3].map(|()| number().and_then(|it| it.try_into().ok()));
                add(&mut self.branches, (line?, branch?, way?), number()?);
            }
            "FN" => self.add_function(name()?, number()?.try_into().ok()?, 0),
            "FNDA" => self.add_function(name()?, 0, number()?),
            "FNF" | "FNH" | "BRF" | "BRH" | "LF" | "LH" => {}
            _ => return None,
        }
        Some(())
    }
}

impl Trace {
    /// The error is the number of a line that is not understood.
    pub fn parse(text: &str) -> Result<Self, usize> {
        let (mut trace, mut path) = (Self::default(), None);
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            match (line.split_once(':'), path) {
                (Some(("TN", _)), _) => {}
                (Some(("SF", name)), _) => path = Some(name),
                (Some((word, rest)), Some(path)) => {
                    trace.0.entry(path.to_owned()).or_default().read(word, rest).ok_or(number)?;
                }
                (None, _) if line.is_empty() => {}
                (None, _) if line == "end_of_record" => path = None,
                _ => return Err(number),
            }
        }
        Ok(trace)
    }

    pub fn absorb(&mut self, other: &Self) {
        for (path, theirs) in &other.0 {
            let ours = self.0.entry(path.clone()).or_default();
            theirs
                .functions
                .iter()
                .for_each(|(name, &(line, calls))| ours.add_function(name, line, calls));
            theirs.branches.iter().for_each(|(&key, &count)| add(&mut ours.branches, key, count));
            theirs.lines.iter().for_each(|(&line, &count)| add(&mut ours.lines, line, count));
        }
    }
}

fn totals(
    f: &mut fmt::Formatter,
    word: &str,
    counts: impl ExactSizeIterator<Item = u64>,
) -> fmt::Result {
    writeln!(f, "{word}F:{}\n{word}H:{}", counts.len(), counts.filter(|&count| count > 0).count())
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (path, Record { functions, branches, lines }) in &self.0 {
            writeln!(f, "TN:\nSF:{path}")?;
            functions.iter().try_for_each(|(name, (line, _))| writeln!(f, "FN:{line},{name}"))?;
            functions
                .iter()
                .try_for_each(|(name, (_, calls))| writeln!(f, "FNDA:{calls},{name}"))?;
            totals(f, "FN", functions.values().map(|function| function.1))?;
            for (&(line, branch, way), count) in branches {
                let mut ways = branches.range((line, branch, 0)..=(line, branch, u32::MAX));
                let taken =
                    if ways.any(|(_, &count)| count > 0) { count.to_string() } else { "-".into() };
                writeln!(f, "BRDA:{line},{branch},{way},{taken}")?;
            }
            totals(f, "BR", branches.values().copied())?;
            lines.iter().try_for_each(|(line, count)| writeln!(f, "DA:{line},{count}"))?;
            totals(f, "L", lines.values().copied())?;
            writeln!(f, "end_of_record")?;
        }
        Ok(())
    }
}
