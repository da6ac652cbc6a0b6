// Follows one file under jest-jasmine2, which is the default up to Jest 26, as one more of its reporters.
"use strict";

/** @typedef {import("../scopes.cjs").Scope} Scope */

/**
 * @param {import("../scopes.cjs").TestFile} file
 * @param {any} environment
 * @param {any} runtime
 * @returns {() => void} What to call when the file has run.
 */
function follow(file, environment, runtime) {
  /** @type {Map<string, Scope>} By Jasmine's ids. */
  const scopes = new Map();

  /** Leaves out the tests that are not wanted, and repeats those that are screened. @param {any} suite @param {Scope} scope */
  function arrange(suite, scope) {
    let hasWanted = false;
    suite.children = suite.children.flatMap((child) => {
      const own = child.children ? scope.group(child.description) : scope.test(child.description);
      const isWanted = child.children ? arrange(child, own) || own.isWanted : own.isWanted;
      hasWanted ||= isWanted;
      if (isWanted) scopes.set(child.id, own);
      if (child.children) return isWanted ? [child] : [Object.assign(child, { beforeAllFns: [], afterAllFns: [] })];
      if (!isWanted) child.disable();
      return Array(own.times || 1).fill(child);
    });
    return hasWanted;
  }

  const reporter = {
    suiteStarted: (result) => scopes.get(result.id)?.open(),
    suiteDone: (result) => scopes.get(result.id)?.end("passed"),
    specStarted(result) {
      const scope = scopes.get(result.id);
      if (scope?.runs > 0) {
        result.failedExpectations = [];
        environment.global[Symbol.for("$$jest-matchers-object")]?.state.snapshotState?.clear?.();
      }
      scope?.open();
    },
    specDone(result) {
      const [failure] = result.failedExpectations;
      const verdict = ["passed", "failed"].includes(result.status) ? result.status : "skipped";
      const error = failure?.error?.stack ? failure.error : { message: failure?.message, stack: failure?.stack };
      scopes.get(result.id)?.end(verdict, error);
    },
  };

  // Jasmine is in place once the next module is asked for.
  const { requireModule } = runtime;
  runtime.requireModule = function (...given) {
    const jasmine = environment.global.jasmine?.getEnv?.();
    if (jasmine) {
      runtime.requireModule = requireModule;
      const { execute } = jasmine;
      jasmine.addReporter(reporter);
      jasmine.execute = function (...options) {
        arrange(jasmine.topSuite(), file);
        return execute.apply(this, options);
      };
    }
    return requireModule.apply(this, given);
  };
  return () => {};
}

module.exports = { follow };
