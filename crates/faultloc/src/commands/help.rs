//! `faultloc completions` and `faultloc manual`, from the one definition of the options.

use anyhow::Context;
use clap::Args;
use clap_complete::Shell;

use crate::options::Common;
use crate::outcome::Status;
use crate::terminal;

/// Print a script that completes faultloc's options in a shell
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc completions bash > ~/.local/share/bash-completion/completions/faultloc
  faultloc completions fish > ~/.config/fish/completions/faultloc.fish")]
pub struct Completions {
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

/// Print the manual page, or write one for each command into the folder that --output names
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc manual | man -l -
  faultloc manual --output ~/.local/share/man/man1")]
pub struct Manual {}

const WRITTEN: Status = Status::Done("written");

pub fn completions(
    arguments: Completions,
    mut definition: clap::Command,
    common: &Common,
) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut definition, "faultloc", &mut script);
    terminal::write(common, |out| out.write_all(&script)).map(|()| WRITTEN)
}

pub fn manual(definition: clap::Command, common: &Common) -> anyhow::Result<Status> {
    match &common.output {
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(definition, folder))
            .with_context(|| {
                format!(
                    "cannot write the pages into the folder {}",
                    folder.display()
                )
            })?,
        None => terminal::write(common, |out| clap_mangen::Man::new(definition).render(out))?,
    }
    Ok(WRITTEN)
}
