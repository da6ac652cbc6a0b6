//! Follows a job's file of events, and credits each event to the tests that it belongs to.

mod scope;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use faultloc_core::{TestId, Verdict, Warning, WarningKind};
use roaring::RoaringBitmap;

use self::scope::{Scope, ScopeId};
use crate::protocol::{Event, Line, Measure, Opening, ProcessEvent, Role, Target};
use crate::{Launch, Mode, ProbeConfig, Record, TestKind};

/// A position in [`Log::writers`].
pub(crate) type WriterId = usize;

/// A child of a child of a runner is believed, but not a longer chain, which may be a circle.
const LONGEST_DESCENT: usize = 8;

#[derive(Default)]
pub(crate) struct Log {
    pub writers: Vec<Writer>,
    writer_ids: HashMap<String, WriterId>,
    scopes: Vec<Scope>,
    /// Whether the whole job is one test, so that every writer is its child.
    is_one_test: bool,
    keeps_order: bool,
    sites: u32,
    pub records: Vec<Record>,
    pub passed_groups: HashSet<String>,
    pub loaded: RoaringBitmap,
    pub reached: bool,
    pub expected: Option<usize>,
    pub is_parallel: bool,
    pub warnings: Vec<Warning>,
    pub unsupported: Option<String>,
    pub damaged_lines: usize,
    /// The longest that a group has run with no test running in it.
    pub longest_set_up: Duration,
    /// The time between the last two readings, in which the events that are being read were written.
    pub interval: Option<Range<SystemTime>>,
}

/// One instance of a probe.
pub(crate) struct Writer {
    word: String,
    pub process: Option<u32>,
    role: Role,
    pub launch: Option<Arc<Launch>>,
    /// The scope that stands for the process itself.
    root: ScopeId,
    numbered: HashMap<u64, ScopeId>,
    /// Its open scopes that are not paused and have none open inside them.
    running: Vec<ScopeId>,
    has_ended_test: bool,
    /// When one of its scopes last opened or closed.
    pub changed: Instant,
    /// Whether it has said that its tests are over.
    pub is_done: bool,
    /// From its first scope to its latest event, by the clock of the file system.
    pub active: Option<Range<SystemTime>>,
}

/// A test or a group that is running.
pub(crate) struct Underway<'a> {
    pub name: &'a str,
    pub kind: TestKind,
}

impl Log {
    pub fn new(config: &ProbeConfig) -> Self {
        let is_coverage_of_few = config.mode == Mode::Cover && !config.only.is_empty();
        Self {
            keeps_order: config.mode == Mode::Trace || is_coverage_of_few,
            sites: config.sites as u32,
            ..Self::default()
        }
    }

    /// Opens the test that the whole job is.
    pub fn open_whole_job(&mut self, id: &TestId, locator: &str) {
        let writer = self.writer_named("");
        self.writers[writer].role = Role::Runner;
        let opening = Opening {
            is_group: false,
            parent: 0,
            name: id.to_string(),
            locator: locator.to_owned(),
        };
        self.open(writer, 1, opening);
        self.is_one_test = true;
    }

    /// Takes in whole lines.
    pub fn read(&mut self, text: &str) {
        for line in text.split_terminator('\n') {
            match Line::parse(line) {
                Some(line) if !line.writer.is_empty() => self.apply(line),
                _ => self.damaged_lines += 1,
            }
        }
    }

    fn apply(&mut self, line: Line) {
        let writer = self.writer_named(line.writer);
        if let (Some(active), Some(now)) = (&mut self.writers[writer].active, &self.interval) {
            active.end = now.end;
        }
        let is_child = matches!(self.writers[writer].role, Role::ChildOf(_));
        match (line.event, line.target) {
            (Event::Process(event), _) => self.note_process(writer, event),
            (Event::Measure(measure), target) => self.measure(writer, target, &measure),
            _ if is_child => {}
            (Event::Open(opening), Target::Numbered(number)) if number > 0 => {
                self.open(writer, number, opening);
            }
            (event, target) => {
                if let [scope] = self.scopes_meant(writer, target)[..] {
                    self.change(writer, scope, event);
                }
            }
        }
    }

