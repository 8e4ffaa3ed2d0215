//! The folder of `FERROCL_RUNNING`, from which `ferrocl run` learns which kernels a process died in.
//!
//! Each process that launches a kernel maps a file of its own there, so the file is up to date
//! however the process ends. It is a list of records: a count and the length of a name, of four
//! bytes each, and the name. The first has the program's name, and counts its calls of `exit`. Each
//! of the others counts the running launches of a kernel. The mapping holds a lock on the file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap};

use crate::fork::PerProcess;
use crate::sync::Mutex;
use crate::{log, settings};

/// Kernels whose names come after this many bytes of others are not followed.
const MAPPED_BYTES: usize = 4 << 20;

/// Counts are a cache line apart.
const RECORD_ALIGN: usize = 64;

/// This process's file.
struct Table {
    path: PathBuf,
    /// The address of the mapping, which lasts as long as the process.
    start: usize,
    end: usize,
    counts: FxHashMap<String, &'static AtomicU32>,
}

static TABLE: PerProcess<Mutex<Option<Table>>> = PerProcess::new();
static EXITS: PerProcess<&'static AtomicU32> = PerProcess::new();

extern "C" fn note_exit() {
    EXITS.get().inspect(|exits| _ = exits.fetch_add(1, Relaxed));
}

impl Table {
    fn create(folder: &Path) -> io::Result<Self> {
        // An id may come again, after `exec` or in another container.
        let mut paths = (0..).map(|n| folder.join(format!("{}-{n}", std::process::id())));
        let (file, path) = loop {
            let path = paths.next().expect("the numbers have no end");
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => break (file?, path),
            }
        };
        file.lock()?;
        // SAFETY: the mapping is new, and only the parts that the file has are ever touched.
        let start = unsafe {
            let access = ProtFlags::READ | ProtFlags::WRITE;
            let start =
                mmap(std::ptr::null_mut(), MAPPED_BYTES, access, MapFlags::SHARED, &file, 0)?;
            // A child would hold the lock after this process has died.
            madvise(start, MAPPED_BYTES, Advice::LinuxDontFork)?;
            start.expose_provenance()
        };
        let mut table = Self { path, start, end: 0, counts: FxHashMap::default() };
        let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
        let exits = table.append(&program.file_name().unwrap_or_default().to_string_lossy())?;
        EXITS.get_or_init(|| exits);
        // SAFETY: the handler only touches an atomic, and the library is never unloaded.
        unsafe { libc::atexit(note_exit) };
        Ok(table)
    }

    fn append(&mut self, name: &str) -> io::Result<&'static AtomicU32> {
        let mut record = [&[0; 4], &(name.len() as u32).to_le_bytes(), name.as_bytes()].concat();
        record.resize(record.len().next_multiple_of(RECORD_ALIGN), 0);
        // After a failed write, the length of the file is not known.
        let offset = std::mem::replace(&mut self.end, MAPPED_BYTES);
        if offset + record.len() > MAPPED_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // The file is opened anew each time, as the application may close what it did not open.
        OpenOptions::new().append(true).open(&self.path)?.write_all(&record)?;
        self.end = offset + record.len();
        // SAFETY: the word is aligned, within the file and its mapping, and only used as an atomic.
        Ok(unsafe {
            AtomicU32::from_ptr(std::ptr::with_exposed_provenance_mut(self.start + offset))
        })
    }
}

fn count_of(folder: &Path, kernel: &str) -> io::Result<&'static AtomicU32> {
    let mut table = TABLE.get_or_init(Mutex::default).lock();
    let table = match &mut *table {
        Some(table) => table,
        empty => empty.insert(Table::create(folder)?),
    };
    if !table.counts.contains_key(kernel) {
        let count = table.append(kernel)?;
        table.counts.insert(kernel.into(), count);
    }
    Ok(table.counts[kernel])
}

/// Where the launches of one kernel are counted.
#[derive(Default)]
pub struct Counter(PerProcess<Option<&'static AtomicU32>>);

/// Counts a launch as running until it is dropped.
pub struct Running(&'static AtomicU32);

impl Counter {
    /// Gives nothing unless the setting asks for the counts.
    #[inline]
    pub fn start(&self, kernel: &str) -> Option<Running> {
        let folder = settings::get().running.as_ref()?;
        let complain = |error: &io::Error| log!("cannot write to {}: {error}", folder.display());
        let count = (*self.0.get_or_init(|| count_of(folder, kernel).inspect_err(complain).ok()))?;
        count.fetch_add(1, Relaxed);
        Some(Running(count))
    }
}

impl Drop for Running {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// A process that ended while kernels were running.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interrupted {
    pub process: u32,
    pub program: String,
    /// Whether it had called `exit`. It may still have crashed after that.
    pub was_exiting: bool,
    pub kernels: Vec<String>,
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = (u32, String)> {
    std::iter::from_fn(move || {
        let (count, rest) = bytes.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let name = rest.get(..u32::from_le_bytes(*length) as usize)?;
        bytes = bytes.get((8 + name.len()).next_multiple_of(RECORD_ALIGN)..)?;
        Some((u32::from_ne_bytes(*count), String::from_utf8_lossy(name).into_owned()))
    })
}

/// Reads a process's file, unless the process is still alive or had no kernel running.
fn read(path: &Path) -> Option<Interrupted> {
    let process = path.file_name()?.to_str()?.split('-').next()?.parse().ok()?;
    File::open(path).ok()?.try_lock_shared().ok()?;
    let bytes = fs::read(path).ok()?;
    let mut records = records(&bytes);
    let (exits, program) = records.next()?;
    let kernels = Vec::from_iter(records.filter(|&(count, _)| count > 0).map(|(_, name)| name));
    (!kernels.is_empty()).then_some(Interrupted {
        process,
        program,
        was_exiting: exits > 0,
        kernels,
    })
}

pub fn interrupted(folder: &Path) -> Vec<Interrupted> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut all: Vec<_> = files.filter_map(|file| read(&file.path())).collect();
    all.sort();
    all
}
