// Node's own runner. Each file's process is a runner of its own, so a trial starts without `node --test` above it.
//
// Its reporters hear of a test only later, and its hooks cannot skip one. So this wraps methods of its class `Test`.
"use strict";

const { createHook } = require("async_hooks");
const { readFileSync } = require("fs");
const { isMainThread } = require("worker_threads");
const { afterExit } = require("../hooks.cjs");
const job = require("../job.cjs");
const session = require("../session.cjs");

/** @typedef {import("../scopes.cjs").Scope} Scope */

const NAME = "node --test";
const OLDEST = 20;

/** @type {import("../scopes.cjs").TestFile | undefined} The file that is running. */
let file;
/** @type {Map<string, import("../scopes.cjs").TestFile>} */
const files = new Map();
/** @type {WeakMap<any, Scope>} */
const scopes = new WeakMap();
/** @type {WeakSet<any>} The tests that have ended, and the suites whose error their tests have been given. */
const settled = new WeakSet();
/** @type {any} The test that holds all others. */
let root;
let hasFailure = false;
let hasOneFile = true;

function attach() {
  if (!isMainThread) return;
  const options = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
  if (/--test-coverage-(lines|branches|functions)[= ][1-9]/.test(options)) job.note("hides-checks");
  if (process.execArgv.includes("--test")) {
    hasOneFile = false;
    if (!/test-isolation[= ]none/.test(options)) return;
  } else if (!job.entry || !(process.env.NODE_TEST_CONTEXT || isScriptOfTests())) {
    return;
  }
  if (!session.becomeRunner(NAME)) return;
  session.becomeWorker();
  if (parseInt(process.versions.node) < OLDEST) {
    job.say(0, "unsupported", `faultloc needs Node ${OLDEST} or later for \`${NAME}\`, and this is ${process.version}`);
  }
  if (hasOneFile && process.env.NODE_TEST_CONTEXT && !/--test-concurrency[= ]1\b/.test(options)) job.say(0, "parallel");
  if (hasOneFile) {
    if (!fileAt(job.entry).isNeeded) process.exit(0);
    enter(fileAt(job.entry));
  }
  afterExit(finish);
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      wrap(resource);
    },
  }).enable();
}

