//! The two readers of `tracing`'s events: `--verbose`, and the debug log that a run leaves behind.
//!
//! An event gives a command line in the field `command`, and a program's output in `output`, so that
//! what may be secret in them is hidden here.

mod file;

use std::fmt::{self, Write as _};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use faultloc_core::secrets::{Variables, conceal_command, hidden};
use faultloc_core::text::{as_typed, plain};
use faultloc_engine::store;
use parking_lot::Mutex;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use self::file::LogFile;

/// How long a project's first log waits in memory. The checks at the start of a test command, such
/// as one for stray files, should not see a new folder.
const FIRST_DELAY: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Log(Arc<Shared>);

#[derive(Default)]
struct Shared {
    file: Mutex<LogFile>,
    shows_values: AtomicBool,
}

struct Recorder<F> {
    log: Log,
    started: Instant,
    variables: Variables,
    /// The test command as the user typed it, and as it may be shown. Messages may quote it.
    test_command: Option<(String, String)>,
    /// Is given the events that `--verbose` shows.
    show: F,
}

impl Log {
    /// From now on the whole process's events come here. Those of level info go to `show` too.
    pub fn listen(&self, show: impl Fn(&str) + Send + Sync + 'static) -> anyhow::Result<()> {
        let values = std::env::vars_os().filter_map(|(_, value)| value.into_string().ok());
        let arguments = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        let words: Vec<String> = arguments.skip_while(|word| word != "--").skip(1).collect();
        let recorder = Recorder {
            log: self.clone(),
            started: Instant::now(),
            variables: Variables::new(values),
            test_command: (!words.is_empty()).then(|| (as_typed(&words), concealed(&words))),
            show,
        };
        let subscriber = tracing_subscriber::registry()
            .with(LevelFilter::DEBUG)
            .with(recorder);
        Ok(tracing::subscriber::set_global_default(subscriber)?)
    }

    /// From now on nothing is hidden.
    pub fn show_values(&self) {
        self.0.shows_values.store(true, Ordering::Relaxed);
    }

    /// Names the project whose folder gets the file. It is written as it grows, so that a run
    /// that hangs or is killed leaves one too.
    pub fn belongs_to(&self, root: &Path) {
        self.0.file.lock().root = Some(root.to_owned());
        if store::has_own_folder(root) {
            _ = self.save();
            return;
        }
        let log = self.clone();
        std::thread::spawn(move || {
            std::thread::sleep(FIRST_DELAY);
            _ = log.save();
        });
    }

    /// Sees that the log is in its project's folder, if it has a project, and gives the file's path.
    pub fn save(&self) -> io::Result<Option<PathBuf>> {
        self.0.file.lock().save()
    }

    pub fn has_project(&self) -> bool {
        self.0.file.lock().root.is_some()
    }
}

impl<F> Recorder<F> {
    fn message_of(&self, event: &Event) -> String {
        let shows_values = self.log.0.shows_values.load(Ordering::Relaxed);
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let text = format!("{value:?}");
            _ = match field.name() {
                "message" => write!(message, "{text}"),
                "command" if shows_values => write!(message, " `{text}`"),
                "command" => match shlex::split(&text) {
                    Some(words) => write!(message, " `{}`", concealed(&words)),
                    None => write!(message, " {}", hidden(&text)),
                },
                "output" if shows_values || text.is_empty() => write!(message, "\n{text}"),
                "output" => write!(message, ", and printed {}", hidden(&text)),
                name => write!(message, " {name}={text}"),
            };
        });
        let mut message = anstream::adapter::strip_str(message.trim()).to_string();
        if shows_values {
            return message;
        }
        if let Some((typed, concealed)) = &self.test_command {
            message = message.replace(typed, concealed);
        }
        self.variables.conceal(&message)
    }
}

/// A command with no values but its paths.
fn concealed(words: &[String]) -> String {
    let is_path = |word: &str| {
        let path = Path::new(word);
        let is_to_be_made = path.is_absolute() && path.ancestors().nth(1).is_some_and(Path::exists);
        path.exists() || is_to_be_made
    };
    conceal_command(words, is_path).join(" ")
}

impl<S: Subscriber, F: Fn(&str) + 'static> Layer<S> for Recorder<F> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let message = self.message_of(event);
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
        self.log.0.file.lock().push(entry);
    }
}
