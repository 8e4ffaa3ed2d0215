//! The disk cache: values that survive the process, under keys that cover all they depend on.
//!
//! An entry is a checksum, keyed by the entry's own key, and then the value. It appears by a rename,
//! so no reader sees half of it. Every failure is a miss. Since entries hold machine code, a folder
//! or file that another user could write is not used.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use ferrocl_system::log;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, getrlimit};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The size that the cache is trimmed to.
pub const CAPACITY_BYTES: u64 = 512 << 20;

/// Entries lie in a folder for each first digit of their key, and each is trimmed by itself.
const SHARDS: u64 = 16;

/// What a file takes on disk at the least.
const BLOCK_BYTES: u64 = 4096;

pub type Digest = [u8; blake3::OUT_LEN];

/// The digest of a value's serialised form.
pub fn digest(value: &impl Serialize) -> Digest {
    blake3::hash(&encode(value)).into()
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("our types serialise, and a vector has room")
}

/// The name of an entry for this build of the compiler.
#[derive(Clone, Copy)]
pub struct Key(Digest);

impl Key {
    /// Each `kind` has one type of inputs and one type of value.
    pub fn new(kind: &str, inputs: &impl Serialize) -> Self {
        Self(digest(&(ferrocl_protocol::GREETING, kind, inputs)))
    }

    /// The entry that holds an encoded value.
    pub fn seal(self, value: &[u8]) -> Vec<u8> {
        [blake3::keyed_hash(&self.0, value).as_bytes(), value].concat()
    }

    /// The value of an entry, if that is whole and was made for this key.
    pub fn open<T: DeserializeOwned>(self, entry: &[u8]) -> Option<T> {
        let (checksum, value) = entry.split_first_chunk()?;
        (blake3::keyed_hash(&self.0, value) == *checksum)
            .then(|| postcard::from_bytes(value).ok())?
    }
}

pub struct Cache {
    folder: Option<PathBuf>,
    shard_bytes: u64,
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    if metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0 {
        Ok(())
    } else {
        Err(io::Error::other("other users can write to it"))
    }
}

/// Makes the folder if it is missing, and checks that a cache may use it.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    check_private(&fs::metadata(folder)?)
}

impl Cache {
    pub(crate) fn open(folder: Option<&Path>, capacity_bytes: u64) -> Self {
        let folder = folder.filter(|folder| {
            make_private_folder(folder)
                .inspect_err(|error| log!("the cache {} is not used: {error}", folder.display()))
                .is_ok()
        });
        Self { folder: folder.map(Path::to_owned), shard_bytes: capacity_bytes / SHARDS }
    }

