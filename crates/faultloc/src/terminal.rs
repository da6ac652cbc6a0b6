//! Results go to standard output or a file; progress and warnings go to standard error.

use std::fs::DirBuilder;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use faultloc_core::Run;
pub use faultloc_core::text::plain;
use faultloc_engine::store;
use indicatif::{ProgressBar, ProgressStyle};

use crate::options::{Common, Format};
use crate::outcome::Status;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Call this before writing a result, so that the output of a private run is private too.
pub fn prepare_output(common: &Common, run: &Run) -> anyhow::Result<()> {
    let Some(path) = common.output.as_ref().filter(|_| run.about.is_private) else {
        return Ok(());
    };
    let prepared = if common.format == Format::Gzoltar {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    } else {
        store::prepare_file(run, path)
    };
    prepared.with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a result that may hold styles. They are dropped where colour is off.
pub fn emit(common: &Common, text: &str) -> anyhow::Result<()> {
    match &common.output {
        Some(_) => write(common, |out| {
            write!(out, "{}", anstream::adapter::strip_str(text))
        }),
        None => allow_closed_pipe(anstream::stdout().lock().write_all(text.as_bytes())),
    }
}

pub fn emit_json(common: &Common, object: &impl serde::Serialize) -> anyhow::Result<()> {
    write(common, |out| {
        serde_json::to_writer(&mut *out, object)?;
        writeln!(out)
    })
}

/// Writes a result in a machine format.
pub fn write(
    common: &Common,
    body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    let through = |sink: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, sink);
        body(&mut out).and_then(|()| out.flush())
    };
    match &common.output {
        Some(path) => std::fs::File::create(path)
            .and_then(|mut file| through(&mut file))
            .with_context(|| format!("cannot write {}", path.display())),
        None => allow_closed_pipe(through(&mut io::stdout().lock())),
    }
}

/// A reader such as `head` may leave once it has seen enough.
fn allow_closed_pipe(result: io::Result<()>) -> anyhow::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write the result"),
    }
}

pub fn note(common: &Common, text: &str) {
    if !common.quiet {
        aside(text);
    }
}

/// A note that is printed whatever the options say.
pub fn aside(text: &str) {
    say(format_args!("{DIM}{}{DIM:#}", plain(text)));
}

pub fn warn(common: &Common, text: &str) {
    tracing::debug!("warning: {text}");
    if !common.quiet {
        say(format_args!("{YELLOW}warning:{YELLOW:#} {}", plain(text)));
    }
}

/// Another program's output, without its colours.
pub fn relay(text: &str) {
    say(format_args!(
        "{}",
        plain(
            &anstream::adapter::strip_str(text.trim_end())
                .to_string()
                .replace("\r\n", "\n")
        )
    ));
}

pub fn complain(status: Status, text: &str) {
    match status {
        Status::Nothing(_) | Status::Interrupted => say(format_args!("{}", plain(text))),
        _ => say(format_args!("{RED}error:{RED:#} {}", plain(text))),
    }
}

fn say(line: std::fmt::Arguments) {
    // There is nowhere left to report that standard error is closed.
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// A live line that shows only on a terminal, and is cleared when dropped.
pub fn progress(common: &Common) -> ProgressBar {
    if common.quiet {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}")
        .expect("the template is valid");
    let bar = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    let bar = common.screen.add(bar);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
