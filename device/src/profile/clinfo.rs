//! The output of `clinfo --raw`: lines of a tag, a query's name and its answer.
//!
//! ```text
//!   CL_PLATFORM_VERSION                    OpenCL 3.0 Example
//! [EX/0]    CL_DEVICE_MAX_WORK_ITEM_SIZES  1024 1024 64
//! ```
//!
//! Other lines are passed over, since drivers and shells write into the same stream. A file with
//! no such line is read as the [ordinary output](listing).

use std::collections::BTreeMap;

use super::listing;
use crate::capabilities::Version;

const TYPES: &[&str] = &[
    "CL_DEVICE_TYPE_DEFAULT",
    "CL_DEVICE_TYPE_CPU",
    "CL_DEVICE_TYPE_GPU",
    "CL_DEVICE_TYPE_ACCELERATOR",
    "CL_DEVICE_TYPE_CUSTOM",
];

pub const CPU: u64 = 1 << 1;
pub const GPU: u64 = 1 << 2;

#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub line: usize,
    pub reason: String,
}

pub type Result<T> = std::result::Result<T, Fault>;

/// The answer to one query.
#[derive(Clone)]
pub struct Answer {
    name: String,
    pub text: String,
    line: usize,
}

/// The answers of a platform or a device.
#[derive(Clone, Default)]
pub struct Section {
    /// Such as `EX/0`. Empty where the file has none.
    tag: String,
    answers: BTreeMap<String, Answer>,
    last_line: usize,
}

impl Answer {
    pub fn fault(&self, expected: &str) -> Fault {
        let Self { name, text, line } = self;
        Fault { line: *line, reason: format!("{name} is '{text}', which is not {expected}") }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split([' ', '|', ',']).filter(|word| !word.is_empty())
    }

    /// Exactly `N` numbers. Some versions add a remark in brackets, as in `1024 (1KiB)`.
    pub fn numbers<const N: usize>(&self) -> Result<[u64; N]> {
        let words = self.text.split('(').next().unwrap_or_default().split_whitespace();
        let numbers: Option<Vec<_>> = words.map(number).collect();
        let expected = if N == 1 { "a number".into() } else { format!("{N} numbers") };
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| self.fault(&expected))
    }

    pub fn boolean(&self) -> Result<bool> {
        match self.text.as_str() {
            "CL_TRUE" | "1" => Ok(true),
            "CL_FALSE" | "0" => Ok(false),
            _ => Err(self.fault("CL_TRUE or CL_FALSE")),
        }
    }

    /// A bit field, given the names of its bits from the lowest. Vendors' own bits are left out.
    pub fn bits(&self, names: &[&str]) -> Result<u64> {
        self.words().try_fold(0, |bits, word| match names.iter().position(|name| *name == word) {
            Some(position) => Ok(bits | 1 << position),
            None if word.starts_with("CL_") => Ok(bits),
            None => {
                number(word).map(|more| bits | more).ok_or_else(|| self.fault("a list of flags"))
            }
        })
    }

    /// The version after `prefix`, as in `OpenCL 1.2 Example`.
    pub fn version(&self, prefix: &str) -> Result<Version> {
        let word = self.text.strip_prefix(prefix).and_then(|rest| rest.split_whitespace().next());
        let version = word.and_then(dotted).filter(|version| version.major > 0);
        version.ok_or_else(|| self.fault(&format!("'{prefix}' and a version")))
    }

    /// The versions in a list such as `OpenCL C:0x402000 OpenCL C:0xc00000` or `SPIR-V_1.2`.
    pub fn versions(&self) -> Vec<Version> {
        let packed = |word: &str| {
            let bits = u32::try_from(number(word)?).ok()?;
            Some(Version::new(bits >> 22, bits >> 12 & 0x3ff, 0))
        };
        let words = self.text.split([' ', ':', '_', '(', ')']);
        words.filter_map(|word| dotted(word).or_else(|| packed(word))).collect()
    }

    /// The names in a list, where each may be followed by a colon and its version.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.words().filter_map(|word| word.split(':').next())
    }
}

fn number(word: &str) -> Option<u64> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

fn dotted(word: &str) -> Option<Version> {
    let mut parts = word.split('.').map(str::parse);
    Some(Version::new(parts.next()?.ok()?, parts.next()?.ok()?, 0))
}

impl Section {
    /// The answer, unless clinfo did not ask or shows an error in angle brackets.
    pub fn get(&self, name: &str) -> Option<&Answer> {
        self.answers.get(name).filter(|answer| !answer.text.starts_with('<'))
    }

    pub fn require(&self, name: &str) -> Result<&Answer> {
        self.get(name).ok_or_else(|| match self.answers.get(name) {
            Some(failed) => failed.fault("an answer"),
            None => Fault {
                line: self.last_line,
                reason: format!("the device ends here without {name}; is the file whole?"),
            },
        })
    }

    /// The bits of `CL_DEVICE_TYPE`, but for the one that marks a platform's default device.
    pub fn device_type(&self) -> Result<u64> {
        let answer = self.require("CL_DEVICE_TYPE")?;
        match answer.bits(TYPES)? & 0b11110 {
            0 => Err(answer.fault("a type of device")),
            bits => Ok(bits),
        }
    }

