//! What gcc and clang write under `--coverage`: a `.gcno` file of notes for each object, and a `.gcda` file of counters
//! for each run. The `gcov` program would read the notes again for every test, which takes longer than most tests do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

const FUNCTION: u32 = 0x0100_0000;
const ARCS: u32 = 0x0143_0000;
const LINES: u32 = 0x0145_0000;
const COUNTERS: u32 = 0x01a1_0000;
/// The flag of an arc that has no counter. These arcs form a tree.
const ON_TREE: u32 = 1;
const EXIT_BLOCK: usize = 1;

#[derive(Debug, Default)]
pub struct Notes {
    /// Counters belong to the notes that have their stamp.
    stamp: u32,
    files: Vec<PathBuf>,
    functions: HashMap<u32, Function>,
}

/// A graph of blocks. The exit is joined to the entry, block 0, so that as much flows out of each as flows in.
#[derive(Debug, Default)]
struct Function {
    blocks: usize,
    counted: Vec<Arc>,
    tree: Vec<Arc>,
    /// The arcs of the tree from its leaves to its root, each with its end that is nearer the leaves.
    order: Vec<(Arc, usize)>,
    lines: Vec<Line>,
}

/// The blocks that control leaves and enters.
#[derive(Clone, Copy, Debug)]
struct Arc {
    from: usize,
    to: usize,
}

/// A line of source with code of one block.
#[derive(Debug)]
struct Line {
    block: usize,
    /// A position in [`Notes::files`].
    file: usize,
    number: u32,
}

/// What ties counters to their notes. A file that is cut short in its header has none.
pub fn stamp_of_counters(counters: &[u8]) -> Option<u32> {
    Fields::open(counters, b"gcda").map(|(_, stamp)| stamp)
}

impl Notes {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (mut file, stamp) = Fields::open(bytes, b"gcno")?;
        let folder = Path::new(if file.version >= 9 { file.text()? } else { "" });
        file.take(if file.version >= 8 { 4 } else { 0 })?;
        let mut notes = Self {
            stamp,
            ..Self::default()
        };
        let mut function_id = 0;
        let mut source = None;
        // A damaged number must not make a huge graph.
        let block = |number: u32| match number as usize {
            EXIT_BLOCK => Some(0),
            number => (number < bytes.len()).then_some(number),
        };
        while let Some((tag, mut fields)) = file.record()? {
            if tag == FUNCTION {
                function_id = fields.word()?;
            } else if tag == ARCS {
                let function = notes.functions.entry(function_id).or_default();
                let from = block(fields.word()?)?;
                while let Some((to, flags)) = fields.word().zip(fields.word()) {
                    function.add_arc(
                        Arc {
                            from,
                            to: block(to)?,
                        },
                        flags,
                    );
                }
            } else if tag == LINES {
                let function = notes.functions.entry(function_id).or_default();
                let block = block(fields.word()?)?;
                loop {
                    match fields.word()? {
                        0 => match fields.text()? {
                            "" => break,
                            name => source = Some(position(&mut notes.files, folder.join(name))),
                        },
                        number => function.lines.push(Line {
                            block,
                            file: source?,
                            number,
                        }),
                    }
                }
            }
        }
        notes.functions.values_mut().for_each(Function::sort_tree);
        Some(notes)
    }

    /// Counters of the same build have the same.
    pub fn stamp(&self) -> u32 {
        self.stamp
    }

    /// Every line that has code.
    pub fn lines(&self) -> impl Iterator<Item = (&Path, u32)> {
        let lines = self.functions.values().flat_map(|function| &function.lines);
        lines.map(|line| self.place(line))
    }

    /// The lines that ran, some of them more than once. Nothing, if the counters are cut short.
    pub fn executed(&self, counters: &[u8]) -> Option<Vec<(&Path, u32)>> {
        let (mut file, _) = Fields::open(counters, b"gcda")?;
        let mut function = None;
        let mut found = Vec::new();
        while let Some((tag, mut fields)) = file.record()? {
            if tag == FUNCTION {
                function = fields.word().and_then(|id| self.functions.get(&id));
            } else if let Some(function) =
                function.filter(|_| tag == COUNTERS && !fields.rest.is_empty())
            {
                let count = || Some(i64::from(fields.word()?) | i64::from(fields.word()?) << 32);
                let ran = function.ran(std::iter::from_fn(count));
                let lines = function
                    .lines
                    .iter()
                    .filter(|line| ran.get(line.block) == Some(&true));
                found.extend(lines.map(|line| self.place(line)));
            }
        }
        Some(found)
    }

    fn place(&self, line: &Line) -> (&Path, u32) {
        (&self.files[line.file], line.number)
    }
}

/// Adds the file if it is new.
fn position(files: &mut Vec<PathBuf>, file: PathBuf) -> usize {
    if let Some(known) = files.iter().rposition(|known| *known == file) {
        return known;
    }
    files.push(file);
    files.len() - 1
}

impl Function {
    fn add_arc(&mut self, arc: Arc, flags: u32) {
        self.blocks = self.blocks.max(arc.from.max(arc.to) + 1);
        if flags & ON_TREE == 0 {
            self.counted.push(arc);
        } else {
            self.tree.push(arc);
        }
    }

    fn sort_tree(&mut self) {
        let mut around = HashMap::<usize, Vec<(Arc, usize)>>::new();
        for arc in std::mem::take(&mut self.tree) {
            around.entry(arc.from).or_default().push((arc, arc.to));
            around.entry(arc.to).or_default().push((arc, arc.from));
        }
        let mut waiting = around.remove(&0).unwrap_or_default();
        while let Some((arc, far)) = waiting.pop() {
            if let Some(next) = around.remove(&far) {
                self.order.push((arc, far));
                waiting.extend(next);
            }
        }
        self.order.reverse();
    }

