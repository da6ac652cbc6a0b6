//! Which pieces to withdraw for a compiler's errors.
//!
//! An error that points into added text names its culprit. For one in the user's own text we try
//! ever wider groups of [`Suspects`], one group for each build.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use crate::file::File;
use crate::piece::{Alternative, MutantSort, Piece, Reach, Standing, Switch};

/// So many builds may each reject mutants of one sort in a function, since compilers check types and then flow.
const PATIENCE: usize = 2;

/// Bytes of a rewritten file. Where a compiler gives only a line, they are all of that line.
#[derive(Clone, Debug)]
pub struct Span {
    /// A position among the rewritten files.
    pub file: usize,
    pub bytes: Range<usize>,
}

/// The places of one error, the main one first.
pub type Error = Vec<Span>;

/// A piece, or one mutant in a switch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Culprit {
    file: usize,
    piece: usize,
    alternative: Option<usize>,
}

#[derive(Clone, Copy)]
enum Suspects {
    /// The mutants that change which way their function can go.
    DivertingMutants,
    /// The tightest switch or watch around each place.
    InnermostWrappers,
    DeepPiecesAtPlaces,
    DeepPiecesInFunction,
    ProbesOnLine,
    /// The last probe before the error, if no earlier build has cost it.
    PrecedingProbe,
    ProbesInFunction,
    DeepPiecesInFiles,
    ProbesInFiles,
    AllDeepPieces,
    AllProbes,
}

/// Tried for each error, in this order, until one has members.
const NEAR: [Suspects; 7] = [
    Suspects::DivertingMutants,
    Suspects::InnermostWrappers,
    Suspects::DeepPiecesAtPlaces,
    Suspects::DeepPiecesInFunction,
    Suspects::ProbesOnLine,
    Suspects::PrecedingProbe,
    Suspects::ProbesInFunction,
];

/// Tried only when no error of a build has a nearer suspect.
const FAR: [Suspects; 4] = [
    Suspects::DeepPiecesInFiles,
    Suspects::ProbesInFiles,
    Suspects::AllDeepPieces,
    Suspects::AllProbes,
];

/// Whether an error points into text that we added.
pub fn is_ours(files: &[File], error: &Error) -> bool {
    !Blame { files, error }.named().is_empty()
}

/// Withdraws as little as may cure the errors, and says whether there was anything left to withdraw.
/// `build` is the number of the build that had them.
pub fn withdraw(files: &mut [File], errors: &[Error], build: usize) -> bool {
    let culprits = culprits(files, errors);
    let mut similar = Vec::new();
    for error in errors.iter().filter(|error| !error.is_empty()) {
        let blame = Blame { files, error };
        for rejected in blame.named() {
            if culprits.contains(&rejected) {
                similar.extend(blame.similar_mutants(rejected));
            }
        }
    }
    for main in errors.iter().filter_map(|error| error.first()) {
        let file = &mut files[main.file];
        if file.map.addition_around(&main.bytes).is_none() {
            file.earlier_errors
                .insert(file.offset_in_text(main.bytes.start));
        }
    }
    for mutant in similar {
        take_out(files, mutant, Standing::SetAside);
    }
    for culprit in &culprits {
        take_out(files, *culprit, Standing::Rejected { build });
    }
    !culprits.is_empty()
}

/// `standing` is for a culprit that is one mutant.
fn take_out(files: &mut [File], culprit: Culprit, standing: Standing) {
    let file = &mut files[culprit.file];
    match culprit.alternative {
        Some(alternative) => file.take_out(culprit.piece, alternative, standing),
        None => file.withdraw(culprit.piece),
    }
}

fn culprits(files: &[File], errors: &[Error]) -> BTreeSet<Culprit> {
    let mut culprits = BTreeSet::new();
    let mut explained_regions = HashSet::new();
    let mut obscure = Vec::new();
    for error in errors.iter().filter(|error| !error.is_empty()) {
        let blame = Blame { files, error };
        let named = blame.named();
        if named.is_empty() || blame.has_come_back() {
            obscure.push(blame);
        } else {
            explained_regions.insert(blame.region());
            culprits.extend(named);
        }
    }
    // One error often brings others in its function, which go when it does.
    obscure.retain(|blame| !explained_regions.contains(&blame.region()));
    for blame in &obscure {
        let mut groups = NEAR.iter().map(|suspects| blame.members(*suspects));
        culprits.extend(
            groups
                .find(|members| !members.is_empty())
                .unwrap_or_default(),
        );
    }
    let mut one_place_a_file: Error = errors.concat();
    one_place_a_file.sort_by_key(|span| span.file);
    one_place_a_file.dedup_by_key(|span| span.file);
    for suspects in FAR {
        if culprits.is_empty() && !one_place_a_file.is_empty() {
            culprits.extend(
                Blame {
                    files,
                    error: &one_place_a_file,
                }
                .members(suspects),
            );
        }
    }
    culprits
}

