//! Maps that threads share without a lock, and in which a look-up writes nothing.

use std::hash::{BuildHasher, Hash};
use std::thread::{self, ThreadId};

use once_cell::race::OnceBox;
use rustc_hash::FxBuildHasher;

/// How many bits of a key's hash choose among a node's children.
const BITS: u32 = 2;

struct Node<K, V> {
    key: K,
    value: V,
    children: [OnceBox<Self>; 1 << BITS],
}

/// A map whose entries are never removed or moved. It is a hash trie with an entry in every node,
/// so an empty one allocates nothing and an insertion changes one pointer.
pub struct AppendMap<K, V>(OnceBox<Node<K, V>>);

impl<K, V> Default for AppendMap<K, V> {
    fn default() -> Self {
        Self(OnceBox::new())
    }
}

impl<K: Hash + Eq + Clone, V> AppendMap<K, V> {
    /// The link that holds a key, or else the empty one where it belongs.
    fn link(&self, key: &K) -> &OnceBox<Node<K, V>> {
        let (mut link, mut hash) = (&self.0, FxBuildHasher.hash_one(key));
        while let Some(node) = link.get().filter(|node| node.key != *key) {
            link = &node.children[hash as usize % (1 << BITS)];
            hash = hash.rotate_right(BITS);
        }
        link
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        // Another key may have taken the empty link meanwhile.
        self.link(key).get().filter(|node| node.key == *key).map(|node| &node.value)
    }

    /// The value of a key. `make` may be called more than once, and one result is kept.
    pub fn get_or_insert_with(&self, key: &K, make: impl Fn() -> V) -> &V {
        let new = || Box::new(Node { key: key.clone(), value: make(), children: <_>::default() });
        loop {
            let node = self.link(key).get_or_init(new);
            if node.key == *key {
                return &node.value;
            }
        }
    }

    /// The entries, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        let mut pending = Vec::from_iter(self.0.get());
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().filter_map(OnceBox::get));
            Some((&node.key, &node.value))
        })
    }
}

/// Two cache lines, since CPUs fetch them in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

/// A value for each thread that asks for one, on cache lines of its own.
#[derive(Default)]
pub struct PerThread<T>(AppendMap<ThreadId, Padded<T>>);

impl<T: Default> PerThread<T> {
    /// The calling thread's value.
    pub fn own(&self) -> &T {
        &self.0.get_or_insert_with(&thread::current().id(), Padded::default).0
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| &value.0)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use super::*;

    #[test]
    fn racing_threads_agree_on_one_value_for_each_key() {
        let (map, own) = (AppendMap::default(), PerThread::<AtomicU32>::default());
        let count = || {
            for key in 0..5000u32 {
                map.get_or_insert_with(&key, AtomicU32::default).fetch_add(1, Relaxed);
                own.own().fetch_add(1, Relaxed);
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(count))));
        assert_eq!(Vec::from_iter(map.iter().map(|(_, it)| it.load(Relaxed))), [4; 5000]);
        assert_eq!(Vec::from_iter(own.iter().map(|it| it.load(Relaxed))), [5000; 4]);
        assert!(map.get(&4999).is_some() && map.get(&5000).is_none());
    }
}
