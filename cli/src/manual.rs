//! The manual page and the shells' completions, made from the command's own description.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use ferrocl_system::settings::{self, Variable};

/// One page for the command, its actions and the settings.
pub fn page(command: Command) -> Result<ExitCode> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (mut page, whole) = (Vec::new(), Man::new(command.clone()));
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    for action in command.get_subcommands() {
        let (mut sections, man) = (Vec::new(), Man::new(action.clone()));
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        let title = format!("FERROCL {}", action.get_name().to_uppercase());
        Roff::new().control("SH", [title.as_str()]).to_writer(&mut page)?;
        // An action's sections become the paragraphs of one.
        for line in String::from_utf8(sections)?.lines() {
            writeln!(page, "{}", if line.starts_with(".SH ") { ".PP" } else { line })?;
        }
    }
    let mut environment = Roff::new();
    environment.control("SH", ["ENVIRONMENT"]);
    for Variable { name, values, meaning, .. } in settings::TABLE {
        let text = format!("{meaning}. It takes {values}.").replace('`', "");
        environment.control("TP", []).text([bold(*name)]).text([roman(text)]);
    }
    environment.to_writer(&mut page)?;
    std::io::stdout().write_all(&page)?;
    Ok(ExitCode::SUCCESS)
}

pub fn completions(mut command: Command, shell: Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "ferrocl", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
