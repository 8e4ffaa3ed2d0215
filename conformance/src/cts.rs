//! The tests of a built Khronos CTS: the suites of its quick list, and a few that the list omits.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::command;
use crate::results::Outcome;
use crate::runner::{Plan, Test};

const LIST: &str = "opencl_conformance_tests_quick.csv";

/// In the form of the list's lines.
const FURTHER_SUITES: [&str; 3] = [
    "Conversions,conversions/test_conversions",
    "Vectors,vectors/test_vectors",
    "cl_ext_buffer_device_address,extensions/cl_ext_buffer_device_address/test_cl_ext_buffer_device_address",
];

/// A line of the list that contains one of these tests a feature that Ferrocl does not offer.
const OUT_OF_SCOPE: [&str; 4] =
    ["gl/test_gl", "spir/test_spir", "test_mipmaps", "cl_khr_semaphore"];

/// The programs that take a wimpy reduction factor.
const REDUCIBLE: [&str; 3] = ["test_bruteforce", "test_half", "test_conversions"];

/// This program reads its case's name as that of a conversion, and then tests nothing.
const NAMELESS: &str = "test_conversions";

/// The CTS ignores a factor that is not a power of two.
pub fn reduction_factor(text: &str) -> Result<u32> {
    let factor: u32 = text.parse()?;
    ensure!(factor.is_power_of_two(), "it is not a power of two");
    Ok(factor)
}

fn judge(success: bool, output: &str) -> Outcome {
    let skipped =
        |line: &str| line.ends_with(" test not supported") || line.starts_with("SKIPPED ");
    match success {
        _ if output.contains("Unable to parse function name") => Outcome::Fail,
        true if output.lines().any(skipped) => Outcome::Skip,
        _ => Outcome::passed_if(success && output.contains("\nPASSED ")),
    }
}

/// Splits a suite's arguments into the cases that they select (all, if none) and its options.
fn select<'a>(cases: &[&'a str], arguments: &[&'a str]) -> (Vec<&'a str>, Vec<&'a str>) {
    let matches = |pattern: &str, case: &str| {
        pattern.strip_suffix('*').map_or(pattern == case, |start| case.starts_with(start))
    };
    let (patterns, options): (Vec<&str>, Vec<&str>) =
        arguments.iter().partition(|argument| cases.iter().any(|case| matches(argument, case)));
    let selected =
        |case: &&str| patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, case));
    (cases.iter().copied().filter(selected).collect(), options)
}

/// The tests of one line of the list: `[device type,] title, program and arguments`.
fn suite(folder: &Path, line: &str, reduction: Option<u32>) -> Result<Vec<Test>> {
    let [words, title, ..] = line.rsplit(',').map(str::trim).collect::<Vec<_>>()[..] else {
        anyhow::bail!("{LIST} has the line `{line}`");
    };
    let words: Vec<&str> = words.split(' ').collect();
    let program = folder.join(words[0]);
    let listing = Command::new(&program).arg("--list").output();
    let listing = String::from_utf8(
        listing.with_context(|| format!("cannot run {}", program.display()))?.stdout,
    )?;
    let cases: Vec<&str> = listing.lines().filter_map(|line| line.strip_prefix('\t')).collect();
    ensure!(!cases.is_empty(), "{} lists no tests", program.display());
    let (cases, options) = select(&cases, &words[1..]);
    let reduction = reduction.filter(|_| REDUCIBLE.iter().any(|name| program.ends_with(name)));
    let test = |case| {
        // Suites find their data files from their own folder.
        let mut command = command!["-C", program.with_file_name(""), "CL_WIMPY_MODE=1", &program];
        command.extend((!program.ends_with(NAMELESS)).then(|| OsString::from(case)));
        command.extend(options.iter().map(Into::into));
        command.extend(reduction.map(|factor| format!("-[{factor}]").into()));
        Test { name: format!("{title}/{case}"), command, judge }
    };
    Ok(cases.into_iter().map(test).collect())
}

pub fn plan(folder: &Path, reduction: Option<u32>) -> Result<Plan> {
    let folders = [folder.join("test_conformance"), folder.into()];
    let found = folders.iter().find(|folder| folder.join(LIST).is_file());
    let folder = found
        .with_context(|| format!("{} is not a built CTS: it has no {LIST}", folder.display()))?;
    let list = fs::read_to_string(folder.join(LIST))?;
    let mut tests = Vec::new();
    for line in list.lines().chain(FURTHER_SUITES) {
        if !line.trim().is_empty()
            && !line.starts_with('#')
            && !OUT_OF_SCOPE.iter().any(|text| line.contains(text))
        {
            tests.extend(suite(folder, line, reduction)?);
        }
    }
    Ok(Plan {
        name: "cts",
        tests,
        expected: include_str!("../expected/cts.txt"),
        timeout_seconds: 3600,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_that_name_cases_select_them_and_the_others_are_options() {
        let cases = ["quick_a", "quick_b", "full", "fuller"];
        assert_eq!(select(&cases, &["-w"]), (cases.to_vec(), vec!["-w"]));
        assert_eq!(select(&cases, &["quick*", "5", "full"]), (cases[..3].to_vec(), vec!["5"]));
    }

    #[test]
    fn an_unsupported_test_does_not_count_as_passed() {
        assert_eq!(judge(true, "a...\na test not supported\nPASSED sub-test.\n"), Outcome::Skip);
        assert_eq!(judge(true, "a...\na passed\nPASSED test.\n"), Outcome::Pass);
        assert_eq!(judge(true, "a...\n"), Outcome::Fail);
    }

    #[test]
    fn a_test_that_understood_no_name_does_not_count_as_passed() {
        let output = "a...\nUnable to parse function name a.\na passed\nPASSED test.\n";
        assert_eq!(judge(true, output), Outcome::Fail);
    }
}
