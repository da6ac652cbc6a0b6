// Lets the trials of one build share the modules that Vite has transformed, which is most of what a start costs.
"use strict";

const path = require("path");
const job = require("../job.cjs");
const { BUILD } = require("../variables.cjs");

/** Plug-ins whose result depends only on a script's text, and which note nothing for later. */
const PURE_PLUGIN = /^(vite|vitest|builtin):/;

/**
 * The options that turn Vitest's own cache on, if this is a trial and Vitest has one that we know.
 * @param {number[]} version
 * @returns {string[]}
 */
function cacheOptions([major, minor]) {
  const isTrial = ["count", "sample", "trace"].includes(job.config.mode);
  const isUsersChoice = process.argv.some((word) => word.includes("fsModuleCache"));
  if (!isTrial || isUsersChoice || major !== 4 || minor < 1) return [];
  const folder = path.join(job.build.cache, "vitest", path.basename(String(process.env[BUILD])));
  return ["--experimental.fsModuleCache", `--experimental.fsModuleCachePath=${folder}`];
}

/**
 * Keeps out of the cache all but the scripts with probes that no plug-in of the user's transforms.
 * @param {any} vitest
 */
function restrictCache(vitest) {
  vitest._fsCache?.defineCacheKeyGenerator(({ environment, id }) => {
    const isPure = environment.config.plugins.every((plugin) => !plugin.transform || PURE_PLUGIN.test(plugin.name));
    return isPure && path.relative(job.build.root, id) in job.build.files ? "" : false;
  });
}

module.exports = { cacheOptions, restrictCache };
