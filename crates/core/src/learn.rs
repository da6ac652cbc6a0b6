//! Fits the weights of a linear ranker to bugs whose faulty entries are known. Nothing in it is random.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// Scaling must keep an order and the signs, even of weights that do worse than chance.
const MIN_SCALE: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Learner {
    /// Listwise: raises the share of a softmax over the bug's entries that falls on the faulty ones.
    Softmax,
    /// A ranking SVM: a squared hinge on each pair of a faulty and an innocent entry.
    Pairwise,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub learner: Learner,
    /// The penalty on the squared distance from the prior, against one bug's loss.
    pub l2: f64,
    /// No weight may have another sign than its prior, counting 0 as positive.
    pub keep_signs: bool,
}

/// One bug: its distinct rows of features.
#[derive(Clone, Debug, Default)]
pub struct Example {
    faulty: Vec<Row>,
    innocent: Vec<Row>,
}

#[derive(Clone, Debug)]
struct Row {
    values: Vec<f64>,
    /// How many entries it stands for.
    share: f64,
}

impl Example {
    /// Each item is a row of features, how much of an entry it is, and whether it is faulty.
    pub fn new(rows: impl IntoIterator<Item = (Vec<f64>, f64, bool)>) -> Self {
        let mut example = Self::default();
        let mut known = FxHashMap::default();
        for (values, share, faulty) in rows {
            let list = if faulty {
                &mut example.faulty
            } else {
                &mut example.innocent
            };
            let key = (
                faulty,
                values
                    .iter()
                    .map(|value| value.to_bits())
                    .collect::<Vec<_>>(),
            );
            let at = *known.entry(key).or_insert_with(|| {
                list.push(Row { values, share: 0.0 });
                list.len() - 1
            });
            list[at].share += share;
        }
        example
    }

    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.faulty.iter().chain(&self.innocent)
    }

    fn mapped(&self, change: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let map = |rows: &[Row]| {
            rows.iter()
                .map(|row| Row {
                    values: change(&row.values),
                    ..*row
                })
                .collect()
        };
        Self {
            faulty: map(&self.faulty),
            innocent: map(&self.innocent),
        }
    }

    /// The loss and its gradient.
    fn loss(&self, learner: Learner, weights: &[f64]) -> (f64, Vec<f64>) {
        let scores: Vec<f64> = self.rows().map(|row| dot(&row.values, weights)).collect();
        let (loss, slopes) = match learner {
            Learner::Softmax => self.softmax(&scores),
            Learner::Pairwise => self.pairwise(&scores),
        };
        let mut gradient = vec![0.0; weights.len()];
        for (row, slope) in self.rows().zip(slopes) {
            add(&mut gradient, slope, &row.values);
        }
        (loss, gradient)
    }

    /// The loss, and its slope in each row's score.
    fn softmax(&self, scores: &[f64]) -> (f64, Vec<f64>) {
        let normalized = |scores: &[f64]| {
            let top = scores.iter().copied().fold(f64::MIN, f64::max);
            let masses: Vec<f64> = self
                .rows()
                .zip(scores)
                .map(|(row, score)| row.share * (score - top).exp())
                .collect();
            let total: f64 = masses.iter().sum();
            (
                top + total.ln(),
                masses
                    .into_iter()
                    .map(|mass| mass / total)
                    .collect::<Vec<_>>(),
            )
        };
        let ((all, mut slopes), (faulty, wanted)) =
            (normalized(scores), normalized(&scores[..self.faulty.len()]));
        add(&mut slopes, -1.0, &wanted);
        (all - faulty, slopes)
    }

    fn pairwise(&self, scores: &[f64]) -> (f64, Vec<f64>) {
        let total = |rows: &[Row]| rows.iter().map(|row| row.share).sum::<f64>();
        let pairs = total(&self.faulty) * total(&self.innocent);
        let (mut loss, mut slopes) = (0.0, vec![0.0; scores.len()]);
        for (fault, faulty) in self.faulty.iter().enumerate() {
            for (other, innocent) in (self.faulty.len()..).zip(&self.innocent) {
                let shortfall = (1.0 - scores[fault] + scores[other]).max(0.0);
                let share = faulty.share * innocent.share / pairs;
                loss += share * shortfall * shortfall;
                slopes[fault] -= 2.0 * share * shortfall;
                slopes[other] += 2.0 * share * shortfall;
            }
        }
        (loss, slopes)
    }
}

