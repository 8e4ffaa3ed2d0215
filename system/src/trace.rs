//! The timeline of `FERROCL_TRACE`: builds, compilations, launches and transfers.
//!
//! The file has Chrome's trace format, which Perfetto opens: a JSON array that need not be closed,
//! so any number of processes can add to it, and none has to do anything as it ends.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{log, machine, settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Build,
    /// Named after its kernel.
    Compile,
    /// Named after its kernel.
    Launch,
    Memory,
}

/// What is known about an event besides its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Why a compilation gave no code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Of the code that ran last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub global_size: Option<[u64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_size: Option<[u64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
}

/// Something that took time, under the format's names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub name: String,
    #[serde(rename = "cat")]
    pub category: Category,
    /// Always `X`, for an event that has a duration.
    #[serde(rename = "ph")]
    phase: char,
    #[serde(rename = "ts")]
    pub start_microseconds: f64,
    #[serde(rename = "dur")]
    pub microseconds: f64,
    #[serde(rename = "pid")]
    process: u32,
    #[serde(rename = "tid")]
    thread: i32,
    #[serde(rename = "args")]
    pub details: Details,
}

/// An event that is under way. It ends, and is written, on drop.
pub struct Span(Option<Box<Event>>);

/// Microseconds on a clock that all processes share.
fn now() -> f64 {
    machine::now() as f64 / 1e3
}

/// Starts an event, if a trace is wanted.
#[inline]
pub fn span(category: Category, name: impl FnOnce() -> String) -> Span {
    Span(settings::get().trace.is_some().then(|| Event::start(category, name())))
}

impl Event {
    #[cold]
    fn start(category: Category, name: String) -> Box<Self> {
        let (process, thread) = (std::process::id(), rustix::thread::gettid().as_raw_pid());
        let (details, start_microseconds) = (Details::default(), now());
        Box::new(Self {
            name: crate::symbols::readable(&name).into_owned(),
            category,
            phase: 'X',
            start_microseconds,
            microseconds: 0.0,
            process,
            thread,
            details,
        })
    }

    #[cold]
    fn finish(&mut self) {
        self.microseconds = ((now() - self.start_microseconds) * 1e3).round() / 1e3;
        if let Some(path) = &settings::get().trace
            && let Err(error) = self.append_to(path)
        {
            log!("cannot write to the trace {}: {error}", path.display());
        }
    }

    /// The file is opened anew each time, as the application may close what it did not open.
    fn append_to(&self, path: &Path) -> io::Result<()> {
        let line = serde_json::to_string(self)?;
        let mut file = OpenOptions::new().append(true).create(true).open(path)?;
        if file.metadata()?.len() != 0 {
            return file.write_all(format!("{line},\n").as_bytes());
        }
        file.lock()?;
        let opening = if file.metadata()?.len() == 0 { "[\n" } else { "" };
        file.write_all(format!("{opening}{line},\n").as_bytes()).and(file.unlock())
    }

    /// The event in a line of the file, if it has one.
    pub fn parse(line: &str) -> Option<Self> {
        serde_json::from_str(line.strip_suffix(',')?).ok()
    }
}

impl Span {
    /// Adds details, if a trace is wanted.
    #[inline]
    pub fn with(mut self, describe: impl FnOnce(&mut Details)) -> Self {
        if let Some(event) = &mut self.0 {
            describe(&mut event.details);
        }
        self
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some(event) = &mut self.0 {
            event.finish();
        }
    }
}
