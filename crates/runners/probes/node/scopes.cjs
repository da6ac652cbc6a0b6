// Files, groups and tests: their ids, which of them are wanted, and their starts and ends.
// A framework's module only says when each begins, and how it ended.
"use strict";

const { createHash } = require("crypto");
const { mkdirSync, readFileSync, writeFileSync } = require("fs");
const path = require("path");
const { reportFailure } = require("./failures.cjs");
const job = require("./job.cjs");
const recorder = require("./recorder.cjs");
const session = require("./session.cjs");

const { config, replay, say } = job;
const now = process.hrtime.bigint;
const wantsAll = config.only.size + config.onlyGroups.size + config.matching.length === 0;
/** @type {{name: string, project: string, run: number}[]} */
const knownFiles = (replay?.locators ?? []).map((locator) => JSON.parse(locator));
const finished = new Set(replay?.finished);
/** @type {Set<Scope>} */
const openScopes = new Set();
let lastNumber = 0;

/** A test or a group. */
class Scope {
  /**
   * @param {"test" | "group"} kind
   * @param {string} id
   * @param {Scope} [parent]
   */
  constructor(kind, id, parent) {
    this.kind = kind;
    this.id = id;
    this.parent = parent;
    /** @type {TestFile} */
    this.file = parent?.file ?? this;
    this.isSkipped = config.skip.has(id) || Boolean(parent?.isSkipped);
    const isNamed = config.onlyGroups.has(id) || (config.only.has(id) && (kind === "test" || !parent));
    const isChosen = wantsAll || isNamed || config.matching.some((text) => id.includes(text));
    this.isWanted = !this.isSkipped && (isChosen || Boolean(parent?.isWanted));
    this.isOpen = false;
    this.number = 0;
    this.runs = 0;
    this.steps = 0;
  }

  /** What the ids inside it start with. */
  get prefix() {
    return `${this.id} > `;
  }

  /** @param {string} title */
  group(title) {
    return new Scope("group", this.prefix + String(title).replace(/\s/g, " "), this);
  }

  /** Call this for each test in order, wanted or not, since tests of one name are numbered. @param {string} title */
  test(title) {
    const id = this.prefix + String(title).replace(/\s/g, " ");
    const count = (this.file.counts.get(id) ?? 0) + 1;
    this.file.counts.set(id, count);
    return new Scope("test", count === 1 ? id : `${id} #${count}`, this);
  }

  /** For a framework that does not know what is inside until it runs. */
  mayHoldWanted() {
    if (this.isWanted || this.isSkipped) return this.isWanted;
    const named = [...config.only, ...config.onlyGroups];
    return config.matching.length > 0 || named.some((id) => id.startsWith(this.prefix));
  }

  /** How often the test must run: once, or once for each mutant that is screened. */
  get times() {
    return this.isWanted ? Math.max(config.screen.length, 1) : 0;
  }

  open() {
    if (this.isOpen) return;
    creditSteps();
    this.isOpen = true;
    this.number = ++lastNumber;
    this.steps = 0;
    this.started = now();
    this.leave = recorder.enterScope();
    openScopes.add(this);
    say(this.number, this.kind, this.parent?.number ?? 0, this.id, this.file.locator);
    if (config.screen.length > 0 && this.kind === "test") recorder.beginScreening(config.screen[this.runs++] ?? -1);
  }

  /**
   * @param {"passed" | "failed" | "skipped" | "unwanted"} verdict
   * @param {unknown} [error]
   */
  end(verdict, error) {
    if (!this.isOpen) return;
    const seconds = Number(now() - this.started) / 1e9;
    creditSteps();
    if (config.screen.length > 0 && this.kind === "test") recorder.endScreening();
    if (verdict === "failed" && error !== undefined) reportFailure(this.number, error);
    // The limit on steps holds for set-up too, so it must be drawn from a count that includes it.
    let steps = 0;
    for (let scope = this; scope; scope = scope.parent) steps += scope.steps;
    if (steps > 0) say(this.number, "steps", steps);
    say(this.number, "end", verdict, seconds);
    this.isOpen = false;
    this.leave();
    if (this.context) this.context.target.isValid = false;
    openScopes.delete(this);
  }

