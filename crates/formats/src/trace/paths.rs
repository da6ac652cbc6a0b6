//! Finds the project's file behind a path from another machine.

use rustc_hash::FxHashMap;

pub struct PathMatcher<'a> {
    by_name: FxHashMap<&'a str, Vec<(usize, &'a str)>>,
}

impl<'a> PathMatcher<'a> {
    /// The paths are relative to the project's root, with `/`.
    pub fn new(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for (position, path) in paths.into_iter().enumerate() {
            by_name
                .entry(backwards(path).next().unwrap_or_default())
                .or_default()
                .push((position, path));
        }
        Self { by_name }
    }

    /// The position of the one path that `foreign` means, if just one fits best.
    pub fn find(&self, foreign: &str) -> Option<usize> {
        match self.candidates(foreign)[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The positions of the paths that share the longest suffix with `foreign`, in whole components. Of those, one
    /// that is matched whole wins. A file's name alone is not enough where the two folders differ, since every
    /// library has its `utils.py`.
    pub fn candidates(&self, foreign: &str) -> Vec<usize> {
        let parts: Vec<&str> = backwards(foreign).collect();
        let fit = |path: &str| {
            let shared = backwards(path)
                .zip(&parts)
                .take_while(|(own, other)| own == *other)
                .count();
            let is_whole = shared == backwards(path).count();
            (shared > 1 || is_whole || shared == parts.len()).then_some((shared, is_whole))
        };
        let named = parts
            .first()
            .and_then(|name| self.by_name.get(name))
            .map_or(&[][..], Vec::as_slice);
        let best = named.iter().filter_map(|(_, path)| fit(path)).max();
        named
            .iter()
            .filter(|(_, path)| best.is_some() && fit(path) == best)
            .map(|(position, _)| *position)
            .collect()
    }
}

fn backwards(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "." | ".."))
}
