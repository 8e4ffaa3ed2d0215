//! The disk cache, as processes that share it see it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::*;
use crate::program::filled;

/// Runs a child that must pass, and returns its standard error.
pub fn passes(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success() && out.contains("running 1 test"), "{out}\n{error}");
    error
}

/// Like [`child`], but on a copy of the library that has no helper beside it.
pub fn without_helper() -> (TempDir, Command) {
    let (folder, usual) = (TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), child());
    let program = folder.path().join("deps/test");
    fs::create_dir(folder.path().join("deps")).unwrap();
    fs::hard_link(usual.get_program(), &program).unwrap();
    fs::hard_link(library_path(), folder.path().join("libferrocl.so")).unwrap();
    let mut command = Command::new(program);
    command.args(usual.get_args());
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    (folder, command)
}

pub fn entries(cache: &Path) -> Vec<PathBuf> {
    let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    list(cache).flat_map(|shard| list(&shard)).collect()
}

/// A folder with the header `late/value.h`, and a cache.
struct Project(TempDir);

impl Project {
    /// In a child, this builds and runs the project instead, and gives `None`.
    fn new() -> Option<Self> {
        if is_child() {
            let source = "#include <value.h>\nkernel void fill(global int *out) { *out = VALUE; }";
            let rig = Rig::new();
            eprintln!("value {}", filled(&rig, &rig.build(source, "-I early -I late")));
            return None;
        }
        let project = Self(TempDir::new().unwrap());
        project.define("late", 1);
        Some(project)
    }

    fn define(&self, folder: &str, value: i32) {
        let folder = self.0.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("value.h"), format!("#define VALUE {value}")).unwrap();
    }

    fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    fn run(&self, command: &mut Command) -> String {
        passes(command.current_dir(self.0.path()).env("FERROCL_CACHE_DIR", self.cache()))
    }
}

#[test]
fn a_hit_needs_no_helper_in_either_tier() {
    let Some(project) = Project::new() else { return };
    let (_folder, mut helpless) = without_helper();
    for (tier, hit) in [("llvm", "LLVM's code is in"), ("cranelift", "Cranelift's code is in")] {
        assert_eq!(project.run(child().env("FERROCL_TIER", tier)), "value 1\n");
        let log = project.run(helpless.env("FERROCL_TIER", tier).env("FERROCL_LOG", "1"));
        assert!(log.contains(hit) && !log.contains("took") && log.ends_with("value 1\n"), "{log}");
    }
    assert!(project.run(helpless.env("FERROCL_TIER", "auto")).contains("LLVM's code is in"));
}

#[test]
fn an_edited_or_shadowed_header_is_noticed() {
    let Some(project) = Project::new() else { return };
    assert_eq!(project.run(&mut child()), "value 1\n");
    project.define("late", 2);
    assert_eq!(project.run(&mut child()), "value 2\n");
    project.define("early", 3);
    assert_eq!(project.run(&mut child()), "value 3\n");
    project.define("elsewhere/early", 4);
    let mut moved = child();
    moved.current_dir(project.0.path().join("elsewhere")).env("FERROCL_CACHE_DIR", project.cache());
    assert_eq!(passes(&mut moved), "value 4\n");
}

#[test]
fn damaged_entries_are_made_again() {
    let Some(project) = Project::new() else { return };
    project.run(&mut child());
    let entries = entries(&project.cache());
    assert!(entries.len() >= 2);
    for path in entries {
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 0x10;
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(project.run(&mut child()), "value 1\n");
    assert_eq!(project.run(&mut without_helper().1), "value 1\n");
}

#[test]
fn processes_share_a_cold_cache() {
    let Some(project) = Project::new() else { return };
    std::thread::scope(|scope| {
        for mut command in [(); 4].map(|()| child()) {
            let project = &project;
            scope.spawn(move || assert_eq!(project.run(&mut command), "value 1\n"));
        }
    });
    assert_eq!(project.run(&mut without_helper().1), "value 1\n");
}

#[test]
fn a_cache_that_cannot_be_made_only_costs_time() {
    let Some(project) = Project::new() else { return };
    fs::write(project.cache(), "a file is in the way").unwrap();
    assert_eq!(project.run(&mut child()), "value 1\n");
}

#[test]
fn the_folder_is_private_and_is_not_used_once_others_can_write_to_it() {
    let Some(project) = Project::new() else { return };
    project.run(&mut child());
    assert_eq!(fs::metadata(project.cache()).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(project.cache(), fs::Permissions::from_mode(0o777)).unwrap();
    let log = project.run(child().env("FERROCL_LOG", "1"));
    assert!(log.contains("other users can write") && !log.contains("is in the cache"), "{log}");
}
