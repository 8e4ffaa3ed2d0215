//! The `ferrocl` command, beside the library and the helper of the same build.

mod adoption;
mod compile;
mod crashes;
mod debugging;
mod kernel_client;
mod profiles;
mod run;
mod shaking;
mod upkeep;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use ferrocl_client::Device;
use tempfile::TempDir;

const SOURCE: &str =
    "kernel void ramp(global int *x) { x[get_global_id(0)] = get_global_id(0); } // include\n";

/// A working directory with a cache of its own.
struct Place(TempDir);

struct Outcome {
    code: Option<i32>,
    output: String,
    errors: String,
}

impl Place {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// A shell that finds `ferrocl`, and an OpenCL program in `$CLIENT`.
    fn shell(&self, script: &str) -> Command {
        let folder = PathBuf::from(env!("CARGO_BIN_EXE_ferrocl")).with_file_name("");
        let client =
            format!("{} --exact --nocapture client", std::env::current_exe().unwrap().display());
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(self.path("")).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", folder.display())).env("CLIENT", client);
        command.env("FERROCL_CACHE_DIR", self.path("cache")).env("FERROCL_VERIFY", "1");
        command
    }

    fn run(&self, script: &str) -> Outcome {
        let output = self.shell(script).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            code: output.status.code(),
            output: text(output.stdout),
            errors: text(output.stderr),
        }
    }
}

impl Outcome {
    /// Checks the exit code, and that each of `words` was written to either stream.
    #[track_caller]
    fn is(self, code: i32, words: &[&str]) -> Self {
        let text = format!("{}{}", self.output, self.errors);
        assert!(
            self.code == Some(code) && words.iter().all(|it| text.contains(it)),
            "{:?}: {text}",
            self.code
        );
        self
    }
}

/// Launches a kernel three times. Under `ferrocl run` it is the program that the other tests run,
/// and with `MISUSE` set it makes a mistake and ignores the error.
#[test]
fn client() {
    if std::env::var_os("CLIENT").is_none() {
        Place::new().run("ferrocl run $CLIENT").is(0, &["Ferrocl", "1 passed"]);
        return;
    }
    let device = Device::first().unwrap();
    println!("{}", device.name().unwrap());
    let queue = device.queue().unwrap();
    let (kernel, memory) =
        (queue.build(SOURCE, "ramp").unwrap(), queue.memory(4 << 12, None).unwrap());
    kernel.set_memory(0, &memory).unwrap();
    (0..3).for_each(|_| kernel.enqueue(&[1 << 12], &[64]).unwrap());
    assert_eq!(queue.read(&memory).unwrap()[4..8], 1i32.to_ne_bytes());
    if std::env::var_os("MISUSE").is_some() {
        assert!(kernel.set_memory(7, &memory).is_err());
    }
}