    fn writer_named(&mut self, word: &str) -> WriterId {
        if let Some(&known) = self.writer_ids.get(word) {
            return known;
        }
        self.scopes.push(Scope::of_process());
        self.writers.push(Writer {
            word: word.to_owned(),
            process: None,
            role: Role::ChildOf("*".to_owned()),
            launch: None,
            root: self.scopes.len() - 1,
            numbered: HashMap::new(),
            running: Vec::new(),
            has_ended_test: false,
            changed: Instant::now(),
            is_done: false,
            active: None,
        });
        self.writer_ids
            .insert(word.to_owned(), self.writers.len() - 1);
        self.writers.len() - 1
    }

    fn note_process(&mut self, id: WriterId, event: ProcessEvent) {
        let writer = &mut self.writers[id];
        match event {
            ProcessEvent::Started { .. } if self.is_one_test => {}
            ProcessEvent::Started { id, role } => {
                writer.process = Some(id);
                writer.role = role;
            }
            ProcessEvent::Launch { folder, words } => {
                let command = &mut Arc::make_mut(writer.launch.get_or_insert_default()).command;
                command.folder = folder.into();
                command.words = words;
            }
            ProcessEvent::Variables(settings) => {
                let command = &mut Arc::make_mut(writer.launch.get_or_insert_default()).command;
                // What a wrapper has taken out of our environment must stay out.
                let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
                command.variables.extend(inherited.map(|name| (name, None)));
                for (name, value) in settings
                    .iter()
                    .filter_map(|setting| setting.split_once('='))
                {
                    command
                        .variables
                        .insert(name.to_owned(), Some(value.to_owned()));
                }
            }
            ProcessEvent::Detail { key, value } => {
                let launch = Arc::make_mut(writer.launch.get_or_insert_default());
                launch.details.insert(key, value);
            }
            ProcessEvent::Expect(count) => self.expected = Some(count),
            ProcessEvent::Parallel => self.is_parallel = true,
            ProcessEvent::Done => writer.is_done = true,
            ProcessEvent::Warning { kind, text } => {
                self.warnings
                    .push(Warning::new(WarningKind::from(kind), text));
            }
            ProcessEvent::Unsupported(text) => self.unsupported = Some(text),
        }
    }

    fn measure(&mut self, writer: WriterId, target: Target, measure: &Measure) {
        self.reached |= *measure == Measure::Reached;
        if let (Target::Load, Measure::Hits(stretches)) = (target, measure) {
            for sites in stretches {
                self.loaded
                    .insert_range(sites.start..sites.end.min(self.sites));
            }
            return;
        }
        for scope in self.scopes_meant(writer, target) {
            self.scopes[scope].measure(measure, self.sites, self.keeps_order);
        }
    }

    fn scopes_meant(&self, id: WriterId, target: Target) -> Vec<ScopeId> {
        let writer = &self.writers[id];
        match (&writer.role, target) {
            (Role::ChildOf(_), _) => match self.owner_of(id) {
                Some(owner) => self.scopes_meant(owner, Target::Running),
                None => self
                    .writers
                    .iter()
                    .flat_map(|writer| &writer.running)
                    .copied()
                    .collect(),
            },
            (_, Target::Running) if !writer.running.is_empty() => writer.running.clone(),
            (_, Target::Running | Target::Load | Target::Numbered(0)) => vec![writer.root],
            (_, Target::Numbered(number)) => Vec::from_iter(writer.numbered.get(&number).copied()),
        }
    }

    /// The runner or the worker whose tests a child works for.
    fn owner_of(&self, child: WriterId) -> Option<WriterId> {
        let mut writer = child;
        for _ in 0..LONGEST_DESCENT {
            let Role::ChildOf(parent) = &self.writers[writer].role else {
                return Some(writer);
            };
            writer = *self.writer_ids.get(parent)?;
        }
        None
    }

    fn open(&mut self, id: WriterId, number: u64, opening: Opening) {
        self.note_change(id);
        let writer = &mut self.writers[id];
        let parent = writer
            .numbered
            .get(&opening.parent)
            .copied()
            .unwrap_or(writer.root);
        self.scopes[parent].open_children += 1;
        writer.running.retain(|&scope| scope != parent);
        writer.running.push(self.scopes.len());
        writer.numbered.insert(number, self.scopes.len());
        if writer.active.is_none() {
            writer.active = self.interval.clone();
        }
        self.scopes.push(Scope::new(opening, parent));
    }

