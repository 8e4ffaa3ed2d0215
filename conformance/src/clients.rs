//! Packaged programs and libraries that use OpenCL, each run through its own tests.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::command;
use crate::results::Outcome;
use crate::runner::{Judge, Test, TestPlan};

/// The drivers that we wrote for clients with no tests in their package.
const DRIVERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients");

/// A test belongs to the quick part if its name starts with one of these.
const QUICK: [&str; 8] = [
    "clinfo",
    "clfft",
    "erlang",
    "opencv",
    "pyopencl/arrays",
    "libgpuarray/test_basic",
    "clblast/xdotc",
    "clblast/xgemv",
];

const FFT_RUNS: [&str; 5] = [
    "-x 1024",
    "-x 64 -y 64",
    "-x 1000 --double",
    "-x 16 -y 16 -z 16 --inv",
    "-x 4096 -o --inLayout 5 --outLayout 3",
];

const ERLANG_EXAMPLES: [&str; 4] = ["cl_bandwidth", "cl_map", "cl_mul", "cl_square_float"];

/// The other files of libgpuarray's tests need CUDA or no device.
const GPUARRAY_TESTS: [&str; 6] = [
    "test_basic",
    "test_blas",
    "test_elemwise",
    "test_gpu_ndarray",
    "test_operations",
    "test_reduction",
];

/// CLBlast uploads the batched routines' factors as `half`, and its kernels read them as `float`.
/// Every case of the third fails on Intel's runtime too.
const BROKEN_ROUTINES: [&str; 3] = ["'HAXPYBATCHED'", "'HGEMMBATCHED'", "'iHAMAX'"];

fn by_exit_code(success: bool, _: &str) -> Outcome {
    Outcome::passed_if(success)
}

/// These programs print a failure and go on.
fn by_text(success: bool, output: &str, needed: &str, failures: &[&str]) -> Outcome {
    Outcome::passed_if(
        success && output.contains(needed) && !failures.iter().any(|text| output.contains(text)),
    )
}

/// A test program has a section for each precision.
fn judge_clblast(success: bool, output: &str) -> Outcome {
    let sections: Vec<&str> = output.split("* Starting tests for the ").skip(1).collect();
    let is_broken = |section: &str| BROKEN_ROUTINES.iter().any(|name| section.contains(name));
    let passed = |section: &&str| {
        section.contains(if is_broken(section) { "test(s) failed" } else { " 0 test(s) failed" })
    };
    Outcome::passed_if(
        (success || is_broken(output)) && !sections.is_empty() && sections.iter().all(passed),
    )
}

/// PyOpenCL's `test_get_info` ends by reading an attribute that its own `Image` class lacks.
fn judge_pyopencl(success: bool, output: &str) -> Outcome {
    let summary = output.lines().next_back().unwrap_or_default();
    let is_own_fault = summary.starts_with("1 failed, ")
        && !summary.contains("error")
        && output.contains("AttributeError: 'Image' object has no attribute 'image'");
    Outcome::passed_if(success || is_own_fault)
}

fn pytest(variables: &[&str], python: &Path, arguments: Vec<OsString>) -> Vec<OsString> {
    let pytest = command![
        "PYTHONDONTWRITEBYTECODE=1",
        python,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider"
    ];
    variables.iter().map(Into::into).chain(pytest).chain(arguments).collect()
}

/// The files of a folder whose names start with `prefix`, each with the rest of its stem.
fn files(folder: &Path, prefix: &str, provider: &str) -> Result<Vec<(String, PathBuf)>> {
    let named =
        |path: PathBuf| Some((path.file_stem()?.to_str()?.strip_prefix(prefix)?.into(), path));
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter_map(|entry| named(entry.path())).collect();
    ensure!(!files.is_empty(), "no {prefix}* in {}; it comes from {provider}", folder.display());
    files.sort();
    Ok(files)
}

pub fn plan(quick: bool, venv: &Path) -> Result<TestPlan> {
    let (python, drivers) = (venv.join("bin/python"), Path::new(DRIVERS));
    python.metadata().with_context(|| format!("no {}", python.display()))?;
    let mut tests = Vec::new();
    let mut add = |name: String, command, judge: Judge| tests.push(Test { name, command, judge });

    add("clinfo".into(), command!["clinfo"], |success, output| {
        by_text(success, output, "Device Name", &[": error ", "size mismatch"])
    });
    add("clpeak".into(), command!["clpeak"], |success, output| {
        by_text(success, output, "Kernel launch latency", &["Tests skipped", "Build Log"])
    });
    for run in FFT_RUNS {
        let command =
            ["clFFT-client", "-c"].into_iter().chain(run.split(' ')).map(Into::into).collect();
        add(format!("clfft/{run}"), command, |success, output| {
            by_text(success, output, "PASS", &["FAIL"])
        });
    }
    for example in ERLANG_EXAMPLES {
        add(
            format!("erlang/{example}"),
            command!["escript", drivers.join("example.escript"), example],
            by_exit_code,
        );
    }
    for file in GPUARRAY_TESTS {
        // Debian's module is not visible to another Python.
        let arguments = command!["--pyargs", format!("pygpu.tests.{file}")];
        let command = pytest(&["DEVICE=opencl0:0"], Path::new("/usr/bin/python3"), arguments);
        add(format!("libgpuarray/{file}"), command, by_exit_code);
    }
    for (routine, program) in
        files(Path::new("/usr/bin"), "clblast_test_", "Debian's clblast-tests")?
    {
        add(format!("clblast/{routine}"), command![program, "-q"], judge_clblast);
    }
    add(
        "opencv/umat".into(),
        pytest(&[], &python, command![drivers.join("test_opencv.py")]),
        by_exit_code,
    );
    let mut pyopencl = vec![("arrays".into(), drivers.join("test_pyopencl.py"))];
    if !quick {
        pyopencl.extend(files(&venv.join("pyopencl-source/test"), "test_", "scripts/conformance")?);
    }
    for (name, file) in pyopencl {
        add(
            format!("pyopencl/{name}"),
            pytest(&["PYOPENCL_TEST=0:0"], &python, command![file]),
            judge_pyopencl,
        );
    }

    tests.retain(|test| !quick || QUICK.iter().any(|start| test.name.starts_with(start)));
    let expected = include_str!("../expected/clients.txt");
    Ok(TestPlan {
        name: "clients",
        tests,
        expected,
        timeout_seconds: if quick { 300 } else { 3600 },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fault_of_pyopencl_excuses_no_other() {
        let fault = "AttributeError: 'Image' object has no attribute 'image'";
        let outputs =
            [format!("{fault}\n1 failed, 9 passed"), format!("{fault}\n2 failed, 8 passed")];
        assert_eq!(outputs.map(|it| judge_pyopencl(false, &it)), [Outcome::Pass, Outcome::Fail]);
        assert_eq!(judge_pyopencl(false, "1 failed, 9 passed"), Outcome::Fail);
    }

    #[test]
    fn a_broken_clblast_routine_excuses_no_other() {
        let judge = |single_failures: u32| {
            let section = |name, failures| {
                format!("* Starting tests for the '{name}'\n {failures} test(s) failed\n")
            };
            judge_clblast(
                false,
                &(section("SAXPYBATCHED", single_failures) + &section("HAXPYBATCHED", 36)),
            )
        };
        assert_eq!([0, 10].map(judge), [Outcome::Pass, Outcome::Fail]);
    }
}
