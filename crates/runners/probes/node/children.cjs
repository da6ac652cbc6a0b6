// Sees to it that the probe reaches a test's child processes, also those that are given an environment of their own.
"use strict";

const childProcess = require("child_process");
const { syncBuiltinESMExports } = require("module");
const { join } = require("path");
const job = require("./job.cjs");
const { BUILD, JOB, OWNER, RUNNER } = require("./variables.cjs");

const PRELOAD = join(__dirname, "preload.cjs");
// Under Jest, `process` in a test is a copy. This one is the real one.
const { env } = process;
let owner = "";

/**
 * From now on, whatever this process starts works for its tests.
 * @param {string} word
 */
function belongTo(word) {
  env[OWNER] = word;
  delete env[RUNNER];
  if (!owner && job.config.mode !== "verdicts") intercept();
  owner = word;
}

/** @param {NodeJS.ProcessEnv} given */
function withProbe(given) {
  const variables = { ...given, [JOB]: job.folder, [BUILD]: job.launch.variables[BUILD], [OWNER]: owner };
  delete variables[RUNNER];
  const options = given.NODE_OPTIONS ?? "";
  if (!options.includes(PRELOAD)) variables.NODE_OPTIONS = `--require ${JSON.stringify(PRELOAD)} ${options}`;
  return variables;
}

function intercept() {
  // Every way to start a process without waiting for it ends here.
  const { spawn } = childProcess.ChildProcess.prototype;
  childProcess.ChildProcess.prototype.spawn = function (options) {
    const settings = (options?.envPairs ?? []).map((pair) => pair.split(/=(.*)/s, 2));
    const envPairs = Object.entries(withProbe(Object.fromEntries(settings))).map((setting) => setting.join("="));
    return spawn.call(this, { ...options, envPairs });
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const original = childProcess[name];
    const adapt = (argument) => (argument?.env ? { ...argument, env: withProbe(argument.env) } : argument);
    childProcess[name] = (...given) => original(...given.map(adapt));
  }
  syncBuiltinESMExports();
}

module.exports = { belongTo };
