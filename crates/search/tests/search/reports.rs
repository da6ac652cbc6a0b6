use faultloc_search::{Report, ReportError};
use proptest::prelude::*;

const PLAIN: &str = "Totals are wrong\nThe cart adds tax twice.";

fn parts(text: &str) -> (String, Vec<String>) {
    let report = Report::parse(text).unwrap();
    (
        report.title,
        report
            .text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(str::to_owned)
            .collect(),
    )
}

#[test]
fn every_form_of_an_issue_reads_like_its_plain_text() {
    let forms = [
        "\u{feff}Totals are wrong\r\n\r\nThe cart adds tax twice.\r\n",
        "\nTotals are wrong\rThe cart adds tax twice.",
        "\x1b[1mTotals are wrong\x1b[0m\nThe cart adds \x1b[31mtax\x1b[0m twice.",
        r#"{"author":{"login":"x"},"body":"The cart adds tax twice.","title":"Totals are wrong"}"#,
        r#"[{"title":"Totals are wrong","body":null,"comments":[{"body":"The cart adds tax twice."}]}]"#,
        "title:\tTotals are wrong\nstate:\tOPEN\nlabels:\tbug\n--\nThe cart adds tax twice.",
        "<!-- Thanks!\nSearch the tracker first. -->\n### Describe the bug\nTotals are wrong\n- [x] I searched the tracker\n\
         **Steps to reproduce**\nThe cart adds tax twice.\n## Additional context\n_No response_\nnumpy: 1.21.0\n",
    ];
    for form in forms {
        assert_eq!(parts(form), parts(PLAIN), "{form:?}");
    }
}

#[test]
fn what_only_looks_like_boilerplate_is_kept() {
    for text in [
        "Bug\n```\n<!-- a comment in a sample -->\n```",
        "Bug\n<!-- never closed",
        "## Rounding",
        r#"{"level":"panic"}"#,
    ] {
        assert_eq!(Report::parse(text).unwrap().text, text);
    }
}

#[test]
fn a_title_that_looks_like_a_version_line_is_kept() {
    assert_eq!(
        Report::parse("Cannot parse 1.2.3\n").unwrap().title,
        "Cannot parse 1.2.3"
    );
}

#[test]
fn a_bare_trace_has_its_error_for_a_title() {
    let report = Report::parse(
        "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 'tax'",
    );
    assert_eq!(report.unwrap().title, "KeyError: 'tax'");
}

#[test]
fn a_report_with_nothing_of_its_own_is_empty() {
    for text in [
        "",
        " \n\n",
        "### Expected behavior\n<!-- Tell us. -->\n",
        r#"{"title":"","body":""}"#,
        "[]",
    ] {
        assert!(
            matches!(Report::parse(text), Err(ReportError::Empty)),
            "{text:?}"
        );
    }
}

#[test]
fn a_list_of_issues_is_refused() {
    assert!(matches!(
        Report::parse(r#"[{"title":"a"},{"title":"b"}]"#),
        Err(ReportError::SeveralIssues(2))
    ));
}

/// Lines that no template writes.
const OWN: &str = "((cart|Tax_rate|größe|名前|add\\(\\))[ ,.]{1,2}){1,5}";
const STOCK: [&str; 6] = [
    "### Steps to reproduce",
    "**Expected behavior**",
    "<!-- Say\nmore -->",
    "- [ ] I searched",
    "numpy==1.2.3",
    "",
];
const ANY: &str = r#"(<!--|-->|```|title:\t|\n--\n|\{"body":|"|\}|\[|\]|\x1b\[|1\.2\.3|- \[x\]|[#*_:é \r\n]|I |File "a\.py", line 2){0,30}"#;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn what_the_author_wrote_survives_any_wrapping(
        lines in prop::collection::vec((OWN, prop::sample::select(&STOCK)), 1..6),
        ending in "\n|\r\n|\r",
        colour in "|\x1b\\[3[0-7]m",
        as_json: bool,
    ) {
        let text: String = lines.iter().map(|(own, stock)| format!("{colour}{own}\n{stock}\n")).collect();
        let text = text.replace('\n', &ending);
        let text = if as_json { serde_json::json!({"body": text}).to_string() } else { text };
        let own: Vec<String> = lines.into_iter().map(|(own, _)| own).collect();
        prop_assert_eq!(parts(&text), (own[0].trim().to_owned(), own));
    }

    #[test]
    fn any_text_gives_a_report_with_a_title_or_is_refused(text in ANY) {
        if let Ok(report) = Report::parse(&text) {
            prop_assert!(!report.title.is_empty() && !report.text.contains(['\r', '\x1b']));
        }
    }
}
