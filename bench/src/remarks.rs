//! Holds the vectoriser's decisions for the suite's kernels to the files in `bench/remarks`.
//!
//! The code is made for fixed instruction sets and never run, so every machine gives the same text.

use std::fmt::Write;
use std::sync::Arc;

use ferrocl_compiler::{CompileOptions, Compiler, Config};
use ferrocl_device::profile::Profile;
use ferrocl_runtime::launch::{Executable, ahead};
use ferrocl_system::cpu::{Cpu, LEVELS, Level};

use crate::kernels::CASES;

fn remarks(level: Level) -> String {
    let cpu = Some(Cpu::least_of(level));
    let config = Config {
        profile: Profile::own(),
        cpu,
        instrumentation: None,
        shake: None,
        verify: true,
        debug: false,
    };
    let (compiler, mut text) = (Arc::new(Compiler::new(config, None)), String::new());
    for class in CASES.chunk_by(|a, b| a.class == b.class) {
        let jobs: Vec<_> = class.iter().map(|case| case.reduced_job()).collect();
        let unit = compiler.compile(jobs[0].source.as_bytes(), vec![], &CompileOptions::default());
        let built = unit.and_then(|unit| Executable::new(&compiler, unit));
        let program = built.product.expect(&built.log);
        for job in jobs {
            let mut kernels = program.kernels().iter();
            let kernel = kernels.find(|it| *it.signature().name == *job.kernel).unwrap();
            let size = |dimension| job.launch.local.get(dimension).map_or(1, |&size| size as u64);
            let local = (!job.launch.local.is_empty()).then(|| [0, 1, 2].map(size));
            let code = ahead::inspect(kernel, local, Default::default()).unwrap();
            let rivals: Vec<_> = code.layout.rivals.iter().map(|rival| rival.packing).collect();
            let (file, name, width) = (class[0].class, job.kernel, code.layout.width);
            writeln!(text, "{file}.cl {name}: width {width}, rivals {rivals:?}").unwrap();
            for remark in code.remarks {
                let line = remark.location.map(|at| format!("line {}: ", at.line));
                writeln!(text, "  {}{}", line.unwrap_or_default(), remark.text).unwrap();
            }
        }
    }
    text
}

#[test]
fn each_level_keeps_its_decisions() {
    std::thread::scope(|scope| {
        for &level in LEVELS {
            let path = format!("{}/remarks/{level}.txt", env!("CARGO_MANIFEST_DIR"));
            scope.spawn(move || ferrocl_filetest::compare(path, &remarks(level)));
        }
    });
}
