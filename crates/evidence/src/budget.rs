//! How much more may be tried. The default is counted in work, so that two runs try the same things, and the clock
//! is only a backstop.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use faultloc_core::{Run, Verdict};

/// Work is in statements executed. These are what starting a trial and running an empty test are worth.
pub const TRIAL: u64 = 20_000;
pub const TEST: u64 = 5_000;
/// A build, or a start of the tests' process, for one mutant.
pub const BUILD: u64 = 80 * TRIAL;

/// The default, in trials: some for any suite, and more as its own run gets longer.
const BASE_TRIALS: u64 = 700;
const TRIALS_PER_TEST: u64 = 1;
const MOST_TRIALS: u64 = 8_000;
/// The most time that the default gives. A suite that takes longer gets its own time, since its tests are slow to start.
const LONGEST: Duration = Duration::from_secs(60);
const LONGEST_FOR_SLOW_SUITE: Duration = Duration::from_secs(120);
/// Where a failing test is slow, there is room for so many runs of it besides, up to a bound.
const RUNS_OF_SLOW_TEST: u32 = 8;
const LONGEST_FOR_SLOW_TEST: Duration = Duration::from_secs(600);

pub struct Budget {
    work: Option<u64>,
    spent: Arc<AtomicU64>,
    start: Instant,
    time: Option<Duration>,
}

impl Budget {
    /// The user's time if there is one. Otherwise there is no limit for work that must be `whole`.
    pub fn new(run: &Run, time: Option<Duration>, whole: bool) -> Self {
        let trials = (BASE_TRIALS + TRIALS_PER_TEST * run.tests.len() as u64).min(MOST_TRIALS);
        let by_default = time.is_none() && !whole;
        let (work, time) = (
            by_default.then_some(trials * TRIAL),
            time.or(by_default.then_some(backstop(run))),
        );
        Self {
            work,
            spent: Arc::default(),
            start: Instant::now(),
            time,
        }
    }

    /// A budget that counts the same work, and ends after a share of the time that is left.
    pub fn part(&self, share: f64) -> Self {
        Self {
            work: self.work,
            spent: self.spent.clone(),
            start: Instant::now(),
            time: self.time.map(|_| self.time_left().mul_f64(share)),
        }
    }

    /// Stops the default's clock for a build, which in C++ may take longer than all trials. The user's time runs on.
    pub fn excuse(&mut self, time: Duration) {
        if self.is_counted() {
            self.start += time;
        }
    }

    /// Whether it is the default, and neither the user's time nor work that must be whole.
    pub fn is_counted(&self) -> bool {
        self.work.is_some()
    }

    pub fn spend(&self, work: u64) {
        self.spent.fetch_add(work, Ordering::Relaxed);
    }

    /// The share of the work that has been spent. It is 0 where work is not counted.
    pub fn share_spent(&self) -> f64 {
        self.work.map_or(0.0, |work| {
            self.spent.load(Ordering::Relaxed) as f64 / work as f64
        })
    }

    pub fn is_out_of_time(&self) -> bool {
        self.time.is_some_and(|time| self.start.elapsed() >= time)
    }

    pub fn is_past_half_time(&self) -> bool {
        self.time_left() <= self.start.elapsed()
    }

    /// How many runs of these lengths, one after another, start before the time is up. At least one.
    pub fn room_for(&self, durations: impl IntoIterator<Item = Duration>) -> usize {
        let mut left = self.time_left();
        let mut room = 0;
        for duration in durations {
            room += 1;
            left = left.saturating_sub(duration);
            if left.is_zero() {
                break;
            }
        }
        room.max(1)
    }

    pub fn time_left(&self) -> Duration {
        self.time.map_or(Duration::MAX, |time| {
            time.saturating_sub(self.start.elapsed())
        })
    }
}

/// The time of the default budget.
fn backstop(run: &Run) -> Duration {
    let survey = Duration::from_secs_f64(run.about.survey_seconds);
    let longest = survey.clamp(LONGEST, LONGEST_FOR_SLOW_SUITE);
    let usual = (Duration::from_secs(15) + 5 * survey).min(longest);
    let mut slowest = Duration::ZERO;
    for test in &run.tests {
        // A hang is not waited for again.
        if test.verdict.fails() && test.verdict != Verdict::TimedOut {
            slowest = slowest.max(test.duration);
        }
    }
    usual + (slowest * RUNS_OF_SLOW_TEST).min(LONGEST_FOR_SLOW_TEST)
}
