//! What is reduced: one or more files, held as one text so that a move can span them.

use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128_with_seed;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    names: Arc<[String]>,
    text: Vec<u8>,
    ends: Vec<usize>,
    /// The files that are gone, and not just empty, in order.
    removed: Vec<usize>,
}

/// Inputs are compared by their bytes other than white space, then by all their bytes, and then by their files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    pub solid: usize,
    pub bytes: usize,
    pub files: usize,
}

/// Replaces a range of an input's text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub range: Range<usize>,
    pub with: Vec<u8>,
    /// The last item of a list also takes the comma that is left before it. Which comma that is depends on what else
    /// is deleted.
    pub takes_comma: bool,
}

impl Edit {
    pub fn delete(range: Range<usize>) -> Self {
        Self::replace(range, [])
    }

    pub fn replace(range: Range<usize>, with: impl Into<Vec<u8>>) -> Self {
        Self {
            range,
            with: with.into(),
            takes_comma: false,
        }
    }
}

impl Input {
    /// A file's name decides its grammar.
    pub fn new(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let (mut names, mut text, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for (name, bytes) in files {
            names.push(name);
            text.extend(bytes);
            ends.push(text.len());
        }
        Self {
            names: names.into(),
            text,
            ends,
            removed: Vec::new(),
        }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Each file's name, and where it is in the text.
    pub fn spans(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let starts = std::iter::once(0).chain(self.ends.iter().copied());
        self.names
            .iter()
            .zip(starts.zip(&self.ends))
            .map(|(name, (start, &end))| (name.as_str(), start..end))
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.spans().map(|(name, span)| (name, &self.text[span]))
    }

    /// A file's content, unless it has been removed.
    pub fn file(&self, index: usize) -> Option<&[u8]> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.removed
            .binary_search(&index)
            .is_err()
            .then(|| &self.text[start..self.ends[index]])
    }

    /// The files that have not been removed, each with its index.
    pub fn present(&self) -> impl Iterator<Item = (usize, &[u8])> {
        (0..self.ends.len()).filter_map(|index| Some((index, self.file(index)?)))
    }

    /// Removes files that are empty.
    pub(crate) fn without_files(&self, files: impl Iterator<Item = usize>) -> Self {
        let mut smaller = self.clone();
        smaller.removed.extend(files);
        smaller.removed.sort_unstable();
        smaller
    }

    /// The span of the file that holds a byte.
    pub fn file_around(&self, position: usize) -> Range<usize> {
        let file = self
            .ends
            .partition_point(|&end| end <= position)
            .min(self.ends.len() - 1);
        file.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[file]
    }

    pub fn size(&self) -> Size {
        Size {
            solid: solid(&self.text),
            bytes: self.text.len(),
            files: self.ends.len() - self.removed.len(),
        }
    }

    pub fn fingerprint(&self) -> u128 {
        xxh3_128_with_seed(&self.text, crate::hash((&self.ends, &self.removed)))
    }

    /// Edits may come in any order and overlap. One that lies inside another has no effect.
    pub fn edited<'e>(&self, edits: impl IntoIterator<Item = &'e Edit>) -> Self {
        self.splice(edits, None)
    }

    /// For each byte of the edited text, the position here that it came from.
    pub(crate) fn sources<'e>(&self, edits: impl IntoIterator<Item = &'e Edit>) -> Vec<u32> {
        let mut sources = Vec::new();
        self.splice(edits, Some(&mut sources));
        sources
    }

    fn splice<'e>(
        &self,
        edits: impl IntoIterator<Item = &'e Edit>,
        mut sources: Option<&mut Vec<u32>>,
    ) -> Self {
        let mut edits: Vec<_> = edits.into_iter().collect();
        // Of two edits of one range, the later wins.
        edits.reverse();
        edits.sort_by_key(|edit| {
            (
                edit.range.start,
                !edit.range.is_empty(),
                std::cmp::Reverse(edit.range.end),
            )
        });
        let mut edits = edits.into_iter().peekable();
        let (mut text, mut ends, mut done) = (Vec::new(), Vec::new(), 0);
        for &end in &self.ends {
            let start = text.len();
            loop {
                let edit = edits.next_if(|edit| edit.range.start < end);
                let copied = done..edit.map_or(end, |edit| edit.range.start).max(done);
                text.extend_from_slice(&self.text[copied.clone()]);
                sources
                    .iter_mut()
                    .for_each(|sources| sources.extend(copied.start as u32..copied.end as u32));
                done = copied.end;
                let Some(edit) = edit else { break };
                if edit.range.start < done && edit.range.end <= done {
                    continue;
                }
                if edit.takes_comma
                    && let Some(before) = text[start..].trim_ascii_end().strip_suffix(b",")
                {
                    text.truncate(start + before.len());
                }
                let kept = text.len();
                text.extend_from_slice(&edit.with);
                if let Some(sources) = &mut sources {
                    sources.truncate(kept);
                    sources.resize(text.len(), edit.range.start as u32);
                }
                done = edit.range.end;
            }
            ends.push(text.len());
        }
        Self {
            names: self.names.clone(),
            text,
            ends,
            removed: self.removed.clone(),
        }
    }
}

/// The number of bytes that are not white space.
pub fn solid(text: &[u8]) -> usize {
    text.iter()
        .filter(|byte| !byte.is_ascii_whitespace())
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(files: &[&str]) -> Input {
        Input::new(
            files
                .iter()
                .map(|text| (String::new(), text.as_bytes().to_vec())),
        )
    }

    #[test]
    fn an_edit_inside_another_has_no_effect() {
        let edits = [
            Edit::replace(2..3, "X"),
            Edit::replace(1..4, "Y"),
            Edit::delete(3..5),
        ];
        assert_eq!(input(&["abcdef"]).edited(&edits), input(&["aYf"]));
    }

    #[test]
    fn a_deletion_across_files_leaves_each_its_own_rest() {
        assert_eq!(
            input(&["abc", "de", "fgh"]).edited(&[Edit::delete(2..6)]),
            input(&["ab", "", "gh"])
        );
    }

    #[test]
    fn the_last_item_takes_whichever_comma_is_left() {
        let last = Edit {
            takes_comma: true,
            ..Edit::delete(7..8)
        };
        let list = input(&["[1, 2, 3]"]);
        assert_eq!(list.edited([&last]), input(&["[1, 2]"]));
        assert_eq!(list.edited([&last, &Edit::delete(4..7)]), input(&["[1]"]));
        assert_eq!(list.sources([&last, &Edit::delete(1..4)]), [0, 4, 8]);
    }
}
