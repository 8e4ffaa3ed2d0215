//! `ferrocl compile`: checks a program, fills the cache for it, and shows what the compiler makes.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anstream::ColorChoice;
use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueHint;
use ferrocl_compiler::{Built, CompileOptions, Compiler, SOURCE_NAME};
use ferrocl_device::profile::Profile;
use ferrocl_protocol::Dumps;
use ferrocl_runtime::launch::{Executable, Kernel, ahead};
use ferrocl_system::settings;
use ferrocl_system::symbols::readable;
use ferrocl_vectoriser::SourceLine;

use crate::terminal::{self, ASIDE, BAD, STRONG};

/// Checks or precompiles a file of OpenCL C or SPIR-V
///
/// Warnings and errors go to standard error, and the exit status is 1 if there is an error. The
/// result stays in the cache, where a program that builds the same text with the same options finds it.
#[derive(clap::Args)]
pub struct Options {
    /// The source, or a SPIR-V module
    file: PathBuf,
    /// Writes a program binary, which clCreateProgramWithBinary takes
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Puts LLVM's vectorised code in the cache too, for a launch with this local size
    #[arg(long)]
    precompile: bool,
    /// Shows forms of each kernel on standard output
    #[arg(long, alias = "emit", value_enum, value_delimiter = ',', value_name = "FORMS")]
    show: Vec<Form>,
    /// Compiles this kernel alone
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The local size to compile for [default: the kernel's required size, or 64]
    #[arg(long, value_delimiter = ',', value_name = "X[,Y[,Z]]")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1024))]
    local_size: Vec<u64>,
    /// Compiles for a device: gpu, or a file with the output of `clinfo`
    #[arg(long, value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,
    /// Build options. Those that start with -D, -I, -U, -W, -w, -g, -s, -x or -cl- need no `--` before them
    #[arg(last = true, value_name = "BUILD_OPTION")]
    options: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// The vector width, and what the vectoriser has to say, by source line
    Remarks,
    /// Ferrocl's IR, before and after vectorising
    Ir,
    /// LLVM IR, optimised
    Llvm,
    /// Assembly
    Asm,
}

/// Moves the build options of a `compile` command line behind `--`, since clap cannot read them.
pub fn arrange(arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.get(1).is_none_or(|action| action != "compile") {
        return arguments;
    }
    let (mut own, mut options) = (Vec::new(), Vec::new());
    let mut rest = arguments.into_iter();
    while let Some(word) = rest.next() {
        match word.to_str().unwrap_or_default() {
            "--" => options.extend(rest.by_ref()),
            "-D" | "-I" | "-U" | "-s" | "-x" => {
                options.extend([word].into_iter().chain(rest.next()))
            }
            text if ["-D", "-I", "-U", "-W", "-w", "-g", "-cl-"]
                .iter()
                .any(|it| text.starts_with(it)) =>
            {
                options.push(word);
            }
            _ => own.push(word),
        }
    }
    [own, vec!["--".into()], options].concat()
}

impl Options {
    fn build(&self, compiler: &Arc<Compiler>) -> Result<Built<Executable>> {
        let bytes =
            fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let parse = |words| -> Result<CompileOptions> {
            let mut options = CompileOptions::from_words(words)?;
            options.is_whole_program = true;
            Ok(options)
        };
        let options = parse(self.options.clone())?;
        let is_spirv = ferrocl_compiler::spirv::specialisation_sizes(&bytes).is_ok();
        let unit = if is_spirv || self.file.extension().is_some_and(|it| it == "spv") {
            compiler.import(&bytes, &Default::default(), &options)
        } else {
            // The options are part of the cache's key, and a program gives none of those that are
            // added below. So the cache gets that build too, if it succeeds.
            let plain = compiler.compile(&bytes, Vec::new(), &options);
            let folder = self.file.parent().filter(|folder| !folder.as_os_str().is_empty());
            let beside = folder.map(|folder| format!("-I{}", folder.display()));
            let words = self.options.iter().cloned().chain(beside).collect();
            let mut own = parse(words)?;
            if anstream::stderr().current_choice() != ColorChoice::Never {
                own.colour_the_log();
            }
            // A further folder and colours change only what has failed or has a log.
            let is_settled = own == options || plain.product.is_some() && plain.log.is_empty();
            if is_settled { plain } else { compiler.compile(&bytes, Vec::new(), &own) }
        };
        Ok(unit.and_then(|unit| Executable::new(compiler, unit)))
    }

