//! Which CPUs share a NUMA node or a cache, as `/sys/devices/system` tells.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Something that a set of CPUs has in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Node,
    /// The data cache of this level, from 1 to 4.
    Cache(u32),
}

impl Domain {
    /// From the widest to the narrowest.
    pub const ALL: [Self; 5] =
        [Self::Node, Self::Cache(4), Self::Cache(3), Self::Cache(2), Self::Cache(1)];
}

/// Reads only what it is asked for, as a large machine has thousands of these files.
#[derive(Clone, Debug)]
pub struct Topology {
    folder: PathBuf,
}

fn read(folder: &Path, file: &str) -> Option<String> {
    Some(fs::read_to_string(folder.join(file)).ok()?.trim().to_owned())
}

/// The CPUs of a list such as `0-3,8,10-11`.
fn cpu_list(text: &str) -> BTreeSet<usize> {
    let range = |piece: &str| {
        let (first, last) = piece.split_once('-').unwrap_or((piece, piece));
        Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
    };
    text.split(',').filter_map(range).flatten().collect()
}

impl Topology {
    pub fn of_this_machine() -> Self {
        Self::in_folder("/sys/devices/system")
    }

    /// The topology that a copy of `/sys/devices/system` describes.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// All CPUs that share a domain with this one.
    fn companions(&self, cpu: usize, domain: Domain) -> Option<BTreeSet<usize>> {
        match domain {
            Domain::Node => {
                let nodes = fs::read_dir(self.folder.join("node")).ok()?.flatten();
                let nodes =
                    nodes.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"node"));
                let lists = nodes.filter_map(|node| read(&node.path(), "cpulist"));
                lists.map(|list| cpu_list(&list)).find(|cpus| cpus.contains(&cpu))
            }
            Domain::Cache(level) => {
                let caches = fs::read_dir(self.folder.join(format!("cpu/cpu{cpu}/cache"))).ok()?;
                let cache = caches.flatten().map(|entry| entry.path()).find(|cache| {
                    read(cache, "level") == Some(level.to_string())
                        && read(cache, "type").is_some_and(|kind| kind != "Instruction")
                })?;
                Some(cpu_list(&read(&cache, "shared_cpu_list")?))
            }
        }
    }

    /// Sorts CPUs into those that share a domain. `None` if the machine has no such domain.
    pub fn groups(&self, cpus: &[usize], domain: Domain) -> Option<Vec<Vec<usize>>> {
        let (mut rest, mut groups) = (cpus.to_vec(), Vec::new());
        while let Some(&first) = rest.first() {
            let companions = self.companions(first, domain)?;
            groups.push(
                rest.extract_if(.., |cpu| *cpu == first || companions.contains(cpu)).collect(),
            );
        }
        Some(groups)
    }
}
