// Gives test processes the text with probes as they read a source file. On disk it stays the user's.
//
// Node's own loaders, Jest, Vite and the transpilers all read through these three functions, and key their caches by
// the text that they get. So neither text is ever served in place of the other.
"use strict";

const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const built = require("./built.cjs");
const job = require("./job.cjs");

const { readFileSync } = fs;
const SCRIPT = /\.[cm]?[jt]sx?$/;
const inside = job.build.root + path.sep;
/** @type {Set<string>} */
const noted = new Set();
let isOn = false;

/** This comes before all else in every process, since libraries keep copies of these functions. */
function intercept() {
  if (job.config.mode === "verdicts") return;
  const { readFile } = fs;
  const promised = fs.promises.readFile;
  fs.readFileSync = (file, options) => replace(file, readFileSync(file, options), options);
  fs.promises.readFile = async (file, options) => replace(file, await promised(file, options), options);
  fs.readFile = (file, ...rest) => {
    const callback = rest[rest.length - 1];
    if (!isOn || typeof callback !== "function") return readFile(file, ...rest);
    const done = (error, content) => (error ? callback(error) : callback(error, replace(file, content, rest[0])));
    return readFile(file, ...rest.slice(0, -1), done);
  };
}

function substitute() {
  isOn = true;
}

/**
 * @param {unknown} file
 * @param {string | Buffer} content What the file holds.
 * @param {any} options As given to `readFile`.
 */
function replace(file, content, options) {
  const name = isOn ? scriptName(file) : undefined;
  if (name === undefined) return content;
  const encoding = typeof content === "string" ? (options?.encoding ?? options) : undefined;
  // The command may have made the file anew, and then our text is that of another file.
  const fits = (texts) => texts && readFileSync(texts.original, encoding).toString() === content.toString();
  const source = job.build.files[name];
  if (fits(source)) return readFileSync(source.probed, encoding);
  if (!noted.has(name)) job.note("loaded", name);
  noted.add(name);
  const output = built.find(name);
  return fits(output) ? readFileSync(output.probed, encoding) : content;
}

/**
 * The path from the root, if this is a script of the project's own.
 * @param {any} file
 */
function scriptName(file) {
  const given = file?.protocol === "file:" ? fileURLToPath(file.href) : file;
  if (typeof given !== "string" || !SCRIPT.test(given)) return undefined;
  const whole = path.resolve(given);
  const name = whole.slice(inside.length);
  return whole.startsWith(inside) && !name.includes("node_modules/") ? name : undefined;
}

module.exports = { intercept, substitute };
