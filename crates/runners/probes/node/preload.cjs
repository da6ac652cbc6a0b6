// Loaded into every Node process of the user's command, through NODE_OPTIONS.
//
// A process starts out as a step of the command, such as npm, a linter or a compiler, and sees the user's own text.
// A framework's module makes it a runner or a worker once it shows itself to be one. What they start is their child.
"use strict";

const { JOB, OWNER } = require("./variables.cjs");

if (process.env[JOB]) {
  const session = require("./session.cjs");
  require("./sources.cjs").intercept();
  if (process.env[OWNER]) {
    session.becomeChild();
  } else {
    require("./children.cjs").intercept();
    require("./steps.cjs").watch();
  }
  require("./frameworks/jest.cjs").attach();
  require("./frameworks/mocha.cjs").attach();
  require("./frameworks/node_test.cjs").attach();
  require("./frameworks/vitest.cjs").attach();
}
