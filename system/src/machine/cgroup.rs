//! The limits that control groups, of version 1 or 2, put on this process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::fork::Lazy;

pub struct Groups {
    /// The root of the file system. Tests have their own.
    root: PathBuf,
    /// The text of `/proc/self/cgroup`.
    membership: String,
    /// The text of `/proc/self/mountinfo`.
    mounts: String,
}

/// A path in `mountinfo`, where a space, a tab, a line end and a backslash are octal escapes.
fn mount_path(field: &str) -> PathBuf {
    let mut pieces = field.split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for (code, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(code, 8).into_iter().chain(rest.bytes()));
    }
    OsString::from_vec(bytes).into()
}

fn has_word(list: &str, word: &str) -> bool {
    list.split(',').any(|own| own == word)
}

fn number(folder: &Path, file: &str) -> Option<u64> {
    fs::read_to_string(folder.join(file)).ok()?.trim().parse().ok()
}

impl Groups {
    /// As they were when first asked for.
    pub fn of_this_process() -> &'static Self {
        static GROUPS: Lazy<Groups> = Lazy::new(|| Groups::under(Path::new("/")));
        &GROUPS
    }

    fn under(root: &Path) -> Self {
        // Files under `/proc` tell no size, so without room they would be read in many small pieces.
        let read = |file| {
            let mut bytes = Vec::with_capacity(16 << 10);
            _ = File::open(root.join(file)).and_then(|mut file| file.read_to_end(&mut bytes));
            bytes
        };
        let [membership, mounts] = ["proc/self/cgroup", "proc/self/mountinfo"]
            .map(|file| String::from_utf8_lossy(&read(file)).into_owned());
        Self { root: root.to_owned(), membership, mounts }
    }

    /// Each mount of a hierarchy, as the group at its top and its folder. Version 2 has one
    /// hierarchy, which `controller` names as the empty word.
    fn mounts(&self, controller: &str) -> Vec<(PathBuf, PathBuf)> {
        let mount = |line: &str| {
            let (own, of_file_system) = line.split_once(" - ")?;
            let is_wanted = match of_file_system.split(' ').collect::<Vec<_>>()[..] {
                ["cgroup2", ..] => controller.is_empty(),
                ["cgroup", _, options] => has_word(options, controller),
                _ => false,
            };
            let mut paths = own.split(' ').skip(3).map(mount_path);
            paths.next().zip(paths.next()).filter(|_| is_wanted)
        };
        let mut mounts: Vec<_> = self.mounts.lines().filter_map(mount).collect();
        // Sandboxes may hide the list of mounts.
        let usual = Path::new("/sys/fs/cgroup").join(controller);
        if mounts.iter().all(|(_, folder)| *folder != usual) {
            mounts.push(("/".into(), usual));
        }
        mounts
    }

    /// The folders of the process's group and of all visible groups above it.
    fn folders(&self, controller: &str) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        let lines =
            self.membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        for (controllers, group) in lines {
            let hierarchy = if controllers.is_empty() { "" } else { controller };
            if !has_word(controllers, hierarchy) {
                continue;
            }
            for (top, mount) in self.mounts(hierarchy) {
                // A container without a cgroup namespace has only its own subtree mounted.
                let Ok(below) = Path::new(group).strip_prefix(top) else { continue };
                let mount = self.root.join(mount.strip_prefix("/").unwrap_or(&mount));
                folders.extend(below.ancestors().map(|group| mount.join(group)));
            }
        }
        folders
    }

    /// The lowest limit on memory. Past `memory.high` a process is throttled almost to a halt.
    pub fn memory_bytes(&self) -> Option<u64> {
        let files = ["memory.max", "memory.high", "memory.limit_in_bytes"];
        let folders = self.folders("memory");
        folders.iter().flat_map(|folder| files.map(|file| number(folder, file))).flatten().min()
    }

    /// The lowest quota of CPU time, in whole cores, rounded down but at least 1.
    pub fn cores(&self) -> Option<usize> {
        let version_2 = |folder: &Path| {
            let text = fs::read_to_string(folder.join("cpu.max")).ok()?;
            let (quota, period) = text.trim().split_once(' ')?;
            quota.parse::<u64>().ok()?.checked_div(period.parse().ok()?)
        };
        let version_1 = |folder: &Path| {
            number(folder, "cpu.cfs_quota_us")?.checked_div(number(folder, "cpu.cfs_period_us")?)
        };
        let folders = self.folders("cpu");
        let quotas = folders.iter().filter_map(|it| version_2(it).or_else(|| version_1(it)));
        quotas.min().map(|cores| cores.max(1) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(files: &[(&str, &str)]) -> (Option<u64>, Option<usize>) {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let groups = Groups::under(root.path());
        (groups.memory_bytes(), groups.cores())
    }

    #[test]
    fn the_lowest_limit_above_the_group_counts() {
        let files = [
            ("proc/self/cgroup", "0::/job/step/task\n"),
            ("sys/fs/cgroup/job/memory.max", "4096\n"),
            ("sys/fs/cgroup/job/cpu.max", "350000 100000\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/step/cpu.max", "max 100000\n"),
            ("sys/fs/cgroup/job/step/task/memory.max", "8192\n"),
            ("sys/fs/cgroup/other/memory.max", "1\n"),
            ("sys/fs/cgroup/job/step/memory.high", "2048\n"),
        ];
        assert_eq!(limits(&files[..7]), (Some(4096), Some(3)));
        assert_eq!(limits(&files), (Some(2048), Some(3)));
        assert_eq!(limits(&files[..1]), (None, None));
    }

    #[test]
    fn a_subtree_that_is_mounted_without_a_namespace_is_found() {
        let version_2 = [
            ("proc/self/cgroup", "0::/pods/a b/inner\n"),
            (
                "proc/self/mountinfo",
                "9 1 0:2 /pods/a\\040b /sys/fs/cgroup rw shared:4 - cgroup2 none rw\n",
            ),
            ("sys/fs/cgroup/memory.max", "8192\n"),
            ("sys/fs/cgroup/inner/memory.max", "4096\n"),
            ("sys/fs/cgroup/inner/cpu.max", "50000 100000\n"),
        ];
        assert_eq!(limits(&version_2), (Some(4096), Some(1)));
        let version_1 = [
            ("proc/self/cgroup", "3:cpu,cpuacct:/box/inner\n4:memory:/box\n5:cpuset:/else\n"),
            (
                "proc/self/mountinfo",
                "8 1 0:2 /box /groups/c rw - cgroup cgroup rw,cpu,cpuacct\n\
                 9 1 0:3 /box /groups/m rw - cgroup cgroup rw,memory\n",
            ),
            ("groups/m/memory.limit_in_bytes", "1024\n"),
            ("groups/c/cpu.cfs_quota_us", "-1\n"),
            ("groups/c/cpu.cfs_period_us", "100000\n"),
            ("groups/c/inner/cpu.cfs_quota_us", "200000\n"),
            ("groups/c/inner/cpu.cfs_period_us", "100000\n"),
        ];
        assert_eq!(limits(&version_1), (Some(1024), Some(2)));
    }
}