    /// Makes one kernel's code, and gives what is to be shown of it.
    fn finish(&self, kernel: &Arc<Kernel>) -> Result<String, ferrocl_runtime::launch::LaunchError> {
        let size = |dimension| self.local_size.get(dimension).copied().unwrap_or(1);
        let local = (!self.local_size.is_empty()).then(|| [0, 1, 2].map(size));
        ahead::compile(kernel, local, self.precompile)?;
        if self.show.is_empty() {
            return Ok(String::new());
        }
        let [remarks, ir, llvm, assembly] =
            [Form::Remarks, Form::Ir, Form::Llvm, Form::Asm].map(|form| self.show.contains(&form));
        let optimised = ahead::inspect(kernel, local, Dumps { ir, llvm, assembly })?;
        let mut text = String::new();
        if remarks {
            let (name, width) = (readable(&kernel.signature().name), optimised.layout.width);
            text = self.remark(None, format_args!("kernel '{name}' has vector width {width}"));
            text.extend(
                optimised.remarks.iter().map(|it| self.remark(it.location.as_ref(), &it.text)),
            );
        }
        Ok(text + &optimised.dump)
    }

    /// A remark in the form that clang gives its own.
    fn remark(&self, location: Option<&SourceLine>, text: impl Display) -> String {
        let header = location.map(|it| Path::new(&it.file)).filter(|&it| it != SOURCE_NAME);
        let file = header.unwrap_or(&self.file).display();
        let line = location.map(|it| format!(":{}", it.line)).unwrap_or_default();
        format!(
            "{STRONG}{file}{line}: {STRONG:#}{ASIDE}remark: {ASIDE:#}{STRONG}{text}{STRONG:#}\n"
        )
    }
}

pub fn main(options: Options) -> Result<ExitCode> {
    ensure!(options.local_size.len() <= 3, "a local size has at most three dimensions");
    let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    let overwritten = options.output.as_ref().and_then(identity);
    ensure!(
        overwritten.is_none() || overwritten != identity(&options.file),
        "the output would overwrite {}",
        options.file.display()
    );
    let settings = settings::get();
    let (profile, assumptions) = match options.profile.as_ref().or(settings.profile.as_ref()) {
        Some(choice) => Profile::load(choice)?,
        None => (Profile::own(), Vec::new()),
    };
    for assumption in assumptions {
        settings::write_line(format_args!("FERROCL_PROFILE: {assumption}"));
    }
    let Built { product, log } =
        options.build(&ferrocl_runtime::compiler::configured(settings, profile))?;
    terminal::tell(log.replace(SOURCE_NAME, &options.file.to_string_lossy()));
    let Some(executable) = product else { return Ok(ExitCode::FAILURE) };

    let name = |kernel: &Arc<Kernel>| readable(&kernel.signature().name).into_owned();
    let mut kernels = executable.kernels();
    if let Some(wanted) = &options.kernel {
        let is_wanted = |it: &&Arc<Kernel>| *it.signature().name == **wanted || name(it) == *wanted;
        let found = kernels.iter().find(is_wanted).ok_or_else(|| {
            let all: Vec<_> = kernels.iter().map(name).collect();
            anyhow!("there is no kernel '{wanted}', only {}", all.join(", "))
        })?;
        kernels = std::slice::from_ref(found);
    }
    let mut has_failed = false;
    for kernel in kernels {
        match options.finish(kernel) {
            Ok(text) => write!(anstream::stdout(), "{text}")?,
            Err(error) => {
                let file = options.file.display();
                terminal::tell(format_args!("{file}: {BAD}error:{BAD:#} {error}\n"));
                has_failed = true;
            }
        }
    }
    if let Some(output) = options.output.as_ref().filter(|_| !has_failed) {
        let written = fs::write(output, executable.unit().to_binary());
        written.with_context(|| format!("cannot write to {}", output.display()))?;
    }
    Ok(ExitCode::from(u8::from(has_failed)))
}
