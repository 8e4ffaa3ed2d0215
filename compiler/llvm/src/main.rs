//! The helper process: the front end and the optimising back end.
//!
//! It keeps LLVM and clang out of the application's process. The library starts it and talks to it
//! as [`ferrocl_helper`] describes.

mod export;
mod late;
mod limits;
mod optimise;
mod server;
mod sys;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_ref().and_then(|word| word.to_str()) {
        Some("serve") => server::serve(),
        Some("--version") => {
            println!("{}", ferrocl_helper::GREETING);
            ExitCode::SUCCESS
        }
        _ => {
            eprintln!(
                "ferrocl-llvm is Ferrocl's compiler. The library starts it when it is needed."
            );
            ExitCode::from(2)
        }
    }
}
