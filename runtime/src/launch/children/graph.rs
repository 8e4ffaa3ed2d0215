//! The commands and events that one launch and its descendants make on the device.
//!
//! A command is an event that ends when it has run and its children have ended.

use std::collections::VecDeque;
use std::time::Instant;

use rustc_hash::FxHashMap;

/// The bits of a `clk_event_t`. None is used twice, and neither 0 nor `CLK_NULL_EVENT` is used.
pub type Event = u64;

struct Node<C> {
    /// The kernel's references, and one of a command's own until it ends.
    references: u32,
    /// The events that a command still waits for.
    blockers: usize,
    /// The command's own run and its children, or the setting of a user event.
    unfinished: usize,
    has_failed: bool,
    is_user_event: bool,
    parent: Option<Event>,
    dependants: Vec<Event>,
    command: Option<C>,
    /// When the command started, and when its own run ended.
    times: Option<[Instant; 2]>,
    /// The nanoseconds from the start to the end of the run, and to the end of the event.
    durations: [u64; 2],
    /// Where to write the durations.
    captures: Vec<usize>,
}

pub struct Graph<C> {
    nodes: FxHashMap<Event, Node<C>>,
    last: Event,
    ready: VecDeque<Event>,
    /// Durations that are known, each with the address that is to get them.
    pub captured: Vec<(usize, [u64; 2])>,
}

impl<C> Graph<C> {
    /// The event of the host's own launch.
    pub const ROOT: Event = 1;

    /// A graph whose root is running.
    pub fn new() -> Self {
        let (nodes, ready, captured) = Default::default();
        let mut graph = Self { nodes, last: 0, ready, captured };
        graph.add(None).references = 2;
        graph
    }

    fn add(&mut self, parent: Option<Event>) -> &mut Node<C> {
        self.last += 1;
        self.nodes.entry(self.last).or_insert(Node {
            references: 1,
            blockers: 0,
            unfinished: 1,
            has_failed: false,
            is_user_event: parent.is_none() && self.last != Self::ROOT,
            parent,
            dependants: Vec::new(),
            command: None,
            times: None,
            durations: [0; 2],
            captures: Vec::new(),
        })
    }

    /// The events that have not ended or that a kernel still holds.
    pub fn events(&self) -> usize {
        self.nodes.len()
    }

    /// Adds a child of a running command, or a marker, unless an event to wait for is not one.
    pub fn enqueue(&mut self, parent: Event, command: Option<C>, waits: &[Event]) -> Option<Event> {
        waits.iter().all(|event| self.nodes.contains_key(event)).then_some(())?;
        self.nodes.get_mut(&parent)?.unfinished += 1;
        let (event, mut blockers, mut has_failed) = (self.last + 1, 0, false);
        for blocker in waits {
            let blocker = self.nodes.get_mut(blocker)?;
            has_failed |= blocker.has_failed;
            if blocker.unfinished > 0 {
                blocker.dependants.push(event);
                blockers += 1;
            }
        }
        let node = self.add(Some(parent));
        (node.command, node.blockers, node.has_failed) = (command, blockers, has_failed);
        self.ready.extend((blockers == 0).then_some(event));
        Some(event)
    }

    pub fn create_user_event(&mut self) -> Event {
        self.add(None);
        self.last
    }

    /// Changes the number of references to an event, and tells whether it was one.
    pub fn count(&mut self, event: Event, change: i32) -> bool {
        let Some(node) = self.nodes.get_mut(&event) else { return false };
        node.references = node.references.saturating_add_signed(change);
        if node.references == 0 && (node.unfinished == 0 || node.is_user_event) {
            self.nodes.remove(&event);
        }
        true
    }

    pub fn set_user_event(&mut self, event: Event, has_failed: bool) {
        if let Some(node) =
            self.nodes.get_mut(&event).filter(|it| it.is_user_event && it.unfinished > 0)
        {
            node.references += 1;
            self.finish(event, has_failed, None);
        }
    }

    /// Asks for an event's durations, which appear in `captured` once it has ended.
    pub fn capture(&mut self, event: Event, address: usize) {
        match self.nodes.get_mut(&event) {
            Some(node) if node.unfinished == 0 => self.captured.push((address, node.durations)),
            Some(node) => node.captures.push(address),
            None => {}
        }
    }

    /// The next command to run. Markers, and commands whose blockers failed, end on the way.
    pub fn take_ready(&mut self) -> Option<(Event, C)> {
        loop {
            let event = self.ready.pop_front()?;
            let node = self.nodes.get_mut(&event)?;
            match node.command.take().filter(|_| !node.has_failed) {
                Some(command) => return Some((event, command)),
                None => self.finish(event, false, None),
            }
        }
    }

    /// Ends a command's own run, and then every ancestor that has nothing else to wait for.
    pub fn finish(&mut self, event: Event, mut has_failed: bool, started: Option<Instant>) {
        let now = Instant::now();
        let mut times = started.map(|started| [started, now]);
        let mut next = Some(event);
        while let Some((event, node)) =
            next.and_then(|event| Some((event, self.nodes.get_mut(&event)?)))
        {
            node.times = times.take().or(node.times);
            node.has_failed |= has_failed;
            node.unfinished -= 1;
            if node.unfinished > 0 {
                return;
            }
            if let Some([start, end]) = node.times {
                node.durations = [end, now].map(|time| (time - start).as_nanos() as u64);
            }
            self.captured.extend(node.captures.drain(..).map(|address| (address, node.durations)));
            (next, has_failed) = (node.parent, node.has_failed);
            for dependant in std::mem::take(&mut node.dependants) {
                let Some(node) = self.nodes.get_mut(&dependant) else { continue };
                node.has_failed |= has_failed;
                node.blockers -= 1;
                self.ready.extend((node.blockers == 0).then_some(dependant));
            }
            self.count(event, -1);
        }
    }

    /// Whether the root has ended, and none of its descendants failed.
    pub fn has_succeeded(&self) -> bool {
        self.nodes.get(&Self::ROOT).is_some_and(|root| root.unfinished == 0 && !root.has_failed)
    }
}
