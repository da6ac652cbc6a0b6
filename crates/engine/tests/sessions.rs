//! Two sessions run in one process, and one is cancelled without the other noticing.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use faultloc_engine::{Cancel, Config, Error, Session, TestCommand};
use faultloc_exec::is_alive;

/// A project whose one test says its process's id, waits to be released, and fails.
struct Waiting {
    home: tempfile::TempDir,
    cancel: Cancel,
}

impl Waiting {
    fn new() -> Self {
        let this = Self {
            home: tempfile::tempdir().unwrap(),
            cancel: Cancel::new(),
        };
        fs_err::create_dir(this.path("project")).unwrap();
        fs_err::write(this.path("project/a.py"), "def f():\n    return 1\n").unwrap();
        fs_err::write(this.path("project/tests.txt"), "only\n").unwrap();
        let script = format!(
            "echo $$ > '{}'\nuntil [ -e '{}' ]; do sleep 0.05; done\n\
             printf 'SF:a.py\\nDA:2,1\\nend_of_record\\n' > \"$FAULTLOC_COVERAGE/lcov.info\"\nexit 1\n",
            this.path("process").display(),
            this.path("release").display()
        );
        fs_err::write(this.path("project/test.sh"), script).unwrap();
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn run(&self) -> Result<faultloc_core::Run, Error> {
        let mut config = Config::new(self.path("project"));
        config.command = TestCommand::Each {
            line: "sh test.sh {}".to_owned(),
            tests: "tests.txt".into(),
        };
        config.analysis.ranker = faultloc_core::ranker::Ranker::parse("ochiai").unwrap();
        config.timeout = Some(Duration::from_secs(60));
        Session::run(&config, &(), &self.cancel)
    }

    /// The id of the test's process, once it has started.
    fn process(&self) -> u32 {
        let start = Instant::now();
        loop {
            let text = fs_err::read_to_string(self.path("process")).unwrap_or_default();
            if let Ok(process) = text.trim().parse() {
                return process;
            }
            assert!(start.elapsed().as_secs() < 60, "the test never started");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn main() {
    let _supervision = faultloc_engine::start_up();
    let cancelled = Waiting::new();
    let kept = Waiting::new();
    std::thread::scope(|threads| {
        let cancelled_run = threads.spawn(|| cancelled.run());
        let kept_run = threads.spawn(|| kept.run());
        let cancelled_process = cancelled.process();
        let kept_process = kept.process();

        cancelled.cancel.cancel();
        match cancelled_run.join().unwrap() {
            Ok(run) => assert!(run.about.cut_short && run.failing().is_empty()),
            Err(error) => assert!(matches!(error, Error::Interrupted), "{error}"),
        }
        assert!(!is_alive(cancelled_process));
        assert!(is_alive(kept_process));

        fs_err::write(kept.path("release"), "").unwrap();
        let run = kept_run.join().unwrap().unwrap();
        assert!(!run.about.cut_short);
        assert_eq!(run.failing(), [0]);
        assert!(!run.test(0).covered.is_empty());
        assert!(kept.path("project/.faultloc/run.db").exists());
    });
    println!("test one_of_two_sessions_is_cancelled_alone ... ok");
}
