//! The published algorithms, applied to an input's lines, characters or tree.

use std::ops::Range;

use crate::lists::{Hierarchy, Minimizer, Oracle, Verdict, hdd};
use crate::tokens::{characters, lines, runs};
use crate::tree::{MAX_PARSED_BYTES, Tree};
use crate::{Edit, Input, Search, Stop};

/// Units are joined so that a list has at most about this many, which bounds memory.
const MOST_UNITS: usize = 1 << 18;

pub fn flat(search: &mut Search, minimizer: Minimizer, without: &[&str]) -> Result<(), Stop> {
    loop {
        let before = search.size();
        for pass in ["lines", "bytes"]
            .into_iter()
            .filter(|pass| !without.contains(pass))
        {
            let (input, mut edits) = (search.best(), Vec::new());
            for (_, span) in input.spans() {
                let units: Box<dyn Iterator<Item = Range<usize>>> = match pass {
                    "lines" => Box::new(lines(input.text(), span)),
                    _ => Box::new(characters(input.text(), span)),
                };
                edits.extend(
                    runs(units, input.text().len() / MOST_UNITS)
                        .map(|unit| vec![Edit::delete(unit)]),
                );
            }
            minimize_edits(search, minimizer, &edits, pass, &|_| true)?;
        }
        if search.size() == before {
            return Ok(());
        }
    }
}

/// Runs an algorithm on a list in which dropping an element makes its edits to the best input. A candidate that
/// `plausible` refuses costs no call. Returns the elements that had to stay.
pub fn minimize_edits(
    search: &mut Search,
    minimizer: Minimizer,
    elements: &[Vec<Edit>],
    pass: &'static str,
    plausible: &dyn Fn(&[usize]) -> bool,
) -> Result<Vec<usize>, Stop> {
    let base = search.best().clone();
    let render = |kept: &[usize]| {
        let mut left = kept.iter().peekable();
        let dropped = elements
            .iter()
            .enumerate()
            .filter(|(at, _)| left.next_if_eq(&at).is_none());
        plausible(kept).then(|| base.edited(dropped.flat_map(|(_, edits)| edits)))
    };
    minimizer.run(
        elements.len(),
        &mut Rendered {
            search,
            pass,
            render,
        },
    )
}

/// Removes as many of these files as are empty and not needed.
pub fn remove_empty_files(search: &mut Search, files: &[usize]) -> Result<(), Stop> {
    let base = search.best().clone();
    let empty: Vec<_> = files
        .iter()
        .copied()
        .filter(|&file| base.file(file) == Some(&[]))
        .collect();
    let render = |kept: &[usize]| {
        Some(
            base.without_files(
                (0..empty.len())
                    .filter(|at| kept.binary_search(at).is_err())
                    .map(|at| empty[at]),
            ),
        )
    };
    Minimizer::ProbDd
        .run(
            empty.len(),
            &mut Rendered {
                search,
                pass: "files",
                render,
            },
        )
        .map(drop)
}

pub fn hierarchical(search: &mut Search, minimizer: Minimizer) -> Result<(), Stop> {
    while search.size().bytes > MAX_PARSED_BYTES {
        let before = search.size();
        flat(search, minimizer, &["bytes"])?;
        if search.size() == before {
            return Ok(());
        }
    }
    loop {
        let base = search.best().clone();
        let tree = Tree::parse(&base);
        let render = |removed: &[usize]| {
            let edits: Vec<_> = removed
                .iter()
                .map(|&id| crate::layout::cut_items(&base, &tree, id, id))
                .collect();
            Some(base.edited(&edits))
        };
        hdd(
            &tree,
            minimizer,
            &mut Rendered {
                search,
                pass: "subtrees",
                render,
            },
        )?;
        if *search.best() == base {
            return Ok(());
        }
    }
}

impl Hierarchy for Tree {
    fn roots(&self) -> Vec<usize> {
        Hierarchy::children(self, 0)
    }

    /// Punctuation goes only with its parent, or as an item's comma.
    fn children(&self, node: usize) -> Vec<usize> {
        let is_element = |&child: &usize| {
            self[child].size() > 0 && (self[child].named || self[child].language.is_empty())
        };
        Tree::children(self, node).filter(is_element).collect()
    }
}

/// An oracle that turns each list into an input for the search.
struct Rendered<'s, 't, R> {
    search: &'s mut Search<'t>,
    pass: &'static str,
    render: R,
}

impl<R: Fn(&[usize]) -> Option<Input>> Oracle for Rendered<'_, '_, R> {
    type Stop = Stop;

    fn width(&self) -> usize {
        self.search.width()
    }

    fn judge(&mut self, candidates: &[&[usize]]) -> Result<Vec<Verdict>, Stop> {
        let inputs: Vec<_> = candidates.iter().map(|list| (self.render)(list)).collect();
        let rendered: Vec<_> = inputs.iter().map(Option::is_some).collect();
        let mut verdicts = self
            .search
            .offer(inputs.into_iter().flatten().collect(), self.pass)?
            .into_iter();
        let verdict = |rendered: bool| {
            rendered
                .then(|| verdicts.next())
                .flatten()
                .map_or(Verdict::Unresolved, Verdict::from)
        };
        Ok(rendered.into_iter().map(verdict).collect())
    }
}
