//! The named formulas.

use super::parse;
use super::tree::Tree;

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Entry {
    pub name: &'static str,
    pub other_names: &'static [&'static str],
    pub expression: &'static str,
    /// Where this form of it is printed, which need not be where it was first proposed.
    pub source: &'static str,
}

impl Entry {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.name).chain(self.other_names.iter().copied())
    }
}

/// The proper name and the tree of the formula that `name` stands for, whatever its letter case, `-` and `_`.
pub(super) fn find(name: &str) -> Option<(String, Tree)> {
    // A sign at either end belongs to an expression.
    if name.starts_with('-') || name.ends_with('-') {
        return None;
    }
    let key = name.replace(['-', '_'], "").to_ascii_lowercase();
    let (name, expression) = match ENTRIES
        .iter()
        .find(|entry| entry.names().any(|n| n.eq_ignore_ascii_case(&key)))
    {
        Some(entry) => (entry.name.to_owned(), entry.expression.to_owned()),
        None => {
            let digits = key
                .strip_prefix("dstar")
                .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
            let power: u8 = digits.parse().ok()?;
            (format!("DStar{power}"), format!("ef^{power} / (ep + nf)"))
        }
    };
    Some((
        name,
        parse::expression(&expression, &[]).expect("the catalogue's expressions parse"),
    ))
}

const fn entry(
    name: &'static str,
    other_names: &'static [&'static str],
    expression: &'static str,
    source: &'static str,
) -> Entry {
    Entry {
        name,
        other_names,
        expression,
        source,
    }
}

const YOO: &str = "Yoo, SSBSE 2012";
const XIE: &str = "Xie et al., SSBSE 2013";
const SOHN: &str = "Sohn and Yoo, FLUCCS (journal version)";
const LI: &str = "Li and Zhang, OOPSLA 2017";
const PEARSON: &str = "Pearson et al., UW-CSE-16-08-03";
const TOOLS: &str = "public implementations";
const ONE_TOOL: &str = "one public implementation";
const UNCONFIRMED: &str = "unconfirmed: implementations differ";

