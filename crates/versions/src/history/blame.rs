//! The output of `git blame --incremental`.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

#[derive(Default)]
pub(super) struct Blame<'a> {
    /// The hash of each committed line's commit.
    lines: BTreeMap<u32, &'a str>,
    commits: HashMap<&'a str, Commit<'a>>,
}

#[derive(Default)]
pub(super) struct Commit<'a> {
    pub hash: &'a str,
    /// In seconds since 1970.
    pub time: i64,
    pub subject: &'a str,
}

impl<'a> Blame<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut blame = Self::default();
        let mut hash = "";
        for (key, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
            if key.len() >= 40 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                hash = key;
                blame.add_lines(hash, rest);
            }
            let commit = blame.commits.entry(hash).or_default();
            commit.hash = hash;
            match key {
                "committer-time" => commit.time = rest.parse().unwrap_or(0),
                "summary" => commit.subject = rest,
                _ => {}
            }
        }
        blame
    }

    /// `numbers` are the first line in the commit, the first line today, and how many there are.
    fn add_lines(&mut self, hash: &'a str, numbers: &str) {
        let numbers: Vec<u32> = numbers.split(' ').flat_map(str::parse).collect();
        let is_committed = hash.contains(|digit| digit != '0');
        if let [_, start, length] = numbers[..]
            && is_committed
        {
            for line in start..start.saturating_add(length) {
                self.lines.insert(line, hash);
            }
        }
    }

    /// The newest commit that changed any of these lines.
    pub fn newest(&self, lines: RangeInclusive<u32>) -> Option<&Commit<'a>> {
        let hashes = self.lines.range(lines).map(|(_, hash)| hash);
        let commits = hashes.filter_map(|hash| self.commits.get(hash));
        commits.max_by_key(|commit| commit.time)
    }
}
