//! What the probe knows in one process, and how it reports to the job's file of events.
//!
//! The process is a child of whatever started the test, so it opens no scopes. Threads share everything.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use crate::config::{Config, Mode};
use crate::ending;
use crate::line::{Line, SHORT};
use crate::ring::Ring;
use crate::system::{self, File};

/// So many events of a trace are written at once, and survive a kill. Later ones wait in the ring.
const DIRECT_EVENTS: u64 = 20_000;
/// A loop without end is killed with no last words, so it says where it is after every so many steps.
const STEPS_BETWEEN_REPORTS: u64 = 1 << 22;
const NO_STATEMENT: u32 = u32::MAX;
/// Stands for the session of a process that runs outside any job.
const IDLE: *mut Session = usize::MAX as *mut Session;

static CURRENT: AtomicPtr<Session> = AtomicPtr::new(std::ptr::null_mut());

pub struct Session {
    pub config: Config,
    pub process: u32,
    events: File,
    sites: &'static [SiteState],
    ring: Option<Ring>,
    traced: AtomicU64,
    steps: AtomicU64,
    /// How many statements of the test's own code have begun.
    pub progress: AtomicU64,
    pub last_statement: AtomicU32,
    has_reached: AtomicBool,
}

pub struct SiteState {
    /// How often it was reached.
    pub count: AtomicU64,
    /// A bit for each kind of thing that has been reported of it.
    reported: AtomicU64,
}

impl SiteState {
    /// Says whether this is the first time for the bit.
    pub fn mark(&self, bit: u64) -> bool {
        self.reported.load(Relaxed) & bit == 0 && self.reported.fetch_or(bit, Relaxed) & bit == 0
    }
}

impl Session {
    #[inline]
    pub fn current() -> Option<&'static Self> {
        let known = CURRENT.load(Acquire);
        let session = if known.is_null() { start() } else { known };
        // SAFETY: any other pointer leads to a session that `start` made, which is never freed.
        (session != IDLE).then(|| unsafe { &*session })
    }

    fn open() -> Option<*mut Self> {
        let job = system::variable(c"FAULTLOC_JOB")?;
        let config = Config::read(job)?;
        let table = system::reserve(config.sites)?;
        let session = Self {
            process: system::getpid() as u32,
            events: File::for_appending(job, b"events")?,
            // SAFETY: zeroed memory is a valid table of atomics, and it is never given back.
            sites: unsafe { std::slice::from_raw_parts(table, config.sites) },
            ring: (config.mode == Mode::Trace).then(Ring::new).flatten(),
            config,
            traced: AtomicU64::new(0),
            steps: AtomicU64::new(0),
            progress: AtomicU64::new(0),
            last_statement: AtomicU32::new(NO_STATEMENT),
            has_reached: AtomicBool::new(false),
        };
        let owner = system::variable(c"FAULTLOC_OWNER").unwrap_or(b"*");
        let mut line = session.line("process");
        session.send(line.number(session.process).word(b"child").word(owner));
        let home = system::reserve::<Self>(1)?;
        // SAFETY: the memory is new, aligned to a page and large enough.
        unsafe { home.write(session) };
        Some(home)
    }

    pub fn site(&self, site: u32) -> Option<&SiteState> {
        self.sites.get(site as usize)
    }

    pub fn line(&self, event: &str) -> Line<SHORT> {
        Line::new(self.process, event)
    }

    fn send(&self, line: &mut Line<SHORT>) {
        self.events.write(line.finish());
    }

    /// Reports something that the code did.
    pub fn observe<const ROOM: usize>(&self, line: &mut Line<ROOM>) {
        let Some(ring) = &self.ring else {
            return self.events.write(line.finish());
        };
        if self.traced.load(Relaxed) <= DIRECT_EVENTS {
            match self.traced.fetch_add(1, Relaxed) {
                ..DIRECT_EVENTS => return self.events.write(line.finish()),
                DIRECT_EVENTS => self.send(&mut self.line("cut")),
                _ => {}
            }
        }
        ring.add(line.finish());
    }

    /// Not inlined, so that a statement which is only counted does not pay for the line.
    #[inline(never)]
    pub fn report_hit(&self, site: u32) {
        self.observe(self.line("hit").number(site));
    }

    pub fn report_reached(&self) {
        if !self.has_reached.load(Relaxed) {
            self.has_reached.store(true, Relaxed);
            self.send(&mut self.line("reached"));
        }
    }

    /// Threads may lose a count, which is cheaper than sharing one exactly.
    #[inline]
    pub fn count_step(&self) {
        let steps = self.steps.load(Relaxed) + 1;
        self.steps.store(steps, Relaxed);
        if steps > self.config.step_limit {
            self.stop_runaway();
        }
        if steps & (STEPS_BETWEEN_REPORTS - 1) == 0 {
            self.report_last_statement();
        }
    }

    #[cold]
    fn stop_runaway(&self) -> ! {
        self.send(&mut self.line("runaway"));
        self.conclude();
        system::_exit(1)
    }

    #[cold]
    fn report_last_statement(&self) {
        let last = self.last_statement.load(Relaxed);
        if last != NO_STATEMENT {
            self.send(self.line("last").number(last));
        }
    }

    /// Writes all that has been held back. A signal handler may call it, and more than once.
    pub fn conclude(&self) {
        // A fork has a copy of all this, which its parent will report.
        if system::getpid() as u32 != self.process {
            return;
        }
        if let Some(ring) = &self.ring {
            ring.drain(self.events);
            self.send(&mut self.line("uncut"));
        }
        self.send(self.line("steps").number(self.steps.load(Relaxed)));
        let progress = self.progress.load(Relaxed);
        if progress > 0 {
            self.send(self.line("progress").number(progress));
        }
        self.report_last_statement();
    }
}

/// Threads that race here each open a session, and all go on with the first.
#[cold]
fn start() -> *mut Session {
    let own = Session::open().unwrap_or(IDLE);
    match CURRENT.compare_exchange(std::ptr::null_mut(), own, AcqRel, Acquire) {
        Ok(_) => {
            if own != IDLE {
                ending::watch();
            }
            own
        }
        Err(first) => first,
    }
}
