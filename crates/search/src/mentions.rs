//! The project's files that a report points at outright: by a stack frame, a path or a module's name.

use faultloc_core::Frame;
use faultloc_formats::trace::{PathMatcher, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::query::Query;

/// A name that fits more files than this points at none of them.
const MAX_FITS: usize = 8;

pub struct Mentions<'r> {
    /// For each file, innermost first.
    pub frames: FxHashMap<usize, Vec<Traced<'r>>>,
    pub paths: Vec<Named<'r>>,
    pub modules: Vec<Named<'r>>,
}

pub struct Traced<'r> {
    pub frame: &'r Frame,
    /// From 1, among its trace's frames that are in the project.
    pub depth: usize,
    /// From 1, among its trace's files that are in the project.
    pub file_depth: usize,
    /// One over the number of files that fit as well.
    pub share: f64,
}

impl Traced<'_> {
    pub fn describe(&self) -> String {
        let Frame { function, line, .. } = self.frame;
        let place = match self.depth {
            1 => "The innermost of the project's frames in the stack trace".to_owned(),
            depth => format!("Frame {depth} of the project's in the stack trace"),
        };
        let details = [
            function.clone(),
            if *line > 0 {
                format!("line {line}")
            } else {
                String::new()
            },
        ];
        let details: Vec<String> = details
            .into_iter()
            .filter(|detail| !detail.is_empty())
            .collect();
        if details.is_empty() {
            format!("{place}.")
        } else {
            format!("{place}: {}.", details.join(", "))
        }
    }
}

pub struct Named<'r> {
    pub file: usize,
    pub text: &'r str,
    /// 0 if none is given.
    pub line: u32,
    /// One over the number of files that fit as well.
    pub share: f64,
}

impl<'r> Mentions<'r> {
    pub fn new(paths: &[&str], modules: &Modules, traces: &'r [Trace], query: &Query<'r>) -> Self {
        let matcher = PathMatcher::new(paths.iter().copied());
        let mut fitting = FxHashMap::<&str, Vec<usize>>::default();
        let mut frames = FxHashMap::<usize, Vec<Traced>>::default();
        let mut seen = FxHashSet::default();
        for trace in traces {
            let (mut depth, mut files) = (0, FxHashMap::default());
            for frame in &trace.frames {
                let fits = fitting
                    .entry(&frame.file)
                    .or_insert_with(|| few(matcher.candidates(&frame.file)));
                let Some(&first) = fits.first() else { continue };
                depth += 1;
                let next = files.len() + 1;
                let (file_depth, share) =
                    (*files.entry(first).or_insert(next), 1.0 / fits.len() as f64);
                for &file in fits
                    .iter()
                    .filter(|&&file| seen.insert((file, frame, depth.min(50))))
                {
                    frames.entry(file).or_default().push(Traced {
                        frame,
                        depth,
                        file_depth,
                        share,
                    });
                }
            }
        }
        frames
            .values_mut()
            .for_each(|frames| frames.sort_by_key(|traced| traced.depth));
        let named = |fits: Vec<usize>, text, line| {
            let share = 1.0 / fits.len() as f64;
            few(fits).into_iter().map(move |file| Named {
                file,
                text,
                line,
                share,
            })
        };
        Self {
            frames,
            paths: query
                .paths
                .iter()
                .flat_map(|&(path, line)| named(matcher.candidates(path), path, line))
                .collect(),
            modules: query
                .dotted
                .iter()
                .flat_map(|&name| named(modules.find(name, 2), name, 0))
                .collect(),
        }
    }
}

fn few(fits: Vec<usize>) -> Vec<usize> {
    if fits.len() <= MAX_FITS {
        fits
    } else {
        Vec::new()
    }
}

/// The files by every ending of their modules' names: `c`, `b/c` and `a/b/c` for `a/b/c.py` or `a/b/c/mod.rs`.
pub struct Modules<'p>(FxHashMap<&'p str, Vec<usize>>);

impl<'p> Modules<'p> {
    pub fn new(paths: &[&'p str]) -> Self {
        let mut endings = FxHashMap::<_, Vec<_>>::default();
        for (file, path) in paths.iter().enumerate() {
            let stem = path.rsplit_once('.').map_or(*path, |(stem, _)| stem);
            let module = ["/__init__", "/mod", "/index"]
                .iter()
                .find_map(|it| stem.strip_suffix(it))
                .unwrap_or(stem);
            for start in std::iter::once(0).chain(module.match_indices('/').map(|(at, _)| at + 1)) {
                endings.entry(&module[start..]).or_default().push(file);
            }
        }
        Self(endings)
    }

    /// The files of the longest module, of at least `shortest` parts, that a qualified name starts with.
    pub fn find(&self, name: &str, shortest: usize) -> Vec<usize> {
        let parts: Vec<&str> = name
            .split(['.', ':', '/'])
            .filter(|part| !part.is_empty())
            .take(12)
            .collect();
        // In Rust the first part is the crate, which is no folder.
        let parts = if name.contains("::") {
            parts.get(1..).unwrap_or_default()
        } else {
            &parts
        };
        let shortest = if name.contains("::") { 1 } else { shortest };
        let found = (shortest..=parts.len())
            .rev()
            .find_map(|length| self.0.get(parts[..length].join("/").as_str()));
        found
            .filter(|files| files.len() <= MAX_FITS)
            .cloned()
            .unwrap_or_default()
    }
}