/// One error, with the files that it may point into.
struct Blame<'a> {
    files: &'a [File],
    error: &'a Error,
}

/// A function, or the text between two.
#[derive(PartialEq, Eq, Hash)]
struct Region {
    file: usize,
    range: Range<usize>,
}

impl Blame<'_> {
    /// The mutants that the error points into, or else the first piece.
    fn named(&self) -> Vec<Culprit> {
        let mut mutants: Vec<(&Span, Culprit)> = Vec::new();
        for span in self.error {
            if let Some(culprit) = self.added_at(span)
                && culprit.alternative.is_some()
                && mutants.iter().all(|(_, known)| *known != culprit)
            {
                mutants.push((span, culprit));
            }
        }
        let Some(&(first_place, first)) = mutants.first() else {
            return self
                .error
                .iter()
                .filter_map(|span| self.added_at(span))
                .take(1)
                .collect();
        };
        // Those in other functions only lead there, as the caller of a template does.
        mutants.retain(|(span, _)| self.region_of(span) == self.region_of(first_place));
        // A mutant that uses a value is not to blame if another has moved it.
        if mutants.len() > 1 && self.added_at(&self.error[0]) == Some(first) {
            mutants.remove(0);
        }
        mutants.into_iter().map(|(_, culprit)| culprit).collect()
    }

    /// Some errors are reported only once for each function. So when build after build rejects mutants of one sort
    /// there, the others of that sort are set aside: first those with the same text, then with the same operator.
    fn similar_mutants(&self, rejected: Culprit) -> Vec<Culprit> {
        let (Some(switch), Some(position)) = (self.piece(rejected).switch(), rejected.alternative)
        else {
            return Vec::new();
        };
        let sort = &switch.alternatives[position].sort;
        let has_its_text = |other: &MutantSort| other == sort;
        let has_its_operator = |other: &MutantSort| other.operator == sort.operator;
        let is_similar: &dyn Fn(&MutantSort) -> bool =
            if self.builds_that_rejected(&has_its_operator) > PATIENCE {
                &has_its_operator
            } else if self.builds_that_rejected(&has_its_text) >= PATIENCE {
                &has_its_text
            } else {
                return Vec::new();
            };
        let mutants = self.mutants_in_function().into_iter();
        mutants
            .filter(|(_, mutant)| is_similar(&mutant.sort))
            .map(|(culprit, _)| culprit)
            .collect()
    }

    /// How many earlier builds have rejected such a mutant in the error's function.
    fn builds_that_rejected(&self, is_such: &dyn Fn(&MutantSort) -> bool) -> usize {
        let Region { file, range } = self.region();
        let pieces = self.files[file].pieces.iter();
        let in_function = pieces.filter(|piece| range.contains(&piece.range.start));
        let mut builds = HashSet::new();
        for switch in in_function.filter_map(Piece::switch) {
            for mutant in &switch.alternatives {
                if let Standing::Rejected { build } = mutant.standing
                    && is_such(&mutant.sort)
                {
                    builds.insert(build);
                }
            }
        }
        builds.len()
    }

    fn mutants_in_function(&self) -> Vec<(Culprit, &Alternative)> {
        let mut mutants = Vec::new();
        for whole in self.in_function(Piece::is_deep) {
            let switch = self.piece(whole).switch();
            for (position, mutant) in switch.into_iter().flat_map(Switch::live_alternatives) {
                mutants.push((
                    Culprit {
                        alternative: Some(position),
                        ..whole
                    },
                    mutant,
                ));
            }
        }
        mutants
    }

    fn added_at(&self, span: &Span) -> Option<Culprit> {
        let added = self.files[span.file].map.addition_around(&span.bytes)?;
        Some(Culprit {
            file: span.file,
            piece: added.piece,
            alternative: added.alternative,
        })
    }

    /// Whether the error is in the user's text where one was before, and so is not the doing of what
    /// its notes point at. But a macro or a template gets a new error from each mutant that misuses it.
    fn has_come_back(&self) -> bool {
        let main = &self.error[0];
        let file = &self.files[main.file];
        let at = file.offset_in_text(main.bytes.start);
        let names_mutant_elsewhere = self.error.iter().any(|span| {
            self.region_of(span) != self.region_of(main)
                && self
                    .added_at(span)
                    .is_some_and(|culprit| culprit.alternative.is_some())
        });
        self.added_at(main).is_none()
            && file.earlier_errors.contains(&at)
            && !names_mutant_elsewhere
    }

    /// The first place that is in a function. The main one may be in a macro's definition.
    fn home(&self) -> &Span {
        let is_in_function = |span: &&Span| {
            self.files[span.file]
                .function_at(self.in_text(span).start)
                .is_some()
        };
        self.error
            .iter()
            .find(is_in_function)
            .unwrap_or(&self.error[0])
    }

    fn region(&self) -> Region {
        self.region_of(self.home())
    }

    fn region_of(&self, span: &Span) -> Region {
        Region {
            file: span.file,
            range: self.files[span.file].region_at(self.in_text(span).start),
        }
    }

    fn in_text(&self, span: &Span) -> Range<usize> {
        let file = &self.files[span.file];
        file.offset_in_text(span.bytes.start)..file.offset_in_text(span.bytes.end)
    }

    fn members(&self, suspects: Suspects) -> Vec<Culprit> {
        let places = self.error.iter();
        let all_files = 0..self.files.len();
        match suspects {
            Suspects::DivertingMutants => self.diverting_mutants(),
            Suspects::InnermostWrappers => places
                .filter_map(|span| self.innermost_wrapper(span))
                .collect(),
            Suspects::DeepPiecesAtPlaces => places
                .flat_map(|span| self.written_in(span, Piece::is_deep))
                .collect(),
            Suspects::DeepPiecesInFunction => self.in_function(Piece::is_deep),
            Suspects::ProbesOnLine => self.probes_on_line(),
            Suspects::PrecedingProbe => self.preceding_probe().into_iter().collect(),
            Suspects::ProbesInFunction => self.in_function(Piece::is_probe),
            Suspects::DeepPiecesInFiles => places
                .flat_map(|span| self.live(span.file, Piece::is_deep))
                .collect(),
            Suspects::ProbesInFiles => places
                .flat_map(|span| self.live(span.file, Piece::is_probe))
                .collect(),
            Suspects::AllDeepPieces => all_files
                .flat_map(|file| self.live(file, Piece::is_deep))
                .collect(),
            Suspects::AllProbes => all_files
                .flat_map(|file| self.live(file, Piece::is_probe))
                .collect(),
        }
    }

    /// Those that one of the error's places covers, or else all in its function.
    fn diverting_mutants(&self) -> Vec<Culprit> {
        let home = self.home();
        let error_start = self.in_text(home).start;
        let mut near = Vec::new();
        let mut far = Vec::new();
        for (culprit, mutant) in self.mutants_in_function() {
            let reaches_error = match mutant.reach {
                Reach::Local => false,
                Reach::Earlier => error_start < mutant.start,
                Reach::Function => true,
            };
            let covers =
                |span: &Span| span.file == home.file && self.in_text(span).contains(&mutant.start);
            if reaches_error && self.error.iter().any(covers) {
                near.push(culprit);
            } else if reaches_error {
                far.push(culprit);
            }
        }
        if near.is_empty() { far } else { near }
    }

    fn innermost_wrapper(&self, span: &Span) -> Option<Culprit> {
        let place = self.in_text(span);
        let wraps = |piece: &Piece| {
            piece.is_deep()
                && piece.encloses()
                && piece.range.start <= place.start
                && place.end <= piece.range.end
        };
        self.live(span.file, wraps)
            .into_iter()
            .min_by_key(|culprit| self.piece(*culprit).range.len())
    }

    fn probes_on_line(&self) -> Vec<Culprit> {
        let home = self.home();
        match self.files[home.file].map.line_around(home.bytes.start) {
            Some(bytes) => self.written_in(
                &Span {
                    file: home.file,
                    bytes,
                },
                Piece::is_probe,
            ),
            None => Vec::new(),
        }
    }

    fn preceding_probe(&self) -> Option<Culprit> {
        let Region { file, range } = self.region();
        let before_error = range.start..=self.in_text(self.home()).end;
        let pieces = self.files[file].pieces.iter().enumerate();
        let (position, last) = pieces
            .filter(|(_, piece)| piece.is_probe() && before_error.contains(&piece.range.start))
            .max_by_key(|(_, piece)| piece.range.start)?;
        last.is_live().then_some(Culprit {
            file,
            piece: position,
            alternative: None,
        })
    }

    /// The pieces of one sort that have text in a span.
    fn written_in(&self, span: &Span, is_wanted: fn(&Piece) -> bool) -> Vec<Culprit> {
        let additions = self.files[span.file].map.additions_in(&span.bytes).iter();
        additions
            .map(|added| Culprit {
                file: span.file,
                piece: added.piece,
                alternative: None,
            })
            .filter(|culprit| self.piece(*culprit).is_live() && is_wanted(self.piece(*culprit)))
            .collect()
    }

    fn in_function(&self, is_wanted: fn(&Piece) -> bool) -> Vec<Culprit> {
        let Region { file, range } = self.region();
        self.live(file, |piece| {
            is_wanted(piece) && range.contains(&piece.range.start)
        })
    }

    fn live(&self, file: usize, is_wanted: impl Fn(&Piece) -> bool) -> Vec<Culprit> {
        let pieces = self.files[file].pieces.iter().enumerate();
        pieces
            .filter(|(_, piece)| is_wanted(piece) && piece.is_live())
            .map(|(piece, _)| Culprit {
                file,
                piece,
                alternative: None,
            })
            .collect()
    }

    fn piece(&self, culprit: Culprit) -> &Piece {
        &self.files[culprit.file].pieces[culprit.piece]
    }
}