    fn text(&self, name: &str) -> &str {
        self.get(name).map_or("", |answer| &answer.text)
    }
}

/// Adds an answer to the last section, or starts the next: at a new tag, or at a second name.
fn file_under(sections: &mut Vec<Section>, tag: &str, answer: Answer) -> Result<()> {
    let is_name = matches!(answer.name.as_str(), "CL_DEVICE_NAME" | "CL_PLATFORM_NAME");
    let continues =
        |last: &Section| last.tag == tag && !(is_name && last.answers.contains_key(&answer.name));
    let mut section = (sections.pop_if(|last| continues(last)))
        .unwrap_or_else(|| Section { tag: tag.to_owned(), ..Section::default() });
    if let Some(earlier) = section.get(&answer.name).filter(|it| it.text != answer.text)
        && !answer.text.starts_with('<')
    {
        let reason = format!("{} has another value in line {}", answer.name, earlier.line);
        return Err(Fault { line: answer.line, reason });
    }
    section.last_line = answer.line;
    if section.get(&answer.name).is_none() {
        section.answers.insert(answer.name.clone(), answer);
    }
    sections.push(section);
    Ok(())
}

/// The tag and the answer of each line that has one.
fn answers(text: &str) -> Vec<(String, Answer)> {
    let mut answers: Vec<(String, Answer)> = Vec::new();
    let lines = || (1..).zip(text.lines().flat_map(|line| line.split('\r')));
    for (line, content) in lines() {
        let tagged = content.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (tag, content) = tagged.unwrap_or(("", content));
        let words: Vec<_> = content.split_whitespace().collect();
        let is_listed = |word: &&str| word.starts_with("cl_") || word.starts_with("__opencl_c_");
        match (words.split_first(), answers.last_mut()) {
            (Some((name, rest)), _) if name.starts_with("CL_") => {
                let answer = Answer { name: (*name).to_owned(), text: rest.join(" "), line };
                answers.push((tag.trim().to_owned(), answer));
            }
            // The rest of a list that an editor or a mail program has wrapped.
            (Some((first, _)), Some((_, list))) if is_listed(first) => {
                list.text.extend([" ", &words.join(" ")]);
            }
            _ => {}
        }
    }
    if !answers.iter().any(|(_, answer)| answer.name.starts_with("CL_DEVICE_")) {
        let untagged = |(line, name, text)| (String::new(), Answer { name, text, line });
        return listing::answers(lines()).into_iter().map(untagged).collect();
    }
    answers
}

/// The device with this tag or this text in its name, or else the first GPU, or else the first
/// device. Its platform's answers are among its own.
pub fn device(text: &str, wanted: Option<&str>) -> Result<Section> {
    let (mut platforms, mut devices) = (Vec::new(), Vec::new());
    for (tag, answer) in answers(text) {
        if answer.name.starts_with("CL_PLATFORM_") {
            file_under(&mut platforms, &tag, answer)?;
        } else if answer.name.starts_with("CL_DEVICE_") || answer.name.starts_with("CL_KERNEL_") {
            file_under(&mut devices, &tag, answer)?;
        }
    }
    if devices.is_empty() {
        let line = text.lines().position(|line| !line.trim().is_empty()).unwrap_or(0) + 1;
        let reason = "no device is described from here on; save the output of `clinfo`";
        return Err(Fault { line, reason: reason.to_owned() });
    }
    let mut device = match wanted {
        Some(wanted) => named(&devices, wanted)?,
        None => {
            // A device whose type is damaged may be the GPU, and is taken so that this is said.
            let is_other = |it: &Section| it.device_type().is_ok_and(|bits| bits & GPU == 0);
            devices.iter().find(|device| !is_other(device)).unwrap_or(&devices[0])
        }
    }
    .clone();
    if let Some(platform) = platform_of(&device, &platforms) {
        device.answers.extend(platform.answers.clone());
    }
    Ok(device)
}

fn named<'a>(devices: &'a [Section], wanted: &str) -> Result<&'a Section> {
    let name = |device: &'a Section| device.text("CL_DEVICE_NAME");
    let in_name =
        |device: &&'a Section| name(device).to_lowercase().contains(&wanted.to_lowercase());
    let found = devices.iter().find(|it| it.tag == wanted).or_else(|| devices.iter().find(in_name));
    found.ok_or_else(|| {
        let all: Vec<_> = devices.iter().map(|it| format!("{} ({})", it.tag, name(it))).collect();
        let reason = format!("no device is called '{wanted}'; there are {}", all.join(", "));
        Fault { line: devices[devices.len() - 1].last_line, reason }
    })
}

/// Platforms are described at the top, and named again above their devices.
fn platform_of<'a>(device: &Section, platforms: &'a [Section]) -> Option<&'a Section> {
    let heading = platforms.iter().rfind(|platform| platform.last_line < device.last_line)?;
    platforms.iter().find(|platform| {
        platform.text("CL_PLATFORM_NAME") == heading.text("CL_PLATFORM_NAME")
            && platform.get("CL_PLATFORM_VERSION").is_some()
    })
}
