//! The text of reports, and the rule that a source location is reported once.

use std::fmt::Write;
use std::time::Duration;

use ferrocl_instrument::{Action, Object, ObjectKind, Plan};
use ferrocl_ir::{Location, Module, Space};
use ferrocl_system::sync::Mutex;
use rustc_hash::FxHashSet;

use crate::findings::{Aim, Detail, Finding, Kind, Party, Subject};
use crate::sources;

/// The most characters of a source line that are shown.
const LONGEST_LINE: usize = 200;

/// The locations of one kernel that have been reported.
#[derive(Default)]
pub struct Reporter(Mutex<FxHashSet<(Kind, Location)>>);

struct Writer<'a> {
    kernel: &'a str,
    plan: &'a Plan,
    module: &'a Module,
    limit: Duration,
}

impl Reporter {
    /// The reports of a launch's faults that name a new location. `limit` is the launch's time limit.
    pub fn reports(
        &self,
        findings: &[Finding],
        kernel: &str,
        plan: &Plan,
        module: &Module,
        limit: Duration,
    ) -> Vec<String> {
        let writer = Writer { kernel, plan, module, limit };
        let mut findings: Vec<Finding> = findings.iter().map(|&it| writer.oriented(it)).collect();

        // A missing barrier is one fault, although it also makes a read come too early.
        let races = findings.iter().filter(|finding| finding.kind() == Kind::DataRace);
        let racing: Vec<Location> = races.flat_map(|race| writer.locations(race)).collect();
        findings.retain(|it| {
            it.kind() != Kind::Uninitialized || !racing.contains(&writer.locations(it)[0])
        });
        // A loop says more than the start of a work-item that came too late.
        let stops = findings.iter().filter(|finding| finding.kind() == Kind::Timeout);
        let stop = stops.min_by_key(|it| plan.sites[it.party.site].action != Action::Loop).copied();
        findings.retain(|finding| finding.kind() != Kind::Timeout);
        findings.extend(stop);
        findings.sort_by_key(|finding| {
            let [here, there] = writer.locations(finding);
            (finding.kind(), here == there, position(here), position(there))
        });

        let mut known = self.0.lock();
        findings.retain(|finding| {
            let are_new =
                writer.locations(finding).map(|location| known.insert((finding.kind(), location)));
            are_new.contains(&true)
        });
        findings.iter().map(|finding| writer.text(finding)).collect()
    }
}

fn position(location: Location) -> (u16, u32, u16) {
    (location.file, location.line, location.column)
}

fn work_item([x, y, z]: [u64; 3]) -> String {
    format!("work-item ({x},{y},{z})")
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Read => "read",
        Action::AsyncRead => "read by an async copy",
        Action::AsyncWrite => "write by an async copy",
        Action::AtomicRead => "read",
        Action::AtomicWrite | Action::AtomicUpdate => "atomic operation",
        _ => "write",
    }
}

fn describe(object: &Object) -> String {
    let space = match object.space {
        Space::Private => "private",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Local => "local",
    };
    match (&object.kind, &*object.name) {
        (ObjectKind::Argument | ObjectKind::Trusted, "") => "an argument".into(),
        (ObjectKind::Argument | ObjectKind::Trusted, name) => format!("argument '{name}'"),
        (_, "") => format!("a {space} variable"),
        (_, name) => format!("{space} variable '{name}'"),
    }
}

