// Ways to follow what a process does without changing it. A listener would change it: Node and the frameworks count them.
"use strict";

const Module = require("module");

/** @typedef {(code: number, error: unknown) => void} ExitHook */
/** @type {ExitHook[]} */
const exitHooks = [];

/**
 * Calls a function once the process's own listeners of `exit` have run, with the last error that nothing caught.
 * Those that are added later are called first.
 * @param {ExitHook} hook
 */
function afterExit(hook) {
  if (exitHooks.unshift(hook) > 1) return;
  const { emit } = process;
  let uncaught;
  process.emit = function (name, ...values) {
    if (name === "uncaughtExceptionMonitor" || name === "unhandledRejection") uncaught = values[0];
    if (name !== "exit") return emit.call(this, name, ...values);
    let hasThrown = true;
    try {
      const result = emit.call(this, name, ...values);
      hasThrown = false;
      return result;
    } finally {
      const code = Number(process.exitCode ?? values[0]) || Number(hasThrown);
      for (const each of exitHooks.splice(0)) each(code, uncaught);
    }
  };
}

/**
 * Calls a function when a CommonJS module has been loaded. What it returns is exported in place of the module's own.
 * @param {RegExp} pattern Of the module's path.
 * @param {(exports: any, file: string) => any} hook
 */
function afterLoad(pattern, hook) {
  const { load } = Module.prototype;
  Module.prototype.load = function (file, ...rest) {
    const result = load.call(this, file, ...rest);
    if (pattern.test(file)) this.exports = hook(this.exports, file);
    return result;
  };
}

/**
 * A copy of a module's exports, with some replaced. Compiled modules often forbid changing them in place.
 * @param {object} exports
 * @param {object} replacements
 */
function withExports(exports, replacements) {
  const properties = { ...Object.getOwnPropertyDescriptors(exports), ...Object.getOwnPropertyDescriptors(replacements) };
  return Object.defineProperties({}, properties);
}

module.exports = { afterExit, afterLoad, withExports };