/// A weight for each feature, drawn toward `prior`, which is all zeros for plain L2.
///
/// A ranking is the same at any scale of its weights and a loss is not, so the prior is first scaled to fit. The result
/// is at the scale where its softmax is a chance.
pub fn fit(examples: &[&Example], prior: &[f64], settings: Settings) -> Vec<f64> {
    let useful = || {
        examples
            .iter()
            .filter(|example| !example.faulty.is_empty() && !example.innocent.is_empty())
    };
    let best_scale = |weights: &[f64], learner| {
        let scored: Vec<Example> = useful()
            .map(|example| example.mapped(|row| vec![dot(row, weights)]))
            .collect();
        minimize(
            &scored,
            &[1.0],
            Settings {
                learner,
                l2: 0.01,
                keep_signs: true,
            },
        )[0]
        .max(MIN_SCALE)
    };
    let scale = best_scale(prior, settings.learner);

    // A feature that spans more than 1 is shrunk to that, lest large units escape the penalty.
    let mut spans = vec![1.0_f64; prior.len()];
    for example in useful() {
        for (feature, span) in spans.iter_mut().enumerate() {
            let values = || example.rows().map(|row| row.values[feature]);
            *span = span.max(values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min));
        }
    }
    let shrunk = |values: &[f64]| {
        values
            .iter()
            .zip(&spans)
            .map(|(value, span)| value / span)
            .collect::<Vec<_>>()
    };
    let examples: Vec<Example> = useful().map(|example| example.mapped(shrunk)).collect();
    let prior: Vec<f64> = prior
        .iter()
        .zip(&spans)
        .map(|(weight, span)| weight * scale * span)
        .collect();
    let weights = shrunk(&minimize(&examples, &prior, settings));
    let scale = if settings.learner == Learner::Softmax {
        1.0
    } else {
        best_scale(&weights, Learner::Softmax)
    };
    weights.iter().map(|weight| weight * scale).collect()
}

