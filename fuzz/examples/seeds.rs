//! Writes each parser's seeds to its own folder, within the one that the argument names.

use std::path::PathBuf;
use std::{fs, io};

fn main() -> io::Result<()> {
    let corpus = PathBuf::from(std::env::args_os().nth(1).ok_or(io::Error::other("no folder"))?);
    let cache = tempfile::tempdir()?;
    // SAFETY: there is no other thread.
    unsafe { ferrocl_fuzz::configure(Some(&cache.path().join("cache"))) };
    for parser in ferrocl_fuzz::PARSERS {
        let folder = corpus.join(parser.name);
        fs::create_dir_all(&folder)?;
        for (number, seed) in (parser.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}
