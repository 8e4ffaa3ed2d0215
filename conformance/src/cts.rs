//! The tests of a built Khronos CTS: the suites of its quick list, and a few that the list omits.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::command;
use crate::results::Outcome;
use crate::runner::{Test, TestPlan};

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

/// This program must not be given its test's name. It would read that as the name of a
/// conversion, and test nothing.
const NAMELESS: &str = "test_conversions";

/// The suites that test the compiler, and so run with `--spirv`.
const COMPILER_SUITES: [&str; 21] = [
    "Atomics",
    "Basic",
    "C11 Atomics",
    "Common Functions",
    "Contractions",
    "Conversions",
    "Execution Model",
    "Generic Address Space",
    "Geometric Functions",
    "Half Ops",
    "Images (Kernel Methods)",
    "Integer Ops",
    "Math",
    "Non Uniform Work Groups",
    "Pipes",
    "Printf",
    "Relationals",
    "Select",
    "Subgroups",
    "Vectors",
    "Workgroups",
];

/// The program that the CTS calls to compile OpenCL C to SPIR-V.
const OFFLINE_COMPILER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/offline-compiler");

#[derive(clap::Args)]
pub struct Options {
    /// The folder of a built CTS
    folder: PathBuf,
    /// Runs only the suites with these titles, so that the others need not be built
    #[arg(long, value_name = "TITLE", num_args = 1..)]
    suites: Vec<String>,
    /// Runs the suites that test the compiler, with each kernel compiled to SPIR-V first. The
    /// modules are kept in this folder for later runs
    #[arg(long, value_name = "DIR")]
    spirv: Option<PathBuf>,
    /// The wimpy reduction factor of the math, half and conversions suites: a power of two
    /// [default: each suite's own]
    #[arg(long, value_name = "N", value_parser = reduction_factor)]
    reduction: Option<u32>,
}

/// The CTS ignores a factor that is not a power of two.
fn reduction_factor(text: &str) -> Result<u32> {
    let factor: u32 = text.parse()?;
    ensure!(factor.is_power_of_two(), "it is not a power of two");
    Ok(factor)
}

fn judge(success: bool, output: &str) -> Outcome {
    let skipped = |line: &str| {
        line.ends_with(" test not supported")
            || line.starts_with("SKIPPED ")
            || line.contains(" is not supported in offline compiler ")
    };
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

/// The title and the command of a line of the list: `[device type,] title, program and arguments`.
fn title_and_command(line: &str) -> Result<(&str, &str)> {
    let mut fields = line.rsplit(',').map(str::trim);
    let (command, title) = (fields.next(), fields.next());
    title.zip(command).with_context(|| format!("{LIST} has the line `{line}`"))
}

/// The options that make a suite use SPIR-V.
fn spirv_arguments(cache: &Path) -> Result<Vec<OsString>> {
    fs::create_dir_all(cache).with_context(|| format!("cannot make {}", cache.display()))?;
    let cache = cache.canonicalize()?;
    // The CTS puts both paths into a shell command without quoting them.
    for path in [&*cache.to_string_lossy(), OFFLINE_COMPILER] {
        ensure!(shlex::try_quote(path)? == path, "the CTS cannot pass {path} to a shell");
    }
    Ok(command![
        "--compilation-mode",
        "spir-v",
        "--compilation-program",
        OFFLINE_COMPILER,
        "--compilation-cache-path",
        cache,
        "--disable-spirv-validation",
    ])
}

/// The tests of one suite. Each gets the `common` arguments.
fn suite(
    folder: &Path,
    (title, words): (&str, &str),
    reduction: Option<u32>,
    common: &[OsString],
) -> Result<Vec<Test>> {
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
        command.extend_from_slice(common);
        command.extend((!program.ends_with(NAMELESS)).then(|| OsString::from(case)));
        command.extend(options.iter().map(Into::into));
        command.extend(reduction.map(|factor| format!("-[{factor}]").into()));
        Test { name: format!("{title}/{case}"), command, judge }
    };
    Ok(cases.into_iter().map(test).collect())
}

pub fn plan(options: &Options) -> Result<TestPlan> {
    let folder = std::path::absolute(&options.folder)?;
    let folders = [folder.join("test_conformance"), folder.clone()];
    let found = folders.iter().find(|folder| folder.join(LIST).is_file());
    let folder = found
        .with_context(|| format!("{} is not a built CTS: it has no {LIST}", folder.display()))?;
    let list = fs::read_to_string(folder.join(LIST))?;
    let in_scope = |line: &&str| {
        !line.trim().is_empty()
            && !line.starts_with('#')
            && !OUT_OF_SCOPE.iter().any(|text| line.contains(text))
    };
    let suites = list.lines().chain(FURTHER_SUITES).filter(in_scope).map(title_and_command);
    let mut suites = suites.collect::<Result<Vec<_>>>()?;
    suites.retain(|(title, _)| options.spirv.is_none() || COMPILER_SUITES.contains(title));
    for wanted in &options.suites {
        ensure!(suites.iter().any(|(title, _)| title == wanted), "there is no suite `{wanted}`");
    }
    let common = options.spirv.as_deref().map_or(Ok(Vec::new()), spirv_arguments)?;
    let mut tests = Vec::new();
    for (title, words) in suites {
        if options.suites.is_empty() || options.suites.iter().any(|wanted| wanted == title) {
            tests.extend(suite(folder, (title, words), options.reduction, &common)?);
        }
    }
    let (name, expected) = match options.spirv {
        None => ("cts", include_str!("../expected/cts.txt")),
        Some(_) => (
            "cts-spirv",
            concat!(include_str!("../expected/cts.txt"), include_str!("../expected/cts-spirv.txt")),
        ),
    };
    Ok(TestPlan { name, tests, expected, timeout_seconds: 3600 })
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
        let offline = "Subtest a tests is not supported in offline compiler path!\nPASSED test.\n";
        assert_eq!(judge(true, offline), Outcome::Skip);
        assert_eq!(judge(true, "a...\na passed\nPASSED test.\n"), Outcome::Pass);
        assert_eq!(judge(true, "a...\n"), Outcome::Fail);
    }

    #[test]
    fn a_test_that_understood_no_name_does_not_count_as_passed() {
        let output = "a...\nUnable to parse function name a.\na passed\nPASSED test.\n";
        assert_eq!(judge(true, output), Outcome::Fail);
    }
}