    /// The shard and the file of an entry.
    fn paths(&self, key: Key) -> Option<(PathBuf, PathBuf)> {
        let name = blake3::Hash::from(key.0).to_hex();
        let shard = self.folder.as_ref()?.join(&name[..1]);
        let file = shard.join(name.as_str());
        Some((shard, file))
    }

    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        // A pipe in an entry's place must not keep us waiting.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(self.paths(key)?.1, flags, Mode::empty()).ok()?);
        let metadata = file.metadata().ok().filter(|it| it.len() <= self.shard_bytes)?;
        check_private(&metadata).ok()?;
        let mut bytes = vec![0; metadata.len() as usize];
        file.read_exact(&mut bytes).ok()?;
        key.open(&bytes)
    }

    pub fn store(&self, key: Key, value: &impl Serialize) {
        let Some((shard, path)) = self.paths(key) else { return };
        let bytes = key.seal(&encode(value));
        let size = (bytes.len() as u64).next_multiple_of(BLOCK_BYTES);
        if size > self.shard_bytes / 2 {
            return;
        }
        if let Err(error) = write_atomically(&shard, &path, &bytes) {
            log!("cannot write to the cache {}: {error}", shard.display());
        }
        // Keys are random, so this trims once for each sixteenth of a shard that is written,
        // with no count that processes would have to share.
        let draw = u32::from_le_bytes([key.0[1], key.0[2], key.0[3], key.0[4]]);
        if u64::from(draw) % (self.shard_bytes / 16) < size {
            let _ = self.trim(&shard);
        }
    }

    /// Removes the entries that were used longest ago, until the shard fits with room to grow.
    fn trim(&self, shard: &Path) -> io::Result<()> {
        let mut entries = entries_of(shard)?;
        entries.sort_by_key(|(metadata, _)| {
            std::cmp::Reverse(metadata.accessed().ok().max(metadata.modified().ok()))
        });
        let mut kept = 0;
        for (metadata, path) in entries {
            kept += metadata.len().next_multiple_of(BLOCK_BYTES);
            if kept > self.shard_bytes / 4 * 3 {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Writing past this would end the application with `SIGXFSZ`.
fn largest_file_bytes() -> u64 {
    getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
}

fn entries_of(shard: &Path) -> io::Result<Vec<(Metadata, PathBuf)>> {
    // The folder is the user's choice and may hold files that are not ours.
    let is_ours = |name: &[u8]| {
        name.get(..2 * blake3::OUT_LEN).is_some_and(|key| key.iter().all(u8::is_ascii_hexdigit))
    };
    let entries = fs::read_dir(shard)?.flatten();
    let ours = entries.filter(|entry| is_ours(entry.file_name().as_encoded_bytes()));
    Ok(ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect())
}

/// The entries of all builds of Ferrocl in a cache's folder, and none of its other files.
pub fn entries(folder: &Path) -> io::Result<Vec<(Metadata, PathBuf)>> {
    let mut all = Vec::new();
    for shard in 0..SHARDS {
        match entries_of(&folder.join(format!("{shard:x}"))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            entries => all.extend(entries?),
        }
    }
    Ok(all)
}

fn write_atomically(shard: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > largest_file_bytes() {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    // With the entry's name as its prefix, what a crash leaves is trimmed like an entry.
    let name = path.file_name().unwrap_or_default();
    let create = || tempfile::NamedTempFile::with_prefix_in(name, shard);
    let mut file = create().or_else(|_| make_private_folder(shard).and_then(|()| create()))?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(io::Error::from)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn fresh(capacity_bytes: u64) -> (tempfile::TempDir, Cache) {
        let parent = tempfile::tempdir().unwrap();
        let cache = Cache::open(Some(&parent.path().join("cache")), capacity_bytes);
        (parent, cache)
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let (_parent, cache) = fresh(CAPACITY_BYTES);
        let [key, other] = [1, 2].map(|input| Key::new("test", &input));
        cache.store(key, &"some value");
        cache.store(other, &"another");
        assert_eq!(cache.load(key), Some(String::from("some value")));
        let path = cache.paths(key).unwrap().1;
        let whole = fs::read(&path).unwrap();
        let mut wrong = vec![fs::read(cache.paths(other).unwrap().1).unwrap()];
        for position in 0..whole.len() {
            let mut altered = whole.clone();
            altered[position] ^= 1;
            wrong.extend([altered, whole[..position].to_vec()]);
        }
        for bytes in wrong {
            fs::write(&path, bytes).unwrap();
            assert_eq!(cache.load::<String>(key), None);
        }
    }

    #[test]
    fn nothing_is_loaded_that_others_can_write() {
        let (_parent, cache) = fresh(CAPACITY_BYTES);
        let (key, folder) = (Key::new("test", &1), cache.folder.clone().unwrap());
        assert_eq!(fs::metadata(&folder).unwrap().mode() & 0o777, 0o700);
        cache.store(key, &7u8);
        let reopened = || Cache::open(Some(&folder), CAPACITY_BYTES).load::<u8>(key);
        for path in [folder.clone(), cache.paths(key).unwrap().1] {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o720)).unwrap();
            assert_eq!(reopened(), None);
            fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
            assert_eq!(reopened(), Some(7));
        }
    }

    #[test]
    fn the_size_is_capped_and_other_files_are_left() {
        let (_parent, cache) = fresh(SHARDS * 16 * BLOCK_BYTES);
        let folder = cache.folder.clone().unwrap();
        make_private_folder(&folder.join("a")).unwrap();
        fs::write(folder.join("a/notes"), "mine").unwrap();
        (0..1000).for_each(|input| cache.store(Key::new("test", &input), &input));
        let count = |shard: fs::DirEntry| fs::read_dir(shard.path()).unwrap().count();
        let files: usize = fs::read_dir(&folder).unwrap().flatten().map(count).sum();
        assert!((128..=256).contains(&files), "{files}");
        assert!(folder.join("a/notes").exists());
    }
}
