//! Says why an entry point failed: as a report in checked mode, and otherwise in the log.

use std::collections::HashSet;
use std::sync::Arc;

use ferrocl_runtime::process::PerProcess;
use ferrocl_runtime::{Context, Error};
use ferrocl_system::sync::Mutex;
use ferrocl_system::{log, report, settings};

/// A loop that fails with ever new values would otherwise fill the disk.
const MAX_REPORTS: usize = 1000;

/// The reports so far, each with the address of its context.
static REPORTED: PerProcess<Mutex<HashSet<(usize, String)>>> = PerProcess::new();

/// Explains an error of the entry point `function`. `context` finds whose callback is told.
pub fn explain(function: &str, error: &Error, context: impl FnOnce() -> Option<Arc<Context>>) {
    let Some(reason) = error.reason() else { return };
    let line = format!("{function}: {}: {}", error.code, reason.text);
    if !reason.is_misuse || !settings::get().checks.api {
        return log!("{line}");
    }
    let (context, mut text) = (context(), format!("api-misuse: {line}"));
    let key = (context.as_ref().map_or(0, |context| Arc::as_ptr(context).addr()), line);
    let mut reported = REPORTED.get_or_init(Mutex::default).lock();
    if reported.len() == MAX_REPORTS || !reported.insert(key) {
        return;
    }
    if reported.len() == MAX_REPORTS {
        text += "\n  further misuses of the API are not reported";
    }
    drop(reported);
    match context {
        Some(context) => context.report(&text),
        None => drop(report::deliver(&text)),
    }
}
