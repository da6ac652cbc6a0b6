// Finds the steps of the command that compile the project, and has them compile the text with probes too.
//
// Every step runs on the user's own text first, so that its verdict is the one that they would get. A step that has
// written JavaScript is a compiler. It then runs once more, with the probes on disk, where a native program finds them.
"use strict";

const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const { filesIn } = require("./built.cjs");
const { afterExit } = require("./hooks.cjs");
const job = require("./job.cjs");
const { compileWithProbes, scriptsWrittenSince } = require("./rebuild.cjs");
const { OWNER, REBUILDING, STEPS } = require("./variables.cjs");

const LINTERS = /[\\/]node_modules[\\/](eslint|prettier|tsd|xo|standard|oxlint|@biomejs)[\\/]/;
const OTHER_FRAMEWORKS = /[\\/]node_modules[\\/](ava|tap|tape|jasmine|uvu|karma|qunit)[\\/]/;
/** Holds a record of each step, which its descendants read and add to. */
const records = path.join(job.folder, "steps");
const ancestors = process.env[STEPS]?.split(" ") ?? [];
const isMeasured = job.config.mode !== "verdicts" && !job.replay && !process.env[REBUILDING];

/**
 * @typedef {object} Step
 * @property {typeof job.launch} launch
 * @property {number} since From when on files may be its own, by the clock.
 * @property {boolean} isOver Tests have begun inside it, so what it writes from now on is none of their input.
 */

/** Follows this process, which is a step unless it turns out to be a runner. */
function watch() {
  const other = OTHER_FRAMEWORKS.exec(job.entry);
  if (other) job.note("other-framework", other[1]);
  // A whole script may be run again, and its checks must not stop it before it compiles.
  if (process.env[REBUILDING] && isChecker()) process.exit(0);
  if (!isMeasured || !require("worker_threads").isMainThread) return;
  fs.mkdirSync(records, { recursive: true });
  save(job.word, { launch: job.launch, since: Date.now(), isOver: false });
  process.env[STEPS] = [...ancestors, job.word].join(" ");
  afterExit((code) => {
    if (code !== 0 || !fs.existsSync(records)) return;
    const step = load(job.word);
    if (step.isOver) return;
    if (scriptsWrittenSince(step.since).size === 0 && !mayBeUpToDate()) return;
    exclusively(() => {
      rebuild(job.word, step);
      // The times of files are finer than this clock, and what has just been put back is no new output.
      for (const word of ancestors) save(word, { ...load(word), since: Date.now() + 1 });
    });
  });
}

/** A native compiler has no preload. If one has run in the script that has led here, that script is the step. */
function testsBegin() {
  if (!isMeasured || !fs.existsSync(records)) return;
  exclusively(() => {
    const open = ancestors.map((word) => ({ word, step: load(word) })).filter(({ step }) => !step.isOver);
    const written = open.length > 0 ? scriptsWrittenSince(open[0].step.since) : new Map();
    const earliest = [...written.values()].reduce((a, b) => Math.min(a, b), Infinity);
    const writer = open.filter(({ step }) => step.since <= earliest).pop();
    if (written.size > 0 && writer) rebuild(writer.word, writer.step);
    for (const { word, step } of open) save(word, { ...step, isOver: true });
    save(job.word, { launch: job.launch, since: 0, isOver: true });
  });
}

/** Ends a script that is run again only for what it builds, by failing as its tests would begin. */
function endRebuilding() {
  fs.writeFileSync(path.join(job.folder, "reached-tests"), "");
  process.exit(1);
}

/** An incremental `tsc` writes nothing if the user has just built. */
function mayBeUpToDate() {
  if (!isTsc() || job.launch.words.includes("--noEmit")) return false;
  const isIncremental = job.launch.words.some((word) => ["-b", "--build", "-i", "--incremental"].includes(word));
  return isIncremental || [...filesIn(job.build.root)].some((file) => file.endsWith(".tsbuildinfo"));
}

/** Whether this process only judges the user's text, which it must then see wherever it is started. */
function isChecker() {
  return LINTERS.test(job.entry) || (/tsc(\.js)?$/.test(job.entry) && job.launch.words.includes("--noEmit"));
}

function isTsc() {
  return /[\\/]typescript[\\/](bin[\\/]tsc|lib[\\/]tsc\.js)$/.test(job.entry);
}

/** The option with which this step skips checks that it has made already. */
function optionToSkipChecks() {
  if (!isTsc()) return undefined;
  const [major, minor] = require(path.join(job.entry, "../../package.json")).version.split(".").map(Number);
  return major > 5 || (major === 5 && minor >= 6) ? "--noCheck" : undefined;
}

/**
 * Runs a step with the probes on disk, and records it for later builds.
 * @param {string} word
 * @param {Step} step
 */
function rebuild(word, step) {
  const option = word === job.word ? optionToSkipChecks() : undefined;
  const { folder, variables } = step.launch;
  const confining = job.build.confining.length > 0 ? [...job.build.confining, folder] : [];
  const [program, ...words] = [...confining, ...step.launch.words, ...(option ? [option] : [])];
  const env = { ...variables, [REBUILDING]: "1", [OWNER]: undefined };
  const outputs = compileWithProbes(() => spawnSync(program, words, { cwd: folder, env, stdio: "ignore" }), step.since);
  if (outputs.length === 0) return;
  const details = { outputs: outputs.join("\n"), ...(option && { "skips-checks": option }) };
  job.sayLaunch(step.launch, details, `${word}.step`);
}

/** Steps may run side by side, but only one at a time may change the sources on disk. @param {() => void} work */
function exclusively(work) {
  const lock = path.join(records, "lock");
  while (!tryToTake(lock)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  try {
    work();
  } finally {
    fs.rmSync(lock, { force: true });
  }
}

/** @param {string} lock A link that names the process which holds it. */
function tryToTake(lock) {
  try {
    fs.symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
  }
  try {
    process.kill(Number(fs.readlinkSync(lock)), 0);
  } catch (error) {
    if (error.code === "ESRCH") fs.rmSync(lock, { force: true });
  }
  return false;
}

/** @param {string} word @returns {Step} */
function load(word) {
  return JSON.parse(fs.readFileSync(path.join(records, word), "utf8"));
}

/** @param {string} word @param {Step} step */
function save(word, step) {
  const draft = path.join(records, `${job.word}.draft`);
  fs.writeFileSync(draft, JSON.stringify(step));
  fs.renameSync(draft, path.join(records, word));
}

module.exports = { endRebuilding, isChecker, testsBegin, watch };