/** Whether this is `node some.test.js`, and not a script that starts other files through `run`. */
function isScriptOfTests() {
  if (job.entry.includes("node_modules") || !/\.[cm]?[jt]s$/.test(job.entry)) return false;
  const text = readFileSync(job.entry, "utf8");
  return /["']node:test["']/.test(text) && !/\brun\b[^;\n]*["']node:test["']/.test(text);
}

/** @param {string} whole */
function fileAt(whole) {
  const { TestFile } = require("../scopes.cjs");
  if (!files.has(whole)) files.set(whole, new TestFile(whole));
  return files.get(whole);
}

/** Without isolation, the files' tests follow one another in this process. @param {typeof file} next */
function enter(next) {
  if (file !== next) file?.end("passed");
  file = next;
  file.open();
}

/** @param {any} instance Any test, which is still being constructed. */
function wrap(instance) {
  let prototype = Object.getPrototypeOf(instance);
  while (!Object.hasOwn(prototype, "addReadySubtest")) prototype = Object.getPrototypeOf(prototype);
  const { addReadySubtest, createHook: addHook, start } = prototype;
  prototype.start = function (...given) {
    prepare(this);
    return start.apply(this, given);
  };
  // This comes after a test's verdict is final, and before the next test starts.
  prototype.addReadySubtest = function (test) {
    end(test);
    return addReadySubtest.call(this, test);
  };
  // A file's `before` may still be running when its first test has begun.
  prototype.createHook = function (name, body, ...rest) {
    root ??= this.root;
    const isShared = name === "before" && this === this.root && hasOneFile && typeof body === "function";
    return addHook.call(this, name, isShared ? apart(body, file) : body, ...rest);
  };
}

/** @param {any} test @returns {Scope} */
function scopeOf(test) {
  if (!scopes.has(test)) {
    const whole = hasOneFile ? job.entry : (test.entryFile ?? test.loc?.file ?? test.name);
    const parent = test.parent === test.root ? fileAt(whole) : scopeOf(test.parent);
    scopes.set(test, isSuite(test) ? parent.group(test.name) : parent.test(test.name));
  }
  return scopes.get(test);
}

/** @param {any} test */
function isSuite(test) {
  return test.reportedType === "suite";
}

/** @param {any} test */
function prepare(test) {
  root ??= test.root;
  const scope = scopeOf(test);
  // A test that takes no context can hardly have others inside it.
  const mayBeParent = isSuite(test) || test.fn.length > 0 || job.config.matching.length === 0;
  if (!scope.file.isNeeded || !(scope.isWanted || (mayBeParent && scope.mayHoldWanted()))) {
    settled.add(test);
    Object.assign(test, { skipped: true, fn() {}, subtests: [] });
    Object.assign(test.hooks, { before: [], after: [] });
    return;
  }
  if (!scope.isWanted) scope.kind = "group";
  if (!isSuite(test) && runsBesideOthers(test)) test.fn = apart(test.fn, scope);
  const { run } = test;
  test.run = function (...given) {
    enter(scope.file);
    scope.open();
    return run.apply(this, given);
  };
}

/** @param {any} test */
function runsBesideOthers(test) {
  return Boolean(test.parent) && (test.parent.concurrency > 1 || runsBesideOthers(test.parent));
}

/** @param {Function} body @param {Scope} scope */
function apart(body, scope) {
  function wrapped(...given) {
    return scope.runApart(() => body.apply(this, given));
  }
  // Node tells by the number of parameters whether a function takes a callback.
  return Object.defineProperty(wrapped, "length", { value: body.length });
}

/** @param {any} test */
function isTodo(test) {
  return Boolean(test) && (test.isTodo || isTodo(test.parent));
}

/** What a test has failed by itself with. One that was cancelled has the error that stopped its suite. @param {any} test */
function errorOf(test) {
  if (!test.error || test.error.failureType === "subtestsFailed") return undefined;
  const outer = test.error.failureType === "cancelledByParent" ? errorOf(test.parent) : undefined;
  return outer ?? test.error.cause ?? test.error;
}

/** @param {any} test */
function end(test) {
  if (settled.has(test) || test.filtered) return;
  settled.add(test);
  const scope = scopeOf(test);
  const error = test.passed || isTodo(test) ? undefined : errorOf(test);
  hasFailure ||= error !== undefined;
  const hasPassedItOn = test.subtests.some((inner) => scopes.get(inner)?.isWanted && errorOf(inner) === error);
  if (scope.kind === "group" || test.subtests.length > 0) {
    const hasReported = scope.kind === "group" || test.subtests.some((inner) => scopes.get(inner)?.number);
    if (error !== undefined && !hasPassedItOn) scope.end("failed", error);
    else scope.end(hasReported ? "passed" : "unwanted");
  } else if (scope.isWanted) {
    scope.open();
    if (test.skipped || isTodo(test)) scope.end("skipped");
    else scope.end(test.passed ? "passed" : "failed", error);
  }
}

/** @param {number} code @param {unknown} uncaught */
function finish(code, uncaught) {
  // The test that has ended the process stays open, and so has crashed.
  if (!file || (code !== 0 && file.hasRunningTest())) return;
  const error = (root && errorOf(root)) ?? (code !== 0 && !hasFailure ? uncaught : undefined);
  if (error !== undefined) return file.end("failed", error);
  if (code !== 0 && !hasFailure) {
    return file.end("failed", { message: `The process exited with status ${code}`, stack: new Error().stack });
  }
  // Node counts a script without tests as one test.
  if (!root && file.isWanted) {
    const { Scope } = require("../scopes.cjs");
    const whole = new Scope("test", file.id, file);
    whole.open();
    whole.end("passed");
  }
  file.end("passed");
}

module.exports = { attach };