/// Spectral projected gradient descent (Birgin, Martínez and Raydan).
fn minimize(examples: &[Example], prior: &[f64], settings: Settings) -> Vec<f64> {
    const MAX_STEPS: usize = 2000;
    /// A step must beat the worst of so many losses before it.
    const MEMORY: usize = 10;
    let bounded = |(weight, prior): (f64, &f64)| match (settings.keep_signs, *prior < 0.0) {
        (false, _) => weight,
        (true, true) => weight.min(0.0),
        (true, false) => weight.max(0.0),
    };
    let moved = |from: &[f64], by: f64, along: &[f64]| -> Vec<f64> {
        from.iter()
            .zip(along)
            .map(|(weight, slope)| weight + by * slope)
            .zip(prior)
            .map(bounded)
            .collect()
    };
    let objective = |weights: &[f64]| {
        let offset = difference(weights, prior);
        let mut loss = settings.l2 * dot(&offset, &offset) / 2.0;
        let mut gradient: Vec<f64> = offset.iter().map(|offset| settings.l2 * offset).collect();
        // Summed in order, so that the number of threads changes nothing.
        let parts: Vec<_> = examples
            .par_iter()
            .map(|example| example.loss(settings.learner, weights))
            .collect();
        for (part, slopes) in parts {
            loss += part;
            add(&mut gradient, 1.0, &slopes);
        }
        (loss, gradient)
    };
    let mut weights = moved(prior, 0.0, prior);
    let (loss, mut gradient) = objective(&weights);
    let (mut losses, mut length) = (vec![loss], 0.01);
    for _ in 0..MAX_STEPS {
        if difference(&moved(&weights, -1.0, &gradient), &weights)
            .iter()
            .all(|change| change.abs() < 1e-4)
        {
            break;
        }
        let direction = difference(&moved(&weights, -length, &gradient), &weights);
        let bar = losses
            .iter()
            .rev()
            .take(MEMORY)
            .copied()
            .fold(f64::MIN, f64::max);
        let accepted = (0..30)
            .map(|halvings| 0.5_f64.powi(halvings))
            .find_map(|part| {
                let next = moved(&weights, part, &direction);
                let (loss, slopes) = objective(&next);
                (loss <= bar + 1e-4 * part * dot(&gradient, &direction))
                    .then_some((next, loss, slopes))
            });
        let Some((next, loss, slopes)) = accepted else {
            break;
        };
        let step = difference(&next, &weights);
        let curvature = dot(&step, &difference(&slopes, &gradient));
        length = if curvature > 0.0 {
            (dot(&step, &step) / curvature).clamp(1e-9, 1e3)
        } else {
            1.0
        };
        (weights, gradient) = (next, slopes);
        losses.push(loss);
    }
    weights
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn add(sums: &mut [f64], times: f64, values: &[f64]) {
    sums.iter_mut()
        .zip(values)
        .for_each(|(sum, value)| *sum += times * value);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LEARNERS: [Learner; 2] = [Learner::Softmax, Learner::Pairwise];

    /// The first feature marks the fault, the second marks an innocent line, and the third says nothing.
    fn fitted(unit: f64, prior: &[f64], settings: Settings) -> Vec<f64> {
        let rows = [
            ([unit, 0.0, 1.0], true),
            ([0.0, 1.0, 1.0], false),
            ([0.0, 0.0, 1.0], false),
        ];
        let example = Example::new(rows.map(|(values, faulty)| (values.to_vec(), 1.0, faulty)));
        fit(&[&example, &example, &Example::default()], prior, settings)
    }

    #[test]
    fn weights_take_the_sign_of_the_evidence_unless_they_must_keep_their_own() {
        for learner in LEARNERS {
            let settings = Settings {
                learner,
                l2: 1.0,
                keep_signs: false,
            };
            let free = fitted(1.0, &[0.0; 3], settings);
            assert!(
                free[0] > 0.3 && free[1] < -0.05 && free[2].abs() < 1e-9,
                "{free:?}"
            );
            let bound = fitted(
                1.0,
                &[0.0; 3],
                Settings {
                    keep_signs: true,
                    ..settings
                },
            );
            assert!(bound[0] > 0.3 && bound[1] == 0.0, "{bound:?}");
            assert_eq!(
                fitted(
                    1.0,
                    &[-1.0, 0.0, 0.0],
                    Settings {
                        keep_signs: true,
                        ..settings
                    }
                )[0],
                0.0
            );
        }
    }

    #[test]
    fn a_features_unit_does_not_matter() {
        let settings = Settings {
            learner: Learner::Softmax,
            l2: 1.0,
            keep_signs: false,
        };
        assert!(
            (fitted(1000.0, &[0.0; 3], settings)[0] * 1000.0 - fitted(1.0, &[0.0; 3], settings)[0])
                .abs()
                < 1e-6
        );
    }

    #[test]
    fn a_strong_penalty_keeps_the_priors_proportions() {
        let weights = fitted(
            1.0,
            &[1.0, 0.5, 0.25],
            Settings {
                learner: Learner::Softmax,
                l2: 1e4,
                keep_signs: false,
            },
        );
        assert!(
            (weights[1] / weights[0] - 0.5).abs() < 1e-3
                && (weights[2] / weights[0] - 0.25).abs() < 1e-3
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_small_step_improves_on_the_fit(
            rows in prop::collection::vec(prop::collection::vec(0.0..1.0, 3), 3..12),
            learner in prop::sample::select(&LEARNERS),
            keep_signs: bool,
            step in prop::collection::vec(-0.02..0.02, 3),
        ) {
            let example = Example::new(rows.into_iter().enumerate().map(|(at, values)| (values, 1.0 + at as f64, at < 2)));
            let weights = minimize(std::slice::from_ref(&example), &[0.0; 3], Settings { learner, l2: 0.5, keep_signs });
            let other: Vec<f64> = difference(&weights, &step).iter().map(|w| if keep_signs { w.max(0.0) } else { *w }).collect();
            let cost = |weights: &[f64]| example.loss(learner, weights).0 + dot(weights, weights) / 4.0;
            prop_assert!(cost(&weights) <= cost(&other) + 1e-5);
        }
    }
}
