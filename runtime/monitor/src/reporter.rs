//! Which of a launch's findings are reported: each source location once, unless it is suppressed.

use ferrocl_instrument::Action;
use ferrocl_ir::Location;
use ferrocl_system::report::{Subject, round};
use ferrocl_system::suppress::{self, Standing};
use ferrocl_system::sync::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::findings::{Finding, Kind};
use crate::report::{Writer, position};

/// Takes the text of a report, and what it is about if a check made it.
pub type Report<'a> = dyn Fn(Option<Subject>, &str) + 'a;

/// What one kernel's launches have found so far.
#[derive(Default)]
pub struct Reporter(Mutex<History>);

#[derive(Default)]
struct History {
    standings: FxHashMap<(Kind, [Location; 2]), Standing>,
    shown: FxHashSet<(Kind, Location, Standing, u32)>,
}

/// Leaves out the findings that only repeat what another says.
fn condense(findings: &mut Vec<(Finding, Standing)>, writer: &Writer) {
    // A missing barrier is one fault, although it also makes a read come too early.
    let races = findings.iter().filter(|(finding, _)| finding.kind() == Kind::DataRace);
    let racing: Vec<Location> = races.flat_map(|(race, _)| writer.locations(race)).collect();
    findings.retain(|(it, _)| {
        it.kind() != Kind::Uninitialized || !racing.contains(&writer.locations(it)[0])
    });
    // A loop says more than the start of a work-item that came too late.
    let stops = findings.iter().filter(|(finding, _)| finding.kind() == Kind::Timeout);
    let stop = stops.min_by_key(|(it, _)| writer.action(it) != Action::Loop).copied();
    findings.retain(|(finding, _)| finding.kind() != Kind::Timeout);
    findings.extend(stop);
    findings.sort_by_key(|(finding, _)| {
        let [here, there] = writer.locations(finding);
        (finding.kind(), here == there, position(here), position(there))
    });
}

impl Reporter {
    /// Reports the findings that name a new location. Tells whether any finding, new or not, counts
    /// against the launch. `cause` is the kind that ended the launch early, which always counts.
    pub(crate) fn report(
        &self,
        findings: &[Finding],
        cause: Option<Kind>,
        writer: &Writer,
        report: &Report,
    ) -> bool {
        if findings.is_empty() {
            return false;
        }
        let mut history = self.0.lock();
        let judge = |&finding: &Finding| {
            let finding = writer.oriented(finding);
            if finding.kind() == Kind::Timeout || Some(finding.kind()) == cause {
                return (finding, Standing::Reported);
            }
            let known = history.standings.entry((finding.kind(), writer.locations(&finding)));
            (finding, *known.or_insert_with(|| suppress::judge(&writer.subject(&finding))))
        };
        let mut findings: Vec<_> = findings.iter().map(judge).collect();
        condense(&mut findings, writer);
        findings.retain(|&(_, standing)| standing != Standing::Suppressed);
        let counts = findings.iter().any(|&(_, standing)| standing == Standing::Reported);
        findings.retain(|(finding, standing)| {
            let is_new =
                |location| history.shown.insert((finding.kind(), location, *standing, round()));
            writer.locations(finding).map(is_new).contains(&true)
        });
        drop(history);
        for (finding, standing) in findings {
            let text = writer.text(&finding);
            standing.show(&text, || report(Some(writer.subject(&finding)), &text));
        }
        counts
    }
}
