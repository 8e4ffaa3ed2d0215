//! Runs passes over IR files and compares the output.
//!
//! A file starts with `; passes: first second`. Its input follows, then a line `; expect`, then the
//! module that the passes must give. With `UPDATE_EXPECTED=1` the runner rewrites that last part.
#![forbid(unsafe_code)]

use std::error::Error;
use std::fs;
use std::path::Path;

use ferrocl_ir::{Module, parse, verify};

/// A name that files may use, and what it does.
pub type Pass = (&'static str, fn(&mut Module));

const SEPARATOR: &str = "; expect\n";

/// Runs every `.ir` file of a directory, and panics with all the failures.
pub fn run(directory: impl AsRef<Path>, passes: &[Pass]) {
    let entries = fs::read_dir(directory).expect("the directory of tests is readable");
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ir"));
    paths.sort();
    assert!(!paths.is_empty(), "the directory holds no tests");
    let failure = |path: &Path| Some(format!("{}: {}", path.display(), check(path, passes).err()?));
    let failures: Vec<_> = paths.iter().filter_map(|path| failure(path)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn check(path: &Path, passes: &[Pass]) -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(path)?;
    let (input, expected) = text.split_once(SEPARATOR).unwrap_or((&text, ""));
    let names = input.lines().next().and_then(|line| line.strip_prefix("; passes:"));
    let mut module = parse(input)?;
    for name in names.ok_or("the first line does not list passes")?.split_whitespace() {
        let pass = passes.iter().find(|(known, _)| *known == name);
        pass.ok_or_else(|| format!("there is no pass `{name}`"))?.1(&mut module);
        verify(&module).map_err(|error| format!("after {name}: {error}"))?;
    }
    let actual = module.to_string();
    if actual == expected {
        return Ok(());
    }
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        return Ok(fs::write(path, [input, SEPARATOR, &actual].concat())?);
    }
    let same = actual.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    let line = input.lines().count() + 2 + same;
    Err(format!("the output differs from line {line} on. It is:\n{actual}").into())
}
