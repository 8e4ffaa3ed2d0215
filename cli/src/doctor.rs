//! `ferrocl doctor`: looks at each thing that a program needs on its way to a result.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use ferrocl_client::Device;
use ferrocl_compiler::cache;
use ferrocl_device::profile::Profile;
use ferrocl_protocol::CompileRequest;
use ferrocl_system::cpu::Cpu;
use ferrocl_system::settings::{Complaint, Settings};

use crate::installation;
use crate::terminal::{self, BAD, DOUBTFUL, GOOD};

const VENDORS: &str = "/etc/OpenCL/vendors";
const REINSTALL: &str = "Install Ferrocl again, with scripts/install or its package";

const SOURCE: &str =
    "kernel void squares(global uint *x) { uint i = get_global_id(0); x[i] = i * i; }";

#[derive(clap::Args)]
pub struct Options {
    /// Runs the trial kernel in this process, which may crash
    #[arg(long, hide = true)]
    trial: bool,
}

/// What was found, and for all but the first kind what to do about it.
enum Finding {
    Good(String),
    /// Programs work under `ferrocl run`, though maybe not as meant.
    Doubtful(String, String),
    Bad(String, String),
}

use Finding::{Bad, Doubtful, Good};

/// A path as one word of a command.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}

fn processor(settings: &Settings) -> Finding {
    match Cpu::detect(settings.isa_cap) {
        Ok(cpu) => {
            let threads = settings.threads.or(std::thread::available_parallelism().ok());
            let threads = terminal::count(threads.map_or(1, usize::from), ["thread", "threads"]);
            Good(format!("{}, {threads}", cpu.level()))
        }
        Err(error) => {
            Bad(error.to_string(), "In a virtual machine, pass the host's CPU through".into())
        }
    }
}

fn library() -> Finding {
    match installation::library() {
        Ok(path) => Good(path.display().to_string()),
        Err(error) => Bad(error.to_string(), REINSTALL.into()),
    }
}

fn loader() -> Finding {
    match installation::loader() {
        Ok(name) => Good(name.into()),
        Err(_) if installation::stand_in_for_loader().is_some() => {
            Good("the system has none, so `ferrocl run` supplies one".into())
        }
        Err(error) => Bad(
            format!("{error:#}"),
            "Install an ICD loader: apt-get install ocl-icd-libopencl1".into(),
        ),
    }
}

/// The libraries that a loader finds at `place`, which is a folder, an `.icd` file or a library,
/// each with the file that names it.
fn registered(place: &Path) -> Vec<(PathBuf, PathBuf)> {
    let is_list = |path: &Path| path.extension().is_some_and(|it| it == "icd");
    let files: Vec<_> = match fs::read_dir(place) {
        Ok(entries) => {
            entries.flatten().map(|entry| entry.path()).filter(|it| is_list(it)).collect()
        }
        Err(_) if is_list(place) => vec![place.to_owned(), Path::new(VENDORS).join(place)],
        Err(_) => return vec![(place.to_owned(), place.to_owned())],
    };
    let read = |file: PathBuf| Some((PathBuf::from(fs::read_to_string(&file).ok()?.trim()), file));
    files.into_iter().filter_map(read).collect()
}

fn registration() -> Finding {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
    let chosen =
        ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find(|it| variable(it).is_some());
    if let (None, Some((file, reader))) = (chosen, installation::registration_in_environment()) {
        return Good(format!("for {reader}: {}", file.display()));
    }
    let place = chosen.and_then(variable).map_or(VENDORS.into(), PathBuf::from);
    let mut ours = registered(&place);
    ours.retain(|(library, _)| library.file_name().is_some_and(|name| name == "libferrocl.so"));
    let own = installation::library().unwrap_or_default();
    let register = |file: &Path| format!("As root: echo {} > {}", quoted(&own), quoted(file));
    if let Some((_, file)) =
        ours.iter().find(|it| it.0.canonicalize().is_ok_and(|path| path == own))
    {
        return Good(
            chosen.map_or(String::new(), |name| format!("by {name}: ")) + &file.to_string_lossy(),
        );
    }
    match (ours.first(), chosen) {
        (Some((library, file)), _) if file != library => {
            let found = format!("{} names {}", file.display(), library.display());
            match library.exists() {
                true => Doubtful(found + ", which is another copy of Ferrocl", register(file)),
                false => Bad(found + ", which does not exist", register(file)),
            }
        }
        (_, Some(name)) => Doubtful(
            format!("{name}={} hides this device", place.display()),
            format!("Unset {name}, or start programs with `ferrocl run`"),
        ),
        (_, None) => Doubtful(
            format!("not in {VENDORS}, so only programs under `ferrocl run` see the device"),
            register(&Path::new(VENDORS).join("ferrocl.icd")),
        ),
    }
}

