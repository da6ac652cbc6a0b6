// The variables through which faultloc and the probe's processes speak to those that they start.
"use strict";

module.exports = {
  /** The job's folder. */
  JOB: "FAULTLOC_JOB",
  /** The file that describes the build. */
  BUILD: "FAULTLOC_NODE_BUILD",
  /** The writer whose tests have started this process. */
  OWNER: "FAULTLOC_OWNER",
  /** The runner for which this process may run tests. Tests do not pass it on. */
  RUNNER: "FAULTLOC_NODE_RUNNER",
  /** The steps of the command that have led to this process, the outermost first. */
  STEPS: "FAULTLOC_NODE_STEPS",
  /** A step is being run again for what it builds, so the first runner ends it. */
  REBUILDING: "FAULTLOC_NODE_REBUILDING",
};
