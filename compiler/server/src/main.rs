//! The helper process: the front end and the optimising back end.
//!
//! It keeps LLVM and clang out of the application's process. The library starts it and talks to it
//! as [`ferrocl_protocol`] describes.

mod export;
mod late;
mod limits;
mod machine;
mod optimise;
mod parts;
mod pointers;
mod server;
#[cfg(test)]
mod tests;
mod unroll;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let words: Vec<_> = words.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    match words[..] {
        ["serve", ref rest @ ..] if let Some(limits) = limits::Limits::parse(rest) => {
            // SAFETY: nothing before this starts a thread or opens a file.
            unsafe { server::serve(limits) }
        }
        ["--version"] => {
            println!("{}", ferrocl_protocol::GREETING);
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