    fn change(&mut self, writer: WriterId, scope: ScopeId, event: Event) {
        if !self.scopes[scope].is_open {
            return;
        }
        match event {
            Event::Describe(description) => self.scopes[scope].describe(description),
            Event::Uses(number) => {
                let group = self.writers[writer].numbered.get(&number);
                self.scopes[scope].uses.extend(group);
            }
            Event::Pause => self.stop_running(writer, scope),
            Event::Resume if !self.writers[writer].running.contains(&scope) => {
                self.note_change(writer);
                let parent = self.scopes[scope].parent;
                if let Some(parent) = parent {
                    self.scopes[parent].open_children += 1;
                }
                self.scopes[scope].resume();
                let running = &mut self.writers[writer].running;
                running.retain(|&other| Some(other) != parent);
                running.push(scope);
            }
            Event::End { verdict, duration } => self.close(writer, scope, verdict, duration),
            Event::Resume | Event::Process(_) | Event::Open(_) | Event::Measure(_) => {}
        }
    }

    /// A scope ends or pauses, so its parent may be the one that runs again.
    fn stop_running(&mut self, id: WriterId, scope: ScopeId) {
        self.note_change(id);
        let writer = &mut self.writers[id];
        writer.running.retain(|&other| other != scope);
        let was_paused = std::mem::replace(&mut self.scopes[scope].is_paused, true);
        let Some(parent_id) = self.scopes[scope].parent.filter(|_| !was_paused) else {
            return;
        };
        let parent = &mut self.scopes[parent_id];
        parent.open_children = parent.open_children.saturating_sub(1);
        if parent.open_children == 0 && parent.is_open && !parent.is_paused {
            writer.running.push(parent_id);
        }
    }

    fn note_change(&mut self, id: WriterId) {
        let is_setting_up = self.underway(id).next().is_some()
            && self.underway(id).all(|scope| scope.kind == TestKind::Group);
        let writer = &mut self.writers[id];
        if is_setting_up {
            self.longest_set_up = self.longest_set_up.max(writer.changed.elapsed());
        }
        writer.changed = Instant::now();
    }

    fn close(
        &mut self,
        id: WriterId,
        scope: ScopeId,
        verdict: Option<Verdict>,
        duration: Option<Duration>,
    ) {
        self.stop_running(id, scope);
        self.scopes[scope].is_open = false;
        let Some(verdict) = verdict else {
            return;
        };
        let Some(mut record) = scope::conclude(&mut self.scopes, scope, verdict, duration) else {
            self.passed_groups.insert(self.scopes[scope].name.clone());
            return;
        };
        let writer = &self.writers[id];
        let runner = match &writer.role {
            Role::WorkerOf(word) if writer.launch.is_none() => self.writer_ids.get(word).copied(),
            _ => None,
        };
        record.launch = self.writers[runner.unwrap_or(id)].launch.clone();
        if let Some(runner) = runner {
            // What a runner has set up, such as a server, is shared by the tests of all its workers.
            record.test.covered |= self.scopes[self.writers[runner].root].covered();
        }
        record.writer = writer.word.clone();
        record.has_predecessor = writer.has_ended_test;
        self.writers[id].has_ended_test = true;
        self.records.push(record);
    }

    /// A writer's innermost scopes.
    pub fn underway(&self, writer: WriterId) -> impl Iterator<Item = Underway<'_>> {
        self.writers[writer].running.iter().map(|&scope| Underway {
            name: &self.scopes[scope].name,
            kind: self.scopes[scope].kind,
        })
    }

    /// Ends the scopes that were running when a writer's process was lost. Those around them did not fail by themselves.
    pub fn cut(&mut self, writer: WriterId, verdict: Verdict) {
        let known = self.records.len();
        for scope in self.writers[writer].running.clone() {
            self.close(writer, scope, Some(verdict), None);
        }
        self.writers[writer].running.clear();
        for record in &mut self.records[known..] {
            record.was_cut = true;
        }
    }
}
