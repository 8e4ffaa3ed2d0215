//! The tests of piglit's `cl` profile, run without its Python framework.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::command;
use crate::results::Outcome;
use crate::runner::{Test, TestPlan};

/// The folder of Debian's `piglit` command, from which it gives the paths of the test programs.
const FOLDER: &str = "/usr/bin";

fn judge(_: bool, output: &str) -> Outcome {
    let verdict =
        output.rsplit_once(r#"PIGLIT: {"result": ""#).and_then(|(_, rest)| rest.split('"').next());
    match verdict {
        Some("pass") => Outcome::Pass,
        Some("skip") => Outcome::Skip,
        Some(_) => Outcome::Fail,
        None => Outcome::Crash,
    }
}

fn test(line: &str) -> Option<Test> {
    let (name, words) = line.split_once(" ::: ")?;
    let words = shlex::split(words)?;
    let program = Path::new(FOLDER).join(words.first()?);
    // Some tests name their headers relative to the top of piglit's tree.
    let mut command = command!["-C", program.parent()?.parent()?, &program];
    command.extend(words[1..].iter().map(Into::into));
    Some(Test { name: name.replace('@', "/"), command, judge })
}

pub fn plan() -> Result<TestPlan> {
    let listing = Command::new(Path::new(FOLDER).join("piglit"))
        .args(["print-cmd", "cl"])
        .current_dir(FOLDER)
        .output();
    let listing = listing.context("cannot run piglit (Debian: piglit)")?;
    ensure!(listing.status.success(), "piglit: {}", String::from_utf8_lossy(&listing.stderr));
    let listing = String::from_utf8(listing.stdout)?;
    let tests =
        listing.lines().map(|line| test(line).with_context(|| format!("piglit listed `{line}`")));
    let expected = include_str!("../expected/piglit.txt");
    Ok(TestPlan {
        name: "piglit",
        tests: tests.collect::<Result<_>>()?,
        expected,
        timeout_seconds: 300,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passed_subtests_are_no_verdict() {
        let subtest = "PIGLIT: {\"subtest\": {\"a\" : \"pass\"}}\n";
        assert_eq!(judge(true, subtest), Outcome::Crash);
        assert_eq!(
            judge(true, &format!("{subtest}PIGLIT: {{\"result\": \"warn\" }}")),
            Outcome::Fail
        );
    }
}
