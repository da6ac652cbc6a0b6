//! Bugs found against entries read, as SVG.

use std::fmt::Write;

/// Okabe and Ito's colours, which readers with colour blindness can tell apart.
const COLOURS: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];
const DASHES: [&str; 4] = ["none", "7 3", "2 3", "9 3 2 3"];
const LEFT: f64 = 64.0;
const TOP: f64 = 44.0;
const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 340.0;

/// A curve for each ranker's name and its rank for each bug. `entries` says what is ranked, such as `lines`.
pub fn svg(title: &str, entries: &str, curves: &[(&str, Vec<f64>)]) -> String {
    let ranks = curves
        .iter()
        .flat_map(|(_, ranks)| ranks)
        .filter(|rank| rank.is_finite());
    let decades = ranks
        .fold(10.0, |most, &rank| rank.max(most))
        .log10()
        .ceil();
    let x = |rank: f64| LEFT + WIDTH * rank.log10() / decades;
    let y = |share: f64| TOP + HEIGHT * (1.0 - share);
    let (right, bottom) = (LEFT + WIDTH, TOP + HEIGHT);
    let (width, height) = (
        right + 280.0,
        (bottom + 56.0).max(TOP + 18.0 * (curves.len() + 1) as f64),
    );

    let mut out = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    text(&mut out, (LEFT, 24.0), "start", title);
    text(
        &mut out,
        (LEFT + WIDTH / 2.0, bottom + 42.0),
        "middle",
        &format!("{entries} read"),
    );
    _ = writeln!(
        out,
        "<text transform='translate(18 {}) rotate(-90)' text-anchor='middle'>bugs found</text>",
        y(0.5)
    );
    for percent in (0..=100).step_by(20) {
        let level = y(f64::from(percent) / 100.0);
        _ = writeln!(out, "<path d='M{LEFT} {level:.1}H{right}' stroke='#ddd'/>");
        text(
            &mut out,
            (LEFT - 6.0, level + 4.0),
            "end",
            &format!("{percent}%"),
        );
    }
    let ticks =
        (0..=decades as i32).flat_map(|decade| [1.0, 3.0].map(|digit| digit * 10_f64.powi(decade)));
    for rank in ticks.take(2 * decades as usize + 1) {
        _ = writeln!(
            out,
            "<path d='M{:.1} {TOP}V{bottom}' stroke='#ddd'/>",
            x(rank)
        );
        text(
            &mut out,
            (x(rank), bottom + 18.0),
            "middle",
            &rank.to_string(),
        );
    }
    for (at, (name, ranks)) in curves.iter().enumerate() {
        let mut found: Vec<f64> = ranks
            .iter()
            .copied()
            .filter(|rank| rank.is_finite())
            .collect();
        found.sort_unstable_by(f64::total_cmp);
        let mut path = format!("M{LEFT} {bottom}");
        for (before, &rank) in found.iter().enumerate() {
            _ = write!(
                path,
                "H{:.1}V{:.1}",
                x(rank),
                y((before + 1) as f64 / ranks.len() as f64)
            );
        }
        let (colour, dashes) = (
            COLOURS[at % COLOURS.len()],
            DASHES[at / COLOURS.len() % DASHES.len()],
        );
        let key = TOP + 8.0 + 18.0 * at as f64;
        _ = writeln!(
            out,
            "<path d='{path}H{right}M{} {key}h24' fill='none' stroke='{colour}' stroke-width='2' stroke-dasharray='{dashes}'/>",
            right + 16.0
        );
        let cut = name
            .char_indices()
            .nth(32)
            .map(|(end, _)| format!("{}…", &name[..end]));
        text(
            &mut out,
            (right + 46.0, key + 4.0),
            "start",
            cut.as_deref().unwrap_or(name),
        );
    }
    out + "</svg>\n"
}

fn text(out: &mut String, (x, y): (f64, f64), anchor: &str, words: &str) {
    let words = words
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(char::is_control, " ");
    _ = writeln!(
        out,
        "<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{words}</text>"
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_steps_up_at_each_rank_and_its_name_stays_text() {
        let svg = svg(
            "t",
            "lines",
            &[("ef < 1 & </text>", vec![10.0, f64::INFINITY, 1.0, 100.0])],
        );
        assert!(
            svg.contains("M64 384H64.0V299.0H324.0V214.0H584.0V129.0H584"),
            "{svg}"
        );
        assert!(svg.contains(">ef &lt; 1 &amp; &lt;/text&gt;</text>"));
    }
}
