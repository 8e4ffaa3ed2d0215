//! The text of reports.

use std::fmt::Write;
use std::time::Duration;

use ferrocl_device::image::{SIGNED_TYPES, UNSIGNED_TYPES, sampler};
use ferrocl_instrument::{Action, Fate, Fault, Object, ObjectKind, Plan};
use ferrocl_ir::{Location, Module, Space};
use ferrocl_system::report::{self, SourceLocation};

use crate::arguments::Breach;
use crate::findings::{Aim, Detail, Finding, Party, Subject};
use crate::sources;

/// The most characters of a source line that are shown.
const LONGEST_LINE: usize = 200;

/// The most variables that a report names as the possible origin of an unset value.
const MOST_NAMES: usize = 4;

/// Puts the findings of one kernel into words.
pub struct Writer<'a> {
    pub kernel: &'a str,
    pub plan: &'a Plan,
    pub module: &'a Module,
    /// The time limit.
    pub limit: Duration,
}

pub fn position(location: Location) -> (u16, u32, u16) {
    (location.file, location.line, location.column)
}

fn work_item([x, y, z]: [u64; 3]) -> String {
    format!("work-item ({x},{y},{z})")
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn pixel(coordinates: [i32; 3], dimensions: u32) -> String {
    Vec::from_iter(coordinates.iter().take(dimensions as usize).map(i32::to_string)).join(",")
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

/// What the colours of an image with this channel type are, and how its functions' names end.
fn colours(channel_type: u32) -> [&'static str; 2] {
    match channel_type {
        _ if SIGNED_TYPES.contains(&channel_type) => ["signed integers", "i"],
        _ if UNSIGNED_TYPES.contains(&channel_type) => ["unsigned integers", "ui"],
        _ => ["floats or normalized integers", "f"],
    }
}

fn sampler_fault(bits: u64, takes_integers: bool) -> &'static str {
    let is_normalized = bits & sampler::NORMALIZED != 0;
    if !is_normalized && bits & sampler::ADDRESSING >= sampler::REPEAT {
        "read with a repeating sampler that lacks CLK_NORMALIZED_COORDS_TRUE"
    } else if !takes_integers {
        "read of integers with CLK_FILTER_LINEAR"
    } else if is_normalized {
        "read at integer coordinates with CLK_NORMALIZED_COORDS_TRUE"
    } else {
        "read at integer coordinates with CLK_FILTER_LINEAR"
    }
}

/// A location in a program's source with the text of its line, as far as they are known.
pub fn locate(
    module: &Module,
    Location { file, line, column }: Location,
) -> Option<SourceLocation> {
    let (file, index) = (module.file(file)?, line.checked_sub(1)? as usize);
    let shown = |line: &str| line.trim_end().chars().take(LONGEST_LINE).collect();
    let text = sources::text(file).and_then(|text| text.lines().nth(index).map(shown));
    Some(SourceLocation { path: file.name.into(), line, column, text })
}

/// An object as reports name it.
pub fn describe(object: &Object) -> String {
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

    pub fn action(&self, finding: &Finding) -> Action {
        self.plan.sites[finding.party.site].action
    }

    /// The location of a finding, and the other one or the same again.
    pub fn locations(&self, finding: &Finding) -> [Location; 2] {
        let other = match finding.detail {
            Detail::Race { other, .. } => other.site,
            Detail::Parted { other: (Some(site), _), .. } => site,
            _ => finding.user.unwrap_or(finding.party.site),
        };
        [finding.party.site, other].map(|site| self.location(site))
    }

    /// Has a race start at the later of its locations, whichever access ran first.
    pub fn oriented(&self, mut finding: Finding) -> Finding {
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
            Subject::HostMemory => {
                return format!("{start} at address {offset:#x}, which only the host can use");
            }
            Subject::Nothing => {
                return format!("{start} at address {offset:#x}, where there is no memory");
            }
        };
        format!("{start} at offset {offset} of {object} (size {})", bytes(size))
    }

    /// The variables that an unset value may come from.
    fn unset(&self, set: u64) -> String {
        let names = self.plan.unset.iter().enumerate().filter(|(at, _)| set >> (at % 64) & 1 != 0);
        let names = Vec::from_iter(names.map(|(_, name)| name.as_str()));
        match names.len() {
            1..=MOST_NAMES if !names.contains(&"") => {
                format!("private variable '{}'", names.join("' or '"))
            }
            _ => "a private variable".into(),
        }
    }

    /// What an unset value from one site does at another, which may be the same.
    fn fate(&self, origin: usize, user: Option<usize>) -> String {
        let user = user.unwrap_or(origin);
        let fate = match self.plan.sites[user].action {
            Action::Unset(Fate::Branch) => "decides a branch",
            Action::Unset(Fate::Address) => "decides an address",
            Action::Unset(Fate::Stored) => "is stored where it cannot be followed",
            _ => "decides a result",
        };
        match self.location(user) {
            same if same == self.location(origin) => fate.into(),
            other => format!("{fate} at {}", self.spell(other)),
        }
    }

    fn fault(&self, fault: Fault, size: u32, [a, b]: [u64; 2]) -> String {
        match fault {
            Fault::Division if a == 0 => "integer division by zero".into(),
            Fault::Division => "division of the least integer by -1, which overflows".into(),
            Fault::FloatToSigned | Fault::FloatToUnsigned => {
                let number = match size {
                    8 => format!("{:?}", f64::from_bits(a)),
                    _ => format!("{:?}", f32::from_bits(a as u32)),
                };
                let sign = if fault == Fault::FloatToSigned { "a signed" } else { "an unsigned" };
                format!(
                    "conversion of {number} to {sign} integer of {b} bits, which cannot hold it"
                )
            }
            Fault::WideFactor => {
                format!("the factor {} of mul24 or mad24 does not fit in 24 bits", a as i64)
            }
            Fault::ImageRead => {
                let pixel = pixel([a, a >> 32, b].map(|coordinate| coordinate as i32), size);
                format!("read at ({pixel}), outside the image, with no addressing mode")
            }
            Fault::ImageType => {
                let [held, ending] = colours(a as u32);
                format!(
                    "the image holds {held}, so it needs read_image{ending} or write_image{ending}"
                )
            }
            Fault::Sampler => sampler_fault(a, b != 0).into(),
        }
    }

    fn message(&self, finding: &Finding) -> String {
        let Finding { party, detail, user } = *finding;
        let is_restrict = |object: usize| self.plan.objects[object].is_restrict;
        match detail {
            Detail::Stray(aim) => self.access(party, aim),
            Detail::Image { object, coordinates } => {
                let pixel = pixel(coordinates, self.plan.sites[party.site].bytes);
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
                let (read, fate) = (self.access(party, aim), self.fate(party.site, user));
                format!("{read}, which nothing has written; the value {fate}")
            }
            Detail::Unset(variables) => {
                let (source, fate) = (self.unset(variables), self.fate(party.site, user));
                let way =
                    if user == Some(party.site) { "" } else { "is stored in local memory, and " };
                format!("a value from {source}, which nothing has set, {way}{fate}")
            }
            Detail::Misaligned { aim, alignment } => {
                format!(
                    "{}, which is not aligned to the {} that its type needs",
                    self.access(party, aim),
                    bytes(alignment)
                )
            }
            Detail::Breach(aim, Breach::ReadOnly) => {
                format!("{}, whose buffer is CL_MEM_READ_ONLY", self.access(party, aim))
            }
            Detail::Breach(aim, Breach::Aliased(other)) => format!(
                "{} aliases an access through {}; one of them writes, and {} forbids that",
                self.access(party, aim),
                describe(&self.plan.objects[other]),
                match finding.object().into_iter().chain([other]).any(is_restrict) {
                    true => "restrict",
                    false => "the constant address space",
                }
            ),
            Detail::Fault(fault, operands) => {
                self.fault(fault, self.plan.sites[party.site].bytes, operands)
            }
            Detail::Stopped => {
                let is_loop = self.plan.sites[party.site].action == Action::Loop;
                let state = if is_loop { "was still in this loop" } else { "had not started" };
                format!("ended after {} s; the work-item {state}", self.limit.as_secs_f64())
            }
        }
    }

    /// The source lines that a finding names, as far as they are known.
    fn lines(&self, finding: &Finding) -> Vec<SourceLocation> {
        let mut locations = self.locations(finding).to_vec();
        locations.dedup_by_key(|location| (location.file, location.line));
        locations.into_iter().filter_map(|location| locate(self.module, location)).collect()
    }

    pub fn subject(&self, finding: &Finding) -> report::Subject {
        report::Subject {
            kind: finding.kind().name().into(),
            function: self.kernel.into(),
            object: finding.object().and_then(|at| self.plan.objects.get(at)).map(describe),
            locations: self.lines(finding),
            error_code: None,
        }
    }

    pub fn text(&self, finding: &Finding) -> String {
        let (kind, kernel, who) = (finding.kind().name(), self.kernel, work_item(finding.party.id));
        let (location, message) = (self.spell(self.locations(finding)[0]), self.message(finding));
        let mut text = format!("{kind}: kernel '{kernel}', {location}, {who}: {message}");
        for location in self.lines(finding) {
            if let Some(shown) = location.text {
                _ = write!(text, "\n{:>6} | {shown}", location.line);
            }
        }
        text
    }
}
