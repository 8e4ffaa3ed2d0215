//! Runs passes over IR files and compares the output.
//!
//! A file starts with directives such as `; passes: first second`. Its input follows, then a line
//! `; expect`, then the output that the passes must give. With `UPDATE_EXPECTED=1` the runner
//! rewrites that last part.
#![forbid(unsafe_code)]

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use ferrocl_ir::{Module, parse};

const SEPARATOR: &str = "; expect\n";

/// What a test gives for a file: the output, or why there is none.
pub type Outcome = Result<String, Box<dyn Error>>;

/// One file.
pub struct Case {
    pub path: PathBuf,
    input: String,
    expected: String,
}

impl Case {
    /// The words of the lines that start with `; KEY:`.
    pub fn directive(&self, key: &str) -> Vec<&str> {
        let prefix = format!("; {key}:");
        let lines = self.input.lines().filter_map(|line| line.strip_prefix(&prefix));
        lines.flat_map(str::split_whitespace).collect()
    }

    pub fn module(&self) -> Result<Module, Box<dyn Error>> {
        Ok(parse(&self.input)?)
    }

    fn check(&self, output: impl Fn(&Self) -> Outcome) -> Result<(), Box<dyn Error>> {
        if self.directive("passes").is_empty() {
            return Err("there is no line `; passes:`".into());
        }
        let actual = output(self)?;
        if actual.is_empty() {
            return Err("there is no output to compare".into());
        }
        if actual == self.expected {
            return Ok(());
        }
        if is_updating() {
            return Ok(fs::write(&self.path, [&self.input, SEPARATOR, &actual].concat())?);
        }
        Err(difference(&self.expected, &actual).into())
    }
}

/// Reads every `.ir` file in a folder and in the folders below it.
pub fn cases(folder: &Path) -> Vec<Case> {
    let entries = fs::read_dir(folder).expect("the folder of tests is readable");
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let mut found = Vec::new();
    for path in paths {
        if path.is_dir() {
            found.extend(cases(&path));
        } else if path.extension().is_some_and(|extension| extension == "ir") {
            let text = fs::read_to_string(&path).expect("a test is readable text");
            let (input, expected) = text.split_once(SEPARATOR).unwrap_or((&text, ""));
            found.push(Case { path, input: input.into(), expected: expected.into() });
        }
    }
    found
}

/// Compares the output for each of a folder's [`cases`], and panics with all the failures.
pub fn run(folder: impl AsRef<Path>, output: impl Fn(&Case) -> Outcome) {
    let cases = cases(folder.as_ref());
    assert!(!cases.is_empty(), "the folder holds no tests");
    let failure =
        |case: &Case| Some(format!("{}: {}", case.path.display(), case.check(&output).err()?));
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// Panics unless a file holds this text. With `UPDATE_EXPECTED=1` it writes the file instead.
pub fn compare(path: impl AsRef<Path>, actual: &str) {
    let path = path.as_ref();
    if is_updating() {
        return fs::write(path, actual).expect("the expected text is writable");
    }
    let expected = fs::read_to_string(path).expect("the expected text is readable");
    assert!(actual == expected, "{}: {}", path.display(), difference(&expected, actual));
}

fn is_updating() -> bool {
    std::env::var_os("UPDATE_EXPECTED").is_some_and(|value| value == "1")
}

fn difference(expected: &str, actual: &str) -> String {
    let patch = diffy::create_patch(expected, actual);
    format!("the output has changed. If that is right, run again with UPDATE_EXPECTED=1.\n{patch}")
}
