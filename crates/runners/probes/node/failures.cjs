// Describes why a test failed, or why its process ended.
"use strict";

const { inspect } = require("util");
const { afterExit } = require("./hooks.cjs");
const { say } = require("./job.cjs");
const recorder = require("./recorder.cjs");

const LONGEST_VALUE = 2000;
const LONGEST_TEXT = 100_000;

/**
 * @param {number | string} scope
 * @param {any} error Whatever was thrown, or a framework's copy of it.
 */
function reportFailure(scope, error) {
  recorder.unrecorded(() => {
    try {
      say(scope, "error", textOf(error).slice(0, LONGEST_TEXT));
      const { actual, expected } = error?.matcherResult ?? error ?? {};
      if (actual !== undefined || expected !== undefined) say(scope, "compared", shown(actual), shown(expected));
    } catch {
      say(scope, "error", "The test threw a value that cannot be shown");
    }
  });
}

/** @param {any} error */
function textOf(error) {
  const message = typeof error?.message === "string" ? error.message : "";
  const stack = typeof error?.stack === "string" ? error.stack : "";
  if (!stack) return message || shown(error);
  return stack.includes(message.split("\n")[0]) ? stack : `${message}\n${stack}`;
}

/** @param {unknown} value */
function shown(value) {
  const text = typeof value === "string" ? value : inspect(value, { breakLength: Infinity });
  return text.slice(0, LONGEST_VALUE);
}

/** @param {string} headline */
function reportEnding(headline) {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 50;
  const frames = String(new Error().stack).replace(/.*/, "");
  Error.stackTraceLimit = limit;
  recorder.finish();
  say("*", "error", headline + frames);
}

/** Gives a test that ends its own process the frames of that call. It must come before Jest copies `process`. */
function reportCrashes() {
  const { abort } = process;
  process.abort = () => {
    reportEnding("The process aborted");
    return abort();
  };
  // Jest gives tests a copy of `process`, whose `kill` still ends here.
  const { _kill: kill } = process;
  process._kill = (pid, signal) => {
    const name = Object.entries(require("os").constants.signals).find(([, number]) => number === signal)?.[0];
    const isFatal = /^SIG(KILL|TERM|INT|ABRT|SEGV|HUP|QUIT)$/.test(String(name)) && !process.listenerCount(name);
    if (Number(pid) === process.pid && isFatal) reportEnding(`The process sent itself ${name}`);
    return kill(pid, signal);
  };
  afterExit((code, error) => {
    if (error !== undefined) reportFailure("*", error);
    reportEnding(`The process exited with status ${code}`);
  });
}

module.exports = { reportCrashes, reportFailure };
