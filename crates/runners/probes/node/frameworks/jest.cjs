// Jest. Its packages are wrapped as they load, so it does not matter which program calls them.
"use strict";

const path = require("path");
const { afterLoad, withExports } = require("../hooks.cjs");
const job = require("../job.cjs");
const { beginSettings } = require("../recorder.cjs");
const session = require("../session.cjs");

const OLDEST = 22;
let hasProjects = Boolean(process.env.FAULTLOC_JEST_PROJECTS);

function attach() {
  afterLoad(/[\\/]jest-config[\\/]build[\\/]index\.js$/, wrapConfiguration);
  afterLoad(/[\\/]jest-runner[\\/]build[\\/]index\.js$/, wrapRunner);
  afterLoad(/[\\/]jest-circus[\\/](build[\\/])?runner\.js$/, (exports) => wrapFramework(exports, "./jest_circus.cjs"));
  afterLoad(/[\\/]jest-jasmine2[\\/]build[\\/]index\.js$/, (exports) => wrapFramework(exports, "./jest_jasmine.cjs"));
  // These report errors of types, which our text does not have.
  afterLoad(/[\\/](ts-jest|ts-node)[\\/]dist[\\/]index\.js$/, (exports) => {
    job.note("hides-checks");
    return exports;
  });
}

/** The process that reads Jest's settings is its runner. @param {any} exports @param {string} file */
function wrapConfiguration(exports, file) {
  const name = exports.readConfigs ? "readConfigs" : "readConfig";
  const read = (argv, ...rest) => {
    const settings = exports[name](argv, ...rest);
    if (!session.becomeRunner("Jest")) return settings;
    const { version } = require(path.join(file, "../../package.json"));
    if (parseInt(version) < OLDEST) {
      job.say(0, "unsupported", `faultloc needs Jest ${OLDEST} or later, and this is ${version}. Upgrade it, or use --each`);
    }
    if (!argv.runInBand && String(argv.maxWorkers) !== "1") job.say(0, "parallel");
    return typeof settings.then === "function" ? settings.finally(beginSettings()).then(adapt) : adapt(settings);
  };
  return withExports(exports, { [name]: read });
}

/** @param {any} settings */
function adapt(settings) {
  const global = { ...settings.globalConfig, watch: false, watchAll: false, watchman: false };
  if (job.replay || !job.build.keepsChecks) {
    if (global.collectCoverage && global.coverageThreshold) job.note("hides-checks");
    Object.assign(global, { collectCoverage: false, bail: 0 });
  }
  if (job.replay) Object.assign(global, { forceExit: true, notify: false });
  // Confined tests could not write to the user's cache.
  const cacheDirectory = path.join(job.build.cache, "jest");
  const adaptProject = (project) => project && Object.freeze({ ...project, cacheDirectory });
  hasProjects = settings.configs?.length > 1;
  if (hasProjects) process.env.FAULTLOC_JEST_PROJECTS = "1";
  return {
    ...settings,
    globalConfig: Object.freeze(global),
    configs: settings.configs?.map(adaptProject),
    projectConfig: adaptProject(settings.projectConfig),
  };
}

/** @param {string} whole @param {any} project Its settings. */
function fileOf(whole, project) {
  const { TestFile } = require("../scopes.cjs");
  const name = project.displayName?.name ?? project.displayName ?? path.relative(job.build.root, project.rootDir);
  return new TestFile(whole, hasProjects ? name || String(project.id ?? project.name).slice(0, 6) : "");
}

/** Leaves out the files that are not needed. @param {any} exports */
function wrapRunner(exports) {
  const { prototype } = exports.default ?? exports;
  const { runTests } = prototype;
  prototype.runTests = function (tests, ...rest) {
    if (!session.isRunner()) return runTests.call(this, tests, ...rest);
    const needed = tests.filter((test) => fileOf(test.path, test.context.config).isNeeded);
    const options = rest.pop();
    const serial = options.serial || needed.length <= 1 || Boolean(job.replay?.isRestricted);
    const running = runTests.call(this, needed, ...rest, { ...options, serial });
    return running.finally(() => job.say(0, "done"));
  };
  return exports;
}

/**
 * Wraps the function that runs one file, in the runner or in a worker.
 * @param {any} exports
 * @param {string} follower The module that follows this framework's tests.
 */
function wrapFramework(exports, follower) {
  const original = exports.default ?? exports;
  const runFile = async (...given) => {
    if (!session.becomeWorker()) return original(...given);
    const [, project, environment, runtime, whole] = given;
    const file = fileOf(whole, project);
    // A worker that takes the place of a lost one is given the same file.
    if (file.isSkipped) throw new Error("This file is left out, since it hangs");
    file.open();
    const finish = require(follower).follow(file, environment, runtime);
    try {
      const result = await original(...given);
      finish();
      const isEmpty = result.testResults.length === 0;
      const error = result.testExecError ?? (isEmpty ? "Your test suite must contain at least one test." : undefined);
      file.end(error ? "failed" : "passed", withText(error, result.failureMessage));
      return result;
    } catch (error) {
      finish();
      file.end("failed", error);
      throw error;
    }
  };
  return exports.default ? withExports(exports, { default: runFile }) : runFile;
}

/** Jest's error for a whole file may be empty but for its stack. @param {any} error @param {string} [text] */
function withText(error, text) {
  return typeof error === "object" && !error.message && !error.stack ? text : error;
}

module.exports = { attach };
