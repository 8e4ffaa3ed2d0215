//! Says why an entry point failed: as a report in checked mode, and otherwise in the log.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ferrocl_runtime::fork::PerProcess;
use ferrocl_runtime::{Context, Error};
use ferrocl_system::report::{self, Subject};
use ferrocl_system::suppress::{self, Standing};
use ferrocl_system::sync::Mutex;
use ferrocl_system::{log, settings};

/// A loop that fails with ever new values would otherwise fill the disk.
const MAX_REPORTS: usize = 1000;

/// The reports so far, each with the address of its context and its round.
static REPORTED: PerProcess<Mutex<HashSet<(usize, u32, String)>>> = PerProcess::new();

/// What the suppressions say of each function and error code.
static JUDGED: PerProcess<Mutex<HashMap<(String, i32), Standing>>> = PerProcess::new();

/// Explains an error of the entry point `function`. `context` finds whose callback is told.
pub fn explain(function: &str, error: &Error, context: impl FnOnce() -> Option<Arc<Context>>) {
    let Some(reason) = error.reason() else { return };
    let line = format!("{function}: {}: {}", error.code, reason.text);
    if !reason.is_misuse || !settings::get().checks.api {
        return log!("{line}");
    }
    let (context, mut text) = (context(), format!("api-misuse: {line}"));
    let address = context.as_ref().map_or(0, |context| Arc::as_ptr(context).addr());
    let key = (address, report::round(), line);
    let subject = Subject {
        kind: "api-misuse".into(),
        function: function.into(),
        error_code: Some(error.code.to_string()),
        ..Subject::default()
    };
    // Misuses that are set aside count once for each function and code, so that they cannot use up
    // the reports of the others.
    let mut judged = JUDGED.get_or_init(Mutex::default).lock();
    let standing = *judged
        .entry((function.into(), error.code as i32))
        .or_insert_with(|| suppress::judge(&subject));
    drop(judged);
    let mut reported = REPORTED.get_or_init(Mutex::default).lock();
    if standing == Standing::Suppressed || reported.len() == MAX_REPORTS || !reported.insert(key) {
        return;
    }
    if reported.len() == MAX_REPORTS {
        text += "\n  further misuses of the API are not reported";
    }
    drop(reported);
    standing.show(&text, || match context {
        Some(context) => context.report_about(Some(subject), &text),
        None => drop(report::deliver_about(Some(subject), &text)),
    });
}
