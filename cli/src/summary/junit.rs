//! A summary in JUnit's XML: a test that fails for each report, and one that passes for each kernel
//! that has none.

use std::collections::BTreeSet;

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{NOTHING_CHECKED, OTHER_KIND, Summary, headline, kind};

struct Case<'a> {
    class: &'a str,
    name: String,
    /// The kind, the message and the whole text.
    failure: Option<[&'a str; 3]>,
}

/// XML has no way at all to write most control characters.
fn legal(text: &str) -> String {
    let is_barred =
        |it: char| (it < ' ' && it != '\t' && it != '\n') || matches!(it, '\u{fffe}' | '\u{ffff}');
    text.replace(is_barred, "\u{fffd}")
}

fn cases<'a>(summary: &'a Summary, ending: &'a str) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    for record in &summary.records {
        let subject = record.subject.as_ref();
        let name = match subject.and_then(|subject| subject.locations.first()) {
            Some(at) => format!("{} at {}:{}:{}", kind(record), at.path, at.line, at.column),
            None => kind(record).into(),
        };
        let class = subject.map_or("ferrocl", |subject| &subject.function);
        cases.push(Case {
            class,
            name,
            failure: Some([kind(record), headline(record), &record.text]),
        });
    }
    let reported = BTreeSet::from_iter(cases.iter().map(|case| case.class));
    let clean = summary.launches().filter(|(kernel, _)| !reported.contains(kernel));
    cases.extend(clean.map(|(class, _)| Case { class, name: "checks".into(), failure: None }));
    for (name, has_failed, text) in [
        ("launches", summary.lacks_launches(), NOTHING_CHECKED),
        ("program", !summary.status.success(), ending),
    ] {
        let failure = Some([OTHER_KIND, text, text]);
        cases.extend(has_failed.then(|| Case { class: "ferrocl", name: name.into(), failure }));
    }
    cases
}

fn write_case(xml: &mut Writer<Vec<u8>>, case: &Case) -> std::io::Result<()> {
    let [class, name] = [case.class, &case.name].map(legal);
    let element =
        xml.create_element("testcase").with_attributes([("classname", &*class), ("name", &*name)]);
    let Some([kind, message, text]) = case.failure.map(|parts| parts.map(legal)) else {
        return element.write_empty().map(drop);
    };
    let failure = |xml: &mut Writer<Vec<u8>>| {
        let element = xml.create_element("failure");
        let element = element.with_attributes([("type", &*kind), ("message", &*message)]);
        element.write_text_content(BytesText::new(&text)).map(drop)
    };
    element.write_inner_content(failure).map(drop)
}

pub fn text(summary: &Summary) -> Result<Vec<u8>> {
    let ending = format!("the program failed ({})", summary.status);
    let cases = cases(summary, &ending);
    let failed = cases.iter().filter(|case| case.failure.is_some());
    let [tests, failures] = [cases.len(), failed.count()].map(|count| count.to_string());
    let totals = [("name", "ferrocl"), ("tests", &tests), ("failures", &failures), ("errors", "0")];
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite
            .write_inner_content(|xml| cases.iter().try_for_each(|it| write_case(xml, it)))
            .map(drop)
    })?;
    Ok(xml.into_inner())
}
