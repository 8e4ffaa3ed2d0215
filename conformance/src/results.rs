//! Outcomes, and the text form that lists them: `outcome | test | note` on each line.
//!
//! In a list of expected results the note is the reason, and a test that is not listed must pass.
//! There `*/case` stands for that case of every suite.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Pass,
    Fail,
    Skip,
    Crash,
    Timeout,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Pass, Self::Fail, Self::Skip, Self::Crash, Self::Timeout];

    pub fn passed_if(condition: bool) -> Self {
        if condition { Self::Pass } else { Self::Fail }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

pub fn line(outcome: Outcome, test: &str, note: &str) -> String {
    format!("{outcome} | {test} | {note}\n")
}

/// A later line for a test overrides an earlier one.
pub fn parse(text: &str) -> Result<BTreeMap<String, Outcome>> {
    let entry = |line: &str| {
        let [outcome, test, note] = line.splitn(3, '|').map(str::trim).collect::<Vec<_>>()[..]
        else {
            bail!("not `outcome | test | note`: {line}");
        };
        ensure!(!note.is_empty(), "no reason: {line}");
        let outcome = Outcome::ALL.into_iter().find(|known| known.to_string() == outcome);
        Ok((test.into(), outcome.with_context(|| format!("unknown outcome: {line}"))?))
    };
    text.lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
        .map(entry)
        .collect()
}

pub fn expected(listed: &BTreeMap<String, Outcome>, test: &str) -> Outcome {
    let in_any_suite = || listed.get(&format!("*/{}", test.split_once('/')?.1));
    *listed.get(test).or_else(in_any_suite).unwrap_or(&Outcome::Pass)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_the_suites_that_are_not_named() {
        let listed = parse("skip | */a | x\nfail | one/a | y").unwrap();
        let outcomes = ["one/a", "two/a", "two/b", "a"].map(|test| expected(&listed, test));
        assert_eq!(outcomes, [Outcome::Fail, Outcome::Skip, Outcome::Pass, Outcome::Pass]);
    }

    #[test]
    fn the_last_line_for_a_test_counts() {
        let text = format!(
            "# note\n\n{}{}",
            line(Outcome::Crash, "a b", "x"),
            line(Outcome::Skip, "a b", "y | z")
        );
        assert_eq!(parse(&text).unwrap(), [("a b".into(), Outcome::Skip)].into());
    }

    #[test]
    fn a_line_needs_a_known_outcome_and_a_reason() {
        for text in ["fail | a", "fail | a | ", "flaky | a | reason"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
