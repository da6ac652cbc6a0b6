// What the job asks for, and the file of events. `faultloc_harness::protocol` describes both.
"use strict";

// Tests may replace these functions, so they are taken before any test has run.
const { appendFileSync, existsSync, openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { join } = require("path");
const { BUILD, JOB } = require("./variables.cjs");

const ESCAPES = { "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r" };
const UNESCAPES = { "\\": "\\", t: "\t", n: "\n", r: "\r" };

const folder = String(process.env[JOB]);
/** This instance of the probe. Each thread has its own. */
const word = `${process.pid}.${Math.random().toString(36).slice(2, 7)}`;

/**
 * @typedef {object} Build
 * @property {string} root The project's root, as this process finds it.
 * @property {string} cache A folder that all of the session's jobs may write to.
 * @property {string[]} confining The words before a folder and a command that may write only to the workspace, if any.
 * @property {boolean} keepsChecks Whether the command's own checks of coverage stay on.
 * @property {Record<string, {original: string, probed: string}>} files The two texts' paths, by the path from the root.
 * @type {Build}
 */
const build = JSON.parse(readFileSync(String(process.env[BUILD]), "utf8"));

/**
 * What a runner that is started from its record is to run. The user's own command has none.
 * @typedef {object} Replay
 * @property {string[]} locators Of files that have run before.
 * @property {boolean} isRestricted Whether no other file is to run.
 * @property {string[]} finished The groups that an earlier job has run to their end.
 * @type {Replay | undefined}
 */
const replay = existsSync(join(folder, "replay.json"))
  ? JSON.parse(readFileSync(join(folder, "replay.json"), "utf8"))
  : undefined;

/** How this process was started, before it has changed any of that. */
const launch = {
  folder: process.cwd(),
  words: [process.execPath, ...process.execArgv, ...process.argv.slice(1)],
  variables: { ...process.env },
};

/** The script that this process runs, without links. */
const entry = process.argv[1] && existsSync(process.argv[1]) ? realpathSync(process.argv[1]) : "";

const config = readConfig();
/** @type {number | undefined} */
let events;

function readConfig() {
  const settings = {
    mode: "verdicts",
    sites: 0,
    steps: Infinity,
    mutant: -1,
    /** @type {number[]} */
    screen: [],
    flip: { site: -1, evaluation: -1 },
    /** @type {Set<string>} */
    only: new Set(),
    /** @type {Set<string>} */
    onlyGroups: new Set(),
    /** @type {string[]} */
    matching: [],
    /** @type {Set<string>} */
    skip: new Set(),
  };
  for (const text of readFileSync(join(folder, "config"), "utf8").split("\n")) {
    const [name, ...fields] = text.split("\t").map((field) => field.replace(/\\(.)/g, (_, code) => UNESCAPES[code]));
    if (name === "mode") settings.mode = fields[0];
    else if (name === "sites" || name === "steps" || name === "mutant") settings[name] = Number(fields[0]);
    else if (name === "screen") settings.screen = fields.map(Number);
    else if (name === "flip") settings.flip = { site: Number(fields[0]), evaluation: Number(fields[1]) };
    else if (name === "only") settings.only.add(fields[0]);
    else if (name === "only-group") settings.onlyGroups.add(fields[0]);
    else if (name === "matching") settings.matching.push(fields[0]);
    else if (name === "skip") settings.skip.add(fields[0]);
  }
  return settings;
}

/** @param {unknown[]} fields */
function line(fields) {
  return `${fields.map((field) => String(field).replace(/[\\\t\n\r]/g, (letter) => ESCAPES[letter])).join("\t")}\n`;
}

/** @param {string} lines Whole lines, each with this writer's word. */
function write(lines) {
  try {
    events ??= openSync(join(folder, "events"), "a");
    writeSync(events, lines);
  } catch {
    // A daemon may outlive the job's folder. Its code must go on as it would without us.
  }
}

/**
 * @param {number | string} scope
 * @param {string} name
 * @param {unknown[]} fields
 */
function say(scope, name, ...fields) {
  write(line([word, scope, name, ...fields]));
}

/**
 * Tells the back end something that is no part of the protocol.
 * @param {"hides-checks" | "loaded" | "other-framework"} name
 * @param {string} [value]
 */
function note(name, value = "") {
  if (!replay && existsSync(folder)) appendFileSync(join(folder, "notes"), line([name, value]));
}

/**
 * Records how to start a process again.
 * @param {typeof launch} recorded
 * @param {Record<string, string>} details
 * @param {string} [writer]
 */
function sayLaunch(recorded, details, writer = word) {
  const variables = Object.entries(recorded.variables).map(([name, value]) => `${name}=${value}`);
  const lines = [
    ["process", process.pid, "runner"],
    ["launch", recorded.folder, ...recorded.words],
    ["variables", ...variables],
    ...Object.entries({ ...details, root: build.root }).map((detail) => ["detail", ...detail]),
  ];
  write(lines.map((fields) => line([writer, 0, ...fields])).join(""));
}

module.exports = { build, config, entry, folder, launch, note, replay, say, sayLaunch, word, write };
