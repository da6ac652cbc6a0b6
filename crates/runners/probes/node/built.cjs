// Keeps the scripts that the command's compilers have made of the text with probes. They stay out of the project,
// where a later step might pack or publish them, and `sources.cjs` serves them to tests.
"use strict";

const { existsSync, mkdirSync, readdirSync, writeFileSync } = require("fs");
const path = require("path");
const job = require("./job.cjs");
const { BUILD } = require("./variables.cjs");

/** @typedef {{original: string, probed: string}} Texts The paths of a script's two texts. */

/** It outlasts the job, since failing tests are repeated in the same build. */
const store = path.join(job.build.cache, "built", path.basename(String(process.env[BUILD])));

/**
 * @param {string} name The path from the root.
 * @returns {Texts}
 */
function pathsOf(name) {
  return { original: path.join(store, "original", name), probed: path.join(store, "probed", name) };
}

/** @param {string} name @param {Record<keyof Texts, Buffer>} contents */
function keep(name, contents) {
  for (const [text, file] of Object.entries(pathsOf(name))) {
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, contents[text]);
  }
}

/** @param {string} name @returns {Texts | undefined} */
function find(name) {
  const texts = pathsOf(name);
  return existsSync(texts.probed) ? texts : undefined;
}

/** @returns {[string, Texts][]} By name. */
function all() {
  const top = path.join(store, "probed");
  return [...filesIn(top)].map((file) => path.relative(top, file)).map((name) => [name, pathsOf(name)]);
}

/** Leaves out packages and git's files. @param {string} folder @returns {Generator<string>} */
function* filesIn(folder) {
  let entries = [];
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch {
    // It is closed to us, or another step has just removed it.
  }
  for (const entry of entries) {
    if (entry.isFile()) yield path.join(folder, entry.name);
    else if (entry.isDirectory() && !["node_modules", ".git"].includes(entry.name)) {
      yield* filesIn(path.join(folder, entry.name));
    }
  }
}

module.exports = { all, filesIn, find, keep };
