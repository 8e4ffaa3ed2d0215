//! OpenCL C to IR: the call of the front end, and its entry in the cache.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use ferrocl_ir::Module;
use ferrocl_protocol::{CompileRequest, Compiled};
use ferrocl_system::log;
use serde::{Deserialize, Serialize};

use crate::cache::Digest;
use crate::config::Compiler;
use crate::options::CompileOptions;
use crate::sources;
use crate::unit::{digest_of, text_of};

/// What build logs call the text that a program was made from, unless `-s` names it.
pub const SOURCE_NAME: &str = "<source>";

/// An embedded header: the name that includes it, and its text.
pub type Header = (String, Vec<u8>);

/// The front end's result for a source, and the state of the file system that it rests on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Translation {
    pub module: Arc<Module>,
    pub digest: Digest,
    pub log: String,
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
    pub fn of(
        compiler: &Compiler,
        source: &[u8],
        headers: Vec<Header>,
        options: &CompileOptions,
    ) -> Result<Self, String> {
        let (config, name) = (compiler.config(), &options.source_name);
        let mut arguments = options.front_end_arguments(&config.profile);
        // Checks, coverage and debuggers need the program as it is written, and show its text.
        let is_debugged = options.debug || config.debug;
        let kept_headers =
            (is_debugged || config.instrumentation.is_some()).then(|| headers.clone());
        arguments.extend(is_debugged.then(|| "-debug-info-kind=standalone".into()));
        arguments.extend(kept_headers.as_ref().map(|_| "-disable-llvm-passes".into()));
        let drops_unused = options.is_whole_program && kept_headers.is_none();
        arguments.extend(drops_unused.then(|| "-fwhole-program".into()));
        let key = compiler
            .key("translation", &(blake3::hash(source).as_bytes(), &headers, &arguments, name));
        let directory = std::env::current_dir().ok().map(OsString::from);
        if let Some(found) = compiler.cache.load(key).filter(|it: &Self| it.is_current(&directory))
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
            ferrocl_protocol::compile(request).map_err(|error| format!("error: {error}\n"))?;
        let log = log.replace(SOURCE_NAME, name.as_deref().unwrap_or(SOURCE_NAME));
        let Some(mut module) = module else { return Err(log) };
        if let Some(headers) = &kept_headers {
            let embedded = headers.iter().map(|(name, text)| (Path::new(name), &text[..]));
            let read = includes.iter().map(|(path, text)| (Path::new(path), &text[..]));
            let own = (Path::new(SOURCE_NAME), source);
            sources::attach(&mut module, [own].into_iter().chain(embedded).chain(read));
        }
        if let Some(name) = name {
            sources::rename(&mut module, SOURCE_NAME, name);
        }
        let read =
            includes.into_iter().map(|(path, text)| (path, Some(blake3::hash(&text).into())));
        let files = read.chain(missing.into_iter().map(|path| (path, None))).collect();
        let digest = digest_of(&text_of(&module));
        let translation = Self { module: Arc::new(module), digest, log, files, directory };
        if !uses_time {
            compiler.cache.store(key, &translation);
        }
        Ok(translation)
    }
}
