// Follows one file under jest-circus, which tells the test environment of every event.
"use strict";

/** @typedef {import("../scopes.cjs").Scope} Scope */

/**
 * @param {import("../scopes.cjs").TestFile} file
 * @param {any} environment
 * @returns {() => void} What to call when the file has run.
 */
function follow(file, environment) {
  /** @type {Map<any, Scope>} */
  const scopes = new Map();
  /** @type {any[]} Jest adds the failures of snapshots after it has told us that a test is done. */
  const done = [];

  function endDone() {
    for (const test of done.splice(0)) {
      scopes.get(test)?.end(test.errors.length > 0 ? "failed" : "passed", errorOf(test));
    }
  }

  /** Skips the tests that are not wanted, and repeats those that are screened. @param {any} block @param {Scope} scope */
  function arrange(block, scope) {
    const hasOneList = block.tests === undefined || block.children.some((child) => child.type);
    const arrangeChild = (child) => {
      if (child.children) {
        scopes.set(child, scope.group(child.name));
        arrange(child, scopes.get(child));
        return [child];
      }
      const own = scope.test(child.name);
      if (!own.isWanted) return [Object.assign(child, { mode: "skip" })];
      const runs = Array.from({ length: own.times }, (_, run) => (run === 0 ? child : { ...child, errors: [] }));
      for (const run of runs) {
        scopes.set(run, own);
        if (own.times > 1) run.concurrent = false;
        if (run.concurrent && run.fn) keepApart(run, own);
      }
      return runs;
    };
    if (!hasOneList) block.tests = block.tests.flatMap(arrangeChild);
    block.children = block.children.flatMap(arrangeChild);
  }

  /** @param {any} event @param {any} state */
  function handle(event, state) {
    // The events of tests that run side by side come between one test's end and Jest's own handling of it.
    if (event.name !== "test_done") endDone();
    const scope = scopes.get(event.test ?? event.describeBlock);
    switch (event.name) {
      case "run_start":
        return arrange(state.rootDescribeBlock, file);
      case "run_describe_start":
        return scope?.open();
      case "run_describe_finish":
        return scope?.end("passed");
      case "test_start":
        if (scope?.runs > 0) environment.global[Symbol.for("$$jest-matchers-object")]?.state.snapshotState?.clear?.();
        scope?.open();
        return scope?.resume();
      case "test_skip":
      case "test_todo":
        return scope?.end("skipped");
      case "test_done":
        return void done.push(event.test);
    }
  }

  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    handle(event, state);
    return own?.(event, state);
  };
  return endDone;
}

/**
 * Before Jest 30, the bodies of concurrent tests all start with the file, long before their events.
 * @param {any} test
 * @param {Scope} scope
 */
function keepApart(test, scope) {
  const body = test.fn;
  test.fn = function (...given) {
    const isEarly = !scope.isOpen;
    scope.open();
    const pause = () => isEarly && !test.startedAt && scope.pause();
    try {
      const result = scope.runApart(() => body.apply(this, given));
      Promise.resolve(result).then(pause, pause);
      return result;
    } catch (error) {
      pause();
      throw error;
    }
  };
  Object.defineProperty(test.fn, "length", { value: body.length });
}

/** What was thrown. If that has no stack, Jest keeps one of the test's definition beside it. @param {any} test */
function errorOf(test) {
  const [error, definition] = [test.errors[0]].flat();
  if (error?.stack || !definition?.stack) return error;
  return { message: typeof error === "string" ? error : (error?.message ?? "The test threw"), stack: definition.stack };
}

module.exports = { follow };
