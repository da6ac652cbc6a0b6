// Follows files in one of Vitest's workers, through the hooks of its test runner.
"use strict";

const { TestFile } = require("../scopes.cjs");
const session = require("../session.cjs");

/** @typedef {import("../scopes.cjs").Scope} Scope */

/**
 * @param {any} Base The class of Vitest's runner, or the user's own.
 * @param {string} project
 */
function extend(Base, project) {
  if (!session.becomeWorker()) return Base;
  /** @type {Map<string, TestFile>} */
  const files = new Map();
  /** @type {Map<any, Scope>} */
  const scopes = new Map();
  /** @type {Set<any>} The tests that have begun. Vitest does not say when one that skips itself has ended. */
  const begun = new Set();

  /** @param {string} whole */
  function openFile(whole) {
    if (!files.get(whole)?.isOpen) files.set(whole, new TestFile(whole, project));
    files.get(whole).open();
    return files.get(whole);
  }

  /** Skips what is not wanted, and repeats what is screened. Says whether anything is left. */
  function arrange(suite, scope) {
    scopes.set(suite, scope);
    let hasWanted = scope.isWanted;
    suite.tasks = suite.tasks.flatMap((task) => {
      const own = task.tasks ? scope.group(task.name) : scope.test(task.name);
      const isWanted = task.tasks ? arrange(task, own) : own.isWanted;
      scopes.set(task, own);
      hasWanted ||= isWanted;
      if (!isWanted) task.mode = "skip";
      if (task.tasks || own.times <= 1) return [task];
      return Array(own.times).fill(Object.assign(task, { concurrent: false }));
    });
    return hasWanted;
  }

  function endSkipped() {
    for (const test of begun) {
      if (test.mode === "skip") endTest(test);
    }
  }

  /** @param {any} test */
  function endTest(test) {
    if (begun.delete(test)) scopes.get(test).end(verdictOf(test), test.result?.errors?.[0]);
  }

  /** @param {any} suite */
  function endSuite(suite) {
    endSkipped();
    const scope = scopes.get(suite);
    if (!scope?.isOpen) return;
    for (const task of suite.tasks) reportUnrun(task);
    const error = suite.result?.errors?.[0];
    scope.end(error ? "failed" : "passed", error);
  }

  /** Reports the tests that a skipped or failed suite has kept from running. @param {any} task */
  function reportUnrun(task) {
    const scope = scopes.get(task);
    if (scope?.number === 0) reportEnded(task, scope, scopes);
  }

  return class extends Base {
    async onBeforeCollect(paths) {
      if (paths.length === 1) openFile(paths[0]);
      await super.onBeforeCollect?.(paths);
    }

    async onBeforeRunSuite(suite) {
      endSkipped();
      if (suite.filepath) arrange(suite, openFile(suite.filepath));
      await super.onBeforeRunSuite?.(suite);
      const hasFailed = suite.result?.state === "fail";
      if (suite.filepath || hasFailed || !["skip", "todo"].includes(suite.mode)) scopes.get(suite)?.open();
      // Then Vitest calls no further hook for it.
      if (hasFailed || ["skip", "todo"].includes(suite.mode)) endSuite(suite);
    }

    async onAfterRunSuite(suite) {
      await super.onAfterRunSuite?.(suite);
      endSuite(suite);
    }

    onBeforeRunTask(test) {
      endSkipped();
      const scope = scopes.get(test);
      if (scope?.runs > 0) test.result = undefined;
      if (scope?.isWanted && ["run", "queued"].includes(test.mode) && test.result?.state !== "fail") {
        begun.add(test);
        scope.open();
        if (runsBesideOthers(test)) scope.claimContext();
      }
      return super.onBeforeRunTask?.(test);
    }

    async onAfterRunTask(test) {
      await super.onAfterRunTask?.(test);
      endTest(test);
    }

    async onAfterRunFiles(...given) {
      await super.onAfterRunFiles?.(...given);
      for (const file of files.values()) file.end("passed");
      files.clear();
      scopes.clear();
    }
  };
}

/** @param {any} task */
function runsBesideOthers(task) {
  return Boolean(task) && (task.concurrent || runsBesideOthers(task.suite));
}

/** @param {any} test */
function verdictOf(test) {
  if (test.result?.state === "fail") return "failed";
  return test.result?.state === "pass" && test.mode !== "skip" ? "passed" : "skipped";
}

/**
 * Reports a test or a suite whose run we have not followed.
 * @param {any} task
 * @param {Scope} scope
 * @param {Map<any, Scope>} [known] The scopes inside it, if they have been made.
 */
function reportEnded(task, scope, known) {
  const error = task.result?.errors?.[0];
  if (!task.tasks) {
    if (scope.isWanted) scope.open();
    scope.end(verdictOf(task), error);
    return;
  }
  scope.open();
  for (const inner of task.tasks) {
    reportEnded(inner, known?.get(inner) ?? (inner.tasks ? scope.group(inner.name) : scope.test(inner.name)), known);
  }
  scope.end(error ? "failed" : "passed", error);
}

module.exports = { extend, reportEnded };
