//! Which pieces to withdraw for the compiler's errors. An error is its places, the main one first.

use std::collections::HashSet;
use std::ops::Range;

use faultloc_core::runner::Support;

use super::piece::{Piece, Purpose};
use super::probes::around;
use super::{Place, Rewriting};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Culprit {
    Mutant(usize),
    /// By its file and its position there.
    Piece(usize, usize),
}

impl Rewriting {
    /// Whether every error lies in text that we added, so that the user's own code is not in doubt.
    pub fn explains(&self, errors: &[Vec<Place>]) -> bool {
        let mut placed = errors.iter().filter(|places| !places.is_empty()).peekable();
        placed.peek().is_some() && placed.all(|places| !self.named_by(places).is_empty())
    }

    /// Withdraws as little as may cure the errors, and says whether there was anything left to withdraw.
    pub fn withdraw(&mut self, errors: &[Vec<Place>]) -> bool {
        let (mut culprits, mut treated, mut obscure) = (HashSet::new(), HashSet::new(), Vec::new());
        let mut met = Vec::new();
        for places in errors.iter().filter(|places| !places.is_empty()) {
            let named = self.named_by(places);
            // An error in the user's text that comes back is not the doing of what its side notes point at.
            let (place, is_own) = (
                (places[0].file, self.original(&places[0]).start),
                self.named_by(&places[..1]).is_empty(),
            );
            met.extend(is_own.then_some(place));
            if named.is_empty() || (is_own && self.treated.contains(&place)) {
                obscure.push(places);
            } else {
                treated.insert(self.function_of(&places[0]));
                culprits.extend(named);
            }
        }
        self.treated.extend(met);
        // One error often brings others in its function, which go when it does.
        obscure.retain(|places| !treated.contains(&self.function_of(&places[0])));
        culprits.extend(
            obscure
                .into_iter()
                .flat_map(|places| self.suspected_by(places)),
        );
        for is_probe in [false, true] {
            if culprits.is_empty() {
                let everywhere = |file| {
                    self.select(file, |piece| {
                        matches!(piece.purpose, Purpose::Hit(_)) == is_probe
                    })
                };
                culprits.extend((0..self.files.len()).flat_map(everywhere));
            }
        }
        for culprit in &culprits {
            if let Culprit::Mutant(position) = *culprit {
                self.support[position] = Support::Rejected;
            }
        }
        for culprit in &culprits {
            let Culprit::Piece(file, position) = *culprit else {
                continue;
            };
            let piece = &mut self.files[file].pieces[position];
            piece.withdrawn = true;
            // It was the switch that failed, and its mutants may well compile without it.
            if let Purpose::Switch(switch) = &piece.purpose {
                for mutant in &switch.mutants {
                    if self.support[mutant.position] == Support::Switched {
                        self.support[mutant.position] = Support::EditOnly;
                    }
                }
            }
        }
        !culprits.is_empty()
    }

    /// The mutants that an error points into, or else the piece.
    fn named_by(&self, places: &[Place]) -> Vec<Culprit> {
        let added = |place: &Place| {
            let added = self.files[place.file as usize]
                .rendered
                .locate(place.range.start)
                .0;
            added.filter(|added| place.range.end <= added.range.end)
        };
        let mut mutants: Vec<usize> = places
            .iter()
            .filter_map(|place| added(place)?.mutant)
            .collect();
        mutants.dedup();
        // A mutant that uses a value is not to blame if another has moved it.
        if mutants.len() > 1 && added(&places[0]).is_some_and(|main| main.mutant.is_some()) {
            mutants.remove(0);
        }
        if !mutants.is_empty() {
            return mutants.into_iter().map(Culprit::Mutant).collect();
        }
        places
            .iter()
            .filter_map(|place| Some(Culprit::Piece(place.file as usize, added(place)?.piece)))
            .take(1)
            .collect()
    }

    /// For an error in the user's own text: the likeliest pieces, in ever wider circles.
    fn suspected_by(&self, places: &[Place]) -> Vec<Culprit> {
        let (file, function) = self.function_of(&places[0]);
        let function = function.unwrap_or(0..0);
        let is_local = |piece: &Piece| function.contains(&piece.range.start);
        let is_deep = |piece: &Piece| !matches!(piece.purpose, Purpose::Hit(_));
        let spans: Vec<Range<usize>> = places
            .iter()
            .filter(|place| place.file as usize == file)
            .map(|place| self.original(place))
            .collect();
        let holds = |piece: &Piece, span: &Range<usize>| {
            piece.range.start <= span.start && span.end <= piece.range.end
        };
        let innermost = || {
            let tightest = |span: &Range<usize>| {
                // A piece that only puts a statement before or after code does not change what that code means.
                let wraps =
                    |piece: &Piece| is_deep(piece) && piece.encloses() && holds(piece, span);
                let found = self.select(file, wraps).into_iter();
                found.min_by_key(|culprit| self.piece(*culprit).map(|piece| piece.range.len()))
            };
            spans.iter().filter_map(tightest).collect()
        };
        let diverting = || {
            let switches = self.files[file]
                .pieces
                .iter()
                .filter(|piece| is_local(piece));
            let follows = |start: usize| spans.first().is_some_and(|main| main.start < start);
            let mutants = switches.flat_map(|piece| piece.mutants());
            let mutants = mutants
                .filter(|mutant| mutant.falls_through || (mutant.repeats && follows(mutant.start)));
            let live = mutants.filter(|mutant| self.support[mutant.position] == Support::Switched);
            let (near, far): (Vec<_>, Vec<_>) =
                live.partition(|mutant| spans.iter().any(|span| span.contains(&mutant.start)));
            if near.is_empty() { far } else { near }
                .iter()
                .map(|mutant| Culprit::Mutant(mutant.position))
                .collect()
        };
        let circles: [&dyn Fn() -> Vec<Culprit>; 6] = [
            &diverting,
            &innermost,
            &|| {
                self.select(file, |piece| {
                    is_deep(piece) && spans.iter().any(|span| span.contains(&piece.range.start))
                })
            },
            &|| self.select(file, |piece| is_deep(piece) && is_local(piece)),
            &|| self.select(file, is_local),
            &|| self.select(file, is_deep),
        ];
        circles
            .iter()
            .map(|circle| circle())
            .find(|culprits| !culprits.is_empty())
            .unwrap_or_default()
    }

    /// Those of a file's pieces that are still in its text.
    fn select(&self, file: usize, wanted: impl Fn(&Piece) -> bool) -> Vec<Culprit> {
        let is_live = |piece: &Piece| {
            let has_mutants = piece
                .mutants()
                .iter()
                .any(|mutant| self.support[mutant.position] == Support::Switched);
            !piece.withdrawn && (has_mutants || piece.mutants().is_empty())
        };
        let chosen = self.files[file]
            .pieces
            .iter()
            .enumerate()
            .filter(|(_, piece)| is_live(piece) && wanted(piece));
        chosen
            .map(|(position, _)| Culprit::Piece(file, position))
            .collect()
    }

    fn piece(&self, culprit: Culprit) -> Option<&Piece> {
        if let Culprit::Piece(file, position) = culprit {
            Some(&self.files[file].pieces[position])
        } else {
            None
        }
    }

    fn original(&self, place: &Place) -> Range<usize> {
        let locate = |at| self.files[place.file as usize].rendered.locate(at).1;
        locate(place.range.start)..locate(place.range.end)
    }

    fn function_of(&self, place: &Place) -> (usize, Option<Range<usize>>) {
        let file = place.file as usize;
        (
            file,
            around(&self.files[file].functions, self.original(place).start).cloned(),
        )
    }
}
