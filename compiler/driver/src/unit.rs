//! Units: the IR of a whole program, as compiling and linking make it.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use ferrocl_helper::{CompileRequest, Compiled};
use ferrocl_ir::Module;
use ferrocl_spirv::Specialisations;
use serde::{Deserialize, Serialize};

use crate::cache::{self, Digest, Key};
use crate::trace::{self, Category};
use crate::{CompileOptions, check, limits, log, process, profile, settings};

/// An embedded header: the name that includes it, and its text.
pub type Header = (String, Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Object,
    Library,
    Executable,
}

/// What a program binary holds. Clones share the module.
#[derive(Clone, Debug)]
pub struct Unit {
    pub(crate) kind: UnitKind,
    pub(crate) module: Arc<Module>,
    /// Whether the relaxed forms of the math functions may be used.
    pub(crate) relaxed_math: bool,
    /// Equal digests mean equal modules.
    pub(crate) digest: Digest,
}

/// The outcome of a step that writes a build log. With no product, the log says why.
#[derive(Debug)]
pub struct Built<T> {
    pub product: Option<T>,
    pub log: String,
}

impl<T> Built<T> {
    pub fn success(product: T) -> Self {
        Self { product: Some(product), log: String::new() }
    }

    pub(crate) fn failure(reason: impl std::fmt::Display) -> Self {
        Self { product: None, log: format!("error: {reason}\n") }
    }

    /// Takes the product through another step, and keeps both logs.
    pub fn and_then<U>(self, step: impl FnOnce(T) -> Built<U>) -> Built<U> {
        let next = self.product.map_or(Built { product: None, log: String::new() }, step);
        Built { product: next.product, log: self.log + &next.log }
    }
}

/// The front end's result for a source, and the state of the file system that it rests on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Translation {
    module: Arc<Module>,
    digest: Digest,
    log: String,
    /// Each file that was read, with the digest of its text, and each path that was missing.
    files: Vec<(OsString, Option<Digest>)>,
    directory: Option<OsString>,
}

impl Translation {
    fn is_current(&self, directory: &Option<OsString>) -> bool {
        let is_unchanged = |(path, expected): &(OsString, Option<Digest>)| {
            let path = Path::new(directory.as_deref().unwrap_or_default()).join(path);
            let digest = || std::fs::read(&path).ok().map(|text| blake3::hash(&text).into());
            // What was missing may be a folder, and anything may be in it now.
            if expected.is_some() {
                path.is_file() && digest() == *expected
            } else {
                !path.exists()
            }
        };
        self.files.is_empty()
            || (self.directory == *directory && self.files.iter().all(is_unchanged))
    }

    /// The translation from the cache, or else from the helper. The error is the build log.
    fn of(source: &[u8], headers: Vec<Header>, mut arguments: Vec<String>) -> Result<Self, String> {
        // Checks and coverage need the program as it is written, and reports show its text.
        let kept_headers = settings::instrumentation().map(|_| headers.clone());
        arguments.extend(kept_headers.as_ref().map(|_| "-disable-llvm-passes".into()));
        let key = Key::new("translation", &(blake3::hash(source).as_bytes(), &headers, &arguments));
        let directory = std::env::current_dir().ok().map(OsString::from);
        if let Some(found) = cache::shared().load(key).filter(|it: &Self| it.is_current(&directory))
        {
            log!("a program's source is in the cache");
            return Ok(found);
        }
        let request = CompileRequest {
            source: source.to_vec(),
            arguments,
            headers,
            directory: directory.clone(),
        };
        let Compiled { module, log, includes, missing, uses_time } =
            ferrocl_helper::compile(request).map_err(|error| format!("error: {error}\n"))?;
        let Some(mut module) = module else { return Err(log) };
        if let Some(headers) = &kept_headers {
            let embedded = headers.iter().map(|(name, text)| (Path::new(name), &text[..]));
            let read = includes.iter().map(|(path, text)| (Path::new(path), &text[..]));
            let own = (Path::new("<source>"), source);
            ferrocl_monitor::sources::attach(
                &mut module,
                [own].into_iter().chain(embedded).chain(read),
            );
        }
        let read =
            includes.into_iter().map(|(path, text)| (path, Some(blake3::hash(&text).into())));
        let files = read.chain(missing.into_iter().map(|path| (path, None))).collect();
        let digest = cache::digest(&module);
        let translation = Self { module: Arc::new(module), digest, log, files, directory };
        if !uses_time {
            cache::shared().store(key, &translation);
        }
        Ok(translation)
    }
}