#[rustfmt::skip]
pub const ENTRIES: &[Entry] = &[
    entry("Tarantula", &[], "(ef/F) / (ef/F + ep/P)", YOO),
    entry("Ochiai", &[], "ef / sqrt(F * (ef + ep))", YOO),
    entry("Ochiai2", &[], "ef*np / sqrt((ef+ep) * (nf+np) * F * P)", SOHN),
    entry("Op1", &["Naish1", "ER1a"], "-1 if nf > 0 else np", YOO),
    entry("Op2", &["Naish2", "ER1b"], "ef - ep/(P + 1)", YOO),
    entry("DStar2", &["DStar", "D*"], "ef^2 / (ep + nf)", LI),
    entry("Barinel", &[], "1 - ep/(ep + ef) if ef > 0 else 0", PEARSON),
    entry("Qe", &["SBI"], "ef / (ef + ep)", LI),
    entry("Jaccard", &[], "ef / (ef + nf + ep)", YOO),
    entry("Anderberg", &[], "ef / (ef + 2*(nf + ep))", SOHN),
    entry("SorensenDice", &[], "2*ef / (2*ef + nf + ep)", SOHN),
    entry("Dice", &[], "2*ef / (ef + nf + ep)", SOHN),
    entry("Goodman", &[], "(2*ef - nf - ep) / (2*ef + nf + ep)", SOHN),
    entry("Kulczynski1", &[], "ef / (nf + ep)", SOHN),
    entry("Kulczynski2", &[], "(ef/F + ef/(ef + ep)) / 2", SOHN),
    entry("Wong1", &["ER5a"], "ef", YOO),
    entry("RussellRao", &["ER5b"], "ef / (F + P)", XIE),
    entry("Binary", &["ER5c"], "0 if nf > 0 else 1", XIE),
    entry("Wong2", &[], "ef - ep", YOO),
    entry("Wong3", &[], "ef - (ep if ep <= 2 else 2 + 0.1*(ep-2) if ep <= 10 else 2.8 + 0.001*(ep-10))", YOO),
    entry("Hamann", &[], "(ef + np - nf - ep) / (F + P)", SOHN),
    entry("SimpleMatching", &[], "(ef + np) / (F + P)", SOHN),
    entry("Sokal", &[], "2*(ef + np) / (2*(ef + np) + nf + ep)", SOHN),
    entry("RogersTanimoto", &[], "(ef + np) / (ef + np + 2*(nf + ep))", SOHN),
    entry("Hamming", &[], "ef + np", SOHN),
    entry("Euclid", &[], "sqrt(ef + np)", SOHN),
    entry("M1", &[], "(ef + np) / (nf + ep)", SOHN),
    entry("M2", &[], "ef / (ef + np + 2*(nf + ep))", SOHN),
    entry("AMPLE", &[], "abs(ef/F - ep/P)", YOO),
    entry("AMPLE2", &[], "ef/F - ep/P", ONE_TOOL),
    entry("Zoltar", &[], "ef / (ef + nf + ep + 10000*nf*ep/ef)", SOHN),
    entry("Overlap", &[], "ef / min(ef, nf, ep)", LI),
    entry("CBIInc", &[], "ef/(ef + ep) - F/(F + P)", ONE_TOOL),
    entry("Scott", &[], "(4*ef*np - 4*nf*ep - (nf-ep)^2) / ((2*ef+nf+ep) * (2*np+nf+ep))", TOOLS),
    entry("Rogot1", &[], "(ef/(2*ef+nf+ep) + np/(2*np+nf+ep)) / 2", TOOLS),
    entry("Cohen", &[], "(2*ef*np - 2*nf*ep) / ((ef+ep)*P + F*(nf+np))", TOOLS),
    entry("ArithmeticMean", &[], "(2*ef*np - 2*nf*ep) / ((ef+ep)*(nf+np) + F*P)", TOOLS),
    entry("Fleiss", &[], "(4*ef*np - 4*nf*ep - (nf-ep)^2) / ((2*ef+nf+ep) + (2*np+nf+ep))", UNCONFIRMED),
    entry("GP01", &[], "ef * (np + ef*(1 + sqrt(ef)))", YOO),
    entry("GP02", &[], "2*(ef + sqrt(np)) + sqrt(ep)", YOO),
    entry("GP03", &[], "sqrt(abs(ef^2 - sqrt(ep)))", YOO),
    entry("GP04", &[], "psqrt(pdiv(np, ep - np) - ef)", YOO),
    entry("GP05", &[], "pdiv((ef + np)*sqrt(ef), (ef + ep) * (np*nf + sqrt(ep)) * (ep + np) * psqrt(ep - np))", YOO),
    entry("GP06", &[], "ef * np", YOO),
    entry("GP07", &[], "2*ef*(1 + ef + pdiv(1, 2*np)) + (1 + sqrt(2))*sqrt(np)", YOO),
    entry("GP08", &[], "ef^2 * (2*ep + 2*ef + 3*np)", YOO),
    entry("GP09", &[], "pdiv(ef*sqrt(np), np + np) + np + ef + ef^3", YOO),
    entry("GP10", &[], "psqrt(ef - pdiv(1, np))", YOO),
    entry("GP11", &[], "ef^2 * (ef^2 + sqrt(np))", YOO),
    entry("GP12", &[], "sqrt(ep + ef + np - sqrt(ep))", YOO),
    entry("GP13", &[], "ef * (1 + pdiv(1, 2*ep + ef))", YOO),
    entry("GP14", &[], "ef + sqrt(np)", YOO),
    entry("GP15", &[], "ef + sqrt(nf + sqrt(np))", YOO),
    entry("GP16", &[], "sqrt(ef^1.5 + np)", YOO),
    entry("GP17", &[], "pdiv(2*ef + nf, ef - np) + pdiv(np, sqrt(ef)) - ef - ef^2", YOO),
    entry("GP18", &[], "ef^3 + 2*np", YOO),
    entry("GP19", &[], "ef * sqrt(abs(ep - ef + nf - np))", YOO),
    entry("GP20", &[], "2*(ef + pdiv(np, ep + np))", YOO),
    entry("GP21", &[], "sqrt(ef + sqrt(ef + np))", YOO),
    entry("GP22", &[], "ef^2 + ef + sqrt(np)", YOO),
    entry("GP23", &[], "sqrt(ef) * (ef^2 + pdiv(np, ef) + sqrt(np) + nf + np)", YOO),
    entry("GP24", &[], "ef + sqrt(np)", YOO),
    entry("GP25", &[], "ef^2 + sqrt(np) + pdiv(sqrt(ef), psqrt(ep - np)) + pdiv(np, ef - np)", YOO),
    entry("GP26", &[], "2*ef^2 + sqrt(np)", YOO),
    entry("GP27", &[], "pdiv(np * psqrt(np*nf - ef), ef + np*nf)", YOO),
    entry("GP28", &[], "ef * (ef + sqrt(np) + 1)", YOO),
    entry("GP29", &[], "ef*(2*ef^2 + ef + np) + pdiv((ef - np)*sqrt(np*ef), ep - np)", YOO),
    entry("GP30", &[], "psqrt(ef - pdiv(nf - np, ef + nf))", YOO),
];
