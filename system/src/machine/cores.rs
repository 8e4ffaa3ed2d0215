//! The cores that a device runs on, and the ways to divide them.

use super::topology::{Domain, Topology};
use super::{affinity, cgroup};
use crate::settings;

/// A set of cores, and how many threads to run on it.
#[derive(Clone, Debug)]
pub struct Cores {
    /// The CPUs of each NUMA node. Threads are spread over them in this order, so threads with
    /// neighbouring numbers, which work on neighbouring data, are on the same node.
    nodes: Vec<Vec<usize>>,
    pub threads: usize,
    topology: Topology,
}

impl Cores {
    /// The affinity mask, with as many threads as it, the cgroup's quota and the settings allow.
    pub fn allowed() -> Self {
        let cpus = affinity::get();
        let threads = settings::get().threads.map(usize::from).unwrap_or_else(|| {
            let quota = cgroup::Groups::of_this_process().cores();
            quota.unwrap_or(usize::MAX).min(cpus.len()).max(1)
        });
        Self::new(&cpus, threads, Topology::of_this_machine())
    }

    pub fn new(cpus: &[usize], threads: usize, topology: Topology) -> Self {
        let nodes = topology.groups(cpus, Domain::Node).unwrap_or_else(|| vec![cpus.to_vec()]);
        Self { nodes, threads, topology }
    }

    fn cpus(&self) -> Vec<usize> {
        self.nodes.concat()
    }

    fn subset(&self, cpus: &[usize], threads: usize) -> Self {
        let within =
            |node: &Vec<usize>| node.iter().copied().filter(|it| cpus.contains(it)).collect();
        let nodes =
            self.nodes.iter().map(within).filter(|node: &Vec<_>| !node.is_empty()).collect();
        Self { nodes, threads, topology: self.topology.clone() }
    }

    /// The cores of the threads `first..first + threads`.
    pub fn part(&self, first: usize, threads: usize) -> Self {
        let cpus = self.cpus();
        let [start, end] =
            [first, first + threads].map(|thread| thread * cpus.len() / self.threads);
        self.subset(cpus.get(start..end.max(start + 1)).unwrap_or_default(), threads)
    }

    /// One part for each instance of a domain, if that makes two or more. The threads are shared
    /// out by the number of CPUs, and a part that gets none is left out.
    pub fn split_by(&self, domain: Domain) -> Option<Vec<Self>> {
        let cpus = self.cpus();
        let (mut parts, mut seen) = (Vec::new(), 0);
        for group in self.topology.groups(&cpus, domain)? {
            let threads_before = |seen: usize| (seen * self.threads).div_ceil(cpus.len());
            let threads = threads_before(seen + group.len()) - threads_before(seen);
            seen += group.len();
            parts.extend((threads > 0).then(|| self.subset(&group, threads)));
        }
        (parts.len() > 1).then_some(parts)
    }

    /// The CPUs that a thread may use: those of its node. Memory stays on the node that first
    /// touched it, so a thread should not leave. Within a node the system balances the load.
    fn home(&self, thread: usize) -> Vec<usize> {
        let cpus = self.cpus();
        // With threads for only a small part of the CPUs, other processes use the rest, and the
        // system knows better where there is room.
        if self.threads * 2 < cpus.len() {
            return cpus;
        }
        let own = cpus.get(thread * cpus.len() / self.threads);
        self.nodes
            .iter()
            .find(|node| own.is_some_and(|cpu| node.contains(cpu)))
            .cloned()
            .unwrap_or(cpus)
    }

    /// Binds the calling thread as the thread of this number, or with `None` to all these cores.
    pub fn bind_this_thread(&self, thread: Option<usize>) {
        affinity::set(&thread.map_or_else(|| self.cpus(), |thread| self.home(thread)));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Two nodes, each with two L3 caches, each with two cores. CPUs `n` and `n + 8` share a core.
    fn server(cpus: &[usize], threads: usize) -> (tempfile::TempDir, Cores) {
        let folder = tempfile::tempdir().unwrap();
        let write = |file: String, text: &str| {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        let sharing = |cpu: usize, cores: usize| {
            let first = cpu % 8 / cores * cores;
            format!("{first}-{},{}-{}", first + cores - 1, first + 8, first + cores + 7)
        };
        write("node/node2/cpulist".into(), "");
        for cpu in 0..16 {
            write(format!("node/node{}/cpulist", cpu % 8 / 4), &sharing(cpu, 4));
            let caches = [("1", "Instruction", 8), ("1", "Data", 1), ("3", "Unified", 2)];
            for (index, (level, kind, cores)) in caches.into_iter().enumerate() {
                let file = |name| format!("cpu/cpu{cpu}/cache/index{index}/{name}");
                write(file("level"), level);
                write(file("type"), kind);
                write(file("shared_cpu_list"), &sharing(cpu, cores));
            }
        }
        let cores = Cores::new(cpus, threads, Topology::in_folder(folder.path()));
        (folder, cores)
    }

    fn shape(parts: Option<Vec<Cores>>) -> Vec<(Vec<usize>, usize)> {
        parts.into_iter().flatten().map(|part| (part.cpus(), part.threads)).collect()
    }

    #[test]
    fn a_server_splits_by_node_and_then_by_cache() {
        let (_folder, cores) = server(&Vec::from_iter(0..16), 16);
        let nodes = cores.split_by(Domain::Node).unwrap();
        assert_eq!(nodes[0].cpus(), [0, 1, 2, 3, 8, 9, 10, 11]);
        assert!(nodes[1].split_by(Domain::Node).is_none());
        let caches = shape(nodes[1].split_by(Domain::Cache(3)));
        assert_eq!(caches, [(vec![4, 5, 12, 13], 4), (vec![6, 7, 14, 15], 4)]);
        assert_eq!(shape(cores.split_by(Domain::Cache(1))).len(), 8);
        assert!(cores.split_by(Domain::Cache(4)).is_none());
    }

    #[test]
    fn parts_keep_to_the_mask_and_the_quota() {
        let (_folder, cores) = server(&[0, 1, 2, 7], 4);
        assert_eq!(shape(cores.split_by(Domain::Node)), [(vec![0, 1, 2], 3), (vec![7], 1)]);
        let (_folder, cores) = server(&Vec::from_iter(0..16), 3);
        let threads = shape(cores.split_by(Domain::Cache(3))).into_iter().map(|part| part.1);
        assert!(threads.eq([1, 1, 1]));
        assert!(server(&[0, 7], 1).1.split_by(Domain::Node).is_none());
    }

    #[test]
    fn neighbouring_threads_share_a_node_unless_most_of_the_machine_is_left_to_others() {
        let all = Vec::from_iter(0..16);
        let (_folder, cores) = server(&all, 16);
        assert!((0..16).all(|thread| cores.home(thread) == cores.nodes[thread / 8]));
        assert_eq!(cores.part(8, 8).nodes, cores.nodes[1..]);
        assert_eq!(server(&all, 2).1.home(0).len(), 16);
    }

    #[test]
    fn parts_share_out_the_cores_of_a_machine_that_tells_no_topology() {
        let cores =
            |cpus: &[usize], threads| Cores::new(cpus, threads, Topology::in_folder("/none"));
        assert_eq!(cores(&[2, 3, 6, 7], 2).part(0, 1).cpus(), [2, 3]);
        assert_eq!(cores(&[2, 3, 6, 7], 2).part(1, 1).cpus(), [6, 7]);
        assert_eq!(cores(&[0, 1], 4).part(3, 1).cpus(), [1]);
        assert!(cores(&[0, 1], 2).split_by(Domain::Node).is_none());
    }
}
