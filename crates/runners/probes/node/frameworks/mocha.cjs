// Mocha. It loads every file before it runs any test, and a file may define hooks for all, so all are always loaded.
"use strict";

const path = require("path");
const { afterLoad } = require("../hooks.cjs");
const job = require("../job.cjs");
const recorder = require("../recorder.cjs");
const session = require("../session.cjs");

/** @typedef {import("../scopes.cjs").TestFile} TestFile */

const NAME = "Mocha";
const OLDEST = 8;

/** @type {Map<string, TestFile>} */
const files = new Map();
/** How many statements have run while the files were loaded. */
let loadSteps = 0;

function attach() {
  afterLoad(/[\\/]mocha[\\/]lib[\\/]cli[\\/]run-helpers\.c?js$/, wrapCommand);
  afterLoad(/[\\/]mocha[\\/]lib[\\/]mocha\.c?js$/, wrapMocha);
}

/** What `--require` names may load the project's code, so the probes must be there by then. @param {any} exports */
function wrapCommand(exports) {
  const { handleRequires } = exports;
  if (handleRequires) {
    exports.handleRequires = (...given) => {
      session.becomeRunner(NAME);
      return handleRequires(...given);
    };
  }
  return exports;
}

/** @param {any} Mocha @param {string} file */
function wrapMocha(Mocha, file) {
  const { version } = require(path.join(file, "../../package.json"));
  const { prototype } = Mocha;
  /** Says whether the tests of this process are the command's. */
  const begin = () => {
    if (session.becomeRunner(NAME) && parseInt(version) < OLDEST) {
      job.say(0, "unsupported", `faultloc needs Mocha ${OLDEST} or later, and this is ${version}. Upgrade it, or use --each`);
    }
    return session.isRunner() || (/[\\/]worker\.c?js$/.test(job.entry) && session.becomeWorker());
  };
  for (const name of ["loadFiles", "loadFilesAsync"]) {
    const original = prototype[name];
    prototype[name] = function (...given) {
      const body = () => original.apply(this, given);
      return begin() ? load(this, body) : body();
    };
  }
  const { run } = prototype;
  prototype.run = function (done) {
    if (!begin()) return run.call(this, done);
    const isParallel = Boolean(this.options.parallel) && !this.isWorker && this.options.jobs !== 1;
    if (isParallel) {
      job.say(0, "parallel");
      this.files = this.files.filter((whole) => fileAt(whole).isNeeded);
    }
    const runner = run.call(this, (failures) => {
      done?.(failures);
      if (!session.isRunner()) return;
      job.say(0, "done");
      if (job.replay) process.exit(failures > 0 ? 1 : 0);
    });
    if (!isParallel) require("./mocha_runner.cjs").follow(runner, fileAt, this.files, () => loadSteps);
    return runner;
  };
  return Mocha;
}

/** @param {string} whole */
function fileAt(whole) {
  const { TestFile } = require("../scopes.cjs");
  const absolute = path.resolve(whole);
  if (!files.has(absolute)) files.set(absolute, new TestFile(absolute));
  return files.get(absolute);
}

/**
 * Each file is open while it loads, so that it can hang or fail. What runs meanwhile is the whole process's, since
 * a module is loaded once for all files.
 * @param {any} mocha
 * @param {() => any} body
 */
function load(mocha, body) {
  session.becomeWorker();
  mocha.files = mocha.files.filter((whole) => !fileAt(whole).isSkipped);
  /** @type {TestFile | undefined} */
  let loading;
  mocha.suite.prependListener("pre-require", (_context, whole) => {
    loading = fileAt(whole);
    loading.open();
  });
  mocha.suite.on("post-require", () => {
    loading.end("unwanted");
    loadSteps += loading.steps;
  });
  const { storage, target } = recorder.contextOf(0);
  const finish = (result) => {
    target.isValid = false;
    return result;
  };
  const fail = (error) => {
    finish();
    loading?.end("failed", error);
    throw error;
  };
  try {
    const result = storage.run(target, body);
    return typeof result?.then === "function" ? result.then(finish, fail) : finish(result);
  } catch (error) {
    return fail(error);
  }
}

module.exports = { attach };
