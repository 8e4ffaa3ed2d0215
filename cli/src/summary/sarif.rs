//! A summary in SARIF 2.1.0, which code scanning services show beside the source.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use ferrocl_system::report::{Record, SourceLocation};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{NOTHING_CHECKED, Summary, headline, kind};

/// What the path of a URI cannot have as it is.
const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Services find a file by its path from the checkout, which is taken to be the working directory.
fn uri(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let short = Path::new(path).strip_prefix(here).ok().and_then(Path::to_str).unwrap_or(path);
    let scheme = if short.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(short.trim_start_matches("./"), RESERVED))
}

fn physical(SourceLocation { path, line, column, text }: &SourceLocation) -> Value {
    let mut region = json!({ "startLine": line, "startColumn": column.max(&1) });
    if let Some(text) = text {
        region["snippet"] = json!({ "text": text });
    }
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri(path) }, "region": region } })
}

/// In a message, single braces would be read as placeholders.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn result(record: &Record) -> Value {
    let mut result =
        json!({ "ruleId": kind(record), "level": "error", "message": message(headline(record)) });
    if let Some(subject) = &record.subject {
        let mut locations = subject.locations.iter().map(physical);
        let mut first = locations.next().unwrap_or_default();
        first["logicalLocations"] = json!([{ "name": subject.function, "kind": "function" }]);
        result["locations"] = json!([first]);
        result["relatedLocations"] = locations.collect();
    }
    result
}

pub fn text(summary: &Summary) -> Result<Vec<u8>> {
    let kinds = BTreeSet::from_iter(summary.records.iter().map(kind));
    let notifications = summary
        .lacks_launches()
        .then(|| json!({ "level": "error", "message": message(NOTHING_CHECKED) }));
    let run = json!({
        "tool": { "driver": {
            "name": "Ferrocl",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Value::from_iter(kinds.iter().map(|kind| json!({ "id": kind }))),
        } },
        "invocations": [{
            "executionSuccessful": summary.status.success() && !summary.lacks_launches(),
            "toolExecutionNotifications": Value::from_iter(notifications),
        }],
        "results": Value::from_iter(summary.records.iter().map(result)),
        "properties": { "checkedLaunches": summary.launches().map(|it| it.1).sum::<u64>() },
    });
    Ok(serde_json::to_vec_pretty(&json!({ "version": "2.1.0", "runs": [run] }))?)
}
