// Follows the events of one of Mocha's runners.
"use strict";

const job = require("../job.cjs");

/** @typedef {import("../scopes.cjs").Scope} Scope */
/** @typedef {import("../scopes.cjs").TestFile} TestFile */

/**
 * A test stays open through its `afterEach` hooks, and so until something else begins.
 * @typedef {object} Running
 * @property {any} test
 * @property {Scope} scope
 * @property {"passed" | "failed" | "skipped"} verdict
 * @property {unknown} [error]
 * @property {boolean} [isRetried]
 */

/**
 * @param {any} runner
 * @param {(whole: string) => TestFile} fileAt
 * @param {string[]} paths Of all its files.
 * @param {() => number} loadSteps
 */
function follow(runner, fileAt, paths, loadSteps) {
  /** @type {Map<any, Scope>} */
  const scopes = new Map();
  /** @type {Map<any, {error: unknown, path?: string}>} The first error of each suite's own hooks. */
  const errors = new Map();
  /** @type {Set<TestFile>} Those with a suite that is still to run. Tests outside suites run before all suites. */
  const unfinished = new Set();
  /** @type {TestFile | undefined} */
  let file;
  /** @type {Running | undefined} */
  let running;

  /** Leaves out the tests that are not wanted, and repeats those that are screened. @param {any} suite */
  function arrange(suite) {
    if (job.replay || !job.build.keepsChecks) suite.bail(false);
    const outer = (child) => scopes.get(suite) ?? fileAt(child.file ?? paths[0]);
    suite.tests = suite.tests.flatMap((test) => {
      const scope = outer(test).test(test.title);
      const times = scope.file.isNeeded ? scope.times : 0;
      const runs = Array.from({ length: times }, (_, run) => (run === 0 ? test : test.clone()));
      for (const each of runs) scopes.set(each, scope);
      return runs;
    });
    for (const inner of suite.suites) {
      scopes.set(inner, outer(inner).group(inner.title));
      arrange(inner);
      if (suite.root && runner.grepTotal(inner) > 0) unfinished.add(scopes.get(inner).file);
    }
  }

  /** @param {TestFile | undefined} next */
  function enter(next) {
    if (file === next) return;
    file?.end(unfinished.has(file) ? "unwanted" : "passed");
    file = next;
    if (!file) return;
    file.open();
    // The limit on steps holds while the files load, too.
    file.steps = loadSteps();
  }

  function endTest() {
    running?.scope.end(running.verdict, running.error);
    running = undefined;
  }

  /** @param {any} test */
  function beginTest(test) {
    if (!running?.isRetried) endTest();
    const scope = scopes.get(test) ?? scopes.get(test.retriedTest?.());
    if (!scope) return;
    enter(scope.file);
    scope.open();
    running = { scope, verdict: "skipped", test };
  }

  /** @param {any} runnable A test or a hook. @param {unknown} error */
  function fail(runnable, error) {
    if (runnable.type === "test" && running?.test !== runnable && scopes.has(runnable) && !runnable.duration) {
      beginTest(runnable);
    }
    if (running) {
      if (running.verdict !== "failed") Object.assign(running, { verdict: "failed", error });
    } else if (!errors.has(runner.suite)) {
      errors.set(runner.suite, { error, path: runnable.file });
    }
  }

  /** @param {any} suite */
  function endSuite(suite) {
    endTest();
    const failure = errors.get(suite);
    if (!suite.root) return scopes.get(suite)?.end(failure ? "failed" : "passed", failure?.error);
    // A hook outside any suite is held against the file that defines it.
    if (failure) {
      enter(fileAt(failure.path ?? paths[0]));
      file.end("failed", failure.error);
    }
    enter(undefined);
  }

  const listeners = {
    start: () => arrange(runner.suite),
    suite(suite) {
      endTest();
      const scope = scopes.get(suite);
      if (!scope) return;
      enter(scope.file);
      unfinished.delete(scope.file);
      scope.open();
    },
    hook(hook) {
      if (hook.parent.getHooks("afterAll").includes(hook)) endTest();
    },
    test: beginTest,
    pending(test) {
      if (running?.test !== test) beginTest(test);
    },
    pass: () => running?.verdict === "skipped" && (running.verdict = "passed"),
    retry: () => running && (running.isRetried = true),
    fail,
    "suite end": endSuite,
  };
  for (const [name, listener] of Object.entries(listeners)) runner.prependListener(name, listener);
}

module.exports = { follow };
