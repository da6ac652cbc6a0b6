// What rewritten code calls: it reports statements and conditions, and switches mutants on.
"use strict";

const { AsyncLocalStorage } = require("async_hooks");
const { setImmediate } = require("timers");
const { config, say, word, write } = require("./job.cjs");

/** As `faultloc_core::runner::MAX_EVENTS`. */
const MAX_EVENTS = 200_000;
/** Stands for code that runs before any file of tests, so that it has a limit on time. No test has its number. */
const SET_UP = { number: Number.MAX_SAFE_INTEGER, name: "the set-up of all tests" };

/** The statements and outcomes that have been reported to one scope. */
class Target {
  /** @param {number | string} scope */
  constructor(scope) {
    this.prefix = `${word}\t${scope}\t`;
    this.seen = new Uint8Array(config.sites);
    this.hasReached = false;
    this.isValid = true;
  }

  forget() {
    this.seen.fill(0);
    this.hasReached = false;
  }
}

const isCovering = config.mode === "cover";
const isTracing = config.mode === "trace";
const running = new Target("*");
const wholeProcess = new Target(0);
/** @type {AsyncLocalStorage<Target> | undefined} Made when it is first needed, since it slows promises down. */
let contexts;
let hasOwnScopes = false;
let openScopes = 0;
let isSettingUp = false;
let willForget = false;
let isMuted = false;

let mutant = config.mutant;
let isInTest = false;
/** @type {Set<number>} The mutants whose code has run outside a test, where screening cannot switch them on. */
const shared = new Set();
/** @type {Map<number, number>} */
let evaluations = new Map();
/** Since a scope last opened or closed. */
let steps = 0;
let traced = 0;
/** @type {string[]} The latest events of a long trace. */
let ring = [];

const probe = {
  /** A statement is about to run. @param {number} site */
  hit(site) {
    if (isMuted) return;
    const target = currentTarget();
    if (isCovering) {
      if (target.seen[site]) return;
      target.seen[site] = 1;
      write(`${target.prefix}hit\t${site}\n`);
    } else if (++steps > config.steps) {
      if (steps === config.steps + 1) write(`${running.prefix}runaway\n`);
      throw new RangeError("The test ran past its limit");
    } else if (isTracing) {
      trace(`${target.prefix}hit\t${site}\n`);
    }
  },

  /** @param {number} site @param {boolean} outcome */
  condition(site, outcome) {
    if (isMuted) return outcome;
    const evaluation = evaluations.get(site) ?? 0;
    evaluations.set(site, evaluation + 1);
    const isFlipped = site === config.flip.site && evaluation === config.flip.evaluation;
    const result = outcome !== isFlipped;
    const target = currentTarget();
    const bit = result ? 2 : 1;
    if (isFlipped) reach(target);
    if (isTracing || (config.mode === "sample" && !(target.seen[site] & bit))) {
      target.seen[site] |= bit;
      trace(`${target.prefix}condition\t${site}\t${Number(result)}\t${evaluation}\n`);
    }
    return result;
  },

  /** @param {number} position */
  isChosen(position) {
    if (isMuted) return false;
    if (!isInTest) shared.add(position);
    if (position === mutant) reach(currentTarget());
    return position === mutant;
  },
};

function currentTarget() {
  if (openScopes === 0) return targetOutsideScopes();
  const own = contexts?.getStore();
  return own?.isValid ? own : running;
}

function targetOutsideScopes() {
  if (!willForget) {
    willForget = true;
    // A child cannot tell when its owner's next test begins, so it reports afresh in each turn of its event loop.
    setImmediate(() => {
      willForget = false;
      endSetUp();
      if (!hasOwnScopes) running.forget();
    }).unref();
  }
  if (!hasOwnScopes) return running;
  if (!isSettingUp) say(SET_UP.number, "group", 0, SET_UP.name);
  isSettingUp = true;
  return wholeProcess;
}

function endSetUp() {
  if (isSettingUp) say(SET_UP.number, "end", "unwanted");
  isSettingUp = false;
}

/** @param {Target} target */
function reach(target) {
  if (!target.hasReached) write(`${target.prefix}reached\n`);
  target.hasReached = true;
}

/** @param {string} line */
function trace(line) {
  if (traced < MAX_EVENTS) write(line);
  else ring[traced % MAX_EVENTS] = line;
  if (traced++ === MAX_EVENTS) write(`${running.prefix}cut\n`);
}

/** Ends a stretch of running, and says how many statements it had. */
function endStretch() {
  endSetUp();
  if (ring.length > 0) {
    const oldest = traced % MAX_EVENTS;
    write([`${running.prefix}uncut\n`, ...ring.slice(oldest), ...ring.slice(0, oldest)].join(""));
  }
  const counted = steps;
  ring = [];
  traced = 0;
  steps = 0;
  running.forget();
  return counted;
}

/** Call this as a scope opens. It returns what to call as that closes. Conditions are counted on from its set-up's. */
function enterScope() {
  const outer = evaluations;
  evaluations = new Map(outer);
  openScopes += 1;
  return () => {
    evaluations = outer;
    openScopes -= 1;
  };
}

/** A test begins, under one of the mutants that are screened. @param {number} position */
function beginScreening(position) {
  isInTest = true;
  mutant = shared.has(position) ? -1 : position;
}

function endScreening() {
  isInTest = false;
  mutant = -1;
}

/**
 * A context whose code is credited to one scope, whatever else is running, until it is made invalid.
 * @param {number} scope
 */
function contextOf(scope) {
  contexts ??= new AsyncLocalStorage();
  return { storage: contexts, target: new Target(scope) };
}

/** Calls a function whose code is credited to nobody. @param {() => void} body */
function unrecorded(body) {
  isMuted = true;
  body();
  isMuted = false;
}

/**
 * The runner is about to read its settings. A script that they import is no code under test, although it may have any
 * name, so it is credited to nobody.
 * @returns {() => void} What to call once they are read.
 */
function beginSettings() {
  isMuted = true;
  return () => {
    isMuted = false;
  };
}

/** This process opens scopes, so it is nobody's child. */
function ownScopes() {
  hasOwnScopes = true;
}

/** The process is about to end. */
function finish() {
  const counted = endStretch();
  if (counted > 0) say("*", "steps", counted);
}

module.exports = {
  beginScreening,
  beginSettings,
  contextOf,
  endScreening,
  endStretch,
  enterScope,
  finish,
  ownScopes,
  probe,
  unrecorded,
};
