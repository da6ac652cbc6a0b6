//! Makes a build: the texts that the preload serves, and the output of the command's compilers.

use faultloc_core::runner::{Capabilities, Result};
use faultloc_core::{FileId, Program};
use faultloc_harness::{Backend, Build, BuildRequest, Emitter, ProbeCalls, Purpose, Selection};

use super::build::NodeBuild;
use super::findings::Findings;
use super::probe::Probe;
use super::{CAPABILITIES, compilers};

/// Rewritten code must also run where there is no probe: a function may be turned into text and sent elsewhere.
/// The calls use only syntax that the oldest transpilers know.
const IS_PRESENT: &str = r#"typeof mockFaultloc!=="undefined""#;
/// Probes hide from TypeScript what a condition says of a type.
const UNCHECKED: &str = "// @ts-nocheck\n";

#[derive(Default)]
pub struct NodeBackend {
    /// It is installed by the first build.
    probe: Option<Probe>,
    findings: Findings,
}

impl Backend for NodeBackend {
    fn name(&self) -> &'static str {
        self.findings.lock().framework.unwrap_or("Node")
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn emitter(&self, program: &Program, file: FileId) -> Option<Emitter> {
        let path = &program.file(file).path;
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_declaration = [".d.ts", ".d.mts", ".d.cts"]
            .iter()
            .any(|end| name.ends_with(end));
        if is_declaration || name.contains(".config.") {
            return None;
        }
        let is_typescript = name.ends_with("ts") || name.ends_with("tsx");
        Some(Emitter::Braces(ProbeCalls {
            hit: format!("{IS_PRESENT}&&mockFaultloc.hit($)"),
            is_chosen: format!("({IS_PRESENT}&&mockFaultloc.isChosen($))"),
            before_condition: format!(
                "({IS_PRESENT}?mockFaultloc.condition:function(s,o){{return o}})($,!!("
            ),
            after_condition: "))".to_owned(),
            prologue: if is_typescript { UNCHECKED } else { "" }.to_owned(),
            ..ProbeCalls::default()
        }))
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        let probe = match &self.probe {
            Some(probe) => probe,
            None => self.probe.insert(Probe::install(request)?),
        };
        let is_command = matches!(request.selection, Selection::All | Selection::Named(_));
        let workspace = if is_command && request.purpose == Purpose::Plain {
            request.workspaces.fresh()?
        } else {
            request.workspace_with_version()?
        };
        let attachment = probe.attach(request, &workspace)?;
        if !is_command {
            let steps = self.findings.lock().needed_steps();
            compilers::run(&steps, request, &attachment)?;
        }
        Ok(Box::new(NodeBuild {
            workspace,
            attachment,
            invocation: request.invocation.clone(),
            is_survey: request.purpose == Purpose::Survey,
            findings: self.findings.clone(),
        }))
    }
}