    /// Whether each block ran. What a leaf of the tree has too much or too little of must flow along its one unknown arc.
    fn ran(&self, counts: impl Iterator<Item = i64>) -> Vec<bool> {
        let mut ran = vec![false; self.blocks];
        let mut excess = vec![0_i128; self.blocks];
        let mut flow = |excess: &mut [i128], arc: Arc, count: i128| {
            excess[arc.from] -= count;
            excess[arc.to] += count;
            ran[arc.from] |= count > 0;
            ran[arc.to] |= count > 0;
        };
        for (&arc, count) in self.counted.iter().zip(counts) {
            flow(&mut excess, arc, count.into());
        }
        for &(arc, leaf) in &self.order {
            let count = if leaf == arc.from {
                excess[leaf]
            } else {
                -excess[leaf]
            };
            flow(&mut excess, arc, count);
        }
        ran
    }
}

/// The part of a file, or of one of its records, that is still to be read.
#[derive(Clone, Copy)]
struct Fields<'a> {
    rest: &'a [u8],
    /// The major version of the gcc whose format it has.
    version: u8,
}

impl<'a> Fields<'a> {
    /// What follows the part of the header that both kinds of file have, and the stamp.
    fn open(bytes: &'a [u8], magic: &[u8; 4]) -> Option<(Self, u32)> {
        let mut file = Self {
            rest: bytes,
            version: 0,
        };
        file.word().filter(|word| word.to_be_bytes() == *magic)?;
        file.version = match file.word()?.to_be_bytes() {
            [tens @ b'A'..=b'J', ones @ b'0'..=b'9', ..] => (tens - b'A') * 10 + (ones - b'0'),
            [b'4', ..] => 4,
            _ => return None,
        };
        let stamp = file.word()?;
        file.take(if file.version >= 12 { 4 } else { 0 })?;
        Some((file, stamp))
    }

    fn take(&mut self, bytes: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..bytes)
    }

    fn word(&mut self) -> Option<u32> {
        self.take(4)?.try_into().ok().map(u32::from_ne_bytes)
    }

    /// A length and that much data. Counters that are all zero have a negative length, and no data.
    fn sized(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.word()?.cast_signed()).unwrap_or(0);
        self.take(length * if self.version >= 12 { 1 } else { 4 })
    }

    fn text(&mut self) -> Option<&'a str> {
        Some(str::from_utf8(self.sized()?).ok()?.trim_end_matches('\0'))
    }

    /// A tag and its fields. The inner `None` is the end of the file.
    fn record(&mut self) -> Option<Option<(u32, Self)>> {
        let Some(tag) = self.word().filter(|&tag| tag != 0) else {
            return Some(None);
        };
        Some(Some((
            tag,
            Self {
                rest: self.sized()?,
                ..*self
            },
        )))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn file(magic: &[u8; 4], records: &[(u32, Vec<u32>)]) -> Vec<u8> {
        let header = [u32::from_be_bytes(*magic), u32::from_be_bytes(*b"408*"), 7];
        let body = records
            .iter()
            .flat_map(|(tag, words)| [&[*tag, words.len() as u32], &words[..]].concat());
        header
            .into_iter()
            .chain(body)
            .flat_map(u32::to_ne_bytes)
            .collect()
    }

    /// Line 2 chooses between the lines 3 and 4, and line 5 follows. Only the arcs into 3 and 5 are counted.
    fn branching(through_3: u32, through_4: u32) -> [Vec<u8>; 2] {
        let arcs = [
            vec![0, 2, 1],
            vec![2, 3, 0, 4, 1],
            vec![3, 5, 1],
            vec![4, 5, 0],
            vec![5, 1, 1],
        ];
        let lines = (2..6).map(|block| {
            (
                LINES,
                vec![block, 0, 1, u32::from_ne_bytes(*b"a.c\0"), block, 0, 0],
            )
        });
        let notes = [(FUNCTION, vec![9])]
            .into_iter()
            .chain(arcs.map(|words| (ARCS, words)))
            .chain(lines);
        let counters = [
            (FUNCTION, vec![9]),
            (COUNTERS, vec![through_3, 0, through_4, 0]),
        ];
        [
            file(b"gcno", &Vec::from_iter(notes)),
            file(b"gcda", &counters),
        ]
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn blocks_without_a_counter_follow_from_the_flow(through_3 in 0..3_u32, through_4 in 0..3_u32) {
            let [notes, counters] = branching(through_3, through_4);
            let notes = Notes::parse(&notes).unwrap();
            let all = through_3 + through_4;
            let wanted = (2..).zip([all, through_3, through_4, all]).filter(|(_, count)| *count > 0);
            let wanted = Vec::from_iter(wanted.map(|(line, _)| (Path::new("a.c"), line)));
            prop_assert_eq!(notes.executed(&counters), Some(wanted));
        }

        #[test]
        fn damaged_files_are_refused_or_name_only_their_own_lines(
            damage in prop::collection::vec((0..2_usize, any::<prop::sample::Index>(), any::<u8>()), 1..4),
        ) {
            let mut files = branching(1, 2);
            for (file, place, byte) in damage {
                *place.get_mut(&mut files[file]) = byte;
            }
            if let Some(notes) = Notes::parse(&files[0]) {
                let executed = notes.executed(&files[1]).unwrap_or_default();
                prop_assert!(executed.into_iter().all(|line| notes.lines().any(|known| known == line)));
            }
        }
    }
}
