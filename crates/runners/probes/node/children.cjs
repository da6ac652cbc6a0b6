// Sees to it that the probe reaches child processes, also those that are given an environment of their own.
"use strict";

const childProcess = require("child_process");
const { syncBuiltinESMExports } = require("module");
const { join } = require("path");
const job = require("./job.cjs");
const { BUILD, JOB, OWNER, RUNNER } = require("./variables.cjs");

const PRELOAD = join(__dirname, "preload.cjs");
/** Holds the `node` that adds the preload, for a shell script that overwrites NODE_OPTIONS. */
const STAND_INS = join(__dirname, "../bin");
// Under Jest, `process` in a test is a copy. This one is the real one.
const { env } = process;
/** The writer whose tests the children work for. A step has none. */
let owner = "";
let isIntercepting = false;

/**
 * From now on, whatever this process starts works for its tests.
 * @param {string} word
 */
function belongTo(word) {
  env[OWNER] = word;
  delete env[RUNNER];
  owner = word;
  intercept();
}

/** @param {NodeJS.ProcessEnv} given */
function withProbe(given) {
  if (owner && job.config.mode === "verdicts") return given;
  const variables = { ...given, [JOB]: job.folder, [BUILD]: job.launch.variables[BUILD] };
  const options = given.NODE_OPTIONS ?? "";
  if (!options.includes(PRELOAD)) variables.NODE_OPTIONS = `--require ${JSON.stringify(PRELOAD)} ${options}`;
  if (owner) {
    variables[OWNER] = owner;
    delete variables[RUNNER];
  } else if (given.PATH && !given.PATH.startsWith(STAND_INS)) {
    // The stand-in takes itself off the path, and Yarn puts a `node` of its own first.
    variables.PATH = `${STAND_INS}:${given.PATH}`;
  }
  return variables;
}

function intercept() {
  if (isIntercepting) return;
  isIntercepting = true;
  // Every way to start a process without waiting for it ends here.
  const { spawn } = childProcess.ChildProcess.prototype;
  childProcess.ChildProcess.prototype.spawn = function (options) {
    if (!Array.isArray(options?.envPairs)) return spawn.call(this, options);
    const settings = options.envPairs.map((pair) => pair.split(/=(.*)/s, 2));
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

module.exports = { belongTo, intercept };