/// Drops the blocks that cannot run. The verifier passes over them, and later stages do not.
pub(crate) fn verified_part(mut module: Module) -> Module {
    module
        .functions
        .values_mut()
        .for_each(|it| drop(ferrocl_passes::remove_unreachable_blocks(it)));
    module
}

impl Unit {
    fn new(kind: UnitKind, module: Module, relaxed_math: bool) -> Self {
        Self { kind, digest: cache::digest(&module), module: Arc::new(module), relaxed_math }
    }

    pub fn kind(&self) -> UnitKind {
        self.kind
    }

    fn refuse_large(input: &[u8]) -> Option<Built<Self>> {
        let limit = limits::MAX_PROGRAM_BYTES;
        (input.len() as u64 > limit)
            .then(|| Built::failure(format_args!("the program is over the limit of {limit} bytes")))
    }

    /// Compiles OpenCL C to an object.
    pub fn compile(source: &[u8], headers: Vec<Header>, options: &CompileOptions) -> Built<Self> {
        if let Some(refusal) = Self::refuse_large(source) {
            return refusal;
        }
        if let Some(refusal) = options.refusal(profile::get()) {
            return Built::failure(refusal);
        }
        let _span = trace::span(Category::Build, || "OpenCL C".into());
        match Translation::of(source, headers, options.front_end_arguments(profile::get())) {
            Ok(Translation { module, digest, log, .. }) => {
                let (kind, relaxed_math) = (UnitKind::Object, options.relaxed_math);
                Built { product: Some(Self { kind, module, relaxed_math, digest }), log }
            }
            Err(log) => Built { product: None, log },
        }
    }

    /// Reads a SPIR-V module as an object.
    pub fn import(
        bytes: &[u8],
        constants: &Specialisations,
        options: &CompileOptions,
    ) -> Built<Self> {
        if let Some(refusal) = Self::refuse_large(bytes) {
            return refusal;
        }
        let imitated = Some(profile::get()).filter(|profile| profile.imitates());
        if let Some(refusal) = imitated.and_then(|it| profile::spirv::refusal(it, bytes)) {
            return Built::failure(refusal);
        }
        let _span = trace::span(Category::Build, || "SPIR-V".into());
        match process::on_large_stack(|| ferrocl_spirv::import(bytes, constants)) {
            Ok(mut module) => {
                for kernel in &mut module.kernels {
                    kernel.uniform_groups |= options.uniform_groups;
                }
                Built::success(Self::new(
                    UnitKind::Object,
                    verified_part(module),
                    options.relaxed_math,
                ))
            }
            Err(error) => Built::failure(error),
        }
    }

    /// Links objects and libraries into a library.
    pub fn link(inputs: &[Self]) -> Built<Self> {
        let modules = inputs.iter().map(|input| Module::clone(&input.module)).collect();
        let mut module = match process::on_large_stack(|| ferrocl_passes::link(modules)) {
            Ok(module) => module,
            Err(error) => return Built::failure(error),
        };
        let relaxed_math = inputs.iter().all(|input| input.relaxed_math);
        // Code that was compiled for uniform groups may be called from any kernel.
        if module.kernels.iter().any(|kernel| kernel.uniform_groups) {
            module.kernels.iter_mut().for_each(|kernel| kernel.uniform_groups = true);
        }
        Built::success(Self::new(UnitKind::Library, module, relaxed_math))
    }

    /// The executable that this unit makes by itself.
    pub(crate) fn complete(self) -> Built<Self> {
        let log = check::faults(&self.module, profile::get());
        Built {
            product: log.is_empty().then_some(Self { kind: UnitKind::Executable, ..self }),
            log,
        }
    }
}
