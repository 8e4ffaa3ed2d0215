//! In checked mode, the commands that may not have ended yet.
//!
//! A launch is reported when it ends, so one that nobody waits for would be reported during a later
//! test, or never. The process therefore waits for such commands when it exits, and the pytest
//! plug-in does after each test.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use ferrocl_system::fork::PerProcess;
use ferrocl_system::settings::{self, Checks};
use ferrocl_system::sync::Mutex;
use ferrocl_system::{library, report};

use crate::Event;
use crate::scheduler::late;

const PATIENCE_AT_EXIT: Duration = Duration::from_secs(10);

const POLLING_INTERVAL: Duration = Duration::from_micros(200);

struct Entry {
    event: Weak<Event>,
    blockers: Vec<Weak<Event>>,
}

/// In the order of their enqueues, so that a command comes after those that it waits for.
static ENTRIES: PerProcess<Mutex<Vec<Entry>>> = PerProcess::new();

/// Takes note of a new command, and of the events that it waits for.
#[inline]
pub(crate) fn note<'a>(event: &Arc<Event>, blockers: impl Iterator<Item = &'a Arc<Event>>) {
    if settings::get().checks != Checks::default() {
        let blockers = blockers.filter(|it| !it.status().has_ended()).map(Arc::downgrade).collect();
        add(Entry { event: Arc::downgrade(event), blockers });
    }
}

fn add(entry: Entry) {
    let first = || {
        library::at_exit(wait_at_exit);
        Mutex::default()
    };
    let mut entries = ENTRIES.get_or_init(first).lock();
    if entries.len() == entries.capacity() {
        entries.retain(|entry| entry.event.strong_count() > 0);
        let kept = entries.len();
        entries.reserve(kept);
    }
    entries.push(entry);
}

/// After a report the run has failed anyway, and it may be the report's callback that exits, inside
/// a command that then never ends.
extern "C" fn wait_at_exit() {
    if !report::has_delivered() {
        wait(PATIENCE_AT_EXIT);
    }
}

/// Waits for the commands so far, but for those that a user event holds back. If they take longer
/// than `patience`, it reports that and forgets them.
pub fn wait(patience: Duration) {
    let Some(entries) = ENTRIES.get() else { return };
    // Dropping an event can call the application, so the lock is not held meanwhile.
    let taken = std::mem::take(&mut *entries.lock());
    late::release_all();
    let unended = |event: &Weak<Event>| event.upgrade().filter(|it| !it.status().has_ended());
    let (start, mut held, mut kept, mut overdue) = (Instant::now(), HashSet::new(), Vec::new(), 0);
    for entry in taken {
        let Some(event) = unended(&entry.event) else { continue };
        let holds_back = |it: Arc<Event>| it.is_user_event() || held.contains(&Arc::as_ptr(&it));
        if entry.blockers.iter().filter_map(unended).any(holds_back) {
            held.insert(entry.event.as_ptr());
            kept.push(entry);
            continue;
        }
        // The scheduler's timer starts a ready command that nobody waits for.
        while !event.status().has_ended() && start.elapsed() < patience {
            thread::sleep(POLLING_INTERVAL);
        }
        overdue += usize::from(!event.status().has_ended());
    }
    entries.lock().splice(..0, kept);
    if overdue > 0 {
        report::deliver(&format!(
            "incomplete: {overdue} of the commands that the program did not wait for had not ended \
             after {patience:?}, so they were not checked"
        ));
    }
}
