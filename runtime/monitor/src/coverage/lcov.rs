//! Adds counts to the text of one record of an lcov tracefile.
//!
//! Only the numbers of the lines that are counted change. Whatever else lcov has written stays:
//! checksums, the end lines and aliases of functions, versions, conditions and comments.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// What is to be added for one source file.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// By name, the first line and the calls.
    pub functions: BTreeMap<String, (u32, u64)>,
    /// By line, number on the line and way out, how often that was taken.
    pub branches: BTreeMap<[u32; 3], u64>,
    pub lines: BTreeMap<u32, u64>,
}

/// The tags of the totals, which are worked out anew.
const TOTALS: [&str; 6] = ["FNF", "FNH", "BRF", "BRH", "LF", "LH"];

/// The tags in the order in which lcov writes them. All others come first.
const ORDER: [&[&str]; 7] = [
    &["FN", "FNL", "FNA"],
    &["FNDA"],
    &["FNF", "FNH"],
    &["BRDA"],
    &["BRF", "BRH"],
    &["DA"],
    &["LF", "LH"],
];

/// A line's tag, and its fields with their commas.
fn parts(line: &str) -> (&str, &str) {
    line.split_once(':').unwrap_or((line, ""))
}

fn first_field(line: &str) -> &str {
    parts(line).1.split(',').next().unwrap_or_default()
}

/// Where a line has its count, if it has one.
fn count_field(line: &str) -> Option<Range<usize>> {
    let start = 1 + match parts(line).0 {
        "FNDA" => line.find(':')?,
        "DA" | "FNA" => line.find(',')?,
        // The field before it may be an expression with commas.
        "BRDA" => line.rfind(',')?,
        _ => return None,
    };
    Some(start..line[start..].find(',').map_or(line.len(), |length| start + length))
}

/// Perl writes large counts as floats. A branch that was never reached has `-`.
fn count(line: &str) -> u64 {
    let text = count_field(line).map_or("", |field| &line[field]);
    text.parse().unwrap_or_else(|_| text.parse::<f64>().map_or(0, |count| count as u64))
}

impl Counts {
    fn is_reached(&self, [line, branch, _]: [u32; 3]) -> bool {
        self.branches.range([line, branch, 0]..=[line, branch, u32::MAX]).any(|it| *it.1 > 0)
    }

    /// A line with its count added, if it changes. The count is taken out of `left`.
    fn added_to(&self, line: &str, left: &mut Self) -> Option<String> {
        let ((tag, fields), field) = (parts(line), count_field(line)?);
        let (more, changes) = match tag {
            "DA" => left.lines.remove(&first_field(line).parse().ok()?).map(|it| (it, it > 0))?,
            "BRDA" => {
                let mut numbers = fields.split(',').map(|field| field.parse().ok());
                let key = [numbers.next()??, numbers.next()??, numbers.next()??];
                (left.branches.remove(&key)?, self.is_reached(key))
            }
            _ => left.functions.remove(line.get(field.end + 1..)?).map(|it| (it.1, it.1 > 0))?,
        };
        let (before, after) = (&line[..field.start], &line[field.end..]);
        changes.then(|| format!("{before}{}{after}", count(line).saturating_add(more)))
    }

    /// The lines between a record's `SF` and `end_of_record`, with these counts added.
    pub fn merged_with(&self, body: &str) -> String {
        let mut left = self.clone();
        let kept = body.lines().filter(|line| !TOTALS.contains(&parts(line).0));
        let mut lines: Vec<Cow<str>> = kept
            .map(|line| self.added_to(line, &mut left).map_or(line.into(), Cow::Owned))
            .collect();

        // From version 2.2 on, lcov numbers the functions of a record.
        let numbered = lines.iter().filter(|line| parts(line).0 == "FNL");
        let mut last = numbered.filter_map(|line| first_field(line).parse::<u64>().ok()).max();
        for (name, (line, calls)) in left.functions {
            last = last.map(|index| index.saturating_add(1));
            let new = match last {
                Some(index) => {
                    [format!("FNL:{index},{line}"), format!("FNA:{index},{calls},{name}")]
                }
                None => [format!("FN:{line},{name}"), format!("FNDA:{calls},{name}")],
            };
            lines.extend(new.map(Cow::Owned));
        }
        for (key @ [line, branch, way], count) in left.branches {
            let taken = if self.is_reached(key) { count.to_string() } else { "-".into() };
            lines.push(format!("BRDA:{line},{branch},{way},{taken}").into());
        }
        lines.extend(left.lines.iter().map(|(line, count)| format!("DA:{line},{count}").into()));

        let totals = TOTALS.iter().zip(totals(&lines));
        lines.extend(totals.map(|(tag, total)| format!("{tag}:{total}").into()));
        lines.sort_by_cached_key(|line| {
            let tag = parts(line).0;
            let number =
                matches!(tag, "DA" | "BRDA").then(|| first_field(line).parse::<u32>().ok());
            (ORDER.iter().position(|tags| tags.contains(&tag)), number)
        });
        lines.iter().flat_map(|line| [line, "\n"]).collect()
    }
}

/// The values of [`TOTALS`]. The aliases of a function count as one.
fn totals(lines: &[Cow<str>]) -> [usize; 6] {
    let (mut totals, mut aliases) = ([0; 6], [BTreeSet::new(), BTreeSet::new()]);
    for line in lines {
        let ends = 1 + usize::from(count(line) > 0);
        let first = match parts(line).0 {
            "FNDA" => 0,
            "BRDA" => 2,
            "DA" => 4,
            "FNA" => {
                aliases[..ends].iter_mut().for_each(|set| _ = set.insert(first_field(line)));
                continue;
            }
            _ => continue,
        };
        totals[first..][..ends].iter_mut().for_each(|total| *total += 1);
    }
    totals.iter_mut().zip(aliases).for_each(|(total, set)| *total += set.len());
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(body: &str) -> String {
        let counts = Counts {
            functions: [("old".into(), (1, 2)), ("new".into(), (7, 0))].into(),
            branches: [([2, 0, 0], 0), ([2, 0, 1], 2), ([8, 0, 0], 0)].into(),
            lines: [(2, 2), (8, 0)].into(),
        };
        counts.merged_with(&body.replace(' ', "\n")).trim_end().replace('\n', " ")
    }

    #[test]
    fn the_fields_and_lines_of_lcov_2_0_stay() {
        assert_eq!(
            merged(
                "VER:abc FN:1,5,old FNDA:9,old FNF:1 FNH:1 BRDA:2,0,0,- BRDA:2,0,1,- \
                 BRDA:3,e0,f(a,b),4 DA:2,1e+03,c2Vj DA:9,1 LF:2 LH:2"
            ),
            "VER:abc FN:1,5,old FN:7,new FNDA:11,old FNDA:0,new FNF:2 FNH:1 BRDA:2,0,0,0 \
             BRDA:2,0,1,2 BRDA:3,e0,f(a,b),4 BRDA:8,0,0,- BRF:4 BRH:2 DA:2,1002,c2Vj DA:8,0 DA:9,1 \
             LF:3 LH:2"
        );
    }

    #[test]
    fn numbered_functions_get_numbered_neighbours() {
        let text = merged("MCDC:2,2,t,1,0,a FNL:0,1,5 FNA:0,0,old FNA:0,3,alias<a,b>");
        let expected = "MCDC:2,2,t,1,0,a FNL:0,1,5 FNA:0,2,old FNA:0,3,alias<a,b> FNL:1,7 \
                        FNA:1,0,new FNF:2 FNH:1 BRDA";
        assert!(text.starts_with(expected), "{text}");
    }
}
