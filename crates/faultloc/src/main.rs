//! The command line: arguments, the commands as short scripts, and the terminal.

mod commands;
mod exit;
mod globs;
mod level;
mod log;
mod options;
mod outcome;
mod progress;
mod ranking;
mod reduction;
mod reports;
mod sessions;
mod terminal;
mod testing;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::options::Common;

/// Names the faulty line when tests fail, and says why.
#[derive(Parser)]
#[command(
    name = "faultloc",
    version,
    args_override_self = true,
    max_term_width = 110
)]
#[command(after_help = "Examples:
  faultloc run
  faultloc explain src/stats.py:41
  faultloc rank --format html --output report.html")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    common: Common,
}

fn main() -> ExitCode {
    let _supervision = faultloc_engine::start_up();
    let Cli { command, common } = Cli::parse();
    let runs_tests = command.runs_tests();
    let result = set_up(&common).and_then(|()| command.run(&common, Cli::command));
    ExitCode::from(exit::conclude(result, runs_tests, &common))
}

/// Puts the options that hold for the whole process into force.
fn set_up(common: &Common) -> anyhow::Result<()> {
    common.apply()?;
    let is_verbose = common.verbose;
    let screen = common.screen.clone();
    common.log.listen(move |text| {
        if is_verbose {
            screen.suspend(|| terminal::aside(text));
        }
    })?;
    tracing::debug!(
        "faultloc {} on {} {}, with {} jobs",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::OS,
        std::env::consts::ARCH,
        common.jobs()
    );
    // A crash is when the log is needed most.
    let log = common.log.clone();
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        tracing::debug!("{panic}");
        _ = log.save();
    }));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses the commands of a text's pipelines that are ours, and counts them.
    fn parse_examples(text: &str) -> usize {
        let commands = text
            .lines()
            .flat_map(|line| line.split(" | "))
            .flat_map(|part| part.split(" && "));
        let commands = commands
            .filter_map(|part| part.split(" > ").next())
            .map(str::trim);
        let parse = |line: &&str| {
            Cli::try_parse_from(shlex::split(line).unwrap())
                .unwrap_or_else(|error| panic!("{line}\n{error}"));
        };
        commands
            .filter(|line| line.starts_with("faultloc "))
            .inspect(parse)
            .count()
    }

    #[test]
    fn every_commands_help_has_an_example_that_parses() {
        let mut commands = vec![Cli::command()];
        while let Some(command) = commands.pop() {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(parse_examples(&help) > 0, "{}", command.get_name());
            commands.extend(command.get_subcommands().cloned());
        }
    }

    #[test]
    fn the_manuals_shell_examples_parse() {
        let pages = ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).flatten();
        let texts = pages.filter_map(|page| std::fs::read_to_string(page.path()).ok());
        let of_page = |text: String| -> usize {
            text.split("```sh\n")
                .skip(1)
                .filter_map(|rest| rest.split("```").next())
                .map(parse_examples)
                .sum()
        };
        assert!(texts.map(of_page).sum::<usize>() > 15);
    }
}
