// Runs a compiler with the probes on disk, takes its scripts aside, and puts the project's files back as they were.
"use strict";

const fs = require("fs");
const path = require("path");
const built = require("./built.cjs");
const job = require("./job.cjs");

const SCRIPT = /\.[cm]?js$/;
/** Minifiers keep this name, and source maps quote it. */
const SIGN_OF_PROBES = "mockFaultloc";

/**
 * @param {() => void} compile
 * @param {number} since From when on files may be the output of its run on the user's text.
 * @returns {string[]} The scripts that it has made, by their paths from the root.
 */
function compileWithProbes(compile, since) {
  const existing = namesChangedSince(0);
  const plain = new Map(namesChangedSince(since).map((name) => [name, read(name)]));
  const sources = Object.entries(job.build.files).filter(([name, texts]) => holds(name, texts.original));
  // It may build on the output of an earlier compiler.
  const earlier = built.all().filter(([name, texts]) => !plain.has(name) && holds(name, texts.original));

  const started = Date.now();
  for (const [name, texts] of [...sources, ...earlier]) put(name, fs.readFileSync(texts.probed));
  compile();
  const unchanged = earlier.filter(([name, texts]) => holds(name, texts.probed));
  const inputs = new Map([...sources, ...unchanged]);
  for (const [name, texts] of inputs) put(name, fs.readFileSync(texts.original));

  // Another step may be writing beside this one, so a file is taken for output only on some sign.
  const isOutput = (name) => !inputs.has(name) && (plain.has(name) || SCRIPT.test(name) || hasProbes(name));
  const outputs = new Map(namesChangedSince(started).filter(isOutput).map((name) => [name, read(name)]));
  for (const [name, content] of plain) {
    if (content && !read(name)?.equals(content)) put(name, content);
  }
  // We have no copy of older output, which an incremental compiler has now replaced, or a script has cleared away.
  const left = new Set(namesChangedSince(0));
  if (existing.some((name) => !left.has(name) || (outputs.has(name) && hasProbes(name)))) compile();
  for (const [name, texts] of unchanged) {
    if (!read(name)) put(name, fs.readFileSync(texts.original));
  }
  return setAside(outputs);
}

/**
 * @param {Map<string, Buffer | undefined>} outputs What was made of the text with probes.
 * @returns {string[]} The scripts among them.
 */
function setAside(outputs) {
  const scripts = [];
  for (const [name, probed] of outputs) {
    if (hasProbes(name)) fs.rmSync(path.join(job.build.root, name));
    if (!probed || !SCRIPT.test(name)) continue;
    // A chunk that is named by its hash has no plain twin. An empty file lets imports find it.
    if (!read(name)) put(name, Buffer.alloc(0));
    built.keep(name, { original: read(name), probed });
    scripts.push(name);
  }
  return scripts;
}

/**
 * When each was written, by its path from the root. A source that is as the user has it is left out.
 * @param {number} time
 */
function scriptsWrittenSince(time) {
  /** @type {Map<string, number>} */
  const written = new Map();
  for (const file of built.filesIn(job.build.root)) {
    const changed = SCRIPT.test(file) ? timeOfChange(file) : 0;
    const name = changed >= time ? path.relative(job.build.root, file) : undefined;
    const texts = name && job.build.files[name];
    if (name && !(texts && holds(name, texts.original))) written.set(name, changed);
  }
  return written;
}

/** @param {number} time */
function namesChangedSince(time) {
  const files = [...built.filesIn(job.build.root)].filter((file) => time === 0 || timeOfChange(file) >= time);
  return files.map((file) => path.relative(job.build.root, file));
}

/** Unlike the time of modification, this one is not kept by a copy. @param {string} file */
function timeOfChange(file) {
  return fs.statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0;
}

/** @param {string} name */
function read(name) {
  const file = path.join(job.build.root, name);
  return fs.existsSync(file) ? fs.readFileSync(file) : undefined;
}

/** @param {string} name @param {string} textFile */
function holds(name, textFile) {
  return Boolean(read(name)?.equals(fs.readFileSync(textFile)));
}

/** @param {string} name */
function hasProbes(name) {
  return Boolean(read(name)?.includes(SIGN_OF_PROBES));
}

/** The file is made anew, since it may be a link to one outside the workspace. @param {string} name @param {Buffer} content */
function put(name, content) {
  const file = path.join(job.build.root, name);
  const mode = fs.statSync(file, { throwIfNoEntry: false })?.mode;
  fs.rmSync(file, { force: true });
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content, { mode });
}

module.exports = { compileWithProbes, scriptsWrittenSince };
