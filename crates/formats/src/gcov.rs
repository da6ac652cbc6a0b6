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
    /// A block, a file and a line.
    lines: Vec<(usize, usize, u32)>,
}

/// The blocks that it leaves and enters.
type Arc = (usize, usize);

impl Notes {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (mut file, stamp) = Fields::open(bytes, b"gcno")?;
        let folder = Path::new(if file.version >= 9 { file.text()? } else { "" });
        file.take(if file.version >= 8 { 4 } else { 0 })?;
        let (mut notes, mut id, mut source) = (
            Self {
                stamp,
                ..Self::default()
            },
            0,
            None,
        );
        let block = |number: u32| Some(number as usize).filter(|&it| it < bytes.len());
        let end = |number: u32| block(number).map(|it| if it == EXIT_BLOCK { 0 } else { it });
        while let Some((tag, mut fields)) = file.record()? {
            if tag == FUNCTION {
                id = fields.word()?;
            } else if tag == ARCS {
                let (function, from) =
                    (notes.functions.entry(id).or_default(), end(fields.word()?)?);
                while let Some((to, flags)) = fields.word().zip(fields.word()) {
                    let arcs = if flags & ON_TREE == 0 {
                        &mut function.counted
                    } else {
                        &mut function.tree
                    };
                    arcs.push((from, end(to)?));
                    function.blocks = function.blocks.max(from.max(end(to)?) + 1);
                }
            } else if tag == LINES {
                let (function, block) =
                    (notes.functions.entry(id).or_default(), end(fields.word()?)?);
                loop {
                    match fields.word()? {
                        0 => match fields.text()? {
                            "" => break,
                            name => source = Some(position(&mut notes.files, folder.join(name))),
                        },
                        line => function.lines.push((block, source?, line)),
                    }
                }
            }
        }
        notes.functions.values_mut().for_each(Function::sort_tree);
        Some(notes)
    }

    /// Whether the counters are from the same build.
    pub fn fit(&self, counters: &[u8]) -> bool {
        Fields::open(counters, b"gcda").is_some_and(|(_, stamp)| stamp == self.stamp)
    }

    /// Every line that has code.
    pub fn lines(&self) -> impl Iterator<Item = (&Path, u32)> {
        self.functions
            .values()
            .flat_map(|it| &it.lines)
            .map(|&(_, file, line)| (self.files[file].as_path(), line))
    }

    /// The lines that ran, some of them more than once.
    pub fn executed(&self, counters: &[u8]) -> Option<Vec<(&Path, u32)>> {
        let (mut file, mut function, mut found) =
            (Fields::open(counters, b"gcda")?.0, None, Vec::new());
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
                    .filter(|(block, ..)| ran.get(*block) == Some(&true));
                found.extend(lines.map(|&(_, file, line)| (self.files[file].as_path(), line)));
            }
        }
        Some(found)
    }
}

fn position(files: &mut Vec<PathBuf>, file: PathBuf) -> usize {
    files
        .iter()
        .rposition(|known| *known == file)
        .unwrap_or_else(|| {
            files.push(file);
            files.len() - 1
        })
}

impl Function {
    fn sort_tree(&mut self) {
        let mut around = HashMap::<usize, Vec<(Arc, usize)>>::new();
        for (from, to) in std::mem::take(&mut self.tree) {
            around.entry(from).or_default().push(((from, to), to));
            around.entry(to).or_default().push(((from, to), from));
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

    /// For each block. What a leaf of the tree has too much or too little of must flow along its one unknown arc.
    fn ran(&self, counts: impl Iterator<Item = i64>) -> Vec<bool> {
        let (mut ran, mut excess) = (vec![false; self.blocks], vec![0_i128; self.blocks]);
        let mut flow = |excess: &mut [i128], (from, to): Arc, count: i128| {
            excess[from] -= count;
            excess[to] += count;
            ran[from] |= count > 0;
            ran[to] |= count > 0;
        };
        self.counted
            .iter()
            .zip(counts)
            .for_each(|(&arc, count)| flow(&mut excess, arc, count.into()));
        for &(arc, leaf) in &self.order {
            let count = if leaf == arc.0 {
                excess[leaf]
            } else {
                -excess[leaf]
            };
            flow(&mut excess, arc, count);
        }
        ran
    }
}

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
            let (notes, all) = (Notes::parse(&notes).unwrap(), through_3 + through_4);
            let wanted = (2..).zip([all, through_3, through_4, all]).filter(|(_, count)| *count > 0);
            let wanted = Vec::from_iter(wanted.map(|(line, _)| (Path::new("a.c"), line)));
            prop_assert_eq!(notes.executed(&counters), Some(wanted));
        }

        #[test]
        fn damaged_files_are_refused_or_name_only_their_own_lines(
            damage in prop::collection::vec((0..2_usize, any::<prop::sample::Index>(), any::<u8>()), 1..4),
        ) {
            let mut files = branching(1, 2);
            damage.into_iter().for_each(|(file, at, byte)| *at.get_mut(&mut files[file]) = byte);
            if let Some(notes) = Notes::parse(&files[0]) {
                let executed = notes.executed(&files[1]).unwrap_or_default();
                prop_assert!(executed.into_iter().all(|line| notes.lines().any(|known| known == line)));
            }
        }
    }
}
