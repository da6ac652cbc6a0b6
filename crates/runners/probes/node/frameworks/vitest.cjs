// Vitest's main process. A reporter of ours gives every project our test runner, and chooses the files.
"use strict";

const { readFileSync } = require("fs");
const path = require("path");
const { isMainThread } = require("worker_threads");
const job = require("../job.cjs");
const { beginSettings, probe } = require("../recorder.cjs");
const session = require("../session.cjs");
const { cacheOptions, restrictCache } = require("./vitest_cache.cjs");

const ENTRY = /^(.*[\\/]vitest)[\\/](vitest\.mjs|dist[\\/]cli\.js)$/;
const OLDEST = 1;

/** @type {(() => void) | undefined} */
let endSettings;
let hasOurCache = false;

function attach() {
  // Vitest loads our two ES modules in its own way, perhaps in another context. They find us through the probe.
  probe.vitest = { Reporter, extend: (Base, project) => require("./vitest_worker.cjs").extend(Base, project) };
  const home = ENTRY.exec(job.entry)?.[1];
  if (!home || !isMainThread || !session.becomeRunner("Vitest")) return;
  const version = versionAt(home);
  if (version[0] < OLDEST) {
    const text = `faultloc needs Vitest ${OLDEST}.0 or later, and this is ${version.join(".")}. Upgrade it, or use --each`;
    job.say(0, "unsupported", text);
    return;
  }
  endSettings = beginSettings();
  const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
  const cache = cacheOptions(version);
  hasOurCache = cache.length > 0;
  process.argv.splice(2, end - 2, ...withOurOptions(process.argv.slice(2, end)), ...cache);
}

/** @param {string} home The folder of Vitest's package. */
function versionAt(home) {
  return JSON.parse(readFileSync(path.join(home, "package.json"), "utf8")).version.split(".").map(parseFloat);
}

/** @param {string[]} given */
function withOurOptions(given) {
  let words = given;
  if (job.replay || !job.build.keepsChecks) {
    words = [...words.filter((word) => !/^--(no-)?coverage(\.enabled)?(=|$)/.test(word)), "--no-coverage.enabled"];
  }
  if (!words.some((word) => /^--reporter(=|$)/.test(word))) words.push("--reporter=default");
  if (!words.includes("--run")) words.push("--run");
  return [...words, `--reporter=${path.join(__dirname, "vitest_reporter.mjs")}`];
}

class Reporter {
  /** @param {any} vitest */
  onInit(vitest) {
    endSettings?.();
    if (hasOurCache) restrictCache(vitest);
    this.vitest = vitest;
    const { config } = vitest;
    if (!job.build.keepsChecks && config.coverage.thresholds) job.note("hides-checks");
    if (config.fileParallelism !== false) job.say(0, "parallel");
    if (job.replay || job.config.matching.length > 0 || job.config.skip.size > 0) config.passWithNoTests = true;
    for (const project of vitest.projects) this.equip(project);
    const isNeeded = (specification) => this.isNeeded(specification);
    config.sequence.sequencer = class extends config.sequence.sequencer {
      async sort(specifications) {
        return (await super.sort(specifications)).filter(isNeeded);
      }
    };
  }

  /** @param {any} project */
  equip(project) {
    const { config } = project;
    if (config.mode === "benchmark" || config.browser?.enabled) return;
    const home = ENTRY.exec(job.entry)[1];
    const [major, minor] = versionAt(home);
    const usual = path.join(home, major > 4 || (major === 4 && minor >= 1) ? "dist/index.js" : "dist/runners.js");
    const settings = { base: config.runner || usual, project: this.labelOf(project) };
    config.env = { ...config.env, FAULTLOC_VITEST: JSON.stringify(settings) };
    config.runner = path.join(__dirname, "vitest_runner.mjs");
    (project.vite ?? project.server).config.server.fs.allow.push(__dirname);
    if (!job.build.keepsChecks) config.bail = 0;
  }

  /** @param {any} project */
  labelOf(project) {
    const { projects } = this.vitest;
    return projects.length > 1 ? project.config.name || String(projects.indexOf(project) + 1) : "";
  }

  /** @param {string} whole @param {any} project @param {string} [pool] */
  fileOf(whole, project, pool) {
    const { TestFile } = require("../scopes.cjs");
    const labels = [this.labelOf(project), pool === "typescript" ? "types" : ""];
    return new TestFile(whole, labels.filter(Boolean).join(", "));
  }

  /** Before Vitest 2.1 it is a pair, which does not name its pool. @param {any} specification */
  isNeeded(specification) {
    const project = specification.project?.workspaceProject ?? specification.project ?? specification[0];
    const whole = specification.moduleId ?? specification[1];
    const pools = specification.pool ? [specification.pool] : ["forks", "typescript"];
    return pools.some((pool) => this.fileOf(whole, project, pool).isNeeded);
  }

  /** @param {unknown} _modules @param {any[]} errors */
  onTestRunEnd(_modules, errors) {
    this.onFinished(undefined, errors);
  }

  /** Reports what no worker of ours has seen. @param {unknown} _files @param {any[]} errors */
  onFinished(_files, errors = []) {
    if (this.hasFinished) return;
    this.hasFinished = true;
    const { projects, state, config } = this.vitest;
    const projectOf = (task) => projects.find((each) => (each.config.name || "") === (task.projectName || ""));
    for (const task of state.getFiles()) {
      const project = projectOf(task) ?? projects[0];
      const pool = task.meta?.typecheck ? "typescript" : task.pool;
      const file = this.fileOf(task.filepath, project, pool);
      if (pool === "typescript" || project.config.browser?.enabled) {
        if (file.isNeeded) require("./vitest_worker.cjs").reportEnded(task, file);
        continue;
      }
      const unhandled = errors.find((error) => error?.VITEST_TEST_PATH === task.filepath);
      if (unhandled && !config.dangerouslyIgnoreUnhandledErrors) {
        file.open();
        file.end("failed", unhandled);
      }
    }
    job.say(0, "done");
  }
}

module.exports = { attach };