impl Writer<'_> {
    fn location(&self, site: usize) -> Location {
        self.plan.sites[site].location
    }

    /// The location of a finding, and the other one or the same again.
    fn locations(&self, finding: &Finding) -> [Location; 2] {
        let other = match finding.detail {
            Detail::Race { other, .. } => other.site,
            Detail::Parted { other: (Some(site), _), .. } => site,
            _ => finding.party.site,
        };
        [finding.party.site, other].map(|site| self.location(site))
    }

    /// Has a race start at the later of its locations, whichever access ran first.
    fn oriented(&self, mut finding: Finding) -> Finding {
        let [here, there] = self.locations(&finding);
        if let Detail::Race { other, .. } = &mut finding.detail
            && position(here) < position(there)
        {
            std::mem::swap(other, &mut finding.party);
        }
        finding
    }

    fn spell(&self, Location { file, line, column }: Location) -> String {
        match self.module.file(file).filter(|_| line != 0) {
            Some(file) => format!("{}:{line}:{column}", file.name),
            None => "an unknown location".into(),
        }
    }

    fn access(&self, party: Party, Aim { subject, size, offset, bytes: count }: Aim) -> String {
        let start = format!("{} of {}", verb(self.plan.sites[party.site].action), bytes(count));
        let object = match subject {
            Subject::Planned(at) if self.plan.objects[at].kind == ObjectKind::Null => {
                return format!("{start} at offset {offset} of a null pointer");
            }
            Subject::Planned(at) if size == 0 && self.plan.objects[at].space != Space::Local => {
                return format!(
                    "{start} at offset {offset} of {}, which is null",
                    describe(&self.plan.objects[at])
                );
            }
            Subject::Planned(at) => describe(&self.plan.objects[at]),
            Subject::Allocation => "an allocation".into(),
            Subject::LocalMemory => "local memory".into(),
            Subject::Nothing => {
                return format!("{start} at address {offset:#x}, where there is no memory");
            }
        };
        format!("{start} at offset {offset} of {object} (size {})", bytes(size))
    }

    fn message(&self, &Finding { party, detail }: &Finding) -> String {
        match detail {
            Detail::Stray(aim) => self.access(party, aim),
            Detail::Image { object, coordinates } => {
                let used = coordinates.iter().take(self.plan.sites[party.site].bytes as usize);
                let pixel = used.map(i32::to_string).collect::<Vec<_>>().join(",");
                let image = self.plan.objects.get(object).map_or("an image".into(), describe);
                format!("write at ({pixel}), outside the image of {image}")
            }
            Detail::Parted { present, items, other: (site, id) } => {
                let fate = match site {
                    Some(site) => {
                        format!("waits at the barrier at {}", self.spell(self.location(site)))
                    }
                    None => "has returned".into(),
                };
                format!(
                    "only {present} of the group's {items} work-items reach this barrier; {} {fate}",
                    work_item(id)
                )
            }
            Detail::PartedSubGroup => {
                "only a part of the sub-group reaches this sub-group function".into()
            }
            Detail::Race { aim, other, is_same_group, lacks_flag } => format!(
                "{} races with the {} at {} by {} of {} work-group{}",
                self.access(party, aim),
                verb(self.plan.sites[other.site].action),
                self.spell(self.location(other.site)),
                work_item(other.id),
                if is_same_group { "the same" } else { "another" },
                if lacks_flag {
                    "; the barrier between them lacks the flag for this memory"
                } else {
                    ""
                },
            ),
            Detail::Unwritten(aim) => {
                format!("{}, which nothing has written", self.access(party, aim))
            }
            Detail::Stopped => {
                let is_loop = self.plan.sites[party.site].action == Action::Loop;
                let state = if is_loop { "was still in this loop" } else { "had not started" };
                format!("ended after {} s; the work-item {state}", self.limit.as_secs_f64())
            }
        }
    }

    fn text(&self, finding: &Finding) -> String {
        let kind = match finding.kind() {
            Kind::OutOfBounds => "out-of-bounds",
            Kind::BarrierDivergence => "barrier-divergence",
            Kind::DataRace => "data-race",
            Kind::Uninitialized => "uninitialized",
            Kind::Timeout => "timeout",
        };
        let mut locations = self.locations(finding).to_vec();
        let (location, who) = (self.spell(locations[0]), work_item(finding.party.id));
        let mut text = format!(
            "{kind}: kernel '{}', {location}, {who}: {}",
            self.kernel,
            self.message(finding)
        );
        locations.dedup_by_key(|location| (location.file, location.line));
        for Location { file, line, .. } in locations {
            let source = self.module.file(file).and_then(sources::text);
            if let Some(source) =
                source.as_ref().and_then(|it| it.lines().nth(line.checked_sub(1)? as usize))
            {
                let shown: String = source.trim_end().chars().take(LONGEST_LINE).collect();
                _ = write!(text, "\n{line:>6} | {shown}");
            }
        }
        text
    }
}
