// The module that `--reporter` names.
/* global mockFaultloc */

export default mockFaultloc.vitest.Reporter;
