//! The reports of the `order` check.

use ferrocl_system::report::{SourceLocation, Subject};
use ferrocl_system::{suppress, symbols};

use super::ledger::Clash;
use super::loans::{Breach, Misuse};
use crate::Context;
use crate::stamp::Enqueue;
use crate::touch::Party;

const KIND: &str = "order";

/// One access of a clash, in words.
struct Side {
    /// The kernel, or else the function of the API.
    name: String,
    is_kernel: bool,
    verb: &'static str,
    object: String,
    location: Option<SourceLocation>,
}

impl Side {
    fn new(enqueue: &Enqueue, party: &Party) -> Self {
        let verb = match party {
            Party { writes: true, is_atomic: true, .. } => "atomic operation",
            Party { writes: true, .. } => "write",
            _ => "read",
        };
        let Some((kernel, object, site)) = &party.kernel else {
            let object =
                if party.is_on_device { "its memory object" } else { "the memory at its pointer" };
            let (name, object) = (enqueue.function.into(), object.into());
            return Self { name, is_kernel: false, verb, object, location: None };
        };
        let plan = kernel.summary().ok().and_then(|summary| summary.plan.as_ref());
        let object =
            plan.zip(*object).map(|(plan, at)| ferrocl_monitor::describe(&plan.objects[at]));
        let locate = |location| ferrocl_monitor::locate(kernel.compiled.unit().module(), location);
        Self {
            name: symbols::readable(&kernel.signature().name).to_string(),
            is_kernel: true,
            verb,
            object: object.unwrap_or_else(|| "an allocation".into()),
            location: plan.zip(*site).and_then(|(plan, at)| locate(plan.sites[at].location)),
        }
    }

    /// The command, with the place in its source.
    fn command(&self) -> String {
        match &self.location {
            Some(SourceLocation { path, line, column, .. }) => {
                format!("kernel '{}', {path}:{line}:{column}", self.name)
            }
            None if self.is_kernel => format!("kernel '{}'", self.name),
            None => self.name.clone(),
        }
    }
}

/// Makes a report, unless the context has had one with this key.
fn deliver(context: &Context, key: &str, subject: Subject, message: &str) {
    if context.views.is_new(&format!("{KIND}: {key}")) {
        let mut text = format!("{KIND}: {message}");
        for SourceLocation { line, text: shown, .. } in &subject.locations {
            text.extend(shown.iter().map(|shown| format!("\n{line:>6} | {shown}")));
        }
        suppress::judge(&subject).show(&text, || context.report_about(Some(subject), &text));
    }
}

/// A clash is told from the side of its later command, unless only the earlier one is a kernel.
pub fn clash(context: &Context, (enqueues, parties): Clash) {
    let first = usize::from(parties[1].kernel.is_some() || parties[0].kernel.is_none());
    let [own, other] = [first, 1 - first].map(|at| Side::new(&enqueues[at], &parties[at]));
    let when = if first == 0 { "later" } else { "earlier" };
    let whence = match enqueues {
        [one, other] if one.time == other.time => format!("recorded {when} in the command buffer"),
        [one, other] if one.queue == other.queue => format!("enqueued {when} in the same queue"),
        _ => format!("enqueued {when} in another queue"),
    };
    let place =
        parties[first].offset.map_or("in".into(), |offset| format!("at offset {offset} of"));
    let through =
        if other.is_kernel { format!(" through {}", other.object) } else { String::new() };
    let [command, rival] = [&own, &other].map(Side::command);
    let message = format!(
        "{command}: nothing orders the {} {place} {} with the {}{through} by {rival}, which was {whence}",
        own.verb, own.object, other.verb
    );
    // In a loop, each of the two commands is at some time the later one.
    let mut keys = [format!("{command} {}", own.object), format!("{rival} {}", other.object)];
    keys.sort();
    let mut locations = Vec::from_iter([own.location, other.location].into_iter().flatten());
    locations.dedup_by(|one, other| {
        (&one.path, one.line, &one.text) == (&other.path, other.line, &other.text)
    });
    let (function, object) = (own.name, own.is_kernel.then_some(own.object));
    let subject = Subject { kind: KIND.into(), function, object, locations, error_code: None };
    deliver(context, &keys.join(" "), subject, &message);
}

pub fn breach((loan, misuse): Breach) {
    let Some(context) = loan.context.upgrade() else { return };
    let deed = match misuse {
        Misuse::Changed => "changed",
        Misuse::Freed => "freed",
        Misuse::Copied => "made a memory object from",
    };
    let (function, size) = (loan.enqueue.function, loan.block.size());
    let verb = if loan.is_target { "writes" } else { "reads" };
    let message = format!(
        "{function}: the host has {deed} the {size} bytes that this non-blocking command {verb}, \
         without waiting for the command"
    );
    let object = Some("host memory".into());
    let subject =
        Subject { kind: KIND.into(), function: function.into(), object, ..Subject::default() };
    deliver(&context, &format!("{function} {deed} {verb}"), subject, &message);
}
