//! How long a test, a set-up or a silent job may take before it is held to hang.

use std::time::Duration;

use faultloc_core::runner::Scope;
use parking_lot::{Mutex, MutexGuard};

/// Imports and set-up may compile, download or start a server, so they get longer than a test.
const SET_UP_FACTOR: u32 = 4;
const LEAST_SET_UP: Duration = Duration::from_secs(15);
/// In a trial, a set-up gets this and three times what the slowest took in the survey.
const LEAST_SET_UP_OF_TRIAL: Duration = Duration::from_secs(2);
const LEAST_SILENCE: Duration = Duration::from_secs(30);

/// How slow this suite has shown itself to be.
#[derive(Default)]
pub(crate) struct Pace(Mutex<Slowest>);

#[derive(Clone, Copy, Default)]
pub(crate) struct Slowest {
    pub test: Duration,
    pub set_up: Duration,
    /// The whole survey, with whatever its command builds.
    pub survey: Duration,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits<'a> {
    pace: &'a Pace,
    kind: Kind<'a>,
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    /// The user's command, which may build or download for any time while no test process is running.
    Command(&'a Scope),
    /// Some tests, started again from their records.
    Repeat(&'a Scope),
    /// With the limit of each test.
    Trial(Duration),
}

impl Pace {
    pub fn slowest(&self) -> MutexGuard<'_, Slowest> {
        self.0.lock()
    }

    pub fn for_command<'a>(&'a self, scope: &'a Scope) -> Limits<'a> {
        self.limits(Kind::Command(scope))
    }

    pub fn for_repeat<'a>(&'a self, scope: &'a Scope) -> Limits<'a> {
        self.limits(Kind::Repeat(scope))
    }

    pub fn for_trial(&self, test: Duration) -> Limits<'_> {
        self.limits(Kind::Trial(test))
    }

    fn limits<'a>(&'a self, kind: Kind<'a>) -> Limits<'a> {
        Limits { pace: self, kind }
    }
}

impl Limits<'_> {
    pub fn of_test(&self) -> Duration {
        match self.kind {
            Kind::Command(scope) | Kind::Repeat(scope) => scope.limit(self.pace.slowest().test),
            Kind::Trial(limit) => limit,
        }
    }

    pub fn of_set_up(&self) -> Duration {
        let slowest = self.pace.slowest().set_up;
        match self.kind {
            Kind::Command(_) | Kind::Repeat(_) => {
                LEAST_SET_UP.max(self.of_test().saturating_mul(SET_UP_FACTOR))
            }
            Kind::Trial(limit) => limit.max(LEAST_SET_UP_OF_TRIAL + slowest * 3),
        }
    }

    /// How long a job may go on with no test or group running.
    pub fn of_silence(&self) -> Option<Duration> {
        let survey = self.pace.slowest().survey;
        match self.kind {
            Kind::Command(_) => None,
            Kind::Repeat(_) | Kind::Trial(_) => Some(LEAST_SILENCE + survey * 2),
        }
    }

    pub fn is_for_command(&self) -> bool {
        matches!(self.kind, Kind::Command(_))
    }

    /// Whether changed code runs. Its job is simply ended when it hangs, and its times say nothing of the suite.
    pub fn is_trial(&self) -> bool {
        matches!(self.kind, Kind::Trial(_))
    }

    pub fn learn(&self, test: Duration, set_up: Duration) {
        if !self.is_trial() {
            let mut slowest = self.pace.slowest();
            slowest.test = slowest.test.max(test);
            slowest.set_up = slowest.set_up.max(set_up);
        }
    }
}