fn helper() -> Finding {
    let request = CompileRequest { source: SOURCE.into(), ..CompileRequest::default() };
    match ferrocl_protocol::compile(request) {
        Ok(compiled) if compiled.module.is_some() => Good("ferrocl-llvm compiles OpenCL C".into()),
        Ok(compiled) => Bad(compiled.log, REINSTALL.into()),
        Err(error) => Bad(error.to_string(), REINSTALL.into()),
    }
}

fn cache(settings: &Settings) -> Finding {
    let Some(folder) = &settings.cache_dir else {
        let advice = "Set FERROCL_CACHE_DIR to a folder of your own";
        return Doubtful("there is none, so every run compiles again".into(), advice.into());
    };
    let name = folder.display();
    let usable = cache::make_private_folder(folder).and_then(|()| tempfile::tempfile_in(folder));
    match usable.and_then(|_| cache::entries(folder)) {
        Ok(entries) => {
            Good(format!("{name}, {}", terminal::count(entries.len(), ["entry", "entries"])))
        }
        Err(error) => Doubtful(
            format!("{name} cannot be used: {error}"),
            format!(
                "Make it yours alone (chown, and chmod 700 {}), or set FERROCL_CACHE_DIR",
                quoted(folder)
            ),
        ),
    }
}

fn variables(settings: &Settings, complaints: &[Complaint]) -> Finding {
    let faults: Vec<_> = complaints.iter().map(|complaint| complaint.text.as_str()).collect();
    match settings.profile.as_deref().map(Profile::load) {
        Some(Err(error)) => {
            Bad(error.to_string(), "Mend the file, or unset FERROCL_PROFILE".into())
        }
        _ if !settings.bad_values.is_empty() => {
            Bad(settings.bad_values.join("\n"), "There is no device until the value is good".into())
        }
        _ if faults.is_empty() => Good("all are understood".into()),
        _ => Doubtful(faults.join("\n"), "`man ferrocl` lists the settings".into()),
    }
}

/// Runs the kernel as an application would, and prints the device's name.
fn trial() -> Result<ExitCode> {
    const ITEMS: u32 = 1024;
    let device = Device::first()?;
    let (name, queue) = (device.name()?, device.queue()?);
    let (kernel, memory) =
        (queue.build(SOURCE, "squares")?, queue.memory(4 * ITEMS as usize, None)?);
    kernel.set_memory(0, &memory)?;
    kernel.enqueue(&[ITEMS as usize], &[])?;
    let expected: Vec<_> = (0..ITEMS).flat_map(|item| (item * item).to_ne_bytes()).collect();
    ensure!(queue.read(&memory)? == expected, "the kernel gave wrong results");
    write!(std::io::stdout(), "{name}")?;
    Ok(ExitCode::SUCCESS)
}

fn kernel(complaints: &[Complaint]) -> Finding {
    let on_tier = |tier| {
        let mut command = Command::new(std::env::current_exe()?);
        let _vendors = installation::confine(command.args(["doctor", "--trial"]))?;
        complaints.iter().for_each(|complaint| _ = command.env_remove(&complaint.variable));
        let output =
            command.envs([("FERROCL_TIER", tier), ("FERROCL_CACHE_DIR", "off")]).output()?;
        let [name, errors] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        ensure!(output.status.success(), "on the tier {tier}, {}\n{errors}", output.status);
        Ok(name.into_owned())
    };
    match on_tier("cranelift").and_then(|_| on_tier("llvm")) {
        Ok(name) => Good(format!("right on both tiers of {name}")),
        Err(error) => {
            Bad(error.to_string(), "Mend what stands above. FERROCL_LOG=1 shows more".into())
        }
    }
}

pub fn main(options: Options) -> Result<ExitCode> {
    if options.trial {
        return trial();
    }
    let (settings, complaints) = Settings::read(std::env::vars_os());
    let checks: [(_, &dyn Fn() -> Finding); _] = [
        ("CPU", &|| processor(&settings)),
        ("library", &library),
        ("loader", &loader),
        ("registration", &registration),
        ("helper", &helper),
        ("cache", &|| cache(&settings)),
        ("settings", &|| variables(&settings, &complaints)),
        ("kernel", &|| kernel(&complaints)),
    ];
    let mut is_broken = false;
    for (subject, check) in checks {
        let finding = check();
        is_broken |= matches!(finding, Bad(..));
        let (mark, style, text) = match finding {
            Good(found) => ("ok", GOOD, found),
            Doubtful(found, advice) => ("warning", DOUBTFUL, format!("{}\n{advice}", found.trim())),
            Bad(found, advice) => ("failed", BAD, format!("{}\n{advice}", found.trim())),
        };
        let text = text.replace('\n', &format!("\n{:22}", ""));
        writeln!(anstream::stdout(), "{style}{mark:8}{style:#}{subject:14}{text}")?;
    }
    Ok(ExitCode::from(u8::from(is_broken)))
}
