//! `faultloc lab formulas`

use faultloc_core::features::{MEANINGS, NAMES};
use faultloc_core::formula::catalogue::ENTRIES;
use serde_json::json;

use super::output::{self, row};
use super::terms::family;
use crate::options::{Common, Format};
use crate::outcome::Status;
use crate::terminal;

pub fn run(common: &Common) -> anyhow::Result<Status> {
    common.offer(&[Format::Csv])?;
    let status = Status::Done("listed");
    let mut formulas = vec![row(["name", "other names", "source", "expression"])];
    formulas.extend(ENTRIES.iter().map(|entry| {
        row([
            entry.name,
            &entry.other_names.join(" "),
            entry.source,
            entry.expression,
        ])
    }));
    let features = (0..NAMES.len()).map(|at| [NAMES[at], family(at), MEANINGS[at]]);
    match common.format {
        Format::Json => {
            let features =
                features.map(|[name, family, meaning]| json!({"name": name, "family": family, "meaning": meaning}));
            output::emit_json(
                common,
                status,
                json!({"formulas": ENTRIES, "features": Vec::from_iter(features)}),
            )?;
        }
        Format::Csv => output::emit_csv(common, &formulas)?,
        _ => {
            let features: Vec<_> = [["feature", "family", "meaning"]]
                .into_iter()
                .chain(features)
                .map(row)
                .collect();
            terminal::emit(
                common,
                &(output::table(&formulas, 4) + "\n" + &output::table(&features, 3)),
            )?;
        }
    }
    Ok(status)
}
