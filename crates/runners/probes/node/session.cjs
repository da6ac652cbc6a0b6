// The part that this process plays in the command, and what changes in it once it runs tests or their code.
"use strict";

const { syncBuiltinESMExports } = require("module");
const vm = require("vm");
const children = require("./children.cjs");
const { reportCrashes } = require("./failures.cjs");
const job = require("./job.cjs");
const recorder = require("./recorder.cjs");
const sources = require("./sources.cjs");
const steps = require("./steps.cjs");
const { OWNER, REBUILDING, RUNNER } = require("./variables.cjs");

/**
 * Declares what rewritten code calls. It is no property of the global object, so it is quick to reach in a context
 * and no test finds it there. Jest lets the factory of a mock use only outer names that start with `mock`.
 */
const DECLARATION = "let mockFaultloc; (probe) => { mockFaultloc = probe; }";

/** @type {"step" | "runner" | "worker" | "child"} */
let role = "step";
/** The word of the runner whose tests this process runs or may run. */
let runner = process.env[RUNNER];

/**
 * Makes this process a runner, unless another runner or its tests have started it. Says whether it is one.
 * @param {string} framework
 */
function becomeRunner(framework) {
  if (role !== "step") return role === "runner";
  if (process.env[REBUILDING]) steps.endRebuilding();
  role = "runner";
  runner = job.word;
  steps.testsBegin();
  job.sayLaunch(job.launch, { framework });
  Object.assign(process.env, { [OWNER]: job.word, [RUNNER]: job.word });
  recorder.ownScopes();
  activate();
  return true;
}

/** Call this as a file of tests is about to run. Says whether its tests are the command's, and not some test's own. */
function becomeWorker() {
  if (role === "child" && runner) {
    role = "worker";
    job.say(0, "process", process.pid, "worker", runner);
    recorder.ownScopes();
  }
  if (role !== "runner" && role !== "worker") return false;
  children.belongTo(job.word);
  return true;
}

function becomeChild() {
  role = "child";
  if (steps.isChecker()) return;
  job.say(0, "process", process.pid, "child", process.env[OWNER]);
  activate();
}

function activate() {
  vm.runInThisContext(DECLARATION)(recorder.probe);
  const { createContext } = vm;
  vm.createContext = (...options) => {
    const isNew = typeof options[0] !== "object" || options[0] === null || !vm.isContext(options[0]);
    const context = createContext(...options);
    if (isNew) vm.runInContext(DECLARATION, context)(recorder.probe);
    return context;
  };
  reportCrashes();
  sources.substitute();
  syncBuiltinESMExports();
}

module.exports = {
  becomeChild,
  becomeRunner,
  becomeWorker,
  isRunner: () => role === "runner",
  runner: () => String(runner),
};