  /** It waits while other tests run. */
  pause() {
    creditSteps();
    if (openScopes.delete(this)) say(this.number, "pause");
  }

  resume() {
    if (!this.isOpen || openScopes.has(this)) return;
    creditSteps();
    openScopes.add(this);
    say(this.number, "resume");
  }

  /** Credits this scope alone with all that follows from the present call. It is for tests that run side by side. */
  claimContext() {
    this.context = recorder.contextOf(this.number);
    this.context.storage.enterWith(this.context.target);
  }

  /**
   * Calls a function, and credits this scope alone with all that follows from it until its promise has settled.
   * @param {() => any} body
   */
  runApart(body) {
    const { storage, target } = recorder.contextOf(this.number);
    const release = () => (target.isValid = false);
    const result = storage.run(target, body);
    if (typeof result?.then === "function") Promise.resolve(result).then(release, release);
    else release();
    return result;
  }
}

/** A file of tests, in one project of its runner. */
class TestFile extends Scope {
  /**
   * @param {string} whole Its path.
   * @param {string} [project] Only where the runner has several.
   */
  constructor(whole, project = "") {
    const name = path.relative(job.build.root, whole);
    const known = knownFiles.find((file) => file.name === name && file.project === project);
    const run = replay ? (known?.run ?? 1) : countRun(`${name} ${project}`);
    const labels = [project, run > 1 ? `run ${run}` : ""].filter(Boolean).join(", ");
    super("group", labels ? `${name}::|${labels}|` : name);
    this.name = name;
    this.locator = JSON.stringify({ name, project, run });
    /** @type {Map<string, number>} */
    this.counts = new Map();
    const isChosen = replay?.isRestricted ? known !== undefined : mayMatch(name);
    /** Whether it need be loaded at all. */
    this.isNeeded = isChosen && !this.isSkipped && !finished.has(this.id);
  }

  get prefix() {
    return this.id === this.name ? `${this.id}::` : `${this.id} > `;
  }

  /** Whatever the framework has left open inside it did not run to its end. */
  end(verdict, error) {
    for (const scope of [...openScopes].reverse()) {
      if (scope !== this && scope.file === this) scope.end(scope.kind === "test" ? "skipped" : "unwanted");
    }
    super.end(verdict, error);
  }

  hasRunningTest() {
    return [...openScopes].some((scope) => scope.kind === "test");
  }
}

/** Gives the statements that have run since the last change to the innermost scopes. */
function creditSteps() {
  const steps = recorder.endStretch();
  if (steps === 0) return;
  const innermost = new Set(openScopes);
  for (const scope of openScopes) innermost.delete(scope.parent);
  for (const scope of innermost) scope.steps += steps;
}

/**
 * Whether a file may hold a test that `matching` asks for. A text without a file in it may be in any.
 * @param {string} name
 */
function mayMatch(name) {
  const fits = (text) => {
    const [start] = text.split("::");
    return !/\.[cm]?[jt]sx?$/.test(start) || name.endsWith(start) || (start === text && !/[./](test|spec)/.test(text));
  };
  return config.matching.length === 0 || config.matching.some(fits);
}

/**
 * How many of the command's runners have run a file, this one included. A script may run it in several time zones.
 * @param {string} key
 */
function countRun(key) {
  const claims = path.join(job.folder, "files");
  const stem = path.join(claims, createHash("sha256").update(key).digest("hex"));
  mkdirSync(claims, { recursive: true });
  for (let run = 1; ; run++) {
    try {
      writeFileSync(`${stem}.${run}`, session.runner(), { flag: "wx" });
      return run;
    } catch (error) {
      if (error.code !== "EEXIST" || readFileSync(`${stem}.${run}`, "utf8") === session.runner()) return run;
    }
  }
}

module.exports = { Scope, TestFile };
