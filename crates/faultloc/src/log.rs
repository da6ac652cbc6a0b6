//! The two readers of `tracing`'s events: `--verbose`, and the debug log that a run leaves behind.
//!
//! The log is held in memory and written at the end, so the user's command never sees it appear.

use std::collections::VecDeque;
use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use faultloc_core::text::plain;
use faultloc_engine::store;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

const NAME: &str = "debug.log";
/// How many bytes are kept of the log's start, and as many of its end.
const KEPT_BYTES: usize = 1 << 20;
const LONGEST_ENTRY: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    /// The project whose folder gets the file.
    root: Option<PathBuf>,
    first: String,
    last: VecDeque<String>,
    last_bytes: usize,
    left_out: usize,
}

struct Recorder<F> {
    log: Log,
    started: Instant,
    /// Is given the events that `--verbose` shows.
    show: F,
}

impl Log {
    /// From now on the whole process's events come here. Those of level info go to `show` too.
    pub fn listen(&self, show: impl Fn(&str) + Send + Sync + 'static) -> anyhow::Result<()> {
        let recorder = Recorder {
            log: self.clone(),
            started: Instant::now(),
            show,
        };
        let subscriber = tracing_subscriber::registry()
            .with(LevelFilter::DEBUG)
            .with(recorder);
        Ok(tracing::subscriber::set_global_default(subscriber)?)
    }

    pub fn belongs_to(&self, root: &Path) {
        self.entries().root = Some(root.to_owned());
    }

    /// Writes the log into its project's folder, if it has a project, and gives the file's path.
    pub fn save(&self) -> io::Result<Option<PathBuf>> {
        let entries = self.entries();
        let Some(root) = &entries.root else {
            return Ok(None);
        };
        let folder = store::own_folder(root)?;
        // A temporary file is private to its owner, and renaming it follows no link.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(entries.text().as_bytes())?;
        file.persist(folder.join(NAME))?;
        Ok(Some(folder.join(NAME)))
    }

    pub fn has_project(&self) -> bool {
        self.entries().root.is_some()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entries {
    fn push(&mut self, mut entry: String) {
        if entry.len() > LONGEST_ENTRY {
            entry.truncate(entry.floor_char_boundary(LONGEST_ENTRY));
            entry.push('…');
        }
        entry.push('\n');
        if self.first.len() < KEPT_BYTES {
            self.first += &entry;
            return;
        }
        self.last_bytes += entry.len();
        self.last.push_back(entry);
        while self.last_bytes > KEPT_BYTES
            && let Some(oldest) = self.last.pop_front()
        {
            self.last_bytes -= oldest.len();
            self.left_out += 1;
        }
    }

    fn text(&self) -> String {
        let mut text = self.first.clone();
        if self.left_out > 0 {
            _ = writeln!(text, "[{} entries left out]", self.left_out);
        }
        text.extend(self.last.iter().map(String::as_str));
        text
    }
}

impl<S: Subscriber, F: Fn(&str) + 'static> Layer<S> for Recorder<F> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        let message = anstream::adapter::strip_str(message.trim()).to_string();
        let message = plain(&message);
        let level = *event.metadata().level();
        if level <= Level::INFO {
            (self.show)(&message);
        }
        let seconds = self.started.elapsed().as_secs_f64();
        let entry = format!(
            "{seconds:8.3} {level:5} {}: {message}",
            event.metadata().target()
        );
        self.log.entries().push(entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_two_ends() {
        let mut entries = Entries::default();
        entries.push("first".to_owned());
        for _ in 0..1000 {
            entries.push("é".repeat(LONGEST_ENTRY));
        }
        entries.push("last".to_owned());
        let text = entries.text();
        assert!(text.starts_with("first\n") && text.ends_with("last\n"));
        assert!(text.contains("entries left out"));
        assert!(text.len() < 2 * (KEPT_BYTES + LONGEST_ENTRY));
    }
}
