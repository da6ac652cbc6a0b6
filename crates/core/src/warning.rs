//! Something that the user should know about a result.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub text: String,
}

impl Warning {
    pub fn new(kind: WarningKind, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
        }
    }
}

/// What a warning is about. Programs read these names, in kebab case, so they are stable.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(from = "String", into = "String")]
pub enum WarningKind {
    BudgetSpent,
    BuiltCodeRanked,
    CoverageLost,
    DoctestsLeftOut,
    EvidenceAbsent,
    EvidenceMissing,
    FailureTolerated,
    FaultNotRanked,
    FlakyTest,
    GoodVersionUnused,
    InputEdited,
    NoFunctions,
    NotARegression,
    NotRepeated,
    NotSaved,
    NothingGenerated,
    OptionsOverridden,
    OrderDependentTest,
    PlanUnfinished,
    ProbeInterference,
    ReportUnmatched,
    ShallowHistory,
    ShardCutShort,
    SlowHistory,
    StaleInstall,
    TestTimedOut,
    TestsLeftOut,
    TestsSetAside,
    ThreadOutlivesTest,
    Timeouts,
    TracesGuessed,
    TracesUnmatched,
    UnknownTest,
    UnmeasuredCode,
    UnparsedFile,
    UnreadableFile,
    UnreadableRun,
    /// A kind that another version of faultloc stored.
    #[strum(default)]
    Other(String),
}

impl From<String> for WarningKind {
    fn from(name: String) -> Self {
        Self::from(name.as_str())
    }
}

impl From<WarningKind> for String {
    fn from(kind: WarningKind) -> Self {
        kind.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_and_unknown_kinds_keep_their_names() {
        for (kind, json) in [
            (WarningKind::NotARegression, r#""not-a-regression""#),
            (WarningKind::Other("newer".into()), r#""newer""#),
        ] {
            assert_eq!(serde_json::to_string(&kind).unwrap(), json);
            assert_eq!(serde_json::from_str::<WarningKind>(json).unwrap(), kind);
        }
    }
}
